import compileall
import os
import shutil
from pathlib import Path

import pytest
from huggingface_hub.constants import HF_HOME
from hypothesis import settings

from tests.harness import Server
from tests.sessions.transcripts import variables_for

FIXTURES = Path(__file__).parent / "fixtures"

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--slow", action="store_true", help="also run the long seeded and kill tests")


def pytest_runtest_setup(item):
    if item.get_closest_marker("slow") and not item.config.getoption("--slow"):
        pytest.skip("opt in with --slow")


def pytest_sessionstart():
    """Tests start many servers; under PYTHONDONTWRITEBYTECODE each would compile anew."""
    for package in ("protocol", "server", "clients/python"):
        compileall.compile_dir(Path(__file__).parents[1] / package, quiet=1)


def pytest_xdist_auto_num_workers():
    """One more than the cores, since tests spend a third of their time waiting."""
    return (os.cpu_count() or 1) + 1


@pytest.fixture(autouse=True)
def scratch_user(tmp_path, monkeypatch):
    """No test, and no process that it starts, can reach the real root or settings."""
    monkeypatch.setenv("MNEMON_DATA_DIR", str(tmp_path / "global-root"))
    monkeypatch.setenv("MNEMON_SERVER_CONFIG", str(tmp_path / "config" / "settings.json"))
    monkeypatch.setenv("MNEMON_SERVER_DEBUG", "1")
    monkeypatch.delenv("MNEMON_STORE", raising=False)


@pytest.fixture
def scratch_home(tmp_path, monkeypatch):
    """For whatever may look for agents' settings and transcripts. The model's cache stays."""
    monkeypatch.setenv("HF_HOME", HF_HOME)
    for name, value in variables_for(tmp_path / "user-home").items():
        monkeypatch.setenv(name, value)
    monkeypatch.delenv("XDG_CONFIG_HOME", raising=False)


@pytest.fixture
def root(tmp_path):
    return tmp_path / "root"


@pytest.fixture
def workspace(tmp_path):
    (tmp_path / "workspace").mkdir()
    return tmp_path / "workspace"


@pytest.fixture
def go_root(root):
    """`root`, holding a copy of what the Go program wrote."""
    return shutil.copytree(FIXTURES / "mnemon-root", root, dirs_exist_ok=True)


@pytest.fixture
def dsh_root(root):
    """`root`, holding a copy of what dsh-mnemon wrote."""
    return shutil.copytree(FIXTURES / "dsh-root", root, dirs_exist_ok=True)


@pytest.fixture
def start(root, workspace):
    """Starts servers on `root`: `start(writeEnabled=False)`. Embeddings are off by default."""
    servers = []

    def start_server(
        workspace=workspace, *, name="test", env=(), answers=(), capabilities=(), **options
    ):
        options = {"dataDir": str(root), "embedding": {"enabled": False}} | options
        client = {"name": name, "answers": answers, "capabilities": dict(capabilities)}
        servers.append(Server(options, workspace, env=env, **client))
        return servers[-1]

    yield start_server
    for server in servers:
        server.stop()


@pytest.fixture
def server(start):
    return start()
