"""What every dialog does with typed text, refusals and the last toast."""

from playwright.sync_api import expect

from tests.workbench.steps import answer, fill, go, press, row


def test_typed_text_survives_back_a_reload_and_a_restart(visit, launch, root, server):
    site = launch("--data-dir", root)
    page = visit(site)
    go(page, "Runtime")
    press(page, "Add entry")
    fill(page, {"Text": "Test with make.", "Importance": "Critical", "Git branches": "a b"})
    page.go_back()
    press(page, "Continue editing")
    expect(page.get_by_label("Git branches")).to_have_value("a b")
    press(page, "Save")
    expect(page.get_by_role("alert")).to_contain_text("Git branches: must be a git branch name")
    fill(page, {"Git branches": "fix/#123"})
    page.go_forward()

    site.stop()
    restarted = launch("--data-dir", root)
    assert restarted.authority == site.authority
    page.reload()
    expect(page.get_by_role("heading", level=1)).to_have_text("The workbench has a new link")
    page.context.new_page().goto(restarted.link)
    press(page, "Add entry")  # the first tab goes on by itself
    expect(page.get_by_label("Git branches")).to_have_value("fix/#123")
    answer(page, "Save")
    expect(row(page, "Test with make.")).to_be_visible()
    (entry,) = server.call("runtime.list")["entries"]
    assert (entry["importance"], entry["branches"]) == ("critical", ["fix/#123"])

    expect(page.get_by_role("button", name="Undo")).to_be_visible()
    press(page, "Add entry")
    expect(page.get_by_role("button", name="Undo")).to_have_count(0)
    expect(page.get_by_label("Text")).to_have_value("")
    fill(page, {"Text": "The key is ghp_" + "a1B2c3D4e5F6" * 3})
    press(page, "Save")
    expect(page.get_by_role("alert")).to_contain_text("Nothing was saved")
    assert "ghp_" not in page.evaluate("JSON.stringify(localStorage)")
    press(page, "Cancel")

    press(page, "Edit")
    fill(page, {"Text": "Test with just."})
    page.keyboard.press("Escape")
    expect(page.get_by_role("status")).to_contain_text("Your draft is kept")
    press(page, "Remove")
    fill(page, {"Erase it everywhere. This cannot be undone.": True})
    expect(page.get_by_role("dialog")).not_to_contain_text("You can undo")
    answer(page, "Remove")
    assert "make" not in page.evaluate("JSON.stringify(localStorage)")
