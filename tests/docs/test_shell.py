"""Each page's commands run in bash, in order, for a user with an empty home."""

import os
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from mnemon_server.web.app import STATIC
from tests.docs.pages import REPOSITORY, blocks, name_of, showing
from tests.harness import HOST_VARIABLES, PATIENCE, save_settings
from tests.postgres.cluster import free_port
from tests.providers.fakes.fake import KEY
from tests.providers.fakes.hindsight import Hindsight
from tests.providers.fakes.mem0 import Platform
from tests.views.turn import Turn
from tests.workers.endpoint import serving
from tests.workers.models import says

pytestmark = pytest.mark.skipif(not shutil.which("bash"), reason="needs bash")

# These install, build or test the project. tests/install, tests/agents and .ci/run do the same.
UPKEEP = re.compile(
    r"(cd \S+ && )?(\w+=(\S+|\".*\") )?"
    r"(uv (tool install|build)|(pip|npm|code) |uv run (pytest|tests/|.*-m tests\.))"
)


class Reader:
    """`own` has what this reader types in place of a page's hosts and placeholders."""

    def __init__(self, request, workspace):
        self.fixture, self.workspace = request.getfixturevalue, workspace
        self.own, self.stdin, self.output = {}, "", ""

    def type(self, line):
        line = line.removeprefix("uv run ")
        for shown, own in self.own.items():
            line = re.sub(rf"(?<!\w){re.escape(shown)}(?!\w)", own() if shown in line else "", line)
        assert not re.search(r"://(?!127\.0\.0\.1:)|\bhost=(?!127\.0\.0\.1)", line)
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        with subprocess.Popen(["bash", "-c", line], cwd=self.workspace, text=True, **pipes) as run:
            serves = line.startswith("mnemon-server ui")
            if serves and run.stdout.readline().startswith("http://127.0.0.1:"):
                run.stderr.readline()
                run.send_signal(signal.SIGTERM)
            self.output, errors = run.communicate(self.stdin, PATIENCE)
        assert run.returncode == 0, f"{line}\n{errors}"

    def replace(self, shown, own):
        self.own[shown] = lambda: own

    def copy(self, shown, pattern):
        """From what the last command printed."""
        self.own[shown] = lambda: re.search(pattern, self.output, re.MULTILINE)[1]

    def has_a_memory(self):
        self.type('mnemon-server remember "We ship on Tuesdays."')


def for_cli(reader):
    (reader.workspace / "src").mkdir()
    (reader.workspace / "src/retry.py").touch()
    (reader.workspace.parent / "home/.config/fish/completions").mkdir(parents=True)
    reader.copy("OPERATION", r"^([0-9a-f]{8,}) ")


def for_documents(reader):
    (reader.workspace / "scripts").mkdir()
    (reader.workspace / "scripts/release.sh").touch()
    (reader.workspace / "runbook.md").write_text("To roll back a release, deploy the last tag.")
    reader.copy("ID", r"^([0-9a-f-]{36}) ")


def for_guide(reader):
    for_cli(reader)
    (reader.workspace / "runbook.md").write_text("To roll back a release, deploy the last tag.")
    (reader.workspace / "CLAUDE.md").write_text("- Never edit generated files.")
    reader.copy("ID", r"^([0-9a-f-]{36}) ")


def has_an_agent(reader):
    (Path.home() / ".claude").mkdir()


def for_importing(reader):
    (reader.workspace / "notes").mkdir()
    (reader.workspace / "notes/kiln.md").write_text("The kiln builds every branch.")


def for_postgres(reader):
    reader.has_a_memory()
    ours = reader.fixture("cluster").settings(reader.fixture("database"))
    reader.stdin = ours.pop("password")
    reader.replace("host=db.example.org user=mira", " ".join(f"{k}={v}" for k, v in ours.items()))
    reader.copy("SPACE", r"(postgres-[\w-]+)")


def for_providers(reader):
    serve = reader.fixture("serve")
    reader.replace("http://127.0.0.1:8888", f"{serve(Hindsight()).endpoint} apiKey={KEY}")
    reader.replace("https://api.mem0.ai", serve(Platform()).endpoint)
    reader.fixture("monkeypatch").setenv("MEM0_API_KEY", KEY)


def for_supervision(reader):
    reader.has_a_memory()
    turn = Turn(reader.fixture("start")(supervision={"requireApproval": True}))
    turn.call("remember", content="Staging runs on Fridays.")
    reader.copy("HELD", r"^(\S*\d\S*) ")
    reader.replace("http://localhost:8080/v1", reader.fixture("task_model"))
    reader.replace("clients/python", str(REPOSITORY / "clients/python"))
    reader.stdin = "When do we ship?\n"


def for_workbench(reader):
    reader.replace("8700", str(free_port()))


PREPARE = {
    "README.md": has_an_agent,
    "README.zh-CN.md": has_an_agent,
    "backup.md": Reader.has_a_memory,
    "cli.md": for_cli,
    "documents.md": for_documents,
    "guide.md": for_guide,
    "importing.md": for_importing,
    "postgres.md": for_postgres,
    "providers.md": for_providers,
    "supervision.md": for_supervision,
    "workbench.md": for_workbench,
}


def commands_of(page):
    lines = "".join(blocks(page, "sh")).replace("\\\n", "").splitlines()
    return [line for line in lines if line and not UPKEEP.match(line)]


@pytest.fixture
def task_model():
    with serving(lambda request: says(answer="On Tuesdays.", citations=[])) as url:
        yield url


@pytest.fixture
def reader(request, cli, workspace, tmp_path, monkeypatch):
    save_settings()  # the default scope
    (tmp_path / "home").mkdir()
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    for name in HOST_VARIABLES:
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("BROWSER", "true")
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    return Reader(request, workspace)


@pytest.mark.parametrize("page", [*filter(commands_of, showing("sh"))], ids=name_of)
def test_the_commands_of_a_page_run(page, reader):
    commands = commands_of(page)
    if any(line.startswith("mnemon-server ui") for line in commands) and not STATIC.is_dir():
        pytest.skip("the workbench is not built")
    if prepare := PREPARE.get(page.name):
        prepare(reader)
    for line in commands:
        reader.type(line)
