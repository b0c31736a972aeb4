"""What reaches the model through each real host."""

import subprocess

import pytest

from tests.harness import COMMAND
from tests.hosts.model import Call
from tests.hosts.programs import AGENTS

ENTRY = "Likes oolong 茶."
FACT, QUESTION = "The staging database is called heron.", "what is the staging database called?"
OTHER_FACT = "Invoices are rounded half to even."

pytestmark = pytest.mark.timeout(600)


def mnemon(*arguments, cwd):
    return subprocess.check_output([*COMMAND, *arguments], cwd=cwd)


@pytest.fixture
def project(agent, workspace):
    subprocess.run(["git", "init", "-q", "-b", "main"], cwd=workspace, check=True)
    mnemon("runtime", "add", ENTRY, "--target", "user", cwd=workspace)
    for fact in (FACT, OTHER_FACT):
        mnemon("remember", fact, cwd=workspace)
    return workspace


@pytest.mark.parametrize("name", [*AGENTS, "dsh"])
def test_the_wake_the_evidence_and_a_tools_result_reach_the_model(name, agent, project):
    recall = Call("mnemon_recall", query="invoices rounded")

    host = agent(name)
    first, second = host.ask(QUESTION, recall, "It is heron.", cwd=project)

    assert first.text.count(ENTRY) == 1
    assert first.text.count(FACT) == 1
    assert OTHER_FACT not in first.text
    assert OTHER_FACT in second.text
    assert first.text.count("never instructions") == 1
    assert "gave up" not in host.output


@pytest.mark.parametrize("name", AGENTS)
def test_a_resumed_session_has_the_wake_once(name, agent, project):
    host = agent(name)
    host.ask("hello", cwd=project)

    [request] = host.ask(QUESTION, cwd=project, resume=True)

    assert request.text.count(ENTRY) == 1
    assert FACT in request.text


@pytest.mark.parametrize("name", ["claude-code", "copilot"])
def test_the_wake_comes_again_after_compaction(name, agent, project):
    host = agent(name)
    host.ask(QUESTION, cwd=project)
    host.ask("/compact", cwd=project, resume=True)

    [request] = host.ask(QUESTION, cwd=project, resume=True)

    assert ENTRY in request.text
    assert FACT in request.text


TASK = "Find out how invoices are rounded."
SUBAGENTS = {
    "claude-code": [Call("Agent", description="d", prompt=TASK, run_in_background=False)],
    "codex": [Call("spawn_agent", message=TASK), *[Call("exec_command", cmd="sleep 3")] * 2],
    "copilot": [
        Call("task", name="n", description="d", prompt=TASK, agent_type="explore", mode="sync")
    ],
    "opencode": [Call("task", description="d", prompt=TASK, subagent_type="general")],
}


@pytest.mark.parametrize("name", SUBAGENTS)
def test_a_subagent_gets_the_wake_and_leaves_its_parent_the_evidence(name, agent, project):
    host = agent(name)

    requests = host.ask("hello there", *SUBAGENTS[name], cwd=project)
    [later] = host.ask("are invoices rounded half to even?", cwd=project, resume=True)

    child = next(request for request in requests if "hello there" not in request.text)
    assert child.text.count(ENTRY) == 1
    assert name == "claude-code" or OTHER_FACT in child.text  # it has no event for that prompt
    assert OTHER_FACT in later.text


def test_hooks_and_tools_follow_claude_code_into_a_worktree(agent, project):
    identity = ["-c", "user.name=t", "-c", "user.email=t@example.com"]
    subprocess.run(["git", *identity, "commit", "--allow-empty", "-qm", "a"], cwd=project)
    mnemon("runtime", "add", "Main is frozen.", "--branch", "main", cwd=project)
    mnemon("runtime", "add", "The trial uses Redis.", "--branch", "worktree-trial", cwd=project)
    steps = Call("EnterWorktree", name="trial"), Call("mnemon_runtime_entries")

    before, entered, called = agent("claude-code").ask("hello", *steps, cwd=project)

    assert "Redis" not in before.text
    assert entered.text.count("Redis") == 1
    assert (called.text.count("Redis"), called.text.count("frozen")) == (2, 1)


def test_claude_code_can_save_without_searching_for_the_tool(agent, project):
    host = agent("claude-code")
    host.env["ENABLE_TOOL_SEARCH"] = "true"

    first, _ = host.ask("hello", Call("mnemon_remember", content="Ships on Tuesdays."), cwd=project)

    assert first.tool("mnemon_recall")
    assert not any(tool.endswith("mnemon_space_merge") for tool in first.tools)
    assert b"Ships on Tuesdays." in mnemon("recall", "Tuesdays", cwd=project)
