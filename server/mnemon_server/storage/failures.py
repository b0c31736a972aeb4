"""Turns disk failures into refusals, or into problems if the request can go on."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager

from mnemon_protocol.base import Problem, Tier
from mnemon_protocol.errors import Busy, Damaged, DomainError, StorageFailed
from mnemon_server.storage.database import is_busy, is_damage

FAILURES = (DomainError, OSError, sqlite3.Error)
"""All that using a store may raise. Anything else is a bug, or a malformed request."""


@contextmanager
def reporting_failure(
    problems: list[Problem],
    tier: Tier | None,
    outcome: str = "",
    *,
    space_id: str | None = None,
    unless: bool = False,
) -> Iterator[None]:
    """Add a failure in the block to `problems`, prefixed by `outcome`. With `unless`, raise it."""
    try:
        yield
    except FAILURES as error:
        if unless:
            raise
        refusal = error if isinstance(error, DomainError) else storage_refusal(error)
        refusal = refusal or StorageFailed(f"A database could not be used ({error}).")
        problems.append(Problem.of(refusal, outcome, tier=tier, space_id=space_id))


def storage_refusal(error: OSError | sqlite3.Error) -> DomainError | None:
    """The refusal for a disk failure. None for an SQL error, which is a bug of ours."""
    advice = "Check the free space and permissions of the storage root, then try again."
    if isinstance(error, OSError):
        return StorageFailed(f"{error}. {advice}")
    if is_busy(error):
        return Busy("Another program kept a database locked for too long. Try again.")
    if is_damage(error):
        return Damaged(f"A database is damaged ({error}). Run `mnemon-server doctor`.")
    failures = ("SQLITE_FULL", "SQLITE_IOERR", "SQLITE_READONLY", "SQLITE_CANTOPEN", "SQLITE_PERM")
    if getattr(error, "sqlite_errorname", "").startswith(failures):
        return StorageFailed(f"A database could not be used ({error}). {advice}")
    return None
