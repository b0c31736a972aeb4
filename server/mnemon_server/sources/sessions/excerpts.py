"""As much of a conversation as fits, chosen so that its conclusion is in it.

A prompt resembles how a conversation began. What was settled comes later, often in other words,
and may be followed by small talk or by another task.
"""

import string
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

from mnemon_server.search.fulltext.tables import spans_of
from mnemon_server.sources.sessions.privacy import shortened
from mnemon_server.sources.sessions.tables import ExchangeRow, answer_id, prompt_id

GAP = "[…]"


class _Phrases:
    """Counts which of them a text has. A regular expression is much slower."""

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
_SPACES_FOR_PUNCTUATION = bytes.maketrans(f"{string.punctuation}\n\t".encode(), b" " * 34)
_SUBSTANTIAL, _ASSENT = 80, 30
_SPEAKERS = ("User: ", "Agent: ")


class _Piece(NamedTuple):
    text_id: int
    start: int
    text: str


Scores = Mapping[tuple[int, int], float]
"""How well each passage matches, by its text's id and its start."""


def most_telling(rows: Sequence[ExchangeRow], scores: Scores) -> list[tuple[int, int]]:
    """The passages, those first that say what the conversation was about and what it settled."""
    pieces, worths = _weighed(rows, scores)
    return [pieces[i][:2] for i in sorted(range(len(pieces)), key=lambda i: -worths[i])]


def excerpt(rows: Sequence[ExchangeRow], scores: Scores, room: int) -> str:
    pieces, worths = _weighed(rows, scores)
    order = sorted(
        range(len(pieces)), key=lambda i: -worths[i] / (len(pieces[i].text) + 200) ** 0.4
    )
    chosen, left = [], room - len(GAP)
    for place in order:
        if (cost := len(pieces[place].text) + len(_SPEAKERS[1]) + len(GAP) + 2) <= left:
            chosen.append(place)
            left -= cost
        elif not chosen:
            return shortened(_joined(pieces, [place]), room)
    return _joined(pieces, sorted(chosen))


def _weighed(rows: Sequence[ExchangeRow], scores: Scores) -> tuple[list[_Piece], list[float]]:
    pieces = [
        _Piece(text_id, start, text[start:stop])
        for row in rows
        if not row.is_memory
        for text_id, text in ((prompt_id(row.key), row.prompt), (answer_id(row.key), row.answer))
        for start, stop in spans_of(text)
    ]
    return pieces, _worths(pieces, [scores.get(piece[:2], 0.0) for piece in pieces])


def _worths(pieces: Sequence[_Piece], matches: Sequence[float]) -> list[float]:
    """By its own match, by what it follows, by its wording, and by how late it comes."""
    if not pieces:
        return []
    low, high = min(matches), max(matches)
    own = [(match - low) / (high - low or 1) for match in matches]
    opening = own.index(max(own))
    # Each side's last word. An agent says more, and would otherwise always have both.
    closing = {p.text_id % 2: i for i, p in enumerate(pieces) if len(p.text) >= _SUBSTANTIAL}
    worths, carried = [], 0.0
    for place, piece in enumerate(pieces):
        carried = max(own[place], carried * 0.93)  # a subject lasts for some turns
        is_users, text = piece.text_id % 2 == 0, piece.text.lower()
        settles = _settles(text, is_users=is_users)
        # A user who writes more than a short request or a question is telling something.
        tells = is_users * min(len(text) / _SUBSTANTIAL, 1) ** 2 * (1 - 0.5 * text.endswith("?"))
        worths.append(
            1.3 * own[place]
            + 0.3 * carried
            + (0.6 + 0.4 * carried) * (settles + 0.4 * tells)
            + 0.3 * place / len(pieces)
            + 0.8 * (place in closing.values())
            + 0.5 * (place == opening)
        )
    # "Yes, do that" means nothing without the proposal before it.
    for place in range(1, len(pieces)):
        if pieces[place].text_id % 2 == 0 and len(pieces[place].text) < _ASSENT:
            worths[place] = min(worths[place], worths[place - 1])
    return worths


def _settles(text: str, *, is_users: bool) -> float:
    """From 0 to 1, by its wording."""
    plain = f" {text} ".replace("’", " ").encode().translate(_SPACES_FOR_PUNCTUATION)
    words = plain.split()
    qualifiers = _QUALIFIES.count(plain, words) * (1 if is_users else 0.3)
    return min(_SETTLES.count(plain, words) + qualifiers, 3) / 3


def _joined(pieces: Sequence[_Piece], places: Sequence[int]) -> str:
    text = ""
    for before, place in pairwise([-1, *places]):
        piece, follows = pieces[place], place == before + 1
        if follows and piece.start:
            text += piece.text
        else:
            gap = "" if follows else f"\n{GAP}"
            text = f"{text.rstrip()}{gap}\n{_SPEAKERS[piece.text_id % 2]}{piece.text}"
    has_more = places and places[-1] < len(pieces) - 1
    return text.strip() + (f"\n{GAP}" if has_more else "")


def ending(rows: Sequence[ExchangeRow], files: Sequence[str], room: int) -> str:
    """Where a session stopped: its last exchanges, passing over a closing "thanks"."""
    rows = [row for row in rows if not row.is_memory]
    while len(rows) > 1 and len(rows[-1].prompt) + len(rows[-1].answer) < _SUBSTANTIAL:
        rows = rows[:-1]
    lines = [shortened(f"Edited: {', '.join(files)}", room // 5)] if files else []
    for row in reversed(rows):
        left = room - sum(len(line) + 1 for line in lines)
        if left < room // 3:
            break
        prompt = _SPEAKERS[0] + _one_line(row.prompt, left // 3)
        answer = _one_line(row.answer, left - len(prompt) - 10) or "(no answer)"
        lines[:0] = [prompt, _SPEAKERS[1] + answer]
    return "\n".join(lines)


def _one_line(text: str, size: int) -> str:
    return shortened(" ".join(text.split()), size).replace("\n", " ")
