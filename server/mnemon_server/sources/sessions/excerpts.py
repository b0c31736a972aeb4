"""As much of a conversation as fits, chosen so that its conclusion is in it.

A prompt resembles how a conversation began. What was settled comes later, often in other words,
and may be followed by small talk or by another task.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

from mnemon_server.search.fulltext.tables import spans_of
from mnemon_server.sources.sessions.privacy import shortened
from mnemon_server.sources.sessions.tables import ExchangeRow, answer_id, prompt_id
from mnemon_server.view.decisions import condensed, decisiveness

GAP = "[…]"
_SUBSTANTIAL, _ASSENT = 80, 30
_SUMMARY = 200
"""An agent's last word that is much shorter is a farewell."""
_SPEAKERS = ("User: ", "Agent: ")
_FRAME = len(f"\n{GAP}\n{_SPEAKERS[1]}")
_SHORTEST_PART, _WHOLE_PART = 120, 450
"""A shorter part of a passage tells nothing. A longer one leaves room for the next best."""
_SUBJECT_CHARACTERS = 200
_FAREWELL = re.compile(
    r"\b(?:thanks?|thx|cheers|bye|good (?:night|job)|looks good|see you|that.s (?:all|it)|great"
    r"|nice|cool|perfect|awesome)\b(?: you| a lot| for today)?\W*$|谢谢|再见",
    re.IGNORECASE,
)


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


def excerpt(rows: Sequence[ExchangeRow], scores: Scores, room: int, query: str) -> str:
    """The opening and the best passages, in order. A long one gives only some sentences."""
    pieces, worths = _weighed(rows, scores)
    if len(whole := _joined(pieces, range(len(pieces)))) <= room:
        return whole
    subject = " ".join([*(piece.text[:_SUBJECT_CHARACTERS] for piece in pieces[:2]), query])
    order = sorted(
        range(1, len(pieces)), key=lambda i: -worths[i] / (len(pieces[i].text) + 200) ** 0.25
    )
    chosen: list[int] = []
    left = room - len(GAP)
    for place in [0, *order]:
        piece, fits = pieces[place], left - _FRAME
        if len(chosen) > 1 and fits < min(len(piece.text), _SHORTEST_PART):
            break  # what would still fit is mostly "go ahead" and the like
        size, about = max(fits * 3 // 5, _WHOLE_PART), subject
        if place == 0 or piece.text_id == pieces[0].text_id + 1 < pieces[-1].text_id:
            # The opening must leave room for the outcome.
            spare = min(room - len(whole) + len(piece.text), fits - _SHORTEST_PART)
            size, about = max(room // 5 + _SHORTEST_PART // 2, spare), query
        if len(piece.text) > (size := min(size, fits)):
            pieces[place] = piece._replace(text=f"{condensed(piece.text, size - 1, about)} ")
        chosen.append(place)
        left = fits - len(pieces[place].text)
    return _joined(pieces, sorted(chosen))


def _weighed(rows: Sequence[ExchangeRow], scores: Scores) -> tuple[list[_Piece], list[float]]:
    pieces = [piece for row in rows if not row.is_memory for piece in _pieces_of(row)]
    return pieces, _worths(pieces, [scores.get(piece[:2], 0.0) for piece in pieces])


def _pieces_of(row: ExchangeRow) -> Iterator[_Piece]:
    for start, stop in spans_of(row.prompt):
        yield _Piece(prompt_id(row.key), start, row.unsaved_prompt(start, stop))
    for start, stop in spans_of(row.answer):
        yield _Piece(answer_id(row.key), start, row.answer[start:stop])


def _worths(pieces: Sequence[_Piece], matches: Sequence[float]) -> list[float]:
    """Each piece's worth: by its match, what it follows, its wording, and how late it comes."""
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
        settles = decisiveness(text, is_users=is_users)
        # A user who writes more than a short request or a question is telling something.
        tells = is_users * min(len(text) / _SUBSTANTIAL, 1) ** 2 * (1 - 0.5 * text.endswith("?"))
        worths.append(
            1.3 * own[place]
            + 0.3 * carried
            + (0.6 + 0.4 * carried) * (settles + 0.4 * tells)
            + 0.6 * place / len(pieces)
            + 0.8 * (place in closing.values()) * (is_users or min(len(text) / _SUMMARY, 1) ** 2)
            + 0.5 * (place == opening)
        )
    # "Yes, do that" means nothing without the proposal before it.
    for place in range(1, len(pieces)):
        if pieces[place].text_id % 2 == 0 and len(pieces[place].text) < _ASSENT:
            worths[place] = min(worths[place], worths[place - 1])
    return worths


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
    while len(rows) > 1 and _is_farewell(rows[-1]):
        rows = rows[:-1]
    lines = [shortened(f"Edited: {', '.join(files)}", room // 5)] if files else []
    for row in reversed(rows):
        left = room - sum(len(line) + 1 for line in lines)
        if left < room // 3:
            break
        prompt = _SPEAKERS[0] + _one_line(row.unsaved_prompt(), left // 3)
        answer = _one_line(row.answer, left - len(prompt) - 10) or "(no answer)"
        lines[:0] = [prompt, _SPEAKERS[1] + answer]
    return "\n".join(lines)


def _is_farewell(row: ExchangeRow) -> bool:
    """Not so "go ahead" and "Merged.", which are as short and change where things stand."""
    is_short = len(row.prompt) + len(row.answer) < _SUBSTANTIAL
    return is_short and bool(_FAREWELL.search(row.prompt))


def _one_line(text: str, size: int) -> str:
    return shortened(" ".join(text.split()), size).replace("\n", " ")
