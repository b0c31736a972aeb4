"""Which entries stay when there is not room for all, in the file or in the Wake."""

from collections import Counter
from collections.abc import Iterable

from mnemon_protocol.runtime import Entry, Importance

OPENING_RULES = 10
"""So many rules at the top of an instruction file count as critical."""
_LEVELS: dict[Importance, int] = {"low": 0, "normal": 3, "critical": 6}
_PINNED = 9
PLACES_A_RANK = 1_000_000
"""The levels are far enough apart for a caller to add a few ranks of its own."""


def priorities(entries: Iterable[Entry]) -> dict[str, int]:
    """By id. The lowest gives way first: the least important, then a file's rules from its end."""
    counts: Counter[str] = Counter()
    found = {}
    for entry in entries:
        level, place = _LEVELS[entry.importance], 0
        if entry.imported_from:
            counts.update(entry.imported_from)
            place = counts[entry.imported_from[0]]
            if place <= OPENING_RULES and entry.importance == "normal":
                level = _LEVELS["critical"]
        if entry.pinned:
            level = _PINNED
        found[entry.id] = level * PLACES_A_RANK - place
    return found
