"""How long searches may wait for vectors, over all of a process's indexes."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_RESERVE_SECONDS = 2.0
"""The time that a request with a deadline keeps for the search itself."""


class WaitBudget:
    """A time budget that waiting uses up, and that refills while nobody waits.

    So a request that searches many indexes, in turn or at once, waits about `seconds` in all.
    """

    def __init__(self, seconds: float, time_left: Callable[[], float]) -> None:
        self._time_left = time_left
        self._most = self._left = seconds
        self._lock = threading.Lock()
        self._waiters = 0
        self._deadline = self._idle_since = 0.0

    @contextmanager
    def spending(self) -> Iterator[float]:
        """Gives the `time.monotonic` at which to stop, which may have passed."""
        with self._lock:
            if not self._waiters:
                now = time.monotonic()
                self._deadline = now + min(self._most, self._left + now - self._idle_since)
            self._waiters += 1
        try:
            yield min(self._deadline, time.monotonic() + self._time_left() - _RESERVE_SECONDS)
        finally:
            with self._lock:
                self._waiters -= 1
                self._idle_since = time.monotonic()
                self._left = self._deadline - self._idle_since
