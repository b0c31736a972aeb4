"""Times in the shared files' formats, and the ticks that order history."""

import os
import threading
import time
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

from mnemon_server.storage.files import open_private
from mnemon_server.storage.locks import kernel_lock

TICK_DIGITS = 16
_LATEST_TICK = 2**63 - 2**56
"""A journal stores ticks as 64-bit integers, and later ones must fit too."""
_PATIENCE_SECONDS = 1

_lock = threading.Lock()
_last_tick = 0


def timestamp(precision: Literal["seconds", "milliseconds"] = "milliseconds") -> str:
    """Now, in UTC. dsh-mnemon's files keep milliseconds, `mnemon.db` whole seconds."""
    return datetime.now(UTC).isoformat(timespec=precision).replace("+00:00", "Z")


def tick(after: int = 0) -> int:
    """Now in nanoseconds, but later than `after` and than this process's last tick."""
    global _last_tick
    with _lock:
        _last_tick = max(time.time_ns(), _last_tick + 1, after + 1)
        return _last_tick


def format_tick(tick: int) -> str:
    """A tick as fixed-width hex, so that ids which start with it sort by time."""
    return f"{tick:0{TICK_DIGITS}x}"


def tick_in(id: str | bytes) -> int:
    """The tick at the start of an id, or 0 if there is none."""
    with suppress(ValueError):
        if 0 < (found := int(id[:TICK_DIGITS], 16)) < _LATEST_TICK:
            return found
    return 0


class Clock:
    """Keeps the ticks of all processes on a root rising, even when the wall clock is set back."""

    def __init__(self, path: Path) -> None:
        self._path, self._lock_path = path, path.with_suffix(".lock")

    def last(self) -> int:
        """The tick of the root's latest write, or 0 if that is not known."""
        with suppress(OSError):
            return tick_in(self._path.read_bytes())
        return 0

    def advance(self, after: int = 0) -> int:
        """A new tick for a write. A disk failure is ignored, since it risks only the order."""
        deadline = time.monotonic() + _PATIENCE_SECONDS

        def give_up_in_time() -> None:
            if time.monotonic() > deadline:
                raise TimeoutError

        with suppress(OSError):
            with (
                kernel_lock(self._lock_path, give_up_in_time),
                open(self._path, "r+b", buffering=0, opener=_open_or_create) as file,
            ):
                now = tick(max(after, tick_in(file.read(TICK_DIGITS))))
                file.seek(0)
                file.write(format_tick(now).encode())
            return now
        return tick(max(after, self.last()))


def _open_or_create(path: str, flags: int) -> int:
    """Open without truncating. The file is overwritten in place, so no reader finds it empty."""
    return open_private(path, flags | os.O_CREAT)


def local_time(stored: str) -> str:
    """A stored time as people are shown it: `2026-03-01 09:30:00` in this machine's time zone."""
    with suppress(ValueError, OverflowError, OSError):  # other programs write these files too
        moment = datetime.fromisoformat(stored)
        local = moment.astimezone() if moment.tzinfo else moment
        return local.isoformat(" ", "seconds")[:19]
    return stored


def local_day(stored: str) -> str:
    return local_time(stored)[:10]


def seconds_of(time: str) -> int:
    """Seconds since the epoch. A time with no zone is UTC. Raises `ValueError`."""
    moment = datetime.fromisoformat(time)
    return int((moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp())


def time_of(seconds: float) -> str:
    return datetime.fromtimestamp(int(seconds), UTC).isoformat().replace("+00:00", "Z")
