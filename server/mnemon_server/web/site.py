"""Serving one host to browsers."""

import socket
import threading
from collections.abc import Sequence
from pathlib import Path

import uvicorn

from mnemon_protocol.errors import Unavailable
from mnemon_protocol.framing import MAX_FRAME_BYTES
from mnemon_server.host.host import Host
from mnemon_server.web.app import STATIC, build_app
from mnemon_server.web.gate import Gate
from mnemon_server.web.packs import PackFiles
from mnemon_server.web.pages import OpenPages

_LOOPBACK = "127.0.0.1"


class Site:
    """It listens from the start, so its links work before `serve` is called."""

    def __init__(self, port: int, trusted_hosts: Sequence[str]) -> None:
        if not (STATIC / "index.html").is_file():
            raise Unavailable(
                "The workbench is missing: this copy of mnemon-server was built without Node.js. "
                "Install Node.js 20.19 or newer, then install mnemon-server again. In a clone, "
                "`npm ci && npm run build -w workbench` in clients/ builds it."
            )
        try:
            self._listener = socket.create_server((_LOOPBACK, port))
        except OSError as error:
            raise Unavailable(f"Port {port} cannot be used: {error}. Choose another.") from None
        # Replies are small and a person is typing: none may wait for the next to fill a packet.
        self._listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        self.port: int = self._listener.getsockname()[1]
        self.gate = Gate(self.port, trusted_hosts)
        self.open_pages = OpenPages()

    def link(self, token: str) -> str:
        return f"http://{_LOOPBACK}:{self.port}/?token={token}"

    def serve(self, host: Host, pack_folder: Path, *, demo: bool) -> None:
        """Serve until a signal comes. `host` must have `open_pages` as its peer.

        A demo connects no agent.
        """
        threading.Thread(target=host.warm_up, name="warm-up", daemon=True).start()
        with self._listener:
            config = uvicorn.Config(
                build_app(host, self.open_pages, PackFiles(pack_folder), self.gate, demo=demo),
                ws="websockets-sansio",
                ws_max_size=MAX_FRAME_BYTES,
                ws_per_message_deflate=False,
                lifespan="off",
                log_level="warning",  # lower levels would log tokens
                proxy_headers=False,
                server_header=False,
            )
            uvicorn.Server(config).run([self._listener])
