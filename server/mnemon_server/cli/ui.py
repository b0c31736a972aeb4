"""The workbench in a browser."""

import json
import os
import signal
import threading
import webbrowser
from contextlib import closing, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from mnemon_protocol.errors import InvalidParams
from mnemon_server.cli import output
from mnemon_server.cli.invocation import Invocation, invoked
from mnemon_server.contracts.extras import require_extra
from mnemon_server.host.configuration import Configuration
from mnemon_server.host.host import Host
from mnemon_server.storage.root import CONFIG_VARIABLE, DATA_DIR_VARIABLE

CLIENT = "workbench"


@click.command()
@click.option("--port", type=click.IntRange(0, 65_535), default=0, help="[default: a free one]")
@click.option("--open/--no-open", "opens", default=True, help="Start a browser.")
@click.option("--demo", is_flag=True, help="Show an invented project, in a scratch root.")
@click.option(
    "--trusted-host",
    "trusted_hosts",
    multiple=True,
    metavar="NAME[:PORT]",
    help="Admit pages that a proxy serves under this name.",
)
@invoked
def ui(run: Invocation, port: int, opens: bool, demo: bool, trusted_hosts: tuple[str, ...]) -> None:
    """See and correct memory in a browser. It listens on loopback only.

    The first line printed is the link, with its access token.

    \b
    Example:
      mnemon-server ui --demo
    """
    if demo and run.options:
        raise InvalidParams("--demo makes a scratch root of its own. Leave out --data-dir.")
    require_extra("ui")
    from mnemon_server.web.site import Site

    site = Site(port, trusted_hosts)
    # The server raises a signal again once it has stopped; this lets what follows clean up.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    temporary = TemporaryDirectory(prefix="mnemon-ui-", ignore_cleanup_errors=True)
    with suppress(KeyboardInterrupt), temporary as folder:
        scratch = Path(folder)
        workspace = _prepare_demo(scratch) if demo else run.workspace
        host = Host(CLIENT, options=run.options, workspace=workspace, peer=site.open_pages)
        with closing(host):
            print(site.link(site.gate.local.token), flush=True)
            for name in trusted_hosts:
                print(f"https://{name}/?token={site.gate.remote.token}", flush=True)
            output.note("The workbench is running. Ctrl+C stops it.")
            if opens:  # a browser in this terminal would block until it quits
                link = site.link(site.gate.one_time_token())
                threading.Thread(target=webbrowser.open, args=[link], daemon=True).start()
            site.serve(host, scratch, demo=demo)


def _prepare_demo(scratch: Path) -> Path:
    """Fill a scratch root and return its workspace. The user's root and settings stay apart."""
    from mnemon_server.cli import demo_project, demo_week

    settings, workspace = scratch / "settings.json", scratch / "tidewater"
    embedding = Configuration.load({}).settings.embedding
    settings.write_text(json.dumps({"embedding": embedding.model_dump()}))
    os.environ[DATA_DIR_VARIABLE] = str(scratch / "root")
    os.environ[CONFIG_VARIABLE] = str(settings)
    with closing(Host("agent", workspace=workspace)) as agent:
        demo_project.fill(agent.call, workspace)
        demo_week.play(agent)
    return workspace
