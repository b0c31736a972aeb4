"""Work that a model does under supervision, and the writes that wait for approval."""

import json
from typing import Any

import click

from mnemon_protocol import agent as methods
from mnemon_protocol.agent import AgentStatus, Answer, HeldWrite, HeldWrites, RunResult
from mnemon_server.cli import output
from mnemon_server.cli.arguments import everywhere
from mnemon_server.cli.invocation import REFUSED_EXIT, Invocation, invoked
from mnemon_server.storage.clock import local_time


def _report(run: Invocation, result: RunResult) -> None:
    def render(result: RunResult) -> None:
        output.say(result.summary)
        ids = [receipt.id for receipt in result.receipts]
        output.fields({"ids": ids, "run": ids and result.run_id, "the model says": result.note})

    run.show(result, render)
    if result.action == "failed":
        raise SystemExit(REFUSED_EXIT)


@click.command()
@click.argument("query")
@click.option("--space", "space_ids", metavar="ID", multiple=True)
@invoked
def ask(run: Invocation, **fields: Any) -> None:
    """Have a model answer from recalled memories. Needs taskAgentModel.endpoint.

    \b
    Example:
      mnemon-server ask "when do we ship?"
    """

    def render(answer: Answer) -> None:
        output.say(answer.answer)
        cited = {(citation.space_id, citation.id) for citation in answer.citations}
        rows = [(m.id, m.content) for m in answer.results if (m.space_id, m.id) in cited]
        output.table(["CITED", "MEMORY"], rows, empty="No memory backs this answer.", beneath=1)

    run.prepare_model()
    run.show(run.call(methods.ASK, **fields), render)


@click.group()
def agent() -> None:
    """Have a model save or tidy, and approve what models wrote.

    \b
    Example:
      mnemon-server agent held
    """


@agent.command("remember")
@click.argument("content", metavar="TEXT")
@click.option("--space", "space_id", metavar="ID")
@everywhere
@invoked
def save(run: Invocation, **fields: Any) -> None:
    """Have a model judge, distil and file a text.

    \b
    Example:
      mnemon-server agent remember "So we agreed: from May we ship on Tuesdays."
    """
    _report(run, run.call(methods.REMEMBER, **fields))


@agent.command()
@click.argument("space_ids", metavar="[SPACE]...", nargs=-1)
@invoked
def tidy(run: Invocation, **fields: Any) -> None:
    """Have a model rename and describe spaces after what they hold.

    \b
    Example:
      mnemon-server agent tidy
    """
    _report(run, run.call(methods.TIDY, **fields))


def _row(write: HeldWrite) -> tuple[str, ...]:
    affects = "".join(f" Affects: {text}" for text in write.affects)
    request = json.dumps(write.params, ensure_ascii=False)
    return write.id, local_time(write.at), write.client, write.method, request + affects


@agent.command()
@invoked
def held(run: Invocation) -> None:
    """List the writes that wait for approval.

    \b
    Example:
      mnemon-server agent held
    """

    def render(writes: HeldWrites) -> None:
        headers = ["ID", "AT", "CLIENT", "METHOD", "REQUEST"]
        output.table(headers, map(_row, writes.items), empty="Nothing waits.", beneath=4)

    run.show(run.call(methods.HELD), render)


@agent.command()
@click.argument("id")
@invoked
def approve(run: Invocation, id: str) -> None:
    """Make a held write.

    \b
    Example:
      mnemon-server agent approve ID
    """
    run.tell(run.call(methods.APPROVE, id=id), f"Approved {id}.")


@agent.command()
@click.argument("id")
@invoked
def reject(run: Invocation, id: str) -> None:
    """Discard a held write.

    \b
    Example:
      mnemon-server agent reject ID
    """
    run.tell(run.call(methods.REJECT, id=id), f"Rejected {id}.")


@agent.command("review")
@click.argument("session_id", metavar="SESSION")
@invoked
def reopen(run: Invocation, **fields: Any) -> None:
    """Let a session be reviewed again, after failures or too many attempts stopped it.

    \b
    Example:
      mnemon-server agent review chat-7
    """
    _report(run, run.call(methods.REVIEW, **fields))


@agent.command("status")
@invoked
def show_status(run: Invocation) -> None:
    """Show the model in use, and how far each session has been reviewed.

    \b
    Example:
      mnemon-server agent status
    """

    def render(state: AgentStatus) -> None:
        approval = {"approval required": state.require_approval, "held writes": state.held}
        output.fields({"model": state.model or "none", **approval})
        rows = [
            (each.session_id, each.state, each.unreviewed_turns, each.last and each.last.summary)
            for each in state.reviews
        ]
        output.table(["SESSION", "REVIEW", "UNREVIEWED", "LAST"], rows, empty="No review so far.")

    run.show(run.call(methods.STATUS), render)
