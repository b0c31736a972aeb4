"""Runtime and History: conflicts, selecting many, overflow, and what can still be undone."""

from playwright.sync_api import expect

from tests.harness import save_settings
from tests.workbench.steps import answer, fill, go, press, row


def entries_of(server):
    return {entry["content"]: entry for entry in server.call("runtime.list")["entries"]}


def test_an_edit_shows_both_sides_and_many_entries_change_at_once(visit, site, server):
    for content in ("Use npm", "Ask ops", "Ask ops first"):
        server.call("runtime.add", target="memory", content=content)
    page = visit(site, "/runtime")
    press(row(page, "Use npm"), "Edit")
    fill(page, {"Text": "Use pnpm"})
    change = {"oldText": "Use npm", "content": "Use yarn", "importance": "critical"}
    server.call("runtime.replace", target="memory", **change)
    expect(page.get_by_role("figure", name="Stored now")).to_contain_text("Use yarn")
    expect(page.get_by_role("figure", name="Your version")).to_contain_text("Use pnpm")
    press(page, "Save")
    expect(page.get_by_role("alert")).to_contain_text("Someone else changed it first")
    assert "Use yarn" in entries_of(server)
    press(page, "Keep mine")
    answer(page, "Save")
    assert entries_of(server)["Use pnpm"]["importance"] == "critical"

    press(row(page, "Use pnpm"), "Edit")
    fill(page, {"Text": "Use bun"})
    server.call("runtime.remove", target="memory", oldText="Use pnpm")
    expect(page.get_by_text("It was removed while you were editing")).to_be_visible()
    answer(page, "Save")
    assert set(entries_of(server)) == {"Use bun", "Ask ops", "Ask ops first"}

    page.get_by_role("searchbox").fill("ops")
    fill(page, {"Select: Ask ops": True})
    press(page, "Select all")
    press(page.get_by_role("region", name="Selection"), "Pin")
    expect(page.get_by_role("status")).to_contain_text("Pinned")
    pinned = [text for text, entry in entries_of(server).items() if entry.get("pinned")]
    assert pinned == ["Ask ops", "Ask ops first"]
    press(page, "Undo")
    expect(page.get_by_role("status")).to_contain_text("Undone")
    assert not any(entry.get("pinned") for entry in entries_of(server).values())

    server.call("runtime.remove", target="memory", oldText="Ask ops first", erase=True)
    server.call("memories.import", items=[{"content": f"Buoy {n}."} for n in range(25)])
    go(page, "History")
    expect(row(page, "Taken back")).to_have_count(2)
    for settled in ("Taken back", "cannot be undone"):
        expect(row(page, settled).first).to_be_visible()
        expect(row(page, settled).get_by_role("button")).to_have_count(0)
    press(row(page, "Buoy 0."), "Show 21 more")
    expect(row(page, "Buoy 24.")).to_be_visible()
    press(row(page, "Added Use npm"), "Undo")
    press(page.get_by_role("dialog"), "Undo")
    expect(page.get_by_role("alert")).to_contain_text('"Use npm" has changed since')
    expect(page.get_by_role("alert")).not_to_contain_text("history.list")


def test_overflow_says_what_went_where_and_can_be_brought_back(visit, launch, root, start):
    limit = {"memoryLimitBytes": 100}
    save_settings(runtimeMemory=limit)
    server = start(runtimeMemory=limit)
    ferry, tram = (f"The {name} {'goes on and on, ' * 4}always." for name in ("ferry", "tram"))
    server.call("runtime.add", target="memory", content=ferry, importance="low")
    page = visit(launch("--data-dir", root), "/runtime")
    press(page, "Add entry")
    answer(page, "Save", {"Text": tram})
    expect(page.get_by_role("status")).to_contain_text("The ferry")
    expect(page.get_by_role("status")).to_contain_text("Local archive")
    press(page, "Show")

    server.call("spaces.create", name="Harbour")
    page.reload()
    press(row(page.get_by_role("region", name="Local archive"), ferry), "Bring back")
    expect(page.get_by_role("status")).to_contain_text("→ Harbour")
    assert entries_of(server)[ferry]["importance"] == "low"
    assert server.call("memories.list", spaceId="runtime/archived")["total"] == 0
    server.call("remember", content="Later writes do not push a move out of the list.")
    (move,) = server.call("history.list", tier="spaces", family="runtime", limit=1)["items"]
    assert move["changes"][0]["summary"] == tram
    press(row(page.get_by_role("region", name="Moved to a space"), tram), "Bring back")
    expect(row(page, ferry)).to_be_visible()
    assert list(entries_of(server)) == [tram]
