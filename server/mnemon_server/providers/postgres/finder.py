"""Recall: PostgreSQL proposes candidates by words, meaning and date. The usual ranking decides."""

from collections.abc import Iterable, Sequence
from datetime import date, timedelta

import numpy as np

from mnemon_server.contracts.provider import Match, Search
from mnemon_server.providers.indexing import unsaid_labels
from mnemon_server.providers.postgres import schema
from mnemon_server.providers.postgres.keywords import Keywords
from mnemon_server.providers.postgres.reader import PostgresReader
from mnemon_server.providers.postgres.rows import offered
from mnemon_server.providers.postgres.session import QueryValues, Row, SpaceSql
from mnemon_server.providers.postgres.vectors import Vectors, signs_of
from mnemon_server.search import reranking
from mnemon_server.search.embedding import Embedding
from mnemon_server.search.encoders import Encoded
from mnemon_server.search.query import dates_in
from mnemon_server.search.records import IndexRecord
from mnemon_server.search.shortlist import cohesion_of

_SEEDS = 40
_LEADERS = 12
_AROUND_LEADERS = (-2, 2, 3)
_STRETCHES, _STRETCH = 6, range(-24, 24)
_WHOLE_SPACE = 128
"""Up to this size every memory is a candidate."""
_FEW_WAITING, _FEW_ADMITTED = 16, 2_000
_MOST_PERIODS, _MOST_DATED, _DAYS_TOLD_LATER = 2, 300, 4
_YEARS_BACK = [round(365.25 * years) for years in range(10)]
"""Offsets in days, since a date with no year may be in any of the last ten."""
_MEANING, _DATE = 2.0, 0.4
"""Weights in the rough score, where matching all of the query's words counts 1."""


class PostgresSearch:
    """One search."""

    def __init__(
        self,
        db: SpaceSql,
        search: Search,
        embedding: Embedding,
        encoded: Encoded | None,
        vectors: Vectors | None,
    ) -> None:
        self._db, self._search, self._embedding, self._encoded = db, search, embedding, encoded
        self._keywords = Keywords(db, search.text, respell=True)
        schema.check_version(self._keywords.version)
        embedded = (vectors and vectors.last(db)) or 0
        self.waiting = self._keywords.size - embedded if vectors else 0
        """About how many memories have no vector yet."""
        self._table, self._signs, self._centre = None, "", None
        if encoded and vectors and embedded:
            centre = vectors.centre(db, embedded, len(encoded.vector))
            self._table, self._signs = vectors.table, signs_of(encoded.vector - centre)
            self._centre = centre if self._keywords.size > _WHOLE_SPACE else None

    def candidates(self, reader: PostgresReader) -> list[Match]:
        search, size = self._search, self._keywords.size
        arrivals, cohesion = self._shortlist() if size > _WHOLE_SPACE else (range(size + 1), None)
        hits = reranking.rerank(
            search.text,
            self._encoded,
            self._fetched([*arrivals]),
            search.limit,
            statistics=reranking.Statistics(
                size, self._keywords.frequencies, self._centre, cohesion
            ),
            explain=search.explain,
        )
        records = reader.at([hit.key for hit in hits]) if hits else {}
        return [
            Match(records[key], score, None if shares is None else dict(shares), vector)
            for key, score, shares, vector in hits
            if key in records
        ]

    def _shortlist(self) -> tuple[Iterable[int], float]:
        search, size = self._search, self._keywords.size
        count = _SEEDS + max(search.limit - 10, 0)
        by_words = self._keywords.best(2 * count, search.filter, search.branch)
        dated = self._dated()
        few = self._few_admitted()
        rough = self._rough([*by_words, *dated, *(few or ())], nearest=count if few is None else 0)

        def best() -> list[int]:
            order = sorted((score + _DATE * (key in dated), key) for key, score in rough.items())
            return [key for _, key in order[: -count - 1 : -1]]

        stretches = sorted({key + step for key in best()[:_STRETCHES] for step in _STRETCH})
        rough |= self._rough([key for key in stretches if key not in rough])
        line = [rough[key] for key in stretches if key in rough]
        language_fit = self._encoded.language_fit if self._table and self._encoded else 0.0
        cohesion = cohesion_of(np.array(line), search.text, language_fit) if line else 0.0
        chosen = {*(seeds := best())}
        if cohesion:
            chosen.update(key + step for key in seeds[:_LEADERS] for step in _AROUND_LEADERS)
            chosen.update(key + step for key in seeds for step in (-1, 1))
        if self.waiting <= _FEW_WAITING:
            chosen.update(range(size - self.waiting + 1, size + 1))
        return chosen, cohesion

    def _few_admitted(self) -> list[int] | None:
        """The arrivals that pass the filter, if they are so few that HNSW might miss them."""
        if not (self._search.filter and self._table):
            return None
        value = QueryValues()
        query = f"SELECT arrival FROM space.memories m WHERE {self._offered(value)}"
        found = self._db.execute(f"{query} LIMIT {_FEW_ADMITTED}", value).column()
        return found if len(found) < _FEW_ADMITTED else None

    def _dated(self) -> set[int]:
        """The latest memories of the days that the query names, with a margin for time zones."""
        spans = [
            (_day(first - back - 1), _day(last - back + _DAYS_TOLD_LATER))
            for (first, last, yearly), _ in dates_in(self._search.text)[:_MOST_PERIODS]
            for back in (_YEARS_BACK if yearly else [0])
        ]
        if not spans:
            return set()
        value = QueryValues()
        since, until = map(value, zip(*spans, strict=True))
        query = (
            f"SELECT arrival FROM unnest({since}::text[], {until}::text[]) days(since, until),"
            f" LATERAL (SELECT arrival FROM space.memories m WHERE {self._offered(value)}"
            " AND created_at >= since AND created_at < until"
            f" ORDER BY created_at DESC LIMIT {_MOST_DATED}) m LIMIT {_MOST_PERIODS * _MOST_DATED}"
        )
        return {*self._db.execute(query, value).column()}

    def _rough(self, arrivals: Sequence[int], nearest: int = 0) -> dict[int, float]:
        """A score from words and sign bits for `arrivals`, and for the `nearest` in meaning."""
        value = QueryValues()
        share, offered = self._keywords.share(value), self._offered(value)
        these = f"m.arrival = ANY({value(arrivals)}::bigint[]) AND {offered}"
        if not (self._table and self._encoded):
            query = f"SELECT arrival, {share} FROM space.memories m WHERE {these}"
            return dict(self._db.execute(query, value))
        distance = f"signs <~> {value(self._signs)}::varbit"
        query = (
            f"SELECT arrival, {share}, (SELECT {distance} FROM {self._table}"
            f" WHERE arrival = m.arrival) FROM space.memories m WHERE {these}"
        )
        if nearest:
            query += (
                f" UNION ALL (SELECT arrival, {share}, {distance} FROM {self._table}"
                f" JOIN space.memories m USING (arrival) WHERE {offered}"
                f" ORDER BY {distance} LIMIT {nearest})"
            )
        language_fit, dimension = self._encoded.language_fit, len(self._signs)
        return {
            # A memory with no vector yet uses its word score instead, so as not to fall behind.
            key: words
            + language_fit * (words if far is None else _MEANING * (1 - 2 * far / dimension))
            for key, words, far in self._db.execute(query, value)
        }

    def _fetched(self, arrivals: list[int]) -> list[reranking.FirstStageHit]:
        value = QueryValues()
        packed = self._table and f"(SELECT packed FROM {self._table} WHERE arrival = m.arrival)"
        rows = self._db.execute(
            "SELECT arrival, content, created_at, nullif(tags || entities, '{}'),"
            f" {packed or 'NULL::bytea'} FROM space.memories m"
            f" WHERE arrival = ANY({value(arrivals)}::bigint[]) AND {self._offered(value)}",
            value,
        ).fetchall()
        fresh = self._embedded_now([row for row in rows if row[-1] is None])
        return [
            reranking.FirstStageHit(
                IndexRecord(key, "", text, time, unsaid_labels(text, labels or ())),
                vectors or fresh.get(key),
            )
            for key, text, time, labels, vectors in rows
        ]

    def _embedded_now(self, rows: list[Row]) -> dict[int, bytes]:
        """Embed the few rows that lack a vector, so that new memories are found by meaning."""
        if not (rows and 0 < self.waiting <= _FEW_WAITING):
            return {}
        encoded = self._embedding.encode_texts([row[1] for row in rows]) or []
        return {row[0]: reranking.pack(each) for row, each in zip(rows, encoded, strict=False)}

    def _offered(self, value: QueryValues) -> str:
        return offered(self._search.filter, self._search.branch, value)


def _day(number: int) -> str:
    epoch = date(1970, 1, 1)
    days = min(max(timedelta(number), date.min - epoch), date.max - epoch)
    return (epoch + days).isoformat()
