"""What holds the memories of a space: a file, a database server or someone's service.

A Provider's entry point, in the group `mnemon_server.providers`, names a callable that takes the
`Environment` and returns a `Provider`. Its attribute `about` describes it; if that declares a
`config`, the callable takes those settings too, and is off until they are saved. A Provider opens
a `Driver` for each space. A driver needs three methods; every further ability is a Protocol of its
own, and a space's capabilities are exactly the ones that its driver implements. A failure is raised
as a `DomainError`, which never quotes a secret.

Drivers store and fetch. Duplicates, corrections, conflicts, staleness, links and undo are decided
above them, alike for all.
"""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple, Protocol, runtime_checkable

from mnemon_protocol.base import Params, Problem, holds_on
from mnemon_protocol.errors import NotFound
from mnemon_protocol.memories import MemoryFilter, RememberParams, State, Stored
from mnemon_server.contracts.operations import Operation
from mnemon_server.storage.source_files import SourceFiles

PROVIDERS = "mnemon_server.providers"


class About(NamedTuple):
    """What `providers.list` says of a Provider. Forms are drawn from the two models, so they are
    flat, and their fields are text, numbers, flags or `Literal`s with a title and a description."""

    title: str
    description: str
    driver: type | None = None
    """The class of its drivers, from which its capabilities follow."""
    config: type[Params] | None = None
    """The service's settings. A field of the type `SecretStr` is never shown."""
    connection: type[Params] | None = None
    """A space's own settings, which hold no secret."""


Position = tuple[str, int]
"""A record's sort key in a listing: `created_at`, then `arrival`."""


class MemoryStatus(NamedTuple):
    """The changeable part of a memory. Its text never changes, and its labels only gain tags."""

    state: State = "current"
    superseded_by: str | None = None
    expires_at: str | None = None
    branches: tuple[str, ...] = ()
    source_files: SourceFiles | None = None

    def is_expired(self, now: str) -> bool:
        return self.expires_at is not None and self.expires_at <= now

    def cites(self, file: Path) -> bool:
        """Whether it cites a file of that name. Only the checkout knows if it is that file."""
        return self.source_files is not None and self.source_files.has_name(file.name)

    def is_offered(self, now: str, branch: str | None) -> bool:
        """Whether recall may return it."""
        retired = self.state != "current" or self.superseded_by
        return holds_on(branch, self.branches) and not (retired or self.is_expired(now))


@dataclass(slots=True)
class Record:
    """A memory as its Provider keeps it."""

    id: str
    content: str
    created_at: str
    category: str = "general"
    importance: int = 3
    tags: list[str] = field(default_factory=list)
    entities: list[str] = field(default_factory=list)
    source: str = "external"
    status: MemoryStatus = MemoryStatus()  # noqa: RUF009 - immutable
    arrival: int = 0
    """Orders the records of one space that have the same `created_at`."""

    @property
    def position(self) -> Position:
        return self.created_at, self.arrival


class Edge(NamedTuple):
    source_id: str
    target_id: str
    type: str
    weight: float
    details: Mapping[str, str]
    """Why the link exists. `reason` is a person's or a model's own account."""

    @property
    def is_automatic(self) -> bool:
        """Whether we or the Go program derived this link, rather than a caller asking for it."""
        maker = self.details.get("created_by")
        return maker == "auto" or not (maker or "reason" in self.details or not self.details)


@dataclass(frozen=True)
class Search:
    text: str
    limit: int
    mode: Literal["smart", "keyword", "basic"] = "smart"
    filter: MemoryFilter | None = None
    branch: str | None = None
    """Memories that are limited to other git branches are not wanted."""
    explain: bool = False


class Match(NamedTuple):
    record: Record
    score: float | None
    """Relevance from 0 to 1; None if the service has no such scale."""
    explain: dict[str, float] | None = None
    vector: object = None
    """From this process's embedder, if the driver has it. Used to find similar results."""


class Driver(Protocol):
    """One space. Safe to call from several threads; opening one does no I/O."""

    def search(self, search: Search) -> list[Match]:
        """The matches, best first.

        Memories that the search excludes are dropped afterwards. A driver should leave them out
        before it applies the limit, if it can.
        """

    def count(self) -> int | None:
        """The number of memories, or None if it is unknown.

        It is asked on every turn, so it must be quick: a remote driver gives its last known figure.
        """

    def close(self) -> None: ...


class Provider(Protocol):
    def open(self, space_id: str, connection: Mapping[str, object]) -> Driver:
        """`connection` holds the space's own settings. When they change it is opened anew."""

    def close(self) -> None: ...


class Namespace(NamedTuple):
    """A part of a service that makes one space."""

    external_id: str
    name: str
    description: str = ""
    connection: Mapping[str, object] = {}
    space_id: str | None = None
    """For a service that knows spaces by their ids. By default the id is derived."""


@runtime_checkable
class Discovering(Protocol):
    def namespaces(self) -> list[Namespace]:
        """List every namespace or raise, since the space of one that is left out is dropped.

        This also tests new settings, which are saved only if it returns.
        """


@runtime_checkable
class Remembering(Protocol):
    """A service that decides how to store a text. It may rewrite it, or answer `queued`."""

    def remember(self, params: RememberParams) -> Stored: ...


@runtime_checkable
class ExactRemembering(Protocol):
    """A service that verifies each write, so that other tiers may archive into it."""

    def remember_exactly(self, items: Sequence[RememberParams]) -> Iterable[Stored]:
        """Yield each item's result once it is safely stored.

        The action is `stored` if this call wrote the text and read it back equal, or `skipped` if
        it was there before. Anything else raises `OutcomeUnknown`.
        """

    def forget(self, memory_id: str) -> None: ...


@runtime_checkable
class Forgetting(Protocol):
    def forget(self, memory_id: str) -> None:
        """Raises `NotFound` for an unknown id."""


def no_such_memory(memory_id: str) -> NotFound:
    return NotFound(f"This space has no memory {memory_id}.", id=memory_id)


ListScope = Literal["current", "expired", "retired", "pruned", "unretired"]
"""Which memories a listing covers. `unretired` is the current and the expired together."""


class Page(NamedTuple):
    records: list[Record]
    total: int


@runtime_checkable
class Browsing(Protocol):
    def browse(
        self, wanted: MemoryFilter, scope: ListScope, before: Position | None, limit: int
    ) -> Page:
        """Newest first. The total counts every match, whatever `before` and `limit` are."""


@runtime_checkable
class Archive(Driver, Browsing, Protocol):
    """A read-only space that another tier fills. Its memories can be removed, but not edited."""

    def get(self, memory_id: str) -> Record | None: ...

    def recognises(self, memory_id: str) -> bool:
        """Whether `memory_id` has the format of this archive's ids."""

    def resembling(self, text: str, branch: str | None) -> list[Record]:
        """The offered memories that share most words with `text`."""

    def remove(self, memory_id: str, operation: Operation, *, erase: bool) -> None:
        """Raises `NotFound` for an unknown id."""


class Neighbour(NamedTuple):
    record: Record
    depth: int
    via: str


@runtime_checkable
class Relating(Protocol):
    """A service that derives links and entities by itself, and accepts none from us."""

    def neighbours(self, memory_id: str, depth: int, type: str | None) -> list[Neighbour]:
        """Nearest first. Raises `NotFound` for an unknown id."""

    def edges(self, ids: Sequence[str], type: str | None = None) -> list[Edge]:
        """The links among these memories. It may return others too."""

    def entity_counts(self) -> Counter[str]: ...


@runtime_checkable
class Probing(Protocol):
    def probe(self) -> None:
        """Make one cheap read of the space, for `providers.test`, and raise if it fails."""


@runtime_checkable
class Diagnosing(Protocol):
    def problems(self, *, thorough: bool) -> list[Problem]:
        """Quick for `status`; `thorough` reads everything, for `doctor`."""

    def skipped(self) -> list[Problem]:
        """The records that reads leave out because they are malformed. Asked on every recall."""
