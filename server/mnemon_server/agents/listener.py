"""The MCP server's end of the channel: it answers hooks with what it has loaded already."""

import logging
import os
import socket
import sys
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from mnemon_server.agents import channel
from mnemon_server.agents.context import context_for
from mnemon_server.agents.events import Event, are_worktrees, output_for, parse_event
from mnemon_server.agents.movable_host import MovableHost
from mnemon_server.contracts.operations import Control

_THREADS = 8

_log = logging.getLogger(__name__)


@contextmanager
def answering_hooks(served: MovableHost) -> Iterator[None]:
    """Until the block ends. If there can be no socket, hooks work alone."""
    with ExitStack() as stack:
        if folder := channel.socket_folder():
            try:
                stack.callback(_Listener(Path(folder), served).close)
            except OSError as error:
                _log.warning("Hooks will work alone, and more slowly: %s", error)
        yield


class _Listener:
    def __init__(self, folder: Path, served: MovableHost) -> None:
        self._served = served
        self._identity = channel.identity(served.options)
        self._path = folder / channel.socket_name(self._identity)
        self._closing = False
        _remove_dead_sockets(folder)
        self._socket = _unix_socket()
        self._socket.bind(str(self._path))
        self._socket.listen()
        self._threads = ThreadPoolExecutor(_THREADS, "hook")
        self._accepting = threading.Thread(target=self._accept, name="hooks", daemon=True)
        self._accepting.start()

    def close(self) -> None:
        """Events under way are finished: a session's last ones come just before its end."""
        self._closing = True
        with suppress(OSError), _unix_socket() as waker:
            waker.connect(str(self._path))  # closing a socket does not interrupt `accept`
            self._accepting.join()
        self._path.unlink(missing_ok=True)
        self._socket.close()
        self._threads.shutdown()

    def _accept(self) -> None:
        with suppress(OSError):
            while not self._closing:
                self._threads.submit(self._serve, self._socket.accept()[0])

    def _serve(self, hook: socket.socket) -> None:
        with hook, suppress(OSError), hook.makefile("rb") as incoming:
            hook.settimeout(channel.DEADLINE_SECONDS)
            hook.sendall(self._identity)
            if request := incoming.read():
                try:
                    reply = self._reply_to(request)
                except Exception as error:  # the hook reports it, as it would its own
                    reply = str(error).encode(errors="replace") + channel.FAILED
                hook.sendall(reply)

    def _reply_to(self, request: bytes) -> bytes:
        began = time.monotonic()
        *fields, sent = request.split(b"\0", 3 + len(channel.HOST_VARIABLES))
        host_name, is_own, cwd, *values = map(os.fsdecode, fields)
        variables = dict(zip(channel.HOST_VARIABLES, values, strict=True))
        event = parse_event(host_name, sent, cwd, variables)
        if event is None:
            return channel.ANSWERED
        if is_own and self._has_moved(event):
            self._served.move(event.folder)
            self._threads.submit(self._served.warm_up)
        if (lease := self._served.lease_in(event.folder)) is None:
            return channel.DECLINED
        with lease as host, _until_the_deadline() as control:
            return output_for(event, context_for(event, host, control, began)) + channel.ANSWERED

    def _has_moved(self, event: Event) -> bool:
        """Other hosts run several sessions in one process, and none changes its folder. A subagent
        in a worktree of its own shares this server with a parent that has stayed."""
        if event.host != "claude-code" or event.agent_id:
            return False
        was_removed = not self._served.folder.is_dir() and event.folder.is_dir()
        return was_removed or are_worktrees(self._served.folder, event.folder)


@contextmanager
def _until_the_deadline() -> Iterator[Control]:
    """After it the hook is gone, and its evidence must not be recorded as sent."""
    control = Control()
    timer = threading.Timer(channel.DEADLINE_SECONDS, control.cancel)
    timer.start()
    try:
        yield control
    finally:
        timer.cancel()


def _unix_socket() -> socket.socket:
    if sys.platform == "win32":
        raise OSError("Python has no Unix sockets on Windows.")
    return socket.socket(socket.AF_UNIX)


def _remove_dead_sockets(folder: Path) -> None:
    """A server that was killed leaves its socket behind."""
    for path in folder.iterdir():
        with suppress(OSError), _unix_socket() as probe:
            probe.setblocking(False)
            try:
                probe.connect(str(path))
            except ConnectionRefusedError:
                path.unlink()
