"""The connections of one process, and PostgreSQL's failures as the product's own errors.

psycopg's pool connects in the background, so a wrong password would show only as a timeout.
"""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from selectors import EVENT_READ, DefaultSelector
from typing import Any

import psycopg
from psycopg import errors
from psycopg.pq import TransactionStatus

from mnemon_protocol.errors import (
    Busy,
    DomainError,
    NotFound,
    OutcomeUnknown,
    Rejected,
    StorageFailed,
    Unavailable,
)
from mnemon_server.providers.postgres.session import Row, SpaceSql
from mnemon_server.providers.postgres.settings import PostgresSettings

_CONNECT_SECONDS = 3
_BACKOFF_PER_SECOND_WAITED = 10
_SLOW_FAILURE_SECONDS = 1
_GRACE_SECONDS = 1
_HURRIED_SECONDS = 5.0
_SESSION_SETTINGS = {
    "jit": "off",
    # Every query is written for an index, whatever the statistics of a young table say.
    "enable_seqscan": "off",
    "plan_cache_mode": "force_generic_plan",
    "random_page_cost": "1.1",
    "default_transaction_isolation": "read committed",
    "idle_session_timeout": "60s",
    "hnsw.ef_search": "100",
    "hnsw.iterative_scan": "relaxed_order",
}
_SET_UP = """
    SELECT set_config(name, value, false) FROM unnest($1::text[], $2::text[]) s(name, value)
    UNION ALL SELECT set_config('synchronous_commit', 'on', false)
    WHERE current_setting('synchronous_commit') = 'off'"""


class _Connection(psycopg.Connection[Row]):
    timeout_seconds: float | None = None

    def wait(self, gen: Any, interval: float = 0.1, timeout: float | None = None) -> Any:
        """Apply our own timeout, since a frozen server enforces none."""
        return super().wait(gen, interval, timeout or self.timeout_seconds)


class Pool:
    def __init__(self, settings: PostgresSettings) -> None:
        self._settings = settings
        self._name = f"PostgreSQL at {settings.host}:{settings.port}"
        self._free = threading.Semaphore(settings.pool_size)
        self._timeout_seconds = settings.timeout_ms / 1000 + _GRACE_SECONDS
        self._idle: list[_Connection] = []
        self._retry_at, self._failure = 0.0, ""
        self._closed = False

    @contextmanager
    def session(self, schema: str, *, hurried: bool = False) -> Iterator[SpaceSql]:
        """A connection on which each statement commits by itself. `hurried` cuts the timeout."""
        if not self._free.acquire(timeout=self._settings.timeout_ms / 1000):
            raise Busy(f"Every connection to {self._name} stayed in use. Raise `poolSize`.")
        connection = None
        try:
            connection = self._take()
            connection.timeout_seconds = (
                min(self._timeout_seconds, _HURRIED_SECONDS) if hurried else self._timeout_seconds
            )
            yield SpaceSql(connection, schema)
        except psycopg.Error as error:
            raise self._refusal(error) from None
        finally:
            if connection:
                self._give_back(connection)
            self._free.release()

    @contextmanager
    def transaction(self, schema: str) -> Iterator[SpaceSql]:
        with self.session(schema) as session:
            session.connection.execute("BEGIN")
            try:
                yield session
            except DomainError:
                if session.connection.info.transaction_status == TransactionStatus.INTRANS:
                    session.connection.rollback()
                raise
            try:
                session.connection.commit()
            except psycopg.OperationalError as error:
                raise OutcomeUnknown(
                    f"{self._name} was lost while it committed ({_cause(error)}). Look before you "
                    "repeat the request; storing a memory again is always safe."
                ) from None

    def connect(self) -> _Connection:
        """A new connection, outside the pool. After a slow failure, it backs off."""
        began, settings = time.monotonic(), self._settings
        if began < self._retry_at:
            raise Unavailable(f"{self._failure} It is tried again shortly.")
        timeout = settings.timeout_ms
        # A frozen client must not keep a space locked against all the others.
        limits = ("statement_timeout", "idle_in_transaction_session_timeout")
        options = _SESSION_SETTINGS | dict.fromkeys(limits, str(timeout))
        try:
            connection = _Connection.connect(
                host=settings.host,
                port=settings.port,
                dbname=settings.database,
                user=settings.user,
                password=settings.password.get_secret_value() or None,
                sslmode=settings.chosen_ssl_mode,
                application_name="mnemon-server",
                client_encoding="UTF8",
                connect_timeout=_CONNECT_SECONDS,
                keepalives_idle=15,
                autocommit=True,
                prepare_threshold=1,
                cursor_factory=psycopg.RawCursor,
            )
            connection.timeout_seconds = _HURRIED_SECONDS
            connection.execute(_SET_UP, [[*options], [*options.values()]])
        except psycopg.Error as error:
            self._failure = f"{self._name} cannot be reached: {_cause(error)}."
            if (waited := time.monotonic() - began) > _SLOW_FAILURE_SECONDS:
                self._retry_at = began + _BACKOFF_PER_SECOND_WAITED * waited
            raise Unavailable(self._failure) from None
        return connection

    def close(self) -> None:
        self._closed = True
        while connection := self._pop():
            connection.close()

    def _take(self) -> _Connection:
        while connection := self._pop():
            # An idle connection with data to read is one that the server has closed.
            with DefaultSelector() as selector:
                selector.register(connection.fileno(), EVENT_READ)
                if not selector.select(0):
                    return connection
            connection.close()
        return self.connect()

    def _pop(self) -> _Connection | None:
        try:
            return self._idle.pop()
        except IndexError:
            return None

    def _give_back(self, connection: _Connection) -> None:
        if self._closed or connection.info.transaction_status != TransactionStatus.IDLE:
            connection.close()
        else:
            self._idle.append(connection)

    def _refusal(self, error: psycopg.Error) -> Exception:
        cause = _cause(error)
        if isinstance(error, errors.UndefinedTable | errors.InvalidSchemaName):
            return NotFound(
                f"{self._name} no longer holds this space. To list those that it holds: "
                "mnemon-server providers discover postgres"
            )
        if isinstance(
            error, errors.QueryCanceled | errors.LockNotAvailable | errors.DeadlockDetected
        ):
            return Busy(f"{self._name} gave up ({cause}). Nothing was changed; try again.")
        if isinstance(error, errors.DiskFull | errors.OutOfMemory | errors.IoError):
            return StorageFailed(f"{self._name} failed: {cause}.")
        if isinstance(error, psycopg.OperationalError | errors.IdleInTransactionSessionTimeout):
            return Unavailable(f"{self._name} was lost or did not answer: {cause}.")
        return Rejected(f"{self._name} refused: {cause}.")


def _cause(error: psycopg.Error) -> str:
    """The error's main message, without the detail, which may quote a row."""
    cause = error.diag.message_primary or str(error).strip().partition("\n")[0]
    return cause.rstrip(".") or "it timed out"
