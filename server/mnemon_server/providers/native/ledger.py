"""A native space: one `mnemon.db`, and the search index that follows it."""

import threading
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from mnemon_protocol.base import Problem
from mnemon_protocol.errors import Damaged
from mnemon_protocol.memories import MemoryFilter
from mnemon_server.contracts.operations import Caller, Operation
from mnemon_server.contracts.provider import ListScope, Match, Page, Position, Record, Search
from mnemon_server.contracts.store import Environment
from mnemon_server.providers.indexing import semantic_edges
from mnemon_server.providers.native import diagnosis
from mnemon_server.providers.native.database import Database
from mnemon_server.providers.native.editor import NativeEditor
from mnemon_server.providers.native.entity_counts import EntityCounts
from mnemon_server.providers.native.feed import MemoryFeed, index_filter
from mnemon_server.providers.native.identity import Identity
from mnemon_server.providers.native.reader import NativeReader
from mnemon_server.providers.native.schema import MOST_BEFORE_PRUNING
from mnemon_server.providers.native.space_cache import DatabaseWatch, SpaceCache
from mnemon_server.search.records import Filter, Hit, SimilarPair

if TYPE_CHECKING:
    from mnemon_server.search.index import Index


class NativeLedger:
    """Implements `Ledger`, `Diagnosing`, `Indexing`, `BulkWriting`, `TextBrowsing` and
    `Scrubbing`."""

    def __init__(
        self,
        space_id: str,
        locate: Callable[[], str],
        index_folder: Path,
        identity: Identity,
        environment: Environment,
    ) -> None:
        self._space_id, self._index_folder, self._environment = space_id, index_folder, environment
        self._identity = identity
        self._database = Database(
            locate, environment.root, writable=environment.writable, is_new=identity.is_new
        )
        self._cache = SpaceCache(self._database, space_id)
        self._entities = EntityCounts(self._database, space_id)
        self._opening_index = threading.Lock()
        self._index: Index | None = None
        self._is_in_bulk = False
        self._pruned: tuple[int | None, int] = (None, 0)

    def count(self) -> int:
        return self._cache.counts().memories

    def search(self, search: Search) -> list[Match]:
        hidden = self._cache.hidden(search.branch)
        if search.mode == "basic":
            hits = self._containing(search, hidden)
        else:
            hits = self._open_index().search(
                search.text,
                search.limit,
                index_filter(search.filter, hidden),
                keyword_only=search.mode == "keyword",
                explain=search.explain,
            )
        return [
            Match(record, hit.score, None if hit.shares is None else dict(hit.shares), hit.vector)
            for hit, record in self._with_records(hits)
        ]

    def resembling(self, text: str, limit: int, branch: str | None) -> dict[str, str]:
        where = index_filter(None, self._cache.hidden(branch))
        hits = self._open_index().similar(text, limit, where)
        with self.reading() as reader:
            return reader.texts_at([hit.key for hit in hits])

    def counterpart(
        self, text: str, branch: str | None, *, may_embed: bool, may_wait: bool
    ) -> Match | None:
        embedding, where = self._environment.embedding, Filter(self._cache.hidden(branch))
        may_embed &= embedding.is_local and (may_wait or embedding.state == "ready")
        hits = self._open_index().counterpart(text, where, may_embed=may_embed)
        return next((Match(record, hit.score) for hit, record in self._with_records(hits)), None)

    def browse(
        self, wanted: MemoryFilter, scope: ListScope, before: Position | None, limit: int
    ) -> Page:
        with self.reading() as reader:
            if wanted.narrows or scope not in ("current", "unretired"):
                return reader.page(wanted, scope, before, limit)
            records = reader.newest(scope, before, limit)
            withheld = len(reader.withheld()) if scope == "current" else 0
        return Page(records, self.count() - withheld)

    def browse_holding(
        self,
        words: Sequence[str],
        wanted: MemoryFilter,
        scope: ListScope,
        before: Position | None,
        limit: int | None,
    ) -> Page:
        with self.reading() as reader:
            found = reader.positions_holding(words, wanted, scope)
            older = [position for position in found if not before or position < before]
            arrivals = [arrival for _, arrival in sorted(older, reverse=True)[:limit]]
            records = reader.at(arrivals)
        return Page([records[each] for each in arrivals if each in records], len(found))

    def entity_counts(self) -> Counter[str]:
        return self._entities.current()

    @contextmanager
    def reading(self) -> Iterator[NativeReader]:
        with self._database.reading() as (db, layout):
            yield NativeReader(db, layout, self._space_id)

    @contextmanager
    def editing(self, operation: Operation) -> Iterator[NativeEditor]:
        with self._database.writing() as (db, layout):
            yield (editor := NativeEditor(db, layout, self._space_id, operation))
        self._identity.note(self._first_operation)
        if editor.has_erased:
            self.remove_traces(operation)
        elif editor.has_added and not self._is_in_bulk:
            self._open_index().refresh()

    @contextmanager
    def in_bulk(self) -> Iterator[None]:
        """Defer indexing, since its thread would take most of the CPU time from these writes."""
        self._is_in_bulk, before = True, self.count()
        try:
            yield
        finally:
            self._is_in_bulk = False
        if self.count() != before:
            self._open_index().refresh()

    def watch(self) -> Callable[[], list[str] | None]:
        return DatabaseWatch(self._database, self._cache)

    def problems(self, *, thorough: bool) -> list[Problem]:
        counts = self._cache.counts()
        if self._pruned[0] != (retirements := self._cache.retirements()):
            with self.reading() as reader:
                self._pruned = retirements, reader.page(MemoryFilter(), "pruned", None, 0).total
        problems = list(diagnosis.of_store(counts, self._database.path, self._pruned[1]))
        with self.reading() as reader:
            if counts.memories > MOST_BEFORE_PRUNING and reader.count_prunable():
                problems.append(diagnosis.of_crowding(counts, self._space_id))
            if (noted := self._identity.noted()) and not reader.has_operation(noted):
                problems.append(diagnosis.of_replacement(self._database.path, self._identity.path))
        if thorough:
            with self._database.reading() as (db, _):
                problems += diagnosis.of_every_page(db, self._database.path)
        return self._own(problems)

    def skipped(self) -> list[Problem]:
        return self._own(diagnosis.of_rows(self._cache.counts(), self._database.path))

    def warm_up(self) -> None:
        self.resembling("", 1, self._environment.branch())

    def pending_vectors(self) -> int:
        idle = self._environment.embedding.state == "off" or not self.count()
        return 0 if idle else self._open_index().pending

    def close(self) -> None:
        if self._index:
            self._index.close()
        self._database.close()

    def _first_operation(self) -> str | None:
        with self.reading() as reader:
            return reader.first_operation()

    def _own(self, problems: Iterable[Problem]) -> list[Problem]:
        place = {"tier": "spaces", "space_id": self._space_id}
        return [problem.model_copy(update=place) for problem in problems]

    def _open_index(self) -> "Index":
        with self._opening_index:
            if self._index is None:
                from mnemon_server.search.index import Index

                writable = self._environment.writable
                self._index = Index(
                    self._index_folder,
                    MemoryFeed(self._database, self._cache),
                    self._environment.embedding,
                    read_only=not writable,
                    on_neighbours=self._link_neighbours if writable else None,
                )
            return self._index

    def _containing(self, search: Search, hidden: frozenset[int]) -> list[Hit]:
        with self.reading() as reader:
            arrivals = reader.containing(search.text, search.filter or MemoryFilter())
        offered = (arrival for arrival in arrivals if arrival not in hidden)
        return [Hit(arrival, 1.0) for arrival in islice(offered, search.limit)]

    def _with_records(self, hits: Sequence[Hit]) -> list[tuple[Hit, Record]]:
        if not hits:
            return []
        with self.reading() as reader:
            records = reader.at([hit.key for hit in hits])
        return [(hit, records[hit.key]) for hit in hits if hit.key in records]

    def _link_neighbours(self, neighbours: Sequence[SimilarPair]) -> None:
        # Link only what we stored. A read must not change the file, nor take the write lock from
        # the Go program just after it stored a memory.
        with self._environment.root.pack_lock, suppress(Damaged):  # it may just have been deleted
            with self.reading() as reader:
                ids = {key: r.id for key, r in reader.at([new for new, *_ in neighbours]).items()}
                journalled = {row.subject for row in reader.journal_of([*ids.values()])}
            if ours := [pair for pair in neighbours if ids.get(pair[0]) in journalled]:
                with self.editing(Operation("link", Caller("index"))) as editor:
                    editor.link(semantic_edges(editor, ours))

    def remove_traces(self, operation: Operation) -> None:
        if self._database.is_ours() and not self._database.scrub():
            message = (
                f"Another program is reading {self._database.path}, so its log keeps the erased "
                "text until that read ends."
            )
            operation.problems.append(
                Problem(kind="busy", message=message, tier="spaces", space_id=self._space_id)
            )
        if self._index or self._index_folder.exists():
            self._open_index().erase()
