"""Rows as records, and the conditions that choose them. In every query `m` is a memory."""

from collections.abc import Sequence
from hashlib import blake2b
from typing import Any

from mnemon_protocol.memories import MemoryFilter
from mnemon_server.contracts.provider import ListScope, MemoryStatus, Record
from mnemon_server.providers.postgres.session import QueryValues
from mnemon_server.storage.clock import timestamp
from mnemon_server.storage.source_files import SourceFiles

STATUS_COLUMNS = "state, superseded_by, expires_at, branches, source_files"
RECORD_COLUMNS = (
    "id, content, created_at, category, importance, tags, entities, source, arrival, "
    + STATUS_COLUMNS
)
UNRETIRED = "m.state = 'current'"
NEWEST_FIRST = "ORDER BY m.created_at DESC, m.arrival DESC"

_PLAIN = MemoryStatus()
_PLAIN_ROW = ("current", None, None, None, None)


def digest(text: str) -> int:
    """The hash that stands for a text in an index. It is part of the stored format."""
    return int.from_bytes(
        blake2b(text.encode(errors="replace"), digest_size=8).digest(), signed=True
    )


def record_of(row: Sequence[Any]) -> Record:
    memory_id, content, created_at, category, importance, tags, entities, source, arrival = row[:9]
    status = _PLAIN if row[9:] == _PLAIN_ROW else _status_of(row[9:])
    return Record(
        memory_id,
        content,
        created_at,
        category,
        importance,
        tags,
        entities,
        source,
        status,
        arrival,
    )


def _status_of(row: Sequence[Any]) -> MemoryStatus:
    state, successor, expires_at, branches, files = row
    source_files = SourceFiles.model_validate_json(files) if files else None
    return MemoryStatus(state, successor, expires_at, tuple(branches or ()), source_files)


def status_row(status: MemoryStatus) -> tuple[object, ...]:
    files = status.source_files
    return *status[:3], status.branches or None, files.model_dump_json() if files else None


def in_scope(scope: ListScope, value: QueryValues) -> str:
    match scope:
        case "current":
            return f"{UNRETIRED} AND (m.expires_at > {value(timestamp('seconds'))}) IS NOT FALSE"
        case "expired":
            return f"{UNRETIRED} AND m.expires_at <= {value(timestamp('seconds'))}"
        case "unretired":
            return UNRETIRED
        case "retired":
            return "m.state <> 'current'"
        case "pruned":
            return "m.state <> 'current' AND m.state = 'pruned'"


def offered(wanted: MemoryFilter | None, branch: str | None, value: QueryValues) -> str:
    """The SQL form of `MemoryStatus.is_offered`, with the filter."""
    scope = f" AND ({value(branch)} = ANY(m.branches)) IS NOT FALSE" if branch else ""
    return in_scope("current", value) + scope + (admitted(wanted, value) if wanted else "")


def admitted(wanted: MemoryFilter, value: QueryValues) -> str:
    """The filter as SQL, to be appended to another condition."""
    given = {
        "m.category = {}": wanted.category,
        "m.source = {}": wanted.source,
        "m.created_at >= {}": wanted.since,
        "m.created_at < {}": wanted.until,
        "m.tags @> {}": wanted.tags,
        "m.arrival IN (SELECT arrival FROM space.mentions WHERE entity = {})": wanted.entity
        and digest(wanted.entity),
    }
    return "".join(f" AND {test.format(value(each))}" for test, each in given.items() if each)
