import os
import subprocess

import pytest

from tests.harness import COMMAND, HOST_VARIABLES, PATIENCE, save_settings


@pytest.fixture(autouse=True)
def home(scratch_user, tmp_path, monkeypatch):
    """A scratch home folder, whose settings turn embeddings off."""
    save_settings()
    (tmp_path / "home").mkdir()
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(tmp_path / "home"))
    for variable in HOST_VARIABLES:
        monkeypatch.delenv(variable, raising=False)
    return tmp_path / "home"


@pytest.fixture
def run(workspace):
    def run_command(*arguments, input=""):
        return subprocess.run(
            [*COMMAND, *map(str, arguments)],
            input=input,
            cwd=workspace,
            capture_output=True,
            encoding="utf-8",
            timeout=PATIENCE,
        )

    return run_command


@pytest.fixture
def connect(root, workspace):
    """`async with connect() as agent`: the SDK's client, on `mnemon-server mcp`."""
    mcp = pytest.importorskip("mcp")

    def client(*options, mode="auto"):
        arguments = [*COMMAND[1:], "mcp", "--data-dir", str(root), *options]
        server = mcp.StdioServerParameters(
            command=COMMAND[0], args=arguments, env=dict(os.environ), cwd=workspace
        )
        name = mcp.types.Implementation(name="some-agent", version="1")
        return mcp.Client(server, mode=mode, client_info=name)

    return client
