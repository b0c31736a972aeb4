"""The part of a passage that shows best why it was found."""

import re
from collections import Counter
from typing import NamedTuple

from mnemon_server.search.text import chunk_terms, match_spans, terms

_ELLIPSIS = "…"
_LONGEST_WORD = 30
_SPACE = re.compile(r"\s")


class Excerpt(NamedTuple):
    text: str
    offset: int
    match_offset: int


class Excerpts:
    def __init__(self, query: str, characters: int) -> None:
        self._query = query
        self._terms = set(terms(query))
        # A word contains the start of its stem (`using`, `use`), unless case folding changes its
        # letters.
        starts = (term[: 2 if len(term) <= 3 else 3] for term in self._terms if term.isascii())
        self._hints = {start.encode() for start in starts if start} | {b"?"}
        self._characters = characters
        self._room = characters - 2 * len(_ELLIPSIS)
        self._spans_in: dict[str, list[tuple[int, int, str]]] = {}

    def of(self, body: str, passage: tuple[int, int]) -> Excerpt:
        """An excerpt copied exactly from `body`, so that it can be quoted as `oldText`."""
        top, bottom = passage
        first, last = (top + at for at in self._densest(self._matches(body[top:bottom])))
        if len(body) <= self._characters:
            return Excerpt(body, 0, first)
        start = top
        if last - top > self._room:
            start = first - max(self._room - (last - first), 0) // 2
            start = body.find(" ", start, min(first, start + _LONGEST_WORD)) + 1 or start
        end = start + self._room
        if (
            end < len(body)
            and (gap := body.rfind(" ", max(last, end - _LONGEST_WORD), end)) > start
        ):
            end = gap
        before, after = _ELLIPSIS * (start > top), _ELLIPSIS * (end < len(body))
        return Excerpt(before + body[start:end].rstrip() + after, start, first)

    def _matches(self, text: str) -> list[tuple[int, int, str]]:
        """The spans that match the query.

        Only likely words are stemmed, which costs more than ranking.
        """
        spans = []
        for at, chunk in self._likely_chunks(text).items():
            if chunk not in self._spans_in:
                misses = self._terms.isdisjoint(chunk_terms(chunk))
                self._spans_in[chunk] = [] if misses else list(match_spans(chunk, self._query))
            spans += [(at + a, at + b, term) for a, b, term in self._spans_in[chunk]]
        return sorted(spans)

    def _likely_chunks(self, text: str) -> dict[int, str]:
        """The words that may match, by offset: those with a hint or a non-ASCII character."""
        plain, chunks = text.encode("ascii", "replace").lower(), {}
        for hint in self._hints:
            end = 0
            while (start := plain.find(hint, end)) >= 0:
                space = _SPACE.search(text, start + 1)
                end = space.start() if space else len(text)
                while start and not text[start - 1].isspace():
                    start -= 1
                chunks[start] = text[start:end]
        return chunks

    def _densest(self, spans: list[tuple[int, int, str]]) -> tuple[int, int]:
        """The first stretch that fits the excerpt and holds the most different terms."""
        best, most, first = (0, 0), 0, 0
        held: Counter[str] = Counter()
        for last, (_, end, term) in enumerate(spans):
            held[term] += 1
            while first < last and (
                end - spans[first][0] > self._room or held[spans[first][2]] > 1
            ):
                dropped = spans[first][2]
                held[dropped] -= 1
                if not held[dropped]:
                    del held[dropped]
                first += 1
            if len(held) > most:
                best, most = (spans[first][0], end), len(held)
        return best
