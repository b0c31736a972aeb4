"""The Sync page, against a bare repository and a second machine."""

from pathlib import Path

from playwright.sync_api import expect

from tests.projects.conftest import texts
from tests.sync.conftest import Machine
from tests.workbench.steps import answer, planted, press, row, run_as_written


def test_sync_is_set_up_by_the_pages_command_and_tells_how_it_went(
    launch, visit, start, tmp_path, request
):
    (home := Path.home()).mkdir(exist_ok=True)
    remote, server = home / "memory.git", start(dataDir=None)
    server.call("remember", content=planted("I sign commits"), everywhere=True)
    page = visit(launch(), "/sync")
    run_as_written(page, "memory.git", home)
    server.call("sync.init", url=str(remote), automatic=False)  # so that only the page syncs
    mine = page.get_by_role("region", name="Your machines", exact=True)
    expect(mine).to_contain_text("Not synced yet")

    other = Machine(tmp_path / "laptop")
    request.addfinalizer(other.server.stop)
    press(page, "Preview")
    expect(row(page, "I sign commits")).to_contain_text("Outgoing")
    answer(page, "Sync now")
    other.join(remote)
    ids = [other.remember(f"word{number}", everywhere=True) for number in range(10)]
    other.sync()
    assert planted("I sign commits") in other.memories()
    press(page, "Sync now")
    expect(mine).to_contain_text("10 received")

    for id in ids:
        other.call("forget", id=id)
    other.sync()
    press(page, "Sync now")
    expect(page.get_by_role("status")).to_contain_text("The sync failed")
    expect(mine).to_contain_text("The remote would delete many records here")
    assert len(texts(server)) == 11
    press(page, "Sync now")
    answer(page, "Sync now", {"Go on, although it deletes many records here": True})
    expect(mine).to_contain_text("Working")
    assert texts(server) == [planted("I sign commits")]

    entry = other.add("Likes tea", "user")
    other.sync()
    server.call("sync.run")
    other.call("runtime.replace", target="user", id=entry, content="Likes green tea")
    other.sync()
    server.call("runtime.replace", target="user", id=entry, content="Likes black tea")
    press(page, "Sync now")
    expect(page.get_by_text("1 conflict waits")).to_be_visible()
    expect(page.locator(".to-review .badge")).to_have_text("1")
    expect(page.get_by_role("button", name="Undo")).to_have_count(0)
