"""Every finding is on some page, and can be settled for good."""

import pytest

from tests.spaces.asking import create, listed, remember, undo

TEA, CHESS = "Support likes tea", "Support likes chess"


def findings(server, **params):
    return server.call("memories.review", **params)["items"]


def marked_older(server):
    results = server.call("recall", query="what support likes", policy="exhaustive-v1")["results"]
    return [each["content"] for each in results if "olderThan" in each]


@pytest.mark.parametrize("is_apart", [False, True])
def test_two_memories_that_are_both_true_stay_settled(server, start, tmp_path, is_apart):
    tea = remember(server, TEA, createdAt="2026-01-01")
    other = create(server, "Other")
    server.call("pack.export", path=str(before := tmp_path / "before.pack"))
    chess = remember(server, CHESS, spaceId=other if is_apart else "default")
    assert (len(findings(server)), marked_older(server)) == (1, [TEA])
    assert server.refusal("memories.keepBoth", id=tea, otherId="absent").kind == "notFound"

    undo(server, server.call("memories.keepBoth", id=chess, otherId=tea))
    assert len(findings(server)) == 1
    server.call("memories.keepBoth", id=tea, otherId=chess)
    undo(server, server.call("forget", id=tea))
    assert findings(server) == marked_older(server) == []
    assert all(e["sourceId"] != e["targetId"] for e in server.call("memories.graph")["edges"])

    server.call("pack.export", path=str(after := tmp_path / "after.pack"))
    there = start(dataDir=str(tmp_path / "there"))
    for pack in (before, after):
        there.call("pack.import", path=str(pack))
    server.call("spaces.merge", sourceSpaceIds=["default"], targetSpaceId=other)
    for each in (server, there):
        assert (listed(each), findings(each)) == ([CHESS, TEA], [])


def test_named_memories_are_examined_and_a_stale_one_names_its_file(server, workspace):
    for name in ("a.py", "b.py"):
        (workspace / name).write_text("1")
    stale = remember(server, "A hold lasts ten minutes", sourcePaths=["a.py", "b.py"])
    remember(server, "The pier is shut", expiresAt="2026-01-01")
    (workspace / "b.py").write_text("2")

    (finding,) = findings(server, ids=[stale, "absent"])

    assert finding["changedPaths"] == ["b.py"]
    assert finding["reason"] == "It rests on b.py, which changed."


def test_a_correction_may_change_only_the_limits_and_the_retired_can_be_searched(server):
    latest = remember(server, "Ærø ferry: noon", source="agent")
    for limits in ({"expiresAt": "2099-01-01T00:00:00Z"}, {"branches": ["fix/#123"]}, {}):
        latest = remember(server, "Ærø ferry: noon", supersedes=latest, **limits)
        (memory,) = server.call("memories.list")["items"]
        assert {k: memory[k] for k in ("expiresAt", "branches") if k in memory} == limits
        assert memory["source"] == "agent"
    server.call("forget", id=remember(server, "The ferry is blue"))

    first = server.call("memories.list", state="retired", containing="FERRY ærø", limit=2)
    rest = listed(server, state="retired", containing="FERRY ærø", cursor=first["nextCursor"])
    assert (first["total"], len(first["items"]), rest) == (3, 2, ["Ærø ferry: noon"])
