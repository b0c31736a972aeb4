"""The commands of `mnemon-server`. A module loads only when one of its commands is asked for."""

import sys
from collections import UserDict
from contextlib import suppress
from importlib import import_module
from io import TextIOWrapper
from typing import Any, NoReturn

import click

from mnemon_protocol import __version__
from mnemon_server.host.ending import exit_at_once

PROGRAM = "mnemon-server"

COMMANDS: dict[str, tuple[str, ...]] = {
    "demo": ("demo",),
    "memories": ("remember", "recall", "forget", "related", "link", "review", "memories"),
    "search": ("search",),
    "projects": ("projects", "move"),
    "spaces": ("spaces",),
    "providers": ("providers",),
    "runtime": ("runtime",),
    "documents": ("documents",),
    "sessions": ("learn", "sessions", "commits"),
    "history": ("history", "undo"),
    "supervised": ("ask", "agent"),
    "settings": ("settings",),
    "packs": ("pack",),
    "sync": ("sync",),
    "health": ("status", "doctor", "model"),
    "transfer": ("import", "export"),
    "agents": ("setup", "mcp", "hook"),
    "update": ("update",),
    "ui": ("ui",),
    "scripting": ("call", "completion"),
}
"""Each module of this package, with the click commands that it defines under these names."""


class _LazyCommands(UserDict[str, Any]):
    """Maps each command's name to its module, which is imported when the command is looked up."""

    def __getitem__(self, name: str) -> click.Command:
        module = import_module(f"mnemon_server.cli.{self.data[name]}")
        commands = (value for value in vars(module).values() if isinstance(value, click.Command))
        return next(command for command in commands if command.name == name)


@click.group(
    commands=_LazyCommands({name: module for module, names in COMMANDS.items() for name in names}),
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(__version__, prog_name=PROGRAM)
def program() -> None:
    """Local-first memory for AI agents.

    With no arguments, or with --stdio, it serves JSON-RPC to a harness or an editor.

    \b
    Examples:
      mnemon-server demo
      mnemon-server remember "Releases leave on Tuesdays."
      mnemon-server recall "when do we ship?"
    """


def run() -> NoReturn:
    code = 0
    for stream in (sys.stdout, sys.stderr):
        # Windows gives a pipe its legacy code page, in which most of the world's text is lost.
        if isinstance(stream, TextIOWrapper) and not stream.isatty():
            stream.reconfigure(encoding="utf-8", errors=stream.errors)
    try:
        # On Windows, click would expand `*`, `~` and `$NAME` inside a text to remember.
        program.main(prog_name=PROGRAM, windows_expand_args=False)
    except SystemExit as end:
        code = int(end.code or 0)
    with suppress(BrokenPipeError):
        sys.stdout.flush()
    sys.stderr.flush()
    # Every store is closed. Tearing down the interpreter would add a tenth to a command's time,
    # and can abort it while a background thread is inside the model.
    exit_at_once(code)
