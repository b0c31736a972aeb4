import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.docs.pages import blocks
from tests.harness import COMMAND

CLIENTS = Path(__file__).parents[2] / "clients"
MODULES = CLIENTS / "node_modules"


def succeed(*command, cwd, env=()):
    done = subprocess.run(
        command, cwd=cwd, env=os.environ | dict(env), capture_output=True, encoding="utf-8"
    )
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.skipif(not MODULES.is_dir(), reason="it needs `npm ci` in clients/")
def test_the_packed_client_compiles_and_passes_its_tests_outside_the_checkout(
    tmp_path, monkeypatch
):
    monkeypatch.setenv("npm_config_update_notifier", "false")
    npm, app = shutil.which("npm"), tmp_path / "app"
    app.mkdir()
    (app / "package.json").write_text('{"type": "module"}')
    shutil.copy(CLIENTS / "typescript/test/client.test.ts", app)
    (app / "manual.ts").write_text(*blocks("clients.md", "ts"))
    # Its dependency is packed too, so that the install needs no network.
    succeed(npm, "pack", CLIENTS / "typescript", cwd=app)
    succeed(npm, "pack", "--ignore-scripts", MODULES / "vscode-jsonrpc", cwd=app)
    succeed(npm, "install", "--offline", "--no-audit", *app.glob("*.tgz"), cwd=app)

    strictly = ["--strict", "--module", "nodenext", "--target", "es2023", "--types", "node"]
    types = ["--typeRoots", MODULES / "@types"]
    succeed(
        "node",
        MODULES / "typescript/bin/tsc",
        *strictly,
        *types,
        "client.test.ts",
        "manual.ts",
        cwd=app,
    )
    succeed("node", "client.test.js", cwd=app, env={"SERVER_COMMAND": json.dumps(COMMAND)})

    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    succeed("node", "manual.js", cwd=app, env={"HF_HUB_OFFLINE": "1"})
