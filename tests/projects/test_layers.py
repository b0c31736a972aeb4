"""A project's own layer over the personal one."""

import json
import shutil

import pytest

from tests.conftest import FIXTURES
from tests.formats.sample import SETTINGS
from tests.harness import eventually, files_holding
from tests.projects.conftest import everything, texts

TURN = {"sessionId": "s", "turnId": "t"}


def fill(server, name, **more):
    server.call("runtime.add", target="memory", content=f"{name} entry", **more)
    document = server.call("documents.create", title=f"{name} document", content="Kiln.", **more)
    return server.call("remember", content=f"{name} kiln memory", **more), document


def test_only_user_entries_and_what_is_saved_everywhere_reach_another_project(open_in, shop, blog):
    here, there = open_in(shop), open_in(blog)
    fill(here, "Shop")
    fill(here, "My", everywhere=True)
    here.call("runtime.add", target="user", content="Prefers tabs")

    mine = dict.fromkeys(["My entry", "My document", "My kiln memory", "Prefers tabs"], "personal")
    shops = dict.fromkeys(["Shop entry", "Shop document", "Shop kiln memory"], "project")
    assert everything(there) == mine
    assert everything(here) == mine | shops
    assert texts(here, "recall", query="kiln") == ["My kiln memory", "Shop kiln memory"]
    assert texts(here, "recall", query="kiln", layer="personal") == ["My kiln memory"]
    assert texts(here, "documents.search", query="kiln") == ["My document", "Shop document"]
    assert texts(here, spaceId="default") == ["Shop kiln memory"]
    assert texts(here, spaceId="personal/default") == ["My kiln memory"]
    assert there.call("remember", content="Blog's", spaceId="default")["layer"] == "project"
    assert "Blog's" not in everything(here)


def test_a_record_is_changed_undone_and_erased_in_its_own_layer(open_in, shop, blog, central):
    here, there = open_in(shop), open_in(blog)
    memory, document = fill(here, "My", everywhere=True)
    before = everything(there)

    changes = [
        there.call("remember", content="My oven memory", supersedes=memory["id"]),
        there.call("runtime.replace", target="memory", oldText="My", content="My rule"),
        there.call("documents.update", id=document["id"], revision=1, title="My notes"),
    ]
    assert everything(here) == dict.fromkeys(["My rule", "My notes", "My oven memory"], "personal")
    assert here.call("history.list")["items"][0]["changes"][0]["layer"] == "personal"
    for change in changes:
        here.call("history.undo", operationId=change["operationId"])
    assert everything(there) == before

    copy = here.call("remember", content="My kiln memory")
    here.call("forget", id=copy["id"])
    here.call("forget", id=memory["id"], spaceId=memory["spaceId"], erase=True)
    assert files_holding(central, "My kiln memory") == []


def test_a_turn_writes_to_both_layers_and_is_undone_in_both(open_in, shop, blog):
    here = open_in(shop)
    here.call("remember", content="I rebase", everywhere=True)
    guidance = here.call("view.compile", **TURN)["wake"]["guidance"]
    assert "mnemon_remember" in guidance and "everywhere" in guidance

    def call(tool, **input):
        return here.call("view.call", **TURN, tool=tool, input=input)["text"]

    assert "project" in call("mnemon_remember", content="The test database is safe to drop")
    assert "personal" in call("mnemon_remember", content="I sign commits", everywhere=True)
    call("mnemon_remember", content="The shop rebases too")
    call("mnemon_runtime_memory", action="add", target="user", content="Prefers tabs")
    call("mnemon_document_create", title="Style", content="Short.", everywhere=True)
    assert "personal" in call("mnemon_recall", query="sign commits")
    assert set(everything(open_in(blog))) == {"I rebase", "I sign commits", "Prefers tabs", "Style"}

    here.call("turn.end", **TURN)
    here.call("history.undo", **TURN)
    assert everything(here) == {"I rebase": "personal"}


def test_a_projects_rule_outranks_a_personal_one(open_in, shop):
    server = open_in(shop)
    for text in ("Install with pnpm. " + "Why. " * 60, "Be brief"):
        server.call("runtime.add", target="memory", content=text)
    for text in ("Install with npm. " + "Why. " * 60, "Be brief"):
        server.call("runtime.add", target="memory", content=text, everywhere=True)

    whole = server.call("view.compile", **TURN)["wake"]["text"]
    budget = {"maxProjectionCharacters": 800}
    tight = server.call("view.compile", sessionId="b", turnId="t", budget=budget)["wake"]["text"]

    assert whole.count("Be brief") == 1
    assert ["personal" in line for line in whole.splitlines() if "Install" in line] == [True, False]
    assert "with pnpm" in tight and "with npm" not in tight
    assert server.refusal("runtime.remove", target="memory", oldText="Install").kind == "ambiguous"
    assert server.call("runtime.remove", target="memory", oldText="Be brief")["layer"] == "project"


def test_pages_run_through_both_layers_in_order(open_in, shop):
    server = open_in(shop)
    items = [
        {
            "content": f"Day {day}",
            "createdAt": f"2026-01-{day:02}",
            "everywhere": day in (1, 2, 3, 7),
        }
        for day in range(1, 11)
    ]
    server.call("memories.import", items=items)

    for limit in (1, 3, 4, 10):
        seen, examined, cursors = [], 0, [{}, {}]
        while cursors[0] is not None:
            page = server.call("memories.list", limit=limit, **cursors[0])
            assert page["total"] == 10 and 0 < len(page["items"]) <= limit
            seen += [memory["content"] for memory in page["items"]]
            cursors[0] = page["nextCursor"] and {"cursor": page["nextCursor"]}
        while cursors[1] is not None:
            review = server.call("memories.review", limit=limit, **cursors[1])
            examined += review["examined"]
            cursors[1] = review["nextCursor"] and {"cursor": review["nextCursor"]}
        assert seen == [f"Day {day}" for day in range(10, 0, -1)]
        assert examined == 10


def test_a_subscriber_hears_of_its_own_layers_and_no_other_project(open_in, shop, blog):
    listener, here, there = open_in(shop), open_in(shop), open_in(blog)
    listener.call("memory.subscribe")

    foreign = there.call("remember", content="The blog's")
    wanted = {
        (there.call("remember", content="Mine", everywhere=True)["id"], "personal"),
        (here.call("remember", content="The shop's")["id"], "project"),
    }

    def heard():
        return {(id, n["layer"]) for n in listener.heard("memory.changed") for id in n["ids"]}

    eventually(lambda: wanted <= heard())
    assert foreign["id"] not in dict(heard())


def test_a_root_of_the_first_release_is_seen_whole_from_a_project_and_undone(
    open_in, shop, central
):
    sample = FIXTURES / "formats" / "1"
    shutil.copytree(sample / "root", central)
    single = open_in(shop, storageScope="global", **SETTINGS)
    server = open_in(shop, **SETTINGS)

    for method in ("runtime.list", "documents.list", "memories.list"):
        assert texts(server, method) == texts(single, method) != []
    assert set(everything(server).values()) == {"personal"}
    for operation in json.loads((sample / "expected.json").read_bytes())["history"]:
        server.call("history.undo", operationId=operation["id"])
    assert everything(server) == {}


@pytest.mark.parametrize("personal_day", ["2026-01-01", "2026-03-01", "2026-09-01"])
def test_a_projects_memory_comes_before_a_contradicting_personal_one(open_in, shop, personal_day):
    server = open_in(shop)
    own, personal = "The request timeout is 30 seconds", "The request timeout is 5 seconds"
    server.call("remember", content=own, createdAt="2026-03-01", importance=1)
    server.call("remember", content=personal, createdAt=personal_day, everywhere=True, importance=5)

    first, second = server.call("recall", query="request timeout")["results"]

    assert (first["content"], second["content"]) == (own, personal)
    assert "olderThan" not in first
    assert ("olderThan" in second) == (personal_day < "2026-03-01")


def test_one_project_does_not_outdate_another(open_in, shop, blog):
    here, there = open_in(shop), open_in(blog)
    here.call("remember", content="The request timeout is 30 seconds", createdAt="2026-01-01")
    there.call("remember", content="The request timeout is 5 seconds")

    found = here.call("recall", query="request timeout", allProjects=True)["results"]

    assert {m["project"]: m.get("olderThan") for m in found} == {"shop": None, "blog": None}


def test_a_model_may_name_the_space_default_in_a_new_project(open_in, shop):
    server, turn = open_in(shop), {"sessionId": "s", "turnId": "t"}
    server.call("remember", content="I sign commits", everywhere=True)
    server.call("view.compile", **turn)

    fact = {"content": "The shop sells tea", "spaceId": "default"}
    server.call("view.call", **turn, tool="mnemon_remember", input=fact)

    assert everything(server)["The shop sells tea"] == "project"


def test_a_provider_serves_the_layer_that_it_is_set_up_in(open_in, shop, blog):
    here, there = open_in(shop), open_in(blog)

    def layers_of_its_spaces(server):
        spaces = server.call("spaces.list")["items"]
        return [space["layer"] for space in spaces if space["providerId"] == "holographic"]

    here.call("providers.configure", id="holographic")
    assert (layers_of_its_spaces(here), layers_of_its_spaces(there)) == (["project"], [])
    there.call("providers.configure", id="holographic", everywhere=True)
    assert layers_of_its_spaces(there) == ["personal"]
    assert layers_of_its_spaces(here) == ["project", "personal"]


def test_every_list_refuses_a_cursor_that_it_did_not_give(open_in, shop):
    server = open_in(shop)
    fill(server, "My")
    for family in ("history", "turns", "memories", "documents"):
        for cursor in ("nonsense", "2", "{}"):
            assert "cursor" in server.refusal(f"{family}.list", cursor=cursor).message


def test_plain_folders_keep_apart_under_any_spelling_of_their_paths(open_in, tmp_path):
    """It needs no git, so it also runs under Wine."""
    notes, other = tmp_path / "My Notes 雪", tmp_path / "other"
    notes.mkdir()
    other.mkdir()
    writer = open_in(notes)
    writer.call("remember", content="The kiln is blue.")
    writer.call("runtime.add", target="user", content="Likes oolong.")

    respelt = tmp_path / "MY NOTES 雪"  # the same folder on Windows and macOS
    again = open_in(respelt if respelt.exists() else other / ".." / notes.name)

    assert everything(again) == {"The kiln is blue.": "project", "Likes oolong.": "personal"}
    assert everything(open_in(other)) == {"Likes oolong.": "personal"}
