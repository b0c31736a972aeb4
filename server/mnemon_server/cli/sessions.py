"""Past sessions and commits."""

from typing import Any

import click

from mnemon_protocol import commits as commit_methods
from mnemon_protocol import sessions as methods
from mnemon_server.cli import arguments, output
from mnemon_server.cli.invocation import Invocation, invoked
from mnemon_server.storage.clock import local_day, local_time

_period = arguments.options(
    click.option("--since", metavar="TIME", help="Active at or after this date or time."),
    click.option("--until", metavar="TIME", help="Active before it."),
)


@click.command()
@click.option("--no-embed", is_flag=True, help="Stop once keywords find everything.")
@invoked
def learn(run: Invocation, no_embed: bool) -> None:
    """Read this project's commits and past sessions.

    It reads the transcripts of Claude Code, Codex, Gemini CLI, Copilot, OpenCode and Cursor, and
    Claude Code's memory folder. Of a session it keeps the prompts, the final answers and the names
    of edited files, without secrets. From then on, new ones are read in the background.

    \b
    Example:
      mnemon-server learn
    """
    learned = run.call(methods.LEARN, embed=not no_embed)
    skipped = f" {learned.skipped_lines:,} lines were not understood." * bool(learned.skipped_lines)
    counts = learned.commits, learned.exchanges, learned.notes
    new = "New: {:,} commits, {:,} exchanges and {:,} notes.".format(*counts)
    nothing = "Nothing new. Commits and sessions are also read in the background."
    run.tell(learned, (new if any(counts) else nothing) + skipped)


@click.group()
def sessions() -> None:
    """Past conversations with agents in this project.

    \b
    Example:
      mnemon-server sessions list
    """


@sessions.command("list")
@_period
@click.option("--host", help="Only those with this agent, such as codex.")
@click.option("-n", "--limit", type=int, default=20, show_default=True)
@arguments.cursor
@invoked
def list_sessions(run: Invocation, **fields: Any) -> None:
    """List sessions, latest first.

    \b
    Example:
      mnemon-server sessions list --since 2026-03-01
    """

    def render(page: methods.SessionPage) -> None:
        rows = [
            (s.id, local_time(s.ended_at), s.host, s.exchange_count, s.title) for s in page.items
        ]
        headers = ["ID", "AT", "HOST", "EXCHANGES", "FIRST PROMPT"]
        empty = "There are no sessions. `mnemon-server learn` reads those on disk."
        output.table(headers, rows, empty=empty, beneath=4)

    run.show(run.call(methods.LIST, **fields), render)


@sessions.command("search")
@click.argument("query")
@_period
@click.option("-n", "--limit", type=int)
@invoked
def search_sessions(run: Invocation, **fields: Any) -> None:
    """Find sessions, with what matched and how each ended.

    \b
    Example:
      mnemon-server sessions search "why do uploads time out?"
    """

    def render(hits: methods.SessionHits) -> None:
        for hit in hits.results:
            output.heading(f"{hit.exchange_id}  {local_day(hit.ended_at)}  {hit.host}")
            output.say(hit.excerpt)
        if not hits.results:
            output.note("No session matches.")

    run.prepare_model()
    run.show(run.call(methods.SEARCH, **fields), render)


@sessions.command("show")
@click.argument("id")
@invoked
def show_session(run: Invocation, id: str) -> None:
    """Print a session, or the rest of it from one exchange on.

    \b
    Example:
      mnemon-server sessions show SESSION
    """

    def render(session: methods.SessionText) -> None:
        for exchange in session.exchanges:
            at = local_time(exchange.at)
            output.heading(f"{exchange.id}  {at}  {exchange.branch or ''}".rstrip())
            output.say(f"User: {exchange.prompt}\nAgent: {exchange.answer}")
            output.fields({"Edited:": exchange.files})
        if session.next_id:
            output.note(f"There is more. Go on with {session.next_id}")

    run.show(run.call(methods.GET, id=id, limit=1_000), render)


@sessions.command()
@click.argument("id", metavar="EXCHANGE")
@click.argument("content", metavar="[TEXT]", required=False)
@invoked
def keep(run: Invocation, **fields: Any) -> None:
    """Save an exchange as a memory, as it is or in the words of TEXT.

    \b
    Example:
      mnemon-server sessions keep 'SESSION#3' "Uploads retry three times."
    """
    kept = run.call(methods.KEEP, **fields)
    run.tell(kept, f"{'Already stored as' if kept.action == 'skipped' else 'Stored'} {kept.id}.")


@sessions.command()
@click.argument("ids", metavar="[ID]...", nargs=-1)
@click.option("--all", is_flag=True, help="Every session of this project.")
@invoked
def erase(run: Invocation, ids: tuple[str, ...], all: bool) -> None:
    """Erase sessions or single exchanges, beyond undo. They are not read in again.

    The agent's own transcript is left as it is.

    \b
    Example:
      mnemon-server sessions erase SESSION
    """
    erased = run.call(methods.ERASE, ids=list(ids), all=all)
    run.tell(erased, f"Exchanges erased: {erased.exchanges:,}.")


@click.command()
@click.argument("query")
@click.option("-n", "--limit", type=int)
@invoked
def commits(run: Invocation, **fields: Any) -> None:
    """Search the commit messages of the open branch.

    \b
    Example:
      mnemon-server commits "why was the cache removed?"
    """

    def render(hits: commit_methods.CommitHits) -> None:
        rows = [(hit.id[:12], local_day(hit.at), hit.message) for hit in hits.results]
        output.table(["COMMIT", "DATE", "MESSAGE"], rows, empty="No commit matches.", beneath=2)

    run.prepare_model()
    run.show(run.call(commit_methods.SEARCH, **fields), render)
