"""Holds the client's `Host`, or the settings error that kept it from starting."""

import os
from pathlib import Path
from urllib.parse import unquote, urlsplit

from mnemon_protocol.errors import InvalidSettings
from mnemon_server.host.host import Host
from mnemon_server.rpc.handshake import NAME, Handshake
from mnemon_server.rpc.peer import WirePeer

_ERROR_MESSAGE = 1


class HostHolder:
    def __init__(self, handshake: Handshake, peer: WirePeer) -> None:
        self._handshake = handshake
        self._peer = peer
        self._host: Host | InvalidSettings
        self._start(handshake.options)

    @property
    def host(self) -> Host:
        if isinstance(self._host, InvalidSettings):
            raise InvalidSettings(self._host.message, **self._host.facts)
        return self._host

    def configure(self, settings: object) -> None:
        """Apply `settings` on top of those of `initialize`, so changing one key keeps the root."""
        initial = self._handshake.options
        if isinstance(initial, dict) and isinstance(settings, dict):
            settings = initial | settings
        if isinstance(self._host, InvalidSettings):
            self._start(settings)
            return
        try:
            self._host.configure(settings)
        except InvalidSettings as refusal:
            self._show(refusal)

    def warm_up(self) -> None:
        if isinstance(self._host, Host):
            self._host.warm_up()

    def close(self) -> None:
        if isinstance(self._host, Host):
            self._host.close()

    def _start(self, options: object) -> None:
        workspace = next(filter(None, map(local_path, self._handshake.folder_uris)), None)
        try:
            self._host = Host(
                self._handshake.client, options=options, workspace=workspace, peer=self._peer
            )
        except InvalidSettings as refusal:
            self._host = refusal
            self._show(refusal)

    def _show(self, refusal: InvalidSettings) -> None:
        message = {"type": _ERROR_MESSAGE, "message": f"{NAME}: {refusal.message}"}
        self._peer.notify_json("window/showMessage", message)


def local_path(uri: str) -> Path | None:
    try:
        parts = urlsplit(uri, allow_fragments=False)
    except ValueError:
        return None
    path = unquote(parts.path, errors="surrogateescape")
    if parts.scheme != "file" or "\0" in path:
        return None
    if parts.netloc not in ("", "localhost"):
        return Path(f"//{parts.netloc}{path}")
    return Path(path.removeprefix("/") if os.name == "nt" else path)
