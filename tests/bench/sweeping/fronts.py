"""Each front, played on a copy of a prepared root."""

import json
import os
import shutil
from contextlib import closing
from functools import partial

from mnemon_server.host.page_policy import MANAGEMENT, READS
from tests.bench.agents import Mcp
from tests.bench.documents import wait_for_vectors
from tests.bench.sweeping import machine_scenes
from tests.bench.sweeping.roots import FILES, PatientServer
from tests.bench.sweeping.scenes import SLOW
from tests.harness import save_settings
from tests.views.conftest import EXAMPLE, REPOSITORY
from tests.workbench.site import Site
from tests.workbench.visitor import Visitor

_NO_MODEL = {"embedding": {"enabled": False}}
_ENTRY_POINTS = """[mnemon_server.sources]
decisions = mnemon_decisions.source:Decisions
glossary = tests.workbench.glossary:Glossary
"""


def stdio(stage, scenes):
    with stage.server(supervision={"maintenance": False}) as server:
        call = stage.timed("stdio", server)
        call("recall: a process's first", query=stage.inputs.query())
        call("documents.search: a process's first", query=stage.inputs.query())
        wait_for_vectors(server)
        for scene in scenes:
            stage.play(call, [scene], 1 if scene in SLOW else stage.rounds)
        wait_for_vectors(server)


def on_a_machine(stage, scenes):
    with stage.machine() as machine, PatientServer({}, machine.project) as server:
        call = stage.timed("stdio", server)
        call("search: a process's first", query=stage.inputs.query())
        server.call("learn")
        wait_for_vectors(server)
        for scene in scenes:
            stage.play(call, [scene], 0 if scene in machine_scenes.ONCE else stage.rounds, machine)


def with_plugins(stage, scenes):
    with stage.machine() as machine:
        (info := machine.folder / "site" / "words-1.dist-info").mkdir(parents=True)
        (info / "METADATA").write_text("Name: words\nVersion: 1\n")
        (info / "entry_points.txt").write_text(_ENTRY_POINTS)
        save_settings(**stage.settings, plugins=["words"])
        env = {"PYTHONPATH": os.pathsep.join(map(str, (info.parent, EXAMPLE, REPOSITORY)))}
        with PatientServer({}, machine.project, env=env) as server:
            stage.play(stage.timed("stdio", server), scenes, stage.rounds, machine)


def editing(call, inputs, server, workspace):
    word = max(inputs.query().strip("?").split(), key=len)
    file = {"uri": (workspace / inputs.chance.choice(FILES)).as_uri()}
    text = {"languageId": "python", "version": 1, "text": f"{word}\n" * 2_000}
    server.notify("textDocument/didOpen", textDocument=file | text)
    start, end = ({"line": line, "character": 1} for line in (1_000, 1_002))
    call("textDocument/hover", textDocument=file, position=start)
    call("textDocument/codeLens", textDocument=file)
    selected = {"range": {"start": start, "end": end}, "context": {"diagnostics": []}}
    call("textDocument/codeAction", textDocument=file, **selected)
    call("workspace/symbol", query=word)
    fields = {"content": inputs.text()}
    call("workspace/executeCommand", command="mnemon.remember", arguments=[fields])


def editor(stage, scenes):
    with stage.server() as server:
        stage.play(stage.timed("LSP", server), scenes, stage.rounds, server, stage.workspace)


def socket(stage, scenes):
    """What a page may not call goes through stdio, untimed."""

    def ask(method, params):
        opened.send(json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}))
        while "id" not in (reply := json.loads(opened.recv())):
            pass
        assert "result" in reply, reply
        return reply["result"]

    def call(case, /, **params):
        if (method := case.partition(":")[0]) not in READS | MANAGEMENT:
            return server.call(method, **params)
        return stage.meter.time("socket", case, site.process, partial(ask, method, params))

    site = Site("--data-dir", stage.root, "--workspace", stage.workspace)
    try:
        with stage.server(supervision={"maintenance": False}) as server:
            with Visitor(site).socket() as opened:
                call("memory.subscribe")  # as every page does
                stage.play(call, scenes, 2)
            wait_for_vectors(server)
    finally:
        site.stop()


def tools(call, inputs, use, machine):
    for uri in (each["uri"] for each in call("resources/list")["resources"][:2]):
        call("resources/read", uri=uri)
    for name in ("recall", "document_search"):
        use(name, query=inputs.query())
    for name in ("runtime_entries", "spaces", "status"):
        use(name)
    first, second = (use("remember", content=inputs.text())["id"] for _ in range(2))
    use("link", sourceId=first, targetId=second)
    use("related", id=first)
    use("forget", id=second)
    entry = inputs.text()
    use("runtime_memory", action="add", target="user", content=entry)
    use("runtime_memory", action="remove", target="user", old_text=entry)
    document = use("document_create", **inputs.document())["id"]
    use("document_read", id=document)
    use("document_manage", action="update", id=document, description=inputs.text())
    space = use("space_create", name=inputs.name(), description=inputs.text())["spaceId"]
    use("space_update", spaceId=space, description=inputs.text())
    use("space_merge", targetSpaceId="default", sourceSpaceIds=[space])
    for name in ("commit_search", "session_search"):
        use(name, query=inputs.query())
    use("commit_read", id=machine.head())
    session = use("session_search", query="")["items"][0]["id"]
    use("session_read", id=session)
    use("session_keep", id=f"{session}#1", content=inputs.text())


def mcp(stage, scenes):
    def call(case, /, **params):
        return stage.meter.time("MCP", case, client.process, partial(client.call, case, **params))

    def use(name, /, **arguments):
        """The details of a write's receipt, or what a read found."""
        request = partial(client.call, "tools/call", name=f"mnemon_{name}", arguments=arguments)
        case = f"mnemon_{name}{': a list' * (arguments.get('query') == '')}"
        result = stage.meter.time("MCP", case, client.process, request)
        content = result["structuredContent"]
        return content["receipt"].get("details") if "receipt" in content else content["evidence"]

    with stage.machine() as machine, closing(Mcp()) as client:
        stage.play(call, scenes, 2, use, machine)
        offered = {tool["name"] for tool in call("tools/list")["tools"]}
    timed = {case for _, case in stage.meter.figures()}
    assert offered <= timed, f"These tools were not timed: {offered - timed}"


def large(stage, scenes):
    """Single things that grow, each in a root of its own."""
    for scene in scenes:
        with stage.server(stage.folder / scene.__name__, **_NO_MODEL) as server:
            scene(stage.timed("stdio", server), stage.inputs, server, stage.size)


def bulk(stage, scenes):
    (scene,) = scenes
    with stage.server(**_NO_MODEL) as server:
        later = scene(stage.timed("stdio", server), stage.inputs, stage.folder, stage.size // 10)
    earlier = shutil.copytree(stage.original, stage.folder / "earlier")
    for case, root in (("a tenth new", earlier), ("into an empty root", stage.folder / "empty")):
        with stage.server(root, **_NO_MODEL) as server:
            stage.timed("stdio", server)(f"pack.import: {case}", path=later)
