"""How long searches may wait for vectors, over all of a process's indexes."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager


class WaitBudget:
    """Waiting uses it up, and time with no waiting fills it again.

    So a request that searches many indexes, in turn or at once, waits about `seconds` in all.
    """

    def __init__(self, seconds: float) -> None:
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
            yield self._deadline
        finally:
            with self._lock:
                self._waiters -= 1
                self._idle_since = time.monotonic()
                self._left = self._deadline - self._idle_since
