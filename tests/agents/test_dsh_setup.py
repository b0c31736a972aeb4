import json
from pathlib import Path

import pytest
import yaml

from mnemon_server import agents
from mnemon_server.agents.dsh import DshPlugin

BUILT = Path(agents.__file__).with_name("static").is_dir()
pytestmark = pytest.mark.skipif(not BUILT, reason="it needs `npm run build -w dsh` in clients/")

PLUGIN = DshPlugin(Path(), ["python"], ["--data-dir", '/it\'s "茶": #1'], hooked=True)
THEIRS = "# mine\n- id: tools\n  config:\n    mode: !!js process.env.MODE # why\n"


def load(text):
    return yaml.load(text, yaml.BaseLoader)


@pytest.mark.parametrize(
    "text", ["[]\n", "# none\n[]\n", THEIRS, THEIRS.replace("\n", "\r\n"), "---\n  - id: a\n"]
)
def test_the_row_comes_and_goes_and_every_other_byte_stays(text):
    added = PLUGIN.added(text)

    *others, ours = load(added)
    assert others == load(text)
    assert ours["insert"][0]["config"]["dataDir"] == PLUGIN.options[1]
    assert PLUGIN.added(added) == added
    assert PLUGIN.removed(added) == text


def test_a_row_that_was_reformatted_is_still_ours():
    block = yaml.dump(load(PLUGIN.added("")))

    assert PLUGIN.removed(block + THEIRS) == THEIRS
    assert PLUGIN.added(block + THEIRS) == PLUGIN.added("") + THEIRS


@pytest.mark.parametrize("text", ["[{id: a}]", "id: a", "- id: a\n...\n", "- 'a"])
def test_a_file_that_cannot_be_edited_is_left_with_the_row_to_add(text, run, home):
    (home / ".dsh").mkdir()
    (home / ".dsh/cordis.patch.yml").write_text(text)

    done = run("setup", "dsh")

    assert done.returncode and "- {insert: " in done.stderr
    assert (home / ".dsh/cordis.patch.yml").read_text() == text


def test_setup_works_before_dsh_is_installed_and_doctor_runs_its_command(run, home, root):
    patch = home / ".dsh/cordis.patch.yml"

    def connections():
        return json.loads(run("doctor", "--json").stdout)["agents"]

    assert "Conversations will be kept" in run("setup", "dsh", "--data-dir", root).stderr
    assert connections() == [{"host": "dsh", "tools": True, "hooks": True}]
    patch.write_text(patch.read_text().replace('"mnemon_server"', '"gone"'))
    assert connections() == [{"host": "dsh", "tools": False, "hooks": False}]
    assert run("setup", "dsh", "--remove").returncode == 0
    assert patch.read_text() == "[]\n"
