"""The sweep is too slow for every run, so this only reads which cases its scenes name."""

import ast
import inspect

from mnemon_server.cli.registry import program
from tests.bench.sweep import PARTS
from tests.bench.sweeping import commands
from tests.bench.sweeping.coverage import commands_of, left_out


def cases_in(scene):
    """What a call is given first, and what a loop goes through. A note after a colon may vary."""
    for node in ast.walk(ast.parse(inspect.getsource(scene))):
        if isinstance(node, ast.For):
            yield from strings_in(node.iter)
        elif isinstance(node, ast.Call) and isinstance(node.func, ast.Name) and node.args:
            yield from strings_in(node.args[0])


def strings_in(node):
    values = (each.value for each in ast.walk(node) if isinstance(each, ast.Constant))
    return (value for value in values if isinstance(value, str))


def named_by(parts):
    scenes = ((part.front, scene) for part in parts for scene in part.scenes)
    return {(front, case) for front, scene in scenes for case in cases_in(scene)}


def test_every_method_command_and_hook_event_has_a_scene():
    assert left_out(named_by(PARTS)) == []


def test_a_part_that_is_dropped_is_noticed():
    missing = left_out(named_by(part for part in PARTS if part.front == "stdio"))

    assert {("command", "sync"), ("command", "sessions keep"), ("hook", "edit")} <= set(missing)


def test_only_commands_that_exist_are_excused():
    assert commands.EXCUSED.keys() <= set(commands_of(program))
