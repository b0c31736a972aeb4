"""The user's settings."""

import json
from collections.abc import Iterator
from contextlib import suppress

import click
from pydantic import JsonValue

from mnemon_protocol.settings import GET, UPDATE, SettingsState
from mnemon_server.cli import output
from mnemon_server.cli.arguments import TEXT
from mnemon_server.cli.invocation import Invocation, invoked


def _flattened(values: dict[str, JsonValue], prefix: str = "") -> Iterator[tuple[str, str]]:
    for key, value in values.items():
        if isinstance(value, dict) and value:
            yield from _flattened(value, f"{prefix}{key}.")
        else:
            yield prefix + key, json.dumps(value, ensure_ascii=False)


def _parsed(text: str) -> JsonValue:
    value: JsonValue = text
    with suppress(ValueError, RecursionError):
        value = json.loads(text)
    return value


def _save(run: Invocation, values: dict[str, JsonValue]) -> None:
    patch: dict[str, JsonValue] = {}
    for key, value in values.items():
        *parents, name = key.split(".")
        section = patch
        for parent in parents:
            if not isinstance(inner := section.get(parent), dict):
                inner = section[parent] = {}
            section = inner
        section[name] = value
    state = run.call(UPDATE, revision=run.call(GET).revision, settings=patch)
    run.tell(state, f"Saved in {state.path}.")


@click.group("settings")
def group() -> None:
    """Show and change the user's settings."""


@group.command("list")
@invoked
def list_settings(run: Invocation) -> None:
    """Show the settings in force.

    \b
    Example:
      mnemon-server settings list
    """

    def render(state: SettingsState) -> None:
        output.fields(dict(_flattened(state.settings)) | dict.fromkeys(state.secrets, "(hidden)"))
        output.note(f"Changes are saved in {state.path}.")

    run.show(run.call(GET), render)


@group.command("set")
@click.argument("key")
@click.argument("text", metavar="VALUE", type=TEXT)
@click.argument("more", metavar="[KEY VALUE]...", type=TEXT, nargs=-1)
@invoked
def set_setting(run: Invocation, key: str, text: str, more: tuple[str, ...]) -> None:
    """Save a setting. VALUE is JSON, or else text; - reads it from stdin.

    Several are saved together, or not at all. A plugin and the config that it requires need that.

    \b
    Examples:
      mnemon-server settings set storageScope workspace
      mnemon-server settings set runtimeMemory.memoryLimitBytes 20000
    """
    if len(more) % 2:
        raise click.UsageError("The last KEY has no VALUE. Put quotes around a value with spaces.")
    texts = {key: text} | dict(zip(more[::2], more[1::2], strict=True))
    _save(run, {name: _parsed(each) for name, each in texts.items()})


@group.command()
@click.argument("key")
@invoked
def unset(run: Invocation, key: str) -> None:
    """Return a setting to its default.

    \b
    Example:
      mnemon-server settings unset storageScope
    """
    _save(run, {key: None})
