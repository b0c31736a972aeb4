import json
import os
import subprocess
from contextlib import suppress

import pytest

from tests.harness import COMMAND, PATIENCE, save_settings


class Shell:
    """Runs `mnemon-server` in the workspace, on the root that MNEMON_DATA_DIR names."""

    def __init__(self, workspace):
        self.workspace = workspace

    def run(self, *arguments, input=b"", **env):
        return subprocess.run(
            [*COMMAND, *arguments],
            input=input,
            capture_output=True,
            cwd=self.workspace,
            env=os.environ | env,
            timeout=PATIENCE,
        )

    def __call__(self, *arguments, **options):
        done = self.run(*arguments, **options)
        assert done.returncode == 0, done.stderr.decode()
        return done.stdout.decode()

    def json(self, *arguments, **options):
        return json.loads(self(*arguments, "--json", **options))

    def at_a_terminal(self, *arguments, **env):
        pty = pytest.importorskip("pty")
        ours, theirs = pty.openpty()
        streams = dict.fromkeys(["stdin", "stdout", "stderr"], theirs)
        env = os.environ | {"TERM": "xterm", "COLUMNS": "80"} | env
        shown = b""
        with subprocess.Popen([*COMMAND, *arguments], cwd=self.workspace, env=env, **streams):
            os.close(theirs)
            with suppress(OSError):  # how Linux says that the other end closed
                while chunk := os.read(ours, 65_536):
                    shown += chunk
        os.close(ours)
        return shown.decode()


@pytest.fixture
def config():
    return save_settings(storageScope="global")


@pytest.fixture
def cli(config, scratch_home, root, workspace, monkeypatch):
    monkeypatch.setenv("MNEMON_DATA_DIR", str(root))
    return Shell(workspace)
