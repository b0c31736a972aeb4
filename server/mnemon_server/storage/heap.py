"""Returns freed memory to the system. glibc keeps it, so a server would stay at its peak size."""

import sys
import threading
from contextlib import suppress
from functools import cache

_M_ARENA_MAX = -8
_TRIM_AFTER_SECONDS = 5.0

_trim_is_scheduled = threading.Lock()


def share_between_threads() -> None:
    """Have all threads share one malloc arena, since each arena stays at its peak size.

    Call it before any thread starts.
    """
    _call_glibc("mallopt", _M_ARENA_MAX, 1)


def trim() -> None:
    _call_glibc("malloc_trim", 0)


def trim_soon() -> None:
    """Trim in a few seconds, on another thread so that no reply waits. Calls are coalesced."""

    def run() -> None:
        _trim_is_scheduled.release()
        trim()

    if sys.platform == "linux" and _trim_is_scheduled.acquire(blocking=False):
        timer = threading.Timer(_TRIM_AFTER_SECONDS, run)
        timer.daemon = True
        timer.start()


def _call_glibc(function: str, *arguments: int) -> None:
    if sys.platform == "linux":
        with suppress(ImportError, OSError, AttributeError):  # no ctypes, or another C library
            getattr(_c_library(), function)(*arguments)


@cache
def _c_library() -> object:
    import ctypes

    return ctypes.CDLL(None)
