"""Rows of `mnemon.db` as records and edges, whichever program wrote them."""

from collections.abc import Sequence
from functools import cache
from typing import Any

from pydantic_core import from_json, to_json

from mnemon_server.contracts.provider import Edge, MemoryStatus, Record
from mnemon_server.providers.native.schema import BRANCH_TAG, BRANCH_TAGGED, SchemaFeatures
from mnemon_server.storage.source_files import SourceFiles

AMONG = "IN (SELECT value FROM json_each(?))"
REPLACED_BY = "replaced by "
REPLACEMENTS = "FROM oplog WHERE operation IN ('diff-replace', 'import-replace')"


def _logged(operation: str) -> str:
    return f"id IN (SELECT insight_id FROM oplog WHERE operation = '{operation}')"


@cache
def state_column(layout: SchemaFeatures) -> str:
    """SQL for a row's state, inferred from the Go program's log if that deleted the row.

    The Go program replaces a memory that is merely similar to a new one. If the memory was ours,
    that counts as pruning, not as a correction.

    Its older releases prune without logging it. So a deletion also counts as pruning if the row was
    not immune, and the log reaches back that far and gives no other cause.
    """
    journalled = "EXISTS (SELECT 1 FROM mnemon_server_changes WHERE subject = insights.id)"
    is_ours = f"memory_id IS NOT NULL OR {journalled}" if layout.extended else "0"
    return f"""CASE
    WHEN deleted_at IS NULL THEN 'current'
    WHEN state <> 'current' THEN state
    WHEN {_logged("forget")} THEN 'forgotten'
    WHEN id IN (SELECT insight_id {REPLACEMENTS})
        THEN CASE WHEN {is_ours} THEN 'pruned' ELSE 'superseded' END
    WHEN {_logged("prune")} THEN 'pruned'
    WHEN importance >= 4 OR access_count >= 3 OR category = 'narrative' OR deleted_at < (
        SELECT created_at FROM oplog WHERE id > 1 AND id = (SELECT min(id) FROM oplog)
    ) THEN 'forgotten'
    ELSE 'pruned' END"""


# The Go program's newest releases mark a correction with an edge, and leave the old row undeleted.
_SUCCESSOR = f"""CASE
    WHEN deleted_at IS NULL THEN (
        SELECT source_id FROM edges WHERE target_id = insights.id AND edge_type = 'supersedes')
    WHEN state <> 'current' THEN superseded_by
    ELSE (SELECT substr(detail, {len(REPLACED_BY) + 1}) {REPLACEMENTS} AND insight_id = insights.id)
    END"""


@cache
def record_columns(layout: SchemaFeatures) -> str:
    return f"""id, content, created_at, category, importance, tags, entities, source,
    insights.rowid, {state_column(layout)}, {_SUCCESSOR}, expires_at, branches, source_files,
    memory_id IS NULL AND {BRANCH_TAGGED}"""


EDGE_COLUMNS = "source_id, target_id, edge_type, weight, metadata"

_PLAIN = MemoryStatus()
_PLAIN_ROW = ("current", None, None, None, None, 0)


def as_json(value: object) -> str:
    return to_json(value).decode()


def elements(column: str) -> str:
    return f"json_each(CASE WHEN json_valid({column}) THEN {column} END)"


def may_hold(column: str) -> str:
    """A quick SQL test before parsing: the JSON holds the text verbatim, or has an escape."""
    return f"(instr({column}, ?) OR instr({column}, '\\'))"


def _parsed(text: Any) -> object:
    try:
        return from_json(text)
    except (ValueError, TypeError):
        return None


def strings(text: Any) -> list[str]:
    found = _parsed(text) if text != "[]" else None
    return [each for each in found if isinstance(each, str)] if isinstance(found, list) else []


def record_of(row: Sequence[Any]) -> Record:
    memory_id, content, created_at, category, importance, tags, entities, source, arrival = row[:9]
    tags = strings(tags)
    status = _PLAIN if row[9:] == _PLAIN_ROW else _status_of(row[9:], tags)
    labels = tags, strings(entities)
    return Record(
        memory_id, content, created_at, category, importance, *labels, source, status, arrival
    )


def _status_of(row: Sequence[Any], tags: list[str]) -> MemoryStatus:
    state, successor, expires_at, branches, source_files, branch_tagged = row
    tagged = [tag.removeprefix(BRANCH_TAG) for tag in tags if tag.startswith(BRANCH_TAG)]
    return MemoryStatus(
        state,
        successor,
        expires_at,
        tuple(tagged if branch_tagged else strings(branches)),
        SourceFiles.model_validate_json(source_files) if source_files else None,
    )


def status_row(memory_id: str, status: MemoryStatus) -> tuple[str | None, ...]:
    state, successor, expires_at, branches, files = status
    scope = as_json(branches) if branches else None
    return (
        memory_id,
        state,
        successor,
        expires_at,
        scope,
        files.model_dump_json() if files else None,
    )


def edge_of(row: Sequence[Any]) -> Edge:
    source_id, target_id, edge_type, weight, metadata = row
    found = _parsed(metadata)
    pairs = found.items() if isinstance(found, dict) else ()
    details = {key: value for key, value in pairs if isinstance(value, str)}
    sound = isinstance(weight, float) and 0 <= weight <= 1
    return Edge(source_id, target_id, edge_type, weight if sound else 1.0, details)
