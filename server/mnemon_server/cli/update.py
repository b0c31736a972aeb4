"""Reinstalling from where this copy came from."""

import subprocess
import sys
from dataclasses import asdict

import click

from mnemon_protocol.errors import Unavailable
from mnemon_server.cli import output
from mnemon_server.cli.installation import Installation
from mnemon_server.cli.invocation import Invocation
from mnemon_server.host.shell import command_line


@click.command()
@click.option("--dry-run", is_flag=True, help="Show both versions without installing.")
@click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
def update(dry_run: bool, as_json: bool) -> None:
    """Reinstall from where this copy was installed, with the same installer.

    It shows the installed and the available version first. Memory and settings are untouched.

    \b
    Example:
      mnemon-server update --dry-run
    """
    with Invocation(None, None, as_json):
        copy = Installation.of_this_copy()
        available, commands = copy.available(), copy.commands()
        # A folder or a wheel can have changed under the same version.
        is_current = bool(available.commit) and available.commit == copy.version.commit
        if not as_json:
            output.fields(
                {
                    "Installed": copy.version,
                    "Available": available,
                    "From": copy.source,
                    "Command": _formatted(commands),
                }
            )
        if updates := not (dry_run or is_current):
            _install(commands)
        if as_json:
            versions = {"installed": asdict(copy.version), "available": asdict(available)}
            output.as_json(versions | {"source": copy.source, "updated": updates})
        elif updates:
            output.say("Updated. Run `mnemon-server setup` again, and restart your agents.")
        else:
            output.say("It is up to date." if is_current else "Nothing was changed.")


def _formatted(commands: list[list[str]]) -> str:
    return "; ".join(map(command_line, commands))


def _install(commands: list[list[str]]) -> None:
    if sys.platform == "win32":
        raise Unavailable(
            "Windows cannot replace a program while it runs. Close your agents, then run: "
            + _formatted(commands)
        )
    # Import this now: it prints a refusal, and after the install its files may be another
    # version's.
    import mnemon_server.screening.screen  # noqa: F401

    for command in commands:
        if code := subprocess.run(command, stdout=sys.stderr).returncode:
            raise Unavailable(f"The installer failed with exit code {code}.")
