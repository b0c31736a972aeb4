"""Scores that mean the same in every index, from two estimates for a query.

One tells whether the store knows of the query's field at all. If so, a recall returns the best
records. The other tells whether a record is needed, which is what a prompt asks of its evidence.
"""

from collections.abc import Mapping
from math import exp, log, tanh
from typing import NamedTuple

import numpy as np

from mnemon_server.search.arrays import Floats, Integers
from mnemon_server.search.query import Query
from mnemon_server.search.records import NOISE, WORTH_A_LINE
from mnemon_server.search.signals import Signals
from mnemon_server.search.snapshot import PRIOR_RECORDS, Snapshot
from mnemon_server.search.weights import KNOWN, NEEDED

Evidence = dict[str, float]

USUAL_RANK = 10
_GAP_TO_NOISE, _SHARE_TO_NOISE = 4.5, 0.6
"""A record is no answer if it is this far behind the best one, or has lost this share of it."""
_WITNESSES = 5
_SMALLEST_FITTED, _USUAL_SIZE = 3, 110
WHOLE_QUERY, _KNOWN_BY_WHOLE_QUERY = 0.95, 5.0
"""A record that holds every word of the query is an answer in a store of any size."""
_TINY_STORE_MARGIN = 1.2
"""A new user's few memories leave little to match by chance, and a lost answer costs trust."""
_SENTENCE_CHARACTERS = 200
_KNOWN_SCALE, _NEEDED_SCALE = 3.0, 2.0


class Gaps(NamedTuple):
    """How far the total of each of the best records is behind the first."""

    ranked: list[float]
    alone: list[float]
    """Without its neighbours' help, which does not make a record needed. They never fall."""


def kind_of(query: Query) -> str:
    """Whose weights judge it. By keywords, a word that is nearly right tells less in English."""
    return query.model if query.is_read else "none" if query.is_english else "foreign"


def evidence_of(
    snapshot: Snapshot, query: Query, signals: Signals, order: Integers, totals: Floats
) -> Evidence:
    """Chance matches grow with the store and lie close together, while an answer stands out."""
    by_name, literal, first = signals.by_name, signals.literal, order[0]
    witnesses = order[:_WITNESSES]
    nearby = by_name["coverage"] + by_name.get("surroundings", 0)
    held = float(literal[witnesses].max())
    usual = float(np.sort(literal)[-USUAL_RANK]) if len(literal) >= USUAL_RANK else 0.0
    behind = totals[order[USUAL_RANK - 1]] if len(order) >= USUAL_RANK else totals[first] / 2
    cosine = field = 0.0
    if query.encoded and query.is_read:
        embedded = witnesses[witnesses < len(signals.vectors)]
        guess = 0.8 * held * (len(embedded) < len(witnesses))
        cosine = float((signals.vectors[embedded] @ query.encoded.vector).max(initial=guess))
        field = float(query.encoded.vector @ snapshot.centre)
    return {
        "base": 1.0,
        "terms": log(1 + len(query.terms)),
        "translated": float(query.is_across_languages),
        "size": log(max(query.size, _SMALLEST_FITTED)) ** 0.5,
        "settled": query.size / (query.size + PRIOR_RECORDS),
        "large": log(max(query.size / _USUAL_SIZE, 1)),
        "tiny": max(1 - query.size / _USUAL_SIZE, 0) * query.is_read,
        "field": field,
        "total": float(totals[first]),
        "lead": float(totals[first] - behind) / 10,
        "cosine": cosine,
        "held": held,
        "standsOut": held - usual,
        "exact": float(signals.exact[witnesses].max()),
        "nearby": float(nearby[witnesses].max()),
        "length": log(max(float(signals.characters[first]) / _SENTENCE_CHARACTERS, 1)),
        **{
            name: float(by_name[name][first])
            for name in ("meaning", "keywords", "coverage", "focus")
        },
    }


def scores(
    known: Mapping[str, float], needed: Mapping[str, float], evidence: Evidence, gaps: Gaps
) -> list[float]:
    """The first two are weights."""
    is_known = sum(weight * evidence[name] for name, weight in known.items())
    is_known += _TINY_STORE_MARGIN * evidence["tiny"]
    if evidence["held"] > WHOLE_QUERY:
        is_known = max(is_known, _KNOWN_BY_WHOLE_QUERY)
    need = sum(weight * evidence[name] for name, weight in needed.items() if name != "gap")
    found = [_score_of(need + needed["gap"] * gap) for gap in gaps.alone]
    if is_known < 0:
        share = min(NOISE * exp(is_known / _KNOWN_SCALE) / found[0], 1)
        return [score * share for score in found]
    # What may answer a recall, but would not come with a prompt, lies between the two marks.
    top = NOISE + 0.95 * (WORTH_A_LINE - NOISE) * (0.2 + 0.8 * tanh(is_known / _KNOWN_SCALE))
    reach = min(max(_SHARE_TO_NOISE * evidence["total"], 0.1), _GAP_TO_NOISE)
    floors = (top * (NOISE / top) ** (gap / reach) for gap in gaps.ranked)
    return [*map(max, found, floors)]


def scores_for(query: Query, evidence: Evidence, gaps: Gaps) -> list[float]:
    kind = kind_of(query)
    return scores(KNOWN[kind], NEEDED[query.model if query.is_read else "none"], evidence, gaps)


def _score_of(need: float) -> float:
    return 1 / (1 + (1 / WORTH_A_LINE - 1) * exp(min(-need / _NEEDED_SCALE, 50)))
