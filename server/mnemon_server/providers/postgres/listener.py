"""Hears, through LISTEN, which spaces any client has changed."""

import threading
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING

from mnemon_protocol.errors import DomainError

if TYPE_CHECKING:
    from mnemon_server.providers.postgres.pool import Pool

CHANNEL = "mnemon_server"
_RETRY_SECONDS = 1.0


class Listener:
    """Counts notices. They only say when to look, so missing one in an outage loses nothing."""

    def __init__(self, pool: "Pool", on_notice: Callable[[], None]) -> None:
        self._pool, self._on_notice = pool, on_notice
        self._notices = Counter[str]()
        self._connections = 0
        self._starting = threading.Lock()
        self._closed = threading.Event()
        self._thread: threading.Thread | None = None

    def mark(self, schema: str) -> tuple[int, int]:
        """A value that changes whenever the space may have. The first call starts listening."""
        with self._starting:
            if self._thread is None:
                self._thread = threading.Thread(target=self._run, name="listener", daemon=True)
                self._thread.start()
        return self._connections, self._notices[schema]

    def close(self) -> None:
        self._closed.set()

    def _run(self) -> None:
        import psycopg

        while not self._closed.is_set():
            with suppress(DomainError, psycopg.Error), self._pool.connect() as connection:
                connection.execute(f"SET idle_session_timeout = 0; LISTEN {CHANNEL}")
                connection.timeout_seconds = None
                self._connections += 1
                self._on_notice()
                while not self._closed.is_set():
                    for notice in connection.notifies(timeout=_RETRY_SECONDS):
                        self._notices[notice.payload] += 1
                        self._on_notice()
            self._closed.wait(_RETRY_SECONDS)
