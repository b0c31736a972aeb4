"""Pages that need a model, against a scripted one on loopback."""

import pytest
from playwright.sync_api import expect

from tests.harness import save_settings
from tests.spaces.asking import create, listed
from tests.workbench.steps import answer, fill, go, planted, press, row
from tests.workers.endpoint import serving
from tests.workers.models import STORED, Model, Stall, call, entries, says
from tests.workers.test_maintenance import MERGED, NEW, PROFILE, TEA


@pytest.fixture
def model(settings_file):
    with serving(scripted := Model()) as endpoint:
        scripted.settings = {"taskAgentModel": {"endpoint": endpoint, "model": "scripted"}}
        save_settings(**scripted.settings)
        yield scripted


def test_a_model_distils_what_is_saved_and_answers_with_citations(model, visit, site, server):
    page = visit(site, "/settings/supervision")
    press(page, "Add a key")
    answer(page, "Save", {"API key": "only-for-the-scripted-model"})
    expect(page.get_by_role("button", name="Replace the key")).to_be_visible()
    assert "only-for" not in page.content()

    fact = planted("Ferries leave at noon.")
    model.script(call("mnemon_remember", content=fact), STORED)
    go(page, "Spaces")
    press(page, "Save to memory")
    answer(page, "Save", {"Text": "so, um, I think the boats go at twelve"})
    expect(page.get_by_role("button", name="Undo")).to_be_visible()
    (memory,) = server.call("memories.list")["items"]
    assert memory["content"] == fact

    model.script(says(answer=planted("At noon."), citations=[memory["id"]]))
    page.get_by_role("searchbox").fill("when do ferries leave")
    press(page, "Ask the agent")
    expect(page.get_by_role("dialog")).to_contain_text(planted("At noon."))
    expect(page.get_by_role("region", name="It rests on")).to_contain_text(fact)
    keys = {request["headers"]["authorization"] for request in model.requests}
    assert keys == {"Bearer only-for-the-scripted-model"}


def test_an_agents_writes_wait_in_review_until_approved_or_rejected(visit, site, start):
    page = visit(site, "/settings/supervision")
    page.get_by_role("switch", name="Approve each write").click()
    expect(page.get_by_role("switch", name="Approve each write")).to_be_checked()
    go(page, "Review")
    agent, turn = start(), {"sessionId": "s", "turnId": "1"}
    agent.call("view.compile", **turn)
    for text in ("Dogs ride free.", "Cats pay double."):
        held = {"content": planted(text), "tags": [planted("pets")]}
        agent.call("view.call", **turn, tool="mnemon_remember", input=held)
    expect(page.get_by_role("link", name="Review")).to_have_text("Review2")
    assert listed(agent) == []
    press(row(page, "Cats"), "Reject")
    answer(page, "Reject")
    press(row(page, "Dogs"), "Approve")
    expect(page.get_by_role("region", name="Awaiting approval")).to_have_count(0)
    assert listed(agent) == [planted("Dogs ride free.")]


def test_a_model_merges_entries_and_routes_overflow_and_its_hang_costs_nothing(
    model, visit, launch, root, start
):
    limits = {"userLimitBytes": 170, "memoryLimitBytes": 50}
    save_settings(**model.settings, runtimeMemory=limits)
    server = start()
    old = {
        "Lunch is at noon": create(server, "General"),
        "Plover needs TLS": create(server, "Queues"),
    }
    for target, texts in (("user", PROFILE), ("memory", old)):
        for text in texts:
            server.call("runtime.add", target=target, content=text)
    page = visit(launch("--data-dir", root), "/runtime")

    model.script(MERGED)
    press(page, "Add entry")
    answer(page, "Save", {"Text": NEW, "Kind": "About you"})
    expect(row(page, TEA)).to_be_visible()
    assert {*entries(server)} == {TEA, "Uses Vim", NEW, *old}
    press(page, "Undo")
    expect(row(page, PROFILE[0])).to_be_visible()
    assert {*entries(server)} == {*PROFILE, *old}

    routes = [{"sourceIndexes": [n], "spaceId": id} for n, id in enumerate(old.values(), 1)]
    model.script(says(routes=routes))
    press(page, "Add entry")
    answer(page, "Save", {"Text": "a" * 45})
    assert {m["content"]: m["spaceId"] for m in server.call("memories.list")["items"]} == old
    go(page, "Spaces")
    expect(row(page, "Plover needs TLS")).to_contain_text("Queues")

    model.script(stall := Stall())
    page.get_by_role("searchbox").fill("lunch")
    press(page, "Ask the agent")
    stall.reached()
    page.keyboard.press("Escape")
    press(row(page, "Lunch is at noon"), "Forget")
    answer(page, "Forget")
    assert listed(server) == ["Plover needs TLS"]

    revision = server.call("settings.get")["revision"]
    server.call(
        "settings.update", revision=revision, settings={"supervision": {"timeoutMs": 1_000}}
    )
    press(page, "Save to memory")
    fill(page, {"Text": "Ferries leave at noon."})
    press(page, "Save")
    expect(page.get_by_role("alert")).to_be_visible()
    answer(page, "Save", {"Let the model judge and distil it": False})
    assert listed(server) == ["Ferries leave at noon.", "Plover needs TLS"]
    stall.release()
