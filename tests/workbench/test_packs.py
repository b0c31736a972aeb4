"""Packs travel as a download and an upload, never as a path."""

from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.spaces.asking import listed
from tests.workbench.steps import answer, fill, planted, press
from tests.workbench.visitor import Visitor


def test_a_pack_is_downloaded_here_then_previewed_and_imported_there(
    visit, site, launch, server, start, tmp_path
):
    server.call("remember", content=planted("Ferries leave at noon."))
    page = visit(site, "/settings/packs")
    press(page, "Export a Pack")
    fill(page, {"Passphrase": "low tide", "Passphrase again": "low tied"})
    press(page, "Export")
    expect(page.get_by_role("alert")).to_contain_text("The two passphrases differ.")
    with page.expect_download() as download:
        answer(page, "Export", {"Passphrase again": "low tide"})
    download.value.save_as(pack := tmp_path / download.value.suggested_filename)
    assert pack.name.startswith("mnemon-")

    there = start(dataDir=str(tmp_path / "there"))
    page = visit(launch("--data-dir", tmp_path / "there"), "/settings/packs")
    with page.expect_file_chooser() as chooser:
        press(page, "Choose a Pack")
    chooser.value.set_files(pack)
    press(page, "Preview")
    expect(page.get_by_role("alert")).to_contain_text("passphrase")
    page.get_by_label("Passphrase").fill("low tide")
    press(page, "Preview")
    expect(page.get_by_role("row", name="Memories")).to_have_text("Memories1")
    assert listed(there) == []
    answer(page, "Import")
    assert listed(there) == [planted("Ferries leave at noon.")]

    with page.expect_file_chooser() as chooser:
        press(page, "Choose a Pack")
    chooser.value.set_files(server.call("pack.export", path=str(tmp_path / "plain.pack"))["path"])
    press(page, "Preview")
    expect(page.get_by_text("Importing this Pack would change nothing")).to_be_visible()
    answer(page, "Import")
    expect(page.get_by_role("status")).to_contain_text("Nothing was imported")


def test_a_page_reaches_no_file_through_a_pack(site, server, tmp_path):
    server.call("remember", content="Ferries leave at noon.")
    existing = server.call("pack.export", path=str(tmp_path / "own.pack"))["path"]
    visitor, wanted = Visitor(site), tmp_path / "planted.pack"
    assert visitor.call("pack.export", path=str(wanted)) == "notFound"
    assert not wanted.exists()
    for method in ("pack.preview", "pack.import"):
        for path in (existing, "../own.pack", None):
            assert visitor.call(method, path=path) == "notFound"
        assert visitor.call(method, path=existing, maxBytes=2**50) == "notPermitted"
    assert visitor.request(f"/api/packs/..%2Fown.pack?key={visitor.key}").status_code == 404


@pytest.mark.parametrize("citing", ["memory", "document"])
def test_a_pack_tells_a_page_nothing_of_files_outside_its_workspace(
    site, server, start, tmp_path, citing
):
    """A stale mark would say whether such a file holds the text that the Pack has a hash of."""
    (private := tmp_path / "private").mkdir()
    (private / "pin.txt").write_text("1234")
    maker = start(private, dataDir=str(tmp_path / "other-root"))
    if citing == "memory":
        maker.call("remember", content="A guess", sourcePaths=["pin.txt"])
    else:
        maker.call("documents.create", title="A", content="B", sourcePaths=["pin.txt"])
    pack = Path(maker.call("pack.export", path="../private.pack")["path"])
    visitor = Visitor(site)
    upload = f"/api/packs?key={visitor.key}", "POST", pack.read_bytes()

    visitor.call("pack.import", path=visitor.request(*upload, origin=site.origin).text)

    (private / "pin.txt").write_text("another pin")
    listing = "memories.list" if citing == "memory" else "documents.list"
    (imported,) = server.call(listing)["items"]
    assert imported["sourcePaths"] == ["pin.txt"] and "stale" not in imported
    assert maker.call(listing)["items"][0]["stale"]
