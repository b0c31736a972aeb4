"""Long-term memories."""

from typing import Any

import click

from mnemon_protocol import memories
from mnemon_protocol.errors import NotFound
from mnemon_protocol.memories import Category, EdgeType, Memory
from mnemon_protocol.settings import RecallPolicy
from mnemon_server.cli import arguments, output
from mnemon_server.cli.arguments import TEXT, one_of
from mnemon_server.cli.invocation import Invocation, invoked
from mnemon_server.cli.tables import show_memories
from mnemon_server.rpc.labels import in_layer

_filters = arguments.options(
    arguments.layer,
    click.option("--category", type=one_of(Category)),
    click.option("--tag", "tags", multiple=True, help="Only with this tag. Repeatable."),
    click.option("--entity", help="Only those that name this entity."),
    click.option("--source", help="Only from this source."),
    click.option("--since", metavar="TIME", help='Created at or after: a date, "last 7 days".'),
    click.option("--until", metavar="TIME", help="Created before this date or time."),
)


@click.command()
@click.argument("content", metavar="TEXT", type=TEXT)
@arguments.everywhere
@arguments.space
@click.option("--category", type=one_of(Category))
@click.option("--importance", type=click.IntRange(1, 5), help="3 by default.")
@click.option("--tag", "tags", multiple=True, help="Repeatable.")
@click.option("--entity", "entities", multiple=True, help="A name that it concerns. Repeatable.")
@click.option("--source", help="Who or what said so.")
@click.option("--supersedes", metavar="ID", help="The memory that this one corrects and retires.")
@click.option("--created-at", metavar="TIME", help="Its date, if that is not now.")
@click.option("--expires-at", metavar="TIME", help="From then on it is hidden, not deleted.")
@arguments.source_paths
@arguments.branches
@invoked
def remember(run: Invocation, **fields: Any) -> None:
    """Store one memory. With - for TEXT, read it from stdin.

    \b
    Examples:
      mnemon-server remember "Releases leave on Tuesdays." --category decision
      mnemon-server remember "Retries stop after 3 tries." --cite src/retry.py
      mnemon-server remember "I prefer rebasing to merging." --everywhere
      mnemon-server remember -- "--force is never safe on main."
    """

    def render(result: memories.RememberResult) -> None:
        verb = {"stored": "Stored as", "skipped": "Already stored as", "queued": "Queued as"}
        output.say(
            f"{verb[result.action]} {result.id} in {result.space_id}{in_layer(result.layer)}."
        )
        if result.conflicts:
            output.heading("It may contradict these. To retire one: mnemon-server forget ID")
            show_memories("CATEGORY", [(memory.category, memory) for memory in result.conflicts])

    run.show(run.call(memories.REMEMBER, **fields), render)


@click.command()
@click.argument("words", metavar="QUERY", nargs=-1, required=True)
@click.option("--space", "space_ids", metavar="ID", multiple=True, help="Only here. Repeatable.")
@arguments.limit
@click.option("--mode", type=click.Choice(["smart", "keyword", "basic"]), help="smart by default.")
@click.option("--policy", type=one_of(RecallPolicy), help="How many weak matches to keep.")
@click.option("--explain", is_flag=True, help="Show each signal's share of the ranking.")
@arguments.all_projects
@_filters
@invoked
def recall(run: Invocation, words: tuple[str, ...], **fields: Any) -> None:
    """Find the memories that answer a query.

    \b
    Examples:
      mnemon-server recall "when do we ship?"
      mnemon-server recall retries --since 2026-03-01 --json
    """

    def score(hit: memories.Recalled) -> list[str]:
        shares = (f"{signal} {share:.2f}" for signal, share in (hit.explain or {}).items())
        return [f"{hit.score:.2f}", *shares]

    if fields["mode"] in (None, "smart"):
        run.prepare_model()
    run.show(
        run.call(memories.RECALL, query=" ".join(words), **fields),
        lambda found: show_memories("SCORE", [(score(hit), hit) for hit in found.results]),
    )


@click.command()
@click.argument("id")
@arguments.space
@arguments.erase
@invoked
def forget(run: Invocation, **fields: Any) -> None:
    """Retire a memory, or erase it.

    \b
    Example:
      mnemon-server forget ID --erase
    """
    try:
        result = run.call(memories.FORGET, **fields)
    except NotFound as missing:  # `search` also gives the ids of other kinds of record
        others = "For an entry, use runtime.remove; a document, documents.delete; a session, "
        raise NotFound(f"{missing} {others}sessions.erase.", **missing.facts) from None
    run.tell(result, f"{result.action.capitalize()}: {result.id}")


@click.command()
@click.argument("id")
@arguments.space
@click.option("--depth", type=click.IntRange(1, 5), help="How many links to follow; 2 by default.")
@click.option("--edge", type=one_of(EdgeType), help="Follow only links of this type.")
@arguments.limit
@invoked
def related(run: Invocation, **fields: Any) -> None:
    """Follow a memory's links, nearest first.

    \b
    Example:
      mnemon-server related ID --edge causal
    """
    run.show(
        run.call(memories.RELATED, **fields),
        lambda found: show_memories("LINK", [(f"{m.depth} {m.via}", m) for m in found.results]),
    )


@click.command()
@click.argument("source_id")
@click.argument("target_id")
@arguments.space
@click.option("--type", type=one_of(EdgeType), help="semantic by default.")
@click.option("--weight", type=click.FloatRange(0, 1))
@click.option("--reason")
@invoked
def link(run: Invocation, **fields: Any) -> None:
    """Link two memories of one space.

    \b
    Example:
      mnemon-server link CAUSE_ID EFFECT_ID --type causal
    """
    result = run.call(memories.LINK, **fields)
    run.tell(result, f"Linked {result.source_id} to {result.target_id} ({result.type}).")


@click.command()
@arguments.space
@click.option("-n", "--limit", type=int, help="Examine this many memories; 200 by default.")
@arguments.cursor
@invoked
def review(run: Invocation, **fields: Any) -> None:
    """List duplicates, conflicts, and stale or expired memories.

    It changes nothing. Settle a finding with `forget`, `memories confirm` or
    `memories keep-both`.

    \b
    Example:
      mnemon-server review --limit 1000
    """

    def render(review: memories.Review) -> None:
        for finding in review.items:
            output.heading(f"{finding.kind.capitalize()}: {finding.reason}")
            show_memories("CATEGORY", [(memory.category, memory) for memory in finding.memories])
        output.note(f"{len(review.items)} found in {review.examined} of {review.total} memories.")

    run.show(run.call(memories.REVIEW, **fields), render)


@click.group("memories")
def group() -> None:
    """Browse, confirm and restore memories."""


@group.command("list")
@click.option("--space", "space_id", metavar="ID", help="All active spaces by default.")
@click.option("--state", type=click.Choice(["current", "expired", "retired", "pruned"]))
@click.option("--containing", metavar="WORDS", help="Only texts with all these words.")
@_filters
@arguments.paged
@invoked
def list_memories(run: Invocation, **fields: Any) -> None:
    """Browse memories, newest first.

    \b
    Example:
      mnemon-server memories list --category decision --since 2026-01-01
    """
    run.show(
        run.call(memories.LIST, **fields),
        lambda page: show_memories("CATEGORY", [(m.category, m) for m in page.items]),
    )


@group.command()
@click.argument("id")
@arguments.space
@invoked
def show(run: Invocation, **fields: Any) -> None:
    """Print a memory in full, with its earlier and later versions.

    \b
    Example:
      mnemon-server memories show ID
    """

    def render(versions: memories.Versions) -> None:
        for memory in versions.items:
            _describe(memory)

    run.show(run.call(memories.VERSIONS, **fields), render)


def _describe(memory: Memory) -> None:
    output.heading(memory.content)
    output.fields(memory.model_dump(exclude={"content"}))


@group.command()
@click.argument("id")
@arguments.space
@invoked
def confirm(run: Invocation, **fields: Any) -> None:
    """Vouch that a stale or expired memory still holds.

    \b
    Example:
      mnemon-server memories confirm ID
    """
    result = run.call(memories.CONFIRM, **fields)
    run.tell(result, f"Confirmed: {result.id}")


@group.command("keep-both")
@click.argument("id")
@click.argument("other_id")
@arguments.space
@invoked
def keep_both(run: Invocation, **fields: Any) -> None:
    """Say that two memories which review pairs are both true.

    \b
    Example:
      mnemon-server memories keep-both ID OTHER_ID
    """
    run.tell(run.call(memories.KEEP_BOTH, **fields), "Both are kept.")


@group.command()
@click.argument("ids", metavar="ID...", nargs=-1, required=True)
@arguments.space
@invoked
def restore(run: Invocation, **fields: Any) -> None:
    """Make forgotten, superseded or pruned memories current again.

    \b
    Example:
      mnemon-server memories list --state pruned
      mnemon-server memories restore ID
    """
    result = run.call(memories.RESTORE, **fields)
    verb = {"stored": "Restored", "skipped": "Already current", "queued": "Queued"}
    run.tell(result, "\n".join(f"{verb[item.action]}: {item.id}" for item in result.results))


@group.command()
@click.option("--space", "space_id", metavar="ID", help="All active spaces by default.")
@arguments.limit
@invoked
def entities(run: Invocation, **fields: Any) -> None:
    """Count the entities that memories name.

    \b
    Example:
      mnemon-server memories entities --limit 10
    """

    def render(counts: memories.Entities) -> None:
        rows = [(item.count, item.entity) for item in counts.items]
        output.table(["MEMORIES", "ENTITY"], rows, empty="No memory names an entity.")

    run.show(run.call(memories.ENTITIES, **fields), render)
