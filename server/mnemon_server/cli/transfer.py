"""Moving in from other tools, and out to plain files."""

from typing import Any

import click

from mnemon_protocol import transfer
from mnemon_protocol.base import Tier
from mnemon_server.cli import output
from mnemon_server.cli.arguments import absolute, everywhere, one_of, project, space
from mnemon_server.cli.invocation import REFUSED_EXIT, Invocation, invoked

_SINGULAR = {"memories": "memory", "entries": "entry"}
_SKIPPED_SHOWN = 50

_path = click.argument("path", type=click.Path())
_format = click.option(
    "--format", type=one_of(transfer.FileFormat), help="By default the path's suffix tells."
)


def _columns(ctx: click.Context, param: click.Parameter, pairs: list[str]) -> dict[str, str] | None:
    if not all("=" in pair for pair in pairs):
        raise click.BadParameter("write FIELD=NAME, such as content=Summary")
    return dict(pair.split("=", 1) for pair in pairs) or None


def _in_words(counts: transfer.Counts) -> str:
    return ", ".join(
        f"{count:,} {name if count > 1 else _SINGULAR.get(name, name[:-1])}"
        for name, count in counts
        if count
    )


@click.command("import")
@_path
@click.option("--dry-run", is_flag=True, help="Tell what would happen, and change nothing.")
@_format
@space
@everywhere
@click.option("--to", type=one_of(transfer.MarkdownTier), help="Where Markdown goes.")
@click.option("--date-order", type=one_of(transfer.DateOrder), help="How to read 03/04/2026.")
@click.option(
    "--column",
    "columns",
    multiple=True,
    metavar="FIELD=NAME",
    callback=_columns,
    help="The column that holds a field, such as content=Summary. Repeatable.",
)
@invoked
def import_file(run: Invocation, path: str, dry_run: bool, **fields: Any) -> None:
    """Bring in memory from a file or a folder.

    It reads CLAUDE.md, AGENTS.md and the rules of Cursor and Copilot, a folder of Markdown
    (Obsidian, basic-memory), the exports of mnemon, mem0, engram, claude-mem and the MCP memory
    server, and plain JSONL or CSV. Importing again adds only what is new, and retires the rules
    that left an instruction file.

    \b
    Examples:
      mnemon-server import CLAUDE.md
      mnemon-server import ~/vault --dry-run
      mnemon-server import facts.csv --column content=Summary --date-order dmy
    """

    def render(report: transfer.ImportReport) -> None:
        output.say(f"{'Would add' if dry_run else 'Added'} {_in_words(report.added) or 'nothing'}.")
        if revised := _in_words(transfer.Counts(documents=report.revised)):
            output.say(f"{'Would revise' if dry_run else 'Revised'} {revised}.")
        if retired := _in_words(transfer.Counts(entries=report.retired)):
            output.say(f"{'Would retire' if dry_run else 'Retired'} {retired} that left the file.")
        if existing := _in_words(report.existing):
            output.say(f"Already there: {existing}.")
        if report.skipped_total:
            output.say(f"Skipped {report.skipped_total:,}:")
        for each in report.skipped[:_SKIPPED_SHOWN]:
            output.say(f"  {each.where}: {each.message}")
        if len(report.skipped) > _SKIPPED_SHOWN:
            output.say("  ... and more, which --json lists.")
        if report.operation_id:
            output.note(f"To take it back: mnemon-server undo {report.operation_id}")

    method = transfer.PREVIEW if dry_run else transfer.IMPORT
    report = run.call(method, path=absolute(path), **fields)
    run.show(report, render)
    if (
        report.skipped
        and not (report.revised or report.retired)
        and report.added == report.existing == transfer.Counts()
    ):
        raise SystemExit(REFUSED_EXIT)


@click.command("export")
@_path
@_format
@click.option("--tier", "tiers", type=one_of(Tier), multiple=True, help="Only this. Repeatable.")
@click.option("--space", "space_ids", metavar="ID", multiple=True, help="Only this. Repeatable.")
@project
@click.option("--overwrite", is_flag=True, help="Replace the file if it exists.")
@invoked
def export_file(run: Invocation, path: str, **fields: Any) -> None:
    """Write what is current to JSONL, CSV or a folder of Markdown.

    `import` reads each of them back. For a backup with history, use `pack export`.

    \b
    Examples:
      mnemon-server export memory.jsonl
      mnemon-server export memories.csv --tier spaces
      mnemon-server export notes/
    """
    report = run.call(transfer.EXPORT, path=absolute(path), **fields)
    run.tell(report, f"Wrote {_in_words(report.exported) or 'nothing'} to {report.path}.")
