"""Which events each real host gives the hook, and who answers them."""

import sys

import pytest

from mnemon_server.agents.events import parse_event
from tests.hosts.model import Call
from tests.hosts.programs import AGENTS

pytestmark = pytest.mark.timeout(600)

HOOK_FILES = {
    "claude-code": ".claude/settings.json",
    "codex": ".codex/hooks.json",
    "gemini": ".gemini/settings.json",
    "copilot": ".copilot/hooks/mnemon-server.json",
    "opencode": ".config/opencode/plugins/mnemon-server.js",
}
SPY = """#!/bin/sh
[ "$4" = hook ] || exec '{python}' "$@"
tee '{log}'/$$.event | '{python}' -X importtime "$@" 2>'{log}'/$$.imports
"""
PATCH = "apply_patch <<'END'\n*** Begin Patch\n*** Add File: new.txt\n+x\n*** End Patch\nEND"


def file_calls(name, old, new):
    return {
        "claude-code": [Call("Read", file_path=old), Call("Write", file_path=new, content="x")],
        "codex": [Call("exec_command", cmd=PATCH)],
        "gemini": [Call("read_file", file_path=old), Call("write_file", file_path=new, content="")],
        "copilot": [Call("view", path=old), Call("create", path=new, file_text="x")],
        "opencode": [Call("read", filePath=old), Call("write", filePath=new, content="x")],
    }[name]


@pytest.mark.parametrize("name", AGENTS)
def test_files_and_answers_are_events_that_the_server_takes(name, agent, workspace, tmp_path):
    host, log, spy = agent(name), tmp_path / "log", tmp_path / "spy"
    log.mkdir()
    spy.write_text(SPY.format(python=sys.executable, log=log))
    spy.chmod(0o755)
    hooks = host.home / HOOK_FILES[name]
    hooks.write_text(hooks.read_text().replace(sys.executable, str(spy)))
    old, new = workspace / "old.txt", workspace / "new.txt"
    old.write_text("x")
    calls = [Call("mnemon_status"), *file_calls(name, str(old), str(new))]

    host.ask("hello", *calls, "All done.", cwd=workspace)

    parsed = [(parse_event(name, path.read_bytes(), ".", {}), path) for path in log.glob("*.event")]
    assert all(event for event, _ in parsed)  # no other tool costs a process
    events = {event.kind: event for event, _ in parsed}
    assert events["prompt"].prompt == "hello"
    assert events["edit"].files == (new,)
    assert name == "codex" or events["read"].files == (old,)
    assert events["answer"].answer == "All done." or events["answer"].transcript.is_file()
    assert {(event.session_id, event.folder) for event in events.values()} == {
        (events["start"].session_id, workspace)
    }
    [edit] = [path for event, path in parsed if event.kind == "edit"]
    assert "pydantic" not in edit.with_suffix(".imports").read_text()
