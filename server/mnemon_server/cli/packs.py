"""Backing up a root, and bringing a backup in."""

import os
from pathlib import Path
from typing import Any

import click

from mnemon_protocol.base import Method
from mnemon_protocol.errors import InvalidPack
from mnemon_protocol.packs import (
    EXPORT,
    IMPORT,
    PREVIEW,
    Component,
    ExportedPack,
    ImportPackParams,
    PackFormat,
    PackImport,
    RecordCounts,
)
from mnemon_server.cli import arguments, output
from mnemon_server.cli.invocation import Invocation, invoked
from mnemon_server.storage.workspace import Workspace

PASSPHRASE_VARIABLE = "MNEMON_PACK_PASSPHRASE"
"""No option takes the passphrase, since other users can read a command line."""

_OUTCOMES = ("added", "updated", "copied", "removed", "skipped")

_components = click.option(
    "--only", "components", multiple=True, type=arguments.one_of(Component), help="Repeatable."
)
_incoming = arguments.options(
    click.argument("path", type=click.Path(dir_okay=False)),
    click.option("--replace", is_flag=True, help="Back up, then also remove what it lacks."),
    _components,
    arguments.project,
    click.option("--max-bytes", type=int, help="How far the Pack may expand."),
)


@click.group()
def pack() -> None:
    """Back up all memory as one file, or bring such a file in."""


@pack.command("export")
@click.argument("path", type=click.Path(), required=False)
@click.option("--format", type=arguments.one_of(PackFormat), help="zip is for dsh-mnemon.")
@_components
@arguments.project
@click.option("--encrypt", is_flag=True, help=f"With a passphrase.  [env: {PASSPHRASE_VARIABLE}]")
@click.option("--overwrite", is_flag=True, help="Replace a file that exists.")
@invoked
def export(run: Invocation, path: str | None, encrypt: bool, **fields: Any) -> None:
    """Save all memory to PATH, or to a dated file if PATH is a folder.

    With no PATH it is saved in the current folder, or in your home if that is in a repository.

    \b
    Examples:
      mnemon-server pack export ~/backups --encrypt
      mnemon-server pack export for-dsh.zip
    """

    def render(result: ExportedPack) -> None:
        rows = [(each.component, each.items, each.files, each.bytes) for each in result.summary]
        output.table(["COMPONENT", "ITEMS", "FILES", "BYTES"], rows, empty="")
        output.say(f"Saved {result.path}{_with(result.projects)}.")

    if path is None:  # in a repository, the next `git add .` would publish every project's memory
        path = str(Path.home()) if Workspace.at(".").project_checkout() else "."
    passphrase = _passphrase(confirmed=True) if encrypt else None
    result = run.call(EXPORT, path=arguments.absolute(path), passphrase=passphrase, **fields)
    run.show(result, render)


@pack.command()
@_incoming
@invoked
def preview(run: Invocation, **fields: Any) -> None:
    """Check a Pack and show what importing it would do.

    \b
    Example:
      mnemon-server pack preview backup.tar.zst --replace
    """
    _bring_in(run, PREVIEW, **fields)


@pack.command("import")
@_incoming
@invoked
def import_pack(run: Invocation, **fields: Any) -> None:
    """Merge a Pack in. One that names no project goes to this one.

    \b
    Example:
      mnemon-server pack import backup.tar.zst
    """
    _bring_in(run, IMPORT, **fields)


def _bring_in(
    run: Invocation,
    method: Method[ImportPackParams, PackImport],
    path: str,
    replace: bool,
    **fields: Any,
) -> None:
    def render(result: PackImport) -> None:
        rows = [(name, *dict(getattr(result, name)).values()) for name in _OUTCOMES]
        output.table(["", *map(str.upper, RecordCounts.model_fields)], rows, empty="")
        if result.projects:
            output.say(f"Into: {', '.join(result.projects)}")
        for content in result.archived:
            output.say(f"Archived for lack of room: {content}")
        if result.backup:
            output.say(f"The root as it was is saved in {result.backup}.")
        if result.operation_id:
            output.say(f"To take it back: mnemon-server undo {result.operation_id}")
        else:
            output.say("Nothing was changed.")

    fields |= {"path": arguments.absolute(path), "mode": "replace" if replace else "merge"}
    try:
        result = run.call(method, **fields)
    except InvalidPack as refusal:
        if not refusal.facts.get("encrypted"):
            raise
        result = run.call(method, passphrase=_passphrase(confirmed=False), **fields)
    run.show(result, render)


def _with(projects: list[str] | None) -> str:
    return f", with {', '.join(projects)}" if projects else ""


def _passphrase(*, confirmed: bool) -> str:
    return os.environ.get(PASSPHRASE_VARIABLE) or str(
        click.prompt("Passphrase", hide_input=True, confirmation_prompt=confirmed, err=True)
    )
