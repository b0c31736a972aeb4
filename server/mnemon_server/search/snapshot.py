"""An index at one moment. It never changes, so any number of searches can read it unlocked."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from typing import Self

import numpy as np

from mnemon_server.search.analysis import ROW, UNDATED, facet_hash, seconds
from mnemon_server.search.arrays import NO_POSITIONS, Array, Floats, Integers, Mask, sign_bits
from mnemon_server.search.dates import DAY
from mnemon_server.search.records import Filter, IndexRecord
from mnemon_server.search.runs import (
    TERM_SHIFT,
    TermRun,
    VectorRun,
    end_of,
    posting_positions,
    settled,
)
from mnemon_server.search.traits import NOT_ENGLISH

PRIOR_RECORDS = 20
"""The mean vector counts this many more records, at zero."""
_SCAN_BLOCK = 1 << 14
_RESIDENT_VECTORS = 200_000
"""A search reads a few scattered vectors, but the system maps many pages around each, so that all
would soon be resident. An index with more than this unmaps them after each use."""
_TERM_BOUNDS = np.array([0, (1 << TERM_SHIFT) - 1])


def joined(postings: Sequence[Sequence[Integers]]) -> Integers:
    return np.concatenate([NO_POSITIONS, *chain.from_iterable(postings)])


class RowTable:
    """The rows of all runs in one array, which grows in place: snapshots share its beginning."""

    def __init__(self) -> None:
        self.rows = self._buffer = np.empty(0, ROW)
        self.days = self._days = np.empty((2, 0), np.uint16)
        """When each record was written, and the first day that it speaks of, for a quick scan."""
        self._hidden: tuple[frozenset[int], int, Integers] = (frozenset(), 0, NO_POSITIONS)

    def extend(self, rows: Array) -> None:
        used, needed = len(self.rows), len(self.rows) + len(rows)
        if needed > len(self._buffer):
            self._buffer = np.empty(2 * needed, ROW)
            self._days = np.empty((2, 2 * needed), np.uint16)
            self._buffer[:used], self._days[:, :used] = self.rows, self.days
        self._buffer[used:needed] = rows
        self._days[0, used:needed] = rows["time"] // DAY  # what lies outside 1970-2149 wraps around
        self._days[1, used:needed] = rows["first_day"]
        self.rows, self.days = self._buffer[:needed], self._days[:, :needed]

    def positions_of(self, hidden: frozenset[int]) -> Integers:
        known, searched, positions = self._hidden
        keys = self.rows["key"]
        if known is not hidden:
            searched, positions = 0, NO_POSITIONS
        if searched < len(keys):
            found = np.isin(keys[searched:], np.fromiter(hidden, np.int64))
            positions = np.concatenate([positions, np.flatnonzero(found) + searched])
            self._hidden = hidden, len(keys), positions
        return positions


@dataclass(frozen=True, eq=False)
class Snapshot:
    terms: tuple[TermRun, ...] = ()
    vectors: tuple[VectorRun, ...] = ()
    model: str | None = None
    """The identity of the model that made `vectors`."""
    gone: Integers = field(default_factory=lambda: NO_POSITIONS)
    """Positions whose records have left the feed, sorted."""
    table: RowTable = field(default_factory=RowTable)
    store_centre: Floats | None = None
    """The whole store's mean vector, if this snapshot holds only some of its records."""

    @cached_property
    def size(self) -> int:
        return end_of(self.terms)

    @cached_property
    def embedded(self) -> int:
        """Records before this position have vectors."""
        return end_of(self.vectors)

    @cached_property
    def rows(self) -> Array:
        return self.table.rows[: self.size]

    @property
    def pending(self) -> int:
        gone = len(self.gone) - int(self.gone.searchsorted(self.embedded))
        return self.size - self.embedded - gone

    def with_records(self, records: Sequence[IndexRecord]) -> Self:
        """A snapshot with these records added. Only the newest snapshot may be extended."""
        if not records:
            return self
        run = TermRun.build(self.terms, records)
        self.table.extend(run.arrays["rows"])
        return replace(self, terms=settled([*self.terms, run], saved_too=False))

    def postings(self, hashes: Sequence[int]) -> list[list[Integers]]:
        """For each term, its postings in each run that has any."""
        bounds = (np.array(hashes, np.int64)[:, None] << TERM_SHIFT) + _TERM_BOUNDS
        found: list[list[Integers]] = [[] for _ in hashes]
        for run in self.terms:
            postings = run.arrays["postings"]
            ranges = postings.searchsorted(bounds).tolist()
            for parts, (start, stop) in zip(found, ranges, strict=True):
                if start < stop:
                    parts.append(postings[start:stop])
        return found

    @cached_property
    def centre(self) -> Floats:
        """The mean vector, which every record shares. A handful of records say little about it."""
        if self.store_centre is not None:
            return self.store_centre
        centre: Floats = np.add.reduce([run.arrays["total"] for run in self.vectors])
        return centre / (self.embedded + PRIOR_RECORDS)

    @cached_property
    def english_share(self) -> float:
        return 1 - np.count_nonzero(self.rows["traits"] & NOT_ENGLISH) / (self.size or 1)

    def allowed(self, where: Filter) -> Mask:
        mask = np.ones(self.size, bool)
        mask[self.gone] = False
        if where.hidden:
            hidden = self.table.positions_of(where.hidden)
            mask[hidden[: hidden.searchsorted(self.size)]] = False
        for group in where.facets:
            matching = np.zeros(self.size, bool)
            matching[posting_positions(joined(self.postings([*map(facet_hash, group)])))] = True
            mask &= matching
        if where.since:
            mask &= self.rows["time"] >= seconds(where.since)
        if where.until:
            mask &= (self.rows["time"] <= seconds(where.until)) & (self.rows["time"] != UNDATED)
        return mask

    def distances(self, vector: Floats, start: int = 0) -> Integers:
        """For each embedded record from `start` on, how many of its signs differ from these."""
        signs = sign_bits(vector[None]).T
        distances = np.empty(self.embedded - start, np.int16)
        for run in self.vectors:
            for first in range(max(start, run.start), run.stop, _SCAN_BLOCK):  # stays in cache
                block = run.arrays["signs"][:, first - run.start : first - run.start + _SCAN_BLOCK]
                into = distances[first - start : first - start + block.shape[1]]
                np.add.reduce(np.bitwise_count(block ^ signs), axis=0, dtype=np.int16, out=into)
        return distances

    def by_vector_run(self, positions: Integers) -> Iterator[tuple[VectorRun, Integers]]:
        """Split sorted positions into places within runs. Those with no vector are left out."""
        start = 0
        stops = positions.searchsorted([run.stop for run in self.vectors]).tolist()
        for run, stop in zip(self.vectors, stops, strict=True):
            if start < stop:
                yield run, positions[start:stop] - run.start
                if self.embedded > _RESIDENT_VECTORS:
                    run.unmap("values")
                    run.unmap("word_signs")
            start = stop

    def vectors_at(self, positions: Integers) -> Floats:
        """The vectors of those of these sorted positions that have one."""
        found = [run.vectors(places) for run, places in self.by_vector_run(positions)]
        if len(found) == 1:
            return found[0]
        return np.concatenate([*found, np.empty((0, len(self.centre)), np.float32)])

    def word_signs(self, positions: Integers) -> tuple[Array, Integers]:
        """The words of the records at these embedded positions, and how many each record has."""
        parts = [run.word_signs(places) for run, places in self.by_vector_run(positions)]
        signs, sizes = map(np.concatenate, zip(*parts, strict=True))
        return signs, sizes
