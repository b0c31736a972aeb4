"""Runs: immutable slices of an index, each for a range of positions.

A record's position is its place in the order of indexing. Terms and vectors have separate runs,
since vectors come later. Small runs are merged into larger ones, so that a search visits few.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, Self, TypeVar

import numpy as np

from mnemon_protocol.errors import Capacity
from mnemon_server.search.analysis import analyse
from mnemon_server.search.arrays import (
    Array,
    Floats,
    Integers,
    Mask,
    groups,
    quantised,
    sign_bits,
    spans,
)
from mnemon_server.search.encoders import Encoded
from mnemon_server.search.records import IndexRecord

# A posting is one integer: the term's hash, then the position, then how often the term occurs.
COUNT_BITS = 4
TERM_SHIFT = 28
MAX_POSITIONS = 1 << (TERM_SHIFT - COUNT_BITS)
MAX_COUNT = (1 << COUNT_BITS) - 1
_GROWTH = 4


class Run(ABC):
    largest: int
    """Runs are not merged past this many records, which bounds the memory that a merge takes."""

    def __init__(self, start: int, arrays: dict[str, Array], name: str | None = None) -> None:
        self.start = start
        self.arrays = arrays
        self.name = name
        """Its file, if it has been saved."""
        self.unmap: Callable[[str], None] = lambda key: None
        """Takes a mapped array out of resident memory. The system's file cache still has it."""
        self.size = len(arrays["rows"])
        self.stop = start + self.size

    @classmethod
    def joined(cls, runs: Sequence[Self]) -> Self:
        parts = {key: [run.arrays[key] for run in runs] for key in runs[0].arrays}
        return cls(runs[0].start, {key: cls._join(key, arrays) for key, arrays in parts.items()})

    @staticmethod
    @abstractmethod
    def _join(key: str, arrays: list[Array]) -> Array: ...

    @abstractmethod
    def select(self, keep: Mask, start: int) -> Self:
        """The records marked in `keep`, renumbered from `start`."""


class TermRun(Run):
    largest = 1 << 18

    @classmethod
    def build(cls, earlier: Sequence["TermRun"], records: Sequence[IndexRecord]) -> Self:
        """The run that follows `earlier`."""
        start = end_of(earlier)
        if start + len(records) > MAX_POSITIONS:
            raise Capacity(
                f"A search index holds at most {MAX_POSITIONS:,} records. Begin another space."
            )
        rows, hashes, places = analyse(records)
        occurrences = hashes << TERM_SHIFT | (places + start) << COUNT_BITS
        occurrences.sort()
        firsts, counts = groups(occurrences)
        postings = occurrences[firsts]
        return cls(start, {"rows": rows, "postings": postings | np.minimum(counts, MAX_COUNT)})

    @staticmethod
    def _join(key: str, arrays: list[Array]) -> Array:
        joined = np.concatenate(arrays)
        if key == "postings":
            joined.sort(kind="stable")  # it finds the sorted parts, and only merges them
        return joined

    def select(self, keep: Mask, start: int) -> Self:
        postings = self.arrays["postings"]
        places = posting_positions(postings) - self.start
        moves = keep.cumsum() - 1 + start - np.arange(self.start, self.stop)
        moved = (postings + (moves[places] << COUNT_BITS))[keep[places]]
        return type(self)(start, {"rows": self.arrays["rows"][keep], "postings": moved})


class VectorRun(Run):
    """The records' vectors: `signs` is for scanning, and the 8-bit `values` give the cosine."""

    largest = 1 << 17
    _ROW = np.dtype([("scale", "f4"), ("words", "i4")])

    @classmethod
    def build(cls, start: int, encoded: Sequence[Encoded]) -> Self:
        vectors = np.array([each.vector for each in encoded])
        rows = np.empty(len(encoded), cls._ROW)
        values, rows["scale"] = quantised(vectors)
        rows["words"] = [len(each.word_vectors) for each in encoded]
        arrays = {
            "rows": rows,
            "signs": np.ascontiguousarray(sign_bits(vectors).T),
            "values": values,
            "word_signs": sign_bits(np.concatenate([each.word_vectors for each in encoded])),
        }
        return cls._totalled(start, arrays)

    @classmethod
    def _totalled(cls, start: int, arrays: dict[str, Array]) -> Self:
        total = np.einsum("r,rd->d", arrays["rows"]["scale"], arrays["values"], dtype=np.float32)
        return cls(start, arrays | {"total": total})

    def packed(self) -> bytes:
        """A run of one record, as bytes."""
        return b"".join(self.arrays[key].tobytes() for key in ("rows", "values", "word_signs"))

    @classmethod
    def unpacked(cls, records: Sequence[bytes], dimension: int) -> Self:
        def column(start: int, stop: int | None, dtype: Any) -> Array:
            return np.frombuffer(b"".join(record[start:stop] for record in records), dtype)

        head = cls._ROW.itemsize
        values = column(head, head + dimension, np.int8).reshape(-1, dimension)
        signs = sign_bits(values)
        arrays = {
            "rows": column(0, head, cls._ROW),
            "signs": np.ascontiguousarray(signs.T),
            "values": values,
            "word_signs": column(head + dimension, None, np.uint64).reshape(-1, signs.shape[1]),
        }
        return cls._totalled(0, arrays)

    @staticmethod
    def _join(key: str, arrays: list[Array]) -> Array:
        if key == "total":
            return np.asarray(np.sum(arrays, axis=0))
        return np.concatenate(arrays, axis=1 if key == "signs" else 0)

    def select(self, keep: Mask, start: int) -> Self:
        return self.take(np.flatnonzero(keep), start)

    def take(self, places: Integers, start: int) -> Self:
        arrays = {
            "rows": self.arrays["rows"][places],
            "signs": self.arrays["signs"].take(places, axis=1),
            "values": self.arrays["values"][places],
            "word_signs": self.word_signs(places)[0],
        }
        return self._totalled(start, arrays)

    def vectors(self, places: Integers) -> Floats:
        vectors = self.arrays["values"].take(places, axis=0).astype(np.float32)
        vectors *= self.arrays["rows"]["scale"][places, None]
        return vectors

    def word_signs(self, places: Integers) -> tuple[Array, Integers]:
        """The words of those records, one record after another, and how many each has."""
        sizes = self.arrays["rows"]["words"][places]
        words = spans(self._word_starts[places], sizes)
        return self.arrays["word_signs"].take(words, axis=0), sizes

    @cached_property
    def _word_starts(self) -> Integers:
        sizes = self.arrays["rows"]["words"]
        starts: Integers = sizes.cumsum() - sizes
        return starts


R = TypeVar("R", bound=Run)


def posting_positions(postings: Integers) -> Integers:
    return (postings >> COUNT_BITS) & (MAX_POSITIONS - 1)


def end_of(runs: Sequence[Run]) -> int:
    return runs[-1].stop if runs else 0


def settled(runs: Sequence[R], *, saved_too: bool) -> tuple[R, ...]:
    """Merge the last runs until each is several times larger than all that follow it."""
    stack: list[list[R]] = []
    for run in runs:
        group = [run]
        while stack and (saved_too or not stack[-1][0].name):
            earlier, later = group[0].start - stack[-1][0].start, run.stop - group[0].start
            if earlier > _GROWTH * later or earlier + later > run.largest:
                break
            group = stack.pop() + group
        stack.append(group)
    return tuple(group[0] if len(group) == 1 else group[0].joined(group) for group in stack)


def without(runs: Sequence[R], gone: Integers) -> tuple[R, ...]:
    """The same runs with no trace of the positions in `gone`, which is sorted."""
    kept: list[R] = []
    for run in runs:
        if len(gone) and gone[0] < run.stop:
            run = run.select(~np.isin(np.arange(run.start, run.stop), gone), end_of(kept))
        if run.size:
            kept.append(run)
    return tuple(kept)


def continued(saved: Sequence[R], own: Sequence[R]) -> tuple[R, ...]:
    """`saved`, followed by the unsaved part of `own` that lies beyond it."""
    runs = list(saved)
    for run in own:
        end = end_of(runs)
        if not run.name and run.start <= end < run.stop:
            beyond = np.arange(run.start, run.stop) >= end
            runs.append(run if run.start == end else run.select(beyond, end))
    return tuple(runs)
