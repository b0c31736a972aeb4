"""From words and cosines to the chance that a record is on a query's subject."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from mnemon_server.search.arrays import Floats, Integers, groups, rarity, unit
from mnemon_server.search.fulltext.columns import Columns

_IF_UNHELD = 3
"""How many holders to assume for a word that no record has, which is often a name or a typo."""
_LENGTH_EFFECT = 0.3
_RIVAL = 5
_LATE_SUBJECT = 0.16
"""The most that a record loses, in cosine, for having begun on another subject."""
_NEIGHBOURS, _HUB_EFFECT = 10, 0.7
_FEWEST_FOR_HUBS, _MOST_FOR_HUBS = 100, 300


class FullTextSignals(NamedTuple):
    meaning: float
    """The best cosine of one of its passages."""
    words: float
    """The share of the query's words, by rarity, that its passages hold together."""
    support: float
    """The cosine of its second passage, or of its only one."""
    opening: float
    """The cosine of its first passage, which says what a conversation or a commit is about."""
    lead: float
    """How far it is ahead of the fifth record."""


_WEIGHTS = np.array(FullTextSignals(meaning=1.5, words=0.5, support=1.5, opening=9, lead=4.5))
_BIAS = -6.6
"""Rounded from a logistic fit to the cases of `tests/bench/past`."""


class Words:
    """The share of a query's words that each passage and each record holds, as BM25 weighs them."""

    def __init__(self, columns: Columns, postings: Sequence[Integers]) -> None:
        self.columns = columns
        count = np.count_nonzero(columns.record_sizes)
        self.of_passages: Floats = np.zeros(len(columns.records))
        self.of_records: Floats = np.zeros(len(columns.record_sizes))
        information = 1e-9
        for keys in postings:
            records = np.sort(columns.records[keys])
            holders = np.count_nonzero(records[1:] != records[:-1]) + 1 if len(keys) else _IF_UNHELD
            worth = float(rarity(int(holders), int(count)))
            self.of_passages[keys] += worth
            self.of_records[records] += worth  # once, however often it is listed
            information += worth
        _normalise(self.of_passages, information, columns.sizes)
        _normalise(self.of_records, information, columns.record_sizes)


def _normalise(sums: Floats, information: float, sizes: Integers | Floats) -> None:
    """Turn the sums into shares of the query, in place. A long text holds more words by chance."""
    usual, held = max(sizes.sum() / max(np.count_nonzero(sizes), 1), 1), (sums > 0).nonzero()
    sums[held] /= information * np.maximum(1, (sizes[held] / usual) ** _LENGTH_EFFECT)


def cosines_of(vectors: Floats, query: Floats, centre: Floats) -> Floats:
    """Cosines to the query, lowered for passages that resemble many others and so any query."""
    centred = unit(vectors - centre)
    cosines: Floats = centred @ unit(query - centre)
    if not _FEWEST_FOR_HUBS <= len(vectors) <= _MOST_FOR_HUBS:
        return cosines
    hubness = np.sort(centred @ centred.T, axis=1)[:, -1 - _NEIGHBOURS : -1].mean(axis=1)
    cosines -= _HUB_EFFECT * (hubness - hubness.mean())
    return cosines


def _meaning(cosines: Floats, words: Floats, language_fit: float) -> Floats:
    """The score for meaning. A passage with no vector is taken to be as near as it is in words."""
    guessed = np.minimum(words + 0.1, 0.7) * (words > 0)
    read = language_fit * cosines + (1 - language_fit) * guessed
    meaning: Floats = np.where(np.isnan(cosines), guessed, read)
    return meaning


def of_passages(cosines: Floats, words: Floats, language_fit: float) -> Floats:
    totals: Floats = _meaning(cosines, words, language_fit) + 0.5 * words
    return totals


def of_records(
    records: Integers, keys: Integers, cosines: Floats, words: Words, language_fit: float
) -> Iterator[tuple[int, int, float, FullTextSignals]]:
    """Best first: each record with the key of its best passage, its score and its signals."""
    if not len(keys):
        return
    held = words.of_passages[keys]
    order = np.lexsort((-of_passages(cosines, held, language_fit), records))
    starts, counts = groups(records[order])
    meanings = _meaning(cosines, held, language_fit)[order]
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
    is_first = keys[order] == words.columns.first_keys[records[order]]
    opening = np.maximum(np.maximum.reduceat(meanings * is_first, starts), meaning - _LATE_SUBJECT)
    signals = np.stack([meaning, record_words, support, opening, total - rival], axis=1)
    chances = 1 / (1 + np.exp(-(signals @ _WEIGHTS + _BIAS)))
    for i in np.lexsort((-found, -chances)):
        key = int(keys[order[starts[i]]])
        yield int(found[i]), key, float(chances[i]), FullTextSignals(*signals[i].tolist())
