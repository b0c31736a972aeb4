"""The little that a search keeps in memory: 70 bytes for a passage that has a vector."""

import json
import sqlite3
from collections.abc import Sequence

import numpy as np

from mnemon_server.search.arrays import NO_POSITIONS, Floats, Integers, Mask, best, sign_bits, unit

_COMMON = 3_000
"""A term in more passages than this tells little, and would take most of a search's time."""
_NO_KEY = 1 << 62
_CENTRE_SAMPLE, _CENTRE_PRIOR = 400, 100


def integers(db: sqlite3.Connection, value: str, rows: str, *arguments: object) -> Integers:
    """One column of a query. Ten times quicker than fetching it a row at a time."""
    select = f"SELECT group_concat(value, ' ') FROM (SELECT {value} AS value FROM {rows})"
    (joined,) = db.execute(select, arguments).fetchone()
    return np.fromstring(joined, np.int64, sep=" ") if joined else NO_POSITIONS


class Columns:
    """Arrays by a passage's key. Keys only rise, so catching up reads only what is new.

    A removed passage stays here, and is dropped when a search looks up its place.
    """

    def __init__(self, db: sqlite3.Connection, model: str | None) -> None:
        self.db, self.model = db, model
        self.records: Integers = np.zeros(1, np.int64)
        self.sizes: Integers = np.zeros(1, np.int64)
        self.record_sizes: Floats = np.zeros(1)
        self.first_keys: Integers = np.zeros(1, np.int64)
        """The key of each record's first passage. Like `record_sizes`, it is indexed by record."""
        self._embedded: Integers = NO_POSITIONS
        self._signs = b""
        self._last_vector = 0
        self._centre: tuple[int, Floats] | None = None
        self._common: set[str] = set()

    def catch_up(self) -> None:
        new, known = "passages WHERE key >= ? ORDER BY key", len(self.records)
        if len(keys := integers(self.db, "key", new, known)):
            records, sizes = np.zeros((2, keys[-1] + 1 - known), np.int64)
            packed = integers(self.db, "record << 16 | min(size, 65535)", new, known)
            records[keys - known], sizes[keys - known] = packed >> 16, packed & 0xFFFF
            self.records = np.concatenate([self.records, records])
            self.sizes = np.concatenate([self.sizes, sizes])
            self.record_sizes = np.bincount(self.records, self.sizes).astype(float)
            added = np.full(len(self.record_sizes) - len(self.first_keys), _NO_KEY)
            self.first_keys = np.concatenate([self.first_keys, added])
            np.minimum.at(self.first_keys, packed >> 16, keys)
        select = "SELECT id, key, signs FROM vectors WHERE model = ? AND id > ? ORDER BY id"
        if rows := self.db.execute(select, (self.model, self._last_vector)).fetchall():
            ids, embedded, signs = zip(*rows, strict=True)
            self._last_vector = ids[-1]
            self._embedded = np.concatenate([self._embedded, embedded])
            self._signs += b"".join(signs)

    def postings(self, hashes: Sequence[str]) -> list[Integers]:
        """For each term but the common ones, the keys of the passages that hold it."""
        found = {term: self._holding(term) for term in hashes if term not in self._common}
        self._common.update(term for term, keys in found.items() if len(keys) > _COMMON)
        rare = [keys for term, keys in found.items() if term not in self._common]
        return rare or [self._holding(term) for term in hashes[:4]]

    def nearest(self, vector: Floats, allowed: Mask, count: int) -> Integers:
        """The keys of the nearest passages, judged by the signs of their vectors alone."""
        if not len(self._embedded):
            return NO_POSITIONS
        signs = np.frombuffer(self._signs, np.uint64).reshape(len(self._embedded), -1)
        wanted = sign_bits((vector - self.centre())[None])
        agreeing = np.bitwise_count(~(signs ^ wanted)).sum(axis=1) * allowed[self._embedded]
        keys = self._embedded[best(agreeing, count)]
        return keys[allowed[keys]]

    def vectors_of(self, keys: Integers) -> tuple[Integers, Floats]:
        """The places in `keys` of those that have a vector, and their vectors."""
        rows = self.db.execute(
            "SELECT listed.key, vector FROM json_each(?) AS listed "
            "CROSS JOIN vectors ON vectors.key = listed.value AND model = ?",
            (json.dumps(keys.tolist()), self.model),
        ).fetchall()
        if not rows:
            return NO_POSITIONS, np.empty((0, 0), np.float32)
        places, blobs = zip(*rows, strict=True)
        vectors = np.frombuffer(b"".join(blobs), np.int8).reshape(len(rows), -1).astype(np.float32)
        return np.array(places), unit(vectors)

    def centre(self) -> Floats:
        """The mean vector of a project's texts, shrunk towards zero while there are few."""
        count = len(self._embedded)
        if self._centre is None or count > self._centre[0] * 1.1:
            _, sample = self.vectors_of(self._embedded[:: count // _CENTRE_SAMPLE + 1])
            total = sample.sum(axis=0) if len(sample) else np.zeros(1, np.float32)
            self._centre = count, total / (len(sample) * (1 + _CENTRE_PRIOR / count) or 1)
        return self._centre[1]

    def _holding(self, term: str) -> Integers:
        matching = "terms WHERE terms MATCH ? LIMIT ?"
        return integers(self.db, "rowid", matching, f'"{term}"', _COMMON + 1)
