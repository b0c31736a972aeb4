"""Memory for coding agents: the MCP server, the hooks, and putting both in an agent's config."""

import sys
from contextlib import suppress
from pathlib import Path

import click

from mnemon_protocol.errors import DomainError, NotFound
from mnemon_server.agents.catalog import catalog
from mnemon_server.agents.changes import ConfigChange
from mnemon_server.agents.connections import plan_removal, plan_setup
from mnemon_server.agents.dialects import DIALECTS
from mnemon_server.agents.hook import main as run_hook
from mnemon_server.cli import consent, output
from mnemon_server.cli.invocation import DATA_DIR_HELP, Invocation, invoked
from mnemon_server.contracts.extras import require_extra
from mnemon_server.storage.files import make_folder

_read_only = click.option("--read-only", is_flag=True, help="Offer no tool that writes.")


@click.command()
@_read_only
@click.option("--no-guidance", is_flag=True, help="Leave the guidance to the hooks' Wake.")
@invoked
def mcp(run: Invocation, read_only: bool, no_guidance: bool) -> None:
    """Serve the Model Context Protocol on stdio.

    An agent starts this by itself, once `mnemon-server setup` has told it how.

    \b
    Example:
      mnemon-server mcp --workspace ~/src/shop --read-only
    """
    require_extra("mcp")
    from mnemon_server.mcp.server import serve

    options: dict[str, object] = {**run.options, **({"writeEnabled": False} if read_only else {})}
    serve(options, run.workspace, guidance=not no_guidance)


@click.command()
@click.argument("host", metavar="[HOST]", required=False, type=click.Choice(list(catalog([]))))
@click.option("--remove", is_flag=True, help="Take the entries out again.")
@click.option("--dry-run", is_flag=True, help="Show the change without making it.")
@click.option("--no-hooks", is_flag=True, help="Add only the MCP server.")
@click.option(
    "--sessions/--no-sessions",
    default=None,
    help="Keep prompts and final answers for later sessions, or decline that.  [default: keep]",
)
@_read_only
@invoked
def setup(
    run: Invocation,
    host: str | None,
    remove: bool,
    dry_run: bool,
    no_hooks: bool,
    sessions: bool | None,
    read_only: bool,
) -> None:
    """Give memory to an agent, or to every one that is installed.

    HOST is claude-code, codex, cursor, vscode, copilot, gemini, opencode, dsh, claude-desktop, zed
    or windsurf. It adds the MCP server and the hooks to your own config of that agent, shows the
    change, and keeps a backup beside each file. Running it again changes nothing.

    \b
    Examples:
      mnemon-server setup
      mnemon-server setup codex --data-dir ~/work-memory --dry-run
      mnemon-server setup cursor --remove
    """
    if not remove:
        require_extra("mcp")
    options = ["--data-dir", str(run.options["dataDir"])] if run.options else []
    agents = catalog(options + ["--read-only"] * read_only, hooked=not no_hooks)
    names = [host] if host else [name for name in agents if remove or agents[name].is_installed]
    if not names:
        raise NotFound(f"No agent was found. Name one: {', '.join(agents)}.")
    staying = {name: agent for name, agent in agents.items() if name not in names}

    made: list[tuple[ConfigChange, Path | None]] = []
    next_steps: list[str] = []
    served: list[str] = []
    refusals: list[DomainError] = []
    for name in names:
        agent = agents[name]
        try:  # one host's file must not keep the others from being connected
            changes = (
                plan_removal(agent, staying) if remove else plan_setup(agent, hooked=not no_hooks)
            )
            for change in changes:
                if all(change != earlier for earlier, _ in made):  # two hosts may share a file
                    made.append((change, None if dry_run else change.apply()))
        except DomainError as refusal:
            refusals.append(refusal)
        else:
            served.append(name)
            next_steps.append(f"{name}: {agent.next_step if changes else 'Connected already.'}")

    if made or not refusals:
        done = "Removed. Your memory is untouched." if remove else "\n".join(next_steps)
        _show(made, done, as_json=run.as_json, dry_run=dry_run)
    if served and (remove or read_only):
        consent.withdraw(run, served, dry_run=dry_run)
    elif served:
        consent.ask(run, served, sessions, dry_run=dry_run)
    if served and not (remove or read_only or dry_run):
        _make_root(run)
    if next_steps and not (remove or dry_run) and run.embedding.needs_download:
        run.download_model()  # a hook ends too soon to do it
        if run.embedding.reason:
            output.note(f"Recall uses keywords only for now. {run.embedding.reason}")
    for further in refusals[1:]:
        output.note(f"Error: {further.message}")
    if refusals:
        raise refusals[0]


def _make_root(run: Invocation) -> None:
    """Hooks record in the root what they sent. Without one, a first session gets its Wake twice."""
    settings = run.host.settings
    if settings.write_enabled and settings.storage_scope not in ("workspace", "workspaces"):
        with suppress(OSError):  # the first write reports it
            make_folder(run.host.root_of("personal"))


def _show(
    made: list[tuple[ConfigChange, Path | None]], done: str, as_json: bool, dry_run: bool
) -> None:
    if as_json:
        changes = [
            {"path": change.path, "diff": "\n".join(change.diff()), "backup": backup}
            for change, backup in made
        ]
        output.as_json({"changes": changes, "applied": not dry_run})
        return
    for change, backup in made:
        output.say("\n".join([*change.diff(), f"Backup: {backup}\n" if backup else ""]))
    if not made:
        output.say("There is nothing to change.")
    else:
        output.say("Nothing was changed." if dry_run else done)


@click.command()
@click.argument("host", metavar="HOST", type=click.Choice(list(DIALECTS)))
@click.option("--data-dir", type=Path, help=DATA_DIR_HELP)
@click.option("--read-only", is_flag=True, help="Change nothing in the root.")
def hook(**declared_for_help: object) -> None:
    """Answer an agent's hook with the memory to add to its context.

    It reads the event from stdin. Whatever happens, it ends within seconds and exits with 0.

    \b
    Example:
      echo '{"hook_event_name": "SessionStart"}' | mnemon-server hook claude-code
    """
    run_hook(sys.argv[sys.argv.index("hook") + 1 :])  # `__main__` goes there without click
