"""A query as one index sees it: its terms, how telling each is, and who holds them."""

from collections.abc import Mapping
from functools import cache
from itertools import compress, pairwise, repeat, starmap
from typing import NamedTuple

import numpy as np

from mnemon_server.search.analysis import (
    pair_hash,
    piece_hashes,
    subject_hash,
    term_hash,
    tone_hashes,
)
from mnemon_server.search.arrays import Floats, rarity
from mnemon_server.search.dates import DayRange, is_cue, mentions, today
from mnemon_server.search.encoders import Encoded
from mnemon_server.search.runs import posting_positions
from mnemon_server.search.snapshot import Snapshot, joined
from mnemon_server.search.text import englishness, is_plain, is_syllable, query_terms, terms
from mnemon_server.search.traits import wanted_by

SUBJECT, SYLLABLES, TOTALS = range(3)
"""The rows in which postings are summed: these two, then one per term and per term's pieces."""

_MOST_TERMS = 96
_MOST_PERIODS = 4
_READ = 2_000
_OF_ANY_DAY = "happened said mentioned discussed talked"
"""Words that count as part of a date: in "what happened yesterday", the date is the question."""
_TOO_COMMON = 4_000
"""A piece or a pair in more records than this says little and costs much, so it is left out."""
_FEWEST_FOR_SUBJECT = 3
_MOSTLY = 0.8
_LATER_PIECE = 0.85
"""A piece's worth relative to the one before it, since most languages inflect at the end."""


class Statistics(NamedTuple):
    """Statistics of the whole store.

    Without them a term's rarity is judged among the candidates.
    """

    size: int
    frequencies: Mapping[str, int]
    """How many records hold each of `text.query_terms(query)`."""
    centre: Floats | None = None
    """The mean vector. That of the candidates would lean towards the query."""
    cohesion: float | None = None
    """As in `Shortlist`. With it, every candidate is ranked, and keys tell which are adjacent."""


def dates_in(text: str) -> list[tuple[DayRange, str]]:
    return mentions(text, today()) if any(map(is_cue, text.split())) else []


class Query:
    def __init__(
        self,
        snapshot: Snapshot,
        text: str,
        encoded: Encoded | None,
        whole: Statistics | None = None,
    ) -> None:
        is_known = bool(encoded and encoded.language_fit > 0.5)
        self.is_translated = bool(
            encoded and not is_known and encoded.model == "english" and _is_foreign(text, snapshot)
        )
        """The English model relates other languages to English, though not to themselves."""
        if encoded and self.is_translated:
            encoded = encoded._replace(language_fit=1.0)
        self.encoded = encoded if encoded and encoded.language_fit and snapshot.vectors else None
        self.language_fit = self.encoded.language_fit if self.encoded else 0.0
        self.model = self.encoded.model if self.encoded else "none"
        self.is_read = self.language_fit > 0.5
        """Whether the model knows the query's language, so that its cosines count as evidence."""
        tells_language = self.encoded and self.model != "multilingual"
        self.is_english = is_known if tells_language else englishness(text[:_READ]) > 0.5
        self.is_across_languages = not self.is_english and _is_foreign(text, snapshot)
        self.text, self.whole = text, whole
        self.size = whole.size if whole else snapshot.size
        self.wanted = wanted_by(text)
        dated = dates_in(text)
        self.periods = [period for period, _ in dated[:_MOST_PERIODS]]
        spoken = query_terms(text)
        self.terms = _rarest(snapshot, [*dict.fromkeys(spoken)])
        of_dates = {term for _, phrase in dated for term in terms(f"{phrase} {_OF_ANY_DAY}")}
        self.date_rows = [row for row, term in enumerate(self.terms) if term in of_dates]
        self.anchor_rows = [row for row, term in enumerate(self.terms) if not is_plain(term)]
        self._look_up(snapshot, spoken, tone_hashes(text)[:_MOST_TERMS], whole)

    def _look_up(
        self, snapshot: Snapshot, spoken: list[str], tones: list[int], whole: Statistics | None
    ) -> None:
        hashes, count = [*map(term_hash, self.terms)], len(self.terms)
        lists = [(each, TOTALS + row, 1.0) for row, each in enumerate(hashes)]
        lists += [(subject_hash(each), SUBJECT, 1.0) for each in hashes]
        # A Vietnamese word is a toned syllable or a pair, and a syllable spelt nearly alike is
        # another word. So there, tones and pairs count as keywords in place of pieces.
        in_syllables = len(tones) > max(count / 3, 1)
        if in_syllables:
            pairs = starmap(pair_hash, pairwise(map(term_hash, spoken[:_MOST_TERMS])))
            lists += [(each, SYLLABLES, 0.0) for each in (*pairs, *set(tones))]
        for row, term in enumerate(self.terms, TOTALS + count):
            if not (in_syllables and is_syllable(term)):
                pieces = piece_hashes(term)
                shares = _shares(len(pieces), 1.0 if self.is_english else _LATER_PIECE)
                lists += zip(pieces, repeat(row), shares)
        found = snapshot.postings([each[0] for each in lists])
        sizes = np.array([sum(map(len, parts)) for parts in found], np.intp)
        self.rows = np.array([each[1] for each in lists], np.intp)
        self.values = np.array([each[2] for each in lists])
        """For each list of postings, the row that it is tallied in, and what it adds there."""

        rarities = rarity(sizes, snapshot.size)
        if whole:
            holders = np.array([whole.frequencies.get(term, 0) for term in self.terms])
            rarities[:count] = rarity(holders, whole.size)
            of_terms = (self.rows >= TOTALS + count).nonzero()[0]  # a piece is as rare as its term
            rarities[of_terms] = rarities[self.rows[of_terms] - TOTALS - count]
        rarities[self.date_rows] /= len(self.date_rows) or 1  # a date counts as one word
        self.weights: Floats = (rarities[:count] / rarities[:count].sum()).astype(np.float32)
        """Each term's share of the query."""

        subjects = sizes[count : 2 * count] >= _FEWEST_FOR_SUBJECT
        sizes[count : 2 * count] *= subjects & (subjects.cumsum() == 1)
        sizes[2 * count :] *= sizes[2 * count :] <= _TOO_COMMON
        rarities *= (sizes > 0) & (self.rows != SUBJECT)
        if not self.is_english:
            rarities *= np.where(
                self.rows >= TOTALS + count, self.values * np.bincount(self.rows)[self.rows], 1
            )
        familiar = float(self.weights @ (sizes[:count] > 0))
        # Terms that no record holds leave room for the model, if there is one, to find their like.
        known = 1 - self.language_fit * (1 - familiar)
        self.information = float(rarities.sum())
        self.worths = rarities * (known / (self.information or 1))
        """For each list, its share of what the terms and pieces that occur at all can tell."""
        self.sizes = sizes
        self.postings = joined([*compress(found, sizes.tolist())])
        self.positions = posting_positions(self.postings)


def _is_foreign(text: str, snapshot: Snapshot) -> bool:
    """Whether a query that is not English has words, and the store is mostly English."""
    return any(map(str.isalpha, text)) and snapshot.english_share >= _MOSTLY


@cache
def _shares(count: int, ratio: float) -> list[float]:
    worths = [ratio**place for place in range(count)]
    return [each / sum(worths) for each in worths]


def _rarest(snapshot: Snapshot, candidates: list[str]) -> list[str]:
    """The terms to search for. A very long query keeps only the rarest that any record holds."""
    if len(candidates) <= _MOST_TERMS:
        return candidates
    sizes = (sum(map(len, parts)) for parts in snapshot.postings([*map(term_hash, candidates)]))
    order = {term: size or snapshot.size + 1 for term, size in zip(candidates, sizes, strict=True)}
    kept = set(sorted(candidates, key=order.__getitem__)[:_MOST_TERMS])
    return [term for term in candidates if term in kept]
