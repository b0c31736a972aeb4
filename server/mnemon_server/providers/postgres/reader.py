"""The lookups in a space."""

import json
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from mnemon_protocol.history import HistoryItem, ListHistoryParams
from mnemon_protocol.memories import MemoryFilter
from mnemon_server.contracts.provider import Edge, ListScope, Page, Position, Record
from mnemon_server.providers.postgres.rows import (
    NEWEST_FIRST,
    RECORD_COLUMNS,
    UNRETIRED,
    admitted,
    digest,
    in_scope,
    offered,
    record_of,
)
from mnemon_server.providers.postgres.session import QueryValues, SpaceSql
from mnemon_server.storage import journal
from mnemon_server.storage.clock import timestamp
from mnemon_server.storage.journal import JournalRow, Reversal

_ARRIVALS = "ARRAY(SELECT arrival FROM space.memories WHERE id = ANY($1))"


class PostgresReader:
    """Implements `Reading`."""

    def __init__(self, db: SpaceSql, space_id: str) -> None:
        self._db, self._space_id = db, space_id

    def get(self, ids: Sequence[str]) -> dict[str, Record]:
        return {record.id: record for record in self._records("id = ANY($1)", [ids])}

    def at(self, arrivals: Sequence[int]) -> dict[int, Record]:
        found = self._records("arrival = ANY($1::bigint[])", [arrivals])
        return {record.arrival: record for record in found}

    def after(self, arrival: int, limit: int) -> list[Record]:
        return self._records("arrival > $1 ORDER BY arrival LIMIT $2", [arrival, limit])

    def erased(self, ids: Sequence[str]) -> list[str]:
        return self._db.execute("SELECT id FROM space.erased WHERE id = ANY($1)", [ids]).column()

    def every_erased(self) -> list[str]:
        return self._db.execute("SELECT id FROM space.erased").column()

    def holding(self, texts: Sequence[str]) -> list[Record]:
        wanted = set(texts)
        found = self._records("digest = ANY($1::bigint[])", [[*map(digest, wanted)]])
        return [record for record in found if record.content in wanted]

    def containing(
        self, text: str, wanted: MemoryFilter | None, branch: str | None, limit: int
    ) -> list[Record]:
        """The memories that hold `text`, ignoring ASCII case as a native space does."""
        value = QueryValues()
        return self._records(
            f'strpos(lower(content COLLATE "C"), lower({value(text)} COLLATE "C")) > 0'
            f" AND {offered(wanted, branch, value)}"
            f" ORDER BY importance DESC, created_at DESC, arrival DESC LIMIT {value(limit)}",
            value,
        )

    def edges(self, ids: Sequence[str], type: str | None = None) -> list[Edge]:
        return self._edges(
            f"(e.source = ANY({_ARRIVALS}) OR e.target = ANY({_ARRIVALS}))"
            " AND s.state = 'current' AND t.state = 'current' AND (type = $2) IS NOT FALSE"
            " ORDER BY weight DESC, seq",
            [ids, type],
        )

    def every_edge_from(self, ids: Sequence[str]) -> list[Edge]:
        return self._edges(f"e.source = ANY({_ARRIVALS}) ORDER BY seq", [ids])

    def edge(self, source_id: str, target_id: str, type: str) -> Edge | None:
        found = self._edges("s.id = $1 AND t.id = $2 AND type = $3", [source_id, target_id, type])
        return found[0] if found else None

    def corrected_by(self, memory_id: str) -> list[Record]:
        return self._records(f"superseded_by = $1 {NEWEST_FIRST}", [memory_id])

    def citing(self, file: Path) -> list[Record]:
        found = self._records(
            f"{UNRETIRED} AND source_files IS NOT NULL AND strpos(source_files, $1) > 0",
            [json.dumps(file.name, ensure_ascii=False)[1:]],
        )
        return [record for record in found if record.status.cites(file)]

    def preceding(self, created_at: str, limit: int) -> dict[str, str]:
        rows = self._db.execute(
            f"SELECT id, content FROM space.memories m WHERE created_at <= $1 AND {UNRETIRED}"
            f" {NEWEST_FIRST} LIMIT $2",
            [created_at, limit],
        )
        return dict(rows)

    def mentioning(self, entity: str, limit: int) -> list[str]:
        return self._db.execute(
            "SELECT id FROM space.mentions JOIN space.memories m USING (arrival)"
            f" WHERE entity = $1 AND {UNRETIRED} ORDER BY arrival DESC LIMIT $2",
            [digest(entity), limit],
        ).column()

    def entity_counts(self) -> Counter[str]:
        value = QueryValues()
        rows = self._db.execute(
            "SELECT name, count(DISTINCT arrival) FROM space.memories m, unnest(entities) name"
            f" WHERE {in_scope('current', value)} GROUP BY name",
            value,
        )
        return Counter(dict(rows))

    def page(
        self, wanted: MemoryFilter, scope: ListScope, before: Position | None, limit: int
    ) -> Page:
        value = QueryValues()
        condition = in_scope(scope, value) + admitted(wanted, value)
        if wanted.narrows or scope not in ("current", "unretired"):
            query = f"SELECT count(*) FROM space.memories m WHERE {condition}"
            (total,) = self._db.execute(query, value).fetchone()
        else:
            (total,) = self._db.execute(
                "SELECT unretired - (SELECT count(*) FROM space.memories m"
                f" WHERE {UNRETIRED} AND expires_at <= $1) FROM space.head",
                [timestamp("seconds") if scope == "current" else None],
            ).fetchone()
        if before:
            condition += f" AND (created_at, arrival) < ({value(before[0])}, {value(before[1])})"
        return Page(self._records(f"{condition} {NEWEST_FIRST} LIMIT {value(limit)}", value), total)

    def history(self, query: ListHistoryParams) -> list[HistoryItem]:
        items = journal.history(self._db, "spaces", query, self._space_id)
        by_id = "SELECT id, role FROM space.operations WHERE id = ANY($1)"
        roles: dict[str, str] = dict(self._db.execute(by_id, [[item.id for item in items]]))
        return [item.model_copy(update={"user": roles[item.id]}) for item in items]

    def reversal(self, operation_ids: Sequence[str]) -> Reversal | None:
        return journal.reversal(self._db, "spaces", operation_ids)

    def journal_after(self, seq: int, limit: int) -> dict[int, JournalRow]:
        return journal.rows_after(self._db, seq, limit)

    def journal_of(self, subjects: Sequence[str]) -> list[JournalRow]:
        return journal.rows_of(self._db, subjects)

    def _records(self, condition: str, values: Sequence[object]) -> list[Record]:
        query = f"SELECT {RECORD_COLUMNS} FROM space.memories m WHERE {condition}"
        return [record_of(row) for row in self._db.execute(query, values)]

    def _edges(self, condition: str, values: Sequence[object]) -> list[Edge]:
        rows = self._db.execute(
            "SELECT s.id, t.id, type, weight, details FROM space.edges e"
            " JOIN space.memories s ON s.arrival = e.source"
            f" JOIN space.memories t ON t.arrival = e.target WHERE {condition}",
            values,
        )
        return [
            Edge(s, t, type, weight, json.loads(details)) for s, t, type, weight, details in rows
        ]
