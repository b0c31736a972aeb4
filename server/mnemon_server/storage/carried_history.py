"""What imports need from journals: which records were removed here, and a Pack's history."""

import json
import sqlite3
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import NamedTuple

from mnemon_protocol.base import Tier
from mnemon_server.storage.journal import (
    ADD_CHANGE,
    ADD_OPERATION,
    CHANGE_COLUMNS,
    OPERATION_COLUMNS,
)

IMPORTED = "imported"
DROPPED = "dropped"
"""The action for a record that was removed because a replacing Pack lacked it."""


class Removals(NamedTuple):
    deliberate: set[str]
    """The records that someone removed, corrected, moved or erased. No merge restores them."""
    erased: set[str]
    """The erased records, which even a replacing import does not restore."""


def removals(db: sqlite3.Connection | None) -> Removals:
    """The records removed on purpose, not merely absent or removed by an import or its undo."""
    found = Removals(set(), set())
    query = (
        "SELECT subject, operation_id, action, after IS NULL, erased FROM mnemon_server_changes"
        " ORDER BY subject, seq"
    )
    for subject, rows in groupby(db.execute(query) if db else (), key=lambda row: row[0]):
        steps = list(rows)
        *_, action, is_absent, is_erased = steps[-1]
        if action == "undone":
            done = [step for step in steps if step[2] != "undone"] or steps
            action = next(step[2] for step in done if step[1] == done[-1][1])
        if is_erased:
            found.erased.add(subject)
        if is_erased or (is_absent and action not in (IMPORTED, DROPPED)):
            found.deliberate.add(subject)
    return found


def subjects(db: sqlite3.Connection) -> set[str]:
    return {row[0] for row in db.execute("SELECT DISTINCT subject FROM mnemon_server_changes")}


def checked_states(db: sqlite3.Connection, tier: Tier) -> Iterator[str]:
    """Yield the states in a Pack's journal. Raises `ValueError` at a malformed row."""
    for row in db.execute(f"SELECT {OPERATION_COLUMNS} FROM mnemon_server_operations"):
        _expect(row, [str] * 4 + [str | None] * 3)
    for row in db.execute(f"SELECT {CHANGE_COLUMNS} FROM mnemon_server_changes"):
        _expect(row, [str, str, int, int, str, str, str, str | None, str | None])
        if row[1] != tier:
            raise ValueError("its history is of another tier")
        yield from (state for state in row[-2:] if state is not None)


def _expect(row: tuple[object, ...], types: list[object]) -> None:
    if not all(map(isinstance, row, types)):  # type: ignore[arg-type]
        raise ValueError("a row of its history is malformed")


def copy_steps(source: sqlite3.Connection, db: sqlite3.Connection, wanted: Iterable[str]) -> None:
    """Copy the steps of the `wanted` subjects that `db` lacks, in the caller's transaction."""
    theirs = "FROM mnemon_server_changes WHERE subject IN (SELECT value FROM json_each(?))"
    given = [json.dumps(list(wanted))]
    known = set(db.execute(f"SELECT operation_id, subject {theirs}", given))
    steps = source.execute(f"SELECT {CHANGE_COLUMNS} {theirs} ORDER BY seq", given)
    db.executemany(ADD_CHANGE, (row for row in steps if (row[0], row[4]) not in known))
    operations = f"FROM mnemon_server_operations WHERE id IN (SELECT operation_id {theirs})"
    db.executemany(ADD_OPERATION, source.execute(f"SELECT {OPERATION_COLUMNS} {operations}", given))
