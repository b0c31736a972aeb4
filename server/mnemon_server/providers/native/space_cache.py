"""What a process caches of a `mnemon.db` between requests, updated as the file changes.

A file that we have written to keeps a feed of its changes. Any other is read again after each
commit, which is cheap: the Go program alone never lets one grow far past 1,000 memories.
"""

import sqlite3
import threading
from collections.abc import Hashable
from typing import NamedTuple

from mnemon_server.contracts.provider import MemoryStatus
from mnemon_server.providers.native.database import Database, DataVersion
from mnemon_server.providers.native.reader import NativeReader
from mnemon_server.storage.clock import timestamp
from mnemon_server.storage.database import transaction

_NEVER = "~"
"""Sorts after every time."""
_MOST_FOLLOWED = 2_000
_MOST_NAMED = 1_000


class FeedPosition(NamedTuple):
    """A place in the feed."""

    seq: int
    token: int


class CachedCounts(NamedTuple):
    version: DataVersion
    mark: FeedPosition | None
    memories: int
    malformed: list[str]

    @property
    def revision(self) -> Hashable:
        """A value that changes whenever a memory does."""
        return self.mark or self.version


def _changes(
    db: sqlite3.Connection, since: FeedPosition | None, limit: int
) -> dict[int, str] | None:
    """The ids of changed rows, by arrival. None if the feed cannot tell, or lists too many."""
    if since is None:
        return None
    rows = db.execute(
        "SELECT seq, token, arrival, memory_id FROM mnemon_server_feed WHERE seq >= ?"
        " ORDER BY seq LIMIT ?",
        (since.seq, limit + 2),
    ).fetchall()
    if not rows or rows[0][:2] != since or len(rows) > limit + 1:
        return None
    return {arrival: str(memory_id) for _, _, arrival, memory_id in rows[1:]}


class SpaceCache:
    def __init__(self, database: Database, space_id: str) -> None:
        self._database, self._space_id = database, space_id
        self._counts: CachedCounts | None = None
        self._lock = threading.Lock()
        self._followed: CachedCounts | None = None
        self._retired: set[int] = set()
        self._retirements = 0
        self._restricted: dict[int, MemoryStatus] = {}
        self._hidden: frozenset[int] = frozenset()
        self._hidden_on: str | None = None
        self._hidden_until = ""

    def counts(self) -> CachedCounts:
        version, counts = self._database.version(), self._counts
        if counts is None or counts.version != version:
            counts = self._counts = self._count(version)
        return counts

    def hidden(self, branch: str | None) -> frozenset[int]:
        """The arrivals of the memories that are not offered. The same object until it changes."""
        with self._lock:
            self._catch_up()
            now = timestamp("seconds")
            if branch != self._hidden_on or now >= self._hidden_until:
                restricted = self._restricted.items()
                withheld = [key for key, each in restricted if not each.is_offered(now, branch)]
                expiries = (each.expires_at or _NEVER for _, each in restricted)
                self._hidden, self._hidden_on = frozenset([*self._retired, *withheld]), branch
                self._hidden_until = min((at for at in expiries if at > now), default=_NEVER)
            return self._hidden

    def retirements(self) -> int:
        """A counter that goes up with any change to the retired memories."""
        with self._lock:
            self._catch_up()
            return self._retirements

    def _catch_up(self) -> None:
        counts = self.counts()
        if self._followed is None or self._followed.revision != counts.revision:
            self._follow(counts)

    def _count(self, version: DataVersion) -> CachedCounts:
        with self._database.reading() as (db, layout), transaction(db, write=False):
            mark = None
            if layout.extended:
                latest = "SELECT seq, token, unretired FROM mnemon_server_feed ORDER BY seq DESC"
                seq, token, unretired = db.execute(f"{latest} LIMIT 1").fetchone()
                mark = FeedPosition(seq, token)
            else:
                counting = "SELECT count(*) FROM insights WHERE deleted_at IS NULL"
                (unretired,) = db.execute(counting).fetchone()
            malformed = NativeReader(db, layout, self._space_id).malformed()
        return CachedCounts(version, mark, unretired - len(malformed), malformed)

    def _follow(self, counts: CachedCounts) -> None:
        with self._database.reading() as (db, layout), transaction(db, write=False):
            reader = NativeReader(db, layout, self._space_id)
            since = self._followed.mark if self._followed and layout.extended else None
            if (changed := _changes(db, since, _MOST_FOLLOWED)) is None:
                self._retired, self._hidden_until = reader.retired_arrivals(), ""
                self._retirements += 1
                self._restricted = {each.arrival: each.status for each in reader.restricted()}
            else:
                records = reader.at(reader.special_among(list(changed)))
                for arrival in changed:
                    record = records.get(arrival)
                    self._note(arrival, record.status if record else MemoryStatus())
        self._followed = counts

    def _note(self, arrival: int, status: MemoryStatus) -> None:
        self._retirements += arrival in self._retired or status.state != "current"
        if arrival in self._retired or arrival in self._restricted:
            self._retired.discard(arrival)
            self._restricted.pop(arrival, None)
            self._hidden_until = ""
        if status.state != "current":
            self._retired.add(arrival)
            self._hidden_until = ""
        elif status.expires_at or status.branches:
            self._restricted[arrival] = status
            self._hidden_until = ""


class DatabaseWatch:
    """Each call gives the ids that changed since the call before, as `Store.watch` does."""

    def __init__(self, database: Database, cache: SpaceCache) -> None:
        self._database, self._cache = database, cache
        self._counts = cache.counts()
        self._ids = None if self._follows_feed() else self._unretired_ids()

    def __call__(self) -> list[str] | None:
        before, self._counts = self._counts, self._cache.counts()
        if self._counts.revision == before.revision:
            return None
        if self._ids is not None:
            ids = self._unretired_ids()
            changed = sorted(self._ids ^ ids)
            self._ids = None if self._follows_feed() else ids
            return [] if len(changed) > _MOST_NAMED else changed or None
        if self._counts.mark is None:
            self._ids = self._unretired_ids()
            return []
        with self._database.reading() as (db, _):
            return list((_changes(db, before.mark, _MOST_NAMED) or {}).values())

    def _follows_feed(self) -> bool:
        """Not in an empty space, whose first write may begin another feed."""
        return bool(self._counts.mark and self._counts.memories)

    def _unretired_ids(self) -> set[str]:
        with self._database.reading() as (db, _):
            rows = db.execute("SELECT CAST(id AS TEXT) FROM insights WHERE deleted_at IS NULL")
            return {str(memory_id) for (memory_id,) in rows}
