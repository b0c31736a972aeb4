"""Two repositories of real packages' sources, and the real Claude Code in each."""

import shutil
from pathlib import Path

import click
import filelock
import pytest

from tests.hosts.model import Call
from tests.projects.conftest import git

pytestmark = pytest.mark.timeout(900)

PROFILE = "Prefers answers without a preamble."
RECORDS = {
    click: ("Never run the tests with xdist.", "The test database of this repo is safe to drop."),
    filelock: ("Always run the tests with xdist.", "The test database here holds customer data."),
}


def test_nothing_of_one_project_reaches_the_other_and_the_user_reaches_both(agent, tmp_path):
    claude, folders = agent("claude-code"), {}
    for package, (rule, fact) in RECORDS.items():
        folder = folders[package] = tmp_path / package.__name__
        sources = Path(package.__file__).parent
        shutil.copytree(sources, folder / "src", ignore=shutil.ignore_patterns("__pycache__"))
        git(folder, "init", "-b", "main")
        git(folder, "add", ".")
        git(folder, "commit", "-m", f"Import {package.__name__}")
        entry = {"action": "add", "target": "memory", "importance": "critical"}
        writes = [
            Call("mnemon_runtime_memory", **entry, content=rule),
            Call("mnemon_remember", content=fact, sourcePaths=["src/__init__.py"]),
        ]
        if package is click:
            writes.append(
                Call("mnemon_runtime_memory", action="add", target="user", content=PROFILE)
            )
        claude.ask("Take some notes.", *writes, "Done.", cwd=folder)

    for package, own in RECORDS.items():
        recall = Call("mnemon_recall", query="test database")
        question = "Is the test database safe to drop?"
        first, second = claude.ask(question, recall, "It depends.", cwd=folders[package] / "src")

        (foreign,) = (texts for other, texts in RECORDS.items() if other is not package)
        assert PROFILE in first.text and own[0] in first.text and own[1] in second.text
        assert not [text for text in foreign if text in first.text + second.text]
