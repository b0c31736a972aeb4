"""Tells other processes which sessions were erased, since their open turns may still quote one."""

import sqlite3
from collections.abc import Callable
from pathlib import Path

from mnemon_server.sources.sessions.tables import digest, note_progress, progress_of
from mnemon_server.storage.shared_database import SharedDatabase

_COUNT = "erasures"


def note(db: sqlite3.Connection, session_id: str) -> None:
    """Record that a session has lost some or all of its exchanges."""
    number = _count(db) + 1
    for name in (_COUNT, digest(_COUNT, session_id)):
        note_progress(db, name, number)


class ErasureFollower:
    def __init__(self, forget: Callable[[Callable[[str], bool]], None]) -> None:
        """`forget` takes a test of a session's id."""
        self._forget = forget
        self._seen: dict[Path, int] = {}

    def follow(self, database: SharedDatabase) -> None:
        """Call it before a turn reads any session, and before each later use of that turn."""
        if not database.exists():
            self._seen[database.path] = 0
            return
        with database.reading() as db:
            count = _count(db)
            if (seen := self._seen.setdefault(database.path, count)) == count:
                return
            later = "SELECT name FROM progress WHERE CAST(value AS INTEGER) > ?"
            names = {name for (name,) in db.execute(later, (seen,))}
        self._forget(lambda id: digest(_COUNT, id) in names)
        self._seen[database.path] = count


def _count(db: sqlite3.Connection) -> int:
    return int(progress_of(db, _COUNT) or 0)
