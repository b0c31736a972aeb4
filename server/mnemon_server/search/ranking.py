"""From a query to the best records."""

from functools import cache
from typing import NamedTuple

import numpy as np

from mnemon_server.search import scoring
from mnemon_server.search.arrays import Floats, Integers, Mask, best
from mnemon_server.search.query import Query
from mnemon_server.search.records import NOISE, Filter, Hit
from mnemon_server.search.shortlist import SEEDS, shortlist
from mnemon_server.search.signals import Signals, measure
from mnemon_server.search.snapshot import Snapshot
from mnemon_server.search.text import OTHER_LATIN
from mnemon_server.search.traits import NOT_ENGLISH
from mnemon_server.search.weights import RANKING

_FAINTEST_MATCH = 0.02
_MOST_OF_A_WORD = 0.5
_LEAD_OF_A_LANGUAGE = 0.05
"""A word of another language is this much nearer to records in it than to English ones."""


class Ranking(NamedTuple):
    positions: Integers
    cohesion: float
    signals: Signals
    parts: Floats
    """Each signal times its weight: a row for a signal, a column for a position."""
    totals: Floats
    as_notes: Floats
    """The totals if the records were no conversation."""
    order: Integers
    """The best columns, best first."""

    def gaps(self, limit: int) -> scoring.Gaps:
        order = self.order[:limit]
        ranked, alone = (each[order[0]] - each[order] for each in (self.totals, self.as_notes))
        alone = np.maximum.accumulate(np.maximum(ranked, alone))
        return scoring.Gaps(ranked.tolist(), alone.tolist(), float(self.as_notes[order[0]]))


def rank(snapshot: Snapshot, query: Query, where: Filter, limit: int, explain: bool) -> list[Hit]:
    seeds, allowed = SEEDS + max(limit - 10, 0), snapshot.allowed(where)
    if (ranking := weigh(snapshot, query, allowed, limit, seeds)) is None:
        return []
    is_foreign = snapshot.rows["traits"][ranking.positions] & NOT_ENGLISH > 0
    if not (query.encoded and query.encoded.is_presumed_english and is_foreign[ranking.order[0]]):
        return _hits(snapshot, query, ranking, limit, explain)

    def read_as(query: Query, allowed: Mask) -> list[Hit]:
        again = weigh(snapshot, query, allowed, limit, seeds)
        return _hits(snapshot, query, again, limit, explain) if again else []

    # To an English model all Spanish is alike, so search words are read in their answer's language.
    encoded = query.encoded._replace(language_fit=OTHER_LATIN, is_presumed_english=False)
    found = read_as(Query(snapshot, query.text, encoded, query.whole), allowed)
    meaning = ranking.signals.by_name["meaning"]
    lead = meaning[is_foreign].max() - meaning[~is_foreign].max(initial=-1)
    if _is_answer(found) or lead > _LEAD_OF_A_LANGUAGE:
        return found
    english = Query(snapshot, query.text, query.encoded, query.whole)
    english.size = max(round(query.size * snapshot.english_share), 1)
    in_english = read_as(english, allowed & (snapshot.rows["traits"] & NOT_ENGLISH == 0))
    return in_english if _is_answer(in_english) else found


def _is_answer(hits: list[Hit]) -> bool:
    return bool(hits) and hits[0].score >= NOISE


def _hits(
    snapshot: Snapshot, query: Query, ranking: Ranking, limit: int, explain: bool
) -> list[Hit]:
    order, vectors = ranking.order[:limit], ranking.signals.vectors
    directions = scoring.directions_of(query.model)
    evidence = scoring.evidence_of(
        snapshot, query, ranking.signals, ranking.order, ranking.totals, directions
    )
    scores = scoring.scores_for(query, evidence, ranking.gaps(limit))
    keys = snapshot.rows["key"][ranking.positions[order]].tolist()
    return [
        Hit(
            key,
            score,
            _shares(ranking, column, score) if explain else None,
            vectors[column] if query.is_read and column < len(vectors) else None,
        )
        for key, score, column in zip(keys, scores, order.tolist(), strict=True)
    ]


def weigh(
    snapshot: Snapshot, query: Query, allowed: Mask, limit: int, seeds: int
) -> Ranking | None:
    """Shortlist and weigh the records. Returns None if no record qualifies."""
    if not snapshot.size or not (query.terms or query.encoded):
        return None
    listed = shortlist(snapshot, query, allowed, seeds)
    if not len(listed.positions):
        return None
    signals = measure(snapshot, query, listed)
    names = tuple(signals.by_name)
    weights = query.language_fit * _weights(query.model, names)
    weights += (1 - query.language_fit) * _weights("none", names)
    parts = np.array([*signals.by_name.values()], np.float32)
    as_notes = weights[:, 0] @ parts
    parts *= weights @ np.array([[1 - listed.cohesion], [listed.cohesion]], np.float32)
    totals = parts.sum(axis=0)
    # With nothing but its words to go by, a record must hold some of the query's.
    running = signals.literal > _FAINTEST_MATCH
    if signals.exact.max() > scoring.WHOLE_QUERY:  # beside that, a few shared letters are chance
        running &= (signals.exact > 0) | (signals.literal >= _MOST_OF_A_WORD)
    running[: len(signals.vectors)] |= query.is_read
    columns = (running & (signals.characters > 0) & allowed[listed.positions]).nonzero()[0]
    order = columns[best(totals[columns], max(limit, scoring.USUAL_RANK))]
    if not len(order):
        return None
    return Ranking(listed.positions, listed.cohesion, signals, parts, totals, as_notes, order)


@cache
def _weights(model: str, names: tuple[str, ...]) -> Floats:
    return np.array([RANKING[model][name] for name in names], np.float32)


def _shares(ranking: Ranking, column: int, score: float) -> dict[str, float]:
    parts = ranking.parts[:, column].clip(0)
    shares = (parts * (score / max(float(parts.sum()), 1e-6))).tolist()
    return {name: each for name, each in zip(ranking.signals.by_name, shares, strict=True) if each}
