"""Documents."""

from typing import IO, Any

import click

from mnemon_protocol import documents
from mnemon_server.cli import arguments, output
from mnemon_server.cli.arguments import read_text
from mnemon_server.cli.invocation import Invocation, invoked
from mnemon_server.cli.tables import place_of, titled
from mnemon_server.rpc.labels import in_layer, marked
from mnemon_server.storage.clock import local_day, local_time

_revision = click.option("--revision", type=int, help="Refuse unless it is at this revision.")


def _report(saved: documents.SavedDocument) -> None:
    state = f"{saved.status}, at revision {saved.revision}{in_layer(saved.layer)}"
    output.say(f"{saved.title} ({saved.id}) is {state}.")
    if saved.archived:
        output.say(f"Archived to make room: {', '.join(saved.archived)}")


def _revision_of(run: Invocation, id: str, given: int | None) -> int:
    """The given revision, or else the latest. That is safe, since history keeps every one."""
    return run.call(documents.GET, id=id, length=1).revision if given is None else given


@click.group("documents")
def group() -> None:
    """Write, read and search Markdown documents."""


@group.command("list")
@click.option("--status", type=click.Choice(["active", "archived", "all"]))
@click.option("--tag", help="Only those with this tag.")
@arguments.layer
@arguments.paged
@invoked
def list_documents(run: Invocation, **fields: Any) -> None:
    """List documents, oldest first.

    \b
    Example:
      mnemon-server documents list --status all
    """

    def render(page: documents.DocumentPage) -> None:
        rows = [
            (
                d.id,
                place_of(d.layer, d.status),
                local_day(d.updated_at),
                marked(titled(d.title, d.description), d.stale),
            )
            for d in page.items
        ]
        output.table(["ID", "STATUS", "UPDATED", "DOCUMENT"], rows, empty="No document.", beneath=2)

    run.show(run.call(documents.LIST, **fields), render)


@group.command()
@click.argument("words", metavar="QUERY", nargs=-1, required=True)
@click.option("--archived", "include_archived", is_flag=True, help="Search archived ones too.")
@arguments.limit
@invoked
def search(run: Invocation, words: tuple[str, ...], **fields: Any) -> None:
    """Find the best passage of each document that matches.

    \b
    Example:
      mnemon-server documents search "how to roll back"
    """

    def row(hit: documents.DocumentHit) -> tuple[str, ...]:
        place = " > ".join(dict.fromkeys(filter(None, [hit.title, hit.heading])))
        return (
            hit.id,
            place_of(hit.layer, f"{hit.score:.2f}"),
            marked(titled(place, hit.excerpt), hit.stale),
        )

    def render(hits: documents.DocumentHits) -> None:
        headers = ["ID", "SCORE", "PASSAGE"]
        output.table(headers, map(row, hits.results), empty="No document matches.", beneath=1)

    run.prepare_model()
    run.show(run.call(documents.SEARCH, query=" ".join(words), **fields), render)


@group.command()
@click.argument("id")
@click.option("--section", metavar="HEADING", help="Only the part under this heading.")
@click.option("--revision", type=int, help="An earlier revision.")
@click.option("--raw", is_flag=True, help="The exact bytes, control characters included.")
@invoked
def show(run: Invocation, raw: bool, **fields: Any) -> None:
    """Print a document's body.

    \b
    Examples:
      mnemon-server documents show ID --section "Rolling back"
      mnemon-server documents show ID --raw > runbook.md
    """

    def render(document: documents.DocumentText) -> None:
        if raw:
            click.echo(document.content.encode(), nl=False)
        else:
            output.say(document.content)

    run.show(run.call(documents.GET, **fields), render)


@group.command()
@click.argument("title")
@click.argument("file", type=click.File("rb"), default="-")
@click.option("--description", help="When to read it.")
@arguments.source_paths
@arguments.everywhere
@invoked
def create(run: Invocation, file: IO[bytes], **fields: Any) -> None:
    """Create a document from FILE, or from stdin.

    \b
    Example:
      mnemon-server documents create "Release runbook" runbook.md --cite Makefile
    """
    run.show(run.call(documents.CREATE, content=read_text(file), **fields), _report)


@group.command()
@click.argument("id")
@click.argument("file", type=click.File("rb"), required=False)
@click.option("--replace", nargs=2, metavar="OLD NEW", help="Change a passage that occurs once.")
@click.option("--title")
@click.option("--description")
@arguments.source_paths
@_revision
@invoked
def update(
    run: Invocation,
    id: str,
    file: IO[bytes] | None,
    replace: tuple[str, str] | None,
    revision: int | None,
    **fields: Any,
) -> None:
    """Change a document: its whole body from FILE, or one passage.

    \b
    Examples:
      mnemon-server documents update ID runbook.md --revision 3
      mnemon-server documents update ID --replace "on Fridays" "on Tuesdays"
    """
    if file:
        fields["content"] = read_text(file)
    if replace:
        fields["old_text"], fields["new_text"] = replace
    revision = _revision_of(run, id, revision)
    run.show(run.call(documents.UPDATE, id=id, revision=revision, **fields), _report)


@group.command()
@click.argument("id")
@_revision
@invoked
def confirm(run: Invocation, id: str, revision: int | None) -> None:
    """Vouch that a stale document holds for its files as they are now.

    \b
    Example:
      mnemon-server documents confirm ID
    """
    run.show(run.call(documents.CONFIRM, id=id, revision=_revision_of(run, id, revision)), _report)


@group.command()
@click.argument("id")
@click.option("--summary", help="What the memory that points to it says.")
@arguments.space
@_revision
@invoked
def archive(run: Invocation, id: str, revision: int | None, **fields: Any) -> None:
    """Archive a document, and leave a memory that points to it.

    \b
    Example:
      mnemon-server documents archive ID --summary "How the old cart API was retired."
    """
    revision = _revision_of(run, id, revision)
    run.show(run.call(documents.ARCHIVE, id=id, revision=revision, **fields), _report)


@group.command()
@click.argument("id")
@click.option("--to", "to_revision", type=int, metavar="N", help="Go back to this revision.")
@invoked
def restore(run: Invocation, id: str, to_revision: int | None) -> None:
    """Bring back a document that was archived or deleted, or one of its revisions.

    \b
    Example:
      mnemon-server documents restore ID
    """
    run.show(run.call(documents.RESTORE, id=id, to_revision=to_revision), _report)


@group.command()
@click.argument("id")
@arguments.erase
@_revision
@invoked
def delete(run: Invocation, **fields: Any) -> None:
    """Delete a document and keep its history, or erase both.

    \b
    Example:
      mnemon-server documents delete ID
    """
    result = run.call(documents.DELETE, **fields)
    run.tell(result, f"{result.action.capitalize()}: {result.id}")


@group.command()
@click.argument("id")
@arguments.paged
@invoked
def history(run: Invocation, **fields: Any) -> None:
    """Show a document's revisions with their diffs, newest first.

    \b
    Example:
      mnemon-server documents history ID --limit 1
    """

    def render(history: documents.DocumentHistory) -> None:
        for item in history.items:
            author = f" by {item.client}" if item.client else ""
            output.heading(
                f"Revision {item.revision}, {item.action}{author} at {local_time(item.at)}"
            )
            output.say(item.diff.rstrip("\n") + ("\n[cut]" if item.diff_cut else ""))

    run.show(run.call(documents.HISTORY, **fields), render)
