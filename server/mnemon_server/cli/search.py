"""One search over every tier."""

from typing import Any

import click

from mnemon_protocol.search import SEARCH, SearchHit, SearchHits
from mnemon_server.cli import arguments, output
from mnemon_server.cli.invocation import Invocation, invoked
from mnemon_server.rpc.labels import marked


@click.command()
@click.argument("words", metavar="QUERY", nargs=-1, required=True)
@arguments.limit
@arguments.layer
@arguments.all_projects
@invoked
def search(run: Invocation, words: tuple[str, ...], **fields: Any) -> None:
    """Search entries, memories, documents, sessions and commits at once.

    \b
    Examples:
      mnemon-server search release train
      mnemon-server search "retry limit" --all-projects
    """

    def row(hit: SearchHit) -> tuple[object, ...]:
        owner = hit.project or hit.layer
        text = marked(
            f"{hit.title}: {hit.text}" if hit.title else hit.text, hit.stale, hit.older_than
        )
        return hit.id, f"{hit.kind} ({owner})" if owner else hit.kind, f"{hit.score:.2f}", text

    def render(found: SearchHits) -> None:
        rows = map(row, found.results)
        output.table(["ID", "KIND", "SCORE", "TEXT"], rows, empty="Nothing matches.", beneath=2)

    run.prepare_model()
    run.show(run.call(SEARCH, query=" ".join(words), **fields), render)
