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
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple, Protocol, runtime_checkable

from mnemon_protocol.base import Params, Problem, holds_on
from mnemon_protocol.errors import NotFound
from mnemon_protocol.history import HistoryItem, ListHistoryParams
from mnemon_protocol.memories import MemoryFilter, RememberParams, State, Stored
from mnemon_server.contracts.operations import Operation
from mnemon_server.storage.journal import JournalRow, Reversal, Step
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
"""A place in the order of a listing: `created_at`, then `arrival`."""


class MemoryState(NamedTuple):
    """All that can change about a memory. Its text never does, and its labels only gain tags."""

    state: State = "current"
    superseded_by: str | None = None
    expires_at: str | None = None
    branches: tuple[str, ...] = ()
    source_files: SourceFiles | None = None

    def is_expired(self, now: str) -> bool:
        return self.expires_at is not None and self.expires_at <= now

    def rests_on(self, file: Path) -> bool:
        """By its name alone. The open checkout tells whether it is the very file."""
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
    standing: MemoryState = MemoryState()  # noqa: RUF009 - immutable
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
        """Worked out from the two memories, by us or by the Go program, rather than asked for."""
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
    """From this process's embedder, if the driver has it. It tells which results are alike."""


class Driver(Protocol):
    """One space. Safe to call from several threads; opening one does no I/O."""

    def search(self, search: Search) -> list[Match]:
        """Best first. What the search does not want is dropped afterwards, so a driver that can
        should leave it out before it cuts to the limit."""

    def count(self) -> int | None:
        """Asked on every turn, so it must be quick: a remote driver gives its last known figure,
        or None."""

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
        """All of them, or an error: a space that was found before and is missing now is dropped.
        It is also the test of new settings, which are saved only if it returns."""


@runtime_checkable
class Hosting(Protocol):
    """A Provider that makes and finds the stores behind its spaces."""

    def discover(self) -> list[str]:
        """The ids of the stores that exist. The native Provider is asked on every request."""

    def create(self, space_id: str) -> None: ...

    def set_aside(self, space_id: str, key: str) -> None:
        """Keep a deleted space's store under `key`. Its driver has been closed."""

    def bring_back(self, space_id: str, key: str) -> None:
        """Does nothing if there is no such key."""

    def keys_set_aside(self) -> list[str]: ...

    def open_set_aside(self, key: str) -> "Ledger":
        """An erasure must reach deleted spaces too."""


@runtime_checkable
class FileHosting(Hosting, Protocol):
    """A host whose stores are files in the root, which a Pack carries whole."""

    def announce(self, space_id: str) -> None:
        """Until it is created, a store that does not exist reads as empty instead of missing."""

    def path_of(self, space_id: str) -> Path: ...

    def folder_set_aside(self, key: str) -> Path: ...

    def vet(self, space_id: str) -> None:
        """Make a store that came in a Pack safe to use, or raise `ValueError`."""

    def current_texts(self, space_id: str) -> Iterable[list[str]]:
        """In batches, those of malformed records too."""

    def link_count(self, space_id: str) -> int: ...

    def last_arrival(self, space_id: str) -> int: ...


@runtime_checkable
class Naming(Protocol):
    """A host whose spaces other people discover, and so must know what they are called."""

    def name(self, space_id: str, name: str, description: str) -> None: ...


@runtime_checkable
class Remembering(Protocol):
    """A service that takes text on its own terms. It may rewrite it, or answer `queued`."""

    def remember(self, params: RememberParams) -> Stored: ...


@runtime_checkable
class ExactRemembering(Protocol):
    """A service that proves each write, so that it may take what other tiers archive."""

    def remember_exactly(self, items: Sequence[RememberParams]) -> Iterable[Stored]:
        """For each, once it is safe: `stored` if this call made the text and it was read back
        equal, or `skipped` if it was there before. Anything else is `OutcomeUnknown`."""

    def forget(self, memory_id: str) -> None: ...


@runtime_checkable
class Forgetting(Protocol):
    def forget(self, memory_id: str) -> None:
        """Raises `NotFound` for an unknown id."""


def no_such_memory(memory_id: str) -> NotFound:
    return NotFound(f"This space has no memory {memory_id}.", id=memory_id)


Shelf = Literal["current", "expired", "retired", "pruned", "unretired"]
"""Which memories a listing covers. `unretired` is the current and the expired together."""


class Page(NamedTuple):
    records: list[Record]
    total: int


@runtime_checkable
class Browsing(Protocol):
    def browse(
        self, wanted: MemoryFilter, shelf: Shelf, before: Position | None, limit: int
    ) -> Page:
        """Newest first. The total counts every match, whatever `before` and `limit` are."""


@runtime_checkable
class Archive(Driver, Browsing, Protocol):
    """A read-only space that another tier fills. Its memories can only be taken out."""

    def get(self, memory_id: str) -> Record | None: ...

    def recognises(self, memory_id: str) -> bool:
        """Whether an id has the shape of its own."""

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
    """A service that works out links and entities by itself, and takes none from us."""

    def neighbours(self, memory_id: str, depth: int, type: str | None) -> list[Neighbour]:
        """Nearest first. Raises `NotFound` for an unknown id."""

    def edges(self, ids: Sequence[str], type: str | None = None) -> list[Edge]:
        """At least the links among these memories."""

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


@runtime_checkable
class Comparing(Protocol):
    def counterpart(
        self, text: str, branch: str | None, *, may_embed: bool, may_wait: bool
    ) -> Match | None:
        """The other memory that is nearest to `text` in meaning, if `text` is its nearest too.

        The score is their cosine. Without `may_embed`, only a text that the space holds has one.
        Without `may_wait`, a model that is still loading is not waited for.
        """


@runtime_checkable
class Indexing(Protocol):
    """A driver that embeds in this process."""

    def warm_up(self) -> None: ...

    def pending_vectors(self) -> int: ...


@runtime_checkable
class BulkWriting(Protocol):
    def in_bulk(self) -> AbstractContextManager[None]:
        """Around many transactions, so that what follows each can wait for the last."""


@runtime_checkable
class Scrubbing(Protocol):
    def remove_traces(self, operation: Operation) -> None:
        """Rid its files of erased text, as it does after each erasure that is not cut short."""


class Reading(Protocol):
    """Lookups in a ledger, inside a transaction or outside."""

    def get(self, ids: Sequence[str]) -> dict[str, Record]:
        """Those that exist, retired ones too."""

    def at(self, arrivals: Sequence[int]) -> dict[int, Record]: ...

    def after(self, arrival: int, limit: int) -> list[Record]:
        """In the order of arrival, retired ones too."""

    def every_erased(self) -> list[str]: ...

    def erased(self, ids: Sequence[str]) -> list[str]:
        """Those of `ids` that were erased here. No copy may bring them back."""

    def holding(self, texts: Sequence[str]) -> list[Record]:
        """The records, retired ones too, whose content is exactly one of `texts`."""

    def edges(self, ids: Sequence[str], type: str | None = None) -> list[Edge]:
        """The links from or to these memories, strongest first."""

    def every_edge_from(self, ids: Sequence[str]) -> list[Edge]:
        """The dormant ones too."""

    def edge(self, source_id: str, target_id: str, type: str) -> Edge | None:
        """Also if it lies dormant because one of its ends is retired."""

    def corrected_by(self, memory_id: str) -> list[Record]: ...

    def resting_on(self, file: Path) -> list[Record]:
        """The unretired memories whose `SourceFiles` hold a file of that name."""

    def preceding(self, created_at: str, limit: int) -> dict[str, str]:
        """The latest unretired texts that were created no later than that, by id."""

    def mentioning(self, entity: str, limit: int) -> list[str]:
        """The ids of the unretired memories that most recently arrived with this entity."""

    def history(self, query: ListHistoryParams) -> list[HistoryItem]: ...

    def reversal(self, operation_ids: Sequence[str]) -> Reversal | None: ...

    def journal_after(self, seq: int, limit: int) -> dict[int, JournalRow]:
        """The journal, oldest first."""

    def journal_of(self, subjects: Sequence[str]) -> list[JournalRow]: ...


class Editing(Reading, Protocol):
    """One transaction: all of it reaches the disk, or none."""

    def add(self, records: Sequence[Record]) -> None:
        """Retired ones too."""

    def restate(self, memory_id: str, standing: MemoryState) -> None:
        """A retired memory's links lie dormant until it is current again."""

    def link(self, edges: Sequence[Edge]) -> None:
        """Each replaces any link with the same ends and type."""

    def unlink(self, source_id: str, target_id: str, type: str) -> None: ...

    def erase(self, records: Sequence[Record]) -> None:
        """Leave of these memories and their links only the ids, in the journal too."""

    def journal(self, steps: Sequence[Step]) -> None:
        """The subject of a link's step holds the ids of both its ends."""

    def adopt(self, rows: Sequence[JournalRow]) -> None:
        """Take over the history that another ledger has of these memories."""


@runtime_checkable
class Tagging(Protocol):
    """A transaction that can change tags. Without it, a text that is stored again gains none."""

    def retag(self, record: Record, tags: Sequence[str]) -> None: ...


@runtime_checkable
class Keeping(Protocol):
    """A transaction in a store that another program prunes."""

    def keep(self, records: Sequence[Record]) -> None:
        """Make these as safe from it as the memories that `add` stores."""


@runtime_checkable
class Ledger(Driver, Browsing, Protocol):
    """Exact, transactional records with a journal: everything that a native space does."""

    def count(self) -> int: ...

    def reading(self) -> AbstractContextManager[Reading]: ...

    def editing(self, operation: Operation) -> AbstractContextManager[Editing]: ...

    def resembling(self, text: str, limit: int, branch: str | None) -> dict[str, str]:
        """The offered texts that share most words with `text`, by id. Runs on every write."""

    def entity_counts(self) -> Counter[str]:
        """How many current memories name each."""

    def watch(self) -> Callable[[], list[str] | None]:
        """As `Store.watch`, for this space."""


class FileReading(Reading, Protocol):
    def ends_from(self, ids: Sequence[str]) -> set[tuple[str, str, str]]:
        """Of `every_edge_from`, and far quicker to read."""

    def subjects_like(self, pattern: str) -> list[str]:
        """Those of the journal that match a GLOB pattern."""


class FileEditing(Editing, Protocol):
    """Copies row for row from another store of the same `FileHosting`."""

    def copy_links(self, other: FileReading, source_ids: Sequence[str]) -> None: ...

    def copy_history(self, other: FileReading, subjects: Sequence[str]) -> None: ...


class FileLedger(Ledger, BulkWriting, Protocol):
    """A space of a `FileHosting`."""

    def reading(self) -> AbstractContextManager[FileReading]: ...
