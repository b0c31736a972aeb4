"""The records that mean nearly the same as another."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from mnemon_server.search.analysis import digest
from mnemon_server.search.arrays import Floats, Mask, best
from mnemon_server.search.records import Filter, Hit, IndexRecord, SimilarPair
from mnemon_server.search.runs import VectorRun
from mnemon_server.search.snapshot import Snapshot
from mnemon_server.search.traits import NOT_ENGLISH

_NEIGHBOUR_COSINE = 0.8
DIFFERING_SIGNS = 0.27
_NEIGHBOURS = 3
_CHECKED = 16
_NEIGHBOURHOOD = 1 << 14


def vector_of(snapshot: Snapshot, text: str) -> Floats | None:
    """The vector of a record with this text.

    None if not English: to the model those are all alike.
    """
    rows = snapshot.rows[: snapshot.embedded]
    held = (rows["digest"] == digest(text)).nonzero()[0][:1]
    if not len(held) or rows["traits"][held[0]] & NOT_ENGLISH:
        return None
    vector: Floats = snapshot.vectors_at(held)[0]
    return vector


def counterpart(snapshot: Snapshot, text: str, vector: Floats, where: Filter) -> list[Hit]:
    """The nearest record with another text, and its cosine, unless a third is nearer to it.

    Two versions of a fact are nearly always each other's nearest, however they are worded.
    """
    allowed = (snapshot.allowed(where) & (snapshot.rows["digest"] != digest(text)))[
        : snapshot.embedded
    ]
    if not allowed.any():
        return []
    position, cosine, other = _nearest(snapshot, vector, allowed)
    allowed[position] = False
    if allowed.any() and _nearest(snapshot, other, allowed)[1] > cosine:
        return []
    return [Hit(int(snapshot.rows["key"][position]), cosine)]


def _nearest(snapshot: Snapshot, vector: Floats, allowed: Mask) -> tuple[int, float, Floats]:
    positions = allowed.nonzero()[0]
    positions = np.sort(positions[best(-snapshot.distances(vector)[positions], _CHECKED)])
    vectors = snapshot.vectors_at(positions)
    place = int((cosines := vectors @ vector).argmax())
    return int(positions[place]), min(float(cosines[place]), 1.0), vectors[place]


def neighbours(snapshot: Snapshot, run: VectorRun) -> Iterator[SimilarPair]:
    """For each record that was just embedded, the similar ones among the recent records."""
    if snapshot.embedded < run.stop:
        return
    keys, first = snapshot.rows["key"], max(0, run.start - _NEIGHBOURHOOD)
    for position, vector in enumerate(run.vectors(np.arange(run.size)), run.start):
        distances = snapshot.distances(vector, first)[: position - first]
        near = np.flatnonzero(distances <= DIFFERING_SIGNS * len(vector))
        if len(near) and position not in snapshot.gone:
            near = np.sort(near[distances[near].argsort()[:_CHECKED]]) + first
            near = np.setdiff1d(near, snapshot.gone) if len(snapshot.gone) else near
            cosines = snapshot.vectors_at(near) @ vector
            for place in cosines.argsort()[::-1][:_NEIGHBOURS]:
                if (cosine := min(float(cosines[place]), 1.0)) >= _NEIGHBOUR_COSINE:
                    yield SimilarPair(int(keys[position]), int(keys[near[place]]), cosine)


def among_packed(
    earlier: Sequence[tuple[int, bytes]], new: Sequence[tuple[int, bytes]], dimension: int
) -> list[SimilarPair]:
    """Like `neighbours`, for keys and packed vectors that another index keeps, sorted by key."""
    keys, packed = zip(*earlier, *new, strict=True)
    every = VectorRun.unpacked(packed, dimension)
    snapshot = Snapshot().with_records([IndexRecord(key, "", "") for key in keys])
    run = every.take(np.arange(len(earlier), len(keys)), len(earlier))
    return [*neighbours(replace(snapshot, vectors=(every,)), run)]
