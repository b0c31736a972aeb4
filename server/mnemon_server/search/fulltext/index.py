"""Finds records by their passages' words and vectors."""

import json
import sqlite3
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import lru_cache
from itertools import chain, islice
from typing import NamedTuple

import numpy as np

from mnemon_server.search.arrays import Floats, Integers, Mask, best, quantised, sign_bits, unit
from mnemon_server.search.embedding import Embedding
from mnemon_server.search.fulltext import scores, tables
from mnemon_server.search.fulltext.columns import Columns, integers
from mnemon_server.search.text import query_terms
from mnemon_server.storage.shared_database import SharedDatabase

_MOST_TERMS = 96
_QUERY_CHARACTERS, _EMBEDDED_CHARACTERS = 4_000, 1_000
_SHORTLIST = 120
_TEXTS_AT_ONCE = 4
_WIDENED_BY, _WIDENING_TERMS = 5, 32


class FullTextQuery(NamedTuple):
    hashes: tuple[str, ...]
    vector: Floats | None
    language_fit: float = 1.0


class FullTextPassage(NamedTuple):
    key: int
    text: int
    start: int
    stop: int
    score: float
    """Comparable within one search."""


class FullTextMatch(NamedTuple):
    record: int
    score: float
    """From 0 to 1: an estimate of the chance that the record is on the query's subject."""
    passage: FullTextPassage
    """Its best."""
    signals: scores.FullTextSignals


class Scope(NamedTuple):
    """The records that may be found."""

    only: Integers | Sequence[int] | None = None
    but: Collection[int] = ()
    fewest_terms: int = 0


class FullTextIndex:
    def __init__(
        self,
        database: SharedDatabase,
        embedding: Embedding,
        text_of: Callable[[sqlite3.Connection, int], str],
    ) -> None:
        self._database, self._embedding, self._text_of = database, embedding, text_of
        self._columns: Columns | None = None
        self._words = lru_cache(maxsize=2)(_words)  # a prompt's, and one widened query's

    def query(self, text: str, scope: Scope, gist: str = "") -> FullTextQuery:
        """The model reads `gist` in place of a long text.

        This also embeds what was just written, so that it is found by meaning.
        """
        hashes = dict.fromkeys(map(tables.term_hash, query_terms(_ends(text, _QUERY_CHARACTERS))))
        terms = [*hashes]
        del terms[_MOST_TERMS * 2 // 3 : max(0, len(terms) - _MOST_TERMS // 3)]
        encoded = self._embedding.encode_query(gist or _ends(text, _EMBEDDED_CHARACTERS))
        if encoded is None:
            return FullTextQuery(tuple(terms), None)
        if self._database.writable and self._embedding.is_local:
            with suppress(sqlite3.OperationalError):  # a full disk must not stop a search
                self._embed_few(scope)
        return FullTextQuery(tuple(terms), encoded.vector, encoded.language_fit)

    def widened(self, query: FullTextQuery, passages: Sequence[FullTextPassage]) -> FullTextQuery:
        """The query together with the first few of these passages. It asks nothing of the model."""
        with self._database.reading() as db:
            places, vectors = self._current(db).vectors_of(np.array([p.key for p in passages]))
            # Where some have vectors, the others are boilerplate or pasted material.
            passages = ([passages[place] for place in places] or passages)[:_WIDENED_BY]
            text = " ".join(self._text_of(db, p.text)[p.start : p.stop] for p in passages)
        # Each term is a look-up. Those that recur name the subject.
        usual = Counter(tables.hashes_of_words(text)).most_common(_WIDENING_TERMS)
        hashes = tuple(dict.fromkeys([*dict(usual), *query.hashes[:_WIDENING_TERMS]]))
        vector = query.vector
        if vector is not None and len(vectors):
            vector = unit(vector + 3 * vectors[:_WIDENED_BY].mean(axis=0))
        return FullTextQuery(hashes, vector, query.language_fit)

    def search(self, query: FullTextQuery, scope: Scope, limit: int) -> list[FullTextMatch]:
        with self._database.reading() as db:
            columns = self._current(db)
            allowed = _allowed(columns, scope)
            words = self._words(columns, len(columns.records), query.hashes)
            listed = best(np.where(allowed, words.of_passages, 0), _SHORTLIST)
            listed = listed[allowed[listed] & (words.of_passages[listed] > 0)]
            if query.vector is not None:
                listed = np.union1d(listed, columns.nearest(query.vector, allowed, _SHORTLIST))
            cosines = _cosines(columns, query, listed)
            passages = _passages(db, query, listed, cosines, words)
        found = scores.of_records(
            columns.records[listed], listed, cosines, words, query.language_fit
        )
        matches = (
            FullTextMatch(record, score, passages[key], signals)
            for record, key, score, signals in found
            if key in passages  # it may have been removed
        )
        return [*islice(matches, limit)]

    def passages_of(self, record: int, query: FullTextQuery) -> list[FullTextPassage]:
        with self._database.reading() as db:
            columns = self._current(db)
            keys = integers(db, "key", "passages WHERE record = ?", record)
            words = self._words(columns, len(columns.records), query.hashes)
            cosines = _cosines(columns, query, keys)
            # Where some have vectors, the others are boilerplate or pasted material.
            cosines[np.isnan(cosines)] = np.fmin.reduce(cosines, initial=np.nan)
            return [*_passages(db, query, keys, cosines, words).values()]

    def embed_next(self, count: int, threads: int = 1) -> int:
        """Embeds the newest passages that wait. Returns how many, or 0 without an embedder."""
        if not self._embedding.encoder():
            return 0
        with self._database.reading() as db:
            keys = tables.waiting(db, self._embedding.identity, count)
        return self._embed(keys, threads)

    def _embed_few(self, scope: Scope) -> None:
        with self._database.reading() as db:
            keys = tables.waiting(db, self._embedding.identity, tables.FEW_WAITING + 1)
            allowed = _allowed(self._current(db), scope)
        if len(keys) <= tables.FEW_WAITING:
            self._embed([key for key in keys if allowed[key]], 1)

    def _embed(self, keys: Sequence[int], threads: int) -> int:
        with self._database.reading() as db:
            texts = {
                key: self._text_of(db, text)[start:stop]
                for key, text, start, stop in _places(db, keys)
            }
        if not texts:
            return 0
        keys = sorted(texts, key=lambda key: len(texts[key]))  # a batch is as slow as its longest
        ordered = [texts[key] for key in keys]
        size = _TEXTS_AT_ONCE if self._embedding.is_local else len(keys)
        batches = [ordered[at : at + size] for at in range(0, len(keys), size)]
        with ThreadPoolExecutor(threads) as pool:
            encoded = [each or [] for each in pool.map(self._embedding.encode_texts, batches)]
        if not all(encoded):
            return 0
        vectors = np.array([each.vector for each in chain(*encoded)])
        small, _ = quantised(vectors)
        model = self._embedding.identity
        with self._database.writing() as db:
            for key, signs, vector in zip(keys, sign_bits(vectors), small, strict=True):
                if db.execute("UPDATE to_embed SET model=? WHERE key=?", (model, key)).rowcount:
                    db.execute(
                        "REPLACE INTO vectors (key, model, signs, vector) VALUES (?, ?, ?, ?)",
                        (key, model, signs.tobytes(), vector.tobytes()),
                    )
        return len(keys)

    def _current(self, db: sqlite3.Connection) -> Columns:
        columns, model = self._columns, self._embedding.identity
        if columns is None or columns.db is not db or columns.model != model:
            columns = self._columns = Columns(db, model)
        columns.catch_up()
        return columns


def _cosines(columns: Columns, query: FullTextQuery, keys: Integers) -> Floats:
    """NaN for a passage with no vector."""
    cosines = np.full(len(keys), np.nan, np.float32)
    if query.vector is not None:
        places, vectors = columns.vectors_of(keys)
        if len(places):
            cosines[places] = scores.cosines_of(vectors, query.vector, columns.centre())
    return cosines


def _passages(
    db: sqlite3.Connection,
    query: FullTextQuery,
    keys: Integers,
    cosines: Floats,
    words: scores.Words,
) -> dict[int, FullTextPassage]:
    """By key, those that still exist."""
    totals = scores.of_passages(cosines, words.of_passages[keys], query.language_fit)
    by_key = dict(zip(keys.tolist(), totals.tolist(), strict=True))
    return {
        key: FullTextPassage(key, text, start, stop, by_key[key])
        for key, text, start, stop in _places(db, [*by_key])
    }


def _words(columns: Columns, size: int, hashes: tuple[str, ...]) -> scores.Words:
    """`size` only tells a cache that the columns have grown."""
    return scores.Words(columns, columns.postings(hashes))


def _places(db: sqlite3.Connection, keys: Sequence[int]) -> list[tuple[int, int, int, int]]:
    listed = "key IN (SELECT value FROM json_each(?))"
    select = f"SELECT key, text, start, stop FROM passages WHERE {listed}"
    return db.execute(select, (json.dumps(keys),)).fetchall()


def _allowed(columns: Columns, scope: Scope) -> Mask:
    records = columns.records
    allowed = records > 0 if scope.only is None else np.isin(records, scope.only)
    if scope.fewest_terms:
        allowed &= columns.record_sizes[records] >= scope.fewest_terms
    return allowed & ~np.isin(records, [*scope.but]) if scope.but else allowed


def _ends(text: str, size: int) -> str:
    """What a long prompt asks stands before or after what was pasted."""
    return text if len(text) <= size else f"{text[: size * 2 // 3]}\n{text[-(size // 3) :]}"
