"""The main flow of each tier's page, with markup planted in every field."""

from hashlib import sha256

from playwright.sync_api import expect

from tests.spaces.asking import listed
from tests.workbench.steps import MARKUP, answer, fill, go, planted, press, row


def test_entries_are_added_edited_and_removed_and_the_list_is_live(page, server):
    go(page, "Runtime")
    expect(page.get_by_text("No entries yet")).to_be_visible()
    press(page, "Add entry")
    fields = {"Text": planted("Test with make."), "Importance": "Critical"}
    answer(page, "Save", fields | {"Git branches": "main, trial"})
    press(row(page, planted("Test with make.")), "Edit")
    answer(page, "Save", {"Text": planted("Test with just.")})
    (entry,) = server.call("runtime.list")["entries"]
    assert entry["content"] == planted("Test with just.")
    assert (entry["importance"], entry["branches"]) == ("critical", ["main", "trial"])

    server.call("runtime.add", target="user", content="Likes tea. " * 100)
    expect(page.get_by_role("article").first).to_contain_text("Likes tea.")
    expect(page.get_by_role("meter", name="About you")).to_have_attribute("aria-valuenow", "27")
    page.get_by_role("searchbox").fill("JUST")
    expect(page.get_by_role("article")).to_have_count(1)

    press(page, "Remove")
    press(page, "Cancel")
    assert len(server.call("runtime.list")["entries"]) == 2
    press(page, "Remove")
    answer(page, "Remove")
    expect(page.get_by_text("Nothing matches")).to_be_visible()
    press(page, "Undo")
    expect(row(page, "Test with just.")).to_be_visible()

    press(page, "Add entry")
    secret = "The key is ghp_" + "a1B2c3D4e5F6" * 3
    fill(page, {"Text": secret})
    press(page, "Save")
    expect(page.get_by_role("alert")).to_contain_text("That looks like a credential")
    expect(page.get_by_label("Text")).to_have_value(secret)


def test_a_document_is_written_read_found_archived_and_restored(page, server, workspace):
    (workspace / "<b data-planted>.py").touch()
    body = (
        f"# {planted('Rollback')}\n\n{MARKUP}\n\nRun **make undo**, `{MARKUP}`.\n\n"
        "![a picture](/planted.png) [a trap](javascript:alert(1))\n\n"
        f"| Step |\n|---|\n| {MARKUP} |\n\n- [x] done\n"
    )
    go(page, "Documents")
    press(page, "New document")
    fields = {"Title": planted("Runbook"), "Description": MARKUP, "Text, in Markdown": body}
    fill(page, fields | {"Source files": "<b data-planted>.py"})
    go(page, "Status", "Documents")  # what was typed survives a look at another page
    press(page, "New document")
    press(page, "Save")
    expect(page.get_by_role("heading", name=planted("Rollback"))).to_be_visible()
    expect(page.locator(".prose strong")).to_have_text("make undo")
    expect(page.locator(".prose :is(img, a)")).to_have_count(0)
    go(page, "Details")
    expect(page.get_by_text("<b data-planted>.py")).to_be_visible()
    (listed,) = server.call("documents.list")["items"]
    saved = server.call("documents.get", id=listed["id"])["content"]
    expect(page.get_by_text(sha256(saved.encode()).hexdigest())).to_be_visible()

    press(page, "Edit")
    fill(page, {"Text, in Markdown": "Restart the ferry."})
    press(page, "Save")
    go(page, "Revisions")
    expect(row(page, "Revision 2").locator(".added")).to_have_text("+Restart the ferry.")
    press(row(page, "Revision 1"), "Restore")
    answer(page, "Restore")
    (document,) = server.call("documents.list")["items"]
    assert server.call("documents.get", id=document["id"])["content"].strip() == body.strip()

    page.get_by_role("searchbox").fill("undo")
    expect(page.get_by_role("link", name="Runbook")).to_contain_text("make undo")
    press(page, "Archive")
    answer(page, "Archive")
    expect(page.get_by_text("Nothing matches")).to_be_visible()
    press(page.locator(".detail .heading"), "Restore")
    expect(page.get_by_role("link", name="Runbook")).to_be_visible()
    press(page, "Delete")
    answer(page, "Delete")
    assert server.call("documents.list", status="all")["total"] == 0


def test_an_edit_never_silently_overwrites_another_writers(visit, site, server):
    id = server.call("documents.create", title="Plan", content="One\n\nTwo\n\nThree")["id"]
    page = visit(site, f"/documents/{id}/edit")
    fill(page, {"Text, in Markdown": "Mine\n\nTwo\n\nThree"})
    server.call("documents.update", id=id, revision=1, title="Theirs", content="One\n\nTwo\n\nFour")
    press(page, "Save")
    expect(page.get_by_role("alert")).to_contain_text("It changed in the meantime")
    expect(page.locator(".diff .added")).to_have_text("+Four")
    press(page, "Keep both")
    press(page, "Save")
    press(page, "Edit")
    saved = server.call("documents.get", id=id)
    assert (saved["title"], saved["content"].split()) == ("Theirs", ["Mine", "Two", "Four"])

    fill(page, {"Text, in Markdown": "All mine"})
    server.call("documents.update", id=id, revision=3, content="All theirs")
    expect(page.get_by_role("button", name="Keep mine")).to_be_visible()
    expect(page.get_by_role("button", name="Keep both")).to_have_count(0)
    press(page, "Keep mine")
    press(page, "Save")
    expect(page.locator(".prose")).to_have_text("All mine")
    assert server.call("documents.get", id=id, revision=4)["content"].strip() == "All theirs"


def test_a_memory_is_saved_recalled_corrected_and_forgotten(page, server):
    expect(page.get_by_text("Nothing is remembered yet")).to_be_visible()
    press(page, "Save to memory")
    labels = {"Tags": MARKUP, "Entities": planted("Heron"), "Category": "Decision"}
    answer(page, "Save", {"Text": planted("The queue is Heron.")} | labels)
    server.call("remember", content="Bicycles ride free.", source=MARKUP)

    go(page, "Spaces")
    page.keyboard.press("/")
    expect(page.get_by_role("searchbox")).to_be_focused()
    page.keyboard.type("which queue")
    expect(page.get_by_role("article")).to_have_count(1)
    expect(row(page, "Heron")).to_contain_text("Keywords")
    go(page, "Status")
    page.go_back()
    expect(page.get_by_role("searchbox")).to_have_value("which queue")
    press(page, "Correct")
    answer(page, "Save", {"Text": planted("The queue is Plover.")})
    page.get_by_role("button", name="Plover").click()
    expect(page.get_by_role("region", name="Other versions")).to_contain_text("Superseded")
    page.keyboard.press("Escape")
    (memory,) = server.call("recall", query="queue")["results"]
    assert (memory["category"], memory["tags"]) == ("decision", [MARKUP])

    go(page, "Entities")
    page.get_by_role("link", name=planted("Heron")).click()
    expect(page.get_by_text("1 memory", exact=True)).to_be_visible()
    press(page, "Forget")
    answer(page, "Forget", {"Erase it everywhere. This cannot be undone.": True})
    expect(page.get_by_text("Nothing matches")).to_be_visible()
    expect(page.get_by_role("button", name="Undo")).to_have_count(0)
    assert listed(server) == ["Bicycles ride free."]


def test_spaces_are_created_switched_merged_deleted_and_moved(visit, site, server):
    server.call("remember", content="Ferries leave at noon.")
    page = visit(site, "/spaces/manage")
    press(page, "New space")
    answer(page, "Save", {"Name": planted("Harbour"), "Description": MARKUP})
    row(page, "Harbour").get_by_role("switch").click()
    expect(row(page, "Harbour").get_by_role("switch")).not_to_be_checked()
    first = page.get_by_role("article").filter(has_not_text="Harbour")
    press(first, "Merge or move")
    answer(page, "Merge", {"Switch it off afterwards": False})
    expect(row(page, "Harbour")).to_contain_text("1 memory")
    press(first, "Delete")
    answer(page, "Delete")
    (space,) = server.call("spaces.list")["items"]
    assert listed(server, spaceId=space["id"]) == ["Ferries leave at noon."]

    server.call("spaces.create", name="Quay")
    press(row(page, "Harbour"), "Merge or move")
    answer(page, "Move", {"Merge or move": "Move"})
    expect(page.get_by_text("Moved, and 1 memory verified")).to_be_visible()
    expect(row(page, "Quay")).to_contain_text("1 memory")


def test_lists_and_the_graph_load_only_what_they_show(visit, site, server):
    items = [{"content": planted(f"Buoy {n}"), "entities": [f"Bay {n % 9}"]} for n in range(300)]
    server.call("memories.import", items=items)
    page = visit(site, "/spaces")
    expect(page.get_by_text("300 memories")).to_be_visible()
    expect(page.get_by_role("article")).to_have_count(30)
    press(page, "Show more")
    expect(page.get_by_role("article")).to_have_count(60)
    assert len(set(page.locator(".opener").all_inner_texts())) == 60

    go(page, "Graph")
    nodes = page.locator(".node")
    expect(nodes).to_have_count(120)
    before = nodes.first.get_attribute("transform")
    press(page, "Zoom in")
    expect(nodes.first).not_to_have_attribute("transform", before)
    press(page, "Fit")
    nodes.first.click()
    expect(page.get_by_role("dialog")).to_contain_text(nodes.first.get_attribute("aria-label"))
    page.keyboard.press("Escape")
    expect(nodes.first).to_be_focused()
    page.keyboard.press("ArrowRight")
    page.keyboard.press("Enter")
    expect(page.get_by_role("dialog")).to_contain_text(nodes.nth(1).get_attribute("aria-label"))
