"""The first screen, Sessions and Turns."""

import json
from pathlib import Path

from playwright.sync_api import expect

from tests.cli.conftest import Shell
from tests.harness import files_holding
from tests.projects.conftest import repository, texts
from tests.sessions import transcripts
from tests.workbench.site import token_of
from tests.workbench.steps import answer, go, planted, press, row, run_as_written
from tests.workbench.visitor import Visitor

UPLOADS = [
    ("Why do uploads time out?", planted("The proxy cuts them after thirty seconds."), "app.py"),
    ("And the gannet vault?", "It is behind the painting."),
]


def test_the_first_screen_leads_to_sessions_that_are_found_kept_and_erased(
    launch, visit, start, workspace, settings_file, tmp_path
):
    home = Path.home()
    transcripts.claude_code(home, repository(workspace), "one", UPLOADS)
    transcripts.claude_code(home, workspace, "two", [("Rename the cart", "It is a basket now.")])
    server, site = start(dataDir=None), launch("--trusted-host", "memory.test")
    remote = Visitor(site, token_of(site.process.stdout.readline()), "memory.test")
    assert remote.call("host/connectAgent", id="claude-code", sessions=True) == "notPermitted"
    assert remote.call("learn") == "notPermitted"
    page = visit(site)

    press(row(page, "Claude Code"), "Connect")
    answer(page, "Connect")
    expect(row(page, "Claude Code")).to_contain_text("Connected")
    assert "mnemon-server" in json.loads((home / ".claude.json").read_text())["mcpServers"]
    assert json.loads(settings_file.read_text())["sessions"]["hosts"] == ["claude-code"]
    press(page, "Learn from the past")
    answer(page, "Learn")
    assert server.call("sessions.list")["total"] == 2
    (home / ".codex").mkdir()
    run_as_written(page, " setup ", home)
    assert "mnemon-server" in (home / ".codex" / "config.toml").read_text()

    go(page, "Sessions")
    expect(page.locator("a.row")).to_have_count(2)
    page.get_by_role("searchbox").fill("uploads time out")
    expect(page.locator("a.row")).to_have_count(1)
    page.locator("a.row").click()
    press(row(page, "thirty seconds"), "Keep as a memory")
    answer(page, "Save", {"Text": "The proxy cuts uploads after thirty seconds."})
    assert texts(server) == ["The proxy cuts uploads after thirty seconds."]
    press(row(page, "gannet"), "Erase the exchange")
    answer(page, "Erase")
    assert not files_holding(tmp_path / "global-root", "behind the painting")
    press(page, "Erase the session")
    answer(page, "Erase")
    assert [each["id"] for each in server.call("sessions.list")["items"]] == ["two"]

    go(page, "Search")
    page.get_by_label("Search everything").fill("rename the cart")
    row(page, "basket").get_by_role("button").click()
    expect(page.get_by_role("heading", name="Rename the cart")).to_be_visible()
    press(page, "Erase all")
    answer(page, "Erase")
    assert server.call("sessions.list")["total"] == 0


def test_a_turn_says_what_its_prompt_was_given_and_what_became_of_each_text(
    launch, visit, start, workspace
):
    server = start(repository(workspace), dataDir=None)
    for rule in ("Test with make", "Lint with ruff", "Deploy on Fridays"):
        server.call("runtime.add", target="memory", content=rule)
    for fact in ("Ferries leave at noon", "Ferries leave from pier nine"):
        server.call("remember", content=fact)
    dogs = server.call("remember", content="Dogs ride free")["id"]
    prompt = planted("When do ferries leave?")
    event = {"hook_event_name": "UserPromptSubmit", "session_id": "s", "cwd": str(workspace)}
    Shell(workspace)("hook", "claude-code", input=json.dumps(event | {"prompt": prompt}).encode())
    turn = {"sessionId": "harness", "turnId": "1"}
    server.call("view.compile", **turn)
    server.call("view.call", **turn, tool="mnemon_recall", input={"query": "dogs ride"})
    server.call("view.call", **turn, tool="mnemon_forget", input={"id": dogs})
    removal = {"action": "remove", "target": "memory", "old_text": "Fridays"}
    server.call("view.call", **turn, tool="mnemon_runtime_memory", input=removal)
    server.refusal("view.call", **turn, tool="mnemon_remember", input={"gannet": 1})
    server.refusal("view.call", **turn, tool="gannet_vault", input={})
    server.call("turn.end", **turn)
    assert "gannet" not in str(server.call("turns.get", **turn))
    page = visit(launch(), "/turns")

    page.get_by_role("link", name="When do ferries leave?").click()
    expect(row(page, "at noon")).to_contain_text("It matches the prompt")
    expect(row(page, "Deploy on Fridays")).to_contain_text("Since then: Removed")
    press(row(page, "pier nine"), "Wrong")
    answer(page, "Forget")
    expect(row(page, "pier nine")).to_contain_text("Since then: Forgotten")
    press(row(page, "at noon"), "Outdated")
    answer(page, "Save", {"Text": "Ferries leave at one"})
    expect(row(page, "at noon")).to_contain_text("Since then: Superseded")
    assert texts(server) == ["Ferries leave at one"]
    press(row(page, "Test with make"), "Outdated")
    answer(page, "Save", {"Text": "Test with pytest"})
    expect(row(page, "Test with")).to_contain_text("Since then: Replaced")
    assert texts(server, "runtime.list") == ["Lint with ruff", "Test with pytest"]

    page.get_by_role("link", name="harness").click()
    written, failed = (page.get_by_role("region", name=n) for n in ("Written", "Failed calls"))
    expect(written.get_by_role("article")).to_contain_text(
        ["Forgotten Dogs ride free", "Removed Deploy on Fridays"]
    )
    expect(row(failed, "mnemon_remember")).to_contain_text("input did not fit the tool")
    expect(row(failed, "mnemon_remember")).to_contain_text("Missing or wrong: content")
    expect(failed).to_contain_text("A tool that does not exist")
    press(page, "Undo the turn")
    answer(page, "Undo")
    expect(written.get_by_text("Taken back")).to_have_count(2)
    expect(page.get_by_role("button", name="Undo the turn")).to_have_count(0)
    assert "Dogs ride free" in texts(server)

    page.go_back()
    go(page, "Open the session")
    press(page, "Erase the session")
    answer(page, "Erase")
    assert "When do ferries" not in str(server.call("turns.list"))
