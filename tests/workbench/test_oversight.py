"""Status, Turns, Review, History and Settings."""

import json

from playwright.sync_api import expect

from tests.search.endpoint import Endpoint
from tests.spaces.asking import listed
from tests.workbench.steps import MARKUP, answer, fill, go, planted, press, row


def test_status_names_damage_a_newer_version_and_a_lost_server(visit, launch, dsh_root, tmp_path):
    (dsh_root / "runtime" / "memories.json").write_text("{")
    (newer := tmp_path / "installed" / "mnemon_server-99.0.0.dist-info").mkdir(parents=True)
    (newer / "METADATA").write_text("Name: mnemon-server\nVersion: 99.0.0\n")
    site = launch("--data-dir", dsh_root, env={"PYTHONPATH": str(newer.parent)})
    page = visit(site)
    assert page.url.partition("#")[0] == f"{site.origin}/"  # no secret stays in the address
    expect(page.get_by_text("A stored file is damaged")).to_be_visible()
    expect(page.get_by_role("link", name="Runtime 1 problem")).to_be_visible()
    expect(page.get_by_role("link", name="Documents Healthy 4")).to_be_visible()
    expect(page.get_by_text("Version 99.0.0 is installed")).to_be_visible()
    site.stop()
    expect(page.get_by_role("alert")).to_contain_text("The server is not reachable.")


def test_a_read_only_root_offers_no_writes(visit, launch, go_root, settings_file):
    settings_file.write_text(json.dumps({"writeEnabled": False, "embedding": {"enabled": False}}))
    page = visit(launch("--data-dir", go_root), "/spaces")
    expect(page.get_by_text("The setting writeEnabled is false.")).to_be_visible()
    expect(page.get_by_role("article").first).to_be_visible()
    expect(page.get_by_role("button", name="Save to memory")).to_be_disabled()


def test_a_turn_of_another_process_shows_live_with_its_view_and_can_be_undone(visit, site, start):
    agent = start(name=planted("agent"))
    agent.call("runtime.add", target="memory", content=planted("Test with make."))
    agent.call("remember", content=planted("Ferries leave at noon."))
    page = visit(site, "/turns")
    expect(page.get_by_text("No turns yet")).to_be_visible()

    turn = {"sessionId": planted("a/b?"), "turnId": MARKUP}
    tokens = agent.call("view.compile", **turn)["wake"]["tokens"]
    page.get_by_role("link", name=planted("a/b?")).click()
    expect(page.get_by_role("region", name="Its View")).to_contain_text(f"{tokens:,} tokens")
    expect(page.get_by_role("region", name="Entries it was given")).to_contain_text("with make")
    agent.call("view.call", **turn, tool="mnemon_recall", input={"query": "ferries"})
    agent.call("view.call", **turn, tool="mnemon_remember", input={"content": "Dogs ride free."})
    agent.call("turn.end", **turn)
    expect(page.get_by_role("region", name="Looked up")).to_contain_text("Ferries leave at noon.")
    expect(page.get_by_role("region", name="Written")).to_contain_text("Dogs ride free.")
    press(page, "Undo the turn")
    answer(page, "Undo")
    assert listed(agent) == [planted("Ferries leave at noon.")]

    press(page, "Preview the next View")
    expect(page.get_by_role("region", name="What is in it")).to_contain_text("Test with make.")


def test_review_settles_conflicts_and_stale_memories_and_history_undoes_it(page, server, workspace):
    (workspace / "holds.py").write_text("10")
    server.call("remember", content="A hold lasts ten minutes.", sourcePaths=["holds.py"])
    server.call("remember", content=planted("Retries are safe."), createdAt="2026-01-01")
    server.call("remember", content=planted("Retries are never safe."))
    (workspace / "holds.py").write_text("ten")
    go(page, "Review")
    press(page, "Still true")
    press(page, "Keep the newer")
    answer(page, "Forget")
    expect(page.get_by_text("Nothing to review")).to_be_visible()
    assert planted("Retries are safe.") not in listed(server)

    go(page, "History")
    expect(row(page, "Forgotten")).to_contain_text("by workbench")
    press(row(page, "Forgotten"), "Undo")
    answer(page, "Undo")
    assert planted("Retries are safe.") in listed(server)


def test_settings_are_saved_and_shape_the_next_view(visit, launch, settings_file, start, workspace):
    page = visit(launch(), "/settings")
    fill(page, {"Scope": "In the workspace"})
    expect(page.get_by_text(str(workspace / ".mnemon"))).to_be_visible()
    page.get_by_label("Results for each recall").fill("500")
    page.keyboard.press("Enter")
    expect(page.get_by_role("status")).to_contain_text("The settings are not valid")

    go(page, "Strategy")
    page.get_by_role("radio", name="General").click()
    expect(page.get_by_role("button", name="Configure")).to_be_visible()
    page.get_by_role("switch", name="Light context").click()
    press(page.get_by_role("region", name="Enhancements"), "Configure")
    answer(page, "Save", {"Characters at most": "900"})
    for source in ("Documents", "Spaces", "Sessions", "Commits"):
        page.get_by_role("switch", name=source).click()
        expect(page.get_by_role("switch", name=source)).not_to_be_checked()
    expect(page.get_by_role("switch", name="Runtime")).to_be_disabled()

    view = start().call("view.explain")["view"]
    assert (view["strategy"], view["enhancements"]) == ("general", ["light-context"])
    assert [source["id"] for source in view["sources"]] == ["runtime"]
    light = json.loads(settings_file.read_text())["memoryView"]["entries"]["light-context"]
    assert light["config"] == {"maxProjectionCharacters": 900}


def test_a_change_of_settings_can_be_undone(visit, site, settings_file):
    page = visit(site, "/settings/strategy")
    (switch := page.get_by_role("switch", name="Light context")).click()
    for limit in ("900", "700"):
        press(page.get_by_role("region", name="Enhancements"), "Configure")
        answer(page, "Save", {"Characters at most": limit})
    press(page, "Undo")
    expect(page.get_by_role("status")).to_contain_text("Undone")
    light = json.loads(settings_file.read_text())["memoryView"]["entries"]["light-context"]
    assert light["config"] == {"maxProjectionCharacters": 900}
    switch.click()
    expect(switch).not_to_be_checked()
    press(page, "Undo")
    expect(switch).to_be_checked()


def test_the_embedder_in_force_can_be_tested(visit, launch, root, settings_file):
    with Endpoint() as endpoint:
        embedding = {"endpoint": endpoint.url, "model": "tiny"}
        settings_file.write_text(json.dumps({"embedding": embedding}))
        page = visit(launch("--data-dir", root), "/settings")
        press(page, "Test")
        expect(page.get_by_role("status")).to_contain_text("of paraphrases found")


def test_a_fact_that_a_newer_one_may_replace_is_marked_older(page, server):
    for port, day in ((8080, "2026-01-01"), (9090, "2026-06-01")):
        server.call("remember", content=f"The dashboard listens on port {port}.", createdAt=day)
    for name in ("Search", "Spaces"):
        go(page, name)
        page.get_by_role("searchbox").fill("dashboard port")
        expect(row(page, "8080")).to_contain_text("Older")
        expect(row(page, "9090")).not_to_contain_text("Older")
