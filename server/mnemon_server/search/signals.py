"""The second stage: every signal for each shortlisted record. See `docs/reference/recall.md`."""

from typing import NamedTuple

import numpy as np

from mnemon_server.search.arrays import Array, Floats, Integers, best
from mnemon_server.search.dates import nearness
from mnemon_server.search.query import SUBJECT, TOTALS, Query
from mnemon_server.search.runs import MAX_COUNT
from mnemon_server.search.shortlist import Shortlist
from mnemon_server.search.snapshot import Snapshot
from mnemon_server.search.text import chunk_terms
from mnemon_server.search.traits import ASKS, NOT_ENGLISH
from mnemon_server.search.word_likeness import CLOSELY_READ, nearest_words, standing_out

_SAME_WORD, _TEXT_FOR_WORD = 0.75, 0.8
"""The likeness at which two words count as the same, and that of a word to a text's cosine."""
_CHANCE_PIECES, _ENOUGH_PIECES, _NEARLY = 0.2, 0.8, 0.9
"""Between these shares of a word's pieces, a record goes from lacking it to nearly holding it."""
_STEPS = np.array([1, 0, 2, 3, 4, -1, -2])[:, None]
_FADES = np.array([1, 1, 0.97, 0.9, 0.88, 0.92, 0.9], np.float32)[:, None, None]
"""How many records back a term may stand, and what it is worth there."""
_REACH = 4
_REPEATS = 1.9 * np.arange(MAX_COUNT + 1) / (np.arange(MAX_COUNT + 1) + 0.9)
_MEANING_OF_WORDS, _LIKENESS_OF_WORDS, _USUALLY_DISTINCT = 0.6, 0.4, 0.6
"""Guesses for a record that has no vector yet."""
_RIVALS = 50
_SITTING_SECONDS = 3_600
_SITTING_RECORDS = 30
_NEARBY_RECORDS = 6


class Signals(NamedTuple):
    by_name: dict[str, Array]
    vectors: Floats
    """Of those records that have one. They come first."""
    literal: Floats
    """The share of the query that a record holds in so many words, or nearly."""
    exact: Floats
    """The same, without what is only spelt nearly alike."""
    characters: Floats


def measure(snapshot: Snapshot, query: Query, listed: Shortlist) -> Signals:
    positions, count, weights = listed.positions, len(query.terms), query.weights
    rows = snapshot.rows.take(positions)
    tally, worths = _tally(snapshot, query, positions)
    spelled = (tally[TOTALS + count :] - _CHANCE_PIECES) / (_ENOUGH_PIECES - _CHANCE_PIECES)
    held = tally[TOTALS : TOTALS + count]
    focus = np.minimum(held.sum(axis=0) / (rows["terms"] + 2), 1)
    matches = np.maximum(held, np.minimum(spelled, _NEARLY))
    date = nearness(query.periods, rows) if query.periods else np.zeros(len(rows), np.float32)
    if query.date_rows:
        for each in (held, matches):
            each[query.date_rows] = np.maximum(each[query.date_rows], date)
    literal = weights @ matches
    length = rows["terms"] / (rows["terms"].sum() / len(rows) + 1)
    # The root keeps a long query's many words from drowning its meaning.
    keywords = np.sqrt(worths * query.information / (0.75 + 0.25 * length)) / 10
    meaning, similar = literal * _MEANING_OF_WORDS, literal * _LIKENESS_OF_WORDS
    vectors = snapshot.vectors_at(positions) if query.encoded else np.empty((0, 0), np.float32)
    if query.encoded and (embedded := len(vectors)):
        if query.is_translated:
            vectors[rows["traits"][:embedded] & NOT_ENGLISH > 0] = 0
        direction = query.encoded.vector - snapshot.centre
        meaning[:embedded] = vectors @ (direction / (np.sqrt(direction @ direction) + 1e-9))
        if not query.is_translated:
            rough = (2 * meaning + keywords + focus)[:embedded]
            similar[:embedded] = _compare_words(snapshot, query, listed, rough, meaning, matches)
        else:
            similar[:] = 0
    coverage = weights @ matches
    by_name = {
        "meaning": meaning,
        "similarWords": similar,
        "keywords": keywords,
        "focus": focus,
        "identifiers": weights[query.anchor_rows] @ held[query.anchor_rows],
        "date": date,
        "answerType": rows["traits"] & query.wanted > 0,
        "coverage": coverage,
    }
    if listed.cohesion:
        own = coverage + literal + (meaning - literal) * query.language_fit
        asked = (own - own.sum() / len(own)) * (rows["traits"] & ASKS > 0)
        surroundings, by_name["reply"] = _context(listed.places, matches, asked)
        by_name["surroundings"] = weights @ surroundings - coverage
        by_name["sitting"] = _best_nearby(listed.places, rows["time"], own) - own
        by_name["subject"] = tally[SUBJECT]
        by_name["distinct"] = _distinctness(vectors, meaning + literal)
    return Signals(by_name, vectors, literal, weights @ held, rows["characters"])


def _tally(snapshot: Snapshot, query: Query, positions: Integers) -> tuple[Floats, Array]:
    """The query's postings added up in their rows, and by their worth: a column a position."""
    listed = np.zeros(snapshot.size, bool)
    listed[positions] = True
    found = listed.take(query.positions).nonzero()[0]
    lists = query.sizes.cumsum().searchsorted(found, side="right")
    columns, width = positions.searchsorted(query.positions[found]), len(positions)
    cells = (TOTALS + 2 * len(query.terms)) * width
    tally = np.bincount(query.rows[lists] * width + columns, query.values[lists], cells)
    repeats = _REPEATS.take(query.postings[found] & MAX_COUNT)
    worths = np.bincount(columns, query.worths[lists] * repeats, width)
    return tally.astype(np.float32).reshape(-1, width), worths


def _distinctness(vectors: Floats, scores: Floats) -> Floats:
    """How unlike the good matches each is. In a conversation most of them are small talk."""
    distinct = np.full(len(scores), _USUALLY_DISTINCT)
    if embedded := len(vectors):
        rivals = vectors[best(scores[:embedded], _RIVALS)].sum(axis=0) / _RIVALS
        distinct[:embedded] = 1 - vectors @ rivals
    return distinct


def _compare_words(
    snapshot: Snapshot,
    query: Query,
    listed: Shortlist,
    rough: Floats,
    meaning: Floats,
    matches: Floats,
) -> Floats:
    """The signal `similarWords`. Each term's match rises to that of the record's nearest word.

    Among notes, only the records that are best by `rough` are read so closely.
    """
    assert query.encoded
    rivals = np.sort(best(rough, CLOSELY_READ))
    columns = np.arange(len(rough)) if listed.cohesion else rivals
    places = {term: row for row, term in enumerate(query.terms) if row not in query.anchor_rows}
    similar = np.zeros(len(rough), np.float32)
    spoken = [(at, word) for at, word in enumerate(query.encoded.words) if len(word) > 1]
    word_of = {places[t]: at for at, word in spoken for t in chunk_terms(word) if t in places}
    words = query.encoded.word_vectors[[*word_of.values()]]
    likeness, rows = nearest_words(snapshot, words, listed.positions[columns]), [*word_of]
    if likeness is None:  # the whole text stands in for each word
        likeness, rows = meaning[columns] * _TEXT_FOR_WORD, [*places.values()]
    else:
        similar[columns] = standing_out(likeness, columns.searchsorted(rivals))
    likeness = (likeness / _SAME_WORD).clip(0, 1) * query.language_fit
    cells = np.array(rows, np.intp)[:, None], columns
    matches[cells] = np.maximum(matches[cells], likeness)
    return similar


def _context(positions: Integers, matches: Floats, asked: Floats) -> tuple[Floats, Floats]:
    """Each term's best match around each record, and how well the question before it matches."""
    slots = np.full(len(positions), _REACH)
    slots[1:] = np.minimum(positions[1:] - positions[:-1], _REACH + 1)
    slots = slots.cumsum()
    line = np.zeros((slots[-1] + _REACH, len(matches) + 1), np.float32)
    line[slots, :-1], line[slots, -1] = matches.T, asked
    around = line.take(slots - _STEPS, axis=0)
    return (around[:, :, :-1] * _FADES).max(axis=0).T, around[0, :, -1]


def _best_nearby(positions: Integers, times: Integers, own: Floats) -> Floats:
    leaders = best(own, 24)[:, None]
    apart = np.abs(positions - positions[leaders])
    same_hour = np.abs(times - times[leaders]) <= _SITTING_SECONDS
    together = apart <= np.where(same_hour, _SITTING_RECORDS, _NEARBY_RECORDS)
    nearby: Floats = np.where(together, own[leaders], own[leaders[-1]]).max(axis=0)
    return np.maximum(nearby, own)
