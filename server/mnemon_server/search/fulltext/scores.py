"""From words and cosines to the chance that a record is on a query's subject."""

from collections.abc import Sequence
from math import log
from typing import NamedTuple

import numpy as np

from mnemon_server.search.arrays import Floats, Integers, groups
from mnemon_server.search.fulltext.columns import Columns

_UNSEEN_RECORDS = 20
"""Added to a store's count, since in a small one no word looks rare."""
_LENGTH_EFFECT = 0.3
_RIVAL = 5
_NEIGHBOURS, _HUB_EFFECT = 10, 0.4
_FEWEST_FOR_HUBS, _MOST_FOR_HUBS = 100, 300


class FullTextSignals(NamedTuple):
    meaning: float
    """The best cosine of one of its passages."""
    words: float
    """The share of the query's words, by rarity, that its passages hold together."""
    support: float
    """The cosine of its second passage, or of its only one."""
    lead: float
    """How far it is ahead of the fifth record."""


_WEIGHTS = np.array(FullTextSignals(meaning=11, words=1, support=4, lead=5))
_BIAS = -8.6
"""Rounded from a logistic fit to the cases of `tests/bench/past`."""


class Words:
    """The share of a query's words that each passage and each record holds, as BM25 weighs them."""

    def __init__(self, columns: Columns, postings: Sequence[Integers]) -> None:
        self.columns = columns
        count = np.count_nonzero(columns.record_sizes)
        self.of_passages: Floats = np.zeros(len(columns.records))
        self.of_records: Floats = np.zeros(len(columns.record_sizes))
        self.information = 1e-9
        for keys in postings:
            holders = np.unique(columns.records[keys])
            # A word that no record holds is often a name or a typo, and says less than it seems.
            rarity = log((count + _UNSEEN_RECORDS) / (len(holders) or 3))
            self.of_passages[keys] += rarity
            self.of_records[holders] += rarity
            self.information += rarity
        self.of_passages /= self.information * _length_penalty(columns.sizes)
        self.of_records /= self.information * _length_penalty(columns.record_sizes)


def _length_penalty(sizes: Integers | Floats) -> Floats:
    usual = max(sizes.sum() / max(np.count_nonzero(sizes), 1), 1)
    penalty: Floats = np.maximum(1, (sizes / usual) ** _LENGTH_EFFECT)
    return penalty


def unit(vectors: Floats) -> Floats:
    scaled: Floats = vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-9)
    return scaled


def cosines_of(vectors: Floats, query: Floats, centre: Floats) -> Floats:
    """A passage that resembles many others is near to any query, and is marked down for that."""
    centred = unit(vectors - centre)
    cosines: Floats = centred @ unit(query - centre)
    if not _FEWEST_FOR_HUBS <= len(vectors) <= _MOST_FOR_HUBS:
        return cosines
    hubness = np.sort(centred @ centred.T, axis=1)[:, -1 - _NEIGHBOURS : -1].mean(axis=1)
    cosines -= _HUB_EFFECT * (hubness - hubness.mean())
    return cosines


def _meaning(cosines: Floats, words: Floats, legibility: float) -> Floats:
    """With no vector, a passage is taken to be as near in meaning as it is in words."""
    guessed = np.minimum(words + 0.1, 0.7) * (words > 0)
    read = legibility * cosines + (1 - legibility) * guessed
    meaning: Floats = np.where(np.isnan(cosines), guessed, read)
    return meaning


def of_passages(cosines: Floats, words: Floats, legibility: float) -> Floats:
    totals: Floats = _meaning(cosines, words, legibility) + 0.5 * words
    return totals


def of_records(
    records: Integers, keys: Integers, cosines: Floats, words: Words, legibility: float
) -> list[tuple[int, int, float, FullTextSignals]]:
    """Best first: each record with the key of its best passage, its score and its signals."""
    if not len(keys):
        return []
    held = words.of_passages[keys]
    order = np.lexsort((-of_passages(cosines, held, legibility), records))
    starts, counts = groups(records[order])
    meanings = _meaning(cosines, held, legibility)[order]
    meaning = np.maximum.reduceat(meanings, starts)
    is_alone = (
        words.columns.record_sizes[records[order][starts]]
        <= words.columns.sizes[keys[order][starts]]
    )
    second = np.where(counts > 1, meanings[starts + (counts > 1)], 0)
    support = np.where(is_alone, meaning, np.maximum(second, meaning / 2))
    passage_words = np.maximum.reduceat(held[order], starts)
    found = records[order][starts]
    record_words = words.of_records[found]
    total = meaning + (passage_words + record_words) / 2
    rival = np.sort(total)[-_RIVAL] if len(total) >= _RIVAL else min(total.min(), 0.3)
    signals = np.stack([meaning, record_words, support, total - rival], axis=1)
    chances = 1 / (1 + np.exp(-(signals @ _WEIGHTS + _BIAS)))
    return [
        (
            int(found[i]),
            int(keys[order[starts[i]]]),
            float(chances[i]),
            FullTextSignals(*signals[i].tolist()),
        )
        for i in np.lexsort((-found, -chances))
    ]
