"""Runtime memory."""

import re
from typing import Any

import click

from mnemon_protocol import runtime
from mnemon_server.cli import arguments, output
from mnemon_server.cli.arguments import TEXT, one_of
from mnemon_server.cli.invocation import Invocation, invoked
from mnemon_server.rpc.labels import in_layer

_target = click.option(
    "--target",
    type=one_of(runtime.Target),
    default="memory",
    show_default=True,
    help="user: who the user is. memory: project facts.",
)
_entry = arguments.options(
    click.argument("content", metavar="TEXT", type=TEXT),
    _target,
    click.option("--importance", type=one_of(runtime.Importance), help="low overflows first."),
    arguments.branches,
    arguments.everywhere,
    click.option("--pin/--unpin", "pinned", default=None, help="A pinned entry never overflows."),
)
_which = arguments.options(
    click.argument("entry", metavar="ENTRY"),
    click.option("--version", help="Refuse if the entry has changed since `list` showed this."),
    arguments.layer,
)
_ID = re.compile("entry-[0-9a-f]{20}")


def _named(run: Invocation, entry: str, target: str, **fields: Any) -> dict[str, Any]:
    """The params that name ENTRY, which is an id or a text. An id implies its target."""
    if not _ID.fullmatch(entry):
        return fields | {"old_text": entry, "target": target}
    targets = {each.id: each.target for each in run.call(runtime.LIST).entries}
    return fields | {"id": entry, "target": targets.get(entry, target)}


def _report(result: runtime.RuntimeResult) -> None:
    action = "Already there" if result.action == "skipped" else result.action.capitalize()
    output.say(f"{action}{in_layer(result.layer)}. {_used(result.usage)}.")
    if result.archived:
        output.heading(f"Moved to {result.archived_to or 'the local archive'} to make room:")
        output.say("\n".join(result.archived))


def _used(usage: runtime.Usage) -> str:
    return f"{usage.used:,} of {usage.limit:,} bytes used"


def _row(entry: runtime.Entry) -> tuple[object, ...]:
    importance = f"{entry.importance}, pinned" if entry.pinned else entry.importance
    target = f"{entry.target} ({entry.layer})" if entry.layer else entry.target
    return entry.id, entry.version, target, importance, entry.branches or "all", entry.content


@click.group("runtime")
def group() -> None:
    """Edit the short entries that every turn sees."""


@group.command("list")
@invoked
def list_entries(run: Invocation) -> None:
    """List the entries and the room they use.

    \b
    Example:
      mnemon-server runtime list
    """

    def render(found: runtime.RuntimeList) -> None:
        headings = ["ID", "VERSION", "TARGET", "IMPORTANCE", "BRANCHES", "ENTRY"]
        output.table(headings, [_row(entry) for entry in found.entries], empty="No entry yet.")
        output.note("; ".join(f"{name}: {_used(usage)}" for name, usage in found.usage.items()))

    run.show(run.call(runtime.LIST), render)


@group.command()
@_entry
@invoked
def add(run: Invocation, **fields: Any) -> None:
    """Add an entry.

    \b
    Examples:
      mnemon-server runtime add "Tests run with uv run pytest."
      mnemon-server runtime add --target user "Prefers short answers."
    """
    run.show(run.call(runtime.ADD, **fields), _report)


@group.command()
@_which
@_entry
@invoked
def replace(run: Invocation, **fields: Any) -> None:
    """Rewrite an entry. ENTRY is its id, its text or a part of that.

    \b
    Example:
      mnemon-server runtime replace "uv run pytest" "Tests run with make check."
    """
    run.show(run.call(runtime.REPLACE, **_named(run, **fields)), _report)


@group.command()
@_which
@_target
@click.option("--off", is_flag=True, help="Unpin it.")
@invoked
def pin(run: Invocation, off: bool, **fields: Any) -> None:
    """Keep an entry from overflowing. ENTRY is its id, its text or a part of that.

    \b
    Example:
      mnemon-server runtime pin "make check"
    """
    run.show(run.call(runtime.PIN, **_named(run, **fields), pinned=not off), _report)


@group.command()
@_which
@_target
@arguments.erase
@invoked
def remove(run: Invocation, **fields: Any) -> None:
    """Remove an entry. ENTRY is its id, its text or, without --erase, a part of that.

    \b
    Example:
      mnemon-server runtime remove "make check"
    """
    run.show(run.call(runtime.REMOVE, **_named(run, **fields)), _report)
