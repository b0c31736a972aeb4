"""Scores that mean the same in every index, from two estimates for a query.

One tells whether the store knows the query's subject area at all. If so, a recall returns the best
records. The other tells whether a record is needed, which decides what comes with a prompt.
"""

from collections.abc import Mapping
from functools import cache
from math import exp, log, tanh
from typing import NamedTuple

import numpy as np

from mnemon_server.search.arrays import Floats, Integers
from mnemon_server.search.query import Query
from mnemon_server.search.records import NOISE, WORTH_A_LINE
from mnemon_server.search.signals import Signals
from mnemon_server.search.snapshot import PRIOR_RECORDS, Snapshot
from mnemon_server.search.weights import DIRECTIONS, KNOWN, NEEDED

Evidence = dict[str, float]

USUAL_RANK = 10
_GAP_TO_NOISE, _SHARE_TO_NOISE = 6.0, 0.6
"""A record is no answer if it is this far behind the best one, or has lost this share of it."""
_WITNESSES = 5
_USUAL_SIZE = 110
WHOLE_QUERY, _KNOWN_BY_WHOLE_QUERY = 0.95, 5.0
"""A record that holds every word of the query is an answer in a store of any size."""
_SENTENCE_CHARACTERS = 200
_KNOWN_SCALE, _NEEDED_SCALE = 3.0, 2.0


class Gaps(NamedTuple):
    """How far the total of each of the best records is behind the first."""

    ranked: list[float]
    alone: list[float]
    """The gaps without the neighbours' help, which does not make a record needed.

    They only rise.
    """
    first_alone: float
    """The first one's total without that help."""


def kind_of(query: Query) -> str:
    """Which weights judge the query. By keywords, a near match tells less in English."""
    return query.model if query.is_read else "none" if query.is_english else "foreign"


@cache
def directions_of(model: str) -> dict[str, Floats]:
    return {name: np.array(each) / 1000 for name, each in DIRECTIONS.get(model, {}).items()}


def evidence_of(
    snapshot: Snapshot,
    query: Query,
    signals: Signals,
    order: Integers,
    totals: Floats,
    directions: Mapping[str, Floats],
) -> Evidence:
    """The features that scores are estimated from.

    Chance matches grow with the store and lie close together, while an answer stands out.
    """
    by_name, literal, first = signals.by_name, signals.literal, order[0]
    witnesses = order[:_WITNESSES]
    nearby = by_name["coverage"] + by_name.get("surroundings", 0)
    held = float(literal[witnesses].max())
    usual = float(np.sort(literal)[-USUAL_RANK]) if len(literal) >= USUAL_RANK else 0.0
    behind = totals[order[USUAL_RANK - 1]] if len(order) >= USUAL_RANK else totals[first] / 2
    cosine = field = software = specific = 0.0
    if query.encoded and query.is_read:
        embedded = witnesses[witnesses < len(signals.vectors)]
        guess = 0.8 * held * (len(embedded) < len(witnesses))
        cosine = float((signals.vectors[embedded] @ query.encoded.vector).max(initial=guess))
        field = float(query.encoded.vector @ snapshot.centre)
        if directions:
            # A developer's prompt may share nothing else with the memories of a project.
            both = query.encoded.vector, snapshot.centre
            software = max(min(float(each @ directions["software"]) for each in both), 0)
            specific = float(query.encoded.vector @ directions["specific"])
    return {
        "base": 1.0,
        "terms": log(1 + len(query.terms)),
        "translated": float(query.is_across_languages),
        "size": log(1 + query.size) ** 0.5,
        "settled": query.size / (query.size + PRIOR_RECORDS),
        "large": log(max(query.size / _USUAL_SIZE, 1)),
        "tiny": 0.0 if query.is_across_languages else PRIOR_RECORDS / (query.size + PRIOR_RECORDS),
        "field": field,
        "software": software,
        "specific": specific,
        "total": float(totals[first]),
        "lead": float(totals[first] - behind) / 10,
        "cosine": cosine,
        "held": held,
        "standsOut": held - usual,
        "exact": float(signals.exact[witnesses].max()),
        "nearby": float(nearby[witnesses].max()),
        "length": log(max(float(signals.characters[first]) / _SENTENCE_CHARACTERS, 1)),
        **{name: float(by_name[name][first]) for name in ("keywords", "coverage", "focus")},
    }


def evidence_of_each(gaps: Gaps) -> list[Evidence]:
    """What differs between the records of one query."""
    return [
        {"gap": gap, "own": gaps.first_alone - gap, "rank": log(rank)}
        for rank, gap in enumerate(gaps.alone, 1)
    ]


def scores(
    known: Mapping[str, float], needed: Mapping[str, float], evidence: Evidence, gaps: Gaps
) -> list[float]:
    """The score of each record. `known` and `needed` are the weights of the two estimates."""
    is_known = _weighed(known, evidence)
    if evidence["held"] > WHOLE_QUERY:
        is_known = max(is_known, _KNOWN_BY_WHOLE_QUERY)
    need = _weighed(needed, evidence)
    found = [_score_of(need + _weighed(needed, each)) for each in evidence_of_each(gaps)]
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


def _weighed(weights: Mapping[str, float], evidence: Evidence) -> float:
    return sum(weights.get(name, 0) * value for name, value in evidence.items())


def _score_of(need: float) -> float:
    return 1 / (1 + (1 / WORTH_A_LINE - 1) * exp(min(-need / _NEEDED_SCALE, 50)))
