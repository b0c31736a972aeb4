"""A project's files are the same files in each of its checkouts."""

import pytest

from tests.projects.conftest import git, texts


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def bodies(server):
    listed = server.call("documents.list")["items"]
    return sorted(server.call("documents.get", id=each["id"])["content"] for each in listed)


@pytest.mark.parametrize("how", ["moved", "worktree", "clone"])
def test_importing_again_in_another_checkout_retires_and_revises(open_in, shop, blog, how):
    write(shop, {"CLAUDE.md": "- Use npm.\n- Be brief.", "docs/ports.md": "Port 80."})
    write(blog, {"CLAUDE.md": "- Write plainly."})
    first, other = open_in(shop), shop.with_name("other")
    first.call("transfer.import", path=str(shop))
    first.call("transfer.import", path=str(blog / "CLAUDE.md"))
    first.stop()
    if how == "moved":
        shop.rename(other)
    else:
        git(shop, *(["worktree", "add"] if how == "worktree" else ["clone", "."]), other)
    write(other, {"CLAUDE.md": "- Use pnpm.\n- Be brief.", "docs/ports.md": "Port 81."})

    server = open_in(other)
    server.call("transfer.import", path=str(other))

    assert texts(server, "runtime.list") == ["Be brief.", "Use pnpm.", "Write plainly."]
    assert bodies(server) == ["Port 81."]


def test_a_folder_gives_the_rules_that_an_agent_would_read_there(open_in, shop):
    table = "Use tabs.\n\n| a |\n|-|\n| b |"
    files = {
        "CLAUDE.md": "Be brief.\n\n@docs/style.md",
        ".cursorrules": "Be kind.",
        ".github/copilot-instructions.md": "Be exact.",
        "docs/style.md": table,
        "web/AGENTS.md": "Only here.",
        "Gemini.md": "A constellation.",
    }
    write(shop, files)
    server = open_in(shop)

    server.call("transfer.import", path=str(shop))

    rules = [each for each in texts(server, "runtime.list") if "[code" not in each]
    assert {"Be brief.", "Be exact.", "Be kind."} <= set(rules)
    assert bodies(server) == ["A constellation.", "Only here.", table]
    assert "operationId" not in server.call("transfer.import", path=str(shop))


def test_a_rule_that_was_moved_in_is_not_retired_by_a_file_of_the_same_name(open_in, shop, blog):
    write(shop, {"CLAUDE.md": "Use npm."})
    write(blog, {"CLAUDE.md": "Write plainly."})
    here, there = open_in(shop), open_in(blog)
    here.call("transfer.import", path=str(shop / "CLAUDE.md"))
    here.call("projects.move", to=str(blog), all=True)

    there.call("transfer.import", path=str(blog / "CLAUDE.md"))

    assert texts(there, "runtime.list") == ["Use npm.", "Write plainly."]
