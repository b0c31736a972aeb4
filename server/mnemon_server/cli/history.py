"""What changed, and taking it back."""

from typing import Any

import click

from mnemon_protocol.base import Tier
from mnemon_protocol.history import LIST, UNDO, Change, HistoryItem, HistoryPage
from mnemon_server.cli import arguments, output
from mnemon_server.cli.invocation import Invocation, invoked
from mnemon_server.storage.clock import local_time

_selection = arguments.options(
    click.option("--session", "session_id", metavar="ID"),
    click.option("--turn", "turn_id", metavar="ID", help="A whole turn. Needs --session."),
    click.option("--run", "run_id", metavar="ID", help="A whole supervised run."),
)


def _said(change: Change) -> str:
    layer = f" ({change.layer})" if change.layer else ""
    return f"{change.action}{layer} {change.summary or change.id}"


def _row(item: HistoryItem) -> tuple[str, ...]:
    changes = [_said(change) for change in item.changes[:3]]
    if more := item.change_count - len(changes):
        changes.append(f"and {more:,} more")
    turn = f" (session {item.session_id}, turn {item.turn_id})" if item.turn_id else ""
    method = f"{item.method} (undone)" if item.undone else item.method
    return item.id, local_time(item.at), item.client + turn, method, "; ".join(changes)


@click.command()
@click.option("--tier", type=arguments.one_of(Tier))
@arguments.layer
@click.option("--id", help="Only what changed this memory, entry or document.")
@_selection
@click.option("-n", "--limit", type=int, default=20, show_default=True)
@arguments.cursor
@invoked
def history(run: Invocation, **fields: Any) -> None:
    """List the changes to every tier, newest first.

    \b
    Example:
      mnemon-server history --tier documents
    """

    def render(page: HistoryPage) -> None:
        headers = ["OPERATION", "AT", "CLIENT", "METHOD", "CHANGES"]
        output.table(headers, map(_row, page.items), empty="Nothing has changed yet.", beneath=3)

    run.show(run.call(LIST, **fields), render)


@click.command()
@click.argument("operation_id", metavar="[OPERATION]", required=False)
@_selection
@invoked
def undo(run: Invocation, **fields: Any) -> None:
    """Take back an operation that `history` lists, or a whole turn.

    \b
    Examples:
      mnemon-server undo OPERATION
      mnemon-server undo --session chat-7 --turn 3
    """
    # Other processes write too, so "the last operation" may not be the one that a person means.
    if not any(fields.values()):
        raise click.UsageError("Name an operation from `mnemon-server history`, a turn or a run.")
    result = run.call(UNDO, **fields)
    run.tell(result, f"Took back {', '.join(result.undone)}.")
