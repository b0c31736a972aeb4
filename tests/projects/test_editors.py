import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.harness import COMMAND
from tests.projects.conftest import everything

HERE = Path(__file__).parent


@pytest.mark.skipif(not shutil.which("nvim"), reason="needs Neovim 0.11 or newer")
def test_neovim_saves_to_and_opens_from_the_personal_layer(open_in, shop, blog, tmp_path):
    there = open_in(blog)
    there.call("documents.create", title="Habits", content="Rebase first.", everywhere=True)
    given = {"plugin": str(HERE.parents[1] / "clients" / "neovim"), "cmd": COMMAND}

    done = subprocess.run(
        ["nvim", "--clean", "--headless", "-l", HERE / "neovim_layers.lua", json.dumps(given)],
        cwd=shop,
        env=os.environ | {"XDG_STATE_HOME": str(tmp_path / "state")},
        capture_output=True,
        text=True,
    )

    assert done.stdout.startswith("[personal] Habits"), done.stderr
    assert "Rebase first." in done.stdout
    assert everything(there) == {"Habits": "personal", "I sign commits": "personal"}
