"""One real agent finds what another settled, and the model never calls a tool."""

import json
import subprocess

import pytest

from tests.harness import COMMAND
from tests.hosts.programs import AGENTS
from tests.sessions.transcripts import START, replay

OPENING = "Invoice totals in the export are off by a cent"
RULE = "Finance decided: half to even on each line, never on the sum."
SYMPTOM = "a customer says the invoice export shows totals one cent off"

pytestmark = pytest.mark.timeout(600)


@pytest.mark.parametrize(("first", "second"), [("claude-code", "codex"), ("codex", "claude-code")])
def test_a_rule_settled_late_reaches_the_other_agent(first, second, agent, workspace):
    project = replay(workspace, [("Start", START, "README.md")])
    one, other = agent(first), agent(second)
    one.ask(OPENING, "They are floats. I could round half up.", cwd=project)
    one.ask(RULE, "Changed.", cwd=project, resume=True)
    # So that it is not the handoff that brings the rule.
    one.ask("Why is the login page blank?", "A script is missing.", cwd=project)

    (request,) = other.ask(SYMPTOM, "I see.", cwd=project)

    assert request.text.count(RULE) == 1
    assert "A script is missing." in request.text


@pytest.mark.parametrize("name", AGENTS)
def test_a_hosts_real_transcript_is_understood_and_adds_nothing_twice(name, agent, workspace):
    project, one = replay(workspace, [("Start", START, "README.md")]), agent(name)
    one.ask(OPENING, RULE, cwd=project)

    def run(*arguments):
        command = [*COMMAND, *arguments, "--json"]
        return json.loads(subprocess.check_output(command, env=one.env, cwd=project))

    # First the root that the hooks wrote to, then one that has only the transcript.
    for root in ([], ["--data-dir", one.home / "other-root"]):
        assert run("learn", *root)["skippedLines"] == 0
        (session,) = run("sessions", "list", *root)["items"]
        exchanges = run("sessions", "show", session["id"], *root)["exchanges"]
        # `opencode run` puts its prompt in quotes.
        said = [(each["prompt"].strip('"'), each["answer"]) for each in exchanges]
        assert said == [(OPENING, RULE)]
