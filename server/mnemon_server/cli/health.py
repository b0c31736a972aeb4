"""The state of a root and of the embedding model."""

import time

import click

from mnemon_protocol.base import Problem
from mnemon_protocol.embedding import TEST, EmbeddingStatus
from mnemon_protocol.errors import Unavailable
from mnemon_protocol.status import DOCTOR, STATUS, Diagnosis, Status
from mnemon_server.cli import output
from mnemon_server.cli.invocation import REFUSED_EXIT, Invocation, invoked
from mnemon_server.cli.tables import show_spaces
from mnemon_server.cli.wording import for_shell

_POLL_SECONDS = 0.2


@click.command()
@invoked
def status(run: Invocation) -> None:
    """Show the root in use, its spaces, and what is wrong.

    \b
    Example:
      mnemon-server status --json
    """

    def render(status: Status) -> None:
        model = status.embedding
        output.fields(
            {
                "Version": status.version,
                "Project": status.project and status.project.name,
                "Excluded": status.excluded,
                "Root": f"{status.storage_root} ({status.storage_scope})",
                "Personal root": status.project and status.personal_root,
                "Workspace": status.workspace,
                "Writable": status.write_enabled,
                "Model": f"{model.model} ({model.state})" if model.model else model.state,
                "Waiting for vectors": model.pending or None,
                **{f"Synced with {r.url}": r.last_success or "never" for r in status.sync or ()},
            }
        )
        output.say()
        show_spaces(status.spaces)
        if status.unsorted:
            output.say(f"\n{status.unsorted.message}")

    run.finish_download()
    run.embedding.encoder()  # or a model that is on disk would always be reported as loading
    run.show(run.call(STATUS), render)


@click.command()
@invoked
def doctor(run: Invocation) -> None:
    """Check every root and each connected agent, and explain each finding.

    It runs their MCP servers and hooks. It changes nothing, and exits with 1 if it finds something.

    \b
    Example:
      mnemon-server doctor --data-dir ~/backups/mnemon
    """

    def render(diagnosis: Diagnosis) -> None:
        output.say(f"Checked {diagnosis.storage_root}")
        rows = [
            (problem.kind, _place_of(problem), for_shell(problem.message))
            for problem in diagnosis.problems
        ]
        output.table(["KIND", "WHERE", "FINDING"], rows, empty="Nothing is wrong.")
        if kept := [(each.kind, f"{each.size_bytes:,}", each.path) for each in diagnosis.kept]:
            output.say()
            output.table(["KEPT UNTIL YOU DELETE IT", "BYTES", "PATH"], kept, empty="")

    from mnemon_server.agents.checks import check_connections

    diagnosis, connections = run.call(DOCTOR), check_connections(run.workspace)
    problems = [*diagnosis.problems, *(p for each in connections for p in each.problems)]
    diagnosis = diagnosis.model_copy(update={"problems": problems})
    if run.as_json:
        tried = [{"host": c.host, "tools": c.tools, "hooks": c.hooks} for c in connections]
        output.as_json(diagnosis.model_dump(mode="json") | {"agents": tried})
    else:
        render(diagnosis)
        if connections:
            output.say()
            rows = [(each.host, each.tools, each.hooks) for each in connections]
            output.table(["AGENT", "TOOLS WORK", "HOOKS WORK"], rows, empty="")
    if diagnosis.problems:
        raise SystemExit(REFUSED_EXIT)


def _place_of(problem: Problem) -> str:
    return " ".join(filter(None, [problem.project, problem.space_id or problem.tier or "root"]))


@click.group()
def model() -> None:
    """Manage the embedding model."""


@model.command()
@invoked
def download(run: Invocation) -> None:
    """Fetch the model now, rather than in the background on first use.

    \b
    Example:
      mnemon-server model download
    """
    run.download_model()
    state = _ready(run.embedding.status(pending=0))
    run.tell(state, f"{state.model} is ready.")


@model.command()
@invoked
def index(run: Invocation) -> None:
    """Embed all that still waits for vectors, as a running server would.

    \b
    Example:
      mnemon-server model index
    """
    run.download_model()
    state = _ready(run.call(STATUS).embedding)
    total = state.pending
    with output.progress() as report:
        while state.pending:
            time.sleep(_POLL_SECONDS)
            state = _ready(run.call(STATUS).embedding)
            report(max(0, total - state.pending), total, "Embedding")
    run.tell(state, f"Embedded {total:,}. Nothing is waiting.")


@model.command("test")
@invoked
def trial(run: Invocation) -> None:
    """Try the embedder that the settings name.

    \b
    Example:
      mnemon-server model test
    """
    found = run.call(TEST)
    run.tell(
        found,
        f"{found.model} works: {found.dimension} dimensions, {found.query_ms} ms a query, "
        f"{found.accuracy:.0%} of the sample questions answered.",
    )


def _ready(state: EmbeddingStatus) -> EmbeddingStatus:
    if state.state != "ready":
        raise Unavailable(state.reason or "The settings turn embeddings off.")
    return state
