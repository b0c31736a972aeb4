"""What every dialog does with typed text, refusals and the last toast."""

import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from playwright.sync_api import expect

from mnemon_server.storage.root import global_root
from tests.harness import eventually, files_holding
from tests.projects.conftest import repository
from tests.sessions import transcripts
from tests.workbench.steps import answer, fill, go, press, row


def is_kept(root, text):
    return bool(files_holding(root / "state/mnemon-server/drafts", text))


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
    page.reload()  # at once, so the last change is sent as the page leaves
    eventually(lambda: is_kept(root, "fix/#123"))
    (stored,) = page.context.storage_state()["origins"]
    assert {each["name"] for each in stored["localStorage"]} == {"key", "proof"}

    site.stop()
    page = visit(launch("--data-dir", root), "/runtime")
    press(page, "Add entry")
    expect(page.get_by_label("Git branches")).to_have_value("fix/#123")
    answer(page, "Save")
    expect(row(page, "Test with make.")).to_be_visible()
    (entry,) = server.call("runtime.list")["entries"]
    assert (entry["importance"], entry["branches"]) == ("critical", ["fix/#123"])

    expect(page.get_by_role("button", name="Undo")).to_be_visible()
    press(page, "Add entry")
    expect(page.get_by_role("button", name="Undo")).to_have_count(0)
    expect(page.get_by_label("Text")).to_have_value("")
    fill(page, {"Text": "The key is ghp_"})
    eventually(lambda: is_kept(root, "ghp_"))
    fill(page, {"Text": "The key is ghp_" + "a1B2c3D4e5F6" * 3})
    press(page, "Save")
    expect(page.get_by_role("alert")).to_contain_text("Nothing was saved")
    expect(page.get_by_role("status")).not_to_contain_text("Saved")
    page.get_by_label("Text").press_sequentially("!")
    eventually(lambda: not is_kept(root, "ghp_"))
    press(page, "Cancel")

    press(page, "Edit")
    fill(page, {"Text": "Test with just."})
    page.keyboard.press("Escape")
    expect(page.get_by_role("status")).to_contain_text("Your draft is kept")
    eventually(lambda: is_kept(root, "make"))
    press(page, "Remove")
    fill(page, {"Erase it everywhere. This cannot be undone.": True})
    expect(page.get_by_role("dialog")).not_to_contain_text("You can undo")
    answer(page, "Remove")
    eventually(lambda: not is_kept(root, "make"))


def test_a_draft_stays_with_its_project_and_goes_with_an_erasure_by_any_program(
    visit, launch, start, workspace, tmp_path
):
    transcripts.claude_code(Path.home(), repository(workspace), "one", [("Where?", "At the pier.")])
    shop, blog = start(dataDir=None), start(repository(tmp_path / "blog"), dataDir=None)
    shop.call("learn")
    blog.call("remember", content="Posts need a date")
    entry = shop.call("runtime.add", target="user", content="Lives by the gannets")["id"]
    memory = shop.call("remember", content="The vault is green")["id"]
    forgotten = shop.call("remember", content="Carts expire")["id"]
    document = shop.call("documents.create", title="Plan", content="Buy the ferry.")["id"]
    ids = {each["name"]: each["id"] for each in shop.call("projects.list")["items"]}
    site, central = launch(), global_root()
    page = visit(site)

    for route, text, button in (
        ("runtime", "gannets", "Edit"),
        ("spaces", "vault", "Correct"),
        ("spaces", "Carts", "Correct"),
        ("sessions/one", "pier", "Keep as a memory"),
    ):
        page.goto(f"{site.origin}/#/{route}")
        press(row(page, text), button)
        page.get_by_label("Text", exact=True).press_sequentially("!")
        page.keyboard.press("Escape")
    page.goto(f"{site.origin}/#/documents/{document}/edit")
    fill(page, {"Title": "Plans"})
    unsaved = page.get_by_role("region", name="Unsaved drafts").get_by_role("article")
    page.goto(f"{site.origin}/?project={ids['blog']}#/status")
    expect(page.get_by_role("button", name="Project: blog")).to_be_visible()
    eventually(lambda: is_kept(central, "gannets") and is_kept(central, "Plans"))
    shop.call("runtime.remove", target="user", id=entry, erase=True)
    assert not is_kept(central, "gannets")
    expect(unsaved).to_have_count(0)
    page.goto(f"{site.origin}/?project={ids['workspace']}#/status")
    expect(unsaved).to_have_count(4)

    shop.call("forget", id=forgotten)
    shop.call("sessions.erase", all=True)
    shop.call("forget", id=memory, erase=True)
    shop.call("documents.delete", id=document, erase=True)
    expect(unsaved).to_have_text([re.compile("Carts expire")])
    assert not any(is_kept(central, text) for text in ("vault", "ferry", "pier"))


def test_an_old_tab_neither_loads_nor_talks_to_another_program_on_its_port(visit, launch, root):
    asked = []

    class Other(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append((self.path.partition("?")[0], self.headers["referer"]))
            self.send_response(200)
            self.end_headers()

        do_HEAD = do_GET

    site = launch("--data-dir", root)
    page = visit(site)
    expect(page.locator(".root-in-use")).to_contain_text("Live")
    go(page, "Runtime")
    press(page, "Add entry")
    site.stop()
    fill(page, {"Text": "Typed while it was down."})
    port = int(site.authority.split(":")[1])
    with ThreadingHTTPServer(("127.0.0.1", port), Other) as other:
        threading.Thread(target=other.serve_forever, daemon=True).start()
        eventually(lambda: len(asked) > 1)
        other.shutdown()
    assert set(asked) == {("/api/proof", f"{site.origin}/")}

    restarted = launch("--data-dir", root, "--port", port)
    tab = page.context.new_page()
    tab.goto(site.origin)
    expect(tab.get_by_role("heading", level=1)).to_have_text("The workbench has a new link")
    tab.goto(restarted.link)
    eventually(lambda: is_kept(root, "Typed while it was down."))  # the first tab has gone on


def test_a_refusal_speaks_the_pages_language(visit, launch, root):
    page = visit(launch("--data-dir", root), "/runtime", locale="zh-CN")
    press(page, "添加条目")
    for fields in (
        {"内容": "   "},
        {"内容": "字" * 9_000},
        {"内容": "字" * 8_000},
        {"内容": "字" * 2_000, "类型": "关于你"},
        {"内容": "字", "类型": "项目事实", "Git 分支": "a..b"},
    ):
        fill(page.get_by_role("dialog"), fields)
        press(page, "保存")
        expect(page.get_by_role("alert")).to_be_visible()
        assert not re.search("[a-z]{3}", page.get_by_role("alert").inner_text())
