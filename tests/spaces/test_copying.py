"""Merging and moving: what comes along, what a later change does, and their undo."""

import pytest

from tests.harness import PATIENCE, eventually, files_holding
from tests.spaces.asking import create, listed, recalled, remember, undo


def merge(server, source, target, **more):
    return server.call("spaces.merge", targetSpaceId=target, sourceSpaceIds=[source], **more)


def move(server, source, target):
    return server.call("spaces.move", spaceId=source, targetSpaceId=target)


def versions(server, memory_id):
    return [each["content"] for each in server.call("memories.versions", id=memory_id)["items"]]


def refusal_to_undo(server, written):
    return server.refusal("history.undo", operationId=written["operationId"]).kind


either = pytest.mark.parametrize("copy", [merge, move])


@pytest.fixture
def source(server):
    return create(server, "source")


@pytest.fixture
def target(server, source):
    return create(server, "target", active=False)


@pytest.mark.parametrize("method", ["spaces.merge", "spaces.move"])
def test_what_another_process_does_during_a_copy_holds(server, start, root, source, target, method):
    writer, items = start(), [{"content": f"Gull n{number}x"} for number in range(4_000)]
    ids = [each["id"] for each in server.call("memories.import", items=items)["results"]]
    named = {"spaceId": source} if method == "spaces.move" else {"sourceSpaceIds": [source]}
    reply = server.send(method, targetSpaceId=target, **named)
    eventually(lambda: listed(writer, spaceId=target, limit=1))
    writer.call("forget", id=ids[0])
    added = remember(writer, "Otters swim")
    writer.call("link", sourceId=ids[1], targetId=added, type="causal", reason="so")
    writer.call("forget", id=ids[-1], erase=True)
    writer.call("forget", id=ids[2], erase=True)

    assert "problems" not in reply.result(PATIENCE)
    assert writer.call("memories.list", limit=1)["total"] == 4_000 - 3 + 1
    assert recalled(writer, "n0x", mode="basic") == []
    assert files_holding(root, "n2x") == files_holding(root, "n3999x") == []
    (related,) = writer.call("related", id=ids[1], edge="causal", depth=1)["results"]
    assert (related["content"], related["spaceId"]) == ("Otters swim", target)


@either
def test_an_undo_takes_the_copies_back(server, source, target, copy):
    remember(server, "Moles dig", spaceId=target)
    first, second = (server.call("remember", content=text) for text in ("Otters swim", "Owls hoot"))
    undo(server, copy(server, source, target))
    assert listed(server, spaceId=target) == ["Moles dig"]

    server.call("forget", id=first["id"])
    again = copy(server, source, target)
    assert sorted(listed(server)) == ["Moles dig", "Owls hoot"]
    undo(server, again)
    undo(server, second)
    assert listed(server, spaceId=source) == []


@either
def test_an_undo_does_not_switch_off_what_was_stored_since(server, source, target, copy):
    remember(server, "Otters swim")
    copied = copy(server, source, target)
    later = server.call("remember", content="Moles dig")
    assert refusal_to_undo(server, copied) == "conflict"
    undo(server, later)
    undo(server, copied)
    assert server.call("memories.list")["items"][0]["spaceId"] == source


def test_a_write_from_before_a_copy_is_undone_in_both_spaces_or_not_at_all(server, source, target):
    written = server.call("remember", content="Otters swim")
    merged = merge(server, source, target)
    assert refusal_to_undo(server, written) == "conflict"
    undo(server, merged)
    move(server, source, target)
    undo(server, written)
    assert listed(server, spaceId=source) == listed(server, spaceId=target) == []


def test_versions_come_along_and_a_source_brings_back_nothing_retired(server, source, target):
    twin = remember(server, "The port is 81", spaceId=target)
    remember(server, "The port is 81", supersedes=remember(server, "The port is 80"))
    queue = remember(server, "Queue is Heron")
    for text in ("Queue is Plover", "Queue is Tern"):
        queue = remember(server, text, supersedes=queue)
    cache = remember(server, "The cache is on")
    server.call("forget", id=remember(server, "Dropped", supersedes=remember(server, "Draft")))
    merge(server, source, target)
    assert versions(server, queue) == ["Queue is Tern", "Queue is Plover", "Queue is Heron"]
    assert versions(server, twin) == ["The port is 81", "The port is 80"]
    assert len(listed(server, state="retired")) == 3

    for memory_id in (queue, twin):
        server.call("forget", id=memory_id)
    remember(server, "The cache is off", supersedes=cache)
    assert merge(server, source, target)["stored"] == 0
    server.call("spaces.update", spaceId=source, active=True)
    assert listed(server) == ["The cache is off"]


def test_merging_again_takes_what_only_the_source_has_changed(server, source, target):
    here = {"spaceId": source}
    gone, back, ours = (remember(server, text) for text in ("Gone", "Back", "Ours"))
    merge(server, source, target)
    server.call("forget", id=back, **here)
    merge(server, source, target)
    server.call("memories.restore", ids=[back], **here)
    server.call("forget", id=gone, **here)
    remember(server, "Back", tags=["again"], **here)
    server.call("forget", id=ours, spaceId=target)
    merge(server, source, target)
    assert listed(server) == listed(server, tags=["again"]) == ["Back"]


def test_a_memory_that_a_merge_relies_on_is_not_undone(server, source, target):
    written = server.call("remember", content="Otters swim", spaceId=target)
    remember(server, "Otters swim")
    merged = merge(server, source, target)
    assert refusal_to_undo(server, written) == "conflict"
    redone = undo(server, undo(server, merged))
    assert refusal_to_undo(server, written) == "conflict"
    undo(server, redone)
    undo(server, written)
    assert listed(server, spaceId=target) == []


def test_an_undo_takes_the_copies_out_of_a_service_too(server, source):
    remember(server, "Otters swim")
    (service,) = server.call("providers.configure", id="holographic", settings={})["spaces"]
    remember(server, "Moles dig", spaceId=service["id"])
    undone = undo(server, move(server, source, service["id"]))
    assert listed(server, spaceId=service["id"]) == ["Moles dig"]
    assert sorted(listed(server)) == ["Moles dig", "Otters swim"]
    assert refusal_to_undo(server, undone) == "conflict"
