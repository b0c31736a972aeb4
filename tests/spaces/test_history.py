"""Undo, restore and erasure of memories."""

import json
import random

import pytest

from mnemon_server.storage.root import Root
from tests.harness import files_holding
from tests.spaces.asking import create, listed, recalled, remember, undo

SECRET = "The zebrafinch lives at Quillfeather Lane"


def test_an_undo_is_refused_while_a_later_change_is_in_the_way(start):
    server = start(name="editor")
    stored = server.call("remember", content="Otters swim")
    forgotten = server.call("forget", id=stored["id"])
    again = server.call("remember", content="Otters swim")
    for early in (stored, forgotten):
        assert server.refusal("history.undo", operationId=early["operationId"]).kind == "conflict"

    for written in (again, forgotten, stored):
        undo(server, written)
    assert listed(server) == []
    oldest = server.call("history.list", id=stored["id"])["items"][-1]
    assert (oldest["method"], oldest["client"]) == ("remember", "editor")
    assert oldest["changes"][0]["summary"] == "Otters swim"


def test_restoring_makes_no_second_copy_of_a_current_text(server):
    ids = [remember(server, text) for text in ("Otters swim", "Moles dig")]
    for memory_id in ids:
        server.call("forget", id=memory_id)
    twin = remember(server, "Moles dig")
    results = server.call("memories.restore", ids=ids)["results"]
    assert [(r["id"], r["action"]) for r in results] == [(ids[0], "stored"), (twin, "skipped")]
    assert recalled(server, "otters") == ["Otters swim"]


def test_an_erased_text_is_in_no_byte_of_the_root(start, root):
    server, other = start(), start()
    target, source, gone = (create(server, name) for name in ("target", "source", "gone"))
    server.call("forget", id=remember(server, SECRET, spaceId=source))
    written = server.call("remember", content=SECRET, spaceId=source, tags=["zebrafinch"])
    near = remember(server, "Post is collected daily", spaceId=source)
    server.call("link", sourceId=near, targetId=written["id"], reason=f"See: {SECRET}")
    remember(server, SECRET, spaceId=gone)
    server.call("spaces.delete", spaceId=gone)
    server.call("spaces.merge", targetSpaceId=target, sourceSpaceIds=[source])
    assert recalled(other, "zebrafinch") == [SECRET]

    erasure = server.call("forget", id=written["id"], erase=True)
    assert (erasure["action"], erasure.get("problems")) == ("erased", None)
    for word in ("zebrafinch", "Quillfeather"):
        assert files_holding(root, word) == []
    assert recalled(other, "zebrafinch", spaceIds=[target, source]) == []
    assert listed(other) == ["Post is collected daily"]
    for operation in (written, erasure):
        assert (
            server.refusal("history.undo", operationId=operation["operationId"]).kind == "conflict"
        )


def test_erasure_reaches_what_the_go_program_left_behind(go_root, server):
    for memory in server.call("memories.list", state="retired")["items"]:
        assert files_holding(go_root, memory["content"])
        server.call("forget", id=memory["id"], erase=True)
        assert files_holding(go_root, memory["content"]) == []
    assert len(listed(server)) == 37


def test_the_same_text_stored_on_purpose_elsewhere_is_named_and_kept(server):
    red, blue = create(server, "red"), create(server, "blue")
    one, two = (remember(server, SECRET, spaceId=space) for space in (red, blue))
    (problem,) = server.call("forget", id=one, erase=True)["problems"]
    assert (problem["kind"], problem["id"]) == ("copyRemains", two)
    assert listed(server) == [SECRET]


@pytest.mark.parametrize("seed", range(2))
def test_undoing_any_run_of_changes_backwards_passes_through_every_earlier_state(start, seed):
    chance, servers = random.Random(seed), [start(), start()]
    current, trail = {}, []
    for _ in range(60):
        server, text = chance.choice(servers), f"Gull {chance.randrange(12)}"
        before, old = sorted(current), chance.choice([None, *sorted(current)])
        if old and chance.random() < 0.3:
            reply = server.call("forget", id=current.pop(old))
        else:
            old = old if chance.random() < 0.4 and old != text else None
            reply = server.call("remember", content=text, supersedes=current.pop(old, None))
            assert current.setdefault(text, reply["id"]) == reply["id"]
        found = recalled(chance.choice(servers), "gull", limit=50, policy="exhaustive-v1")
        assert sorted(found) == sorted(current)
        trail += [(reply, before)] if "operationId" in reply else []
    for reply, before in reversed(trail):
        undo(chance.choice(servers), reply)
        assert sorted(listed(chance.choice(servers))) == before


def test_servers_that_start_together_on_an_empty_root_lose_nothing(start):
    servers = [start() for _ in range(4)]
    texts = [f"Gull {number}" for number in range(100)]
    replies = [servers[n % 4].send("remember", content=text) for n, text in enumerate(texts)]
    twins = [server.send("remember", content="Said by all") for server in servers]
    assert {reply.result(60)["action"] for reply in replies} == {"stored"}
    assert len({twin.result(60)["id"] for twin in twins}) == 1
    assert sorted(listed(servers[0])) == sorted([*texts, "Said by all"])
    assert len(servers[1].call("spaces.list")["items"]) == 1


def test_an_undo_in_a_space_creates_no_folder_of_another_tier(server, root):
    undo(server, server.call("remember", content="Queue is Heron"))
    assert not (root / "runtime").exists() and not (root / "documents").exists()


def test_an_entry_in_use_with_the_erased_text_is_named_and_kept(server):
    entry = server.call("runtime.add", target="memory", content="Queue is Heron")
    erased = server.call("forget", id=remember(server, "Queue is Heron"), erase=True)

    assert [(p["kind"], p["id"]) for p in erased["problems"]] == [("copyRemains", entry["id"])]
    assert len(server.call("runtime.list")["entries"]) == 1


def test_erasing_takes_the_earlier_versions_too(server, root):
    old = remember(server, SECRET)
    middle = remember(server, "The zebrafinch has moved", supersedes=old)
    new = remember(server, "The bird has flown", supersedes=middle)
    assert "problems" not in server.call("forget", id=new, erase=True)
    assert listed(server, state="retired") == files_holding(root, "zebrafinch") == []
    assert "zebrafinch" not in str(server.call("history.list"))


def test_an_overflow_that_relies_on_a_memory_keeps_it_from_being_undone(start):
    server = start(runtimeMemory={"memoryLimitBytes": 400})
    written = server.call("remember", content=(text := "Otters swim " + "far " * 50 + "away"))
    server.call("runtime.add", target="memory", content=text)
    overflow = server.call("runtime.add", target="memory", content="Moles dig " + "deep " * 50)
    assert text not in str(server.call("runtime.list")["entries"])
    assert server.refusal("history.undo", operationId=written["operationId"]).kind == "conflict"
    undo(server, overflow)
    undo(server, written)
    assert listed(server) == [] and text in str(server.call("runtime.list")["entries"])


def test_a_cold_index_or_a_correction_that_relies_on_a_memory_does_so_too(server):
    remember(server, "So that a space takes the cold index")
    document = server.call("documents.create", title="Runbook", content="Drain, then restart.")
    archiving = server.call("documents.archive", id=document["id"], revision=1)
    pointer = listed(server)[0]
    undo(server, archiving)
    by_hand, wrong = server.call("remember", content=pointer), remember(server, "Queue is Heron")
    right = server.call("remember", content="Queue is Plover")
    revision = server.call("documents.get", id=document["id"])["revision"]
    server.call("documents.archive", id=document["id"], revision=revision)
    remember(server, "Queue is Plover", supersedes=wrong)
    for written in (by_hand, right):
        assert server.refusal("history.undo", operationId=written["operationId"]).kind == "conflict"


def test_an_erasure_that_was_cut_short_does_not_take_a_later_write(server, root):
    text = "The vault is in Trondheim."
    old = server.call("remember", content=text)["id"]
    # All that a server leaves if it is killed just before it erases the record.
    Root(root).erasure_marker.write_text(json.dumps({"texts": [text], "ids": [old]}))

    again = server.call("remember", content=text)

    assert again["action"] == "stored" and again["id"] != old
    assert [each["id"] for each in server.call("memories.list")["items"]] == [again["id"]]
    assert server.call("doctor")["problems"] == []
