"""What the host gives the store of each tier, and what it asks of all three alike."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from typing import TYPE_CHECKING, Protocol

from mnemon_protocol.base import Problem
from mnemon_protocol.history import HistoryItem, ListHistoryParams
from mnemon_protocol.settings import Settings
from mnemon_server.contracts.operations import Operation
from mnemon_server.storage.checkout import Checkout
from mnemon_server.storage.root import Root
from mnemon_server.storage.workspace import Workspace

if TYPE_CHECKING:
    from mnemon_server.search.embedding import Embedding


class RemoteChangeCounter:
    """Counts the changes that touch no file, such as another machine's write to a shared space."""

    def __init__(self) -> None:
        self.count = 0

    def add(self) -> None:
        self.count += 1


@dataclass(frozen=True)
class Environment:
    """Fixed for a store's life: new settings make new stores."""

    settings: Settings
    root: Root
    user_root: Root
    """Where the `user` entries of Runtime memory live; usually `root` itself."""
    checkout: Checkout
    embedding: "Embedding"
    remote_changes: RemoteChangeCounter = field(default_factory=RemoteChangeCounter, compare=False)

    @property
    def workspace(self) -> Workspace | None:
        return self.checkout.workspace

    @property
    def writable(self) -> bool:
        return self.settings.write_enabled

    def branch(self) -> str | None:
        return self.workspace.branch() if self.workspace else None


class Presence(IntEnum):
    """Whether a store has a record. One that was moved is retired here and current elsewhere."""

    ABSENT = 0
    RETIRED = 1
    CURRENT = 2


@dataclass(frozen=True)
class UndoPlan:
    """One store's share of an undo, already checked. `apply` checks again as it commits."""

    written_ns: int
    """When the changes were made.

    Plans run latest first, so moved text is restored before its copy is removed, and a crash in
    between loses nothing.
    """
    apply: Callable[[Operation], None]


class Store(Protocol):
    """Safe to call from several threads. Building one touches no file."""

    def problems(self, *, thorough: bool = False) -> list[Problem]:
        """Never raises or writes. Quick for `status`; `thorough` reads everything, for `doctor`."""

    def pending_vectors(self) -> int: ...

    def history(self, query: ListHistoryParams) -> list[HistoryItem]:
        """The newest matches, more than `query.limit` of them if there are that many."""

    def plan_undo(self, operation_ids: Sequence[str]) -> list[UndoPlan]:
        """Raises `Conflict` if a later change is in the way."""

    def erase_copies(self, texts: Sequence[str], operation: Operation) -> None:
        """Erase the retired copies (forgotten, archived, in history) of text erased elsewhere."""

    def erase_traces(self, operation: Operation) -> None:
        """Remove the text that an interrupted erasure left in logs, free pages and indexes."""

    def watch(self) -> Callable[[], list[str] | None]:
        """Return a function that gives the ids which any process changed since its last call.

        It gives None if nothing changed. The host calls it when a file of the tier is touched, and
        when `Environment.remote_changes` goes up.
        """

    def close(self) -> None: ...
