"""Tries each connected host's entries, by running the commands that its config holds."""

import json
import subprocess
import tempfile
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO, Any
from urllib.parse import urlsplit
from urllib.request import url2pathname

from mnemon_protocol import __version__
from mnemon_protocol.base import Problem
from mnemon_server.agents.catalog import Agent, catalog
from mnemon_server.agents.changes import read_text
from mnemon_server.agents.connections import is_connected
from mnemon_server.agents.dialects import DIALECTS
from mnemon_server.agents.dsh import DshPlugin, row_in

_PATIENCE_SECONDS = 30
_AT_ONCE = 2
_READ_ONLY = "--read-only"  # a check changes nothing


@dataclass(frozen=True)
class Connection:
    host: str
    tools: bool
    hooks: bool | None
    """Whether its hooks work, or None if it has none."""
    problems: list[Problem]


class _Broken(Exception):
    pass


class _SwitchedOff(Exception):
    """The entry is switched off in the file given. `setup` leaves that as the user set it."""


def check_connections(workspace: Path) -> list[Connection]:
    connected = {name: agent for name, agent in catalog([]).items() if is_connected(agent)}
    with ThreadPoolExecutor(_AT_ONCE) as threads:
        return list(threads.map(partial(_check, workspace), connected, connected.values()))


def _check(workspace: Path, name: str, agent: Agent) -> Connection:
    works: dict[str, bool | None] = {}
    problems = []
    parts = {"MCP server": _try_server, "hook": _try_hook}
    if isinstance(agent.server, DshPlugin):
        parts = {"plugin": _try_plugin}
    for part, attempt in parts.items():
        try:
            works[part] = attempt(name, agent, workspace)
        except _SwitchedOff as path:
            works[part] = False
            message = f"The {part} of {name} is switched off in {path}."
            problems.append(Problem(kind="connection", message=message))
        except (_Broken, OSError, ValueError, subprocess.TimeoutExpired) as error:
            works[part] = False
            cause = str(error).rstrip(".")
            message = f"The {part} of {name} fails: {cause}. Run `mnemon-server setup {name}`."
            problems.append(Problem(kind="connection", message=message))
    outcomes = list(works.values())  # a plugin is both the tools and the hooks
    return Connection(name, bool(outcomes[0]), outcomes[-1], problems)


def _try_plugin(name: str, agent: Agent, workspace: Path) -> bool:
    text = read_text(agent.server.path)
    script = Path(url2pathname(urlsplit(row_in(text).get("name", "")).path))
    if not script.is_file():
        raise _Broken(f"{script} is missing")
    command = agent.server.command_in(text, "status", "--json") or []
    done = subprocess.run(command, cwd=workspace, capture_output=True, timeout=_PATIENCE_SECONDS)
    if done.returncode:
        raise _Broken(_last_line(done.stderr) or f"it exited with {done.returncode}")
    _require_our_version(json.loads(done.stdout).get("version"))
    return True


def _require_our_version(version: object) -> None:
    if version != __version__:
        raise _Broken(f"it is version {version}, and this is {__version__}")


def _try_server(name: str, agent: Agent, workspace: Path) -> bool:
    assert not isinstance(agent.server, DshPlugin)
    if agent.server.is_switched_off(text := read_text(agent.server.path)):
        raise _SwitchedOff(agent.server.path)
    words = agent.server.command_in(text, _READ_ONLY) or []
    command = [word.replace("${workspaceFolder}", str(workspace)) for word in words]
    pipe = subprocess.PIPE
    with (
        tempfile.TemporaryFile() as errors,
        subprocess.Popen(command, cwd=workspace, stdin=pipe, stdout=pipe, stderr=errors) as server,
    ):
        assert server.stdin and server.stdout
        deadline = threading.Timer(_PATIENCE_SECONDS, server.kill)
        deadline.start()
        try:
            replies = list(_list_tools(server.stdin, server.stdout))
        finally:
            deadline.cancel()
            server.kill()
            with suppress(OSError):
                server.stdin.close()
        errors.seek(0)
        if len(replies) < 2:
            raise _Broken(_last_line(errors.read()) or "it gave no answer")
    if refusal := next((reply["error"] for reply in replies if "error" in reply), None):
        raise _Broken(refusal["message"])
    _require_our_version(replies[0]["result"]["serverInfo"]["version"])
    return True


def _list_tools(requests: IO[bytes], replies: IO[bytes]) -> Iterator[Any]:
    """The replies to `initialize` and `tools/list`, as far as they come."""
    client = {"name": "mnemon-server doctor", "version": __version__}
    hello = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client}
    messages: list[dict[str, object]] = [
        {"id": 1, "method": "initialize", "params": hello},
        {"method": "notifications/initialized"},
        {"id": 2, "method": "tools/list"},
    ]
    with suppress(OSError):  # it has exited
        for message in messages:
            requests.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
            requests.flush()
            if "id" in message and (line := replies.readline()):
                yield json.loads(line)


def _try_hook(name: str, agent: Agent, workspace: Path) -> bool | None:
    if agent.hooks is None:
        return None
    text = read_text(agent.hooks.path)
    if (command := agent.hooks.command_in(text, _READ_ONLY)) is None:
        if "--no-guidance" in (agent.server.command_in(read_text(agent.server.path)) or ()):
            raise _Broken(f"{agent.hooks.path} no longer has it")
        return None
    if agent.hooks.is_switched_off(text):
        raise _SwitchedOff(agent.hooks.path)
    start = next(event for event, kind in DIALECTS[name].events.items() if kind == "start")
    sent = json.dumps({"hook_event_name": start, "cwd": str(workspace)}).encode()
    done = subprocess.run(
        command, input=sent, cwd=workspace, capture_output=True, timeout=_PATIENCE_SECONDS
    )
    # A Wake may be empty, as in an excluded folder, so only a complaint counts.
    if done.returncode or b"gave up" in done.stderr:
        raise _Broken(_last_line(done.stderr) or f"it exited with {done.returncode}")
    if missing := agent.hooks.missing_from(text):
        raise _Broken(f"it is not registered for {', '.join(missing)}")
    return True


def _last_line(errors: bytes) -> str:
    return errors.decode(errors="replace").strip().rpartition("\n")[2][:500]
