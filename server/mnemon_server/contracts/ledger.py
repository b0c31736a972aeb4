"""A space that keeps exact records with their history, as native and PostgreSQL spaces do."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Protocol, runtime_checkable

from mnemon_protocol.history import HistoryItem, ListHistoryParams
from mnemon_protocol.memories import MemoryFilter
from mnemon_server.contracts.operations import Operation
from mnemon_server.contracts.provider import (
    Browsing,
    Driver,
    Edge,
    ListScope,
    Match,
    MemoryStatus,
    Page,
    Position,
    Record,
)
from mnemon_server.storage.journal import JournalRow, Reversal, Step


@runtime_checkable
class Hosting(Protocol):
    """A Provider that creates and finds the stores behind its spaces."""

    def discover(self) -> list[str]:
        """The ids of the stores that exist. The native Provider is asked on every request."""

    def create(self, space_id: str) -> None: ...

    def set_aside(self, space_id: str, key: str) -> None:
        """Keep a deleted space's store under `key`. Its driver has been closed."""

    def bring_back(self, space_id: str, key: str) -> None:
        """Restore the store that was set aside under `key`, if there is one."""

    def keys_set_aside(self) -> list[str]: ...

    def open_set_aside(self, key: str) -> "Ledger":
        """Open a deleted space's store, which an erasure must reach too."""


@runtime_checkable
class FileHosting(Hosting, Protocol):
    """A `Hosting` Provider whose stores are files in the root, which a Pack carries whole."""

    def announce(self, space_id: str) -> None:
        """Make this space read as empty instead of missing until its store is created."""

    def path_of(self, space_id: str) -> Path: ...

    def folder_set_aside(self, key: str) -> Path: ...

    def vet(self, space_id: str) -> None:
        """Make a store that came in a Pack safe to use, or raise `ValueError`."""

    def current_texts(self, space_id: str) -> Iterable[list[str]]:
        """The texts of the current records in batches, including those of malformed records."""

    def link_count(self, space_id: str) -> int: ...

    def last_arrival(self, space_id: str) -> int: ...


@runtime_checkable
class Naming(Protocol):
    """A Provider that stores each space's name, so that others who discover it can see it."""

    def name(self, space_id: str, name: str, description: str) -> None: ...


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
        """Wraps many transactions, so that their follow-up work runs once, after the last."""


def in_bulk(ledger: object) -> AbstractContextManager[None]:
    return ledger.in_bulk() if isinstance(ledger, BulkWriting) else nullcontext()


@runtime_checkable
class TextBrowsing(Protocol):
    def browse_holding(
        self,
        words: Sequence[str],
        wanted: MemoryFilter,
        scope: ListScope,
        before: Position | None,
        limit: int | None,
    ) -> Page:
        """As `browse`, of the memories whose case-folded text holds all of `words`."""


@runtime_checkable
class Scrubbing(Protocol):
    def remove_traces(self, operation: Operation) -> None:
        """Remove erased text from the files. An erasure does this itself unless interrupted."""


class Reading(Protocol):
    """Lookups in a ledger, inside a transaction or outside."""

    def get(self, ids: Sequence[str]) -> dict[str, Record]:
        """The records with these ids, including retired ones. Unknown ids are left out."""

    def at(self, arrivals: Sequence[int]) -> dict[int, Record]: ...

    def after(self, arrival: int, limit: int) -> list[Record]:
        """The records that came after `arrival`, in order, including retired ones."""

    def every_erased(self) -> list[str]: ...

    def erased(self, ids: Sequence[str]) -> list[str]:
        """The ids among these that were erased here. No copy may bring them back."""

    def holding(self, texts: Sequence[str]) -> list[Record]:
        """The records, retired ones too, whose content is exactly one of `texts`."""

    def edges(self, ids: Sequence[str], type: str | None = None) -> list[Edge]:
        """The links from or to these memories, strongest first."""

    def every_edge_from(self, ids: Sequence[str]) -> list[Edge]:
        """The links from these memories, including the dormant ones."""

    def edge(self, source_id: str, target_id: str, type: str) -> Edge | None:
        """The link, even if it is dormant because one of its ends is retired."""

    def corrected_by(self, memory_id: str) -> list[Record]: ...

    def citing(self, file: Path) -> list[Record]:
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
        """Store the records, whether current or retired."""

    def restate(self, memory_id: str, status: MemoryStatus) -> None:
        """Set a memory's status. A retired memory's links are dormant until it is current again."""

    def link(self, edges: Sequence[Edge]) -> None:
        """Add the links. Each replaces any link with the same ends and type."""

    def unlink(self, source_id: str, target_id: str, type: str) -> None: ...

    def erase(self, records: Sequence[Record]) -> None:
        """Erase these memories and their links, in the journal too. Only their ids remain."""

    def journal(self, steps: Sequence[Step]) -> None:
        """Record the steps. The subject of a link's step holds the ids of both its ends."""

    def adopt(self, rows: Sequence[JournalRow]) -> None:
        """Add journal rows from another ledger, so that copied memories keep their history."""


@runtime_checkable
class Tagging(Protocol):
    """A transaction that can change tags. Without it, storing a text again adds no tags."""

    def retag(self, record: Record, tags: Sequence[str]) -> None: ...


@runtime_checkable
class Keeping(Protocol):
    """A transaction in a store that another program prunes."""

    def keep(self, records: Sequence[Record]) -> None:
        """Protect these records from pruning, as `add` protects new ones."""


@runtime_checkable
class Ledger(Driver, Browsing, Protocol):
    """Exact, transactional records with a journal: everything that a native space does."""

    def count(self) -> int: ...

    def reading(self) -> AbstractContextManager[Reading]: ...

    def editing(self, operation: Operation) -> AbstractContextManager[Editing]: ...

    def resembling(self, text: str, limit: int, branch: str | None) -> dict[str, str]:
        """The offered texts that share most words with `text`, by id. Runs on every write."""

    def entity_counts(self) -> Counter[str]:
        """For each entity, how many current memories name it."""

    def watch(self) -> Callable[[], list[str] | None]:
        """As `Store.watch`, for this space."""


class FileReading(Reading, Protocol):
    def ends_from(self, ids: Sequence[str]) -> set[tuple[str, str, str]]:
        """The ends and type of each link in `every_edge_from`, which are far quicker to read."""

    def subjects_like(self, pattern: str) -> list[str]:
        """The journal's subjects that match a GLOB pattern."""

    def every_id(self) -> list[str]:
        """Every id in the order of arrival, including those of retired and malformed rows."""

    def position(self) -> list[int] | None:
        """A mark for `changed_since`, or None if the store keeps no list of its changes."""

    def changed_since(self, position: Sequence[int]) -> list[str] | None:
        """The ids and journal subjects that any program changed, or None if it cannot tell."""

    def repeated(self, texts: Sequence[str]) -> list[str]:
        """The texts among these that several unretired memories hold."""

    def asked_links(self, ids: Sequence[str]) -> list[Edge]:
        """The links from or to these memories, except corrections and automatic ones."""

    def corrected_by_any(self, ids: Sequence[str]) -> list[str]: ...

    def citing_any(self) -> list[Record]:
        """The unretired memories that cite files."""


class FileEditing(Editing, Protocol):
    """Copies row for row from another store of the same `FileHosting`."""

    def copy_links(self, other: FileReading, source_ids: Sequence[str]) -> None: ...

    def copy_history(self, other: FileReading, subjects: Sequence[str]) -> None: ...


class FileLedger(Ledger, BulkWriting, Protocol):
    """A space of a `FileHosting`."""

    def reading(self) -> AbstractContextManager[FileReading]: ...
