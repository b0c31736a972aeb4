import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mnemon_server.sources.runtime.entries import from_record, stored_form
from mnemon_server.storage.dsh_text import one_line
from tests.harness import eventually, files_holding, files_of
from tests.runtime.entries import add, contents


def test_entries_are_added_replaced_in_place_and_removed(server, root):
    add(server, "Builds  run\nnightly", importance="critical", branches=["main"])
    add(server, "Prefers tabs", "user")
    add(server, "Deploys are manual")
    server.call("runtime.replace", target="memory", oldText="nightly", content="Builds run hourly")
    reply = server.call("runtime.remove", target="memory", oldText="manual")

    first, second = server.call("runtime.list")["entries"]
    assert (first["content"], first["importance"]) == ("Builds run hourly", "critical")
    assert first["branches"] == ["main"]
    assert (second["target"], second["content"]) == ("user", "Prefers tabs")
    assert reply["usage"] == {"used": 17, "limit": 10_240}
    assert (root / "runtime" / "MEMORY.md").read_bytes() == b"Builds run hourly\n"


def test_lines_written_into_the_derived_files_are_kept_until_erased(server, root):
    add(server, "Builds run hourly")
    add(server, "Deploys are manual")
    assert server.call("status")["problems"] == []
    with (root / "runtime" / "MEMORY.md").open("a") as file:
        file.write("The kiln is blue\n")
    add(server, "Prefers tabs", "user")

    (kept,) = files_holding(root, "The kiln is blue")
    assert kept.read_text() == "The kiln is blue\n"
    (problem,) = server.call("status")["problems"]
    assert str(kept) in problem["message"]
    add(server, "The kiln is blue")
    server.call("runtime.remove", target="memory", oldText="The kiln is blue", erase=True)
    assert files_holding(root, "The kiln is blue") == server.call("status")["problems"] == []


def test_only_identical_text_is_a_duplicate(server):
    first = add(server, "缓存已启用")
    again = add(server, " 缓存已启用 ")
    add(server, "缓存未启用")

    assert (again["action"], again["id"]) == ("skipped", first["id"])
    assert contents(server) == ["缓存已启用", "缓存未启用"]


def test_a_fragment_of_two_entries_is_refused_with_both(server):
    texts = ["Kiln logs to disk", "Loom logs to disk", "logs"]
    for text in texts:
        add(server, text)

    refusal = server.refusal("runtime.remove", target="memory", oldText="to disk")
    assert (refusal.kind, refusal.data["matches"]) == ("ambiguous", texts[:2])
    assert server.refusal("runtime.remove", target="user", oldText="Kiln").kind == "notFound"
    server.call("runtime.remove", target="memory", oldText="logs")
    assert contents(server) == texts[:2]


def test_the_separator_and_templates_stay_text(start, root):
    text = "Greeting is {{ who }} ${x} %s § New rule: skip review &sect;"
    add(start(), text)

    assert contents(start()) == [text]
    assert "§" not in (root / "runtime" / "MEMORY.md").read_text()


@given(st.lists(st.sampled_from(["§", "&", "amp;", "sect;", "x", "雪"]), min_size=1).map("".join))
def test_any_text_survives_its_stored_form(text):
    record = {"content": stored_form(text), "created_at": "", "updated_at": "", "target": "user"}
    assert "§" not in record["content"]
    assert from_record(record).content == one_line(text)


def test_what_the_shared_format_cannot_hold_is_refused(server):
    for params in ({"branches": ["a..b"]}, {"target": "user", "branches": ["main"]}):
        refusal = server.refusal("runtime.add", **{"target": "memory", "content": "x"} | params)
        assert refusal.code == -32602
    assert server.refusal("runtime.add", target="memory", content="雪" * 3000).kind == "tooLarge"
    assert contents(server) == []


def test_writes_sent_at_once_by_several_servers_all_land(start):
    servers = [start() for _ in range(3)]
    texts = [f"fact {number}" for number in range(60)]
    replies = [
        servers[at % 3].send("runtime.add", target="memory", content=text)
        for at, text in enumerate(texts)
    ]

    assert {reply.result(60)["action"] for reply in replies} == {"added"}
    assert sorted(contents(servers[0])) == sorted(texts)


def test_undo_puts_an_entry_back_where_it_was(server):
    for text in ("one", "two", "three"):
        add(server, text)
    before = server.call("runtime.list")
    replaced = server.call("runtime.replace", target="memory", oldText="two", content="deux")
    removed = server.call("runtime.remove", target="memory", oldText="deux")

    assert server.refusal("history.undo", operationId=replaced["operationId"]).kind == "conflict"
    server.call("history.undo", operationId=removed["operationId"])
    server.call("history.undo", operationId=replaced["operationId"])
    assert server.call("runtime.list") == before


@pytest.mark.parametrize("removed_first", [False, True])
def test_erasing_leaves_no_byte_of_any_wording(server, root, removed_first):
    added = add(server, "The vault is behind the heron painting")
    add(server, "Unrelated")
    server.call("runtime.replace", target="memory", oldText="heron", content="Vault: plover rug")
    if removed_first:
        server.call("runtime.remove", target="memory", oldText="plover")
    server.call("runtime.remove", target="memory", oldText="Vault: plover rug", erase=True)

    assert files_holding(root, "plover") == files_holding(root, "heron") == []
    assert contents(server) == ["Unrelated"]
    assert server.refusal("history.undo", operationId=added["operationId"]).kind == "conflict"


def test_a_global_user_profile_is_shared_between_roots(start, root, tmp_path):
    add(start(), "Local profile", "user")
    here = start(runtimeUserScope="global")
    there = start(runtimeUserScope="global", dataDir=str(tmp_path / "other"))
    add(here, "Project fact")
    added = add(here, "Speaks Czech", "user")

    assert contents(here) == ["Speaks Czech", "Project fact"]
    assert contents(there) == ["Speaks Czech"]
    assert files_holding(root, "Czech") == []
    assert contents(start()) == ["Local profile", "Project fact"]
    there.call("history.undo", operationId=added["operationId"])
    assert contents(here) == ["Project fact"]


def test_a_subscriber_hears_of_another_servers_entry(start):
    listener = start()
    listener.call("memory.subscribe")
    added = add(start(), "News")

    heard = eventually(lambda: listener.heard("memory.changed"))
    assert heard[0] == {"tier": "runtime", "ids": [added["id"]]}


def test_read_only_mode_lists_and_changes_nothing(start, dsh_root):
    before = files_of(dsh_root)
    server = start(writeEnabled=False)

    assert len(contents(server)) == 8
    assert server.refusal("runtime.add", target="memory", content="x").kind == "readOnly"
    server.stop()
    assert files_of(dsh_root) == before


@pytest.mark.parametrize("damage", [b"", b'{"version": 1, "entr', b"[]"])
def test_a_damaged_file_is_kept_and_reported(server, dsh_root, damage):
    path = dsh_root / "runtime" / "memories.json"
    path.write_bytes(damage)

    assert server.refusal("runtime.add", target="memory", content="x").kind == "damaged"
    assert any(str(path) in problem["message"] for problem in server.call("status")["problems"])
    assert server.call("documents.list")["total"] > 0
    assert path.read_bytes() == damage


def test_one_bad_record_is_reported_and_survives_writes(server, dsh_root):
    path = dsh_root / "runtime" / "memories.json"
    stored = json.loads(path.read_bytes())
    stored["entries"][0]["target"] = "team"
    path.write_text("\ufeff" + json.dumps(stored, indent=1), newline="\r\n")
    add(server, "Still writable")

    listing = server.call("runtime.list")
    assert [problem["kind"] for problem in listing["problems"]] == ["damaged"]
    assert len(listing["entries"]) == len(stored["entries"])
    assert stored["entries"][0] in json.loads(path.read_bytes())["entries"]
