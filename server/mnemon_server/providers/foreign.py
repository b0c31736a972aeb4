"""Records from a store that is not ours, whose fields may be missing or of any type."""

import zlib
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from math import isfinite
from typing import get_args

from mnemon_protocol.memories import Category, MemoryFilter
from mnemon_server.contracts.provider import ListScope, Match, Page, Position, Record

_UNDATED = datetime(1970, 1, 1, tzinfo=UTC)


def record(
    memory_id: object, content: object, date: object, labels: object = None
) -> Record | None:
    """Build a record, or None if it has no id or text.

    `labels` may hold a category, importance, tags and entities.
    """
    if not (isinstance(memory_id, str) and memory_id and isinstance(content, str) and content):
        return None
    labels = labels if isinstance(labels, Mapping) else {}
    category, importance, moment = labels.get("category"), labels.get("importance"), _moment(date)
    memory_id = text_of(memory_id)
    return Record(
        memory_id,
        text_of(content),
        moment.replace(tzinfo=None).isoformat(timespec="seconds") + "Z",
        str(category) if category in get_args(Category) else "general",
        int(str(importance)) if str(importance) in ("1", "2", "3", "4", "5") else 3,
        _texts(labels.get("tags")),
        _texts(labels.get("entities")),
        # The same in every listing, so that a cursor holds while the space changes.
        arrival=moment.microsecond << 32 | zlib.crc32(memory_id.encode()),
    )


def text_of(text: str) -> str:
    """Replace lone surrogates, which JSON can hold but no reply could carry."""
    return text.encode(errors="replace").decode()


def candidates(scored: Iterable[tuple[Record | None, object]]) -> list[Match]:
    """Matches with scores capped at 1, which boosts can exceed. A non-finite score becomes None."""
    return [
        Match(found, min(s, 1.0) if isinstance(s, int | float) and isfinite(s) else None)
        for found, s in scored
        if found
    ]


def page_of(
    records: Iterable[Record],
    wanted: MemoryFilter,
    scope: ListScope,
    before: Position | None,
    limit: int,
) -> Page:
    """Filter and page records in memory. Such a store has only current ones."""
    if scope not in ("current", "unretired"):
        return Page([], 0)
    matches = sorted(filter(wanted.admits, records), key=lambda each: each.position, reverse=True)
    later = [each for each in matches if before is None or each.position < before]
    return Page(later[:limit], len(matches))


def _moment(date: object) -> datetime:
    try:
        moment = datetime.fromisoformat(str(date))
        return moment.astimezone(UTC) if moment.tzinfo else moment
    except (ValueError, OverflowError):
        return _UNDATED


def _texts(values: object) -> list[str]:
    listed = values if isinstance(values, list) else []
    return [text_of(each) for each in listed if isinstance(each, str)]
