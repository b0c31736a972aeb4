"""Pinned entries, and the other fields that newer versions of dsh-mnemon write."""

import json

import pytest

from tests.runtime.entries import add, contents, entry_of

ORIGIN = {"machine": "m1", "label": "Laptop \ud800", "at": "2026-01-01T00:00:00.000Z"}
TIMES = dict.fromkeys(["created_at", "updated_at"], "2026-01-01T00:00:00.000Z")


@pytest.fixture
def small(start):
    return start(runtimeMemory={"memoryLimitBytes": 50})


def stored(root):
    return json.loads((root / "runtime" / "memories.json").read_bytes())


def store(root, file):
    (root / "runtime").mkdir(parents=True, exist_ok=True)
    (root / "runtime" / "memories.json").write_text(json.dumps(file))


def record(content, **fields):
    return {"content": content, **TIMES, "target": "memory", "importance": "low", **fields}


def test_a_pinned_entry_stays_while_more_important_ones_overflow(small):
    add(small, "Pinned and low", importance="low")
    small.call("runtime.pin", target="memory", oldText="Pinned")
    add(small, "Critical but not pinned", importance="critical")

    assert add(small, "The newest entry")["archived"] == ["Critical but not pinned"]
    refusal = small.refusal("runtime.add", target="memory", content="x" * 40)
    assert (refusal.kind, "Pinned entries" in refusal.message) == ("capacity", True)
    assert contents(small) == ["Pinned and low", "The newest entry"]

    small.call("runtime.pin", target="memory", oldText="Pinned", pinned=False)
    assert "Pinned and low" in add(small, "x" * 40)["archived"]


def test_a_pack_that_brings_too_much_moves_no_pinned_entry(small, start, tmp_path):
    add(small, "Ours, pinned", importance="low", pinned=True)
    other = start(dataDir=str(tmp_path / "other"))
    add(other, "Theirs, pinned", importance="low", pinned=True)
    add(other, "Theirs, which is critical", importance="critical")

    small.call("pack.import", path=other.call("pack.export", path=str(tmp_path))["path"])

    assert contents(small) == ["Ours, pinned", "Theirs, pinned"]


@pytest.mark.parametrize("format", ["zstd", "zip"])
def test_unknown_fields_survive_writes_undo_and_packs(small, start, root, tmp_path, format):
    records = [
        record("Pinned there", pinned=True, origin=ORIGIN),
        record("Not pinned there", pinned=False, origin=ORIGIN, later=[1, None]),
    ]
    file = {"version": 1, "entries": records, "sync": {"base": "abc"}}
    store(root, file)

    for method, params in [
        ("runtime.add", {"content": "An entry that pushes one out", "archiveSpaceIds": []}),
        ("runtime.replace", {"oldText": "Pinned there", "content": "Reworded"}),
        ("runtime.pin", {"oldText": "Not pinned"}),
        ("runtime.remove", {"oldText": "Not pinned"}),
    ]:
        done = small.call(method, target="memory", **params)
        first = stored(root)["entries"][0]
        assert (first["pinned"], first["origin"]) == (True, ORIGIN)
        small.call("history.undo", operationId=done["operationId"])
        assert stored(root) == file

    pack = small.call("pack.export", path=str(tmp_path), format=format)["path"]
    start(dataDir=str(tmp_path / "other")).call("pack.import", path=pack)
    assert stored(tmp_path / "other") == file


def test_what_an_older_dsh_mnemon_strips_comes_back(server, root):
    add(server, "Only on the fix", branches=["fix/#123"], pinned=True)
    before, file = entry_of(server, "Only on the fix"), stored(root)
    del file["entries"][0]["branches"], file["entries"][0]["pinned"]
    store(root, file)

    assert entry_of(server, "Only on the fix") == before


def test_a_pinned_entry_is_the_last_to_leave_a_small_wake(server):
    add(server, "Pinned and low", importance="low", pinned=True)
    for number in range(12):
        add(server, f"Critical rule {number} " + "word " * 60, importance="critical")

    budget = {"maxProjectionTokens": 600}
    wake = server.call("view.compile", sessionId="s", turnId="t", budget=budget)["wake"]["text"]

    assert "Pinned and low" in wake
    assert wake.count("Critical rule") < 12
