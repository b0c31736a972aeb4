"""The pages on a space that a team shares in PostgreSQL."""

from playwright.sync_api import expect

from tests.postgres.conftest import cluster, database, founder, join  # noqa: F401 - fixtures
from tests.spaces.asking import listed, remember
from tests.workbench.steps import answer, fill, go, planted, press, row


def test_a_teams_space_is_read_changed_reviewed_and_deleted(visit, site, founder, join):  # noqa: F811
    mate = join()
    page = visit(site, "/settings/providers")
    press(page.locator(".setting").filter(has_text="PostgreSQL"), "Configure")
    expect(page.get_by_label("User", exact=True)).to_have_value("admin")
    press(page, "Test")
    expect(page.get_by_text("It works")).to_be_visible()
    press(page, "Cancel")

    go(page, "Spaces")
    press(page, "Save to memory")
    answer(page, "Save", {"Text": "Support likes tea", "Tags": "desk"})
    remember(mate, "Support likes chess")
    remember(mate, planted("The queue is Heron"), entities=["Heron"])
    press(row(page, "Heron"), "Correct")  # a teammate's write shows with no reload
    answer(page, "Save", {"Text": "The queue is Plover"})
    page.get_by_role("link", name="#desk").click()
    expect(page.get_by_role("article")).to_have_count(1)
    press(page, "Clear the filters")
    page.get_by_role("searchbox").fill("queue")
    expect(page.get_by_role("article")).to_contain_text(["Plover"])
    fill(page, {"Show": "Retired"})
    press(row(page, "Heron"), "Erase")
    answer(page, "Erase")
    assert listed(mate, state="retired") == []
    go(page, "Graph")
    expect(page.locator(".node")).to_have_count(3)

    go(page, "Review")
    press(page, "Both are true")
    expect(page.get_by_text("Nothing to review")).to_be_visible()
    assert mate.call("memories.review")["items"] == []

    go(page, "Spaces", "Manage")
    press(row(page, "PostgreSQL"), "Delete")
    expect(page.get_by_role("dialog")).to_contain_text("deleted for everyone")
    answer(page, "Delete")
    press(page, "Undo")
    expect(row(page, "PostgreSQL")).to_contain_text("3 memories")
    assert listed(mate) == ["The queue is Plover", "Support likes chess", "Support likes tea"]
