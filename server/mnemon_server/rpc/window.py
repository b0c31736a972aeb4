"""What the server shows in an editor by itself."""

from typing import TYPE_CHECKING

from mnemon_server.rpc.handshake import Handshake
from mnemon_server.rpc.host_holder import HostHolder
from mnemon_server.rpc.labels import unlinked
from mnemon_server.rpc.peer import WirePeer

if TYPE_CHECKING:
    from mnemon_protocol.documents import Document

_INFO_MESSAGE = 3


class Window:
    def __init__(self, handshake: Handshake, holder: HostHolder, peer: WirePeer) -> None:
        self._handshake = handshake
        self._holder = holder
        self._peer = peer
        self.has_lenses = False
        """The client has asked for lenses, so a write may outdate what it shows."""

    def say(self, text: str) -> None:
        message = {"type": _INFO_MESSAGE, "message": unlinked(text)}
        self._peer.notify_json("window/showMessage", message)

    def uri_of(self, document: "Document") -> str:
        return (self._holder.host.root_of(document.layer) / document.path).as_uri()

    def open(self, document: "Document") -> None:
        uri = self.uri_of(document)
        if self._handshake.shows_documents:
            self._peer.request_json("window/showDocument", {"uri": uri, "takeFocus": True})
        else:
            self.say(f"{document.title} is at {uri}")

    def refresh_lenses(self) -> None:
        if self._handshake.refreshes_lenses and self.has_lenses:
            self._peer.request_json("workspace/codeLens/refresh", None)
