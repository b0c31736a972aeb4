"""Standard LSP traffic, served by pygls. A feature added here also goes into `CAPABILITIES`."""

import json
import logging
import threading
from collections.abc import Callable
from difflib import get_close_matches
from typing import Any

from lsprotocol import types
from pygls.exceptions import JsonRpcException
from pygls.lsp.server import LanguageServer
from pygls.protocol import LanguageServerProtocol, lsp_method

from mnemon_protocol import __version__
from mnemon_protocol.errors import DomainError, InvalidParams
from mnemon_protocol.settings import Settings
from mnemon_server.rpc import messages
from mnemon_server.rpc.buffer import Buffer
from mnemon_server.rpc.features import Features
from mnemon_server.rpc.handshake import NAME, Handshake
from mnemon_server.rpc.host_holder import HostHolder
from mnemon_server.rpc.messages import Id, Json, RpcError
from mnemon_server.rpc.outbox import Outbox
from mnemon_server.rpc.window import Window

# pygls logs whole messages, and so the user's text.
logging.getLogger("pygls").setLevel(logging.CRITICAL + 1)


class Editor(LanguageServer):
    """Features are plain functions: each has replied by the time `handle_message` returns."""

    def __init__(
        self, handshake: Handshake, holder: HostHolder, outbox: Outbox, window: Window
    ) -> None:
        super().__init__(NAME, __version__, protocol_cls=_Protocol)
        self.holder = holder
        self.buffers: dict[str, Buffer] = {}
        features = Features(holder, window, self.buffers, lambda: self.client_capabilities)
        self._serve(types.TEXT_DOCUMENT_HOVER, features.hover)
        self._serve(types.TEXT_DOCUMENT_CODE_LENS, features.code_lenses)
        self._serve(types.TEXT_DOCUMENT_CODE_ACTION, features.code_actions)
        self._serve(types.WORKSPACE_SYMBOL, features.symbols)
        # Staleness follows the file on disk, and editors ask for lenses only as it is edited.
        self._serve(types.TEXT_DOCUMENT_DID_SAVE, lambda _: window.refresh_lenses())
        self._replies = _Replies(outbox)
        self.protocol.set_writer(self._replies, include_headers=False)
        self.feature(types.WORKSPACE_DID_CHANGE_CONFIGURATION)(change_configuration)
        # Initialize pygls and drop its reply. The client already has `CAPABILITIES`, which promise
        # the UTF-16 positions that `Buffer` uses.
        try:
            self.handle(0, types.INITIALIZE, {"capabilities": {}} | handshake.params)
        except RpcError:  # lsprotocol refuses values that a newer editor may send
            self.handle(0, types.INITIALIZE, {"capabilities": {}})

    def handle(self, id: Id | None, method: str, params: Json) -> bytes:
        features = self.protocol.fm
        if method not in features.features and method not in features.builtin_features:
            raise RpcError(messages.METHOD_NOT_FOUND, f"There is no method {method[:200]!r}.")
        if (id is None) != (self.protocol.get_result_type(method) is None):
            raise RpcError(messages.INVALID_REQUEST, f"{method} is a notification: omit the id.")
        message = {"jsonrpc": "2.0", "method": method, "params": params}
        try:
            typed = self.protocol.structure_message(message if id is None else message | {"id": 0})
        except JsonRpcException:
            raise RpcError(messages.INVALID_PARAMS, f"These are no params of {method}.") from None
        self.protocol.handle_message(typed)
        return b"null" if id is None else self._replies.take()

    def report_server_error(self, error: Exception, source: object) -> None:
        """pygls would pop up a message that quotes the exception."""
        if getattr(error, "code", messages.INTERNAL_ERROR) == messages.INTERNAL_ERROR:
            messages.internal_error(error)

    def _serve(self, method: str, feature: Callable[[Any], object]) -> None:
        @self.feature(method)
        def serve(params: Any) -> object:
            try:
                return feature(params)
            except (DomainError, InvalidParams):  # an error would pop up at each keystroke
                return None
            except Exception as error:  # pygls would drop the trace
                messages.internal_error(error)
                raise


class _Protocol(LanguageServerProtocol):
    """Keeps open files as `Buffer`s."""

    _server: Editor

    @lsp_method(types.TEXT_DOCUMENT_DID_OPEN)
    def lsp_text_document__did_open(self, params: types.DidOpenTextDocumentParams) -> None:
        self._server.buffers[params.text_document.uri] = Buffer(params.text_document.text)

    @lsp_method(types.TEXT_DOCUMENT_DID_CHANGE)
    def lsp_text_document__did_change(self, params: types.DidChangeTextDocumentParams) -> None:
        buffers, uri = self._server.buffers, params.text_document.uri
        for change in params.content_changes:
            if isinstance(change, types.TextDocumentContentChangeWholeDocument):
                buffers[uri] = Buffer(change.text)
            elif uri in buffers:
                buffers[uri].replace(change.range, change.text)

    @lsp_method(types.TEXT_DOCUMENT_DID_CLOSE)
    def lsp_text_document__did_close(self, params: types.DidCloseTextDocumentParams) -> None:
        self._server.buffers.pop(params.text_document.uri, None)


def change_configuration(ls: Editor, params: types.DidChangeConfigurationParams) -> None:
    """Apply our settings: the `mnemon` section, or else the top-level keys that are ours."""
    settings = params.settings
    if isinstance(settings, dict):
        if "mnemon" in settings:
            settings = settings["mnemon"]
        else:
            settings = {key: value for key, value in settings.items() if _is_ours(key)}
    if settings:  # editors send null or {} when they have nothing for us
        ls.holder.configure(settings)


def _is_ours(key: str) -> bool:
    """Whether `key` is or resembles a setting, so that a misspelling is reported, not ignored."""
    names = [field.alias or name for name, field in Settings.model_fields.items()]
    return bool(get_close_matches(key[:100], names, cutoff=0.85))


class _Replies(threading.local):
    """pygls's writer. It holds a reply for the request that asked, and lets the rest through."""

    def __init__(self, outbox: Outbox) -> None:
        self._outbox = outbox
        self._reply: Json = {}

    def write(self, data: bytes) -> None:
        message = json.loads(data)
        if "method" in message:
            self._outbox.send(data)
        else:
            self._reply = message

    def close(self) -> None:
        """Does nothing, since pygls must not close our output."""

    def take(self) -> bytes:
        reply, self._reply = self._reply, {}
        if "result" in reply:
            return messages.encode(reply["result"])
        code = reply.get("error", {}).get("code", messages.INTERNAL_ERROR)
        if code == messages.INTERNAL_ERROR:  # its text holds the exception and a traceback
            raise RpcError(code, "Internal error. The server's stderr has the trace.")
        raise RpcError(code, reply["error"]["message"])
