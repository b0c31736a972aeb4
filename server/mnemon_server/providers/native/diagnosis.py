"""What is wrong with a `mnemon.db`, and what to do about it."""

import sqlite3
from collections.abc import Iterator
from pathlib import Path

from mnemon_protocol.base import Problem
from mnemon_server.providers.native.schema import MOST_BEFORE_PRUNING
from mnemon_server.providers.native.space_cache import CachedCounts
from mnemon_server.storage.database import cache_size

_MOST_NAMED = 5
_CHECK_CACHE_KIB = 65_536

_TIME = "GLOB '[0-9][0-9][0-9][0-9]-[0-9][0-9]-[0-9][0-9]T*'"
# Rows that we can read, but that make a command of the Go program fail for the whole store.
_UNREADABLE_BY_GO = {
    "insights": f"deleted_at IS NULL AND (access_count IS NULL OR NOT updated_at {_TIME})",
    "edges": f"metadata IS NULL OR NOT created_at {_TIME}",
    "oplog": "insight_id IS NULL OR detail IS NULL",
}


def of_rows(counts: CachedCounts, path: str) -> Iterator[Problem]:
    for memory_id in counts.malformed[:_MOST_NAMED]:
        yield Problem(
            kind="malformedRow",
            message=f"Memory {memory_id} has a malformed column and is skipped (such rows in all: "
            f"{len(counts.malformed)}). Repair it in the table `insights` of {path}.",
            id=memory_id,
        )


def of_store(counts: CachedCounts, path: str, pruned: int) -> Iterator[Problem]:
    yield from of_rows(counts, path)
    if pruned:
        yield Problem(
            kind="pruned",
            message=f"The Go mnemon pruned {pruned} of this space's memories, or replaced them "
            "with similar ones. memories.review shows them; memories.restore brings them back, "
            "and forget settles one.",
        )
    if counts.version.layout.is_newer:
        yield Problem(
            kind="unsupported",
            message=f"{path} was written by a newer mnemon-server, so it cannot be changed, and "
            "its expiries and branch scopes are not applied. Upgrade this one.",
        )


def of_crowding(counts: CachedCounts, space_id: str) -> Problem:
    return Problem(
        kind="pruning",
        message=f"The Go mnemon is pruning this store: above {MOST_BEFORE_PRUNING:,} memories it "
        f"deletes up to ten of its own at each write, and there are {counts.memories:,}. Give this "
        "server a space of its own, and leave the Go mnemon an empty store: `mnemon-server spaces "
        f"create Mine --inactive`, `mnemon-server spaces move {space_id} --to ID` with the id that "
        f"it prints, and `mnemon-server spaces delete {space_id}`. To go on sharing, set "
        "MNEMON_MAX_INSIGHTS=0 for the Go mnemon (0.2.7 or newer).",
    )


def of_replacement(path: str, note: Path) -> Problem:
    return Problem(
        kind="replaced",
        message=f"{path} is not the store that this server wrote to: it was replaced, or was "
        "deleted and made anew by another program. Put the file back, or import a Pack that has "
        f"the space. If the change was meant, delete {note}.",
    )


def of_every_page(db: sqlite3.Connection, path: str) -> Iterator[Problem]:
    # The check looks each row up in each index, which in a large store thrashes the usual cache.
    with cache_size(db, _CHECK_CACHE_KIB):
        (verdict,) = db.execute("PRAGMA integrity_check(1)").fetchone()
    if verdict != "ok":
        yield Problem(
            kind="damaged",
            message=f"{path} is damaged ({' '.join(verdict.split())}). It is kept as it is. "
            "Restore it from a backup, or merge the space into a new one to save what can be read.",
        )
        return
    for table, condition in _UNREADABLE_BY_GO.items():
        (count,) = db.execute(f"SELECT count(*) FROM {table} WHERE {condition}").fetchone()
        if count:
            yield Problem(
                kind="malformedRow",
                message=f"In the table `{table}` of {path}, {count} rows have a NULL or a bad time "
                "that stops the Go mnemon. This server reads them; repair them if you use both.",
            )
