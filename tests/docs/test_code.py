"""The programs and settings that the pages show."""

import json
import re
import shlex
import shutil
import subprocess
import sys
import tomllib
from itertools import filterfalse

import pytest

from tests.docs.pages import DOCS, REPOSITORY, blocks, name_of, showing
from tests.harness import PATIENCE
from tests.views.turn import Turn, update


def run(code, folder):
    done = subprocess.run(
        [sys.executable, "-"], input=code, cwd=folder, text=True, capture_output=True
    )
    assert done.returncode == 0, done.stderr


def is_of_a_plugin(code):
    return "mnemon_server.sdk" in code


@pytest.mark.parametrize("page", showing("python"), ids=name_of)
def test_the_examples_run(page, config, workspace):
    run("\n".join(filterfalse(is_of_a_plugin, blocks(page, "python"))), workspace)


def test_the_plugin_of_the_docs_passes_its_own_test(install, workspace, cli):
    text = (DOCS / "authors.md").read_text("utf-8")
    *module, test = filter(is_of_a_plugin, blocks("authors.md", "python"))
    project = tomllib.loads(*blocks("authors.md", "toml"))["project"]
    site = install(project["name"], project["entry-points"])
    (site / "glossary.py").write_text("\n".join(module))
    run(test, workspace)

    (enabling,) = re.findall(r"mnemon-server (settings set .*)", text.replace("\\\n", ""))
    cli(*shlex.split(enabling))
    assert "Glossary terms: 1." in cli("call", "view.compile", '{"sessionId":"s","turnId":"1"}')


def test_the_settings_in_the_docs_are_valid(example, server, workspace):
    (workspace / "docs" / "adr").mkdir(parents=True)
    (workspace / "docs" / "adr" / "1.md").write_text("Add the queue")
    views = {Turn(server).view["id"]}
    examples = blocks("plugins.md", "json") + blocks("settings.md", "json")
    for settings in examples:
        update(server, memoryView=None)
        update(server, **json.loads(settings))
        views.add(Turn(server).view["id"])
    assert len(views) == len(examples) + 1


@pytest.mark.skipif(not shutil.which("nvim"), reason="needs Neovim 0.11 or newer")
def test_the_lines_for_neovim_load_the_plugin(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    (lines,) = blocks("editors.md", "lua")
    (init := tmp_path / "init.lua").write_text(lines.replace("/path/to/mnemon-server", "."))
    check = "lua os.exit(vim.fn.exists(':Mnemon') == 2 and package.loaded.mnemon and 0 or 1)"
    command = ["nvim", "--clean", "--headless", "-u", init, "-c", check]
    subprocess.run(command, cwd=REPOSITORY, check=True, timeout=PATIENCE)


@pytest.mark.parametrize(("language", "parse"), [("json", json.loads), ("toml", tomllib.loads)])
def test_settings_for_other_programs_parse(language, parse):
    assert all(parse(block) for page in showing(language) for block in blocks(page, language))
