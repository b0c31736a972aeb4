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
    subprocess.run([*COMMAND, *arguments], cwd=cwd, check=True, capture_output=True)


@pytest.fixture
def project(agent, workspace):
    subprocess.run(["git", "init", "-q", "-b", "main"], cwd=workspace, check=True)
    mnemon("runtime", "add", ENTRY, "--target", "user", cwd=workspace)
    for fact in (FACT, OTHER_FACT):
        mnemon("remember", fact, cwd=workspace)
    return workspace


@pytest.mark.parametrize("name", AGENTS)
def test_the_wake_the_evidence_and_a_tools_result_reach_the_model(name, agent, project):
    recall = Call("mnemon_recall", query="invoices rounded")

    first, second = agent(name).ask(QUESTION, recall, "It is heron.", cwd=project)

    assert first.text.count(ENTRY) == 1
    assert first.text.count(FACT) == 1
    assert OTHER_FACT not in first.text
    assert OTHER_FACT in second.text
