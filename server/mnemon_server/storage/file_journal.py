"""The journal of Runtime memory and Documents, whose files cannot commit together with it.

The steps are written first, marked as an intent. Whoever next holds the tier's lock and finds that
mark looks at the files to learn whether the change happened.
"""

import sqlite3
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from mnemon_protocol.base import Tier
from mnemon_protocol.errors import Damaged, Unsupported
from mnemon_protocol.history import HistoryItem, ListHistoryParams, Origin
from mnemon_server.storage import journal
from mnemon_server.storage.database import (
    Frozen,
    connect,
    connect_to_read,
    is_damage,
    is_outdated,
    transaction,
    truncate_log,
)
from mnemon_server.storage.failures import FAILURES
from mnemon_server.storage.files import stamp
from mnemon_server.storage.journal import Reversal, Step

_INTENTS = "CREATE TABLE IF NOT EXISTS intents (after_seq INTEGER NOT NULL)"
_SINCE = "FROM mnemon_server_changes WHERE seq > (SELECT max(after_seq) FROM intents)"
# A reader may note another program's change meanwhile, under an operation of its own.
_INTENDED = f"{_SINCE} AND operation_id = (SELECT operation_id {_SINCE} ORDER BY seq LIMIT 1)"


class FileJournal:
    """One tier's journal. Each tier has a file of its own, so damage to one spares the other."""

    format_version = 1
    """An older file gains the `tables` that it lacks at the next write."""

    def __init__(
        self,
        folder: Path,
        tier: Tier,
        *,
        writable: bool,
        tables: Sequence[str] = (),
        name: str = "",
    ) -> None:
        self.path = folder / f"{name or tier}.db"
        self._tier = tier
        self._writable = writable
        self._tables = (*journal.TABLES, _INTENTS, *tables)
        self._lock = threading.RLock()
        self._connection: sqlite3.Connection | None = None
        self._inode = 0

    @contextmanager
    def reading(self) -> Iterator[sqlite3.Connection | None]:
        """Yield a connection, or None until something has been journalled."""
        with self._guarded():
            db = self._open(create=False) if self.path.exists() else None
            yield db if db and self._version(db) else None

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        """A transaction, for the tier's own `tables` too."""
        with self._guarded():
            db = self._open(create=True)
            with transaction(db):
                if self._version(db) < self.format_version:
                    for statement in self._tables:
                        db.execute(statement)
                    db.execute(f"PRAGMA user_version = {self.format_version}")
                yield db

    @contextmanager
    def intent(
        self,
        origin: Origin,
        steps: Sequence[Step],
        happened: Callable[[list[Step]], bool],
        alongside: Callable[[sqlite3.Connection], None] | None = None,
        *,
        part_suffices: bool = False,
    ) -> Iterator[None]:
        """Wrap the file writes in this, with the tier's lock held and after `settle`.

        If they fail, the intent is settled at once, by `happened`. With `part_suffices`, a failure
        after the change took effect is not raised. `alongside` writes to the tier's own tables, in
        the transaction of the steps.
        """
        with self.writing() as db:
            if alongside:
                alongside(db)
            db.execute("INSERT INTO intents SELECT ifnull(max(seq), 0) FROM mnemon_server_changes")
            journal.record(db, origin, self._tier, steps)
        try:
            yield
        except FAILURES:
            has_happened = False
            with suppress(*FAILURES):  # the next holder of the lock tries again
                has_happened = happened(list(steps))
                self._clear_intent(keep_steps=has_happened)
            if not (has_happened and part_suffices):
                raise
        else:
            with suppress(sqlite3.OperationalError):  # the next `settle` finds that it happened
                self._clear_intent(keep_steps=True)

    def has_history(self) -> bool:
        with self.reading() as db:
            return db is not None

    def is_settled(self) -> bool:
        with self.reading() as db:
            return db is None or db.execute("SELECT 1 FROM intents").fetchone() is None

    def settle(self, happened: Callable[[list[Step]], bool]) -> None:
        """Resolve a leftover intent, with the tier's lock held.

        `happened` says whether its change took effect, and may finish or roll back a half-made one.
        """
        if self.is_settled():
            return
        with self.writing() as db:
            columns = "subject, action, summary, before, after"
            rows = db.execute(f"SELECT {columns} {_INTENDED} ORDER BY seq")
            steps = [Step(*row) for row in rows]
        self._clear_intent(keep_steps=happened(steps))

    def history(self, query: ListHistoryParams) -> list[HistoryItem]:
        with self.reading() as db:
            return journal.history(db, self._tier, query) if db else []

    def reversal(self, operation_ids: Sequence[str]) -> Reversal | None:
        with self.reading() as db:
            return journal.reversal(db, self._tier, operation_ids) if db else None

    def scrub(self, subjects: Sequence[str]) -> None:
        with self.writing() as db:
            journal.scrub(db, subjects)
        self.empty_log()

    def empty_log(self) -> None:
        """Truncate SQLite's write-ahead log, where removed text lingers."""
        with self.reading() as db:
            if db:
                truncate_log(db)

    def close(self) -> None:
        with self._lock:
            if self._connection:
                self._connection.close()
                self._connection = None

    def _clear_intent(self, *, keep_steps: bool) -> None:
        with self.writing() as db:
            if not keep_steps:
                db.execute(f"DELETE {_INTENDED}")
            db.execute("DELETE FROM intents")

    def _open(self, *, create: bool) -> sqlite3.Connection:
        found = stamp(self.path)
        db = self._connection
        if (
            db is None
            or found is None
            or found.inode != self._inode
            or is_outdated(db)
            or (create and (isinstance(db, Frozen) or not self._version(db)))
        ):
            self.close()
            opener = partial(connect, create=True) if create else connect_to_read
            self._connection = db = opener(self.path, writable=self._writable)
            self._inode = self.path.stat().st_ino
        return db

    def _version(self, db: sqlite3.Connection) -> int:
        version: int = db.execute("PRAGMA user_version").fetchone()[0]
        if version > self.format_version:
            raise Unsupported(f"{self.path} is from a newer mnemon-server. Upgrade this one.")
        return version

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        with self._lock:
            try:
                yield
            except sqlite3.DatabaseError as error:
                if not is_damage(error):
                    raise
                self.close()
                raise Damaged(
                    f"The history in {self.path} is damaged ({error}). Restore it from a backup, "
                    "or move it aside to go on with an empty history.",
                    path=str(self.path),
                ) from error
