"""Unified diffs in n log n time. `difflib` alone takes minutes on a long body of similar lines."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from difflib import Match, SequenceMatcher

_CONTEXT_LINES = 3


def unified_diff(before: str, after: str) -> Iterator[str]:
    """The lines of the diff, each with its newline."""
    old, new = _lines(before), _lines(after)
    for hunk in _Matcher(old, new).get_grouped_opcodes(_CONTEXT_LINES):
        yield f"@@ -{_range(hunk[0][1], hunk[-1][2])} +{_range(hunk[0][3], hunk[-1][4])} @@\n"
        for kind, old_start, old_end, new_start, new_end in hunk:
            if kind == "equal":
                yield from (f" {line}\n" for line in old[old_start:old_end])
            else:
                yield from (f"-{line}\n" for line in old[old_start:old_end])
                yield from (f"+{line}\n" for line in new[new_start:new_end])


def _lines(text: str) -> list[str]:
    return text.split("\n") if text else []


def _range(start: int, end: int) -> str:
    return f"{start + (end > start)},{end - start}"


class _Matcher(SequenceMatcher[str]):
    """Aligns on anchors as a patience diff does, then grows each gap's equal ends."""

    def __init__(self, old: list[str], new: list[str]) -> None:
        super().__init__()
        self._old, self._new = old, new

    def get_matching_blocks(self) -> list[Match]:
        old, new = self._old, self._new
        blocks: list[Match] = []
        old_at = new_at = 0
        for old_end, new_end in [*_anchors(old, new), (len(old), len(new))]:
            if old_end < old_at or new_end < new_at:
                continue  # the block before has grown over this anchor
            head = _equal_run(old, new, range(old_at, old_end), range(new_at, new_end))
            _extend(blocks, Match(old_at, new_at, head))
            backwards = range(old_at + head, old_end)[::-1], range(new_at + head, new_end)[::-1]
            tail = _equal_run(old, new, *backwards)
            size = _equal_run(old, new, range(old_end, len(old)), range(new_end, len(new)))
            _extend(blocks, Match(old_end - tail, new_end - tail, tail + size))
            old_at, new_at = old_end + size, new_end + size
        return [*blocks, Match(len(old), len(new), 0)]


def _equal_run(old: Sequence[str], new: Sequence[str], olds: range, news: range) -> int:
    pairs = enumerate(zip(olds, news, strict=False))
    return next((run for run, (a, b) in pairs if old[a] != new[b]), min(len(olds), len(news)))


def _extend(blocks: list[Match], block: Match) -> None:
    last = blocks[-1] if blocks else None
    if last and (last.a + last.size, last.b + last.size) == (block.a, block.b):
        blocks[-1] = Match(last.a, last.b, last.size + block.size)
    elif block.size:
        blocks.append(block)


def _anchors(old: Sequence[str], new: Sequence[str]) -> list[tuple[int, int]]:
    """The longest rising chain among the lines that occur equally often on both sides."""
    old_places, new_places = _places(old), _places(new)
    pairs = sorted(
        pair
        for line, places in old_places.items()
        if len(places) == len(new_places[line])
        for pair in zip(places, new_places[line], strict=True)
    )
    ends: list[int] = []
    lengths = []
    for _, place in pairs:
        length = bisect_left(ends, place)
        ends[length : length + 1] = [place]
        lengths.append(length)
    chain: list[tuple[int, int]] = []
    for pair, length in zip(reversed(pairs), reversed(lengths), strict=True):
        if length == len(ends) - len(chain) - 1:
            chain.append(pair)
    return chain[::-1]


def _places(lines: Sequence[str]) -> defaultdict[str, list[int]]:
    places = defaultdict(list)
    for place, line in enumerate(lines):
        places[line].append(place)
    return places
