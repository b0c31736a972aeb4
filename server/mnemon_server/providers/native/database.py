"""The connections to one `mnemon.db`, which others may change, replace or remove at any time."""

import sqlite3
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from mnemon_protocol.errors import Damaged, StorageFailed, Unavailable, Unsupported
from mnemon_server.providers.native import schema
from mnemon_server.providers.native.schema import SchemaFeatures
from mnemon_server.storage.database import (
    checkpoint,
    connect,
    connect_to_read,
    is_damage,
    is_outdated,
    transaction,
    truncate_log,
    vacuum,
)
from mnemon_server.storage.files import Stamp, make_folder, stamp, sync_folder
from mnemon_server.storage.root import Root

_IDLE_SECONDS = 0.25
_OTHERS_IDLE_SECONDS = 3.0
_LONGEST_IDLE_SECONDS = 8.0
_ERASURE_PATIENCE_MS = 5_000
_WRITER_CACHE_KIB = 32_768
_SMALLEST_PAGE = 512


class DataVersion(NamedTuple):
    """A value that changes with every commit by any process."""

    opening: int
    data_version: int
    layout: SchemaFeatures


class Database:
    """The connections to one file.

    A missing file is damage, unless `is_new` says that it is yet to be made. Then it reads as
    empty, and the first write creates it.
    """

    def __init__(
        self, locate: Callable[[], str], root: Root, *, writable: bool, is_new: Callable[[], bool]
    ) -> None:
        self._is_new = is_new
        self._locate, self._root, self._writable = locate, root, writable
        self.path = locate()
        self._lock = threading.RLock()
        self._closed = False
        self._opening = 0
        self._stamp: Stamp | None = None
        self._version: DataVersion | None = None
        self._schema_version = 0
        self._watcher: sqlite3.Connection | None = None
        self._readers: list[sqlite3.Connection] = []
        self._write_lock = threading.RLock()
        self._writer: sqlite3.Connection | None = None
        self._writer_opening = -1
        self._own_log: Stamp | None = None
        """The write-ahead log's stamp after our last write."""
        self._tidier: threading.Timer | None = None

    def version(self) -> DataVersion:
        """The file's current version. Costs one `stat` and one pragma while nothing changes."""
        with self._lock:
            try:
                return self._check()
            except sqlite3.DatabaseError as error:
                self._disconnect()
                raise self._refusal(error) from error

    @contextmanager
    def reading(self) -> Iterator[tuple[sqlite3.Connection, SchemaFeatures]]:
        """A connection of the caller's own, so that no long read or write holds up another."""
        try:
            with self._lock:
                version = self._settled() or self.version()
                db = self._readers.pop() if self._readers else self._connect()
            try:
                yield db, version.layout
            finally:
                with self._lock:
                    if version.opening == self._opening:
                        self._readers.append(db)
                    else:
                        db.close()
        except sqlite3.DatabaseError as error:
            raise self._refusal(error) from error

    @contextmanager
    def writing(self) -> Iterator[tuple[sqlite3.Connection, SchemaFeatures]]:
        """A transaction, under the lock that keeps a Pack import from swapping the file."""
        with self._root.pack_lock, self._write_lock:
            self._refuse_if_closed()
            if self._is_new():
                self.create()
            try:
                db = self._current_writer()
                with transaction(db):
                    layout = self.version().layout
                    if not layout.extended:
                        schema.extend(db)
                    if not layout.has_additions:
                        for statement in schema.ADDITIONS.values():
                            db.execute(statement)
                    yield db, layout._replace(extended=True)
            except sqlite3.DatabaseError as error:
                raise self._refusal(error) from error
            self._own_log = self._log()
            self._tidy_later()

    def is_ours(self) -> bool:
        """Whether the file exists, and we have written to it."""
        return self.version().layout.extended and self._stamp is not None

    def create(self) -> None:
        """Build the file under another name and rename it, so that an empty file means damage."""
        if stamp(self._locate()) is not None:
            return
        with self._root.pack_lock:
            path = Path(self._locate())
            draft = path.with_name(f".{path.name}.new")
            make_folder(path.parent)
            for leftover in path.parent.glob(f"{draft.name}*"):
                leftover.unlink()
            with closing(connect(draft, writable=True, create=True)) as db, transaction(db):
                schema.create(db)
            if not path.exists():
                draft.rename(path)
                sync_folder(path.parent)

    def scrub(self) -> bool:
        """Rewrite the file, so that no deleted text lingers in a page or in the write-ahead log.

        The Go program does not zero what it frees, and even `secure_delete` misses the copy that
        a row may leave when it moves to another page. False if a reader keeps the log from
        emptying.
        """
        with self._root.pack_lock, self._write_lock:
            db = self._current_writer()
            vacuum(db)
            return _truncate(db, _ERASURE_PATIENCE_MS)

    def close(self) -> None:
        with self._write_lock:
            if self._tidier:
                self._tidier.cancel()
                self._tidy(self._log(), 0)
            with self._lock:
                self._closed = True
                self._disconnect()
            if self._writer:
                self._writer.close()
                self._writer = None

    def _settled(self) -> DataVersion | None:
        """The last version, if commits since then cannot have changed the file or its layout."""
        known = self._version
        if known and known.layout.extended and self._watcher and not is_outdated(self._watcher):
            return known if stamp(self.path) == self._stamp else None
        return None

    def _check(self) -> DataVersion:
        path = self._locate()
        found, known = stamp(path), self._version
        is_same = path == self.path and _may_continue(self._stamp, found)
        if known and self._watcher and is_same and not is_outdated(self._watcher):
            (data_version,) = self._watcher.execute("PRAGMA data_version").fetchone()
            if data_version != known.data_version:
                self._stamp = found
                return self._note(self._watcher, data_version)
            if found == self._stamp:
                return known
        # Reconnect. This also covers bytes that changed without SQLite, as when a backup is copied
        # over the file.
        self._disconnect()
        self.path, self._stamp = path, found
        self._watcher = db = self._connect()
        return self._note(db, db.execute("PRAGMA data_version").fetchone()[0])

    def _note(self, db: sqlite3.Connection, data_version: int) -> DataVersion:
        (schema_version,) = db.execute("PRAGMA schema_version").fetchone()
        layout = self._version.layout if self._version else None
        altered = schema_version != self._schema_version
        if layout is None or altered or (layout.extended and schema.is_newer(db)):
            layout, self._schema_version = schema.layout_of(db), schema_version
        if layout is None:
            self._disconnect()
            raise self._damaged("it lacks the tables of a memory store")
        self._version = DataVersion(self._opening, data_version, layout)
        if self._writable and self._stamp:
            self._tidy_later()
        return self._version

    def _refuse_if_closed(self) -> None:
        if self._closed:
            raise Unavailable(f"{self.path} was closed while the request ran. Try again.")

    def _connect(self, *, to_write: bool = False) -> sqlite3.Connection:
        self._refuse_if_closed()
        if self._stamp is None:
            if not self._is_new() and stamp(self.path) is None:
                raise Damaged(
                    f"{self.path} is missing, though its space is listed. Put the file back, "
                    "import a Pack that has the space, or delete the space.",
                    path=self.path,
                )
            db = sqlite3.connect(":memory:", isolation_level=None, check_same_thread=False)
            schema.create(db)
        elif self._stamp.size < _SMALLEST_PAGE:  # SQLite would take it for new, and drop its log
            raise self._damaged("it is empty or cut short")
        else:
            opener = connect if to_write else connect_to_read
            db = opener(Path(self.path), writable=self._writable)
        db.text_factory = partial(str, encoding="utf-8", errors="replace")
        return db

    def _disconnect(self) -> None:
        self._opening += 1
        for db in (*self._readers, self._watcher):
            if db:
                db.close()
        self._readers, self._watcher, self._version = [], None, None

    def _current_writer(self) -> sqlite3.Connection:
        with self._lock:
            version = self.version()
            if version.layout.is_newer:
                raise Unsupported(
                    f"{self.path} was written by a newer mnemon-server. Upgrade to change it."
                )
            if self._writer is None or self._writer_opening != version.opening:
                if self._writer:
                    self._writer.close()
                self._writer, self._writer_opening = self._connect(to_write=True), version.opening
                self._writer.execute(f"PRAGMA cache_size = -{_WRITER_CACHE_KIB}")
                # We check a link's ends ourselves, and checking them again would slow imports.
                self._writer.execute("PRAGMA foreign_keys = OFF")
            return self._writer

    def _log(self) -> Stamp | None:
        """The write-ahead log's stamp, or None if the log is empty."""
        return log if (log := stamp(f"{self.path}-wal")) and log.size else None

    def _tidy_later(self) -> None:
        with self._lock:
            if self._tidier is None and (log := self._log()):
                self._arm_tidier(_IDLE_SECONDS, log, time.monotonic())

    def _arm_tidier(self, seconds: float, log: Stamp, unchanged_since: float) -> None:
        self._tidier = threading.Timer(seconds, self._tidy_if_idle, [log, unchanged_since])
        self._tidier.daemon = True
        self._tidier.start()

    def _tidy_if_idle(self, log: Stamp, unchanged_since: float) -> None:
        idle_seconds = time.monotonic() - unchanged_since
        can_try_again = self._tidy(log, idle_seconds)
        with self._lock:
            self._tidier = None
            if self._closed or not can_try_again:
                return
            if self._log() == log:
                self._arm_tidier(min(idle_seconds, _LONGEST_IDLE_SECONDS), log, unchanged_since)
            else:
                self._tidy_later()

    def _tidy(self, log: Stamp | None, idle_seconds: float) -> bool:
        """Empty the write-ahead log if its stamp is still `log`. False if the file is unusable.

        dsh-mnemon ignores the log when it lists memories, and refuses to export while there is one.

        Emptying takes the write lock, and the Go program fails at once while anyone holds that. So
        the pages are copied first, without it, and the rest waits until that program has gone
        quiet.
        """
        with self._write_lock, suppress(Damaged, Unsupported, Unavailable, OSError, sqlite3.Error):
            if log and log == self._log() and not self._closed:
                db = self._current_writer()
                db.execute("PRAGMA shrink_memory")
                if (file := stamp(self.path)) and file.modified_ns <= log.modified_ns:
                    checkpoint(db)
                is_quiet = log == self._own_log or idle_seconds >= _OTHERS_IDLE_SECONDS
                if is_quiet and log == self._log():
                    _truncate(db, 0)
            return True
        return False

    def _refusal(self, error: sqlite3.DatabaseError) -> Exception:
        if is_damage(error):
            return self._damaged(str(error))
        if getattr(error, "sqlite_errorname", "").startswith("SQLITE_CANTOPEN"):
            return StorageFailed(f"{self.path} cannot be opened. Check its permissions.")
        return error

    def _damaged(self, cause: str) -> Damaged:
        return Damaged(
            f"{self.path} is damaged ({cause}). It is kept as it is. Restore it from a backup, "
            "or delete the space.",
            path=self.path,
        )


def _may_continue(before: Stamp | None, now: Stamp | None) -> bool:
    if before is None or now is None:
        return before is now
    return now.inode == before.inode and now.size >= before.size


def _truncate(db: sqlite3.Connection, patience_ms: int) -> bool:
    """Empty the log with a short timeout, since waiting for readers blocks every writer."""
    (usual,) = db.execute("PRAGMA busy_timeout").fetchone()
    db.execute(f"PRAGMA busy_timeout = {patience_ms}")
    try:
        return truncate_log(db)
    finally:
        db.execute(f"PRAGMA busy_timeout = {usual}")
