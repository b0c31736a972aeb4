import json
import os
import subprocess

import pytest

from tests.harness import COMMAND, save_settings
from tests.sessions.transcripts import START, replay, variables_for


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    (tmp_path / "home").mkdir()
    for name, value in variables_for(tmp_path / "home").items():
        monkeypatch.setenv(name, value)
    save_settings()
    return tmp_path / "home"


@pytest.fixture
def project(workspace):
    return replay(workspace, [("Start", START, "README.md")])


@pytest.fixture
def serve(start, project):
    """Starts a server as a user's is: on the global root, in the scope `projects`."""

    def serve(folder=project, **options):
        named = {"dataDir": os.environ["MNEMON_DATA_DIR"], "storageScope": "projects"}
        return start(folder, **named | options)

    return serve


@pytest.fixture
def hook(project):
    """Sends one event, and gives what the hook adds to the context."""

    def hook(event, session, host="claude-code", **fields):
        sent = {"hook_event_name": event, "session_id": session, "cwd": str(project), **fields}
        done = subprocess.run(
            [*COMMAND, "hook", host], input=json.dumps(sent), capture_output=True, text=True
        )
        assert (done.returncode, done.stderr) == (0, "")
        return done.stdout and json.loads(done.stdout)["hookSpecificOutput"]["additionalContext"]

    return hook


def wake(server, prompt=None, session=None, **params):
    turn = {"sessionId": session or os.urandom(4).hex(), "turnId": os.urandom(4).hex()}
    compiled = server.call("view.compile", **turn, prompt=prompt, **params)
    assert not compiled["view"]["problems"]
    return compiled["wake"]["text"]


def record(server, session, *turns, **params):
    for prompt, answer in turns:
        server.call("sessions.record", sessionId=session, prompt=prompt, answer=answer, **params)


def said_in(server, session):
    exchanges = server.call("sessions.get", id=session)["exchanges"]
    return [(each["prompt"], each["answer"]) for each in exchanges]
