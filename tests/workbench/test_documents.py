"""The editor of documents beside another writer, and old revisions."""

from playwright.sync_api import expect

from tests.workbench.steps import answer, fill, go, press

TEXT = "Text, in Markdown"


def test_two_edits_merge_and_a_draft_outlives_its_document(visit, site, server):
    id = server.call("documents.create", title="Plan", content="# A\r\n## B\r\nC\r\n\r\nD")["id"]

    def stored():
        return server.call("documents.get", id=id)

    def other_writer(method, **fields):
        server.call(method, id=id, revision=stored()["revision"], **fields)

    page = visit(site, f"/documents/{id}/edit")
    press(page, "Save")
    expect(page.get_by_role("status")).to_contain_text("Nothing was changed")
    assert stored()["revision"] == 1
    sizes = page.locator(".prose h3").evaluate_all("all => all.map(h => h.offsetHeight)")
    assert sizes[0] > sizes[1]

    press(page, "Edit")
    fill(page, {"Title": "My plan", TEXT: "# A1\n## B\nC1\n\nD\n\nMine"})
    theirs = "# A\r\n## B2\r\nC\r\n\r\nD\r\n\r\nTheirs"
    other_writer("documents.update", title="Their plan", content=theirs)
    page.reload()
    expect(page.get_by_role("figure", name="Stored now")).to_contain_text("Their plan")
    fill(page, {"Changed by both: Title": "Use theirs"})
    press(page, "Merge")
    press(page, "Save")
    press(page, "Edit")
    assert stored()["title"] == "Their plan"
    assert stored()["content"] == "# A1\r\n## B2\r\nC1\r\n\r\nD\r\n\r\nTheirs\r\n\r\nMine"

    fill(page, {TEXT: "Sail at noon."})
    other_writer("documents.archive")
    expect(page.get_by_text("Saving restores it")).to_be_visible()
    press(page, "Save")
    go(page, "Compare")
    assert (stored()["status"], stored()["content"]) == ("active", "Sail at noon.")
    fill(page, {"Compare from": "Revision 1", "Compare to": "Revision 2"})
    expect(page.get_by_text("Plan → Their plan")).to_be_visible()
    expect(page.locator(".diff")).to_contain_text("+## B2")
    go(page, "Revisions", "Revision 2")
    expect(page.locator(".prose")).to_contain_text("Theirs")

    press(page, "Edit")
    fill(page, {TEXT: "Sail at one."})
    other_writer("documents.delete")
    page.reload()
    expect(page.get_by_text("It was removed while you were editing")).to_be_visible()
    press(page, "Save")
    expect(page.locator(".prose")).to_have_text("Sail at one.")
    (rescued,) = server.call("documents.list")["items"]
    assert server.call("documents.get", id=rescued["id"])["content"] == "Sail at one."

    page.goto(f"{site.origin}/#/documents/{id}")
    press(page, "Restore")
    press(page, "Archive")
    expect(page.get_by_role("dialog")).to_contain_text("No space is on")
    answer(page, "Archive")
    fill(page, {"Show": "Archived"})
    page.get_by_role("searchbox").fill("sail")
    expect(page.locator(".master a.row")).to_contain_text("Sail at noon.")  # and no other row
    assert stored()["status"] == "archived"
