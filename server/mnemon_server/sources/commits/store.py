"""An index of a repository's commits, which its worktrees share. Each sees its own branch."""

import json
import re
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from mnemon_protocol.commits import Commit
from mnemon_protocol.errors import Ambiguous, NotFound
from mnemon_server.contracts.store import Environment
from mnemon_server.screening.private import without_private
from mnemon_server.screening.screen import redacted
from mnemon_server.search.fulltext import tables
from mnemon_server.sources.commits import git_log
from mnemon_server.storage.clock import time_of
from mnemon_server.storage.database import is_damage
from mnemon_server.storage.lazy import Owner, lazy
from mnemon_server.storage.root import workspace_hash
from mnemon_server.storage.shared_database import SharedDatabase
from mnemon_server.storage.workspace import Workspace

if TYPE_CHECKING:
    from mnemon_server.search.fulltext.index import FullTextIndex

_SCHEMA = f"""{tables.SCHEMA}
CREATE TABLE IF NOT EXISTS commits (
    key INTEGER PRIMARY KEY,
    hash TEXT NOT NULL UNIQUE,
    at INTEGER,                 -- null until it has been read
    author TEXT,
    message TEXT,
    paths TEXT
);
CREATE INDEX IF NOT EXISTS unread ON commits (key) WHERE at IS NULL;
CREATE TABLE IF NOT EXISTS checkouts (
    key INTEGER PRIMARY KEY,
    name TEXT NOT NULL UNIQUE,
    head TEXT,
    head_stamp TEXT,
    depth_stamp TEXT
);
CREATE TABLE IF NOT EXISTS reachable (
    checkout INTEGER NOT NULL,
    key INTEGER NOT NULL,
    PRIMARY KEY (checkout, key)
) WITHOUT ROWID
"""
_BATCH = 500
_PATHS_SEARCHED = 12
_BARE_MERGE = re.compile(r"Merge (?:branch|remote|pull request|tag|commit|[0-9a-f]{7})[^\n]*")


class CommitStore(Owner):
    def __init__(self, environment: Environment, workspace: Workspace) -> None:
        """`workspace` is the top of a checkout."""
        super().__init__()
        self.environment, self._workspace = environment, workspace
        self._name = workspace_hash(workspace.path)
        # Clones of one project share an index. Other repositories in the same root do not.
        shared = workspace_hash(workspace.main_checkout() or workspace.path)
        name = "project" if environment.checkout.owns_root else shared
        path = environment.root.index / "commits" / f"{name}.db"
        self.database = self.owned(SharedDatabase(path, _SCHEMA, 1, writable=environment.writable))

    @lazy
    def index(self) -> "FullTextIndex":
        from mnemon_server.search.fulltext.index import FullTextIndex

        return FullTextIndex(self.database, self.environment.embedding, _message_of)

    def has_moved(self) -> bool:
        """Whether HEAD has moved since it was last followed. This runs no program."""
        with self.database.reading() as db:
            return self.checkout(db)[2:] != self._stamps()

    def is_behind(self) -> bool:
        with self.database.reading() as db:
            return self.has_moved() or bool(self._unread(db, 1))

    def follow(
        self,
        most: int = git_log.MOST_COMMITS,
        on_progress: Callable[[int, int], None] | None = None,
    ) -> int:
        """Follow HEAD, and read at most so many commits, newest first. Returns how many."""
        self._follow_head()
        with self.database.reading() as db:
            unread = self._unread(db, most)
        for start in range(0, len(unread), _BATCH):
            entries = git_log.entries(self._workspace.path, unread[start : start + _BATCH])
            entries = [entry._replace(message=_storable(entry.message)) for entry in entries]
            with self.database.writing() as db:
                for entry in entries:
                    _store(db, entry)
            if on_progress:
                on_progress(start + len(entries), len(unread))
        return len(unread)

    def checkout(self, db: sqlite3.Connection) -> tuple[int, str | None, str, str]:
        """The checkout's key, and its head and stamps when it was last followed."""
        select = "SELECT key, head, head_stamp, depth_stamp FROM checkouts WHERE name = ?"
        return db.execute(select, (self._name,)).fetchone() or (0, None, "", "")

    def get(self, start: str) -> Commit:
        with self.database.reading() as db:
            keys = db.execute(
                "SELECT key FROM commits CROSS JOIN reachable USING (key) WHERE checkout = ? "
                "AND hash >= ?2 AND hash < ?2 || 'g' AND at IS NOT NULL LIMIT 2",
                (self.checkout(db)[0], start.lower()),
            ).fetchall()
            if not keys:
                raise NotFound("The open branch has no such commit.", id=start)
            if len(keys) > 1:
                raise Ambiguous("Several commits begin like that. Give more of the hash.", id=start)
            return commit_at(db, keys[0][0])

    @contextmanager
    def rebuilt_if_damaged(self) -> Iterator[None]:
        """Delete the index if the block finds it damaged.

        The block fails, but the next rebuilds.
        """
        try:
            yield
        except sqlite3.DatabaseError as error:
            if is_damage(error) and self.environment.writable:
                self.database.close()
                for path in self.database.path.parent.glob(f"{self.database.path.name}*"):
                    path.unlink(missing_ok=True)
            raise

    def _stamps(self) -> tuple[str, str]:
        return self._workspace.head_stamp(), self._workspace.depth_stamp()

    def _unread(self, db: sqlite3.Connection, most: int) -> list[str]:
        select = (
            "SELECT hash FROM commits INDEXED BY unread CROSS JOIN reachable USING (key) "
            "WHERE at IS NULL AND checkout = ? ORDER BY key DESC LIMIT ?"
        )
        return [hash for (hash,) in db.execute(select, (self.checkout(db)[0], most))]

    def _follow_head(self) -> None:
        stamps, top = self._stamps(), self._workspace.path
        with self.database.reading() as db:
            known = _, before, *known_stamps = self.checkout(db)
        if tuple(known_stamps) == stamps:
            return
        head, change = git_log.head_of(top), None
        if head and before and known_stamps[1] == stamps[1]:
            change = git_log.difference(top, before, head)
        left, joined = change or ([], git_log.history_of(top, head) if head else [])
        with self.database.writing() as db:
            if self.checkout(db) != known:  # another process was quicker
                return
            db.execute("INSERT OR IGNORE INTO checkouts (name) VALUES (?)", (self._name,))
            key = self.checkout(db)[0]
            update = "UPDATE checkouts SET head = ?, head_stamp = ?, depth_stamp = ? WHERE key = ?"
            db.execute(update, (head, *stamps, key))
            if change is None:
                db.execute("DELETE FROM reachable WHERE checkout = ?", (key,))
            _move(db, key, left, joined)


def _move(db: sqlite3.Connection, checkout: int, left: Sequence[str], new: Sequence[str]) -> None:
    """Update what a checkout reaches.

    A commit that leaves is only hidden, to make a return cheap.
    """
    named = "FROM commits WHERE hash IN (SELECT value FROM json_each(?2))"
    db.execute(
        f"DELETE FROM reachable WHERE checkout = ?1 AND key IN (SELECT key {named})",
        (checkout, json.dumps(left)),
    )
    listed = json.dumps(new[::-1])  # so that keys rise with time
    db.execute("INSERT OR IGNORE INTO commits (hash) SELECT value FROM json_each(?)", (listed,))
    db.execute(f"INSERT OR IGNORE INTO reachable SELECT ?1, key {named}", (checkout, listed))


def _storable(message: str) -> str:
    return redacted(without_private(message).strip())


def _store(db: sqlite3.Connection, entry: git_log.LogEntry) -> None:
    unread = "SELECT key FROM commits WHERE hash = ? AND at IS NULL"
    if row := db.execute(unread, (entry.hash,)).fetchone():
        db.execute(
            "UPDATE commits SET at = ?, author = ?, message = ?, paths = ? WHERE key = ?",
            (entry.at, entry.author, entry.message, json.dumps(entry.paths), row[0]),
        )
        if not _BARE_MERGE.fullmatch(entry.message):
            paths = entry.paths[:_PATHS_SEARCHED]
            tables.add_text(db, row[0], row[0], entry.message, entry.at, paths)


def _message_of(db: sqlite3.Connection, key: int) -> str:
    return str(db.execute("SELECT message FROM commits WHERE key = ?", (key,)).fetchone()[0])


def commit_at(db: sqlite3.Connection, key: int) -> Commit:
    select = "SELECT hash, at, author, message, paths FROM commits WHERE key = ?"
    hash, at, author, message, paths = db.execute(select, (key,)).fetchone()
    return Commit(id=hash, at=time_of(at), author=author, message=message, paths=json.loads(paths))
