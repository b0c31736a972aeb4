"""The first stage: a rough score for every record, to pick the few that are worth a close look."""

from typing import NamedTuple

import numpy as np

from mnemon_server.search.arrays import Floats, Integers, Mask, best, groups
from mnemon_server.search.dates import DAY, nearness
from mnemon_server.search.query import SUBJECT, Query
from mnemon_server.search.snapshot import Snapshot

SEEDS = 80
_RECORDS_PER_EXTRA, _MOST_EXTRAS, _POOL_PER_EXTRA = 800, 100, 24
"""A large index has more near misses, so it passes more records to the second stage."""
_NEIGHBOUR = 0.75
"""Among that pool, the better neighbour's score counts as it does in the second stage."""
_LEADERS = 16
_AROUND_LEADERS = np.arange(-2, 4)
_STRETCH = np.arange(-32, 32)
_CHANCE = 1.5
"""The standard errors that chance may give a correlation."""
_OF_NOTES, _COHESIVE = 0.08, 0.14
"""The correlation that even unrelated notes show, and how much more means full cohesion."""
_QUESTION_WORDS, _STATEMENT_WORDS = 16, 24
"""Cohesion fades between these query lengths: neighbours hold a long text's words by chance."""
_MEANING, _SUBJECT, _DATE = 2.0, 0.15, 0.5
"""The weights in the rough score, where all of the query's words together count 1."""
_CALENDAR_DAYS = 1 << 16
_EXCLUDED = -100.0


class Shortlist(NamedTuple):
    positions: Integers
    """Sorted."""
    cohesion: float
    """From 0 to 1: how far the records beside the best matches match too.

    It is high in a conversation or an article, and 0 among notes or commits.
    """
    places: Integers
    """Where each stands in the order of writing."""


def shortlist(snapshot: Snapshot, query: Query, allowed: Mask, seeds: int) -> Shortlist:
    if query.whole and query.whole.cohesion is not None:
        return Shortlist(np.arange(snapshot.size), query.whole.cohesion, snapshot.rows["key"])
    rough = _rough_scores(snapshot, query)
    dated = rough + _DATE * _dates(snapshot, query) if query.periods else rough
    scores = dated if allowed.all() else np.where(allowed, dated, _EXCLUDED)
    extras = min(len(rough) // _RECORDS_PER_EXTRA, _MOST_EXTRAS)
    pool = best(scores, seeds + extras * _POOL_PER_EXTRA)
    leaders = pool[:_LEADERS, None]
    cohesion = cohesion_of(_stretches(rough, leaders), query.text, query.language_fit)
    beside = np.maximum(rough.take(pool - 1), rough.take(pool + 1, mode="wrap"))
    chosen = pool[best(scores[pool] + _NEIGHBOUR * cohesion * beside, seeds + extras)]
    if cohesion:
        around = [(leaders + _AROUND_LEADERS).ravel(), chosen - 1, chosen + 1]
        chosen = np.concatenate([chosen, *around]).clip(0, len(rough) - 1)
    chosen.sort()
    chosen = chosen[groups(chosen)[0]]
    chosen = chosen[allowed[chosen]]
    return Shortlist(chosen, cohesion, chosen)


def _dates(snapshot: Snapshot, query: Query) -> Floats:
    """Each record's nearness to the query's dates. A large index rates each day only once."""
    if snapshot.size < _CALENDAR_DAYS // 2:
        return nearness(query.periods, snapshot.rows)
    days = np.arange(_CALENDAR_DAYS)
    noons = days * DAY + DAY // 2  # in UTC, which nearly everywhere is the same day
    by_day = nearness(query.periods, {"time": noons, "first_day": days, "last_day": days})
    written, spoken_of = snapshot.table.days[:, : snapshot.size]
    near: Floats = np.maximum(by_day.take(written), by_day.take(spoken_of))
    return near


def _stretches(rough: Floats, leaders: Integers) -> Floats:
    if len(rough) <= len(_STRETCH) * _LEADERS:
        return rough
    return rough.take((leaders + _STRETCH).ravel(), mode="wrap")


def cohesion_of(rough: Floats, query: str, language_fit: float) -> float:
    """How well each score correlates with one of the two before it, beyond what chance gives."""
    rough = rough - rough.sum() / len(rough)
    if (
        language_fit > 0.5
    ):  # meaning ties a whole conversation together, not just a few good matches
        rough = np.minimum(rough, (rough @ rough / len(rough)) ** 0.5)
        rough -= rough.sum() / len(rough)
    correlation = float(
        max(rough[1:] @ rough[:-1], rough[2:] @ rough[:-2]) / (rough @ rough + 1e-9)
    )
    beyond = correlation - _CHANCE / len(rough) ** 0.5 - _OF_NOTES * language_fit
    brevity = (_STATEMENT_WORDS - len(query.split())) / (_STATEMENT_WORDS - _QUESTION_WORDS)
    return max(min(beyond / _COHESIVE, brevity, 1.0), 0.0)


def _rough_scores(snapshot: Snapshot, query: Query) -> Floats:
    rough = np.zeros(snapshot.size, np.float32)
    if query.encoded:
        vector = query.encoded.vector
        meaning = rough[: snapshot.embedded]
        np.subtract(len(vector) // 2, snapshot.distances(vector - snapshot.centre), out=meaning)
        meaning *= 2 * _MEANING * query.language_fit / len(vector)
    worths = query.worths + _SUBJECT * (query.rows == SUBJECT)
    np.add.at(rough, query.positions, worths.astype(np.float32).repeat(query.sizes))
    if query.encoded:  # records that still wait for a vector must not fall behind
        rough[snapshot.embedded :] *= 1 + query.language_fit
    return rough
