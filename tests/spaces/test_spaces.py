"""Making, choosing, merging and deleting spaces."""

import json
import shutil

import pytest

from tests.conftest import FIXTURES
from tests.harness import eventually
from tests.spaces.asking import create, listed, recalled, remember, undo

CATALOG = "data/.dsh-memory-bodies.json"


def spaces(server):
    return {s["name"]: (s["active"], s["count"]) for s in server.call("spaces.list")["items"]}


def test_recall_and_lists_cover_the_active_spaces_unless_told_otherwise(server):
    red, blue, off = (
        create(server, "red"),
        create(server, "blue"),
        create(server, "off", active=False),
    )
    for number, space in enumerate([red, blue, off] * 2):
        remember(server, f"Gull {number}", spaceId=space, createdAt="2024-05-05")

    assert sorted(recalled(server, "gull")) == ["Gull 0", "Gull 1", "Gull 3", "Gull 4"]
    assert sorted(recalled(server, "gull", spaceIds=[off])) == ["Gull 2", "Gull 5"]
    assert server.refusal("recall", query="gull", spaceIds=["nope"]).kind == "notFound"
    pages = [server.call("memories.list", limit=1)]
    while cursor := pages[-1]["nextCursor"]:
        pages.append(server.call("memories.list", limit=1, cursor=cursor))
    assert [page["items"][0]["content"] for page in pages] == listed(server)
    assert len(pages) == 4


def test_a_write_that_names_no_space_never_guesses(server, root):
    red, blue = create(server, "red"), create(server, "blue")
    assert server.refusal("remember", content="Where?").data["spaceIds"] == [red, blue]
    (root / "active").write_text(f"{blue}\r\n")
    assert server.call("remember", content="Here")["spaceId"] == blue
    server.call("spaces.update", spaceId=blue, active=False)
    assert server.call("remember", content="Here")["spaceId"] == red


def test_stores_found_on_disk_stay_active_when_the_catalog_is_first_written(go_root, server):
    create(server, "new")
    assert spaces(server) == {"default": (True, 20), "lantern-app": (True, 17), "new": (True, 0)}
    row = json.loads((go_root / CATALOG).read_text())["bodies"][-1]
    assert list(row) == ["id", "name", "description", "active", "createdAt", "updatedAt"]


def test_changing_a_row_keeps_what_dsh_mnemon_put_beside_it(dsh_root, server):
    path = dsh_root / "state" / "memory-providers.json"
    before = json.loads(path.read_text("utf-8"))
    server.call("spaces.update", spaceId=before["bodies"][0]["id"], name="Renamed")
    after = json.loads(path.read_text("utf-8"))
    before["bodies"][0] |= {"name": "Renamed", "updatedAt": after["bodies"][0]["updatedAt"]}
    assert after == before


def test_a_damaged_catalog_is_kept_and_the_memories_stay_reachable(server, root):
    remember(server, "Otters swim")
    (root / CATALOG).write_text('{"version": 1, "bod')

    assert [each["kind"] for each in server.call("status")["problems"]] == ["damaged"]
    assert server.refusal("spaces.create", name="x", description="y").kind == "damaged"
    remember(server, "Otters float")
    assert len(recalled(server, "otters")) == 2
    assert (root / CATALOG).read_text() == '{"version": 1, "bod'


def test_deleting_one_space_spares_the_other_and_can_be_undone_by_another_process(start):
    one, two = start(), start()
    red, blue = create(one, "red"), create(one, "blue")
    remember(one, "Red gull", spaceId=red)
    remember(two, "Blue gull", spaceId=blue)
    assert len(recalled(two, "gull")) == 2

    deletion = one.call("spaces.delete", spaceId=red)
    assert (spaces(two), recalled(two, "gull")) == ({"blue": (True, 1)}, ["Blue gull"])
    assert two.refusal("remember", content="Late", spaceId=red).kind == "notFound"

    undoing = undo(two, deletion)
    assert sorted(recalled(one, "gull")) == ["Blue gull", "Red gull"]
    undo(one, undo(one, undoing))
    assert spaces(two) == {"blue": (True, 1), "red": (True, 1)}


def test_a_deletion_that_fails_halfway_leaves_the_space_as_it_was(server, root):
    remember(server, "Red gull", spaceId=(red := create(server, "red")))
    (obstacle := root / "state" / "mnemon-server" / "deleted-spaces").write_text("not a folder")

    assert server.refusal("spaces.delete", spaceId=red).kind == "storageFailed"
    assert (spaces(server), recalled(server, "gull")) == ({"red": (True, 1)}, ["Red gull"])
    assert server.call("history.list")["items"][0]["method"] == "remember"
    obstacle.unlink()
    server.call("spaces.delete", spaceId=red)
    assert spaces(server) == {}


def test_a_creation_is_not_undone_from_under_later_memories(server):
    creation = server.call("spaces.create", name="red", description="d")
    written = server.call("remember", content="Red gull")
    assert server.refusal("history.undo", operationId=creation["operationId"]).kind == "conflict"
    undo(server, written)
    undo(server, creation)
    assert spaces(server) == {}


def test_a_merge_keeps_ids_dates_and_links_and_is_undone_whole(server):
    target, source = create(server, "target"), create(server, "source")
    kept = remember(server, "Shared fact", spaceId=target)
    twin = remember(server, "Shared fact", spaceId=source)
    own = remember(server, "Old fact", spaceId=source, createdAt="2021-02-03T04:05:06Z")
    server.call("forget", id=remember(server, "Forgotten fact", spaceId=source))
    server.call("link", sourceId=own, targetId=twin, type="causal", reason="so")
    before = spaces(server)

    for _ in range(2):
        merge = server.call("spaces.merge", targetSpaceId=target, sourceSpaceIds=[source])
        assert (merge["stored"], merge["skipped"]) == (1, 1)
        assert spaces(server) == {"target": (True, 2), "source": (False, 2)}
        copy = server.call("memories.get", id=own)
        assert (copy["spaceId"], copy["createdAt"]) == (target, "2021-02-03T04:05:06Z")
        assert [m["id"] for m in server.call("related", id=own, edge="causal")["results"]] == [kept]
        undo(server, merge)
        assert spaces(server) == before


def test_merging_again_brings_back_nothing_that_the_target_retired(server):
    target, source = create(server, "target"), create(server, "source")
    memory_id = remember(server, "Queue is Heron", spaceId=source)
    server.call("spaces.merge", targetSpaceId=target, sourceSpaceIds=[source])
    remember(server, "Queue is Plover", supersedes=memory_id)
    server.call("spaces.merge", targetSpaceId=target, sourceSpaceIds=[source])
    assert listed(server) == ["Queue is Plover"]


def test_a_subscriber_hears_of_memories_and_spaces_of_another_process(start):
    listener, writer = start(), start()
    listener.call("memory.subscribe")

    def hear(record_id):
        eventually(lambda: any(record_id in n["ids"] for n in listener.heard("memory.changed")))
        listener.notifications.clear()

    hear(first := remember(writer, "Otters swim"))
    writer.call("forget", id=first)
    hear(first)
    hear(create(writer, "red"))


def test_two_spaces_cannot_share_a_name(server):
    red, blue = create(server, "Red"), create(server, "Blue")
    assert server.refusal("spaces.create", name=" red ").data["id"] == red
    assert server.refusal("spaces.update", spaceId=blue, name="RED").kind == "conflict"
    server.call("spaces.update", spaceId=red, name="RED")
    deletion = server.call("spaces.delete", spaceId=blue)
    create(server, "Blue")
    assert server.refusal("history.undo", operationId=deletion["operationId"]).kind == "conflict"
    assert sorted(spaces(server)) == ["Blue", "RED"]


@pytest.mark.parametrize("harm", ["deleted", "folder deleted", "emptied", "replaced"])
def test_a_lost_store_is_named_everywhere_and_a_pack_brings_it_back(start, root, tmp_path, harm):
    first, path = start(), root / "data" / "default" / "mnemon.db"
    remember(first, "Otters swim")
    first.call("pack.export", path=(pack := str(tmp_path / "before.tar.zst")))
    first.stop()
    path.unlink()
    if harm == "folder deleted":
        path.parent.rmdir()
    elif harm == "emptied":
        path.touch()
    elif harm == "replaced":  # as when the Go program has opened it since
        shutil.copy(FIXTURES / "mnemon-root" / "data" / "default" / "mnemon.db", path)

    server = start()
    exported = server.call("pack.export", path=str(tmp_path / "after.tar.zst"))
    for reply in (server.call("status"), server.call("doctor"), exported):
        (problem,) = (each for each in reply["problems"] if each.get("spaceId") == "default")
        assert str(path) in problem["message"]
    if harm != "replaced":
        assert server.refusal("remember", content="Moles dig").kind == "damaged"
        assert path.exists() == (harm == "emptied")
    if harm != "emptied":
        server.call("pack.preview", path=pack)
    server.call("pack.import", path=pack, mode="replace" if harm == "emptied" else "merge")
    assert recalled(server, "otters") == ["Otters swim"]
    assert server.call("status")["problems"] == []


def test_a_space_whose_store_is_missing_can_be_deleted(server, root):
    remember(server, "Otters swim")
    shutil.rmtree(root / "data" / "default")
    assert server.refusal("remember", content="Moles dig").kind == "damaged"
    server.call("spaces.delete", spaceId="default")
    remember(server, "Moles dig")
    assert (listed(server), server.call("status")["problems"]) == (["Moles dig"], [])
