"""Sync through Git."""

from collections.abc import Sequence
from typing import Any

import click

from mnemon_protocol import sync
from mnemon_server.cli import output
from mnemon_server.cli.invocation import REFUSED_EXIT, Invocation, invoked, note_problem

_project = click.option("--project", is_flag=True, help="For this project alone, and its team.")


@click.group("sync", invoke_without_command=True)
@click.option("--dry-run", is_flag=True, help="Show what would change.")
@click.option("--allow-deletions", is_flag=True, help="Also if much of a root would go.")
@invoked
def group(run: Invocation, **fields: Any) -> None:
    """Exchange memory with every remote.

    \b
    Examples:
      mnemon-server sync init ~/memory.git
      mnemon-server sync --dry-run
      mnemon-server sync
    """
    context = click.get_current_context()
    if command := context.invoked_subcommand:
        if any(context.params.values()):
            raise click.UsageError(f"Put the options after `{command}`.")
        return

    def render(done: sync.Synced) -> None:
        for remote in done.remotes:
            _show_exchange(remote, is_planned=fields["dry_run"])

    run.show(done := run.call(sync.RUN, **fields), render)
    if any(remote.failure for remote in done.remotes):
        raise SystemExit(REFUSED_EXIT)


@group.command()
@click.argument("url")
@_project
@click.option("--encrypt", is_flag=True, help="With a new age key.")
@click.option("--key-file", type=click.Path(), help="The age key of an encrypted remote.")
@click.option("--automatic/--manual", default=True, help="Whether it syncs by itself.")
@invoked
def init(run: Invocation, **fields: Any) -> None:
    """Name a Git remote for all your memory, or for this project's team.

    It shows what the first sync would do, and publishes nothing.

    \b
    Example:
      mnemon-server sync init ~/memory.git
    """

    def render(remote: sync.RemoteExchange) -> None:
        _show_exchange(remote, is_planned=True)
        if remote.key_file:
            output.say(f"The key is {remote.key_file}. Keep a copy: nothing else opens the remote.")
            output.say(
                "Each other machine needs it: `mnemon-server sync init URL --key-file FILE`."
            )
        output.say("Run `mnemon-server sync` to start.")

    result = run.call(sync.INIT, **fields)
    if run.as_json:
        run.show(result, render)
    else:  # `show` would repeat the problems
        render(result)


@group.command()
@_project
@invoked
def remove(run: Invocation, project: bool) -> None:
    """Stop syncing with a remote. Memory stays, here and there.

    \b
    Example:
      mnemon-server sync remove
    """
    run.tell(run.call(sync.REMOVE, project=project), "This machine no longer syncs with it.")


@group.command()
@invoked
def status(run: Invocation) -> None:
    """Show each remote's last success and failure, and the entries that wait.

    \b
    Example:
      mnemon-server sync status
    """

    def render(found: sync.SyncStatus) -> None:
        for remote in found.remotes:
            output.heading(_title(remote))
            output.fields(
                {
                    "Last success": remote.last_success or "never",
                    "Failure": remote.failure and remote.failure.message,
                    "Automatic": remote.automatic,
                    "Key": remote.key_file,
                }
            )
            for problem in remote.problems:
                note_problem(problem)
        if not found.remotes:
            output.note("There is no remote. Name one with `mnemon-server sync init URL`.")
        if found.held:
            output.heading("Waiting for `sync approve` or `sync reject`")
            rows = ((each.id, each.author, _describe(each)) for each in found.held)
            output.table(["ID", "AUTHOR", "ENTRY"], rows, empty="")

    run.show(run.call(sync.STATUS), render)


@group.command()
@click.argument("ids", metavar="ID...", nargs=-1, required=True)
@invoked
def approve(run: Invocation, ids: Sequence[str]) -> None:
    """Take a teammate's changes to this project's Runtime entries and dictated rules.

    \b
    Example:
      mnemon-server sync approve ID
    """
    run.tell(run.call(sync.APPROVE, ids=list(ids)), "Approved.")


@group.command()
@click.argument("ids", metavar="ID...", nargs=-1, required=True)
@invoked
def reject(run: Invocation, ids: Sequence[str]) -> None:
    """Keep a teammate's changes to Runtime entries and dictated rules off this machine.

    \b
    Example:
      mnemon-server sync reject ID
    """
    run.tell(run.call(sync.REJECT, ids=list(ids)), "Rejected.")


def _describe(held: sync.HeldEntry) -> str:
    if held.removal:
        return f"Remove: {held.content}"
    return f"{held.content} (in place of: {held.replaces})" if held.replaces else held.content


def _title(remote: sync.RemoteStatus) -> str:
    return f"{remote.url} ({f'the team of {remote.project}' if remote.project else 'personal'})"


def _show_exchange(remote: sync.RemoteExchange, *, is_planned: bool) -> None:
    output.heading(_title(remote))
    if shown := [c for c in remote.changes if is_planned or c.direction == "received"]:
        rows = (
            ("out" if c.direction == "sent" else "in", c.action, c.kind, c.author, c.summary)
            for c in shown
        )
        output.table(["", "CHANGE", "KIND", "AUTHOR", "TEXT"], rows, empty="")
    if is_planned:
        output.say(f"A sync would receive {remote.received} changes and send {remote.sent}.")
    elif remote.received or remote.sent or not remote.failure:
        output.say(f"Received {remote.received} changes and sent {remote.sent}.")
    if remote.held and not is_planned:
        output.say("Teammates' rules wait for approval. `mnemon-server sync status` shows them.")
    if remote.failure:
        output.note(f"Error: {remote.failure.message}")
    for problem in remote.problems:
        note_problem(problem)
