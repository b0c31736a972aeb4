"""Connecting this machine's agents from a page, which may only pick one from the catalog."""

import json
import subprocess
import sys

from mnemon_protocol.base import Empty, Id, Model, Params
from mnemon_protocol.errors import NotFound, ReadOnly, Unavailable
from mnemon_protocol.validation import parse
from mnemon_server.agents.catalog import catalog
from mnemon_server.agents.connections import is_connected
from mnemon_server.host.host import Host
from mnemon_server.host.own_command import root_options

_TIMEOUT_SECONDS = 600  # `setup` also downloads the embedding model


class InstalledAgent(Model):
    id: str
    connected: bool
    files: list[str]


class InstalledAgents(Model):
    agents: list[InstalledAgent]


class ConnectParams(Params):
    id: Id
    sessions: bool


def list_agents(host: Host, params: object) -> InstalledAgents:
    return InstalledAgents(
        agents=[
            InstalledAgent(
                id=id,
                connected=is_connected(agent),
                files=sorted({str(entry.path) for entry in (agent.server, agent.hooks) if entry}),
            )
            for id, agent in catalog([]).items()
            if agent.is_installed
        ]
    )


def connect_agent(host: Host, params: object) -> Empty:
    """It runs `mnemon-server setup`, so that a page and a terminal do exactly the same."""
    wanted = parse(ConnectParams, params)
    if wanted.id not in [agent.id for agent in list_agents(host, None).agents]:
        raise NotFound(f"No agent {wanted.id[:100]!r} is installed.")
    if not host.settings.write_enabled:
        raise ReadOnly("No agent is connected while writeEnabled is false.")
    consent = "--sessions" if wanted.sessions else "--no-sessions"
    arguments = ["setup", wanted.id, consent, "--json", *root_options(host.options)]
    try:
        ran = subprocess.run(
            [sys.executable, "-P", "-m", "mnemon_server", *arguments],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=_TIMEOUT_SECONDS,
            check=False,
        )
    except subprocess.TimeoutExpired:
        raise Unavailable("Connecting took too long. Run the command in a terminal.") from None
    if ran.returncode:
        raise Unavailable(_message_in(ran.stderr))
    return Empty()


def _message_in(stderr: str) -> str:
    """The error's message. A refusal is printed as a JSON object after any notes."""
    try:
        return str(json.loads(stderr[f"\n{stderr}".rindex("\n{") :])["error"]["message"])
    except (ValueError, LookupError):
        return stderr.strip()[-500:]


METHODS = {"host/agents": list_agents, "host/connectAgent": connect_agent}
