"""docs/reference/limits.md is true to the code, and what lies past a limit is refused cheaply."""

import json
import os
import re
import sys
import tarfile
from importlib import import_module
from pathlib import Path

import pytest
import zstandard

from tests.harness import PATIENCE, Refused
from tests.safety.requests import METHODS, TYPES

PAGE = Path(__file__).parents[2] / "docs" / "reference" / "limits.md"
MIB = 1024 * 1024


def code(name):
    module, _, constant = name.rpartition(".")
    package = "" if module.startswith("mnemon_protocol") else "mnemon_server."
    return getattr(import_module(package + module), constant)


def bounds_in(schema):
    """Of a value and of all that it holds."""
    if "$ref" in schema:
        return bounds_in(TYPES[schema["$ref"].rpartition("/")[2]])
    inner = [*schema.get("anyOf", ()), *schema.get("properties", {}).values()]
    inner += [schema["items"]] if "items" in schema else []
    own = [schema[key] for key in ("maxLength", "maxItems") if key in schema]
    return own + [bound for each in inner for bound in bounds_in(each)]


def wire(*places):
    """The first bound of each `method param`."""
    pairs = map(str.split, places)
    fields = (TYPES[METHODS[m]["$ref"].rpartition("/")[2]]["properties"][p] for m, p in pairs)
    return [bounds_in(field)[0] for field in fields]


def one(*places):
    (bound,) = set(wire(*places))
    return bound


LANES = code("rpc.lanes._THREADS")
IN_CODE = {
    "A message, an MCP line, or a command's file": "mnemon_protocol.framing.MAX_FRAME_BYTES",
    "Nesting of a message": "rpc.messages.MAX_DEPTH",
    "Values in a message": "rpc.messages.MAX_VALUES",
    "Requests that run at once": [LANES[lane] for lane in ("write", "read", "turn", "slow")],
    "Requests of one kind that wait": "rpc.lanes.MAX_BACKLOG_BYTES",
    "MCP requests that run at once": "mcp.server._THREADS",
    "Replies that the client has not read": "rpc.outbox._MAX_BACKLOG_BYTES",
    "An id, a cursor or a tool's name": [
        one("forget id", "memories.list cursor", "view.call tool")
    ],
    "A query": [one("recall query", "documents.search query", "agent.ask query")],
    "A slash command": wire("command.run line"),
    "A time": wire("remember createdAt"),
    "A path": [one("pack.import path", "transfer.import path", "memories.list sourcePath")],
    "`sourcePaths`": [one("remember sourcePaths", "documents.create sourcePaths")],
    "`branches`": [one("remember branches", "runtime.add branches")],
    "A list of memory ids, space ids or tools": [
        one("memories.restore ids", "recall spaceIds", "view.compile tools")
    ],
    "A page of a list": "mnemon_protocol.base.MAX_PAGE",
    "Results of one recall": "mnemon_protocol.memories.MAX_RECALL_RESULTS",
    "An entry": "sources.runtime.entries.MAX_ENTRY_BYTES",
    "A memory": wire("remember content"),
    "Labels of a memory": wire("remember tags", "remember entities", "remember source"),
    "The reason of a link": wire("link reason"),
    "Memories or links in one import request": "mnemon_protocol.memories.MAX_IMPORT_ITEMS",
    "A space's name and description": wire("spaces.create name", "spaces.create description"),
    "Spaces in one merge": wire("spaces.merge sourceSpaceIds"),
    "Records in one index": "search.runs.MAX_POSITIONS",
    "A body": "mnemon_protocol.documents.MAX_BODY_BYTES",
    "A title, a description and a summary": wire(
        "documents.create title", "documents.create description", "documents.archive summary"
    ),
    "All active documents": "sources.documents.records.CAPACITY_BYTES",
    "A file that an editor saved": "sources.documents.folder._MAX_FILE_BYTES",
    "One key of front matter": [
        code(f"sources.documents.managed_file.MAX_YAML_{what}")
        for what in ("CHARACTERS", "BRACKETS")
    ],
    "Documents in one import request": wire("documents.import items"),
    "Open turns": "view.turns.MAX_OPEN",
    "Sources in a View": "contracts.strategy.MAX_SOURCES",
    "Writes held for approval": "workers.held.MAX_HELD",
    "Drafts of the workbench, in one project": [
        code(f"storage.page_drafts.MAX_{what}") for what in ("DRAFTS", "BYTES")
    ],
    "A file to import": "mnemon_protocol.transfer.MAX_FILE_BYTES",
    "An instruction file, and its entries together": "packs.importers.instructions.MAX_CHARACTERS",
    "Files in a Pack": "packs.reading.MAX_FILES",
    "Expansion of a Pack": [
        code(f"packs.reading._{what}") for what in ("EXPANSION", "ALWAYS_ALLOWED_BYTES")
    ],
    "A zip Pack": [
        code(f"packs.containers.ZIP_{what}")
        for what in ("BYTES", "EXPANDED_BYTES", "FILES", "FILE_BYTES")
    ],
    "An encrypted Pack": "packs.encryption.MAX_BYTES",
    "Memory to derive a Pack's key": [1024 << code("packs.encryption.MAX_WORK_FACTOR")],
    "A passphrase": wire("pack.import passphrase"),
    "A Provider's reply": "providers.remote.http._MOST_BYTES",
    "The output of a Provider's program": "providers.program._MOST_BYTES",
    "A model's reply": "workers.endpoint._MAX_REPLY_BYTES",
    "Memories listed from a remote space": "providers.remote.listing.MOST_LISTED",
}


def stated():
    rows = re.findall(r"(?m)^\| (.+?) \| (\d.*?) \|", PAGE.read_text(encoding="utf-8"))
    units = {"": 1, " MiB": MIB, " GiB": 1024 * MIB}
    return {
        what: [
            int(digits.replace(",", "")) * units[unit]
            for digits, unit in re.findall(r"(\d+(?:,\d{3})*)( [MG]iB)?", limit)
        ]
        for what, limit in rows
    }


def test_the_table_gives_the_figures_of_the_code():
    assert stated() == {
        what: [code(where)] if isinstance(where, str) else where for what, where in IN_CODE.items()
    }


def test_no_method_has_a_bound_that_the_table_lacks():
    tiers = 3  # a list of distinct tiers can be no longer
    bounds = {bound for params in METHODS.values() for bound in bounds_in(params)}

    assert bounds - {tiers} <= {figure for figures in stated().values() for figure in figures}


@pytest.fixture
def refuses(server):
    """Under a cap on memory, within two seconds of CPU time, and with nothing changed."""
    if sys.platform != "linux":
        pytest.skip("it caps and measures another process as only Linux can")
    import resource

    pid = server.process.pid
    server.call("remember", content="The kiln is gas")
    resource.prlimit(pid, resource.RLIMIT_DATA, (640 * MIB, 640 * MIB))

    def seconds():
        fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def refusal(method, params):
        """`params` may be JSON already."""
        before, history = seconds(), server.call("history.list")
        body = params if isinstance(params, bytes) else json.dumps(params).encode()
        with pytest.raises(Refused) as refused:
            server.send_json(method, body).result(PATIENCE)
        assert seconds() - before < 2, refused.value.message
        assert server.call("history.list") == history
        return refused.value

    return refusal


def test_a_message_past_a_limit(refuses):
    bodies = {
        64 * MIB: b'"%b"' % (b"x" * 64 * MIB),
        64: b"[" * 400_000 + b"]" * 400_000,
        1_000_000: b"[%b[]]" % (b"[]," * 20 * MIB),
    }
    for limit, body in bodies.items():
        refusal = refuses("remember", b'{"content":%b}' % body)
        assert refusal.data == {"kind": "tooLarge", "limit": limit}
    unknown = dict.fromkeys(map(str, range(400_000)), 0)
    assert "400,000 keys or values" in refuses("status", unknown).message


def test_commas_in_a_text_are_no_values(server):
    body = '",\\' * 100 + "," * 1_100_000
    assert server.call("documents.create", title="Table", content=body)["sizeBytes"] > len(body)


def test_a_param_past_a_limit(refuses):
    text, many = "雪" * 3 * MIB, [{"content": "A"}] * 100_000
    for method, params, limit in (
        ("remember", {"content": text}, 8_192),
        ("remember", {"content": "A", "tags": ["a"] * 900_000}, 20),
        ("recall", {"query": text}, 8_192),
        ("forget", {"id": text}, 2_000),
        ("command.run", {"line": text}, 10_000),
        ("memories.import", {"items": many}, 10_000),
        ("runtime.add", {"target": "user", "content": text[:3_000]}, 8_192),
        ("documents.create", {"title": "A", "content": text[:MIB]}, 2 * MIB),
    ):
        refusal = refuses(method, params)
        assert (refusal.kind, refusal.data["limit"]) == ("tooLarge", limit)


def test_a_file_past_a_limit(refuses, workspace):
    def sparse(name, start, size):
        (workspace / name).write_bytes(start)
        os.truncate(workspace / name, size)
        return {"path": name}

    def encrypted(work, size):
        start = b"age-encryption.org/v1\n-> scrypt c2FsdA %d\n" % work
        return sparse("a.age", start, size) | {"passphrase": "low tide"}

    assert refuses("transfer.import", sparse("a.csv", b"", 513 * MIB)).data["limit"] == 512 * MIB
    assert refuses("transfer.import", sparse("CLAUDE.md", b"", 2 * MIB)).data["limit"] == MIB
    assert refuses("pack.import", encrypted(18, 1_030 * MIB)).data["limit"] == 1_024 * MIB
    assert "2 GiB" in refuses("pack.import", encrypted(22, 200)).message
    assert "48 MiB" in refuses("pack.import", sparse("a.zip", b"PK\3\4", 900 * MIB)).message

    bomb = tarfile.TarInfo("payload/data/default/mnemon.db")
    bomb.size = 257 * MIB
    (workspace / "a.zst").write_bytes(zstandard.compress(bomb.tobuf() + bytes(MIB)))
    assert "expands past" in refuses("pack.import", {"path": "a.zst"}).message
