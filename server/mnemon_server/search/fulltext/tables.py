"""The index's tables. They hold hashes of terms and places in texts, never text."""

import re
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from zlib import crc32

from mnemon_server.search.text import chunk_terms

SCHEMA = """
CREATE TABLE IF NOT EXISTS passages (
    key INTEGER PRIMARY KEY AUTOINCREMENT,
    text INTEGER NOT NULL,
    record INTEGER NOT NULL,
    start INTEGER NOT NULL,
    stop INTEGER NOT NULL,
    size INTEGER NOT NULL,
    checksum INTEGER NOT NULL
);
CREATE INDEX IF NOT EXISTS passages_by_checksum ON passages (checksum);
CREATE INDEX IF NOT EXISTS passages_of_text ON passages (text);
CREATE INDEX IF NOT EXISTS passages_of_record ON passages (record);
CREATE VIRTUAL TABLE IF NOT EXISTS terms
    USING fts5 (hashes, tokenize = ascii, detail = none, columnsize = 0);
CREATE TABLE IF NOT EXISTS to_embed (
    key INTEGER PRIMARY KEY REFERENCES passages ON DELETE CASCADE,
    at INTEGER NOT NULL,
    model TEXT
);
CREATE INDEX IF NOT EXISTS to_embed_in_order ON to_embed (model, at);
CREATE TABLE IF NOT EXISTS vectors (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    key INTEGER NOT NULL UNIQUE REFERENCES passages ON DELETE CASCADE,
    model TEXT NOT NULL,
    signs BLOB NOT NULL,
    vector BLOB NOT NULL
);
CREATE INDEX IF NOT EXISTS signs_in_order ON vectors (model, id, key, signs);
"""
"""A record is what a search finds: a commit, or a session. It has texts, which have passages.

`to_embed` lists the passages that deserve a vector, with the model that has given them one.
"""

PASSAGE_CHARACTERS = 700
MOST_VECTORS = 20_000
"""How many of the newest passages get vectors. Older ones are found by their words."""
FEW_WAITING = 16
"""Up to this many waiting passages are embedded by a search, not by a background process."""

_FEWEST_TERMS_EMBEDDED = 3
_FIRST_EMBEDDED, _LAST_EMBEDDED = 3, 2
"""How many of a text's first and last passages get vectors. The middle is mostly pasted."""
_MOST_COPIES_EMBEDDED = 2
"""How many copies of a passage get vectors, so that a template cannot crowd out the rest."""
_COPIED = "SELECT 1 FROM passages WHERE checksum = ? LIMIT 1 OFFSET ?"
_CHUNKS_CACHED = 1 << 17
_PUNCTUATION = '.,;:!?()[]{}`"*'
_BREAKS = tuple(map(re.compile, (r"(?s).*\n\n", r"(?s).*(?:[.?!]\s|[。？！\n])", r"(?s).*\s")))


def term_hash(term: str) -> str:
    return f"{crc32(term.encode(errors='replace')):x}"


class _ChunkHashes(dict[str, tuple[str, ...]]):
    """A cache that is asked for every word of a history, where `lru_cache` is too slow."""

    def __missing__(self, chunk: str) -> tuple[str, ...]:
        if len(self) >= _CHUNKS_CACHED:
            self.clear()
        bare = chunk.strip(_PUNCTUATION)  # "word," then costs no more than "word"
        hashes = tuple(map(term_hash, chunk_terms(chunk))) if bare == chunk else self[bare]
        return self.setdefault(chunk, hashes)


_chunk_hashes = _ChunkHashes()


def hashes_of_words(text: str) -> Iterator[str]:
    return chain.from_iterable(map(_chunk_hashes.__getitem__, text.split()))


def spans_of(text: str) -> Iterator[tuple[int, int]]:
    """Where each passage starts and stops: at a paragraph if it can, else a sentence or a word."""
    start = 0
    while len(text) - start > PASSAGE_CHARACTERS:
        window = start + PASSAGE_CHARACTERS // 2, start + PASSAGE_CHARACTERS
        ends = (found.end() for pattern in _BREAKS if (found := pattern.match(text, *window)))
        yield start, (start := next(ends, window[1]))
    if text[start:].strip():
        yield start, len(text)


def add_text(
    db: sqlite3.Connection,
    record: int,
    text_id: int,
    text: str,
    at: int,
    labels: Sequence[str] = (),
) -> None:
    """`labels` are searched like the first passage, and not embedded. `at` is in seconds."""
    spans = list(spans_of(text))
    for number, (start, stop) in enumerate(spans):
        hashes = set(hashes_of_words(text[start:stop]))
        checksum = crc32(text[start:stop].encode(errors="replace"))
        is_boilerplate = db.execute(_COPIED, (checksum, _MOST_COPIES_EMBEDDED - 1)).fetchone()
        key = db.execute(
            "INSERT INTO passages VALUES (NULL, ?, ?, ?, ?, ?, ?)",
            (text_id, record, start, stop, len(hashes), checksum),
        ).lastrowid
        is_at_an_end = number < _FIRST_EMBEDDED or len(spans) - number <= _LAST_EMBEDDED
        if is_at_an_end and not is_boilerplate and len(hashes) >= _FEWEST_TERMS_EMBEDDED:
            db.execute("INSERT INTO to_embed (key, at) VALUES (?, ?)", (key, at))
        if number == 0:
            hashes.update(hashes_of_words(" ".join(labels)))
        db.execute("INSERT INTO terms (rowid, hashes) VALUES (?, ?)", (key, " ".join(hashes)))


def remove_texts(db: sqlite3.Connection, text_ids: Iterable[int]) -> None:
    rows = [(id,) for id in text_ids]
    db.executemany("DELETE FROM terms WHERE rowid IN (SELECT key FROM passages WHERE text=?)", rows)
    db.executemany("DELETE FROM passages WHERE text = ?", rows)


def purge(db: sqlite3.Connection) -> None:
    """FTS5 only marks a removed row's terms as gone, until it merges its segments."""
    db.execute("INSERT INTO terms (terms) VALUES ('optimize')")


def waiting(db: sqlite3.Connection, model: str | None, limit: int) -> list[int]:
    """The keys of the newest passages that lack this model's vector. None means any model's."""
    other = "SELECT 1 FROM to_embed WHERE model < ?1 UNION SELECT 1 FROM to_embed WHERE model > ?1"
    lacks = "model IS NOT ?1" if db.execute(other, (model,)).fetchone() else "model IS NULL"
    newest = f"SELECT key, at FROM to_embed WHERE {lacks} ORDER BY at DESC LIMIT ?2"
    rows = db.execute(newest, (model, limit)).fetchall()
    if not rows or db.execute("SELECT max(key) FROM to_embed").fetchone()[0] <= MOST_VECTORS:
        return [key for key, _ in rows]
    # Count the newer passages that have a vector already, since they use up the limit.
    newer = "SELECT count(*) FROM to_embed WHERE model = coalesce(?, (%s)) AND at >= ?"
    any_model = "SELECT max(model) FROM to_embed"
    (ahead,) = db.execute(newer % any_model, (model, rows[0][1])).fetchone()
    return [key for key, _ in rows[: max(0, MOST_VECTORS - ahead)]]
