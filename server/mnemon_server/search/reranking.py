"""The same ranking for candidates that another first stage found."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from mnemon_server.search import ranking
from mnemon_server.search.arrays import Floats
from mnemon_server.search.encoders import Encoded
from mnemon_server.search.query import Query, Statistics
from mnemon_server.search.records import EVERYTHING, Hit, IndexRecord
from mnemon_server.search.runs import VectorRun
from mnemon_server.search.snapshot import Snapshot

__all__ = ["FirstStageHit", "Statistics", "centre_of", "pack", "rerank"]


class FirstStageHit(NamedTuple):
    record: IndexRecord
    """The record. Keys must rise in the order of writing."""
    vectors: bytes | None = None
    """What `pack` made of it, with the model that encoded the query."""


def pack(encoded: Encoded) -> bytes:
    """All that ranking needs of one of `Embedding.encode_texts`, to store beside its record."""
    return VectorRun.build(0, [encoded]).packed()


def centre_of(packed: Sequence[bytes], dimension: int) -> Floats:
    """`Statistics.centre`, from a fair sample."""
    return Snapshot(vectors=(VectorRun.unpacked(packed, dimension),)).centre


def rerank(
    query: str,
    encoded: Encoded | None,
    candidates: Sequence[FirstStageHit],
    limit: int = 10,
    *,
    statistics: Statistics | None = None,
    explain: bool = False,
) -> list[Hit]:
    """`encoded` is `Embedding.encode_query(query)`, which the first stage needs too.

    Include the records written just before and after the best candidates, if you can.
    """
    ordered = sorted(candidates, key=lambda each: (each.vectors is None, each.record.key))
    snapshot = Snapshot().with_records([each.record for each in ordered])
    if encoded and (packed := [each.vectors for each in ordered if each.vectors is not None]):
        run = VectorRun.unpacked(packed, len(encoded.vector))
        snapshot = replace(snapshot, vectors=(run,), store_centre=statistics and statistics.centre)
    return ranking.rank(
        snapshot, Query(snapshot, query, encoded, statistics), EVERYTHING, limit, explain
    )
