"""The hook's end of the channel to a running MCP server. `listener.py` is the other end.

Each server listens on a Unix socket in a folder that only this user can enter. It greets a hook
with its identity. If that is the hook's own, the hook sends its fields and the event, and the
server answers with the output and then one byte for the outcome. So a server that is stuck is never
sent an event, and one that dies leaves no answer that looks whole.

Every import here is paid for at each hook, which is why it does without `socket` and `pathlib`.
"""
# ruff: noqa: PTH103, PTH109, PTH116, PTH123, PTH208

import _socket
import os
import sys
import time
from zlib import crc32

from mnemon_protocol import __version__

DEADLINE_SECONDS = 5
ANSWERED, DECLINED, FAILED = b"+", b"-", b"!"
HOST_VARIABLES = ("CLAUDE_PROJECT_DIR", "COPILOT_PROJECT_DIR")
"""What a host tells its hooks outside the event."""
SETTING_VARIABLES = (
    "MNEMON_DATA_DIR",
    "MNEMON_SERVER_CONFIG",
    "MNEMON_STORE",
    "XDG_CONFIG_HOME",
    "XDG_CACHE_HOME",
    "HF_HOME",
    "HF_HUB_CACHE",
)
"""They choose the root, the settings and the model."""

_GREETING_SECONDS = 1.0


def identity(options: dict[str, object]) -> bytes:
    """Equal in two processes that run the same installed code with the same settings."""
    data_dir = str(options.get("dataDir", ""))
    parts = [
        __version__,
        __file__,
        str(os.stat(__file__).st_mtime_ns),  # a reinstall need not change the version
        data_dir and os.path.realpath(data_dir),
        str(options.get("writeEnabled")),
        *(os.environ.get(name, "") for name in ("HOME", *SETTING_VARIABLES)),
    ]
    return ascii(parts).encode() + b"\n"


def socket_folder() -> str | None:
    """None on Windows, where Python has no Unix sockets, or if others could reach into it.

    It is not in TMPDIR or XDG_RUNTIME_DIR, which some hosts hide from their MCP servers.
    """
    if sys.platform == "win32":
        return None
    folder = f"/tmp/mnemon-server-{os.getuid()}"
    try:
        if not os.path.lexists(folder):
            os.makedirs(folder, 0o700, exist_ok=True)
        found = os.lstat(folder)
    except OSError:
        return None
    return folder if found.st_uid == os.getuid() and found.st_mode & 0o170777 == 0o040700 else None


def socket_name(identity: bytes) -> str:
    """This process's. It holds the parent's id, by which a hook knows its own session's server."""
    return f"{crc32(identity):08x}-{os.getppid()}-{os.getpid()}"


def hand_over(host: str, options: dict[str, object], sent: bytes) -> bytes | None:
    """The hook's output, or None if no server takes the event."""
    if (folder := socket_folder()) is None:
        return None
    wanted, ancestors = identity(options), _ancestors()
    names = [name for name in os.listdir(folder) if name.startswith(f"{crc32(wanted):08x}-")]
    own = [name for name in names if name.split("-")[1] in ancestors]
    greeted_by = time.monotonic() + _GREETING_SECONDS
    for name in dict.fromkeys(own + names):
        try:
            variables = [os.environ.get(variable, "") for variable in HOST_VARIABLES]
            fields = [host, "own" if name in own else "", os.getcwd(), *variables]
            request = b"\0".join([*map(os.fsencode, fields), sent])
            reply = _exchange(f"{folder}/{name}", wanted, request, greeted_by)
        except OSError:
            continue
        if reply.endswith(ANSWERED):
            return reply[:-1]
        if reply.endswith(FAILED):
            raise RuntimeError(reply[:-1].decode())
    return None


def _exchange(path: str, wanted: bytes, request: bytes, greeted_by: float) -> bytes:
    if sys.platform == "win32":
        raise OSError("Python has no Unix sockets on Windows.")
    server = _socket.socket(_socket.AF_UNIX)
    try:
        server.settimeout(max(0.01, greeted_by - time.monotonic()))
        server.connect(path)
        if server.recv(65_536) != wanted:
            return DECLINED
        server.settimeout(None)
        server.sendall(request)
        server.shutdown(_socket.SHUT_WR)
        return b"".join(iter(lambda: server.recv(65_536), b""))
    finally:
        server.close()


def _ancestors() -> list[str]:
    """The host is the parent, or the parent of a shell. macOS's shell replaces itself with us."""
    parent = os.getppid()
    try:
        with open(f"/proc/{parent}/stat", "rb") as status:
            return [str(parent), status.read().rpartition(b")")[2].split()[1].decode()]
    except (OSError, IndexError):
        return [str(parent)]
