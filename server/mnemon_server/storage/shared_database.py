"""A SQLite file that threads and processes share. The first write creates it."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from mnemon_protocol.errors import Unsupported
from mnemon_server.storage.database import connect, connect_to_read, is_outdated, transaction
from mnemon_server.storage.database import truncate_log as _truncate_log
from mnemon_server.storage.files import stamp


class _Connection:
    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.db: sqlite3.Connection | None = None
        self.inode: int | None = None

    def close(self) -> None:
        with self.lock:
            if self.db:
                self.db.close()
            self.db = None


class SharedDatabase:
    """Reads have a connection of their own, so that a long write does not hold up a prompt."""

    def __init__(self, path: Path, schema: str, version: int, *, writable: bool) -> None:
        self.path, self.writable = path, writable
        self._schema, self._version = schema, version
        self._reader, self._writer = _Connection(), _Connection()

    def exists(self) -> bool:
        return stamp(self.path) is not None

    @contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        """One snapshot. Until the file is made, an empty database stands in for it."""
        reader = self._reader
        with reader.lock:
            if reader.db and reader.db.in_transaction:
                yield reader.db
                return
            if not reader.db or reader.inode != self._inode() or is_outdated(reader.db):
                reader.close()
                reader.db, reader.inode = self._open_to_read()
            with transaction(reader.db, write=False):
                yield reader.db

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        with self._writer.lock, transaction(db := self._open_to_write()):
            yield db

    def truncate_log(self) -> bool:
        """Empty the log after an erasure. False if another process's read keeps old text in it."""
        with self._writer.lock:
            return _truncate_log(self._open_to_write())

    def close(self) -> None:
        self._reader.close()
        self._writer.close()

    def _inode(self) -> int | None:
        return found.inode if (found := stamp(self.path)) else None

    def _open_to_read(self) -> tuple[sqlite3.Connection, int | None]:
        if (inode := self._inode()) is not None:
            db = connect_to_read(self.path, writable=self.writable)
            if self._has_tables(db):
                return db, inode
            db.close()
        db = sqlite3.connect(":memory:", isolation_level=None, check_same_thread=False)
        db.executescript(self._schema)
        return db, None

    def _open_to_write(self) -> sqlite3.Connection:
        writer = self._writer
        if not writer.db or writer.inode != self._inode():
            writer.close()
            db = connect(self.path, writable=True, create=True)
            if not self._has_tables(db):
                version = f"PRAGMA user_version = {self._version}"
                db.executescript(f"BEGIN IMMEDIATE; {self._schema}; {version}; COMMIT")
            writer.db, writer.inode = db, self._inode()
        return writer.db

    def _has_tables(self, db: sqlite3.Connection) -> bool:
        try:
            (version,) = db.execute("PRAGMA user_version").fetchone()
            if version > self._version:
                raise Unsupported(f"A newer mnemon-server wrote {self.path}. Upgrade this one.")
        except BaseException:
            db.close()
            raise
        return bool(version)
