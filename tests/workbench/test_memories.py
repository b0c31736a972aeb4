"""Whatever the command line can do to a memory, Spaces can."""

from playwright.sync_api import expect

from tests.spaces.asking import create, listed, remember
from tests.workbench.steps import answer, fill, go, press, row


def shown(page, *texts):
    expect(page.locator("main .opener")).to_have_text(list(texts))


def tick(page, *texts):
    for text in texts:
        row(page, text).get_by_role("checkbox").check()
    return page.get_by_role("region", name="Selection")


def test_memories_are_filtered_and_changed_many_at_a_time(visit, site, server):
    remember(server, "Pier", tags=["quay, east"], source="agent", createdAt="2026-01-10T23:30:00Z")
    remember(server, "Buoy", tags=["quay, east", "red"], createdAt="2026-02-01")
    remember(server, "Gull", createdAt="2026-03-01", expiresAt="2099-01-01T05:00:00Z")
    remember(server, "Tide", expiresAt="2026-01-01")
    other = create(server, "Other")
    page = visit(site, "/spaces", timezone_id="Asia/Tokyo")

    row(page, "Pier").get_by_role("link", name="#quay, east").click()
    shown(page, "Buoy", "Pier")
    fill(page, {"From": "2026-01-11", "Through": "2026-01-11"})  # the reader's day, not UTC's
    shown(page, "Pier")
    page.get_by_role("searchbox").fill("buoy")
    expect(page.get_by_text("Nothing matches")).to_be_visible()
    expect(page.get_by_role("button", name="Ask the agent")).to_have_count(0)
    page.get_by_role("searchbox").fill("")
    press(page, "Clear the filters")

    press(row(page, "Pier"), "Correct")
    answer(page, "Save", {"Entities": "Harbour"})
    press(row(page, "Gull"), "Correct")
    answer(page, "Save", {"Expires": "2098-06-02"})
    press(page, "Save to memory")
    answer(page, "Save", {"Text": "Buoy", "Tags": "round"})
    expect(page.get_by_role("status")).to_contain_text("already there, and took what is new")
    gull, buoy, pier = server.call("memories.list")["items"]
    assert (pier["source"], pier["tags"], pier["entities"]) == (
        "agent",
        ["quay, east"],
        ["Harbour"],
    )
    assert (gull["expiresAt"], buoy["tags"][-1]) == ("2098-06-01T15:00:00Z", "round")

    press(tick(page, "Pier", "Buoy"), "Link")
    answer(page, "Link", {"Kind": "Cause and effect"})
    assert server.call("related", id=pier["id"], edge="causal")["results"][0]["id"] == buoy["id"]
    press(tick(page, "Pier", "Buoy"), "Move")
    answer(page, "Move", {"Move to": "Space: Other"})
    assert listed(server, spaceId=other) == ["Buoy", "Pier"]
    press(page, "Select all")
    press(tick(page), "Forget")
    answer(page, "Forget")
    assert listed(server) == []
    press(page, "Undo")
    shown(page, "Gull", "Buoy", "Pier")

    press(row(page, "Gull"), "Correct")
    remember(server, "Gull, by an agent", supersedes=gull["id"])
    expect(page.get_by_role("figure", name="Stored now")).to_contain_text("Gull, by an agent")
    answer(page, "Save", {"Text": "Gull, by me"})
    assert listed(server) == ["Gull, by me", "Buoy", "Pier"]

    fill(page, {"Show": "Expired"})
    expect(row(page, "Tide")).to_contain_text("Expired")
    press(tick(page, "Tide"), "Still true")
    shown(page)
    press(page, "Save to memory")
    page.get_by_text("Expiry, branches and sources").click()
    answer(page, "Save", {"Text": "Fog", "Expires": "2020-02-02"})
    expect(page.get_by_role("status")).to_contain_text("It has expired already")
    shown(page, "Fog")
    fill(page, {"Show": "Retired"})
    page.get_by_role("searchbox").fill("GULL")
    shown(page, "Gull, by an agent", "Gull", "Gull")
    page.get_by_role("searchbox").fill("")
    expect(row(page, "Buoy")).to_be_visible()
    press(page, "Select all")
    press(tick(page), "Erase")
    expect(page.get_by_role("dialog")).to_contain_text("2 are left out")  # they were moved
    answer(page, "Erase")
    assert listed(server, state="retired", containing="gull") == []
    assert sorted(listed(server)) == ["Buoy", "Gull, by me", "Pier", "Tide"]

    for id in ("default", other):
        server.call("spaces.update", spaceId=id, active=False)
    go(page, "Memories")
    expect(page.get_by_text("Your memories are in spaces that are off")).to_be_visible()
    press(page, "Save to memory")
    answer(page, "Save", {"Text": "Crane", "Space": "Other (off)"})
    expect(page.get_by_role("status")).to_contain_text("Saved in OtherThat space is off")
    press(page, "Show")
    shown(page, "Crane", "Buoy", "Pier")
    go(page, "Manage")
    press(row(page, "About Other"), "Delete")
    expect(page.get_by_role("dialog")).to_contain_text("3 memories")
