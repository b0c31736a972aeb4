"""The open pages: their requests go to the host, and its notifications go to all of them."""

import asyncio
from contextlib import suppress
from typing import Any

from starlette.concurrency import run_in_threadpool
from starlette.websockets import WebSocket, WebSocketDisconnect

from mnemon_protocol import page
from mnemon_protocol.base import Model, R, ServerMessage
from mnemon_protocol.errors import NotPermitted, ReadOnly
from mnemon_server.contracts.operations import Control
from mnemon_server.contracts.peer import NoPeer
from mnemon_server.host import page_policy
from mnemon_server.host.host import Host
from mnemon_server.rpc import messages
from mnemon_server.rpc.messages import Id, Json, RpcError
from mnemon_server.rpc.peer import serialize
from mnemon_server.rpc.request import as_rpc_error
from mnemon_server.web import agent_setup
from mnemon_server.web.packs import PackFiles


class OpenPages(NoPeer):
    """Implements `Peer`. A page is told of changes, but has no model to lend."""

    def __init__(self) -> None:
        self.pages: set[BrowserPage] = set()

    def notify(self, message: ServerMessage[R], params: R) -> None:
        body = messages.outgoing(message.name, serialize(params))
        for listener in list(self.pages):
            listener.tell(body)


class BrowserPage:
    def __init__(
        self, socket: WebSocket, host: Host, pack_files: PackFiles, *, remote: bool, demo: bool
    ) -> None:
        self._socket = socket
        self._host = host
        self._pack_files = pack_files
        self._remote = remote
        self._demo = demo
        self._loop = asyncio.get_running_loop()
        self._running: dict[asyncio.Task[None], tuple[Id, Control]] = {}

    async def serve(self) -> None:
        try:
            while (event := await self._socket.receive())["type"] == "websocket.receive":
                await self._receive(event.get("bytes") or (event.get("text") or "").encode())
        finally:
            for _, control in self._running.values():
                control.cancel()
            await asyncio.gather(*self._running)  # the host must not close under a write

    def tell(self, body: bytes) -> None:
        """Send a message to the page. Safe to call from any thread."""
        asyncio.run_coroutine_threadsafe(self._send(body), self._loop)

    async def _receive(self, frame: bytes) -> None:
        message: Json = {}
        try:
            message = messages.decode(frame)
            params = messages.params_of(message)
        except RpcError as failure:
            await self._send(messages.error_reply(message.get("id", failure.id), failure))
            return
        if message.get("method") == "$/cancelRequest":
            for id, control in self._running.values():
                if id == params.get("id"):
                    control.cancel()
        elif message.get("method") == page.SAVE_DRAFT.name and "id" in message:
            # In order, and not cancelled when the page leaves: its last words are a draft.
            await self._answer(message["id"], message["method"], params, Control())
        elif "method" in message and "id" in message:
            id, control = message["id"], Control()
            task = asyncio.create_task(self._answer(id, message["method"], params, control))
            self._running[task] = id, control
            task.add_done_callback(self._running.pop)

    async def _answer(self, id: Id, method: str, params: Json, control: Control) -> None:
        try:
            result = await run_in_threadpool(self._call, method, params, control)
            reply = messages.result_reply(id, serialize(result))
        except Exception as error:
            reply = messages.error_reply(id, as_rpc_error(error))
        await self._send(reply)

    def _call(self, method: str, params: dict[str, Any], control: Control) -> Model:
        if self._remote and method in (*agent_setup.METHODS, *page_policy.LOCAL_ONLY):
            raise NotPermitted("Only a page on the server's own machine may do that.")
        if method in agent_setup.METHODS and not self._demo:
            return agent_setup.METHODS[method](self._host, params)
        page_policy.permit(method, params, self._host.settings)
        if method not in page_policy.READS:
            require_management(self._host, remote=self._remote)
        if method.startswith("pack."):
            params = params | {"path": str(self._pack_files.path_of(params.get("path")))}
        manages = _manages(self._host, self._remote)
        result = self._host.call_json(method, params, control, "manager" if manages else "visitor")
        if method == page.DESCRIBE.name:
            # Run as written, a command would sync the demo's records to a real remote.
            of_demo = {"command_line": None} if self._demo else {}
            return result.model_copy(update={"manages": manages, "remote": self._remote} | of_demo)
        return result

    async def _send(self, body: bytes) -> None:
        with suppress(WebSocketDisconnect, RuntimeError):  # the page has left
            await self._socket.send_text(body.decode())


def _manages(host: Host, remote: bool) -> bool:
    return not remote or host.settings.remote_access == "trusted-host"


def require_management(host: Host, *, remote: bool) -> None:
    if not _manages(host, remote):
        raise ReadOnly("A remote page may only read, unless remoteAccess is `trusted-host`.")
