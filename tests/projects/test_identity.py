"""Which folders are one project."""

import hashlib
import shutil
from pathlib import Path

import pytest

from mnemon_server.projects.identity import remote_address
from tests.projects.conftest import git, repository, texts

FACT = "The app serves port 80"


@pytest.fixture
def save(open_in):
    def save_in(folder):
        server = open_in(folder)
        server.call("remember", content=FACT, sourcePaths=["app.py"])
        server.call("documents.create", title="Ports", content=FACT, sourcePaths=["app.py"])
        server.stop()

    return save_in


@pytest.fixture
def knows(open_in):
    return lambda folder: texts(open_in(folder)) == [FACT]


def stale_marks(server):
    lists = (server.call(method)["items"] for method in ("memories.list", "documents.list"))
    return [record.get("stale", False) for (record,) in lists]


def test_an_empty_git_folder_does_not_hide_the_repository_around_it(save, knows, tmp_path):
    save(top := repository(tmp_path / "shop", "git@example.com:team/shop.git"))
    (top / "src/.git").mkdir(parents=True)
    assert knows(top / "src")


def test_every_spelling_of_a_remote_is_one_address():
    spellings = [
        "git@Example.com:team/shop.git",
        "example.com:/team/shop",
        "ssh://git@example.com:2222/team/shop.git",
        "https://someone:secret@EXAMPLE.com/team/shop/",
        "git://example.com/team/shop.git/",
    ]
    assert {remote_address(url, Path()) for url in spellings} == {"example.com/team/shop"}
    assert remote_address("https://example.com/team/shop2", Path()) == "example.com/team/shop2"


def test_a_new_root_is_where_dsh_mnemon_looks_and_reading_makes_none(open_in, shop, central):
    server = open_in(shop)
    server.call("view.compile", sessionId="s", turnId="t", prompt="Which port?")
    assert not central.exists()

    server.call("remember", content=FACT)

    root = central / "workspaces" / hashlib.sha256(str(shop.resolve()).encode()).hexdigest()
    assert server.call("status")["storageRoot"] == str(root)
    assert texts(open_in(shop, storageScope="workspaces")) == [FACT]


def test_memory_and_stale_marks_follow_a_project_into_every_checkout(save, open_in, shop, tmp_path):
    save(shop)
    (shop / "web").mkdir()
    git(shop, "worktree", "add", shop / ".trees" / "trial")
    git(tmp_path, "clone", shop, "second")
    git(tmp_path / "second", "remote", "set-url", "origin", "https://EXAMPLE.com/team/shop")
    git(tmp_path, "clone", shop, "local-clone")

    for folder in (shop / ".trees" / "trial", tmp_path / "second", tmp_path / "local-clone"):
        server = open_in(folder)
        assert stale_marks(server) == [False, False]
        (folder / "app.py").write_text("PORT = 8080\n")
        assert stale_marks(server) == [True, True]
        assert texts(server, sourcePath="app.py") == [FACT]
    below = open_in(shop / "web")
    assert stale_marks(below) == [False, False]
    (shop / "web" / "page.html").touch()
    saved = below.call("remember", content="It has one page", sourcePaths=["page.html"])
    assert below.call("memories.get", id=saved["id"])["sourcePaths"] == ["web/page.html"]


@pytest.mark.parametrize("how", ["rename", "copy and delete"])
def test_a_moved_folder_keeps_its_memory_and_its_stale_marks(save, open_in, knows, blog, how):
    save(blog)
    moved = blog.with_name("journal")
    if how == "rename":
        blog.rename(moved)
    else:
        shutil.copytree(blog, moved)
        shutil.rmtree(blog)
    (moved / "app.py").write_text("PORT = 8080\n")

    assert stale_marks(open_in(moved)) == [True, True]
    assert not knows(repository(blog))


def test_a_changed_remote_keeps_the_memory_and_frees_the_old_address(save, knows, shop, tmp_path):
    save(shop)
    git(shop, "remote", "set-url", "origin", "https://example.org/mine/store")

    assert knows(repository(tmp_path / "new-address", "git@example.org:mine/store.git"))
    assert not knows(repository(tmp_path / "from-template", "git@example.com:team/shop.git"))
    assert knows(shop)


def test_a_shared_first_commit_or_path_alone_is_another_project(save, knows, shop, blog, tmp_path):
    save(shop)
    save(blog)
    git(tmp_path, "clone", shop, "fork")
    git(tmp_path / "fork", "remote", "set-url", "origin", "git@example.com:stranger/shop.git")
    assert not knows(tmp_path / "fork")
    assert not knows(shutil.copytree(blog, tmp_path / "copy"))

    shutil.rmtree(blog)
    save(repository(blog))
    shutil.rmtree(shop)
    assert not knows(repository(shop))


def test_a_plain_folder_is_a_project_by_path_also_once_it_is_a_repository(save, knows, tmp_path):
    (notes := tmp_path / "notes" / "deep").mkdir(parents=True)
    (notes.parent / "app.py").touch()
    save(notes.parent)

    assert knows(notes)
    assert not knows(repository(notes / "nested"))
    shutil.rmtree(notes)
    assert knows(repository(notes.parent))


def test_the_home_folder_is_no_project_even_as_a_repository(open_in, home, shop):
    repository(home)
    (home / "one").mkdir()
    (home / "two").mkdir()

    assert open_in(home).call("remember", content="Mine")["layer"] == "personal"
    assert open_in(home / "one").call("remember", content="One's")["layer"] == "project"
    assert texts(open_in(None)) == texts(open_in(home / "two")) == ["Mine"]


def test_two_clones_that_are_open_before_the_first_write_share_one_root(open_in, shop, tmp_path):
    other = repository(tmp_path / "other", "https://example.com/team/shop")
    first, second = open_in(shop), open_in(other)
    first.call("status"), second.call("status")

    first.call("remember", content="From the first")
    second.call("remember", content="From the second")

    assert texts(first) == texts(second) == ["From the first", "From the second"]


def test_no_program_that_a_repository_names_is_run(open_in, shop, tmp_path):
    (script := tmp_path / "script").write_text(f"#!/bin/sh\ntouch {tmp_path}/ran\n")
    script.chmod(0o755)
    for key in ("core.fsmonitor", "core.pager", "core.sshCommand", "pager.remote", "gpg.program"):
        git(shop, "config", key, script)

    open_in(shop).call("remember", content=FACT)

    assert not (tmp_path / "ran").exists()


def test_a_damaged_list_of_projects_is_kept_and_named(save, open_in, shop, central):
    save(shop)
    (listing := central / "state/mnemon-server/projects.json").write_text("{")
    server = open_in(shop)

    assert texts(server) == [FACT]
    assert [problem["kind"] for problem in server.call("status")["problems"]] == ["damaged"]
    assert server.refusal("remember", content="More").kind == "damaged"
    assert listing.read_text() == "{"


def test_a_projects_root_that_is_gone_is_named(save, open_in, shop, blog, central, tmp_path):
    save(shop)
    shutil.rmtree(central / "workspaces")
    server = open_in(blog)
    server.refusal("remember", content="Listed, with no root", sourcePaths=["none.py"])

    pack = server.call("pack.export", path=str(tmp_path / "all.tar.zst"))

    for reply in (server.call("status"), server.call("doctor"), pack):
        assert [(each["kind"], each["project"]) for each in reply["problems"]] == [
            ("damaged", "shop")
        ]
    server.call("projects.delete", project="shop")
    assert server.call("status")["problems"] == []


def test_an_exclusion_holds_while_the_list_is_damaged_or_gone(open_in, shop, blog, central):
    here = open_in(shop)
    here.call("remember", content="I rebase", everywhere=True)
    here.call("projects.exclude")

    (listing := central / "state/mnemon-server/projects.json").write_text("{")
    assert here.refusal("recall", query="rebase").kind == "notPermitted"
    listing.unlink()
    assert here.refusal("recall", query="rebase").kind == "notPermitted"
    open_in(blog).call("remember", content=FACT)
    assert here.refusal("recall", query="rebase").kind == "notPermitted"

    here.call("projects.include")
    listing.write_text("{")
    assert texts(here) == ["I rebase"]


@pytest.mark.parametrize("how", ["renamed", "copied"])
def test_a_moved_project_is_found_after_another_took_its_path(save, open_in, knows, blog, how):
    save(blog)
    moved = blog.with_name("archived")
    blog.rename(moved) if how == "renamed" else shutil.copytree(blog, moved)
    shutil.rmtree(blog, ignore_errors=True)
    newcomer = open_in(repository(blog))
    newcomer.call("remember", content="Something else")

    listed = newcomer.call("projects.list")["items"]
    assert {each["current"]: each["folders"][0]["exists"] for each in listed} == {
        True: True,
        False: False,
    }
    assert knows(moved)
    newcomer.call("projects.delete", project=str(blog), erase=True)
    assert knows(moved)
