"""Moving records between layers, projects and spaces."""

from tests.harness import files_holding
from tests.projects.conftest import everything, texts


def fill(server):
    """Gives the ids of a memory with an earlier version and a link, and of a revised document."""
    first = server.call("remember", content="The app serves port 79")["id"]
    cited = {"sourcePaths": ["app.py"]}
    memory = server.call("remember", content="The app serves port 80", supersedes=first, **cited)
    other = server.call("remember", content="Ports are scarce", tags=["net"])["id"]
    server.call("link", sourceId=memory["id"], targetId=other, type="causal", reason="So few")
    document = server.call("documents.create", title="Ports", content="A first draft.", **cited)
    server.call("documents.update", id=document["id"], revision=1, content="Port 80.")
    server.call("runtime.add", target="memory", content="Never change the port", pinned=True)
    return memory["id"], document["id"]


def test_a_move_to_another_project_carries_all_and_is_undone_from_either(open_in, shop, blog):
    here, there = open_in(shop), open_in(blog)
    memory, document = fill(here)
    cold = here.call("documents.create", title="Old plan", content="Shelved.")
    here.call("documents.archive", id=cold["id"], revision=1)
    before = everything(here)
    (blog / "app.py").write_text("PORT = 8080")

    assert here.call("projects.move", to=str(blog), all=True, dryRun=True)["memories"] == 2
    assert everything(here) == before
    moved = here.call("projects.move", to=str(blog), origin="shop", all=True)

    assert (everything(here), everything(there)) == ({}, before)
    assert len(there.call("memories.versions", id=memory)["items"]) == 2
    assert texts(there, "related", id=memory, edge="causal") == ["Ports are scarce"]
    assert there.call("memories.get", id=memory)["stale"]
    assert there.call("documents.get", id=document)["stale"]
    assert there.call("runtime.list")["entries"][0]["pinned"]
    undone = there.call("history.undo", operationId=moved["operationId"])
    assert (everything(here), everything(there)) == (before, {})
    here.call("history.undo", operationId=undone["operationId"])
    assert (everything(here), everything(there)) == ({}, before)
    here.call("projects.move", origin="blog", all=True)
    assert (everything(here), everything(there)) == (before, {})


def test_erasing_a_moved_record_reaches_the_root_that_it_left(open_in, shop, blog, central):
    here, there = open_in(shop), open_in(blog)
    memory, document = fill(here)
    here.call("projects.move", to="personal", all=True)

    there.call("forget", id=memory, erase=True)
    there.call("documents.delete", id=document, erase=True)
    there.call("runtime.remove", target="memory", oldText="Never change the port", erase=True)

    for text in ("serves port", "A first draft", "Port 80.", "Never change"):
        assert files_holding(central, text) == []


def test_an_erasure_spares_and_names_what_another_project_has_as_current(
    open_in, shop, blog, central, tmp_path
):
    here, there = open_in(shop), open_in(blog, runtimeMemory={"memoryLimitBytes": 30})
    there.call("runtime.add", target="memory", content="Never change the port")
    assert there.call("runtime.add", target="memory", content="Write short posts")["archived"]
    memory = here.call("remember", content="The app serves port 80")["id"]
    here.call("runtime.add", target="memory", content="Never change the port")
    pack = {"path": str(tmp_path / "shop.zip"), "components": ["memory-spaces"]}
    there.call("pack.import", path=here.call("pack.export", project="shop", **pack)["path"])
    there.call("projects.move", to="personal", containing="short posts")
    assert there.call("memories.get", id=memory)["layer"] == "project"

    replies = [
        here.call("forget", id=memory, erase=True),
        here.call("runtime.remove", target="memory", oldText="Never change the port", erase=True),
    ]

    for (problem,) in (reply["problems"] for reply in replies):
        assert (problem["kind"], problem["project"]) == ("copyRemains", "blog")
        assert "In the project blog" in problem["message"]
    assert texts(there, "recall", query="port", policy="exhaustive-v1") == [
        "Never change the port",
        "The app serves port 80",
    ]
    there.call("forget", id=memory, erase=True)
    assert files_holding(central, "serves port") == []


def test_chosen_memories_move_between_spaces_and_an_unknown_id_moves_nothing(open_in, shop):
    server = open_in(shop)
    memory, _ = fill(server)
    space = server.call("spaces.create", name="Network", description="")["id"]

    assert (
        server.refusal("projects.move", ids=[memory, "no-such"], to="personal").kind == "notFound"
    )
    moved = server.call("projects.move", tags=["net"], toSpaceId=space)

    assert (moved["entries"], moved["documents"], moved["memories"]) == (0, 0, 1)
    assert texts(server, spaceId=space) == ["Ports are scarce"]
    assert texts(server, spaceId="default") == ["The app serves port 80"]


def test_status_names_what_the_global_root_held_until_it_is_sorted(shell, open_in, shop, blog):
    old = open_in(shop, storageScope="global")
    long_ago = {"createdAt": "2025-01-01"}
    old.call("remember", content="The app serves port 80", sourcePaths=["app.py"], **long_ago)
    old.call("remember", content="I like short names", **long_ago)
    old.call("runtime.add", target="memory", content="Install with pnpm")
    old.call("runtime.add", target="user", content="Prefers pnpm")
    cli, there = shell(shop), open_in(blog)
    there.call("remember", content="I sign commits", everywhere=True)

    unsorted = there.call("status")["unsorted"]
    assert (unsorted["entries"], unsorted["documents"], unsorted["memories"]) == (1, 0, 2)
    assert "move --suggested" in cli("status")
    assert there.call("projects.suggest")["items"] == [
        {"folder": str(shop), "documents": 0, "memories": 1}
    ]
    assert there.call("projects.move", suggested=True)["records"] == []
    cli("move", "--suggested")
    cli("move", "--containing", "PNPM")
    cli("projects", "keep")

    assert set(everything(there)) == {"I like short names", "Prefers pnpm", "I sign commits"}
    assert len(everything(open_in(shop))) == 5
    assert "unsorted" not in there.call("status")
