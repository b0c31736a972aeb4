"""Arguments and options that several commands take."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any, TypeVar, get_args

import click

from mnemon_protocol.base import LayerName
from mnemon_protocol.errors import InvalidParams, TooLarge
from mnemon_protocol.framing import MAX_FRAME_BYTES

F = TypeVar("F", bound=Callable[..., Any])
Decorator = Callable[[F], F]


def absolute(path: str) -> str:
    """The absolute path. It keeps a final slash, which says that a folder is meant."""
    return os.path.join(Path.cwd(), path)  # noqa: PTH118


def read_text(file: IO[bytes]) -> str:
    data = file.read(MAX_FRAME_BYTES + 1)
    if len(data) > MAX_FRAME_BYTES:
        raise TooLarge(f"{file.name} is larger than 64 MiB.", limit=MAX_FRAME_BYTES)
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise InvalidParams(f"{file.name} is not UTF-8 at byte {error.start}.") from None


def _text(value: str) -> str:
    try:
        return read_text(click.open_file("-", "rb")).strip() if value == "-" else value
    except (TooLarge, InvalidParams) as error:
        raise click.BadParameter(str(error)) from None


TEXT = click.types.FuncParamType(_text)
"""Text as it is given, or stdin for `-`."""


def one_of(literal: object) -> click.Choice[str]:
    return click.Choice(get_args(literal))


def options(*decorators: Decorator[Any]) -> Callable[[F], F]:
    def apply(command: F) -> F:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return apply


space = click.option("--space", "space_id", metavar="ID", help="The space, if several are active.")
everywhere = click.option(
    "--everywhere", is_flag=True, default=None, help="For all your projects, not only this one."
)
layer = click.option("--layer", type=one_of(LayerName), help="Only this layer.")
all_projects = click.option(
    "--all-projects", is_flag=True, default=None, help="In every project, not only this one."
)
project = click.option("--project", metavar="PROJECT", help="Only this project, or `personal`.")
erase = click.option("--erase", is_flag=True, help="Remove its text everywhere, beyond undo.")
limit = click.option("-n", "--limit", type=int, help="Show at most this many.")
cursor = click.option("--cursor", help="Go on from the page before.")
paged = options(limit, cursor)
branches = click.option(
    "--branch", "branches", multiple=True, help="Offer it only on this git branch. Repeatable."
)
source_paths = click.option(
    "--cite",
    "source_paths",
    multiple=True,
    type=click.Path(),
    help="A workspace file that it rests on; a change there marks it stale. Repeatable.",
)
