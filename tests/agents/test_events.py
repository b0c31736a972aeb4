"""Each host's payloads, as the hosts really send them, and what they add."""

import json
import subprocess
from pathlib import Path

import pytest

from mnemon_server.agents.events import parse_event

ENTRY = "Likes oolong."
FACT, QUESTION = "The staging database is called heron.", "what is the staging database called?"
PATCH = "*** Begin Patch\n*** Update File: a.py\r\n*** Move to: b c.py\n+*** Add File: x\n"


def parsed(host, name, **fields):
    sent = json.dumps({"hook_event_name": name, "session_id": "s", "cwd": "/shop"} | fields)
    return parse_event(host, sent.encode(), ".", {})


@pytest.mark.parametrize(
    ("host", "name", "tool", "arguments", "kind", "files"),
    [
        ("claude-code", "PostToolUse", "Read", {"file_path": "/shop/a.py"}, "read", ["a.py"]),
        ("claude-code", "PostToolUse", "NotebookEdit", {"notebook_path": "n"}, "edit", ["n"]),
        ("codex", "PostToolUse", "apply_patch", {"command": PATCH}, "edit", ["a.py", "b c.py"]),
        ("cursor", "postToolUse", "Write", {"file_path": "a.py"}, "edit", ["a.py"]),
        ("copilot", "PostToolUse", "Read", {"path": "/shop/a.py"}, "read", ["a.py"]),
        ("copilot", "PostToolUse", "Edit", PATCH, "edit", ["a.py", "b c.py"]),
        ("vscode", "PostToolUse", "editFiles", {"files": ["a.py", "a.py"]}, "edit", ["a.py"]),
        ("gemini", "AfterTool", "replace", {"file_path": "a.py"}, "edit", ["a.py"]),
        ("opencode", "PostToolUse", "read", {"filePath": "/shop/a.py"}, "read", ["a.py"]),
    ],
)
def test_a_file_tool_gives_the_files_that_it_touched(host, name, tool, arguments, kind, files):
    event = parsed(host, name, tool_name=tool, tool_input=arguments)
    assert (event.kind, event.files) == (kind, tuple(Path("/shop", f).absolute() for f in files))


def test_other_tools_and_events_are_no_event():
    assert parsed("vscode", "PostToolUse", tool_name="run_in_terminal") is None
    assert parsed("codex", "SomethingNew") is None


@pytest.mark.parametrize(
    ("host", "name", "key"),
    [
        ("claude-code", "Stop", "last_assistant_message"),
        ("cursor", "afterAgentResponse", "text"),
        ("gemini", "AfterAgent", "prompt_response"),
    ],
)
def test_a_finished_answer_has_its_text(host, name, key):
    event = parsed(host, name, **{key: "It is heron."})
    assert (event.kind, event.answer) == ("answer", "It is heron.")


def test_a_prompt_holds_nothing_that_a_hook_added():
    prompt = "<hook_context>&lt;mnemon-data&gt;\nx</hook_context>\n\nhello <b>"
    assert parsed("gemini", "BeforeAgent", prompt=prompt).prompt == "hello <b>"


@pytest.fixture
def send(run, server, root, workspace):
    server.call("runtime.add", target="user", content=ENTRY)
    server.call("remember", content=FACT)

    def output(host, name, **fields):
        event = {"hook_event_name": name, "session_id": "s", "cwd": str(workspace)} | fields
        done = run("hook", host, "--data-dir", root, input=json.dumps(event))
        assert (done.returncode, done.stderr) == (0, "")
        return done.stdout

    return output


def test_both_harnesses_of_vs_code_find_the_wake(send):
    said = json.loads(send("vscode", "SessionStart"))
    assert ENTRY in said["additionalContext"]
    assert said["hookSpecificOutput"]["additionalContext"] == said["additionalContext"]


def test_a_subagent_gets_the_wake_and_does_not_use_up_its_parents_evidence(send):
    assert ENTRY in send("codex", "SessionStart")
    assert ENTRY in send("codex", "SubagentStart", agent_id="child")
    of_child = send("codex", "UserPromptSubmit", agent_id="child", prompt=QUESTION)
    assert FACT in of_child
    assert ENTRY not in of_child
    assert FACT in send("codex", "UserPromptSubmit", prompt=QUESTION)


@pytest.mark.parametrize(
    ("host", "begin", "prompt", "tool", "compaction"),
    [
        ("cursor", "sessionStart", "beforeSubmitPrompt", "postToolUse", "preCompact"),
        ("vscode", "SessionStart", "UserPromptSubmit", "PostToolUse", "PreCompact"),
    ],
)
def test_the_wake_comes_again_after_compaction(host, begin, prompt, tool, compaction, send):
    read = {"tool_name": "Read", "tool_input": {"path": "a.py"}}
    assert ENTRY in send(host, begin)
    assert ENTRY not in send(host, prompt, prompt=QUESTION)

    assert send(host, compaction) == ""

    again = send(host, prompt, prompt=QUESTION)
    assert ENTRY in again
    assert FACT in again
    assert ENTRY in send(host, tool, **read)  # the host may have dropped the prompt's
    assert send(host, tool, **read) == ""


def test_only_a_worktree_of_the_project_moves_claude_codes_workspace(workspace, tmp_path):
    def git(*arguments):
        identity = ["-c", "user.name=t", "-c", "user.email=t@example.com"]
        subprocess.run(["git", *identity, *arguments], cwd=workspace, check=True)

    def folder(cwd):
        cwd.mkdir(exist_ok=True)
        sent = json.dumps({"hook_event_name": "SessionStart", "cwd": str(cwd)}).encode()
        return parse_event("claude-code", sent, ".", {"CLAUDE_PROJECT_DIR": str(workspace)}).folder

    git("init", "-q")
    git("commit", "-q", "--allow-empty", "-m", "Begin")
    git("worktree", "add", "-q", "trial")
    git("init", "-q", "vendored")

    assert folder(workspace / "trial" / "src") == workspace / "trial"
    for elsewhere in (workspace / "src", workspace / "vendored", tmp_path):
        assert folder(elsewhere) == workspace
