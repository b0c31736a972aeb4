"""One project's sessions."""

import sqlite3
import time
from collections.abc import Iterable, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from mnemon_protocol import sessions
from mnemon_protocol.errors import InvalidParams, NotFound
from mnemon_server.contracts.store import Environment
from mnemon_server.sources.sessions import tables
from mnemon_server.storage.clock import seconds_of
from mnemon_server.storage.database import connect_to_read
from mnemon_server.storage.lazy import Owner, lazy
from mnemon_server.storage.root import Root, workspace_hash
from mnemon_server.storage.shared_database import SharedDatabase
from mnemon_server.storage.workspace import is_home_or_above

if TYPE_CHECKING:
    from mnemon_server.search.fulltext.index import FullTextIndex

_DAY = 86_400
_FOREVER = 1 << 62


class SessionStore(Owner):
    def __init__(self, environment: Environment) -> None:
        super().__init__()
        self.environment = environment
        self.rules = environment.settings.sessions
        checkout = environment.checkout
        # A root may serve several projects. With a file for each, no query can forget a filter.
        name = "project"
        if not checkout.owns_root:
            folder = (checkout.workspace and checkout.workspace.main_checkout()) or checkout.top
            name = workspace_hash(folder) if folder else "no-workspace"
        path = sessions_folder(environment.root) / f"{name}.db"
        self.database = self.owned(
            SharedDatabase(path, tables.SCHEMA, tables.VERSION, writable=environment.writable)
        )

    @lazy
    def index(self) -> "FullTextIndex":
        from mnemon_server.search.fulltext.index import FullTextIndex

        return FullTextIndex(self.database, self.environment.embedding, tables.text_of)

    @property
    def captures(self) -> bool:
        settings, top = self.environment.settings, self.environment.checkout.top
        is_project = not is_home_or_above(top) if top else settings.storage_scope != "projects"
        is_on = self.rules.capture and settings.memory_topology.allows("sessions", "write")
        return is_project and is_on and self.environment.writable

    def has_sessions(self) -> bool:
        if not self.database.exists():
            return False
        with self.database.reading() as db:
            return bool(db.execute("SELECT 1 FROM sessions WHERE ended IS NOT NULL").fetchone())

    def relative(self, paths: Iterable[str], folder: Path | None = None) -> list[str]:
        """The paths that are in the project, relative to it. They were named from `folder`."""
        checkout = self.environment.checkout
        base = folder or (checkout.workspace.path if checkout.workspace else None)
        if base is None:
            return [*paths]
        return [*filter(None, (checkout.path_within(base / path) for path in paths))]

    def page(self, params: sessions.ListSessionsParams) -> sessions.SessionPage:
        try:
            ended, key = map(int, (params.cursor or f"{_FOREVER} 0").split())
        except ValueError:
            raise InvalidParams("cursor: it is not the nextCursor of a page of sessions.") from None
        with self.database.reading() as db:
            listed = active_in(db, *period_of(params), params.host)
            later = [each for each in listed if each < (ended, key)]
            items = [tables.described(db, key) for _, key in later[: params.limit]]
        cursor = "{} {}".format(*later[params.limit - 1]) if len(later) > params.limit else None
        return sessions.SessionPage(items=items, total=len(listed), next_cursor=cursor)

    def get(self, params: sessions.GetSessionParams) -> sessions.SessionText:
        with self.database.reading() as db:
            key, first = tables.located(db, params.id)
            session, rows = tables.described(db, key), tables.exchanges_of(db, key)
        start = next((place for place, row in enumerate(rows) if row.key == first), 0)
        shown = [row.shown(session.id) for row in rows[start : start + params.limit + 1]]
        next_id = shown.pop().id if len(shown) > params.limit else None
        return sessions.SessionText(**dict(session), exchanges=shown, next_id=next_id)

    def prompt_of(self, session_id: str, turn_id: str) -> tuple[str, str] | None:
        """The id of the exchange that a turn began, and the start of its prompt.

        A hook's turn may have a suffix after a slash, in either id.
        """
        if not self.database.exists():
            return None
        ids = [each for id in (session_id, turn_id) for each in (id, id.rpartition("/")[0])]
        with self.database.reading() as db:
            row = db.execute(
                "SELECT id || '#' || number, substr(prompt, 1, 300) FROM exchanges JOIN sessions "
                "ON sessions.key = session WHERE id IN (?, ?) AND turn IN (?, ?) ORDER BY at DESC",
                ids,
            ).fetchone()
        return (row[0], row[1]) if row else None

    def has(self, id: str) -> bool:
        """`id` names a session or an exchange."""
        with self.database.reading() as db, suppress(NotFound):
            tables.located(db, id)
            return True
        return False

    def erase(self, ids: Sequence[str] | None) -> tuple[int, set[str]]:
        """Erase those ids, or all for None.

        Returns the count of exchanges and their sessions' ids.
        """
        if self.database.path.exists():  # a killed erasure may have left its text, and no session
            self.database.truncate_log()
        with self.database.reading() as db:
            named = [tables.located(db, id) for id in ids or ()]
            if ids is None:
                named = db.execute("SELECT key, NULL FROM sessions").fetchall()
            id_of = dict(db.execute("SELECT key, id FROM sessions"))
        return self._erase(named), {id_of[key] for key, _ in named}

    def expire(self) -> None:
        self._erase(self.expired())

    def expired(self) -> list[tuple[int, None]]:
        oldest = time.time() - self.rules.retention_days * _DAY
        with self.database.reading() as db:
            old = "SELECT key, NULL FROM sessions WHERE stored < ? AND ended IS NOT NULL"
            return db.execute(old, (oldest,)).fetchall()

    def _erase(self, named: Sequence[tuple[int, int | None]]) -> int:
        from mnemon_server.sources.sessions import writing

        if not named:
            return 0
        with self.database.writing() as db:
            there = {key for (key,) in db.execute("SELECT key FROM sessions")}
            count = writing.erase(db, [each for each in named if each[0] in there])
        self.database.truncate_log()
        return count


def period_of(params: sessions.Period) -> tuple[int, int]:
    return (
        seconds_of(params.since) if params.since else -_FOREVER,
        seconds_of(params.until) if params.until else _FOREVER,
    )


def active_in(
    db: sqlite3.Connection, since: int = -_FOREVER, until: int = _FOREVER, host: str | None = None
) -> list[tuple[int, int]]:
    """The end and the key of each session with a prompt in that time, latest first."""
    return db.execute(
        "SELECT ended, key FROM sessions WHERE ended >= ?1 AND host = coalesce(?3, host) "
        "AND EXISTS (SELECT 1 FROM exchanges WHERE session = sessions.key AND at >= ?1 "
        "AND at < ?2) ORDER BY ended DESC, key DESC",
        (since, until, host),
    ).fetchall()


def sessions_holding(root: Root, texts: Sequence[str]) -> list[str]:
    """The ids of this root's sessions that contain one of the texts, however it is wrapped."""
    wanted = [flat for text in texts if (flat := " ".join(text.lower().split()).rstrip(".!"))]
    found: dict[str, None] = {}
    for path in sorted(sessions_folder(root).glob("*.db")):
        with closing(connect_to_read(path)) as db:
            for id, said in db.execute(
                "SELECT id, prompt || ' ' || answer FROM exchanges "
                "JOIN sessions ON sessions.key = session"
            ):
                if id not in found and any(map(" ".join(said.lower().split()).count, wanted)):
                    found[id] = None
    return [*found]


def sessions_folder(root: Root) -> Path:
    return root.state / "sessions"
