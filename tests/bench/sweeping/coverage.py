"""What the sweep must time."""

from typing import get_args

import click

from mnemon_protocol.table import all_methods
from mnemon_server.agents.dialects import Kind
from mnemon_server.cli.registry import program
from tests.bench.sweeping.commands import EXCUSED


def commands_of(group):
    for name in group.commands:
        command = group.commands[name]
        if isinstance(command, click.Group):
            yield from (f"{name} {each}" for each in commands_of(command))
        if not isinstance(command, click.Group) or command.invoke_without_command:
            yield name


def left_out(cases):
    """Given the front and the case of all that is timed."""
    wanted = {("stdio", method.name) for method in all_methods()}
    wanted |= {("command", name) for name in commands_of(program) if name not in EXCUSED}
    wanted |= {(front, kind) for front in ("hook", "lone hook") for kind in get_args(Kind)}
    return sorted(wanted - {(front, case.partition(":")[0]) for front, case in cases})
