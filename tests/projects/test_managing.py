"""Listing, linking, excluding and deleting projects, and searching all of them."""

import shutil

from tests.harness import files_holding
from tests.projects.conftest import everything, git, texts
from tests.views.turn import Turn


def test_projects_are_listed_linked_deleted_and_brought_back(shell, open_in, shop, blog, tmp_path):
    shell(shop)("remember", "The shop sells tea")
    shell(blog)("remember", "The blog is static")
    shutil.rmtree(blog)
    (notes := tmp_path / "notes").mkdir()
    cli, running = shell(notes), open_in(notes)
    cli("remember", "Notes are private")

    listed = {each["name"]: each for each in cli.json("projects", "list")["items"]}
    assert [(n, p["current"], p["folders"][0]["exists"]) for n, p in listed.items()] == [
        ("blog", False, False),
        ("notes", True, True),
        ("shop", False, True),
    ]
    assert "notes" in cli("status") and "(gone)" in cli("projects", "list")

    hint = cli("projects", "link", "blog").rpartition("mnemon-server ")[2]
    assert texts(running) == ["The blog is static"]
    cli(*hint.split())
    assert texts(running) == ["Notes are private", "The blog is static"]

    cli("projects", "delete", "shop")
    assert texts(open_in(shop)) == []
    shell(shop)("projects", "link", listed["shop"]["id"])
    assert texts(open_in(shop)) == ["The shop sells tea"]
    cli("projects", "delete", "shop", "--erase")
    assert files_holding(tmp_path / "global-root", "sells tea") == []
    assert "shop" not in cli("projects", "list")


def test_an_excluded_repository_neither_gets_nor_gives_memory(open_in, shop, central, tmp_path):
    git(shop, "worktree", "add", tmp_path / "trial")
    server = open_in(shop)
    server.call("runtime.add", target="user", content="Prefers tabs")
    server.call("remember", content="Kept for later")
    running = Turn(server)

    open_in(None).call("projects.exclude", path=str(shop))

    assert running.refusal("remember", content="A client's secret plan").kind == "notPermitted"
    for each in (server, open_in(tmp_path / "trial")):
        turn = Turn(each, "new", prompt="What was kept for later?")
        assert (turn.text, turn.tools) == ("", set())
        assert each.refusal("remember", content="A client's secret plan").kind == "notPermitted"
        assert each.refusal("runtime.list").kind == "notPermitted"
        assert each.call("status")["excluded"] == str(shop)
    assert files_holding(central, "secret plan") == []
    server.call("projects.include")
    assert everything(server) == {"Prefers tabs": "personal", "Kept for later": "project"}


def test_an_excluded_subfolder_is_excluded_in_each_worktree(open_in, shop, central, tmp_path):
    git(shop, "worktree", "add", tmp_path / "trial")
    folders = [top / "client" / "plans" for top in (shop, tmp_path / "trial")]
    for folder in folders:
        folder.mkdir(parents=True)

    open_in(tmp_path / "trial" / "client").call("projects.exclude")

    for server in map(open_in, folders):
        assert server.refusal("remember", content="A secret plan").kind == "notPermitted"
        refusal = server.refusal("sessions.record", sessionId="a", prompt="A secret plan")
        assert refusal.kind == "notPermitted"
    assert files_holding(central, "secret plan") == []
    assert open_in(shop).call("remember", content="The rest is not")["layer"] == "project"
    open_in(shop / "client").call("projects.include")
    assert everything(open_in(folders[0])) == {"The rest is not": "project"}


def test_a_person_searches_all_projects_and_a_model_cannot(shell, open_in, shop, blog):
    here, there = open_in(shop), open_in(blog)
    here.call("remember", content="The kiln is gas")
    there.call("remember", content="The kiln is electric")
    there.call("runtime.add", target="memory", content="Never open a hot kiln")
    there.call("documents.create", title="Firing", content="Load the kiln.", everywhere=True)

    recalled = shell(shop).json("recall", "kiln", "--all-projects")["results"]
    found = shell(shop).json("search", "kiln", "--all-projects")["results"]

    assert {(m["project"], m["content"][12:]) for m in recalled} == {
        ("shop", "gas"),
        ("blog", "electric"),
    }
    assert {(hit["kind"], hit.get("project")) for hit in found} == {
        ("memory", "shop"),
        ("memory", "blog"),
        ("entry", "blog"),
        ("document", None),
    }
    assert {hit["kind"] for hit in here.call("search", query="kiln")["results"]} == {
        "memory",
        "document",
    }
    assert Turn(here).refusal("recall", query="kiln", allProjects=True).code == -32602


def test_doctor_checks_the_roots_of_other_projects(open_in, shop, blog, central):
    open_in(blog).call("runtime.add", target="memory", content="The blog is static")
    (entries,) = central.glob("workspaces/*/runtime/memories.json")
    entries.write_text("{")
    server = open_in(shop)

    assert server.call("status")["problems"] == []
    assert {(p["kind"], p["project"]) for p in server.call("doctor")["problems"]} == {
        ("damaged", "blog")
    }


def test_the_name_of_a_subfolder_is_no_name_of_its_project(open_in, shop):
    (shop / "docs").mkdir()
    server = open_in(shop)
    server.call("remember", content="The shop sells tea")

    assert server.refusal("projects.delete", project="docs", erase=True).kind == "notFound"

    assert server.call("projects.delete", project="./docs")["name"] == "shop"
