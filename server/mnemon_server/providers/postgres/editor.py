"""The changes to a space, in a transaction that holds the lock on its head."""

from collections.abc import Sequence
from dataclasses import replace

from mnemon_server.contracts.operations import Operation
from mnemon_server.contracts.provider import Edge, MemoryStatus, Record
from mnemon_server.providers.indexing import SHORTEST_QUOTATION
from mnemon_server.providers.postgres import schema, vocabulary
from mnemon_server.providers.postgres.listener import CHANNEL
from mnemon_server.providers.postgres.reader import PostgresReader
from mnemon_server.providers.postgres.rows import (
    RECORD_COLUMNS,
    STATUS_COLUMNS,
    digest,
    status_row,
)
from mnemon_server.providers.postgres.session import PipelinedSql, SpaceSql
from mnemon_server.storage import journal
from mnemon_server.storage.dsh_text import compact_json
from mnemon_server.storage.journal import JournalRow, Step

_ARRIVAL = "(SELECT arrival FROM space.memories WHERE id = ?)"
_ROWS_PER_STATEMENT = 2_000


class PostgresEditor(PostgresReader):
    """Implements `Editing` and `Tagging`."""

    def __init__(self, db: SpaceSql, space_id: str, operation: Operation) -> None:
        self._pipeline = PipelinedSql(db)  # other writers wait during each round trip
        super().__init__(self._pipeline, space_id)
        self._operation = operation
        query = "SELECT version, last_arrival FROM space.head FOR UPDATE"
        version, self._last_arrival = db.execute(query).fetchone()
        schema.check_version(version)
        self._growth = 0
        self._has_changed = self.has_added = self.has_erased = False

    def add(self, records: Sequence[Record]) -> None:
        if not records:
            return
        self._has_changed = self.has_added = True
        rows, mentions, first = [], [], self._last_arrival + 1
        indexed = vocabulary.enter(self._db, records, first)
        for arrival, r in enumerate(records, first):
            mentions += [(digest(entity), arrival) for entity in set(r.entities)]
            labels = r.category, r.importance, r.tags, r.entities, r.source
            stored = r.id, r.content, r.created_at, *labels, arrival, *status_row(r.status)
            rows.append((*stored, digest(r.content), indexed[arrival - first]))
        self._db.executemany(
            f"INSERT INTO space.memories ({RECORD_COLUMNS}, digest, terms, novelty)"
            f" VALUES (?{', ?' * 15}, 0)",
            rows,
        )
        if mentions:
            self._db.executemany(
                "INSERT INTO space.mentions SELECT * FROM unnest($1::bigint[], $2::bigint[])",
                [[*zip(*mentions, strict=True)]],
            )
        self._last_arrival += len(records)
        self._growth += sum(record.status.state == "current" for record in records)

    def restate(self, memory_id: str, status: MemoryStatus) -> None:
        (was,) = self._db.execute(
            f"UPDATE space.memories m SET ({STATUS_COLUMNS}) = (?, ?, ?, ?, ?)"
            " FROM space.memories was WHERE m.id = ? AND was.arrival = m.arrival"
            " RETURNING was.state",
            [*status_row(status), memory_id],
        ).fetchone()
        self._growth += (status.state == "current") - (was == "current")
        self._has_changed = True

    def retag(self, record: Record, tags: Sequence[str]) -> None:
        at = [record.arrival]
        query = "SELECT tsvector_to_array(terms) FROM space.memories WHERE arrival = $1"
        vocabulary.withdraw(self._db, self._db.execute(query, at).fetchone()[0])
        (terms,) = vocabulary.enter(self._db, [replace(record, tags=[*tags])], *at)
        self._db.execute(
            "UPDATE space.memories SET tags = $2, terms = $3 WHERE arrival = $1", [*at, tags, terms]
        )
        self._has_changed = True

    def link(self, edges: Sequence[Edge]) -> None:
        rows = [(*e[:4], compact_json(e.details)) for e in {e[:3]: e for e in edges}.values()]
        for start in range(0, len(rows), _ROWS_PER_STATEMENT):
            self._has_changed = True
            self._db.executemany(
                """INSERT INTO space.edges (source, target, type, weight, details)
                SELECT * FROM (
                    SELECT (SELECT arrival FROM space.memories WHERE id = source_id) AS source,
                        (SELECT arrival FROM space.memories WHERE id = target_id) AS target,
                        type, weight, details
                    FROM unnest($1::text[], $2::text[], $3::text[], $4::float8[], $5::text[])
                        e(source_id, target_id, type, weight, details) OFFSET 0
                ) e WHERE source IS NOT NULL AND target IS NOT NULL
                ON CONFLICT (source, target, type)
                DO UPDATE SET weight = excluded.weight, details = excluded.details""",
                [[*zip(*rows[start : start + _ROWS_PER_STATEMENT], strict=True)]],
            )

    def unlink(self, source_id: str, target_id: str, type: str) -> None:
        self._db.execute(
            f"DELETE FROM space.edges WHERE source = {_ARRIVAL} AND target = {_ARRIVAL}"
            " AND type = ?",
            [source_id, target_id, type],
        )
        self._has_changed = True

    def erase(self, records: Sequence[Record]) -> None:
        for record in self.get([record.id for record in records]).values():
            self.has_erased = True
            self._erase_rows(record)
            if len(record.content) >= SHORTEST_QUOTATION:
                self._erase_quotations(compact_json(record.content)[1:-1])
        for record in records:
            self._has_changed = True
            self._db.execute(
                "INSERT INTO space.erased VALUES (?) ON CONFLICT DO NOTHING", [record.id]
            )
            links = self._links_naming("subject", record.id)
            journal.scrub(self._db, [record.id, f"tags {record.id}", *links])

    def journal(self, steps: Sequence[Step]) -> None:
        if steps:
            journal.record(self._db, self._operation.origin, "spaces", steps)

    def adopt(self, rows: Sequence[JournalRow]) -> None:
        journal.adopt(self._db, rows)

    def finish(self) -> None:
        """Update the head, and notify other clients once the transaction commits."""
        if self._has_changed:
            self._db.execute(
                "UPDATE space.head SET revision = revision + 1, last_arrival = $1,"
                f" unretired = unretired + $2 RETURNING pg_notify('{CHANNEL}', $3)::text",
                [self._last_arrival, self._growth, self._db.schema],
            )
        elif self._pipeline.is_waiting:
            self._db.execute("SELECT")

    def _erase_rows(self, record: Record) -> None:
        """Delete a memory's rows. Its vectors go too, by their foreign keys."""
        at = [record.arrival]
        self._db.execute("DELETE FROM space.edges WHERE source = $1 OR target = $1", at)
        self._db.execute(
            "DELETE FROM space.mentions WHERE arrival = $1 AND entity = ANY($2::bigint[])",
            [*at, [*map(digest, record.entities)]],
        )
        (terms,) = self._db.execute(
            "DELETE FROM space.memories WHERE arrival = $1 RETURNING tsvector_to_array(terms)", at
        ).fetchone()
        vocabulary.withdraw(self._db, terms)
        self._growth -= record.status.state == "current"

    def _erase_quotations(self, quoted: str) -> None:
        self._db.execute(
            """UPDATE space.edges SET details = '{}'
            WHERE strpos(details, '"reason"') > 0 AND strpos(details, $1) > 0""",
            [quoted],
        )
        journal.scrub(self._db, self._links_naming("concat(before, after)", quoted))

    def _links_naming(self, column: str, text: str) -> list[str]:
        return self._db.execute(
            "SELECT DISTINCT subject FROM space.changes"
            f" WHERE starts_with(subject, 'link ') AND strpos({column}, $1) > 0",
            [text],
        ).column()
