"""Every revision that we have written or seen, kept beside the tier's journal.

A step of the journal names states; the revisions behind those names are here.
"""

import json
import sqlite3
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from mnemon_protocol.history import Origin
from mnemon_server.sources.documents import bodies
from mnemon_server.sources.documents.bodies import Bodies
from mnemon_server.sources.documents.records import DocumentRecord
from mnemon_server.sources.documents.revisions import ExtraFields, Header, Revision
from mnemon_server.storage import journal
from mnemon_server.storage.dsh_text import trim
from mnemon_server.storage.file_journal import FileJournal
from mnemon_server.storage.journal import Step

EDITED = "edited"
"""The action of a revision that was made in an editor."""

_LAST = 2**63 - 1
_TABLES = (
    """CREATE TABLE IF NOT EXISTS revisions (
        seq INTEGER PRIMARY KEY, document_id TEXT NOT NULL, revision INTEGER NOT NULL,
        state TEXT NOT NULL, content_hash TEXT NOT NULL, record TEXT NOT NULL, notes TEXT NOT NULL,
        action TEXT NOT NULL, operation_id TEXT, client TEXT)""",
    "CREATE INDEX IF NOT EXISTS revisions_document ON revisions (document_id, seq)",
    """CREATE TABLE IF NOT EXISTS uses (
        document_id TEXT PRIMARY KEY, used_at TEXT NOT NULL) WITHOUT ROWID""",
    *bodies.TABLES,
)


class RevisionRow(NamedTuple):
    seq: int
    header: Header
    action: str
    operation_id: str | None
    client: str | None


class RevisionLog:
    """The revisions table. It reads as empty until something has been journalled."""

    def __init__(self, db: sqlite3.Connection | None) -> None:
        self._db = db

    def page(self, document_id: str, limit: int = -1, before_seq: int = 0) -> list[RevisionRow]:
        """The document's revisions, newest first."""
        return self._rows(" AND seq < ?", document_id, limit, [before_seq or _LAST])

    def latest(self, document_id: str, **equal: str | int) -> RevisionRow | None:
        return next(iter(self._rows(_matching(equal), document_id, 1, equal.values())), None)

    def with_body(self, header: Header) -> Revision:
        record = header.record
        body = Bodies(self._db, record.id).read(record.content_hash) if self._db else ""
        return Revision(record, header.notes, body and (header.notes.indent or "") + body)

    def versions(self, document_id: str) -> dict[str, Header]:
        """By content hash, one revision for each distinct body."""
        return {row.header.record.content_hash: row.header for row in self.page(document_id)}

    def holders(self, content_hashes: Iterable[str]) -> list[tuple[str, str]]:
        """The document id and content hash of each of those bodies."""
        return self._run(
            "SELECT document_id, content_hash FROM bodies"
            " WHERE content_hash IN (SELECT value FROM json_each(?))",
            json.dumps(list(content_hashes)),
        )

    def titled(self, content_hashes: Sequence[str]) -> list[tuple[str, str, str]]:
        """The document id, title and content hash of each revision with one of those bodies."""
        return self._run(
            "SELECT document_id, json_extract(record, '$.title'), content_hash FROM revisions"
            " WHERE content_hash IN (SELECT value FROM json_each(?))",
            json.dumps(content_hashes),
        )

    def undeleted(self) -> set[str]:
        """The documents that we last saw in the index."""
        rows = self._run(
            "SELECT document_id FROM revisions EXCEPT SELECT subject FROM (SELECT subject, after,"
            " max(seq) FROM mnemon_server_changes GROUP BY subject) WHERE after IS NULL"
        )
        return {document_id for (document_id,) in rows}

    def removals(self) -> dict[str, bool]:
        """The documents whose last change removed them, and whether each was erased."""
        rows = self._run(
            "SELECT subject, erased FROM (SELECT subject, erased, after, max(seq)"
            " FROM mnemon_server_changes GROUP BY subject) WHERE after IS NULL"
        )
        return {document_id: bool(is_erased) for document_id, is_erased in rows}

    def document_ids(self) -> set[str]:
        return {found for (found,) in self._run("SELECT DISTINCT document_id FROM revisions")}

    def uses(self) -> dict[str, str]:
        return dict(self._run("SELECT document_id, used_at FROM uses"))

    def add(self, revision: Revision, action: str, origin: Origin | None) -> None:
        self.add_by(revision, action, *((origin.id, origin.client) if origin else (None, None)))

    def add_by(
        self, revision: Revision, action: str, operation_id: str | None, client: str | None
    ) -> None:
        record = revision.record
        if revision.body and self._db:
            Bodies(self._db, record.id).add(record.content_hash, trim(revision.body))
        self._run(
            "INSERT INTO revisions VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            record.id,
            record.revision,
            revision.state,
            record.content_hash,
            record.model_dump_json(),
            revision.notes.model_dump_json(),
            action,
            operation_id,
            client,
        )

    def add_step(self, origin: Origin, step: Step) -> None:
        """Journal a change that has already happened, and so needs no intent."""
        if self._db:
            journal.record(self._db, origin, "documents", [step])

    def add_uses(self, used_at: Mapping[str, str]) -> None:
        for use in used_at.items():
            self._run(
                "INSERT INTO uses VALUES (?, ?)"
                " ON CONFLICT (document_id) DO UPDATE SET used_at = max(used_at, excluded.used_at)",
                *use,
            )

    def remove(self, document_id: str, column: str, values: Iterable[str | int]) -> None:
        """Delete the revisions with one of those values, and the bodies that only they use."""
        self._run(
            f"DELETE FROM revisions WHERE document_id = ? AND {column} IN"
            " (SELECT value FROM json_each(?))",
            document_id,
            json.dumps(list(values)),
        )
        if self._db:
            Bodies(self._db, document_id).drop_unused()

    def erase(self, document_id: str) -> None:
        """Delete all of the document's text. The journal keeps the fact that it changed."""
        self.remove(document_id, "document_id", [document_id])
        self._run("DELETE FROM uses WHERE document_id = ?", document_id)
        if self._db:
            journal.scrub(self._db, [document_id])

    def damage(self) -> str | None:
        verdicts = self._run("PRAGMA quick_check(1)")
        return next((verdict for (verdict,) in verdicts if verdict != "ok"), None)

    def _rows(
        self, conditions: str, document_id: str, limit: int, values: Iterable[object]
    ) -> list[RevisionRow]:
        rows = self._run(
            "SELECT seq, record, notes, action, operation_id, client FROM revisions"
            f" WHERE document_id = ?{conditions} ORDER BY seq DESC LIMIT ?",
            document_id,
            *values,
            limit,
        )
        return [
            RevisionRow(
                seq,
                Header(
                    DocumentRecord.model_validate_json(record),
                    ExtraFields.model_validate_json(notes),
                ),
                *by,
            )
            for seq, record, notes, *by in rows
        ]

    def _run(self, statement: str, *values: object) -> list[Any]:
        return self._db.execute(statement, values).fetchall() if self._db else []


def _matching(columns: Iterable[str]) -> str:
    return "".join(f" AND {column} = ?" for column in columns)


class DocumentJournal(FileJournal):
    format_version = 2

    def __init__(self, folder: Path, *, writable: bool) -> None:
        super().__init__(folder, "documents", writable=writable, tables=_TABLES)

    @contextmanager
    def revision_log(self, *, write: bool = False) -> Iterator[RevisionLog]:
        with self.writing() if write else self.reading() as db:
            yield RevisionLog(db)
