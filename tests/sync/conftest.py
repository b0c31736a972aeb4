import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.dying import DYING
from tests.harness import Server, save_settings
from tests.projects.conftest import repository

CODE = "git@example.com:team/shop.git"
MOVED_CLOCK = Path(__file__).parents[1] / "faults" / "moved_clock"
# It also dies before each git command, and before each transaction of any database.
DYING_ANYWHERE = DYING.replace('"os.remove")', '"os.remove", "subprocess.Popen", "begin")').replace(
    "main()",
    "from mnemon_server.storage import database\n"
    "locked = database._log_locked\n"
    "database._log_locked = lambda db: sys.audit('begin') or locked(db)\n"
    "main()",
)


def git(folder, *arguments, input=None):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
    command = ["git", "-C", folder, *identity, *arguments]
    return subprocess.run(command, check=True, capture_output=True, input=input).stdout


def objects_in(repository):
    """The bytes of every object, reachable or not."""
    return git(repository, "cat-file", "--batch-all-objects", "--batch")


def cloned(remote, folder):
    git(folder.parent, "clone", "--quiet", "--mirror", remote, folder)
    return objects_in(folder)


class Machine:
    """A home, a root, a clone of the project at a path of its own, and a running server."""

    def __init__(self, folder, *, clock=0, **settings):
        self.name, self.home, self.root = folder.name, folder, folder / "root"
        self.workspace = repository(folder / f"shop-of-{self.name}", CODE)
        (folder / ".gitconfig").write_text(f"[user]\nname = {self.name}\nemail = a@example.com\n")
        self.env = {"HOME": str(folder), "MNEMON_DATA_DIR": str(self.root)}
        if clock:
            (folder / "offset").write_text(str(clock))
            path = os.pathsep.join([str(MOVED_CLOCK), *filter(None, [os.getenv("PYTHONPATH")])])
            self.env |= {"PYTHONPATH": path, "CLOCK_OFFSET": str(folder / "offset")}
        self.server = Server(settings, self.workspace, env=self.env)
        self.call, self.refusal = self.server.call, self.server.refusal

    def join(self, remote, **params):
        return self.call("sync.init", url=str(remote), **{"automatic": False} | params)

    def sync(self, **params):
        done = self.call("sync.run", **params)
        assert "problems" not in done, done["problems"]
        for remote in done["remotes"]:
            assert "failure" not in remote, remote["failure"]
        return done["remotes"][-1] | {"operationId": done.get("operationId")}

    def remember(self, content, **params):
        return self.call("remember", content=content, **params)["id"]

    def add(self, content, target="memory", **params):
        return self.call("runtime.add", target=target, content=content, **params)["id"]

    def document(self, title, content, **params):
        return self.call("documents.create", title=title, content=content, **params)["id"]

    def edit(self, id, **fields):
        revision = self.call("documents.get", id=id)["revision"]
        return self.call("documents.update", id=id, revision=revision, **fields)

    def memories(self):
        return sorted(m["content"] for m in self.call("memories.list", limit=1000)["items"])

    def entries(self):
        return sorted(each["content"] for each in self.call("runtime.list")["entries"])

    def documents(self):
        listed = self.call("documents.list", status="all")["items"]
        return sorted(
            (d["title"], self.call("documents.get", id=d["id"])["content"]) for d in listed
        )

    def holds(self, text):
        """In any file, or in any object of a private checkout."""
        files = [p for p in self.root.rglob("*") if p.is_file() and text.encode() in p.read_bytes()]
        checkouts = self.root.glob("state/mnemon-server/sync/checkouts/*/")
        return files + [each for each in checkouts if text.encode() in objects_in(each)]


@pytest.fixture
def machine(tmp_path, monkeypatch):
    save_settings()
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    machines = []

    def start(name, **options):
        machines.append(Machine(tmp_path / name, **options))
        return machines[-1]

    yield start
    for each in machines:
        each.server.stop()


@pytest.fixture
def remote(tmp_path):
    return tmp_path / "remote.git"


@pytest.fixture
def pair(machine, remote):
    """Two machines of one person."""
    machines = machine("desk"), machine("laptop")
    for each in machines:
        each.join(remote)
    return machines


def level(*machines):
    for each in (*machines, *machines):
        each.sync()


def is_killed(machine, step, *arguments, command="sync"):
    line = [sys.executable, "-c", DYING_ANYWHERE, str(step), command, *arguments]
    done = subprocess.run(
        line, cwd=machine.workspace, env=os.environ | machine.env, capture_output=True
    )
    assert done.returncode in (0, 9), done.stderr.decode()
    return done.returncode == 9


def tamper(remote, branch, change):
    """Commits what `change` does to a checkout of the branch."""
    folder = remote.with_name(f"tampered-{os.urandom(4).hex()}")
    git(remote.parent, "clone", "--quiet", "--branch", f"mnemon-server/{branch}", remote, folder)
    change(folder)
    git(folder, "add", "--all")
    git(folder, "commit", "--quiet", "--message", "Tamper")
    git(folder, "push", "--quiet")
