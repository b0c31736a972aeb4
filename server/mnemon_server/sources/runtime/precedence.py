"""Which entries stay when there is not room for all, in the file or in the Wake."""

from collections import Counter
from collections.abc import Iterable

from mnemon_protocol.runtime import Entry, Importance

OPENING_RULES = 10
"""This many rules at the top of an instruction file count as critical."""
_LEVELS: dict[Importance, int] = {"low": 0, "normal": 3, "critical": 6}
_PINNED = 9
RANK_STEP = 1_000_000
"""The priority of one rank. The levels are three ranks apart, so a caller can add its own."""


def priorities(entries: Iterable[Entry]) -> dict[str, int]:
    """Each entry's priority, by id.

    The lowest is dropped first: the least important entries, and among those an instruction file's
    rules from its end.
    """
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
        found[entry.id] = level * RANK_STEP - place
    return found
