"""The local archive as a read-only space."""

import threading
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from mnemon_protocol.base import Problem, holds_on
from mnemon_protocol.memories import (
    MemoryFilter,
    RememberParams,
)
from mnemon_protocol.runtime import AddEntryParams, Entry, Importance
from mnemon_server.contracts.operations import Operation
from mnemon_server.contracts.provider import (
    ListScope,
    Match,
    MemoryStatus,
    Page,
    Position,
    Record,
    Search,
)
from mnemon_server.contracts.store import Environment
from mnemon_server.search.records import Filter, Hit, IndexRecord
from mnemon_server.sources.runtime.archive import LocalArchive
from mnemon_server.storage.clock import timestamp

if TYPE_CHECKING:
    from mnemon_server.search.index import Index

_IMPORTANCE: dict[Importance, int] = {"critical": 5, "normal": 3, "low": 1}
_EVERY = MemoryFilter.model_construct()


def as_remembered(entry: Entry) -> RememberParams:
    """An entry as a memory, with the category, source and tags that dsh-mnemon gives one."""
    return RememberParams(
        content=entry.content,
        category="context",
        source="agent",
        importance=_IMPORTANCE[entry.importance],
        tags=[f"branch:{branch}" for branch in entry.branches or ()],
        branches=entry.branches,
        created_at=_date_of(entry),
    )


def as_added(entry: Entry) -> AddEntryParams:
    """The request that adds the same entry to another root."""
    kept = {"target", "content", "importance", "branches", "pinned", "imported_from"}
    return AddEntryParams(**entry.model_dump(include=kept), created_at=_date_of(entry))


def _date_of(entry: Entry) -> str:
    """The entry's date in ISO form. The shared format allows any string as a time."""
    for text in (entry.created_at, entry.updated_at):
        with suppress(ValueError, OverflowError):
            moment = datetime.fromisoformat(text)
            return (moment.astimezone(UTC) if moment.tzinfo else moment).isoformat()
    return timestamp()


def _as_record(entry: Entry) -> Record:
    memory = as_remembered(entry)
    return Record(
        entry.id,
        entry.content,
        memory.created_at or "",
        memory.category,
        memory.importance,
        memory.tags,
        source=memory.source,
        status=MemoryStatus(branches=tuple(entry.branches or ())),
        arrival=_key(entry.id),
    )


def _key(entry_id: str) -> int:
    return int(entry_id[-15:], 16)


class _Feed:
    """Implements the index's `Feed`."""

    def __init__(self, archive: LocalArchive) -> None:
        self._archive = archive
        self._lock = threading.Lock()
        self._entries: Mapping[str, Entry] = {}
        self._memories: dict[int, Record] = {}
        self._revision = 0

    def memories(self) -> Mapping[int, Record]:
        """The memories by key, in the order archived. The same object while nothing has changed."""
        with self._lock:
            if (entries := self._archive.read()) is not self._entries:
                known, before = self._memories, self._entries
                self._memories = {
                    (key := _key(id)): known[key] if before.get(id) is entry else _as_record(entry)
                    for id, entry in entries.items()
                }
                self._entries = entries
                self._revision += 1
            return self._memories

    def revision(self) -> Hashable:
        self.memories()
        return self._revision

    def roster(self) -> Iterable[tuple[int, str]]:
        return [(key, memory.id) for key, memory in self.memories().items()]

    def fetch(self, keys: Sequence[int]) -> Iterable[IndexRecord]:
        memories = self.memories()
        found = ((key, memories[key]) for key in keys if key in memories)
        return [IndexRecord(key, each.id, each.content, each.created_at) for key, each in found]


class ArchivedMemories:
    """Implements `Archive`. While it is empty, no index is built and the embedder is left alone."""

    def __init__(
        self,
        environment: Environment,
        archive: LocalArchive,
        remove: Callable[[str, Operation, bool], None],
    ) -> None:
        self._environment = environment
        self._remove = remove
        self._archive = archive
        self._feed = _Feed(archive)
        self._folder = environment.root.index / "runtime-archive"
        self._lock = threading.Lock()
        self._built: Index | None = None
        self._hidden: tuple[object, object, frozenset[int]] = (None, None, frozenset())

    def get(self, memory_id: str) -> Record | None:
        entry = self._archive.read().get(memory_id)
        return _as_record(entry) if entry else None

    def recognises(self, memory_id: str) -> bool:
        return memory_id.startswith("entry-")

    def count(self) -> int:
        return len(self._archive.read())

    def browse(
        self, wanted: MemoryFilter, scope: ListScope, before: Position | None, limit: int
    ) -> Page:
        """List entries of every branch. None here expires, and a forgotten one is gone for good."""
        held = self._feed.memories().values() if scope in ("current", "unretired") else ()
        records = sorted(filter(wanted.admits, held), key=lambda r: r.position, reverse=True)
        return Page([r for r in records if not before or r.position < before][:limit], len(records))

    def search(self, search: Search) -> list[Match]:
        if not (memories := self._feed.memories()):
            return []
        hidden = self._hidden_among(memories, search.filter or _EVERY, search.branch)
        if search.mode == "basic":
            text = search.text.strip().casefold()
            keys = (key for key in reversed(list(memories)) if key not in hidden)
            hits = [Hit(key, 1) for key in keys if text in memories[key].content.casefold()]
        else:
            hits = self._index().search(
                search.text,
                search.limit,
                Filter(hidden),
                keyword_only=search.mode == "keyword",
                explain=search.explain,
            )
        return [
            Match(
                memories[hit.key], hit.score, dict(hit.shares) if hit.shares else None, hit.vector
            )
            for hit in hits[: search.limit]
            if hit.key in memories
        ]

    def resembling(self, text: str, branch: str | None) -> list[Record]:
        if not (memories := self._feed.memories()):
            return []
        hidden = self._hidden_among(memories, _EVERY, branch)
        hits = self._index().similar(text, where=Filter(hidden))
        return [memories[hit.key] for hit in hits if hit.key in memories]

    def remove(self, memory_id: str, operation: Operation, *, erase: bool) -> None:
        self._remove(memory_id, operation, erase)

    def problems(self, *, thorough: bool) -> list[Problem]:
        return self._archive.problems()

    def skipped(self) -> list[Problem]:
        return self._archive.problems()

    def pending_vectors(self) -> int:
        return self._index().pending if self._archive.read() else 0

    def erase_traces(self) -> None:
        if self._built or self._folder.exists():
            self._index().erase()

    def close(self) -> None:
        if self._built:
            self._built.close()

    def _index(self) -> "Index":
        from mnemon_server.search.index import Index

        with self._lock:
            if self._built is None:
                embedding, read_only = self._environment.embedding, not self._environment.writable
                self._built = Index(self._folder, self._feed, embedding, read_only=read_only)
            return self._built

    def _hidden_among(
        self, memories: Mapping[int, Record], params: MemoryFilter, branch: str | None
    ) -> frozenset[int]:
        asked = (branch, *(getattr(params, name) for name in MemoryFilter.model_fields))
        last = self._hidden
        if last[0] is not memories or last[1] != asked:
            keys = frozenset(
                key
                for key, memory in memories.items()
                if not (holds_on(branch, memory.status.branches) and params.admits(memory))
            )
            self._hidden = last = (memories, asked, keys)
        return last[2]
