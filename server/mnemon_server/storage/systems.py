"""Where the files of Windows and macOS differ from those of Linux."""

import os
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import PurePath
from typing import TypeVar
from urllib.parse import quote

from mnemon_server.storage.backoff import Backoff

T = TypeVar("T")

_BACKOFF = Backoff(first=0.001, longest=1)
_PAST_ANY_DATA = 2**40


def patiently(step: Callable[[], T]) -> T:
    """Windows refuses to replace or remove a file while a reader or a virus scanner has it open,
    and to open it while it is being replaced. This waits for two seconds."""
    if sys.platform == "win32":
        for pause in _BACKOFF.pauses():
            with suppress(PermissionError):
                return step()
            time.sleep(pause)
    return step()


def flush_to_disk(descriptor: int) -> None:
    """On macOS, `fsync` leaves the data in the drive's cache."""
    os.fsync(descriptor)
    if sys.platform == "darwin":
        import fcntl

        with suppress(OSError):  # a network mount has no such step
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)


def try_lock(descriptor: int) -> bool:
    """Exclusive until the descriptor is closed. It keeps nobody from reading or writing."""
    try:
        if sys.platform == "win32":
            import msvcrt

            os.lseek(descriptor, _PAST_ANY_DATA, os.SEEK_SET)  # a locked byte cannot be read
            msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):
        return False
    return True


def sqlite_uri(path: PurePath) -> str:
    """SQLite refuses a host in a URI, so a Windows share goes in the path."""
    text = path.as_posix()
    return f"file://{'' if text.startswith('/') else '/'}{quote(os.fsencode(text), '/:')}"
