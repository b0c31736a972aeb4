"""The recent turns of every process on a root: ids and counts, never a prompt or stored text.

A background thread saves them shortly after the reply. Until then they are kept in memory, where
they stay if the root is read-only.
"""

import logging
import sqlite3
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from typing import Any

from mnemon_protocol.errors import NotFound
from mnemon_protocol.turns import ListTurnsParams, TurnPage, TurnRecord
from mnemon_protocol.views import TurnParams
from mnemon_server.storage.clock import tick, tick_in, timestamp
from mnemon_server.storage.database import connect, connect_to_read, is_damage, transaction
from mnemon_server.storage.files import stamp
from mnemon_server.storage.root import Root

TURNS_KEPT = 500

_SAVE_DELAY_SECONDS = 0.3
_TABLES = (
    "CREATE TABLE IF NOT EXISTS turns (position TEXT PRIMARY KEY, session_id, turn_id, record)",
    "CREATE TABLE IF NOT EXISTS sessions (id TEXT PRIMARY KEY, position TEXT, state)",
)
_MATCHING = """SELECT position, record FROM turns
    WHERE coalesce(session_id = ?, 1) AND coalesce(turn_id = ?, 1) AND position < ?
    ORDER BY position DESC LIMIT ?"""
_SESSION = "SELECT state FROM sessions WHERE id = ?"
# Trim by rowid, not by time: a clock that was set back would make the newest look oldest.
_TRIM = "DELETE FROM {0} WHERE rowid <= (SELECT rowid FROM {0} ORDER BY 1 DESC LIMIT ?, 1)"
_AFTER_ALL = "~"

_log = logging.getLogger(__name__)


class TurnRecords:
    def __init__(self, root: Root, sessions_root: Root, *, writable: bool) -> None:
        """Sessions are saved in `sessions_root`, since a project may have no root yet."""
        self._root, self._sessions_root = root, sessions_root
        self._writable = writable
        self._unsaved: dict[str, Callable[[], TurnRecord]] = {}
        self._lock = threading.Lock()
        self._saving = threading.Lock()
        self._timer: threading.Timer | None = None

    def put(self, position: str, describe: Callable[[], TurnRecord]) -> None:
        """Queue a turn under its unique, time-ordered `position`. `describe` is called later."""
        with self._lock:
            self._unsaved[position] = describe
            if len(self._unsaved) > TURNS_KEPT:
                del self._unsaved[next(iter(self._unsaved))]
            if self._writable and self._timer is None:
                self._timer = threading.Timer(_SAVE_DELAY_SECONDS, self._save)
                self._timer.daemon = True
                self._timer.start()

    def rules_received(self) -> int:
        """When a rule was last dictated here or brought by sync, or 0."""
        found = stamp(self._sessions_root.rules_received)
        return found.modified_ns if found else 0

    def page(self, params: ListTurnsParams) -> TurnPage:
        found = self._newest(params.session_id, None, params.cursor, params.limit + 1)
        return TurnPage(
            items=[record for _, record in found[: params.limit]],
            next_cursor=found[params.limit - 1][0] if len(found) > params.limit else None,
        )

    def get(self, params: TurnParams) -> TurnRecord:
        if not (found := self._newest(params.session_id, params.turn_id, None, 1)):
            raise NotFound(f"No such turn is among the last {TURNS_KEPT}. See turns.list.")
        return found[0][1]

    def next_start(self) -> int:
        """The tick at which a turn begins: after every write so far, whatever the clock says."""
        return tick(self._sessions_root.clock.last())

    def starts(self, session_id: str, turn_id: str) -> dict[int, str]:
        """Map the first tick of each recent turn with these ids to its `startedAt`."""
        with self._logging_failures(self._root):
            found = self._newest(session_id, turn_id, None, TURNS_KEPT)
            return {tick_in(position): record.started_at for position, record in found}
        return {}

    def revision(self) -> object:
        """A value that changes whenever any process saves a turn."""
        with self._logging_failures(self._root):
            return self._select(self._root, "SELECT max(rowid) FROM turns", [])
        return None

    def session(self, session_id: str) -> str | None:
        with self._logging_failures(root := self._sessions_root):
            for (state,) in self._select(root, _SESSION, [session_id]):
                return str(state)
        return None

    def save_session(self, session_id: str, state: str) -> None:
        """Save without delay, since the session's next turn may begin in another process."""
        if self._can_save(self._sessions_root):
            self._insert(self._sessions_root, "sessions", [(session_id, timestamp(), state)])

    def close(self) -> None:
        if timer := self._timer:
            timer.cancel()
        self._save()

    def _newest(
        self, session_id: str | None, turn_id: str | None, before: str | None, limit: int
    ) -> list[tuple[str, TurnRecord]]:
        before = before or _AFTER_ALL
        with self._saving:
            with self._lock:
                unsaved = dict(self._unsaved)
            rows = self._select(self._root, _MATCHING, (session_id, turn_id, before, limit))
        records = {position: TurnRecord.model_validate_json(text) for position, text in rows}
        for position, describe in unsaved.items():
            record = describe()
            if position < before and session_id in (None, record.session_id):
                records |= {position: record} if turn_id in (None, record.turn_id) else {}
        return sorted(records.items(), reverse=True)[:limit]

    def _select(self, root: Root, query: str, values: Sequence[object]) -> list[Any]:
        if not root.turns.exists():
            return []
        with closing(connect_to_read(root.turns)) as database:
            if not database.execute("SELECT 1 FROM sqlite_master").fetchone():
                return []  # another process is just creating it
            return database.execute(query, values).fetchall()

    def _save(self) -> None:
        with self._saving:
            with self._lock:
                self._timer = None
                if not self._unsaved or not self._can_save(self._root):
                    return
                batch, self._unsaved = self._unsaved, {}
            records = {position: describe() for position, describe in batch.items()}
            rows = [(at, r.session_id, r.turn_id, r.model_dump_json()) for at, r in records.items()]
            self._insert(self._root, "turns", rows)

    def _can_save(self, root: Root) -> bool:
        # A turn that only reads must not create a root, least of all inside a project.
        return self._writable and root.path.is_dir()

    def _insert(self, root: Root, table: str, rows: Sequence[tuple[str, ...]]) -> None:
        values = ", ".join("?" * len(rows[0]))
        with (
            self._logging_failures(root),
            closing(connect(root.turns, writable=True, create=True)) as database,
        ):
            database.execute("PRAGMA synchronous = NORMAL")
            with transaction(database):
                for statement in _TABLES:
                    database.execute(statement)
                database.executemany(f"INSERT OR REPLACE INTO {table} VALUES ({values})", rows)
                database.execute(_TRIM.format(table), [TURNS_KEPT])

    @contextmanager
    def _logging_failures(self, root: Root) -> Iterator[None]:
        """Log a storage failure instead of failing the turn, and move a damaged file aside."""
        try:
            yield
        except (OSError, sqlite3.Error) as error:
            _log.warning("Recent turns cannot be kept in %s: %s", root.turns, error)
            if self._writable and isinstance(error, sqlite3.Error) and is_damage(error):
                with suppress(OSError):
                    root.turns.replace(root.turns.with_suffix(".damaged"))
