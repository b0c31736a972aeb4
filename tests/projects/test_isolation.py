"""Whatever is written, through whichever front, nothing crosses from one project to another."""

import json
import os
import random
import re
from contextlib import AsyncExitStack

import pytest

from mnemon_server.web.app import STATIC
from tests.harness import COMMAND
from tests.projects.conftest import repository
from tests.views.turn import Turn
from tests.workbench.site import Site
from tests.workbench.visitor import Visitor

NAMES = ("shop", "blog", "notes")
# The same few texts everywhere, so that any mixing would show as a duplicate or a conflict.
FACTS = [f"The {thing} port is {port}" for thing in ("app", "queue") for port in (80, 81)]
FRONTS = ("rpc", "editor", "shell", "turn", "mcp", *["workbench"] * STATIC.is_dir())
STEPS = 36


@pytest.mark.parametrize("seed", [1, pytest.param(2, marks=pytest.mark.slow)])
async def test_no_record_duplicate_conflict_or_stale_mark_crosses(seed, open_in, shell, tmp_path):
    mcp = pytest.importorskip("mcp")
    chance = random.Random(seed)
    folders = {name: repository(tmp_path / name) for name in NAMES[:2]}
    folders["notes"] = tmp_path / "notes"
    folders["notes"].mkdir()
    (folders["notes"] / "app.py").write_text("PORT = 80\n")
    servers = {name: open_in(folder) for name, folder in folders.items()}
    held = {name: {} for name in (*NAMES, "personal")}
    notes = {name: set() for name in held}
    stale = {name: set() for name in NAMES}

    async with AsyncExitStack() as stack:
        agents = {}
        if "workbench" in FRONTS:
            stack.callback((site := Site("--workspace", folders["shop"])).stop)
        for name, folder in folders.items():
            program = mcp.StdioServerParameters(
                command=COMMAND[0], args=[*COMMAND[1:], "mcp"], env=dict(os.environ), cwd=folder
            )
            agents[name] = await stack.enter_async_context(mcp.Client(program))

        async def remember(front, name, **fields):
            server = servers[name]
            if front == "workbench":  # a page can switch to a project once it is listed
                for project in server.call("projects.list")["items"]:
                    if project["current"]:
                        return Visitor(site, project=project["id"]).call("remember", **fields)
            if front in ("rpc", "workbench"):
                return server.call("remember", **fields)
            if front == "editor":
                return server.call(
                    "workspace/executeCommand", command="mnemon.remember", arguments=[fields]
                )
            if front == "shell":
                cited = [f"--cite={path}" for path in fields.get("sourcePaths", ())]
                flags = ["--everywhere"] * bool(fields.get("everywhere"))
                return shell(folders[name]).json("remember", fields["content"], *cited, *flags)
            if front == "turn":
                text = Turn(server).call("remember", **fields)["text"]
            else:
                text = (await agents[name].call_tool("mnemon_remember", fields)).content[0].text
            return json.loads(re.search(r"\{.*\}", text)[0])

        for step in range(STEPS):
            name, front = chance.choice(NAMES), FRONTS[step % len(FRONTS)]
            server, roll = servers[name], chance.random()
            layer = "personal" if chance.random() < 0.2 else name
            place = {"everywhere": True} if layer == "personal" else {}
            if roll < 0.6:
                fact, cited = chance.choice(FACTS), {} if place else {"sourcePaths": ["app.py"]}
                stored = await remember(front, name, content=fact, **place, **cited)
                assert (stored["action"] == "skipped") == (fact in held[layer])
                assert held[layer].setdefault(fact, stored["id"]) == stored["id"]
                visible = {*held[name].values(), *held["personal"].values()}
                assert {other["id"] for other in stored.get("conflicts", ())} <= visible
                stale[name].discard(stored["id"])
            elif roll < 0.7:
                server.call("runtime.add", target="memory", content=f"Note {step}", **place)
                server.call("documents.create", title=f"Note {step}", content="Port.", **place)
                notes[layer].add(f"Note {step}")
            elif roll < 0.85 and held[name]:
                id = held[name].pop(chance.choice(sorted(held[name])))
                other = servers[NAMES[NAMES.index(name) - 1]]
                assert other.refusal("forget", id=id).kind == "notFound"
                server.call("forget", id=id)
            else:
                (folders[name] / "app.py").write_text(f"PORT = {1_000 + step}\n")
                stale[name] = set(held[name].values())

    for name, server in servers.items():
        visible = {*held[name].values(), *held["personal"].values()}
        listed = server.call("memories.list")["items"]
        assert {memory["id"] for memory in listed} == visible
        assert {memory["id"] for memory in listed if memory.get("stale")} == stale[name] & visible
        findings = server.call("memories.review")["items"]
        assert {m["id"] for finding in findings for m in finding["memories"]} <= visible
        titles = {each["title"] for each in server.call("documents.list")["items"]}
        assert titles == notes[name] | notes["personal"]
        event = {
            "hook_event_name": "UserPromptSubmit",
            "session_id": name,
            "cwd": str(folders[name]),
        }
        sent = json.dumps(event | {"prompt": "Which port does the app use?"}).encode()
        context = shell(folders[name])("hook", "claude-code", input=sent)
        assert set(re.findall(r"Note \d+", context)) == titles
        foreign = {id for other in NAMES for id in held[other].values()} - visible
        assert not [id for id in foreign if id in context]
