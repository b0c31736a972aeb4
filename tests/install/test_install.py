"""The last commit, installed as a user would install it, does its job outside the checkout.

Opt-in, since it downloads every dependency. Name the interpreters to try:

    MNEMON_TEST_PYTHONS="python3.11 /opt/py315/bin/python" uv run pytest -n0 -s tests/install
"""

import json
import os
import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path

import httpx
import pytest

CHECKOUT = Path(__file__).parents[2]
PYTHONS = os.environ.get("MNEMON_TEST_PYTHONS", "").split()
EXTRAS = "[mcp,ui,postgres]"
MOST_MIB = 269  # the smallest peer, with bytecode
FACT = "Releases leave on Tuesdays."
TURN = """
from mnemon_client import Client

with Client(workspace=".") as memory, memory.turn("chat", prompt="When do releases leave?") as turn:
    print(turn.wake.text)
    assert "Tuesdays" in turn.call("mnemon_recall", {"query": "releases"}).text
"""

pytestmark = [
    pytest.mark.skipif(not PYTHONS, reason="MNEMON_TEST_PYTHONS names no interpreter"),
    pytest.mark.parametrize("python", PYTHONS or [None]),
    pytest.mark.timeout(1800),
]


def run(*command, code=0, **options):
    done = subprocess.run(command, capture_output=True, encoding="utf-8", **options)
    assert done.returncode == code, done.stdout + done.stderr
    return done.stdout + done.stderr


class Installed:
    def __init__(self, environment):
        self.environment = environment
        scripts = environment / ("Scripts" if os.name == "nt" else "bin")
        self.python, self.program = scripts / "python", scripts / "mnemon-server"

    def __call__(self, *arguments, **options):
        return run(self.program, *arguments, **options)

    @contextmanager
    def running(self, *arguments):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        with subprocess.Popen([self.program, *arguments], **pipes) as process:
            try:
                yield process
            finally:
                process.terminate()

    def mib(self, but=frozenset()):
        paths = [path for path in self.environment.rglob("*") if but.isdisjoint(path.parts)]
        return sum(path.lstat().st_size for path in paths if path.is_file()) / 2**20


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sources")
    run("git", "clone", "--quiet", CHECKOUT, folder / "clone")
    run("uv", "build", "--out-dir", folder, folder / "clone")  # the wheel, from the sdist
    # The pip of Python 3.11 takes a URL only with a host.
    return {
        "wheel": next(folder.glob("*.whl")).as_uri(),
        "git": f"git+file://localhost{folder.as_posix()}/clone",
    }


@pytest.fixture
def install(python, sources, tmp_path, workspace, monkeypatch):
    monkeypatch.chdir(workspace)
    monkeypatch.setenv("UV_TOOL_DIR", str(tmp_path / "tools"))
    monkeypatch.setenv("UV_TOOL_BIN_DIR", str(tmp_path / "bin"))
    environment = tmp_path / "tools" / "mnemon-server"

    def install(installer, source, extras=""):
        wanted, installed = f"mnemon-server{extras} @ {sources[source]}", Installed(environment)
        if installer == "uv-tool":
            run("uv", "tool", "install", "--python", python, wanted)
        elif installer == "pip":
            run(python, "-m", "venv", environment)
            run(installed.python, "-m", "pip", "install", wanted)
        else:  # only what is named on the command line counts as a direct dependency
            run("uv", "venv", "--python", python, environment)
            declared = ["-r", CHECKOUT / "pyproject.toml", "--all-extras"]
            lowest = ["--resolution", "lowest-direct", "--only-binary", ":all:"]
            run("uv", "pip", "install", "--python", installed.python, *lowest, *declared, wanted)
        return installed

    yield install
    shutil.rmtree(environment, ignore_errors=True)


def check_the_main_job(server):
    assert "mnemon-data" in server("demo")
    server("remember", FACT)
    assert FACT in server("recall", "releases")
    assert FACT in run(server.python, "-c", TURN)
    server("documents", "create", "Runbook", input="---\ntags: [ops]\n---\nTag, then publish.")
    server("pack", "export", "all.age", "--encrypt", env=locked())
    server("pack", "import", "all.age", "--data-dir", "copy", env=locked())
    assert "Runbook" in server("documents", "search", "publish", "--data-dir", "copy")
    if run(server.python, "-c", "import sys; print(sys.version_info < (3, 15))") == "True\n":
        server("model", "download")
        assert FACT in server("recall", "which weekday is the release shipped?")
        assert "works" in server("model", "test")
    else:
        assert "Python 3.14" in server("status")


def locked():
    return os.environ | {"MNEMON_PACK_PASSPHRASE": "kiln"}


def check_the_extras(server, cluster):
    with server.running("mcp") as mcp:
        client = {"name": "test", "version": "1"}
        hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}
        recall = {"name": "mnemon_recall", "arguments": {"query": "releases"}}
        for message in (
            {"id": 1, "method": "initialize", "params": hello},
            {"method": "notifications/initialized"},
            {"id": 2, "method": "tools/call", "params": recall},
        ):
            print(json.dumps({"jsonrpc": "2.0"} | message), file=mcp.stdin, flush=True)
            reply = mcp.stdout.readline() if "id" in message else None
        assert FACT in reply
    with server.running("ui", "--no-open") as ui:
        link = ui.stdout.readline().strip()
        assert "<script" in httpx.get(link, follow_redirects=True, timeout=60, trust_env=False).text
    settings = (f"{key}={value}" for key, value in cluster.settings().items())
    server("providers", "configure", "postgres", *settings)
    name = f"Team {os.urandom(4).hex()}"  # the cases share the cluster
    space = json.loads(server("spaces", "create", name, "--provider", "postgres", "--json"))["id"]
    server("remember", "Otters swim", "--space", space)
    assert "Otters swim" in server("recall", "otters", "--space", space)


@pytest.mark.parametrize(("installer", "source"), [("pip", "wheel"), ("uv-tool", "git")])
def test_the_base_install_is_small_and_names_what_it_lacks(install, installer, source):
    server = install(installer, source)
    size = server.mib(but={"pip", "setuptools", "pkg_resources"})
    print(f"{installer}: {size:.1f} MiB")  # pip compiles bytecode, and uv does not
    assert size <= MOST_MIB
    check_the_main_job(server)
    assert '".[mcp]"' in server("mcp", code=1)
    assert '".[ui]"' in server("ui", code=1)
    team = f"host={server.environment}", "user=mira"
    assert '".[postgres]"' in server("providers", "configure", "postgres", *team, code=1)


@pytest.mark.parametrize(
    ("installer", "source"), [("pip", "git"), ("uv-tool", "wheel"), ("lowest", "wheel")]
)
def test_an_install_with_the_extras_runs_them(install, installer, source, cluster):
    server = install(installer, source, EXTRAS)
    check_the_main_job(server)
    check_the_extras(server, cluster)
