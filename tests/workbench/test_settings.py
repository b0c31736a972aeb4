"""What Settings shows is what holds."""

from contextlib import closing

from playwright.sync_api import expect

from tests.providers.stand_in import Reply, StandIn
from tests.workbench.steps import answer, fill, go, press


def test_limits_switches_and_providers_show_what_is_in_force(visit, site, server):
    def in_force():
        return server.call("settings.get")["settings"]

    page = visit(site, "/settings")
    limit, toast = page.get_by_label("Room for project facts"), page.get_by_role("status")
    for typed, said, holds in [
        ("20 KB", "Saved", 20_480),
        ("30000e", "Type a size", 20_480),
        ("30,000", "Saved", 30_000),
        ("9 MB", "Room for project facts", 30_000),
    ]:
        limit.fill(typed)
        limit.press("Enter")
        expect(toast).to_contain_text(said)
        expect(limit).to_have_value(str(holds))
        assert in_force()["runtimeMemory"]["memoryLimitBytes"] == holds

    go(page, "Strategy")
    (switch := page.get_by_role("switch", name="Auto capture")).click()
    expect(switch).to_be_checked()
    press(page, "Undo")
    expect(switch).not_to_be_checked()
    assert server.call("view.explain")["view"]["enhancements"] == []

    with closing(StandIn()) as service:
        service.interfere = lambda request: (
            Reply(401, {}) if "wrong" in str(request.headers) else Reply(200, {"banks": []})
        )
        server.call("providers.configure", id="hindsight", settings={"endpoint": service.endpoint})
        go(page, "Supervision")
        fill(page, {"Provider": "Hindsight"})
        go(page, "Providers")
        hindsight = page.locator(".setting").filter(has_text="Hindsight")
        press(hindsight, "Configure")
        press(page, "Test")
        expect(page.get_by_text("It works")).to_be_visible()
        fill(page, {"API key": "wrong"})
        press(page, "Save")
        expect(page.get_by_role("alert")).to_contain_text("401")
        expect(page.get_by_text("It works")).to_have_count(0)
        press(page, "Cancel")

    press(hindsight, "Switch off")
    expect(page.get_by_role("dialog")).to_contain_text("It is chosen for Placement")
    answer(page, "Switch off")
    go(page, "Supervision")
    expect(page.get_by_text("Models cannot create a space")).to_be_visible()
    expect(page.get_by_label("Provider", exact=True)).to_have_value("hindsight")
    assert in_force()["persistenceStrategy"]["providerId"] == "hindsight"
