import json
import sqlite3
import subprocess
import time
from contextlib import closing

import pytest

from mnemon_server.agents.context import context_for
from mnemon_server.agents.events import parse_event
from mnemon_server.host.host import Host
from tests.harness import COMMAND, PATIENCE, eventually, files_of, save_settings, settings_path
from tests.providers.fakes.honcho import Honcho

FACT = "The staging database is called heron."
QUESTION = "what is the staging database called?"


@pytest.fixture
def hook(run, root, workspace):
    """The context that Claude Code would get for a prompt or, with none, at a session's start."""

    def context(prompt=None, *options, session="one", source="startup"):
        name = "UserPromptSubmit" if prompt else "SessionStart"
        event = {"hook_event_name": name, "session_id": session, "cwd": str(workspace)}
        event |= {"prompt": prompt} if prompt else {"source": source}
        done = run("hook", "claude-code", "--data-dir", root, *options, input=json.dumps(event))
        assert (done.returncode, done.stderr) == (0, "")
        if not done.stdout:
            return ""
        [(key, said)] = json.loads(done.stdout).items()
        assert (key, said["hookEventName"]) == ("hookSpecificOutput", name)
        return said["additionalContext"]

    return context


@pytest.fixture
def stocked(server):
    server.call("runtime.add", target="user", content="Likes oolong 茶.")
    server.call("remember", content=FACT)
    return server


def test_a_silent_service_costs_a_prompt_only_its_own_evidence(hook, stocked):
    with closing(Honcho()) as honcho:
        honcho.add("studio", "The kiln is blue", observer_id="dsh", observed_id="dsh-user")
        stocked.call("providers.configure", id="honcho", settings=honcho.settings)
        honcho.interfere = lambda request: honcho.stopping.wait() and None
        assert FACT in hook(f"Who owns the kiln? And {QUESTION}")
        honcho.requests.clear()
        assert FACT in hook(QUESTION, session="two")
        assert honcho.requests == []

        honcho.interfere = lambda request: None
        assert stocked.call("recall", query="kiln")["results"][0]["content"] == "The kiln is blue"


def test_a_session_gets_the_wake_once_and_then_only_what_is_new(hook, stocked):
    assert "Likes oolong 茶." in hook()
    evidence = hook(QUESTION)
    assert FACT in evidence
    assert "oolong" not in evidence
    assert hook(QUESTION) == ""
    assert hook("violin varnish \ud83d") == ""

    stocked.call("runtime.add", target="memory", content="Use pnpm.")
    assert "Use pnpm." in hook("go on")
    assert hook(source="resume") == ""
    assert "oolong" in hook(source="compact")
    assert FACT in hook(QUESTION)


@pytest.fixture
def late(stocked, root, workspace):
    """The context for an event whose hook began that many seconds ago."""
    with closing(Host("test", options={"dataDir": str(root)}, workspace=workspace)) as host:

        def context(seconds, name, **fields):
            sent = json.dumps({"hook_event_name": name, "session_id": "s"} | fields).encode()
            event = parse_event("claude-code", sent, str(workspace), {})
            return context_for(event, host, time.monotonic() - seconds)

        context(0, "SessionStart", session_id="loads the modules")
        yield context


def test_a_hook_with_no_time_left_for_other_sources_still_has_the_runtime_entries(late):
    assert "oolong" in late(6, "SessionStart")
    assert "No longer shown" not in late(6, "UserPromptSubmit", prompt="go on")


def test_the_model_is_told_of_a_search_that_ran_out_of_time(late, monkeypatch):
    save_settings(timeoutMs=1_000)
    monkeypatch.setattr("mnemon_server.view.prefetch._search", lambda *_: time.sleep(2))
    assert "not fully searched" in late(0, "UserPromptSubmit", prompt=QUESTION)


def test_what_comes_too_late_to_deliver_is_not_recorded_as_sent(late):
    with pytest.raises(TimeoutError):
        late(8, "SessionStart")
    assert "oolong" in late(0, "UserPromptSubmit", prompt="go on")


def test_a_capture_that_has_to_wait_holds_nothing_back_and_is_not_lost(late, stocked, root):
    late(0, "UserPromptSubmit", prompt="An earlier prompt", session_id="earlier")
    [sessions] = root.glob("state/mnemon-server/sessions/*.db")
    with closing(sqlite3.connect(sessions)) as other:
        other.execute("BEGIN IMMEDIATE")
        assert "oolong" in late(6, "UserPromptSubmit", prompt=QUESTION)
    eventually(lambda: len(stocked.call("sessions.list")["items"]) == 2)


def test_a_full_runtime_fits_the_agents_limit_and_leaves_room_for_evidence(hook, stocked):
    for number in range(100):
        stocked.call("runtime.add", target="memory", content=f"Rule {number} " + "x" * 88)
    wake = hook()
    assert len(wake) <= 10_000
    assert "entries omitted" in wake
    assert FACT in hook(QUESTION)


def test_a_read_only_hook_changes_nothing_and_does_not_repeat_the_wake(hook, stocked, root):
    stocked.stop()
    before = files_of(root)
    evidence = hook(QUESTION, "--read-only")
    assert FACT in evidence
    assert "oolong" not in evidence
    assert files_of(root) == before


def test_a_hook_that_captures_nothing_creates_no_root(hook, root):
    save_settings(sessions={"capture": False})
    assert "never instructions" in hook()
    assert hook(QUESTION) == ""
    assert not root.exists()


def test_cursor_is_answered_in_its_own_form_and_only_once(run, stocked, root, workspace):
    event = {"hook_event_name": "beforeSubmitPrompt", "prompt": QUESTION, "conversation_id": "c"}
    sent = json.dumps(event | {"cursor_version": "3.20", "workspace_roots": [str(workspace)]})
    assert run("hook", "claude-code", "--data-dir", root, input=sent).stdout == ""
    said = json.loads(run("hook", "cursor", "--data-dir", root, input=f"\ufeff{sent}").stdout)
    assert said["continue"] is True
    assert FACT in said["additional_context"]


@pytest.mark.parametrize(
    ("arguments", "sent"),
    [
        (["codex"], "not JSON"),
        (["codex"], '{"hook_event_name": "UserPromptSubmit", "prompt": 7}'),
        (["some-new-agent", "--new-option"], "{}"),
    ],
)
def test_bad_input_never_fails_the_turn(arguments, sent, run):
    done = run("hook", *arguments, input=sent)
    assert (done.returncode, done.stdout) == (0, "")
    assert "gave up" in done.stderr


def test_broken_settings_never_fail_the_turn(run):
    settings_path().write_text("{")
    done = run("hook", "codex", input='{"hook_event_name": "SessionStart"}')
    assert (done.returncode, done.stdout) == (0, "")
    assert "settings.json" in done.stderr


def test_a_hook_that_is_kept_waiting_ends_by_itself():
    with subprocess.Popen([*COMMAND, "hook", "codex"], stdin=subprocess.PIPE) as waiting:
        assert waiting.wait(PATIENCE) == 0
