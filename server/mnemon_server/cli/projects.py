"""Projects, and moving records between them."""

from typing import Any

import click

from mnemon_protocol import projects
from mnemon_protocol.base import Tier
from mnemon_protocol.memories import Category
from mnemon_server.cli import arguments, output
from mnemon_server.cli.invocation import Invocation, invoked

_folder = click.argument("path", metavar="[FOLDER]", required=False, type=click.Path())


@click.group("projects")
def group() -> None:
    """List, link, exclude and delete projects. A PROJECT is a name, an id or a folder."""


@group.command("list")
@invoked
def list_projects(run: Invocation) -> None:
    """List the projects, also those whose folder is gone.

    \b
    Example:
      mnemon-server projects list
    """

    def row(project: projects.ProjectInfo) -> tuple[object, ...]:
        marks = " (this one)" * project.current + " (deleted)" * bool(project.deleted)
        folders = [each.path + " (gone)" * (not each.exists) for each in project.folders]
        return project.id, project.name + marks, ", ".join(folders) or "unknown"

    def render(found: projects.ProjectList) -> None:
        empty = "There is no project yet. The first memory in a folder makes one."
        output.table(["ID", "NAME", "FOLDERS"], map(row, found.items), empty=empty)
        for path in found.excluded:
            output.say(f"Excluded: {path}")

    run.show(run.call(projects.LIST), render)


@group.command()
@click.argument("project")
@_folder
@invoked
def link(run: Invocation, project: str, path: str | None) -> None:
    """Give this folder, or FOLDER, the memory of PROJECT.

    \b
    Example:
      mnemon-server projects link shop
    """

    def render(linked: projects.LinkedFolder) -> None:
        output.say(f"The folder now belongs to {linked.project.name}.")
        if linked.left:
            output.say(
                f"To bring along what it had: mnemon-server move --all --from {linked.left.id} "
                f"--to {linked.project.id}"
            )

    run.show(run.call(projects.LINK, project=project, path=_absolute(path)), render)


@group.command()
@_folder
@invoked
def exclude(run: Invocation, path: str | None) -> None:
    """Neither read nor write memory in this folder, or FOLDER, or below it.

    \b
    Example:
      mnemon-server projects exclude ~/work/client
    """
    folder = run.call(projects.EXCLUDE, path=_absolute(path))
    run.tell(folder, f"{folder.path} is excluded. What is stored already is kept.")


@group.command()
@_folder
@invoked
def include(run: Invocation, path: str | None) -> None:
    """End the exclusion of this folder, or of FOLDER.

    \b
    Example:
      mnemon-server projects include ~/work/client
    """
    folder = run.call(projects.INCLUDE, path=_absolute(path))
    run.tell(folder, f"{folder.path} has memory again.")


@group.command()
@click.argument("project")
@click.option("--erase", is_flag=True, help="Remove its root for good, on synced machines too.")
@invoked
def delete(run: Invocation, project: str, erase: bool) -> None:
    """Delete a project. Unless it is erased, `projects link` brings it back.

    \b
    Example:
      mnemon-server projects delete old-shop
    """
    gone = run.call(projects.DELETE, project=project, erase=erase)
    back = f"Deleted {gone.name}. To bring it back: mnemon-server projects link {gone.id}"
    run.tell(gone, f"Erased {gone.name}." if erase else back)


@group.command()
@invoked
def suggest(run: Invocation) -> None:
    """Count the personal records that cite the files of each project.

    \b
    Example:
      mnemon-server projects suggest
    """

    def render(found: projects.Suggestions) -> None:
        rows = [(each.memories, each.documents, each.folder) for each in found.items]
        output.table(["MEMORIES", "DOCUMENTS", "FOLDER"], rows, empty="None cites a file.")
        if rows:
            output.note("To move them: mnemon-server move --suggested --to FOLDER")

    run.show(run.call(projects.SUGGEST), render)


@group.command()
@invoked
def keep(run: Invocation) -> None:
    """Say that what is left in the personal layer belongs there.

    \b
    Example:
      mnemon-server projects keep
    """
    run.tell(run.call(projects.KEEP), "It stays personal, and `status` will not name it again.")


@click.command()
@click.argument("ids", metavar="[ID]...", nargs=-1)
@click.option("--to", metavar="PROJECT", help="Or `personal`. This project by default.")
@click.option("--to-space", "to_space_id", metavar="ID", help="The space that takes the memories.")
@click.option("--from", "origin", metavar="PROJECT", help="Or `personal`. Both layers by default.")
@click.option("--containing", metavar="TEXT", help="Those whose text has this.")
@click.option("--suggested", is_flag=True, help="Those that cite the project's files.")
@click.option("--all", is_flag=True, help="Everything.")
@click.option("--tier", "tiers", type=arguments.one_of(Tier), multiple=True, help="Repeatable.")
@click.option("--space", "space_id", metavar="ID", help="The memories of this space.")
@click.option("--category", type=arguments.one_of(Category))
@click.option("--tag", "tags", multiple=True, help="The memories with this tag. Repeatable.")
@click.option("--entity", help="The memories that name this entity.")
@click.option("--source", help="The memories from this source.")
@click.option("--since", metavar="TIME", help='Created at or after: a date, "last 7 days".')
@click.option("--until", metavar="TIME", help="Created before this date or time.")
@click.option("--dry-run", is_flag=True, help="List what would move, and change nothing.")
@invoked
def move(run: Invocation, **fields: Any) -> None:
    """Move entries, documents and memories to another layer, project or space.

    \b
    Examples:
      mnemon-server move --containing pnpm --dry-run
      mnemon-server move ID --to personal
      mnemon-server move --tag billing --to shop
    """

    def render(moved: projects.Moved) -> None:
        rows = [(each.id, each.tier, each.summary) for each in moved.records]
        output.table(["ID", "TIER", "RECORD"], rows, empty="Nothing matches.")
        if total := moved.entries + moved.documents + moved.memories:
            verb = "Would move" if fields["dry_run"] else "Moved"
            output.say(f"{verb} {total:,} to {moved.to}.")
        if moved.operation_id:
            output.say(f"To take it back: mnemon-server undo {moved.operation_id}")

    run.show(run.call(projects.MOVE, **fields), render)


def _absolute(path: str | None) -> str | None:
    return path and arguments.absolute(path)
