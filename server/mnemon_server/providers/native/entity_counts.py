"""How many current memories name each entity, without reading them all for each request.

In a file with our triggers a row's entities never change, since an edited row gets a new rowid. So
cached counts stay valid for as long as none of the counted rows is deleted.
"""

import sqlite3
from collections import Counter
from typing import NamedTuple

from mnemon_server.providers.native.database import Database
from mnemon_server.providers.native.reader import NativeReader
from mnemon_server.providers.native.rows import AMONG, as_json, elements
from mnemon_server.storage.database import transaction

_BEFORE_ALL = -(2**63)


class _Sums(NamedTuple):
    """The entity counts of every row up to `last`, retired or not."""

    counts: Counter[str]
    last: int = _BEFORE_ALL
    rows: object = None
    """A fingerprint of those rows, which changes if any is deleted."""


class EntityCounts:
    def __init__(self, database: Database, space_id: str) -> None:
        self._database, self._space_id = database, space_id
        self._sums = _Sums(Counter())

    def current(self) -> Counter[str]:
        opening, sums = self._database.version().opening, self._sums
        with self._database.reading() as (db, layout), transaction(db, write=False):
            if not layout.extended or sums.rows != (opening, _rows_through(db, sums.last)):
                sums = _Sums(Counter())
            counts = sums.counts + _counted(db, "> ?", sums.last)
            (last,) = db.execute("SELECT ifnull(max(rowid), 0) FROM insights").fetchone()
            if layout.extended:
                self._sums = _Sums(counts, last, (opening, _rows_through(db, last)))
            unlisted = NativeReader(db, layout, self._space_id).unlisted()
            return counts - _counted(db, AMONG, as_json(unlisted))


def _rows_through(db: sqlite3.Connection, last: int) -> object:
    """The number of rows up to `last`, and the id at `last`, since its rowid may be reused."""
    return db.execute(
        "SELECT (SELECT count(*) FROM insights) - count(*),"
        " (SELECT id FROM insights WHERE rowid = :last) FROM insights WHERE rowid > :last",
        {"last": last},
    ).fetchone()


def _counted(db: sqlite3.Connection, arrivals: str, value: object) -> Counter[str]:
    rows = db.execute(
        f"SELECT value, count(DISTINCT insights.rowid) FROM insights, {elements('entities')}"
        f" WHERE insights.rowid {arrivals} AND entities <> '[]' AND type = 'text' GROUP BY value",
        [value],
    )
    return Counter(dict(rows))
