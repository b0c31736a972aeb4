"""Finds the sentences that state a decision, a rule or a reason, by their wording."""

import re
import string
from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate, pairwise

from mnemon_server.search.fulltext.tables import hashes_of_words
from mnemon_server.view.cost import cut_in_the_middle


class _Phrases:
    """Counts how many of some phrases a text has. A regular expression is much slower."""

    def __init__(self, listed: str) -> None:
        phrases = [" ".join(each.split()).encode() for each in listed.split(",")]
        self._words = {each for each in phrases if each.isalpha()}
        self._others = [b" %b " % p if p.isascii() else p for p in phrases if not p.isalpha()]

    def count(self, plain: bytes, words: Sequence[bytes]) -> int:
        return len(self._words.intersection(words)) + sum(map(plain.__contains__, self._others))


_SETTLES = _Phrases(
    """decide, decides, decided, deciding, decision, agree, agreed, settle, settled, conclude,
    concluded, conclusion, final, finally, rule, rules, policy, policies, convention, from now on,
    going forward, must, never, always, turns out, require, required, root cause, fix is, fix was,
    cause is, cause was, problem is, problem was, no longer, go with, revert, reverted, reverting,
    决定, 必须, 规则, 改为, 原因"""
)
_QUALIFIES = _Phrases(
    "only, exactly, instead, rather than, actually, do not, don t, unless, except, because, 不要"
)
"""From a user, these often mark a ruling. An agent has them in any explanation."""
_REVERSES = _Phrases(
    """no longer, any more, anymore, changed our mind, changed my mind, changed its mind,
    changed their mind, change of plan, overruled, overrules, reversed, reversing, revoked,
    withdrawn, lifted, scrap, scrapped, after all, 不再, 改为, 推翻"""
)
_SPACES_FOR_PUNCTUATION = bytes.maketrans(f"{string.punctuation}\n\t".encode(), b" " * 34)
_SENTENCE_END = re.compile(
    r"[.?!](?<!e\.g\.)(?<!i\.e\.)\s+|[。？！]\s*|\n\s*\n|\n(?= *(?:[-*]|\d+\.) )"
)
_BEFORE, _AFTER = "… ", " …"
_SUBJECT_CHARACTERS, _ENOUGH_WORDS = 1_000, 3


def decisiveness(text: str, *, is_users: bool = True) -> float:
    """How strongly the wording suggests a decision, from 0 to 1."""
    plain = _plain(text)
    words = plain.split()
    qualifiers = _QUALIFIES.count(plain, words) * (1 if is_users else 0.3)
    return min(_SETTLES.count(plain, words) + qualifiers, 3) / 3


def takes_back(text: str) -> bool:
    """Whether the wording suggests that an earlier decision is undone."""
    plain = _plain(text)
    return bool(_REVERSES.count(plain, plain.split()))


def _plain(text: str) -> bytes:
    return f" {text.lower()} ".replace("’", " ").encode().translate(_SPACES_FOR_PUNCTUATION)


def condensed(text: str, size: int, subject: str) -> str:
    """The run of sentences that decides most and shares most words with `subject`.

    It is one run, since a rule may take several sentences.
    """
    if len(text) <= size:
        return text
    text, room = text.strip(), size - len(_BEFORE + _AFTER)
    terms = set(hashes_of_words(subject[:_SUBJECT_CHARACTERS]))
    edges = [0, *(end.end() for end in _SENTENCE_END.finditer(text)), len(text)]
    totals = [0, *accumulate(_worth(text[start:stop], terms) for start, stop in pairwise(edges))]
    runs = [
        (first, max(bisect_right(edges, start + room) - 1, first + 1))
        for first, start in enumerate(edges[:-1])
    ]
    # On a tie the last run wins, since a problem is told first and its remedy after.
    first, last = max(reversed(runs), key=lambda run: round(totals[run[1]] - totals[run[0]], 3))
    while first and edges[last] - edges[first - 1] <= room:
        first -= 1
    kept = cut_in_the_middle(text[edges[first] : edges[last]].strip(), room)
    return _BEFORE * (first > 0) + kept + _AFTER * (edges[last] < len(text))


def _worth(sentence: str, terms: set[str]) -> float:
    shared = len(terms.intersection(hashes_of_words(sentence)))
    return decisiveness(sentence) + min(shared, _ENOUGH_WORDS) / _ENOUGH_WORDS
