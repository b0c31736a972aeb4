"""A user's machine: projects over a personal layer, a git history and transcripts.

Its open project has the root of `roots.py`. Everything else grows with that root's `size` too.
"""

import json
import os
import shutil
import time
from contextlib import chdir, contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from unittest.mock import patch

from tests.bench.documents import wait_for_vectors
from tests.bench.past.quality import scratch_environment
from tests.bench.sweeping.roots import FILES, Inputs, PatientServer
from tests.projects.conftest import repository
from tests.sessions.transcripts import Turn, claude_code, codex, git, replay

_EXCHANGES_A_SESSION = 5


@dataclass
class Machine:
    folder: Path
    size: int

    @property
    def home(self):
        return self.folder / "home"

    @property
    def project(self):
        return self.folder / "code" / "open"

    def new_repository(self, name, parent=None):
        folder = (parent or self.folder / "code") / name
        return repository(folder, f"git@example.com:team/{name}.git")

    def commit(self, inputs):
        git(self.project, "commit", "-q", "--allow-empty", "-m", inputs.text())

    def head(self):
        return git(self.project, "rev-parse", "HEAD").strip()

    def converse(self, inputs, start, write=claude_code):
        """Leaves the transcript of a new session, and returns its id."""
        turns = [
            Turn(inputs.text(), inputs.paragraph(), inputs.chance.choice(FILES))
            for _ in range(_EXCHANGES_A_SESSION)
        ]
        write(self.home, self.project, session := inputs.name(), turns, start)
        return session

    def team_remote(self, inputs, entries):
        """A teammate has pushed that many Runtime entries to it."""
        remote, root = (str(self.folder / inputs.name()) for _ in range(2))
        options = {"dataDir": root, "storageScope": "projects"}
        with PatientServer(options, self.project) as teammate:
            for _ in range(entries):
                teammate.call("runtime.add", target="memory", content=inputs.text())
            teammate.call("sync.init", project=True, url=remote, automatic=False)
            teammate.call("sync.run")
        return remote


@contextmanager
def machine_of(data, original, size, settings):
    """As it was when it was filled. Projects are known by their paths, so it stays in one place.

    Its open project is the current folder meanwhile.
    """
    machine = Machine(original.with_name(f"machine-{size}"), size)
    kept = original.with_name(f"machine-{size}.kept")
    shutil.rmtree(machine.folder, ignore_errors=True)
    with patch.dict(os.environ, scratch_environment(machine.home, machine.folder)):
        if kept.exists():
            shutil.copytree(kept, machine.folder)
        else:
            machine.home.mkdir(parents=True)
            (machine.folder / "settings.json").write_text(json.dumps(settings))
            _fill(machine, Inputs(data, "machine"), original)
            shutil.copytree(machine.folder, kept)
        with chdir(machine.project):
            yield machine
        while any(_catches_up(process, machine) for process in Path("/proc").glob("[0-9]*")):
            time.sleep(0.2)


def _catches_up(process, machine):
    """A hook or a command may leave such a process, which would write into the next copy."""
    with suppress(OSError):
        is_here = (process / "cwd").readlink() == machine.project
        return is_here and b"catch_up" in (process / "cmdline").read_bytes()
    return False


def _fill(machine, inputs, original):
    size = machine.size
    _live_through_the_past(machine, inputs)
    # From before there were projects, so that it waits to be sorted.
    with PatientServer({"dataDir": os.environ["MNEMON_DATA_DIR"]}, machine.project) as server:
        older = [inputs.memory() for _ in range(size // 20)]
        cited = [inputs.memory() | inputs.cited() for _ in range(size // 200)]
        server.call("memories.import", items=older + cited)
    # Not in the machine's folder: a copy of a repository has to be recognised anew, through Git.
    shutil.rmtree(others := machine.folder.with_suffix(".others"), ignore_errors=True)
    for number in range(size // 1_000):
        with PatientServer({}, machine.new_repository(f"other{number}", others)) as server:
            server.call("memories.import", items=[inputs.memory() for _ in range(20)])
            wait_for_vectors(server)
    with PatientServer({}, machine.project) as server:
        server.call("runtime.add", target="memory", content=inputs.text())
        root = server.call("status")["storageRoot"]
    shutil.copytree(original, root, dirs_exist_ok=True)
    with PatientServer({}, machine.project) as server:
        cited = [inputs.memory() | inputs.cited() for _ in range(size // 100)]
        server.call("memories.import", items=cited)
        server.call("learn")
        server.call("search", query=inputs.query())
        wait_for_vectors(server)


def _live_through_the_past(machine, inputs):
    """Half a year of commits and sessions, up to now."""

    def times(count):
        step = timedelta(days=180) / count
        return (datetime.now(UTC) - step * (count - number) for number in range(count))

    changes = times(machine.size // 10)
    replay(machine.project, [(inputs.text(), at, inputs.chance.choice(FILES)) for at in changes])
    for name in FILES:
        (machine.project / name).touch()
    git(machine.project, "remote", "add", "origin", "git@example.com:team/open.git")
    for number, start in enumerate(times(machine.size // 100)):
        machine.converse(inputs, start, (claude_code, codex)[number % 2])
