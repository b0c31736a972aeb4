"""Status calls a part healthy only while it is."""

from contextlib import closing

from playwright.sync_api import expect

from tests.harness import save_settings
from tests.providers.fakes.honcho import Honcho
from tests.workbench.steps import fill, go, press


def test_status_shows_the_present_state_of_each_part(visit, launch, root, server):
    first, second = (
        root / server.call("documents.create", title=title, content="Text.")["path"]
        for title in ("Ferries", "Trams")
    )
    with closing(Honcho()) as honcho:
        server.call("providers.configure", id="honcho", settings=honcho.settings)
    save_settings(memoryTopology={"layers": {"runtime": {"enabled": False}}})
    sound = first.read_bytes()
    first.write_bytes(sound + b"\xff")
    site = launch("--data-dir", root)
    page = visit(site, "/status")
    for name in ("Runtime Off", "Documents 1 problem", "Spaces 1 problem", "Failing Honcho"):
        expect(page.get_by_role("link", name=name)).to_be_visible()

    press(page, "Run a full check")
    expect(page.get_by_role("button", name="Run a full check")).to_have_attribute(
        "aria-busy", "false"
    )
    expect(page.get_by_text(first.name)).to_be_visible()
    first.write_bytes(sound)
    second.write_bytes(second.read_bytes() + b"\xff")
    press(page, "Refresh")
    expect(page.get_by_text(second.name)).to_be_visible()
    expect(page.get_by_text(first.name)).to_have_count(0)

    go(page, "Runtime")
    expect(page.get_by_role("alert")).to_contain_text("Switch it on in Settings")
    press(page, "Add entry")
    fill(page, {"Text": "Kept for later."})
    page.go_back()
    expect(page.get_by_role("region", name="Unsaved drafts")).to_contain_text("Kept for later.")
    site.stop()
    expect(page.get_by_role("link", name="Documents Unknown")).to_be_visible()
    expect(page.get_by_text("Healthy")).to_have_count(0)
