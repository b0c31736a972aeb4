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


def retry_if_in_use(step: Callable[[], T]) -> T:
    """Run a file operation, retrying on Windows for two seconds while the file is in use.

    Windows refuses to replace or remove a file while a reader or a virus scanner has it open, and
    to open it while it is being replaced.
    """
    if sys.platform == "win32":
        for pause in _BACKOFF.pauses():
            with suppress(PermissionError):
                return step()
            time.sleep(pause)
    return step()


def flush_to_disk(descriptor: int) -> None:
    """`fsync`, and on macOS `F_FULLFSYNC`, since there the data would stay in the drive's cache."""
    os.fsync(descriptor)
    if sys.platform == "darwin":
        import fcntl

        with suppress(OSError):  # a network mount has no such step
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)


def try_lock(descriptor: int) -> bool:
    """Try for an exclusive lock until the descriptor closes. It blocks no read or write."""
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
    """The `file:` URI of a path. SQLite refuses a host, so a Windows share goes in the path."""
    text = path.as_posix()
    return f"file://{'' if text.startswith('/') else '/'}{quote(os.fsencode(text), '/:')}"
