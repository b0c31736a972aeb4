import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.harness import COMMAND

HERE = Path(__file__).parent

pytestmark = pytest.mark.skipif(not shutil.which("nvim"), reason="needs Neovim 0.11 or newer")


def test_neovim_and_an_agent_see_each_others_writes(server, root, workspace, tmp_path):
    (workspace / "holds.py").write_text(
        "x = '🦀'; HOLD_MINUTES = 10\n# Renewed on payment.\n", "utf-8"
    )
    server.call("remember", content="HOLD_MINUTES is agreed with the harbour.")
    server.call("remember", content="An obsolete note.")
    runbook = server.call("documents.create", title="Runbook", content="Drain the queue.")
    given = {
        "plugin": str(HERE.parents[1] / "clients" / "neovim"),
        "cmd": COMMAND,
        "settings": {"dataDir": str(root), "embedding": {"enabled": False}},
    }
    done = subprocess.run(
        ["nvim", "--clean", "--headless", "-l", HERE / "neovim_session.lua", json.dumps(given)],
        cwd=workspace,
        env=os.environ | {"XDG_STATE_HOME": str(tmp_path / "state")},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert {m["content"]: m.get("sourcePaths") for m in server.call("memories.list")["items"]} == {
        "HOLD_MINUTES is agreed with the harbour.": None,
        "Ferries leave at noon | 雪 %s.": None,
        "# Renewed on payment.": ["holds.py"],
        "# Void after a storm.": ["holds.py"],
    }
    edited = server.call("documents.get", id=runbook["id"])
    assert (edited["content"].strip(), edited["revision"]) == ("Pause the queue.", 2)
