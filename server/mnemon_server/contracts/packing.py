"""What Packs ask of each tier. A Pack's payload is laid out as a root, and is read as one."""

import sqlite3
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal, Protocol

from mnemon_protocol.base import Problem
from mnemon_server.contracts.operations import Operation
from mnemon_server.contracts.store import Environment
from mnemon_server.merge.policies import PACK_MERGE, PACK_REPLACE, Policy
from mnemon_server.storage.root import Root

Outcome = Literal["added", "skipped", "copied", "updated", "removed"]
Kind = Literal["entries", "documents", "spaces", "memories", "links"]

MALFORMED = (ValueError, TypeError, LookupError, RecursionError, sqlite3.DatabaseError)
"""The errors that reading someone else's file may raise."""


@dataclass
class Draft:
    """A payload that is being written."""

    root: Root
    complete: bool
    """False for dsh-mnemon's format, which has no place for files of our own."""
    copy_database: Callable[[Path, Path], None]
    """Takes a snapshot of a database now, and copies it once the locks are released."""
    problems: list[Problem] = field(default_factory=list)


@dataclass
class IncomingPack:
    """A checked payload that is being imported, with counts of the outcomes."""

    root: Root
    exported_at: str
    complete: bool
    replacing: bool
    dry_run: bool
    operation: Operation
    screen: Callable[[Sequence[str]], None]
    """Screens incoming text. It was stored before, so a secret in it is reported, not refused."""
    counts: defaultdict[Outcome, Counter[Kind]] = field(
        default_factory=lambda: defaultdict(Counter)
    )
    archived: list[str] = field(default_factory=list)

    @property
    def policy(self) -> Policy:
        return PACK_REPLACE if self.replacing else PACK_MERGE

    def report(self, done: int, total: int, step: str) -> None:
        self.operation.control.progress(done, total, step)


def on_payload(environment: Environment, root: Root, *, writable: bool = True) -> Environment:
    settings = environment.settings.model_copy(update={"write_enabled": writable})
    return replace(environment, settings=settings, root=root, user_root=root)


class Packing(Protocol):
    """Exports and imports one tier of one root."""

    def export(self, draft: Draft) -> int:
        """Write the tier and return its number of items. Every lock is held, unless read-only."""

    def check(self, packed: Root) -> int:
        """Returns the number of items, or raises one of `MALFORMED` or a `DomainError`."""

    def damaged(self) -> list[Path]:
        """The damaged files that must be moved aside before the tier can be replaced."""

    def take_in(self, incoming: IncomingPack) -> None:
        """Import under the Pack lock. Every change is journalled, so that one undo reverts all."""

    def erase(self, texts: Sequence[str], operation: Operation) -> bool:
        """Erase `texts`, current or retired, from an unpacked backup. True if any was there."""
