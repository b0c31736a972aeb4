"""Runtime memory: the `user` and `memory` entries that every turn sees."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace

from mnemon_protocol.base import Problem
from mnemon_protocol.errors import NotFound
from mnemon_protocol.history import HistoryItem, ListHistoryParams
from mnemon_protocol.runtime import (
    AddEntryParams,
    Entry,
    EntryAction,
    EntryParams,
    PinEntryParams,
    RemoveEntryParams,
    ReplaceEntryParams,
    RuntimeList,
    RuntimeResult,
    Target,
    Usage,
)
from mnemon_server.contracts.operations import Operation
from mnemon_server.contracts.store import Environment, UndoPlan
from mnemon_server.sources.runtime import edits, erasure, health
from mnemon_server.sources.runtime.archive import LocalArchive
from mnemon_server.sources.runtime.archived_memories import ArchivedMemories
from mnemon_server.sources.runtime.edits import Edit, Move
from mnemon_server.sources.runtime.entries import ArchivedEntry, used_bytes
from mnemon_server.sources.runtime.entry_file import EntryFileContents
from mnemon_server.sources.runtime.target_store import TargetStore
from mnemon_server.storage.dsh_text import one_line
from mnemon_server.storage.failures import reporting_failure


class RuntimeStore:
    """Implements `Store`."""

    def __init__(self, environment: Environment) -> None:
        self._environment = environment
        limits, writable = environment.settings.runtime_memory, environment.writable
        self.profile = TargetStore(
            environment.user_root, "user", limits.user_limit_bytes, writable=writable
        )
        archive = LocalArchive(environment.root)
        self._memory = TargetStore(
            environment.root, "memory", limits.memory_limit_bytes, archive, writable=writable
        )
        self.archived = ArchivedMemories(environment, archive, self._forget_archived)
        self._stores: dict[Target, TargetStore] = {"user": self.profile, "memory": self._memory}
        self._is_split = environment.user_root is not environment.root
        self.in_root = dict(self._stores)
        """The entries that a Pack covers.

        With a global profile, its `user` entries are hidden ones.
        """
        if self._is_split:
            limit = limits.user_limit_bytes
            self.in_root["user"] = TargetStore(environment.root, "user", limit, writable=writable)
        self._every_store = list(dict.fromkeys([self.profile, *self.in_root.values()]))
        self._listed: tuple[EntryFileContents, EntryFileContents, RuntimeList] | None = None

    def list_entries(self) -> RuntimeList:
        """List the entries without a lock. Returns the same object while nothing has changed."""
        memory = self._memory.file.read()
        user = self.profile.file.read() if self._is_split else memory
        branch, last = self._environment.branch(), self._listed
        if last and last[0] is user and last[1] is memory and last[2].branch == branch:
            return last[2]
        visible = memory
        if self._is_split:
            problems = [*user.problems, *memory.problems]
            visible = EntryFileContents(user.of("user") + memory.of("memory"), problems=problems)
        listing = RuntimeList(
            entries=list(visible.entries),
            revision=visible.revision,
            usage={target: self._usage(target, visible.of(target)) for target in self._stores},
            branch=branch,
            problems=list(visible.problems),
        )
        self._listed = (user, memory, listing)
        return listing

    def search(self, query: str, limit: int) -> list[tuple[Entry, float]]:
        from mnemon_server.sources.runtime.finder import EntryFinder

        if not (entries := self.list_entries().entries):
            return []
        with closing(EntryFinder(self._environment, entries)) as finder:
            return finder.search(query, limit)

    def matching(self, params: EntryParams) -> list[Entry]:
        """The entries in use that a request may mean."""
        return edits.candidates(self._stores[params.target].entries(), params)

    def stored_text(self, target: Target) -> str:
        return "\n".join(entry.content for entry in self._stores[target].entries())

    @contextmanager
    def editing(self, params: AddEntryParams) -> Iterator[Edit]:
        """Plan an add or a replace under the lock. Nothing changes unless it is committed."""
        store = self._stores[params.target]
        with store.locked():
            entries = store.entries()
            if isinstance(params, ReplaceEntryParams):
                edit = edits.replace(entries, params)
            else:
                edit = edits.add(entries, store.archived().values(), params)
            displaced = edits.displaced_by(edit, entries, store.limit, params.make_room)
            yield replace(edit, displaced=displaced)

    def commit(
        self, edit: Edit, operation: Operation, in_a_space: Collection[str] = ()
    ) -> RuntimeResult:
        """Call inside `editing`.

        Displaced entries that are not `in_a_space` go to the local archive.
        """
        store = self._stores[edit.entry.target]
        if moves := [*edit.moves, *self._departures(edit.displaced, in_a_space)]:
            store.commit(moves, operation)
        operation.problems += edit.problems
        operation.moved_texts += [entry.content for entry in edit.displaced]
        return self._result(edit.action, edit.entry, edit.displaced)

    def excess(self) -> list[Entry]:
        """The `memory` entries that must move out for the rest to fit."""
        entries = self._memory.entries()
        return edits.least_needed(entries, used_bytes(entries) - self._memory.limit)

    def shed_excess(self, operation: Operation, in_a_space: Collection[str]) -> list[Entry]:
        with self._memory.locked():
            if excess := self.excess():
                self._memory.commit(self._departures(excess, in_a_space), operation)
            return excess

    def pin(self, params: PinEntryParams, operation: Operation) -> RuntimeResult:
        store = self._stores[params.target]
        with store.locked():
            return self.commit(edits.pin(store.entries(), params), operation)

    def remove(self, params: RemoveEntryParams, operation: Operation) -> RuntimeResult:
        store = self._stores[params.target]
        with store.locked():
            if not params.erase:
                return self.commit(edits.remove(store.entries(), params), operation)
            entry = erasure.entry_to_erase(store, params)
            operation.begin_erasing([entry.content])
            erasure.erase(store, {entry.content}, operation, in_use=True)
            return self._result("erased", entry)

    def _forget_archived(self, entry_id: str, operation: Operation, erase: bool) -> None:
        store = self._memory
        with store.locked():
            entry = store.find(entry_id)
            if entry is None and erase:
                entry = erasure.with_earlier_wordings(store, [entry_id]).get(entry_id)
            elif not isinstance(entry, ArchivedEntry):
                entry = None
            if entry is None:
                raise NotFound(f"The local archive has no entry {entry_id}.", id=entry_id)
            if erase:
                operation.begin_erasing([entry.content])
                erasure.erase(store, {entry.content}, operation, in_use=False)
            else:
                store.commit([Move("forgotten", entry, None)], operation)

    def problems(self, *, thorough: bool = False) -> list[Problem]:
        problems: list[Problem] = []
        for store in self._stores.values():
            with reporting_failure(problems, "runtime"):
                problems += health.problems_of(store, thorough=thorough)
        return list({problem.message: problem for problem in problems}.values())

    def pending_vectors(self) -> int:
        try:
            return self.archived.pending_vectors()
        except OSError:  # `problems` reports it
            return 0

    def history(self, query: ListHistoryParams) -> list[HistoryItem]:
        for store in self._every_store:
            if self._environment.writable and not store.journal.is_settled():
                with store.locked():
                    pass
        return [item for store in self._every_store for item in store.journal.history(query)]

    def plan_undo(self, operation_ids: Sequence[str]) -> list[UndoPlan]:
        return [p for store in self._every_store for p in store.plan_undo(operation_ids)]

    def erase_copies(self, texts: Sequence[str], operation: Operation) -> None:
        contents = {one_line(text) for text in texts} - {""}
        for store in self._every_store:
            if store.root.runtime.exists() or store.journal.path.exists():
                with store.locked():
                    erasure.erase(store, contents, operation, in_use=False)
                    operation.problems += erasure.remaining(store, contents)
        self.archived.erase_traces()

    def erase_traces(self, operation: Operation) -> None:
        for store in self._every_store:
            store.journal.empty_log()

    def watch(self) -> Callable[[], list[str] | None]:
        seen = self._every_entry()

        def changed_ids() -> list[str] | None:
            nonlocal seen
            before, seen = seen, self._every_entry()
            return [id for id in before | seen if before.get(id) != seen.get(id)] or None

        return changed_ids

    def close(self) -> None:
        self.archived.close()
        for store in self._every_store:
            store.journal.close()

    def _departures(self, entries: Sequence[Entry], in_a_space: Collection[str]) -> list[Move]:
        return [
            Move("moved", entry, None)
            if entry.id in in_a_space
            else Move("archived", entry, self._memory.as_archived(entry))
            for entry in entries
        ]

    def _every_entry(self) -> dict[str, Entry]:
        held = (e for target, store in self._stores.items() for e in store.file.peek().of(target))
        return {**self._memory.archived(), **{entry.id: entry for entry in held}}

    def _usage(self, target: Target, entries: Sequence[Entry]) -> Usage:
        return Usage(used=used_bytes(entries), limit=self._stores[target].limit)

    def _result(
        self, action: EntryAction, entry: Entry, displaced: Sequence[Entry] = ()
    ) -> RuntimeResult:
        return RuntimeResult(
            action=action,
            id=entry.id,
            usage=self._usage(entry.target, self._stores[entry.target].entries()),
            archived=[entry.content for entry in displaced],
        )
