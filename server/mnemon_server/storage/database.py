"""SQLite connections, opened alike for every database that we keep."""

import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, nullcontext
from pathlib import Path

from mnemon_server.storage.files import make_folder, open_private, stamp
from mnemon_server.storage.mounts import is_on_network
from mnemon_server.storage.systems import sqlite_uri, try_lock

_BUSY_SECONDS = 30
_POLL_SECONDS = 0.002
_VACUUM_CACHE_KIB = 2_000
_NO_LOG_POSSIBLE = ("SQLITE_CANTOPEN", "SQLITE_IOERR_SHM", "SQLITE_READONLY")


def connect(path: Path, *, writable: bool, create: bool = False) -> sqlite3.Connection:
    """Open in autocommit mode, with durable commits. The caller keeps its threads apart."""
    if create and not path.exists():
        make_folder(path.parent)
        # SQLite would follow the umask; its -wal and -shm files copy this mode.
        os.close(open_private(path, os.O_CREAT | os.O_WRONLY))
    uri = f"{sqlite_uri(path)}?mode={'rw' if writable else 'ro'}"
    connection = sqlite3.connect(
        uri, uri=True, timeout=_BUSY_SECONDS, isolation_level=None, check_same_thread=False
    )
    try:
        connection.execute("PRAGMA foreign_keys = ON")
        if writable:
            connection.execute("PRAGMA synchronous = FULL")
            connection.execute("PRAGMA fullfsync = ON")
            # Erased text must not linger in free pages, including copies left by earlier updates.
            connection.execute("PRAGMA secure_delete = ON")
        if create:
            _choose_journal_mode(connection, path)
    except BaseException:
        connection.close()
        raise
    return connection


class Frozen(sqlite3.Connection):
    """A read-only connection that ignores the log and later changes. Ask `is_outdated` first."""

    def __init__(self, path: Path) -> None:
        self.path, self.stamp = path, stamp(path)
        uri = f"{sqlite_uri(path)}?mode=ro&immutable=1"
        super().__init__(uri, uri=True, isolation_level=None, check_same_thread=False)


def connect_to_read(path: Path, *, writable: bool = False) -> sqlite3.Connection:
    """Open for reading, even on a full or read-only disk, where SQLite cannot create its log."""
    try:
        with ExitStack() as unless_opened:
            db = unless_opened.enter_context(closing(connect(path, writable=writable)))
            db.execute("PRAGMA schema_version")
            unless_opened.pop_all()
            return db
    except sqlite3.OperationalError as error:
        if not error.sqlite_errorname.startswith(_NO_LOG_POSSIBLE) or _has_log(path):
            raise
        return Frozen(path)


def is_outdated(db: sqlite3.Connection) -> bool:
    return isinstance(db, Frozen) and (_has_log(db.path) or stamp(db.path) != db.stamp)


def _has_log(path: Path) -> bool:
    return any((log := stamp(f"{path}-{kind}")) and log.size for kind in ("wal", "journal"))


def _choose_journal_mode(connection: sqlite3.Connection, path: Path) -> None:
    """WAL needs shared memory, which a network mount cannot give two machines."""
    mode = "DELETE" if is_on_network(path) else "WAL"
    deadline = time.monotonic() + _BUSY_SECONDS
    while True:
        try:
            connection.execute(f"PRAGMA journal_mode = {mode}")
            return
        except sqlite3.OperationalError as error:  # this pragma ignores the busy timeout
            if not is_busy(error) or time.monotonic() > deadline:
                raise
            time.sleep(0.005)


def is_busy(error: sqlite3.Error) -> bool:
    return getattr(error, "sqlite_errorname", "").startswith(("SQLITE_BUSY", "SQLITE_LOCKED"))


def is_damage(error: sqlite3.Error) -> bool:
    return getattr(error, "sqlite_errorname", "").startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB"))


def is_sound(path: Path) -> bool:
    """Whether the database passes SQLite's quick check, which reads every page."""
    try:
        with closing(connect_to_read(path)) as db:
            db.execute("PRAGMA ignore_check_constraints = ON")  # they could run anyone's SQL
            return bool(db.execute("PRAGMA quick_check(1)").fetchone()[0] == "ok")
    except sqlite3.DatabaseError as error:
        if not is_damage(error):
            raise
        return False


def files_if_damaged(path: Path) -> list[Path]:
    """If the database is damaged, its file and its log, which must be moved aside together."""
    return list(path.parent.glob(f"{path.name}*")) if path.exists() and not is_sound(path) else []


@contextmanager
def transaction(connection: sqlite3.Connection, *, write: bool = True) -> Iterator[None]:
    with _log_locked(connection) if write else nullcontext():
        connection.execute("BEGIN IMMEDIATE" if write else "BEGIN")
        with connection:
            yield


def vacuum(connection: sqlite3.Connection) -> None:
    """Run `VACUUM` with a small cache.

    It copies pages in order, so a large one would only fill up, once for each of the two databases.
    """
    with _log_locked(connection), cache_size(connection, _VACUUM_CACHE_KIB):
        connection.execute("VACUUM")


@contextmanager
def cache_size(connection: sqlite3.Connection, kibibytes: int) -> Iterator[None]:
    (usual,) = connection.execute("PRAGMA cache_size").fetchone()
    connection.execute(f"PRAGMA cache_size = -{kibibytes}")
    try:
        yield
    finally:
        connection.execute(f"PRAGMA cache_size = {usual}")


def checkpoint(connection: sqlite3.Connection) -> None:
    """Copy the write-ahead log into the file, without blocking other programs' writes."""
    with _log_locked(connection):
        connection.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchone()


def truncate_log(connection: sqlite3.Connection) -> bool:
    """Empty the write-ahead log, where old text survives an erase. False if a reader blocks it."""
    with _log_locked(connection):
        blocked, _, _ = connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
    return not blocked


@contextmanager
def _log_locked(connection: sqlite3.Connection) -> Iterator[None]:
    """Keep our writes and checkpoints apart, since a race corrupts SQLite before 3.51.3.

    Every checkpoint holds this lock, and so does every write, whose commit may checkpoint. It is on
    the log file, which lasts while any connection is open and which SQLite does not lock. The
    checkpoint of a closing connection needs none: it runs only if no other is open.
    """
    connection.execute("PRAGMA schema_version")  # the first read opens the log
    (path,) = connection.execute(
        "SELECT CAST(file AS BLOB) FROM pragma_database_list WHERE seq = 0"
    ).fetchone()
    with ExitStack() as held:
        if path and stamp(log := f"{os.fsdecode(path)}-wal"):
            held.callback(os.close, descriptor := os.open(log, os.O_RDONLY))
            _wait_for_lock(descriptor)
        yield


def _wait_for_lock(descriptor: int) -> None:
    deadline = time.monotonic() + _BUSY_SECONDS
    while not try_lock(descriptor):
        if time.monotonic() > deadline:
            error = sqlite3.OperationalError("database is locked")
            error.sqlite_errorcode, error.sqlite_errorname = sqlite3.SQLITE_BUSY, "SQLITE_BUSY"
            raise error
        time.sleep(_POLL_SECONDS)
