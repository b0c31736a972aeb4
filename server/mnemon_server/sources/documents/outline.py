"""A body's headings, and its division into passages for search.

A few patterns do what a Markdown parser would, without building a tree of a large body.
"""

import re
from bisect import bisect_left, bisect_right
from functools import cached_property
from typing import NamedTuple

from mnemon_protocol.errors import Ambiguous, NotFound
from mnemon_server.sources.documents.managed_file import FRONT_MATTER

_SHORTEST_PASSAGE = 200
_LONGEST_PASSAGE = 1_000
_LONGEST_HEADING = 200
_HEADINGS_SHOWN = 50
_BREAKS = ("\n\n", "\n\r\n", "\n", ". ", "。", " ")
_LANDMARK = re.compile(
    r"^ {0,3}(?:(?P<fence>`{3,}+(?!.*`)|~{3,}+)(?P<info>.*)"
    r"|(?P<hashes>#{1,6})[ \t]++(?P<text>\S.*)"
    r"|(?P<rule>=++|--++)[ \t\r]*+$)",
    re.MULTILINE,
)


class Heading(NamedTuple):
    start: int
    level: int
    text: str


class Outline:
    def __init__(self, body: str) -> None:
        self._body = body
        self.headings = _headings(body)
        self._starts = [heading.start for heading in self.headings]

    def heading_above(self, offset: int) -> str:
        place = bisect_right(self._starts, offset)
        return self.headings[place - 1].text if place else ""

    def section(self, name: str) -> str:
        """The text from that heading to the next one of the same or a higher level."""
        spellings = {name.strip().casefold(), name.strip().lstrip("#").strip().casefold()}
        found = [heading for heading in self.headings if heading.text.casefold() in spellings]
        if not found:
            raise NotFound(
                "The document has no such heading. `headings` lists those it has.",
                headings=[heading.text for heading in self.headings[:_HEADINGS_SHOWN]],
            )
        if len(found) > 1:
            raise Ambiguous(
                "Several sections have that heading. Read from one of `offsets` instead.",
                offsets=[heading.start for heading in found[:_HEADINGS_SHOWN]],
            )
        start, level, _ = found[0]
        ends = (each.start for each in self.headings if each.start > start and each.level <= level)
        return self._body[start : next(ends, None)].rstrip()

    @cached_property
    def passages(self) -> list[tuple[int, int]]:
        """The span of each passage.

        They start at headings where they can, so that an edit leaves the passages of other sections
        unchanged.
        """
        spans, start = [], 0
        while start < len(self._body):
            spans.append((start, end := self._end_of_passage(start)))
            start = end
        return spans

    def _end_of_passage(self, start: int) -> int:
        earliest, latest = start + _SHORTEST_PASSAGE, start + _LONGEST_PASSAGE
        place = bisect_left(self._starts, earliest)
        if place < len(self._starts) and self._starts[place] <= latest:
            return self._starts[place]
        if latest >= len(self._body):
            return len(self._body)
        for mark in _BREAKS:
            if (at := self._body.rfind(mark, earliest, latest)) >= 0:
                return at + len(mark)
        return latest


def _headings(body: str) -> list[Heading]:
    front_matter = FRONT_MATTER.match(body)
    headings, fence = [], ""
    for found in _LANDMARK.finditer(body, front_matter.end() if front_matter else 0):
        if fence:
            closes = (found["fence"] or "").startswith(fence) and not found["info"].strip()
            fence = "" if closes else fence
        elif found["fence"]:
            fence = found["fence"]
        elif found["hashes"]:
            headings.append(Heading(found.start(), len(found["hashes"]), _plain(found["text"])))
        elif heading := _underlined(body, found.start(), 1 if "=" in found["rule"] else 2):
            headings.append(heading)
    return headings


def _underlined(body: str, rule_start: int, level: int) -> Heading | None:
    end = max(rule_start - 1, 0)
    start = body.rfind("\n", 0, end) + 1
    line = body[start:end]
    is_text = line.strip() and not line.startswith(
        ("#", "-", "=", "* ", ">", "|", "`", "~", "    ")
    )
    return Heading(start, level, _plain(line)) if is_text else None


def _plain(line: str) -> str:
    """A heading's text without closing hashes. The one in `C#` belongs to the word."""
    text = line.strip()
    unclosed = text.rstrip("#")
    return (unclosed.rstrip() if unclosed.endswith(" ") else text)[:_LONGEST_HEADING]
