"""The bodies of a document's revisions, stored so that history grows by the edit.

A document's first body, and any short one, is stored whole. A later one is cut into chunks at
places that its content chooses, so that an edit changes only the chunks that it touches, and each
distinct chunk is stored once. No body depends on another, so any one can be erased.
"""

import json
import re
import sqlite3
from collections.abc import Iterable, Iterator
from hashlib import sha256
from zlib import crc32

from mnemon_protocol.documents import MAX_BODY_BYTES

TABLES = (
    # `body` is the text or, as a BLOB, the JSON list of the [first, last] ranges of its chunks.
    """CREATE TABLE IF NOT EXISTS bodies (document_id TEXT NOT NULL, content_hash TEXT NOT NULL,
        body TEXT NOT NULL, PRIMARY KEY (document_id, content_hash))""",
    """CREATE TABLE IF NOT EXISTS chunks (id INTEGER PRIMARY KEY, document_id TEXT NOT NULL,
        digest BLOB NOT NULL, text TEXT NOT NULL)""",
    "CREATE INDEX IF NOT EXISTS chunks_document ON chunks (document_id, digest)",
)

_LONGEST_WHOLE = 2_048
_MEAN_CHUNK, _LONGEST_CHUNK = 768, 4_096
_SENTENCE = re.compile(r"[^\n.。]{0,1024}[\n.。]?")


class Bodies:
    """The stored bodies of one document, by content hash."""

    def __init__(self, db: sqlite3.Connection, document_id: str) -> None:
        self._db = db
        self._id = document_id

    def read(self, content_hash: str) -> str:
        """The body with that hash, or "" if history lacks it."""
        query = "SELECT body FROM bodies WHERE document_id = ? AND content_hash = ?"
        (body,) = self._db.execute(query, (self._id, content_hash)).fetchone() or ("",)
        return body if isinstance(body, str) else self._joined(body)

    def add(self, content_hash: str, body: str) -> None:
        query = "SELECT max(content_hash = ?) FROM bodies WHERE document_id = ?"
        (is_known,) = self._db.execute(query, (content_hash, self._id)).fetchone()
        if not is_known:
            is_whole = is_known is None or len(body) <= _LONGEST_WHOLE
            stored = body if is_whole else json.dumps(_ranges(self._store_chunks(body))).encode()
            self._db.execute(
                "INSERT INTO bodies VALUES (?, ?, ?)", (self._id, content_hash, stored)
            )

    def drop_unused(self) -> None:
        """Delete the bodies that no revision uses, and then the chunks that no body uses."""
        dropped = self._db.execute(
            "DELETE FROM bodies WHERE document_id = ? AND content_hash NOT IN"
            " (SELECT content_hash FROM revisions WHERE document_id = ?)",
            (self._id, self._id),
        )
        if dropped.rowcount:
            query = "SELECT body FROM bodies WHERE document_id = ? AND typeof(body) = 'blob'"
            ranges = {
                (first, last)
                for (stored,) in self._db.execute(query, (self._id,))
                for first, last in json.loads(stored)
            }
            used = {id for first, last in ranges for id in range(first, last + 1)}
            unused = [(id,) for id in self._chunk_ids().values() if id not in used]
            self._db.executemany("DELETE FROM chunks WHERE id = ?", unused)

    def _joined(self, ranges: bytes) -> str:
        """Join the chunks in `ranges`. A damaged or hostile list reads as a missing body."""
        query = "SELECT text FROM chunks WHERE id BETWEEN ? AND ? AND +document_id = ? ORDER BY id"
        chunks, size = [], 0
        try:
            for first, last in json.loads(ranges):
                for (text,) in self._db.execute(query, (first, last, self._id)):
                    chunks.append(text)
                    if (size := size + max(len(text), 1)) > MAX_BODY_BYTES:
                        return ""
            return "".join(chunks)
        except (ValueError, TypeError, OverflowError, RecursionError, sqlite3.ProgrammingError):
            return ""

    def _chunk_ids(self) -> dict[bytes, int]:
        query = "SELECT digest, id FROM chunks WHERE document_id = ?"
        return dict(self._db.execute(query, (self._id,)))

    def _store_chunks(self, body: str) -> Iterator[int]:
        ids = self._chunk_ids()
        for chunk in chunks_of(body):
            if (digest := sha256(chunk.encode()).digest()[:16]) not in ids:
                insert = "INSERT INTO chunks VALUES (NULL, ?, ?, ?)"
                ids[digest] = self._db.execute(insert, (self._id, digest, chunk)).lastrowid or 0
            yield ids[digest]


def are_readable(db: sqlite3.Connection) -> bool:
    """Whether every chunked body can be rebuilt. This checks the history in a Pack."""
    query = "SELECT document_id, content_hash FROM bodies WHERE typeof(body) <> 'text'"
    return all(Bodies(db, id).read(content_hash) for id, content_hash in db.execute(query))


def chunks_of(body: str) -> Iterator[str]:
    """Cut `body` after lines or sentences, chosen by their hash and length."""
    start = end = 0
    for sentence in _SENTENCE.findall(body):
        end += len(sentence)
        is_boundary = crc32(sentence.encode()) % _MEAN_CHUNK < len(sentence) - 8
        if is_boundary or end - start >= _LONGEST_CHUNK:
            yield body[start:end]
            start = end
    if start < end:
        yield body[start:]


def _ranges(ids: Iterable[int]) -> list[list[int]]:
    ranges: list[list[int]] = []
    for id in ids:
        if ranges and ranges[-1][1] == id - 1:
            ranges[-1][1] = id
        else:
            ranges.append([id, id])
    return ranges
