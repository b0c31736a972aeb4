"""The pages over a project and the personal layer."""

from playwright.sync_api import expect

from tests.projects.conftest import everything
from tests.workbench.steps import answer, go, press, row


def test_a_page_marks_personal_records_and_saves_to_the_project(launch, visit, start):
    server = start(dataDir=None)
    server.call("remember", content="I sign commits", everywhere=True)
    server.call("documents.create", title="Habits", content="Rebase first.", everywhere=True)
    for everywhere in (True, False):
        server.call("runtime.add", target="memory", content="Use pnpm", everywhere=everywhere)
    page = visit(launch(), "/spaces")

    expect(row(page, "I sign commits")).to_contain_text("default (all projects)")
    press(page, "Save to memory")
    answer(page, "Save", {"Text": "The test database is safe to drop"})
    expect(row(page, "safe to drop")).not_to_contain_text("all projects")
    go(page, "Documents")
    expect(page.get_by_role("link", name="Habits")).to_contain_text("All projects")
    go(page, "Runtime")
    press(row(page, "All projects"), "Remove")
    answer(page, "Remove")
    expect(page.get_by_role("article")).to_have_count(1)

    assert everything(server) == {
        "I sign commits": "personal",
        "Habits": "personal",
        "Use pnpm": "project",
        "The test database is safe to drop": "project",
    }
