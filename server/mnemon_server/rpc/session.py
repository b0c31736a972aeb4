"""The life cycle of one client: what may be sent before `initialize` and after `shutdown`."""

import threading
from collections.abc import Callable
from typing import TYPE_CHECKING

from mnemon_protocol.framing import BadHeader, Oversized
from mnemon_server.rpc import messages
from mnemon_server.rpc.handshake import INITIALIZE_RESULT, Handshake
from mnemon_server.rpc.messages import INVALID_REQUEST, NOT_INITIALIZED, Id, Json, RpcError
from mnemon_server.rpc.outbox import Outbox

if TYPE_CHECKING:
    from mnemon_server.rpc.backend import Backend

_CLOSING_SECONDS = 1.0


class RpcSession:
    """Routes messages. `receive` runs on one thread, and blocks only while a backlog is full."""

    def __init__(self, outbox: Outbox, stop: Callable[[int], None]) -> None:
        self._outbox = outbox
        self._stop = stop
        self._backend: Backend | None = None
        self._shutdown: threading.Thread | None = None

    def receive(self, frame: bytes | BadHeader | Oversized) -> None:
        try:
            message = messages.decode(frame)
        except RpcError as failure:
            if not (self._backend and self._backend.peer.fail(failure.id, str(failure))):
                self._outbox.send(messages.error_reply(failure.id, failure))
            return
        try:
            self._route(message, len(frame) if isinstance(frame, bytes) else 0)
        except Exception as error:
            refusal = error if isinstance(error, RpcError) else messages.internal_error(error)
            if "id" in message and "method" in message:
                self._outbox.send(messages.error_reply(message["id"], refusal))

    def close(self) -> None:
        """Returns within a few seconds, whatever is still running."""
        if not self._backend:
            return
        self._backend.abandon()
        closing = self._shutdown or _in_background(self._backend.close)
        closing.join(_CLOSING_SECONDS)

    def _route(self, message: Json, size: int) -> None:
        method, backend = message.get("method"), self._backend
        if method is None:
            if backend:
                backend.peer.receive(message)
        elif method == "exit":
            if "id" in message:
                self._outbox.send(messages.result_reply(message["id"], b"null"))
            self._exit()
        elif backend is None:
            if method != "initialize" or "id" not in message:
                raise RpcError(NOT_INITIALIZED, "Send `initialize` first.")
            self._initialize(message["id"], Handshake(messages.params_of(message)))
        elif method == "$/cancelRequest" and "id" not in message:
            backend.cancel(messages.params_of(message).get("id"))
        elif self._shutdown:
            raise RpcError(INVALID_REQUEST, "The server is shut down. Only `exit` may follow.")
        elif method == "initialize":
            raise RpcError(INVALID_REQUEST, "The server is already initialized.")
        elif method == "shutdown":
            self._shutdown = _in_background(lambda: self._shut_down(backend, message.get("id")))
        else:
            backend.submit(message.get("id"), method, messages.params_of(message), size)

    def _initialize(self, id: Id, handshake: Handshake) -> None:
        self._outbox.send(messages.result_reply(id, messages.encode(INITIALIZE_RESULT)))
        self._outbox.flush(_CLOSING_SECONDS)
        try:
            from mnemon_server.rpc.backend import Backend
            from mnemon_server.rpc.parent import wait_for_exit

            self._backend = Backend(handshake, self._outbox)
        except Exception as error:  # a broken installation; `initialize` has had its reply
            messages.internal_error(error)
            self._stop(1)
            return

        def exit_with(process_id: int) -> None:
            wait_for_exit(process_id)
            self._exit()

        if (parent := handshake.process_id) and 0 < parent < 2**31:
            _in_background(lambda: exit_with(parent))

    def _shut_down(self, backend: "Backend", id: Id | None) -> None:
        backend.drain()
        backend.close()
        if id is not None:
            self._outbox.send(messages.result_reply(id, b"null"))

    def _exit(self) -> None:
        self._stop(0 if self._shutdown else 1)


def _in_background(work: Callable[[], None]) -> threading.Thread:
    thread = threading.Thread(target=work, daemon=True)
    thread.start()
    return thread
