"""Where an MCP server listens for hooks, and its entry in the user's private folder.

The entry is a Unix socket, except on Windows, where Python has none. There the server listens on a
loopback port, which any user can reach, and the entry is an empty file whose name holds the port
and two tokens. The hook sends one to be served at all. The server replies with the other, so that
no event goes to a program that has since taken the port.
"""

import os
import socket
import sys
from contextlib import suppress
from pathlib import Path
from secrets import token_hex

if sys.platform == "win32":

    class Endpoint:
        def __init__(self, folder: Path, name: str) -> None:
            # Remove what a power cut left; a live entry cannot be opened.
            for path in folder.iterdir():
                with suppress(OSError):
                    path.open("rb").close()
                    path.unlink()
            tokens = token_hex(16), token_hex(16)
            self.hook_token, self.server_token = (token.encode() for token in tokens)
            self.socket = socket.socket()
            self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_EXCLUSIVEADDRUSE, 1)
            self.socket.bind(("127.0.0.1", 0))
            self.socket.listen()
            entry = folder / "-".join([name, str(self.socket.getsockname()[1]), *tokens])
            # Windows deletes it when this process ends, even if it is killed.
            self._entry = os.open(entry, os.O_CREAT | os.O_EXCL | os.O_WRONLY | os.O_TEMPORARY)

        def close(self) -> None:
            os.close(self._entry)
            self.socket.close()

else:

    class Endpoint:
        hook_token = server_token = b""

        def __init__(self, folder: Path, name: str) -> None:
            for path in folder.iterdir():  # a server that was killed leaves its socket behind
                with suppress(OSError), socket.socket(socket.AF_UNIX) as probe:
                    probe.setblocking(False)
                    try:
                        probe.connect(os.fspath(path))
                    except ConnectionRefusedError:
                        path.unlink()
            self._entry = folder / name
            self.socket = socket.socket(socket.AF_UNIX)
            self.socket.bind(os.fspath(self._entry))
            self.socket.listen()

        def close(self) -> None:
            self._entry.unlink(missing_ok=True)
            self.socket.close()
