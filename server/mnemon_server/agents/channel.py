"""The hook's end of the channel to a running MCP server. `listener.py` is the other end.

Each server has an entry in a folder that only this user can enter (see `endpoints.py`). It greets a
hook with its identity. If that is the hook's own, the hook sends its fields and the event, and the
server answers with the output and then one byte for the outcome. So a server that is stuck is never
sent an event, and one that dies leaves no answer that looks whole.

Every import here is paid for at each hook, which is why it does without `socket` and `pathlib`.
"""
# ruff: noqa: PTH103, PTH109, PTH111, PTH116, PTH123, PTH208

import _socket
import os
import sys
import time
from zlib import crc32

from mnemon_protocol import __version__

DEADLINE_SECONDS = 8
ANSWERED, DECLINED, FAILED = b"+", b"-", b"!"
HOST_VARIABLES = ("CLAUDE_PROJECT_DIR", "COPILOT_PROJECT_DIR")
"""The environment variables in which a host tells its hooks what the event lacks."""
SETTING_VARIABLES = (
    "MNEMON_DATA_DIR",
    "MNEMON_SERVER_CONFIG",
    "MNEMON_STORE",
    "XDG_CONFIG_HOME",
    "XDG_CACHE_HOME",
    "HF_HOME",
    "HF_HUB_CACHE",
)
"""The environment variables that choose the root, the settings and the model."""

_GREETING_SECONDS = 1.0
_QUERY_LIMITED_INFORMATION = 0x1000


def identity(options: dict[str, object]) -> bytes:
    """A value that is equal in processes that run the same installed code and settings."""
    data_dir = str(options.get("dataDir", ""))
    parts = [
        __version__,
        os.path.normcase(__file__),
        str(os.stat(__file__).st_mtime_ns),  # a reinstall need not change the version
        data_dir and os.path.realpath(data_dir),
        str(options.get("writeEnabled")),
        os.path.expanduser("~"),
        *(os.environ.get(name, "") for name in SETTING_VARIABLES),
    ]
    return ascii(parts).encode() + b"\n"


def socket_folder() -> str | None:
    """This user's private folder for sockets, or None if others could reach into it.

    It is not in TMPDIR or XDG_RUNTIME_DIR, which some hosts hide from their MCP servers.
    """
    try:
        if sys.platform == "win32":  # the profile is its user's alone
            folder = os.environ["LOCALAPPDATA"] + r"\mnemon-server\hooks"
            os.makedirs(folder, exist_ok=True)
            return folder
        folder = f"/tmp/mnemon-server-{os.getuid()}"
        if not os.path.lexists(folder):
            os.makedirs(folder, 0o700, exist_ok=True)
        found = os.lstat(folder)
        is_private = found.st_uid == os.getuid() and found.st_mode & 0o170777 == 0o040700
        return folder if is_private else None
    except (OSError, KeyError):
        return None


def socket_name(identity: bytes) -> str:
    """This process's socket name. By the parent's id in it, a hook finds its session's server."""
    return f"{crc32(identity):08x}-{_parent()}-{os.getpid()}"


def hand_over(host: str, options: dict[str, object], sent: bytes, began: float) -> bytes | None:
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
            fields = [host, "own" if name in own else "", str(began), os.getcwd(), *variables]
            request = b"\0".join([*map(os.fsencode, fields), sent])
            reply = _exchange(folder, name, wanted, request, greeted_by)
        except OSError:
            continue
        if reply.endswith(ANSWERED):
            return reply[:-1]
        if reply.endswith(FAILED):
            raise RuntimeError(reply[:-1].decode())
    return None


def _exchange(folder: str, name: str, wanted: bytes, request: bytes, greeted_by: float) -> bytes:
    if sys.platform == "win32":
        port, hook_token, server_token = name.split("-")[3:]
        server, address = _socket.socket(), ("127.0.0.1", int(port))
    else:
        hook_token = server_token = ""
        server, address = _socket.socket(_socket.AF_UNIX), f"{folder}/{name}"
    try:
        server.settimeout(max(0.01, greeted_by - time.monotonic()))
        server.connect(address)
        if hook_token:
            server.sendall(hook_token.encode())
        if server.recv(65_536) != server_token.encode() + wanted:
            return DECLINED
        server.settimeout(None)
        server.sendall(request)
        server.shutdown(_socket.SHUT_WR)
        return b"".join(iter(lambda: server.recv(65_536), b""))
    finally:
        server.close()


def _ancestors() -> list[str]:
    """The ids that the host may have: our parent's or, through a shell, our grandparent's.

    macOS's shell replaces itself with us.
    """
    parent = _parent()
    return [str(parent), str(_parent_of(parent))]


def _parent() -> int:
    """The parent's id, skipping the launcher that a virtual environment has on Windows."""
    has_launcher = sys.platform == "win32" and sys.prefix != sys.base_prefix
    return _parent_of(os.getppid()) if has_launcher else os.getppid()


def _parent_of(process: int) -> int:
    """The id of a process's parent, or of the process itself if that cannot be known."""
    try:
        if sys.platform == "win32":
            import _winapi
            import ctypes

            handle = _winapi.OpenProcess(_QUERY_LIMITED_INFORMATION, False, process)
            basic = (ctypes.c_size_t * 6)()  # PROCESS_BASIC_INFORMATION ends with the parent's id
            query = ctypes.windll.ntdll.NtQueryInformationProcess
            query(ctypes.c_void_p(handle), 0, basic, ctypes.sizeof(basic), None)
            _winapi.CloseHandle(handle)
            return int(basic[5]) or process
        with open(f"/proc/{process}/stat", "rb") as status:
            return int(status.read().rpartition(b")")[2].split()[1])
    except (OSError, IndexError):
        return process
