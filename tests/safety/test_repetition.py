"""Long, repetitive text costs about what prose of its length costs.

Patterns that go back over what they have read take thousands of times that. The host runs in this
process, so that its time can be told from that of other programs.
"""

import json
import time
from contextlib import closing

import pytest

from mnemon_protocol.errors import DomainError, InvalidParams
from mnemon_server.host.host import Host
from tests.agents.test_config_edits import JSON_SERVER, TOML_SERVER
from tests.safety.mutations import EFFORT
from tests.safety.texts import UNITS

LENGTH = 60_000
SECONDS = 2
"""Of CPU time for one request. A linear one takes a small part of it."""
ONCE_SLOW = ["1", "[", "\u0301", "\u0301\u0323"]


@pytest.fixture
def quickly(root, workspace):
    """The result, or the refusal."""
    options = {"dataDir": str(root), "embedding": {"enabled": False}}

    def call(method, **params):
        began = time.process_time()
        try:
            return host.call_json(method, params)
        except (DomainError, InvalidParams) as refusal:
            return refusal
        finally:
            assert time.process_time() - began < SECONDS, method

    with closing(Host("test", options=options, workspace=workspace)) as host:
        yield call


@pytest.mark.parametrize("unit", UNITS if EFFORT > 1 else ONCE_SLOW, ids=ascii)
def test_every_reader_of_text(quickly, workspace, unit):
    run = unit * (LENGTH // len(unit))
    long, short = f"x {run}.y", f"x {run[:8_000]}.y"
    for body in (long, f"---\ntags: {run}\n---\ny"):
        made = quickly("documents.create", title="Long", content=body)
        assert quickly("documents.get", id=made.id).content == body
    quickly("documents.search", query=short[:20])  # of a number, a part is another number
    assert quickly("documents.search", query="x").results
    quickly("documents.update", id=made.id, revision=1, content=long)
    assert len(quickly("documents.history", id=made.id).items) == 2
    for content in (short, f"{short} not"):
        quickly("remember", content=content)
    assert quickly("recall", query=short).results
    quickly("memories.review")
    quickly("view.compile", sessionId="s", turnId="t", prompt=long)
    quickly("turn.end", sessionId="s", turnId="t", userText=long, assistantText=long)
    quickly("transfer.export", path="all.csv")
    files = {
        "note.md": f"---\ntitle: {run}\n---\ny",
        "CLAUDE.md": long[:20_000],
        "cells.csv": f'content,tags,date\nx,"{run}",\ny,,"{run}"\n',
    }
    for name, text in files.items():
        (workspace / name).write_text(text, encoding="utf-8")
        quickly("transfer.preview", path=name)


def test_yaml_aliases_are_not_spelt_out(quickly):
    levels = "".join(f"  k{n}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(12))
    body = f"---\ntags:\n  k: &a0 x\n{levels}---\n#plain"
    made = quickly("documents.create", title="Laughs", content=body)

    assert quickly("documents.get", id=made.id).tags == ["plain"]


def test_one_part_of_a_file_is_not_copied_into_all_the_others(quickly, workspace):
    entity = {"name": "x" * 500_000, "entityType": "a", "observations": ["b"] * 20_000}
    (workspace / "graph.jsonl").write_text(json.dumps(entity))
    (workspace / "CLAUDE.md").write_text(f"# {'x' * 500_000}\n" + "- b\n" * 2_000)
    columns = ",".join(f"c{number}" for number in range(30_000))
    (workspace / "wide.csv").write_text(f"content,{columns}\nA fact\n")

    assert [each.kind for each in quickly("transfer.preview", path="graph.jsonl").skipped] == [
        "tooLarge"
    ]
    assert quickly("transfer.preview", path="CLAUDE.md").kind == "tooLarge"
    assert quickly("transfer.preview", path="wide.csv").added.memories == 1


def test_config_files():
    began = time.process_time()
    for unclosed in ('\\"', "/* "):
        with pytest.raises(ValueError, match="Expecting value"):
            JSON_SERVER.added(unclosed * LENGTH)
    assert "mnemon-server" in TOML_SERVER.added("a = [\n" + "  1,\n" * 5_000 + "]\n")
    assert time.process_time() - began < SECONDS
