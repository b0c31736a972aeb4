"""`update`, from a git URL on this disk. It installs for real, so it is opt-in."""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).parents[2]
PYTHONS = os.environ.get("MNEMON_TEST_PYTHONS", "").split()

pytestmark = [
    pytest.mark.skipif(not PYTHONS, reason="MNEMON_TEST_PYTHONS names no interpreter"),
    pytest.mark.timeout(1800),
]


def run(*command):
    return subprocess.check_output(command, encoding="utf-8")


@pytest.mark.parametrize("installer", ["uv tool", "uv pip", "pip"])
def test_update_takes_the_newest_commit_and_keeps_the_extras(installer, tmp_path, monkeypatch):
    monkeypatch.setenv("UV_TOOL_DIR", str(tmp_path / "tools"))
    monkeypatch.setenv("UV_TOOL_BIN_DIR", str(tmp_path / "bin"))
    monkeypatch.chdir(tmp_path)
    origin, environment = tmp_path / "origin", tmp_path / "tools" / "mnemon-server"
    python, program = environment / "bin/python", environment / "bin/mnemon-server"
    run("git", "clone", "--quiet", CHECKOUT, origin)
    wanted = f"mnemon-server[mcp] @ git+{origin.as_uri()}"
    if installer == "uv tool":
        run("uv", "tool", "install", "--python", PYTHONS[0], wanted)
    elif installer == "uv pip":
        run("uv", "venv", "--python", PYTHONS[0], environment)
        run("uv", "pip", "install", "--python", python, wanted)
    else:
        run(PYTHONS[0], "-m", "venv", environment)
        for step in (f"git+{origin.as_uri()}", "mnemon-server[mcp]"):  # older pips need two
            run(python, "-m", "pip", "install", "--no-compile", step)
    installed = run(program, "--version").split()[-1]
    assert "up to date" in run(program, "update")

    source = origin / "protocol/mnemon_protocol/__init__.py"
    source.write_text(re.sub('__version__ = ".*"', '__version__ = "99.0.0"', source.read_text()))
    identity = ["-c", "user.name=t", "-c", "user.email=t@example.com"]
    run("git", "-C", origin, *identity, "commit", "--quiet", "--all", "--message", "Release")

    shown = json.loads(run(program, "update", "--dry-run", "--json"))
    assert (shown["installed"]["number"], shown["available"]["number"]) == (installed, "99.0.0")
    assert installed in run(program, "--version")

    said = run(program, "update")
    assert installed in said
    assert "99.0.0" in said
    assert "99.0.0" in run(program, "--version")
    assert "up to date" in run(program, "update")
    run(python, "-c", "import mcp")
