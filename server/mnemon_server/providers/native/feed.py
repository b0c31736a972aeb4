"""A `mnemon.db` as the search index follows it. A record's key is its arrival, the rowid."""

from collections.abc import Hashable, Sequence
from datetime import datetime, timedelta

from mnemon_protocol.memories import MemoryFilter
from mnemon_server.providers.indexing import unsaid_labels
from mnemon_server.providers.native.database import Database
from mnemon_server.providers.native.rows import AMONG, as_json, strings
from mnemon_server.providers.native.schema import SOUND
from mnemon_server.providers.native.space_cache import SpaceCache
from mnemon_server.search.records import Filter, IndexRecord
from mnemon_server.storage.database import transaction

# A malformed row gets an empty id, so that the index sees a change once it is repaired.
_ID = f"CASE WHEN {SOUND} THEN id ELSE '' END"
_COLUMNS = f"rowid, {_ID}, content, created_at, category, source, tags, entities"


class MemoryFeed:
    """Implements `RisingFeed`. Retired memories are in it, since they can be restored."""

    def __init__(self, database: Database, cache: SpaceCache) -> None:
        self._database, self._cache = database, cache

    def revision(self) -> Hashable:
        return self._cache.counts().revision

    def roster(self) -> list[tuple[int, str]]:
        with self._database.reading() as (db, _):
            return db.execute(f"SELECT rowid, {_ID} FROM insights ORDER BY rowid").fetchall()

    def fetch(self, keys: Sequence[int]) -> list[IndexRecord]:
        return self._records(f"rowid {AMONG}", [as_json(keys)])

    def starting_at(self, key: int, limit: int) -> list[IndexRecord]:
        return self._records("rowid >= ? ORDER BY rowid LIMIT ?", [key, limit])

    def count_through(self, key: int) -> int:
        """The rows up to `key`, by subtraction: a whole table is much quicker to count than a
        range.
        """
        with self._database.reading() as (db, _), transaction(db, write=False):
            (every,) = db.execute("SELECT count(*) FROM insights").fetchone()
            (later,) = db.execute("SELECT count(*) FROM insights WHERE rowid > ?", [key]).fetchone()
        return int(every - later)

    def _records(self, condition: str, values: Sequence[object]) -> list[IndexRecord]:
        with self._database.reading() as (db, _):
            rows = db.execute(f"SELECT {_COLUMNS} FROM insights WHERE {condition}", values)
            return [_record(*row) if row[1] else IndexRecord(row[0], "", "") for row in rows]


def _record(key: int, memory_id: str, content: str, created_at: str, *labels: str) -> IndexRecord:
    category, source, tags, entities = labels[0], labels[1], *map(strings, labels[2:])
    facets = _facets(category, source, tags, entities)
    return IndexRecord(
        key, memory_id, content, created_at, unsaid_labels(content, tags, entities), facets
    )


def _facets(
    category: str | None, source: str | None, tags: Sequence[str], entities: Sequence[str]
) -> list[str]:
    facets = [f"tag:{tag}" for tag in tags] + [f"entity:{entity}" for entity in entities]
    if category:
        facets.append(f"category:{category}")
    if source:
        facets.append(f"source:{source}")
    return facets


def index_filter(wanted: MemoryFilter | None, hidden: frozenset[int]) -> Filter:
    if wanted is None:
        return Filter(hidden)
    entities = [wanted.entity] if wanted.entity else []
    facets = _facets(wanted.category, wanted.source, wanted.tags or (), entities)
    until = wanted.until and _second_before(wanted.until)
    return Filter(hidden, facets=[[facet] for facet in facets], since=wanted.since, until=until)


def _second_before(time: str) -> str:
    """The wire's `until` is exclusive, the index's inclusive."""
    moment = datetime.fromisoformat(time)
    return (moment - timedelta(seconds=1)).isoformat() if moment.year > 1 else time
