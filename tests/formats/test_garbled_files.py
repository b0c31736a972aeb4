"""Each stored file, truncated or garbled: named errors, the file kept, the other tiers going on."""

import random
import shutil

import pytest

from tests.conftest import FIXTURES
from tests.formats.sample import SETTINGS
from tests.harness import Refused

SAMPLE = max((FIXTURES / "formats").iterdir()) / "root"
FILES = sorted(p.relative_to(SAMPLE).as_posix() for p in SAMPLE.rglob("*") if p.is_file())
# Derived from other files, or a log of turns that is bounded anyway.
EXPENDABLE = ("runtime/USER.md", "runtime/MEMORY.md", "turns.db")
REQUESTS = {
    "runtime": [("runtime.list", {}), ("runtime.add", {"target": "user", "content": "Terse."})],
    "documents": [
        ("documents.search", {"query": "drain", "includeArchived": True}),
        ("documents.create", {"title": "New", "content": "Text."}),
    ],
    "spaces": [("memories.list", {}), ("remember", {"content": "A new fact."})],
    "all": [("history.list", {}), ("recall", {"query": "queue build"})],
}


def truncated(data):
    return data[: len(data) // 2]


def garbled(data):
    return data[:16] + random.Random(1).randbytes(len(data))


def tier_of(file):
    return next((t for t in ("runtime", "documents") if t in file), "spaces")


@pytest.mark.parametrize("damage", [truncated, garbled])
@pytest.mark.parametrize("file", FILES)
@pytest.mark.slow
def test_a_damaged_file_costs_at_most_its_own_tier(start, root, file, damage):
    shutil.copytree(SAMPLE, root)
    (root / file).write_bytes(broken := damage((root / file).read_bytes()))
    server = start(**SETTINGS)
    refused = set()

    for tier, requests in REQUESTS.items():
        for method, params in requests:
            try:
                server.call(method, **params)
            except Refused as refusal:
                assert refusal.kind == "damaged", (method, refusal.message)
                refused.add(tier)
    server.call("view.compile", sessionId="s", turnId="t", prompt="Which queue do we use?")
    server.call("turn.end", sessionId="s", turnId="t")
    findings = [problem["kind"] for problem in server.call("doctor")["problems"]]
    server.stop()

    assert refused <= {tier_of(file)}
    assert "damaged" in findings or not refused
    kept = [path.read_bytes() for path in root.rglob("*") if path.is_file()]
    assert file.endswith(EXPENDABLE) or any(broken in data for data in kept)


def test_a_damaged_catalog_does_not_switch_a_space_back_on(start, root):
    shutil.copytree(SAMPLE, root)
    (root / "data/.dsh-memory-bodies.json").write_text("{")
    server = start(**SETTINGS)

    unnamed = server.call("recall", query="Größe im Café")

    assert unnamed["results"] == []
    assert [problem["kind"] for problem in unnamed["problems"]] == ["damaged"]
    assert server.call("recall", query="queue Plover", spaceIds=["default"])["results"]
