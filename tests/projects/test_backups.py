"""Packs and exports of several roots."""

import json

import pytest

from tests.conftest import FIXTURES
from tests.formats.sample import SETTINGS
from tests.projects.conftest import everything, repository, texts


@pytest.fixture
def filled(open_in, shop, blog):
    here, there = open_in(shop), open_in(blog)
    here.call("remember", content="The shop sells tea", sourcePaths=["app.py"])
    here.call("runtime.add", target="user", content="Prefers tabs")
    here.call("remember", content="I sign commits", everywhere=True)
    there.call("documents.create", title="Posts", content="One a week.")
    return here, there


@pytest.fixture
def abroad(open_in, tmp_path):
    """A server on another machine."""
    return lambda folder: open_in(folder, env={"MNEMON_DATA_DIR": str(tmp_path / "second-root")})


def test_a_pack_holds_every_project_and_each_finds_its_clone(filled, abroad, blog, tmp_path):
    here, there = filled
    packed = here.call("pack.export", path=str(tmp_path / "all.tar.zst"))
    assert packed["projects"] == ["personal", "blog", "shop"]
    server = abroad(None)

    assert server.call("pack.preview", path=packed["path"])["added"]["memories"] == 2
    assert not (tmp_path / "second-root").exists()
    imported = server.call("pack.import", path=packed["path"])

    clone = repository(tmp_path / "elsewhere", "https://example.com/team/shop")
    assert everything(abroad(clone)) == everything(here)
    assert everything(abroad(blog)) == everything(there)
    assert "operationId" not in server.call("pack.import", path=packed["path"])
    server.call("history.undo", operationId=imported["operationId"])
    assert everything(abroad(clone)) == everything(abroad(blog)) == {}


def test_a_pack_and_an_export_can_take_one_project(filled, abroad, shop, tmp_path):
    _, there = filled

    def exported(name, **params):
        path = there.call("transfer.export", path=str(tmp_path / name), **params)["path"]
        with open(path, encoding="utf-8") as lines:  # noqa: PTH123
            records = [json.loads(line) for line in lines]
        return {(r["content"], r["layer"]) for r in records if "content" in r}

    packed = there.call("pack.export", path=str(tmp_path / "shop.tar.zst"), project="shop")
    abroad(None).call("pack.import", path=packed["path"])

    assert everything(abroad(shop)) == {"The shop sells tea": "project"}
    assert exported("shop.jsonl", project="shop") == {("The shop sells tea", "project")}
    assert exported("seen.jsonl") == {
        ("One a week.", "project"),
        ("I sign commits", "personal"),
        ("Prefers tabs", "personal"),
    }
    before = everything(there)
    there.call("transfer.import", path=str(tmp_path / "seen.jsonl"))
    assert everything(there) == before and len(texts(there)) == 1


def test_a_pack_of_the_first_release_opens_whole_in_a_project(open_in, start, shop, blog):
    pack = str(FIXTURES / "formats" / "1" / "pack.tar.zst")
    single, here = start(**SETTINGS), open_in(shop, **SETTINGS)
    single.call("pack.import", path=pack)

    imported = here.call("pack.import", path=pack)

    for method in ("runtime.list", "documents.list", "memories.list"):
        assert texts(here, method) == texts(single, method) != []
    users = [e["content"] for e in single.call("runtime.list")["entries"] if e["target"] == "user"]
    assert list(everything(open_in(blog))) == users != []
    here.call("history.undo", operationId=imported["operationId"])
    assert everything(here) == {}


def test_a_file_is_imported_into_the_layer_that_is_asked_for(open_in, shop, blog, tmp_path):
    (file := tmp_path / "facts.jsonl").write_text('{"content": "The kiln is gas"}\n')
    open_in(shop).call("transfer.import", path=str(file))
    assert texts(open_in(blog)) == []

    open_in(shop).call("transfer.import", path=str(file), everywhere=True)

    assert everything(open_in(blog)) == {"The kiln is gas": "personal"}


def test_a_new_project_takes_a_file_into_the_space_default(open_in, shop, blog, tmp_path):
    (file := tmp_path / "facts.jsonl").write_text('{"content": "The kiln is gas"}\n')
    open_in(blog).call("remember", content="I sign commits", everywhere=True)
    server = open_in(shop)

    server.call("transfer.import", path=str(file), spaceId="default")

    assert everything(server)["The kiln is gas"] == "project"


def test_a_project_is_named_as_the_pack_has_it(filled, abroad, shop, tmp_path):
    packed = filled[1].call("pack.export", path=str(tmp_path / "shop.tar.zst"), project="shop")

    abroad(None).call("pack.import", path=packed["path"], project="shop")

    assert everything(abroad(shop)) == {"The shop sells tea": "project"}


def test_a_pack_of_projects_reaches_a_scope_with_one_root(filled, open_in, start, shop, tmp_path):
    path = filled[0].call("pack.export", path=str(tmp_path / "all.tar.zst"))["path"]
    local, named = open_in(shop, storageScope="workspace"), start()

    assert "personal, blog, shop" in str(local.refusal("pack.import", path=path))
    for project in ("shop", "personal"):
        local.call("pack.import", path=path, project=project)
    restored = named.call("pack.import", path=path)

    assert texts(local) == ["I sign commits", "The shop sells tea"]
    assert texts(named) == ["I sign commits"]
    assert [problem["kind"] for problem in restored["problems"]] == ["otherScope"]


def test_a_rehearsal_in_a_named_root_shows_what_the_workspace_had(filled, start, shop, tmp_path):
    path = filled[0].call("pack.export", path=str(tmp_path / "all.tar.zst"))["path"]
    rehearsal, central = start(shop), start(shop, dataDir=str(tmp_path / "global-root"))

    foretold = rehearsal.call("pack.preview", path=path)
    done = rehearsal.call("pack.import", path=path)
    central.call("pack.import", path=path)

    assert texts(rehearsal) == texts(filled[0]) == ["I sign commits", "The shop sells tea"]
    assert foretold["added"]["memories"] == done["added"]["memories"]
    assert texts(central) == ["I sign commits"]
    rehearsal.call("history.undo", operationId=done["operationId"])
    assert texts(rehearsal) == []


def test_replacing_one_component_spares_the_rest_and_unpacked_projects(filled, open_in, tmp_path):
    here, there = filled
    path = here.call("pack.export", path=str(tmp_path / "all.tar.zst"))["path"]
    later = open_in(repository(tmp_path / "later"))
    for server in (here, there, later):
        server.call("documents.create", title="Newer", content="After the Pack.")
        server.call("remember", content="Also newer")
    before = [everything(server) for server in (here, there, later)]

    done = later.call("pack.import", path=path, mode="replace", components=["documents"])

    assert [
        set(old) - set(everything(s)) for old, s in zip(before, (here, there, later), strict=True)
    ] == [{"Newer"}, {"Newer"}, set()]
    later.call("history.undo", operationId=done["operationId"])
    assert [everything(server) for server in (here, there, later)] == before


def test_an_import_into_both_layers_counts_the_documents_of_both(open_in, abroad, shop, tmp_path):
    here, path = open_in(shop), str(tmp_path / "both.jsonl")
    here.call("documents.create", title="Prices", content="Tea costs three.")
    here.call("documents.create", title="Hours", content="We open at nine.")
    here.call("documents.create", title="Habits", content="Small commits.", everywhere=True)
    here.call("transfer.export", path=path)
    there = abroad(shop)

    assert there.call("transfer.import", path=path)["added"]["documents"] == 3
    assert there.call("transfer.import", path=path)["existing"]["documents"] == 3
