"""The changes to a `mnemon.db`, made so that the Go program reads them as its own."""

import sqlite3
from collections.abc import Sequence

from mnemon_server.contracts.operations import Operation
from mnemon_server.contracts.provider import Edge, MemoryStatus, Record
from mnemon_server.providers.indexing import SHORTEST_QUOTATION
from mnemon_server.providers.native.reader import NativeReader
from mnemon_server.providers.native.rows import (
    AMONG,
    EDGE_COLUMNS,
    as_json,
    elements,
    may_hold,
    status_row,
)
from mnemon_server.providers.native.schema import FEED_LENGTH, IMMUNE_ACCESS_COUNT, SchemaFeatures
from mnemon_server.search.text import terms, words
from mnemon_server.storage import carried_history, journal
from mnemon_server.storage.clock import timestamp
from mnemon_server.storage.journal import JournalRow, Step

_OPLOG_LENGTH = 5_000
_TRIM_EVERY = 256

_DORMANT = "mnemon_server_dormant_edges"
_EDGE_ROW = f"{EDGE_COLUMNS}, created_at"
_TOUCHING = "(source_id = :id OR target_id = :id)"
_BOTH_ENDS_CURRENT = " AND ".join(
    f"EXISTS (SELECT 1 FROM insights WHERE id = {end} AND +deleted_at IS NULL)"
    for end in ("source_id", "target_id")
)
_SET_STATUS = "INSERT OR REPLACE INTO mnemon_server_standings VALUES (?, ?, ?, ?, ?, ?)"
_PLAIN = MemoryStatus()


class NativeEditor(NativeReader):
    """Implements `Editing`, `Keeping` and `Tagging`."""

    def __init__(
        self, db: sqlite3.Connection, layout: SchemaFeatures, space_id: str, operation: Operation
    ) -> None:
        super().__init__(db, layout, space_id)
        self._operation = operation
        self._now = timestamp("seconds")
        self.has_added = self.has_erased = False

    def add(self, records: Sequence[Record]) -> None:
        if not records:
            return
        self.has_added = True
        column, value = (", stored_at", ", ?9") if self._layout.has_stored_at else ("", "")
        self._db.executemany(
            "INSERT INTO insights (id, content, category, importance, tags, entities, source,"
            f" created_at, updated_at, access_count{column})"
            f" VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, {IMMUNE_ACCESS_COUNT}{value})",
            [self._insight_row(record) for record in records],
        )
        self._db.executemany(
            _SET_STATUS, [status_row(r.id, r.status) for r in records if r.status != _PLAIN]
        )
        if len(records) == 1:
            self._log("remember", records[0].id, records[0].content)
        else:
            self._log("import", "", f"{len(records)} memories")
        for record in records:
            if record.status.state != "current":
                self.restate(record.id, record.status)

    def restate(self, memory_id: str, status: MemoryStatus) -> None:
        retired = status.state != "current"
        query = "SELECT 1 FROM insights WHERE id = ? AND +deleted_at IS NOT NULL"
        is_returning = not retired and self._db.execute(query, [memory_id]).fetchone()
        self._db.execute(_SET_STATUS, status_row(memory_id, status))
        self._db.execute(
            "UPDATE insights SET deleted_at = ?, updated_at = ?,"
            f" access_count = max(ifnull(access_count, 0), {IMMUNE_ACCESS_COUNT}) WHERE id = ?",
            (self._now if retired else None, self._now, memory_id),
        )
        self._settle_edges(memory_id)
        if retired:
            self._log("forget", memory_id, "")
            return
        if is_returning:  # or a later deletion by the Go program would look like this forget
            self._db.execute(
                "DELETE FROM oplog WHERE operation = 'forget' AND insight_id = ?", [memory_id]
            )
        # The Go program's newest releases mark a correction with an edge.
        self._db.execute(
            "DELETE FROM edges WHERE target_id = ? AND edge_type = 'supersedes'"
            " AND source_id IS NOT ?",
            (memory_id, successor := status.superseded_by),
        )
        if successor and not self.edge(successor, memory_id, "supersedes"):
            self.link([Edge(successor, memory_id, "supersedes", 1.0, {})])

    def keep(self, records: Sequence[Record]) -> None:
        exposed = self._db.execute(
            f"SELECT id FROM insights WHERE id {AMONG}"
            f" AND +ifnull(access_count, 0) < {IMMUNE_ACCESS_COUNT}",
            [as_json([record.id for record in records])],
        )
        for record in self.get([memory_id for (memory_id,) in exposed]).values():
            self.restate(record.id, record.status)

    def retag(self, record: Record, tags: Sequence[str]) -> None:
        self.has_added = True  # a trigger gives the edited row a new arrival
        self._db.execute(
            "UPDATE insights SET tags = ?, updated_at = ? WHERE id = ?",
            (as_json(tags), self._now, record.id),
        )

    def link(self, edges: Sequence[Edge]) -> None:
        self._db.executemany(
            f"INSERT OR REPLACE INTO edges ({_EDGE_ROW}) VALUES (?, ?, ?, ?, ?, ?)",
            [(*edge[:4], as_json(edge.details), self._now) for edge in edges],
        )

    def copy_links(self, other: NativeReader, source_ids: Sequence[str]) -> None:
        """Copy the rows directly, which is several times quicker than reading them as edges."""
        rows = other._db.execute(
            f"SELECT {_EDGE_ROW} FROM edges WHERE source_id {AMONG}"
            " AND EXISTS (SELECT 1 FROM insights WHERE id = target_id)",
            [as_json(source_ids)],
        )
        self._db.executemany(
            f"INSERT OR IGNORE INTO edges ({_EDGE_ROW}) VALUES (?, ?, ?, ?, ?, ?)", rows
        )

    def copy_history(self, other: NativeReader, subjects: Sequence[str]) -> None:
        if other._layout.extended and subjects:
            carried_history.copy_steps(other._db, self._db, subjects)

    def unlink(self, source_id: str, target_id: str, type: str) -> None:
        for table in ("edges", _DORMANT):
            self._db.execute(
                f"DELETE FROM {table} WHERE source_id = ? AND target_id = ? AND edge_type = ?",
                (source_id, target_id, type),
            )

    def erase(self, records: Sequence[Record]) -> None:
        for record in records:
            self._erase_rows(record)
            if len(record.content) >= SHORTEST_QUOTATION:
                self._erase_quotations(record.content)
        self._erase_queries([record.content for record in records])
        self.has_erased = self.has_erased or bool(records)

    def journal(self, steps: Sequence[Step]) -> None:
        if steps:
            journal.record(self._db, self._operation.origin, "spaces", steps)

    def adopt(self, rows: Sequence[JournalRow]) -> None:
        journal.adopt(self._db, rows)

    def _insight_row(self, record: Record) -> tuple[object, ...]:
        kind = record.category, record.importance
        labels = as_json(record.tags), as_json(record.entities), record.source
        return record.id, record.content, *kind, *labels, record.created_at, self._now

    def _settle_edges(self, memory_id: str) -> None:
        for source, target, moving in (
            ("edges", _DORMANT, f"{_TOUCHING} AND NOT ({_BOTH_ENDS_CURRENT})"),
            (_DORMANT, "edges", f"{_TOUCHING} AND {_BOTH_ENDS_CURRENT}"),
        ):
            rows = f"FROM {source} WHERE {moving}"
            copy = f"INSERT OR IGNORE INTO {target} ({_EDGE_ROW}) SELECT {_EDGE_ROW} {rows}"
            self._db.execute(copy, {"id": memory_id})
            self._db.execute(f"DELETE {rows}", {"id": memory_id})

    def _erase_rows(self, record: Record) -> None:
        for statement in (
            f"DELETE FROM edges WHERE {_TOUCHING}",
            f"DELETE FROM {_DORMANT} WHERE {_TOUCHING}",
            "DELETE FROM mnemon_server_mentions WHERE arrival = :arrival",
            "DELETE FROM insights WHERE id = :id",
            "UPDATE oplog SET detail = '' WHERE insight_id = :id",
        ):
            self._db.execute(statement, {"id": record.id, "arrival": record.arrival})
        # The id stays, so that an older copy of this space can be kept from bringing it back.
        self._db.execute(_SET_STATUS, status_row(record.id, MemoryStatus("erased")))
        self._scrub_journal("instr(subject, ?)", record.id)

    def _erase_quotations(self, text: str) -> None:
        self._db.execute("UPDATE oplog SET detail = '' WHERE instr(detail, ?)", (text,))
        for table in ("edges", _DORMANT):
            self._db.execute(
                f"UPDATE {table} SET metadata = '{{}}' WHERE {may_hold('metadata')}"
                f" AND EXISTS (SELECT 1 FROM {elements('metadata')} WHERE instr(value, ?))",
                (text, text),
            )
        self._scrub_journal(
            "instr(ifnull(before, '') || ifnull(after, ''), ?)", as_json(text)[1:-1]
        )

    def _erase_queries(self, texts: Sequence[str]) -> None:
        """Blank the Go program's logged queries that may quote any part of these texts."""
        erased = {term for text in texts for term in terms(text) or words(text)}
        logged = self._db.execute(
            "SELECT id, CAST(detail AS TEXT) FROM oplog"
            " WHERE (operation GLOB 'recall*' OR operation = 'search') AND detail <> ''"
        ).fetchall()
        for row, detail in logged:
            query = detail.removeprefix("q=").rsplit(" hits=", 1)[0]
            is_part = any(query.lower() in text.lower() for text in texts)
            if query and (is_part or not erased.isdisjoint(terms(query))):
                self._db.execute("UPDATE oplog SET detail = '' WHERE id = ?", [row])

    def _scrub_journal(self, condition: str, value: str) -> None:
        query = f"SELECT DISTINCT subject FROM mnemon_server_changes WHERE {condition}"
        journal.scrub(self._db, [subject for (subject,) in self._db.execute(query, (value,))])

    def _log(self, operation: str, memory_id: str, detail: str) -> None:
        latest = self._db.execute(
            "INSERT INTO oplog (operation, insight_id, detail, created_at) VALUES (?, ?, ?, ?)",
            (operation, memory_id, detail, self._now),
        ).lastrowid
        if latest and latest % _TRIM_EVERY == 0:
            self._db.execute("DELETE FROM oplog WHERE id <= ?", (latest - _OPLOG_LENGTH,))
            self._db.execute(
                "DELETE FROM mnemon_server_feed"
                " WHERE seq <= (SELECT max(seq) FROM mnemon_server_feed) - ?",
                (FEED_LENGTH,),
            )
