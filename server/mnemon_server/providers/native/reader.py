"""The queries of a `mnemon.db`. A malformed row is left out of every answer."""

import sqlite3
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from mnemon_protocol.history import HistoryItem, ListHistoryParams
from mnemon_protocol.memories import REQUESTED_TAG, MemoryFilter
from mnemon_server.contracts.provider import Edge, ListScope, Page, Position, Record
from mnemon_server.providers.native.rows import (
    AMONG,
    EDGE_COLUMNS,
    REPLACED_BY,
    REPLACEMENTS,
    as_json,
    edge_of,
    elements,
    may_hold,
    record_columns,
    record_of,
    state_column,
)
from mnemon_server.providers.native.schema import (
    BRANCH_TAGGED,
    IMMUNE_ACCESS_COUNT,
    MALFORMED,
    MAY_BE_REQUESTED,
    SOUND,
    SchemaFeatures,
)
from mnemon_server.storage import journal
from mnemon_server.storage.clock import timestamp
from mnemon_server.storage.journal import JournalRow, Reversal

# The plus keeps SQLite off the index on `deleted_at`, which holds nearly every row under NULL.
UNRETIRED = "+deleted_at IS NULL"
RETIRED = "deleted_at >= ''"
NEWEST_FIRST = "ORDER BY created_at DESC, insights.rowid DESC"

_TEXTS_PER_QUERY = 500
_HAS_TEXT = "typeof(insights.id) = 'text' AND typeof(content) = 'text'"
_BEYOND_ASCII = "length(content) < length(CAST(content AS BLOB))"
_CORRECTED = "SELECT target_id FROM edges WHERE edge_type = 'supersedes'"
_MENTIONED = "insights.rowid IN (SELECT arrival FROM mnemon_server_mentions WHERE entity = ?)"
_REQUESTED = (
    "insights.rowid IN (SELECT rowid FROM insights INDEXED BY mnemon_server_requested"
    f" WHERE {MAY_BE_REQUESTED})"
)

Condition = tuple[str, Sequence[object]]


class NativeReader:
    """Implements `FileReading`."""

    def __init__(self, db: sqlite3.Connection, layout: SchemaFeatures, space_id: str) -> None:
        self._db, self._layout, self._space_id = db, layout, space_id
        self._edge_tables = ("edges", "mnemon_server_dormant_edges")[: 1 + layout.extended]
        self._joined = f"insights LEFT JOIN {layout.statuses} ON memory_id = id"

    def get(self, ids: Sequence[str]) -> dict[str, Record]:
        return {record.id: record for record in self._records(f"id {AMONG}", [as_json(ids)])}

    def at(self, arrivals: Sequence[int]) -> dict[int, Record]:
        found = self._records(f"insights.rowid {AMONG}", [as_json(arrivals)]) if arrivals else ()
        return {record.arrival: record for record in found}

    def after(self, arrival: int, limit: int) -> list[Record]:
        return self._records(
            "insights.rowid > ?", [arrival, limit], "ORDER BY insights.rowid LIMIT ?"
        )

    def every_id(self) -> list[str]:
        query = "SELECT id FROM insights WHERE typeof(id) = 'text' ORDER BY rowid"
        return [memory_id for (memory_id,) in self._db.execute(query)]

    def count_prunable(self) -> int:
        """How many memories the Go program may delete to make room."""
        query = (
            "SELECT count(*) FROM insights WHERE deleted_at IS NULL AND importance < 4"
            f" AND access_count < {IMMUNE_ACCESS_COUNT}"
        )
        return int(self._db.execute(query).fetchone()[0]) if self._layout.is_shared else 0

    def first_operation(self) -> str | None:
        query = "SELECT operation_id FROM mnemon_server_changes ORDER BY seq LIMIT 1"
        row = self._db.execute(query).fetchone() if self._layout.extended else None
        return str(row[0]) if row else None

    def has_operation(self, operation_id: str) -> bool:
        query = "SELECT 1 FROM mnemon_server_operations WHERE id = ?"
        return self._layout.extended and bool(self._db.execute(query, [operation_id]).fetchone())

    def texts_at(self, arrivals: Sequence[int]) -> dict[str, str]:
        """The texts by id, in the order given. Several times quicker than reading whole records."""
        rows = self._db.execute(
            "SELECT insights.id, content FROM json_each(?) CROSS JOIN insights"
            f" ON insights.rowid = value WHERE {_HAS_TEXT}",
            [as_json(arrivals)],
        )
        return dict(rows)

    def special_among(self, arrivals: Sequence[int]) -> list[int]:
        """The arrivals among these that may be retired, or restricted by an expiry or a branch."""
        rows = self._db.execute(
            f"SELECT insights.rowid FROM {self._joined} WHERE insights.rowid {AMONG}"
            f" AND (deleted_at IS NOT NULL OR memory_id IS NOT NULL OR {BRANCH_TAGGED})",
            [as_json(arrivals)],
        )
        return [arrival for (arrival,) in rows]

    def every_erased(self) -> list[str]:
        query = f"SELECT memory_id FROM {self._layout.statuses} WHERE state = 'erased'"
        return [memory_id for (memory_id,) in self._db.execute(query)]

    def erased(self, ids: Sequence[str]) -> list[str]:
        rows = self._db.execute(
            f"SELECT memory_id FROM {self._layout.statuses}"
            f" WHERE memory_id {AMONG} AND state = 'erased'",
            [as_json(ids)],
        )
        return [memory_id for (memory_id,) in rows]

    def holding(self, texts: Sequence[str]) -> list[Record]:
        return [record for part in _with_texts(texts) for record in self._records(*part)]

    def repeated(self, texts: Sequence[str]) -> list[str]:
        query = f"SELECT content FROM insights WHERE {{}} AND {UNRETIRED}"
        query += " GROUP BY content HAVING count(*) > 1"
        parts = (self._db.execute(query.format(sql), some) for sql, some in _with_texts(texts))
        return [text for rows in parts for (text,) in rows]

    def containing(self, text: str, wanted: MemoryFilter) -> list[int]:
        """The arrivals of the memories that hold `text`, whatever its ASCII case, best first."""
        condition, values = _all_of([(UNRETIRED, ()), *self._conditions(wanted)])
        rows = self._db.execute(
            f"SELECT rowid FROM insights WHERE instr(lower(content), lower(?)) AND {SOUND}"
            f" AND {condition} ORDER BY importance DESC, created_at DESC, rowid DESC",
            [text, *values],
        )
        return [arrival for (arrival,) in rows]

    def edges(self, ids: Sequence[str], type: str | None = None) -> list[Edge]:
        rows = self._db.execute(
            f"SELECT {EDGE_COLUMNS} FROM edges WHERE (source_id {AMONG} OR target_id {AMONG})"
            " AND +edge_type = ifnull(?, edge_type) ORDER BY weight DESC, rowid",
            (as_json(ids), as_json(ids), type),
        )
        return [edge_of(row) for row in rows]

    def ends_from(self, ids: Sequence[str]) -> set[tuple[str, str, str]]:
        return set(self._links_from("source_id, target_id, edge_type", ids))

    def every_edge_from(self, ids: Sequence[str]) -> list[Edge]:
        return [edge_of(row) for row in self._links_from(EDGE_COLUMNS, ids)]

    def asked_links(self, ids: Sequence[str]) -> list[Edge]:
        rows = self._db.execute(
            f"SELECT {EDGE_COLUMNS} FROM edges WHERE (source_id {AMONG} OR target_id {AMONG})"
            """ AND +edge_type <> 'supersedes' AND NOT instr(metadata, '"created_by":"auto"')"""
            " AND (length(metadata) < 5 OR instr(metadata, 'reason') OR instr(metadata, '_by'))",
            (as_json(ids), as_json(ids)),
        )
        return [edge for edge in map(edge_of, rows) if not edge.is_automatic]

    def corrected_by_any(self, ids: Sequence[str]) -> list[str]:
        rows = self._db.execute(
            f"SELECT memory_id FROM {self._layout.statuses} WHERE superseded_by {AMONG} UNION"
            f" SELECT target_id FROM edges WHERE source_id {AMONG} AND +edge_type = 'supersedes'",
            (as_json(ids), as_json(ids)),
        )
        return [memory_id for (memory_id,) in rows]

    def position(self) -> list[int] | None:
        """The ends of the feed, the journal and the Go program's log, if the file has all three."""
        query = """SELECT seq, token, (SELECT ifnull(max(seq), 0) FROM mnemon_server_changes),
            (SELECT ifnull(max(id), 0) FROM oplog) FROM mnemon_server_feed ORDER BY seq DESC"""
        return list(self._db.execute(query).fetchone()) if self._layout.extended else None

    def changed_since(self, position: Sequence[int]) -> list[str] | None:
        """The ids and journal subjects that changed since `position`.

        None if the feed cannot tell, or after an erasure, which also changes records that quoted
        the text.
        """
        seq, token, step, logged = position
        known = """SELECT 1 FROM mnemon_server_feed WHERE seq = ? AND token = ? AND NOT EXISTS (
            SELECT 1 FROM mnemon_server_changes WHERE seq > ? AND erased)"""
        if not (self._layout.extended and self._db.execute(known, (seq, token, step)).fetchone()):
            return None
        rows = self._db.execute(
            "SELECT memory_id FROM mnemon_server_feed WHERE seq > ?"
            " UNION ALL SELECT subject FROM mnemon_server_changes WHERE seq > ?"
            " UNION ALL SELECT insight_id FROM oplog WHERE id > ?",
            (seq, step, logged),
        )
        return [subject for (subject,) in rows if subject and isinstance(subject, str)]

    def subjects_like(self, pattern: str) -> list[str]:
        """The journal's subjects that match a GLOB pattern."""
        query = "SELECT DISTINCT subject FROM mnemon_server_changes WHERE subject GLOB ?"
        rows = self._db.execute(query, [pattern]) if self._layout.extended else ()
        return [subject for (subject,) in rows]

    def edge(self, source_id: str, target_id: str, type: str) -> Edge | None:
        for table in self._edge_tables:
            row = self._db.execute(
                f"SELECT {EDGE_COLUMNS} FROM {table}"
                " WHERE source_id = ? AND target_id = ? AND edge_type = ?",
                (source_id, target_id, type),
            ).fetchone()
            if row:
                return edge_of(row)
        return None

    def corrected_by(self, memory_id: str) -> list[Record]:
        found = self._records(
            f"""id IN (SELECT memory_id FROM {self._layout.statuses} WHERE superseded_by = ?
                UNION SELECT insight_id {REPLACEMENTS} AND detail = ?
                UNION SELECT target_id FROM edges WHERE source_id = ?)""",
            [memory_id, REPLACED_BY + memory_id, memory_id],
            NEWEST_FIRST,
        )
        return [record for record in found if record.status.superseded_by == memory_id]

    def citing(self, file: Path) -> list[Record]:
        naming = f"FROM {self._layout.statuses} WHERE source_files >= '' AND instr(source_files, ?)"
        found = self._records(
            f"{UNRETIRED} AND id IN (SELECT memory_id {naming})", [as_json(file.name)[1:]]
        )
        return [record for record in found if record.status.cites(file)]

    def citing_any(self) -> list[Record]:
        naming = f"SELECT memory_id FROM {self._layout.statuses} WHERE source_files >= ''"
        return self._records(f"{UNRETIRED} AND id IN ({naming})", [])

    def preceding(self, created_at: str, limit: int) -> dict[str, str]:
        rows = self._db.execute(
            f"SELECT id, content FROM insights WHERE created_at <= ? AND {UNRETIRED}"
            f" AND {_HAS_TEXT} {NEWEST_FIRST} LIMIT ?",
            [created_at, limit],
        )
        return dict(rows)

    def mentioning(self, entity: str, limit: int) -> list[str]:
        rows = self._db.execute(
            "SELECT id FROM mnemon_server_mentions CROSS JOIN insights ON insights.rowid = arrival"
            f" WHERE entity = ? AND {UNRETIRED} AND typeof(id) = 'text'"
            " ORDER BY arrival DESC LIMIT ?",
            (entity, limit),
        )
        return [memory_id for (memory_id,) in rows]

    def newest(self, scope: ListScope, before: Position | None, limit: int) -> list[Record]:
        condition, values = _all_of([self._in_scope(scope), _older_than(before, "insights.rowid")])
        return self._records(condition, [*values, limit], f"{NEWEST_FIRST} LIMIT ?")

    def page(
        self, wanted: MemoryFilter, scope: ListScope, before: Position | None, limit: int
    ) -> Page:
        """One pass gives the total and the page. Going by date to a rare match is far slower."""
        condition, values = _all_of([*self._conditions(wanted), self._in_scope(scope)])
        older, place = _older_than(before, "arrival")
        total, arrivals = self._db.execute(
            "WITH found AS (SELECT created_at, insights.rowid AS arrival"
            f" FROM {self._joined} WHERE {condition})"
            " SELECT (SELECT count(*) FROM found), json_group_array(arrival) FROM (SELECT arrival"
            f" FROM found WHERE {older} ORDER BY created_at DESC, arrival DESC LIMIT ?)",
            [*values, *place, limit],
        ).fetchone()
        return Page(self._records(f"insights.rowid {AMONG}", [arrivals], NEWEST_FIRST), total)

    def positions_holding(
        self, words: Sequence[str], wanted: MemoryFilter, scope: ListScope
    ) -> list[Position]:
        """The positions of the memories that hold all of `words`, whatever their case.

        SQLite folds only ASCII, so it narrows the search and Python decides.
        """
        may_match = [(f"(instr(lower(content), ?) OR {_BEYOND_ASCII})", [w]) for w in words[:1]]
        condition, values = _all_of([*self._conditions(wanted), *may_match, self._in_scope(scope)])
        rows = self._db.execute(
            f"SELECT created_at, insights.rowid, content FROM {self._joined} WHERE {condition}",
            values,
        )
        return [row[:2] for row in rows if all(map(row[2].casefold().__contains__, words))]

    def withheld(self) -> list[int]:
        """The arrivals of unretired memories that are expired, or corrected by the Go program."""
        query, values = self._withheld()
        return [arrival for (arrival,) in self._db.execute(query, values)]

    def unlisted(self) -> list[int]:
        """The arrivals of all rows but those of current memories."""
        malformed = (arrival for (arrival,) in self._db.execute(self._malformed("rowid")))
        return [*self.retired_arrivals(), *self.withheld(), *malformed]

    def malformed(self) -> list[str]:
        rows = self._db.execute(self._malformed("CAST(id AS TEXT)"))
        return [str(memory_id) for (memory_id,) in rows]

    def retired_arrivals(self) -> set[int]:
        return {row for (row,) in self._db.execute(f"SELECT rowid FROM insights WHERE {RETIRED}")}

    def restricted(self) -> list[Record]:
        """The unretired memories that an expiry or a branch scope may hide."""
        scoped = f"SELECT memory_id FROM {self._layout.statuses} WHERE"
        tagged = self._layout.insights_by("mnemon_server_branch_tagged")
        return self._records(
            f"""{UNRETIRED} AND id IN ({scoped} expires_at >= '' UNION ALL {scoped} branches >= ''
                UNION ALL SELECT id FROM {tagged} WHERE {BRANCH_TAGGED})""",
            [],
        )

    def history(self, query: ListHistoryParams) -> list[HistoryItem]:
        if not self._layout.extended:
            return []
        return journal.history(self._db, "spaces", query, self._space_id)

    def reversal(self, operation_ids: Sequence[str]) -> Reversal | None:
        if not self._layout.extended:
            return None
        return journal.reversal(self._db, "spaces", operation_ids)

    def _links_from(self, columns: str, ids: Sequence[str]) -> Iterator[Any]:
        """The rows of the links from these memories, including dormant ones."""
        for table in self._edge_tables:
            yield from self._db.execute(
                f"SELECT {columns} FROM {table} WHERE source_id {AMONG}"
                " AND EXISTS (SELECT 1 FROM insights WHERE id = target_id)",
                [as_json(ids)],
            )

    def journal_after(self, seq: int, limit: int) -> dict[int, JournalRow]:
        return journal.rows_after(self._db, seq, limit) if self._layout.extended else {}

    def journal_of(self, subjects: Sequence[str]) -> list[JournalRow]:
        return journal.rows_of(self._db, subjects) if self._layout.extended else []

    def _records(self, condition: str, values: Sequence[object], tail: str = "") -> list[Record]:
        columns = record_columns(self._layout)
        query = f"SELECT {columns} FROM {self._joined} WHERE {condition} AND {SOUND} {tail}"
        return [record_of(row) for row in self._db.execute(query, values)]

    def _malformed(self, column: str) -> str:
        table = self._layout.insights_by("mnemon_server_malformed")
        return f"SELECT {column} FROM {table} WHERE {MALFORMED}"

    def _expired(self) -> Condition:
        query = f"SELECT memory_id FROM {self._layout.statuses} WHERE expires_at <= ?"
        return query, [timestamp("seconds")]

    def _withheld(self) -> Condition:
        expired, now = self._expired()
        among = f"id IN ({expired} UNION ALL {_CORRECTED})"
        return f"SELECT rowid FROM insights WHERE {among} AND {UNRETIRED} AND {SOUND}", now

    def _in_scope(self, scope: ListScope) -> Condition:
        (expired, now), (withheld, _) = self._expired(), self._withheld()
        # An index lists the few malformed rows; testing every row would double the time.
        unretired = f"{UNRETIRED} AND insights.rowid NOT IN ({self._malformed('rowid')})"
        conditions: dict[ListScope, Condition] = {
            "current": (f"{unretired} AND insights.rowid NOT IN ({withheld})", now),
            "expired": (f"{unretired} AND id IN ({expired})", now),
            "unretired": (unretired, ()),
            "retired": (f"{RETIRED} AND {SOUND}", ()),
            "pruned": (f"{RETIRED} AND {SOUND} AND {state_column(self._layout)} = 'pruned'", ()),
        }
        return conditions[scope]

    def _conditions(self, wanted: MemoryFilter) -> list[Condition]:
        is_indexed = self._layout.has_additions and REQUESTED_TAG in (wanted.tags or ())
        given = [
            (_REQUESTED, REQUESTED_TAG if is_indexed else None),
            ("category = ?", wanted.category),
            ("source = ?", wanted.source),
            ("created_at >= ?", wanted.since),
            ("created_at < ?", wanted.until),
            (_MENTIONED, wanted.entity if self._layout.extended else None),
            (_lists("entities"), wanted.entity),
            *((_lists("tags"), tag) for tag in wanted.tags or ()),
        ]
        return [(sql, [value] * sql.count("?")) for sql, value in given if value is not None]


def _with_texts(texts: Sequence[str]) -> Iterator[Condition]:
    """Conditions that match these texts. Not JSON, as SQLite ends a JSON string at a NUL."""
    for start in range(0, len(texts), _TEXTS_PER_QUERY):
        some = texts[start : start + _TEXTS_PER_QUERY]
        yield f"content IN ({','.join('?' * len(some))})", some


def _lists(column: str) -> str:
    return f"{may_hold(column)} AND EXISTS (SELECT 1 FROM {elements(column)} WHERE value = ?)"


def _older_than(before: Position | None, arrival: str) -> Condition:
    return (f"(created_at, {arrival}) < (?, ?)", before) if before else ("1", ())


def _all_of(conditions: Sequence[Condition]) -> Condition:
    values = [value for _, some in conditions for value in some]
    return " AND ".join(condition for condition, _ in conditions), values
