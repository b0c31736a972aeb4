"""The one writer of the wire."""

import os
import threading
from collections import deque
from collections.abc import Callable

from mnemon_protocol.framing import frame

_MAX_BACKLOG_BYTES = 32 * 1024 * 1024


class Outbox:
    """Queues outgoing messages for a writer thread, so that sending never blocks.

    A client that stops reading thus cannot keep us from reading, from noticing its exit, or from
    releasing a lock that other processes wait for.
    """

    def __init__(self, descriptor: int, on_broken: Callable[[], None]) -> None:
        self._descriptor = descriptor
        self._on_broken = on_broken
        self._backlog: deque[bytes] = deque()
        self._backlog_bytes = 0
        self._changed = threading.Condition(threading.Lock())
        threading.Thread(target=self._write_backlog, name="outbox", daemon=True).start()

    @property
    def is_full(self) -> bool:
        return self._backlog_bytes > _MAX_BACKLOG_BYTES

    def send(self, body: bytes) -> None:
        framed = frame(body)
        with self._changed:
            self._backlog.append(framed)
            self._backlog_bytes += len(framed)
            self._changed.notify_all()

    def wait_for_room(self) -> None:
        if self.is_full:
            with self._changed:
                self._changed.wait_for(lambda: not self.is_full)

    def flush(self, timeout: float) -> None:
        with self._changed:
            self._changed.wait_for(lambda: not self._backlog, timeout)

    def _write_backlog(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._backlog)
            rest = memoryview(self._backlog[0])
            try:
                while rest:
                    rest = rest[os.write(self._descriptor, rest) :]
            except OSError:
                self._on_broken()
            with self._changed:
                self._backlog_bytes -= len(self._backlog.popleft())
                self._changed.notify_all()
