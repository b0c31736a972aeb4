"""The MCP server's end of the channel: it answers hooks with what it has loaded already."""

import logging
import os
import socket
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from hmac import compare_digest
from pathlib import Path

from mnemon_server.agents import channel
from mnemon_server.agents.context import context_for
from mnemon_server.agents.endpoints import Endpoint
from mnemon_server.agents.events import Event, are_worktrees, output_for, parse_event
from mnemon_server.agents.movable_host import MovableHost

_THREADS = 8

_log = logging.getLogger(__name__)


@contextmanager
def answering_hooks(served: MovableHost) -> Iterator[None]:
    """Answer hooks until the block ends. If no socket can be opened, hooks work alone."""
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
        self._endpoint = Endpoint(folder, channel.socket_name(self._identity))
        self._closing = False
        self._threads = ThreadPoolExecutor(_THREADS, "hook")
        self._accepting = threading.Thread(target=self._accept, name="hooks", daemon=True)
        self._accepting.start()

    def close(self) -> None:
        """Stop after the events under way, since a session's last ones come just before its end."""
        self._closing = True
        listening = self._endpoint.socket
        with suppress(OSError), socket.socket(listening.family) as waker:
            waker.connect(listening.getsockname())  # closing a socket does not interrupt `accept`
            self._accepting.join()
        self._endpoint.close()
        self._threads.shutdown()

    def _accept(self) -> None:
        with suppress(OSError):
            while not self._closing:
                self._threads.submit(self._serve, self._endpoint.socket.accept()[0])

    def _serve(self, hook: socket.socket) -> None:
        with hook, suppress(OSError), hook.makefile("rb") as incoming:
            hook.settimeout(channel.DEADLINE_SECONDS)
            token = self._endpoint.hook_token
            if not compare_digest(incoming.read(len(token)), token):
                return
            hook.sendall(self._endpoint.server_token + self._identity)
            if request := incoming.read():
                try:
                    reply = self._reply_to(request)
                except Exception as error:  # the hook reports it, as it would its own
                    reply = str(error).encode(errors="replace") + channel.FAILED
                hook.sendall(reply)

    def _reply_to(self, request: bytes) -> bytes:
        *fields, sent = request.split(b"\0", 4 + len(channel.HOST_VARIABLES))
        host_name, is_own, began, cwd, *values = map(os.fsdecode, fields)
        variables = dict(zip(channel.HOST_VARIABLES, values, strict=True))
        event = parse_event(host_name, sent, cwd, variables)
        if event is None:
            return channel.ANSWERED
        if is_own and self._has_moved(event):
            self._served.move(event.folder)
            self._threads.submit(self._served.warm_up)
        if (lease := self._served.lease_in(event.folder)) is None:
            return channel.DECLINED
        with lease as host:  # the monotonic clock is the same in every process
            return output_for(event, context_for(event, host, float(began))) + channel.ANSWERED

    def _has_moved(self, event: Event) -> bool:
        """Whether the agent has moved to another worktree, which this server should follow.

        Only Claude Code's main agent counts. Other hosts run several sessions in one process and
        never change folder, and a subagent in its own worktree shares us with its parent.
        """
        if event.host != "claude-code" or event.agent_id:
            return False
        was_removed = not self._served.folder.is_dir() and event.folder.is_dir()
        return was_removed or are_worktrees(self._served.folder, event.folder)
