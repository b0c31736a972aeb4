"""Reference counting: a value is closed when its last lease is released."""

import threading
from collections.abc import Callable
from typing import Generic, Self, TypeVar

T = TypeVar("T")


class Leased(Generic[T]):
    """Whoever builds one holds its first lease. Only a holder may take another."""

    def __init__(self, value: T, close: Callable[[T], None]) -> None:
        self.value = value
        self._close = close
        self._leases = 1
        self._lock = threading.Lock()

    def hold(self) -> Self:
        with self._lock:
            self._leases += 1
        return self

    def release(self) -> None:
        with self._lock:
            self._leases -= 1
            last = self._leases == 0
        if last:
            self._close(self.value)

    def __enter__(self) -> T:
        """Takes over a lease that is already held, and releases it at the end of the block."""
        return self.value

    def __exit__(self, *_: object) -> None:
        self.release()
