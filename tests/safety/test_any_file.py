"""Spoilt input to each parser of ours gets a result or a named error.

For a long run: `FUZZ_EFFORT=50 FUZZ_SEED=other pytest tests/safety/test_any_file.py`.
"""

import json
import random
import tomllib
from contextlib import suppress
from pathlib import Path

import pytest

from mnemon_server.agents.jsonc import Jsonc
from mnemon_server.rpc import messages
from mnemon_server.search.calendar_words import COUNTS, MONTHS, SEASONS, STEPS, WEEKDAYS
from mnemon_server.search.dates import periods
from tests.agents.test_config_edits import HOOKS, JSON_SERVER, TOML_SERVER
from tests.packs.roots import everything, files_in, fill, with_checksums
from tests.packs.test_refusals import tar_of
from tests.safety.mutations import EFFORT, SEED, in_bytes, in_database, in_value, noting_bugs
from tests.safety.texts import ODD

SAMPLES = Path(__file__).parents[1] / "importers" / "samples"
INSTRUCTIONS = (
    b"---\ntitle: Rules\ndate: 3 May 2025\n---\n# A\n\nNever:\n\n- b\n  - c\n\n```\nd\n```\n"
)


@pytest.fixture
def chance():
    return random.Random(SEED)


@pytest.fixture
def bugs(capfd):
    """Work that follows a reply can only log its failure."""
    yield (found := [])
    log = capfd.readouterr().err
    assert (found, "Traceback" in log or "internal error" in log) == ([], False), log


def test_files_to_import(server, workspace, chance, bugs):
    fill(server)
    sound = {path.name: path.read_bytes() for path in SAMPLES.rglob("*.*")}
    for name in ("all.csv", "all.jsonl"):
        server.call("transfer.export", path=name)
        sound[name] = (workspace / name).read_bytes()
    server.call("transfer.export", path="notes")
    sound |= {path.name: path.read_bytes() for path in (workspace / "notes").rglob("*.md")}
    sound["CLAUDE.md"] = INSTRUCTIONS
    records = [json.loads(line) for line in sound["all.jsonl"].splitlines()]
    graph = [json.loads(line) for line in sound["mcp-memory.jsonl"].splitlines()]
    draft = {"insights": [{"content": "A"}, {"content": "B"}], "edges": [{"source_index": 0}]}
    values = [records, records, records, graph, draft, json.loads(sound["mem0.json"])]

    for _ in range(150 * EFFORT):
        name = chance.choice(sorted(sound))
        data = in_bytes(sound[name], chance)
        if chance.random() < 0.5:
            name, data = "any.json", json.dumps(in_value(chance.choice(values), chance)).encode()
        (workspace / name).write_bytes(data)
        with noting_bugs(bugs, (name, data)):
            server.call(chance.choice(["transfer.import", *["transfer.preview"] * 3]), path=name)

    assert server.call("transfer.export", path="again.jsonl").get("problems") is None


def test_front_matter_that_an_editor_saved(server, root, workspace, chance, bugs):
    (workspace / "a.py").touch()
    body = "---\ntags: [a, b]\n---\n# Plan\n\nSee [[Plan]] #c"
    made = server.call("documents.create", title="Plan", content=body, sourcePaths=["a.py"])
    path = root / made["path"]
    sound = path.read_bytes().replace(b"\nstatus:", b"\nowner: Ann\nstatus:")

    for _ in range(100 * EFFORT):
        path.write_bytes(data := in_bytes(sound, chance))
        with noting_bugs(bugs, data):
            server.call("documents.list", tag="a")
            read = server.call("documents.get", id=made["id"])
            if chance.random() < 0.2:
                server.call("documents.confirm", id=made["id"], revision=read["revision"])

    path.write_bytes(sound)
    assert server.call("documents.get", id=made["id"])["content"] == body


def test_packs_whose_checksums_are_right(start, tmp_path, chance, bugs):
    """A Pack that is let in must not break the requests that follow."""
    maker, pack = start(), tmp_path / "pack"
    fill(maker)
    maker.call("pack.export", path=str(pack))
    sound = files_in(pack)
    names = [name for name in sound if name != "checksums.json"]
    server = start(dataDir=str(tmp_path / "other"))

    for number in range(16 * EFFORT):
        name = chance.choice(names + [name for name in names if name.endswith(".db")] * 4)
        if name.endswith(".db"):
            data, case = in_database(sound[name], chance, tmp_path / "scratch.db")
        elif name.endswith(".json"):
            data = case = json.dumps(in_value(json.loads(sound[name]), chance)).encode()
        else:
            data = case = in_bytes(sound[name], chance)
        pack.write_bytes(tar_of(with_checksums(sound | {name: data})))
        root = {"dataDir": str(tmp_path / f"root-{number}"), "embedding": {"enabled": False}}
        server.notify("workspace/didChangeConfiguration", settings=root)
        with noting_bugs(bugs, (name, case)):
            server.call("pack.import", path=str(pack))
            everything(server)
            server.call("view.compile", sessionId="s", turnId=str(number), prompt="Which queue?")
            server.call("view.release", sessionId="s")
            server.call("remember", content="Queue is Tern")
            server.call("pack.preview", path=str(pack), mode="replace")
            for operation in server.call("history.list")["items"][2:6]:
                with noting_bugs(bugs, (name, case)):
                    server.call("history.undo", operationId=operation["id"])


def test_editor_traffic(server, workspace, chance, bugs):
    file = {"uri": (workspace / "a.py").as_uri()}
    start, end = {"line": 0, "character": 1}, {"line": 1, "character": 2}
    span = {"start": start, "end": end}
    opened = file | {"languageId": "python", "version": 1, "text": "kiln = 𝒳\r\nloom"}
    change = {
        "textDocument": file | {"version": 2},
        "contentChanges": [{"range": span, "text": "a"}],
    }
    folders = {"event": {"added": [file | {"name": "a"}], "removed": []}}
    notifications = {
        "textDocument/didOpen": {"textDocument": opened},
        "textDocument/didChange": change,
        "textDocument/didSave": {"textDocument": file},
        "workspace/didChangeWorkspaceFolders": folders,
        "$/cancelRequest": {"id": "none"},
        "$/setTrace": {"value": "off"},
    }
    requests = {
        "textDocument/hover": {"textDocument": file, "position": start},
        "textDocument/codeLens": {"textDocument": file},
        "textDocument/codeAction": {
            "textDocument": file,
            "range": span,
            "context": {"diagnostics": []},
        },
        "workspace/symbol": {"query": "kiln"},
        "workspace/executeCommand": {"command": "mnemon.command", "arguments": [{"line": ""}]},
    }
    (workspace / "a.py").touch()
    server.call("remember", content="The kiln is gas", sourcePaths=["a.py"])

    for _ in range(300 * EFFORT):
        method, sound = chance.choice([*notifications.items(), *requests.items()])
        params = in_value(sound, chance) if chance.random() < 0.8 else sound
        if isinstance(params, dict):
            with noting_bugs(bugs, (method, params)):
                (server.call if method in requests else server.notify)(method, **params)

    server.notify("textDocument/didOpen", textDocument=opened)
    assert "gas" in str(server.call("textDocument/hover", **requests["textDocument/hover"]))


def test_message_bodies(chance):
    sound = {"jsonrpc": "2.0", "id": 7, "method": "recall", "params": {"query": "a", "b": [1.5]}}
    refused = 0
    for _ in range(2_000 * EFFORT):
        body = json.dumps(in_value(sound, chance)).encode()
        try:
            messages.params_of(messages.decode(chance.choice([body, in_bytes(body, chance)])))
        except messages.RpcError as failure:
            refused += "error" in json.loads(messages.error_reply(failure.id, failure))
    assert refused > 1_000 * EFFORT


def test_dates_in_queries(chance):
    numbers = ["0", "1", "13", "29", "31", "999", "1900", "2024", "2099", "٣", "²", "１２"]
    words = [
        "ago",
        "last",
        "this",
        "next",
        "in",
        "of",
        "day",
        "weeks",
        "month",
        "years",
        "年",
        "月",
    ]
    kinds = [
        numbers,
        numbers,
        words,
        words,
        ODD,
        *map(list, (COUNTS, MONTHS, SEASONS, STEPS, WEEKDAYS)),
    ]
    found = []
    for _ in range(3_000 * EFFORT):
        parts = (chance.choice(chance.choice(kinds)) + chance.choice("    -/.,") for _ in range(6))
        found += periods("".join(parts), chance.choice([0, 20_000, 20_147, -719_162, 2_932_896]))
    assert len(found) > 1_000 * EFFORT
    assert all(period.first <= period.last for period in found)


JSON_CONFIG = {"servers": {"a": {"args": [1]}}, "hooks": {"Start": [{"hooks": [{"command": "a"}]}]}}
TOML_CONFIG = 'a = """\n[b]\n"""\n[mcp_servers.c] # d\nargs = [\n"e",\n]\n[[f]]\ng.h = 1\n'


@pytest.mark.parametrize("entry", [JSON_SERVER, HOOKS, TOML_SERVER], ids=["json", "hooks", "toml"])
def test_an_agents_config_is_edited_soundly_or_refused(entry, chance):
    is_toml = entry is TOML_SERVER
    read = tomllib.loads if is_toml else lambda text: Jsonc(text).get()
    sound = entry.added(TOML_CONFIG if is_toml else f"// a\n{json.dumps(JSON_CONFIG, indent=1)}")
    edited = 0
    for _ in range(500 * EFFORT):
        text = in_bytes(sound.encode(), chance).decode(errors="replace")
        if is_toml and chance.random() < 0.3:
            value = chance.choice(["1", '"a"', "[[1]]", "{a = 1}", "[{a = 1}]", "1979-05-27"])
            key = chance.choice(
                [
                    "[mcp_servers.mnemon-server]\nenv_vars",
                    "[mcp_servers]\nmnemon-server",
                    "mcp_servers",
                ]
            )
            text = f"{key} = {value}"
        elif not is_toml and chance.random() < 0.5:
            text = json.dumps(in_value(read(sound), chance))
        results = []
        with suppress(ValueError, RecursionError):  # what `setup` reports as a file to mend
            results.append(entry.removed(text))
            results.append(entry.added(text))
        if len(results) == 2:
            edited += 1
            removed, added = results
            read(removed)
            assert "mnemon_server" in str(read(added)), text
            assert entry.added(added) == added, text
    assert edited > 50 * EFFORT
