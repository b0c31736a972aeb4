"""What `setup` says of the conversations that will be kept, and the user's answer."""

import sys
from collections.abc import Sequence
from typing import get_args

import click

from mnemon_protocol.settings import GET, UPDATE, TranscriptHost
from mnemon_server.cli import output
from mnemon_server.cli.invocation import Invocation

_NOTICE = """\
Conversations will be kept on this machine for {days} days, each in its own project: your prompts,
the agent's final answers and the names of edited files, without secrets or <private>…</private>.
Those that the agent already has on disk are read too{notes}.
`mnemon-server sessions` lists and erases them. To decline: mnemon-server setup --no-sessions"""
_DECLINED = "No conversation will be kept. `mnemon-server setup --sessions` changes that."


def ask(run: Invocation, agents: Sequence[str], wanted: bool | None, *, dry_run: bool) -> None:
    """Ask whether to keep conversations, and save the answer.

    `wanted` is None if no option was given. An earlier refusal then stands.
    """
    rules = run.host.settings.sessions
    hosts = [host for host in _hosts_of(agents) if host not in rules.hosts]
    # DSH has no transcripts to allow: its plugin records as a session goes.
    if wanted is None and not (rules.capture and (hosts or "dsh" in agents)):
        return
    if wanted is not False:
        notes = ", and Claude Code's memory folder becomes memories" * ("claude-code" in agents)
        output.note(_NOTICE.format(days=rules.retention_days, notes=notes))
    if wanted is None:
        is_asked = output.is_watched() and sys.stdin.isatty() and not (dry_run or run.as_json)
        wanted = not is_asked or click.confirm("Keep conversations?", default=True, err=True)
    if not wanted:
        output.note(_DECLINED)
    if not dry_run:
        allowed = [*rules.hosts, *hosts] if wanted else None
        _save(run, {"capture": None if wanted else False, "hosts": allowed or None})


def withdraw(run: Invocation, agents: Sequence[str], *, dry_run: bool) -> None:
    hosts = run.host.settings.sessions.hosts
    staying = [host for host in hosts if host not in _hosts_of(agents)]
    if staying != hosts and not dry_run:
        _save(run, {"hosts": staying or None})


def _hosts_of(agents: Sequence[str]) -> list[str]:
    """The transcript hosts of those agents. VS Code's agent is Copilot."""
    names = dict.fromkeys("copilot" if name == "vscode" else name for name in agents)
    return [name for name in names if name in get_args(TranscriptHost)]


def _save(run: Invocation, rules: dict[str, object]) -> None:
    run.call(UPDATE, revision=run.call(GET).revision, settings={"sessions": rules})
