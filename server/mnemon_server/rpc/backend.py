"""Everything behind the handshake: requests go to the host, standard LSP traffic to pygls."""

import gc
import threading
from collections.abc import Callable
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

from mnemon_protocol.base import Method
from mnemon_protocol.errors import Busy, UnknownMethod
from mnemon_protocol.table import find_method
from mnemon_server.contracts.operations import Control
from mnemon_server.host.stdio import load_native_modules
from mnemon_server.rpc import messages
from mnemon_server.rpc.commands import find_command
from mnemon_server.rpc.handshake import Handshake
from mnemon_server.rpc.host_holder import HostHolder
from mnemon_server.rpc.lanes import Lane, Lanes
from mnemon_server.rpc.messages import Id, Json, RpcError
from mnemon_server.rpc.outbox import Outbox
from mnemon_server.rpc.peer import WirePeer, serialize
from mnemon_server.rpc.request import RpcRequest, as_rpc_error
from mnemon_server.rpc.window import Window

if TYPE_CHECKING:
    from mnemon_server.rpc.editor import Editor

_GRACE_SECONDS = 2.0
_CANCELLING_SECONDS = 0.5


class Backend:
    def __init__(self, handshake: Handshake, outbox: Outbox) -> None:
        load_native_modules()
        self.peer = WirePeer(outbox, handshake.offers)
        self._handshake = handshake
        self._outbox = outbox
        self._lanes = Lanes()
        self._holder = HostHolder(handshake, self.peer)
        self._window = Window(handshake, self._holder, self.peer)
        self._editor_lock = threading.Lock()
        threading.Thread(target=self._warm_up, name="warm-up", daemon=True).start()

    def submit(self, id: Id | None, name: str, params: Json, size: int) -> None:
        if name == "workspace/executeCommand":
            command, argument = find_command(params)
            self._submit_ours(id, command.method, argument, size, command.show)
        elif "/" in name:
            lane: Lane = "settings" if name == "workspace/didChangeConfiguration" else "editor"
            work = partial(self._call_editor, id, name, params)
            self._schedule(RpcRequest(self._outbox, id, name, size), work, lane)
        else:
            self._submit_ours(id, name, params, size)

    def cancel(self, id: Any) -> None:
        if messages.is_id(id):
            for request in self._lanes.with_id(id):
                request.cancel()

    def drain(self) -> None:
        """Answer everything in flight. Only work that may wait on others is cut short."""
        self._lanes.wait(_GRACE_SECONDS)
        for request in self._lanes.requests(["slow", "turn"]):
            request.cancel()
        self._lanes.wait()

    def abandon(self) -> None:
        """Like `drain`, for a client that has left: it takes a bounded time."""
        self.peer.fail_all("it has left")
        self._lanes.wait(_GRACE_SECONDS)
        for request in self._lanes.requests():
            request.cancel()
        self._lanes.wait(_CANCELLING_SECONDS)
        unknown = "The server exited during this request. `history.list` shows if it wrote."
        for request in self._lanes.requests():
            request.answer(RpcError(messages.INTERNAL_ERROR, unknown))

    def close(self) -> None:
        if self._lanes.requests():  # a store must not be closed under a running write
            return
        try:
            self._holder.close()
        except Exception as error:
            messages.internal_error(error)

    def _submit_ours(
        self,
        id: Id | None,
        name: str,
        params: Json,
        size: int,
        show: Callable[[Window, Any], None] | None = None,
    ) -> None:
        try:
            method = find_method(name)
        except UnknownMethod as error:
            if id is None:  # a notification such as `initialized` needs no error built
                return
            raise as_rpc_error(error) from None
        token = params.pop("workDoneToken", None)
        session_id = params.get("sessionId")
        if method.slow or not isinstance(session_id, str):  # a review must not hold up a turn
            session_id = None
        token = token if messages.is_id(token) else None
        request = RpcRequest(self._outbox, id, method.name, size, token)
        work = partial(self._call_host, method, params, show)
        self._schedule(request, work, _lane_of(method, session_id), session_id)

    def _call_host(
        self,
        method: Method[Any, Any],
        params: Json,
        show: Callable[[Window, Any], None] | None,
        control: Control,
    ) -> bytes:
        result = self._holder.host.call_json(method.name, params, control)
        if show:
            show(self._window, result)
        if method.writes:
            self._window.refresh_lenses()
        return serialize(result)

    def _call_editor(self, id: Id | None, name: str, params: Json, control: Control) -> bytes:
        with self._editor_lock:
            editor = self._editor
        return editor.handle(id, name, params)

    def _schedule(
        self,
        request: RpcRequest,
        work: Callable[[Control], bytes],
        lane: Lane,
        session_id: str | None = None,
    ) -> None:
        # A notification cannot be refused, and dropping it would lose a write or an edit.
        if not self._lanes.wait_for_room(lane, patiently=request.id is None):
            self._outbox.wait_for_room()  # or unread refusals would pile up instead
            raise as_rpc_error(
                Busy(
                    "Too many requests are waiting behind one that is stuck, so this one was not "
                    "run. Send it again when they are answered, or cancel them."
                )
            )
        self._lanes.submit(request, work, lane, session_id)

    @cached_property
    def _editor(self) -> "Editor":
        # pygls and lsprotocol cost more time than all the rest of start-up, and a harness never
        # sends them anything.
        from mnemon_server.rpc.editor import Editor

        return Editor(self._handshake, self._holder, self._outbox, self._window)

    def _warm_up(self) -> None:
        try:
            self._holder.warm_up()
        except Exception as error:
            messages.internal_error(error)
        gc.freeze()  # modules live for good, so no collection need walk them again


def _lane_of(method: Method[Any, Any], session_id: str | None) -> Lane:
    if method.name == "settings.update":
        return "settings"
    if method.slow:
        return "slow"
    if method.writes:
        return "write"
    if session_id:
        return "turn"
    return "status" if method.name == "status" else "read"
