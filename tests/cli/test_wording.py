"""A message on the command line names what can be typed there."""

import ast
import re
from pathlib import Path

import click

from mnemon_protocol.table import all_methods
from mnemon_server.cli.registry import program
from mnemon_server.cli.wording import for_shell

SERVER = Path(__file__).parents[2] / "server" / "mnemon_server"
ONLY_FOR_HARNESSES = {"view.compile", "view.release", "turn.end", "turns.list"}


def sentences():
    for path in SERVER.rglob("*.py"):
        tree = ast.parse(path.read_text(encoding="utf-8"))
        docstrings = {node.value for node in ast.walk(tree) if isinstance(node, ast.Expr)}
        for node in ast.walk(tree):
            if isinstance(node, ast.Constant) and node not in docstrings:
                text = str(node.value)
                if text.count(" ") > 1 and "\n" not in text:
                    yield text


def test_each_method_that_a_message_names_becomes_a_command_that_exists():
    methods = {method.name for method in all_methods() if "." in method.name} - ONLY_FOR_HARNESSES
    naming = [text for text in sentences() if methods & set(re.findall(r"\w+\.\w+", text))]
    assert len(naming) > 10
    with click.Context(program.commands["status"]):
        for text in map(for_shell, naming):
            assert not methods & set(re.findall(r"\w+\.\w+", text)), text
            for noun, verb in re.findall(r"`mnemon-server (\w+) ?(\w*)`", text):
                command = program.commands[noun]
                assert verb in command.commands if verb else command


def test_refusals_name_commands_and_options_but_json_keeps_the_protocol(cli):
    def error(*arguments):
        return cli.run(*arguments).stderr.decode()

    assert "`mnemon-server history` shows what can be undone" in error("undo", "nothing")
    assert "history.list shows" in error("undo", "nothing", "--json")
    assert "Error: --cite: there is no file" in error("remember", "No.", "--cite", "spaces.list")
    assert "Error: --limit: " in error("recall", "boats", "-n", "0")
    missing = error("runtime", "remove", "nothing")
    assert "contains ENTRY" in missing and "`mnemon-server runtime list`" in missing
