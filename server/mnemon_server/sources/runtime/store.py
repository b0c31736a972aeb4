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
from mnemon_server.sources.runtime.ledger import TargetEntries
from mnemon_server.storage.dsh_text import one_line
from mnemon_server.storage.failures import going_on


class RuntimeStore:
    """Implements `Store`."""

    def __init__(self, environment: Environment) -> None:
        self._environment = environment
        limits, writable = environment.settings.runtime_memory, environment.writable
        self.profile = TargetEntries(
            environment.user_root, "user", limits.user_limit_bytes, writable=writable
        )
        archive = LocalArchive(environment.root)
        self._memory = TargetEntries(
            environment.root, "memory", limits.memory_limit_bytes, archive, writable=writable
        )
        self.archived = ArchivedMemories(environment, archive, self._forget_archived)
        self._ledgers: dict[Target, TargetEntries] = {"user": self.profile, "memory": self._memory}
        self._is_split = environment.user_root is not environment.root
        self.in_root = dict(self._ledgers)
        """The entries that a Pack covers.

        With a global profile, its `user` entries are hidden ones.
        """
        if self._is_split:
            limit = limits.user_limit_bytes
            self.in_root["user"] = TargetEntries(environment.root, "user", limit, writable=writable)
        self._every_ledger = list(dict.fromkeys([self.profile, *self.in_root.values()]))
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
            usage={target: self._usage(target, visible.of(target)) for target in self._ledgers},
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
        return edits.candidates(self._ledgers[params.target].entries(), params)

    def stored_text(self, target: Target) -> str:
        return "\n".join(entry.content for entry in self._ledgers[target].entries())

    @contextmanager
    def editing(self, params: AddEntryParams) -> Iterator[Edit]:
        """Plan an add or a replace under the lock. Nothing changes unless it is committed."""
        ledger = self._ledgers[params.target]
        with ledger.locked():
            entries = ledger.entries()
            if isinstance(params, ReplaceEntryParams):
                edit = edits.replace(entries, params)
            else:
                edit = edits.add(entries, ledger.archived().values(), params)
            displaced = edits.displaced_by(edit, entries, ledger.limit, params.make_room)
            yield replace(edit, displaced=displaced)

    def commit(
        self, edit: Edit, operation: Operation, in_a_space: Collection[str] = ()
    ) -> RuntimeResult:
        """Call inside `editing`.

        Displaced entries that are not `in_a_space` go to the local archive.
        """
        ledger = self._ledgers[edit.entry.target]
        if moves := [*edit.moves, *self._departures(edit.displaced, in_a_space)]:
            ledger.commit(moves, operation)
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
        ledger = self._ledgers[params.target]
        with ledger.locked():
            return self.commit(edits.pin(ledger.entries(), params), operation)

    def remove(self, params: RemoveEntryParams, operation: Operation) -> RuntimeResult:
        ledger = self._ledgers[params.target]
        with ledger.locked():
            if not params.erase:
                return self.commit(edits.remove(ledger.entries(), params), operation)
            entry = erasure.entry_to_erase(ledger, params)
            operation.begin_erasing([entry.content])
            erasure.erase(ledger, {entry.content}, operation, in_use=True)
            return self._result("erased", entry)

    def _forget_archived(self, entry_id: str, operation: Operation, erase: bool) -> None:
        ledger = self._memory
        with ledger.locked():
            entry = ledger.find(entry_id)
            if entry is None and erase:
                entry = erasure.with_earlier_wordings(ledger, [entry_id]).get(entry_id)
            elif not isinstance(entry, ArchivedEntry):
                entry = None
            if entry is None:
                raise NotFound(f"The local archive has no entry {entry_id}.", id=entry_id)
            if erase:
                operation.begin_erasing([entry.content])
                erasure.erase(ledger, {entry.content}, operation, in_use=False)
            else:
                ledger.commit([Move("forgotten", entry, None)], operation)

    def problems(self, *, thorough: bool = False) -> list[Problem]:
        problems: list[Problem] = []
        for ledger in self._ledgers.values():
            with going_on(problems, "runtime"):
                problems += health.problems_of(ledger, thorough=thorough)
        return list({problem.message: problem for problem in problems}.values())

    def pending_vectors(self) -> int:
        try:
            return self.archived.pending_vectors()
        except OSError:  # `problems` reports it
            return 0

    def history(self, query: ListHistoryParams) -> list[HistoryItem]:
        for ledger in self._every_ledger:
            if self._environment.writable and not ledger.journal.is_settled():
                with ledger.locked():
                    pass
        return [item for ledger in self._every_ledger for item in ledger.journal.history(query)]

    def plan_undo(self, operation_ids: Sequence[str]) -> list[UndoPlan]:
        return [p for ledger in self._every_ledger for p in ledger.plan_undo(operation_ids)]

    def erase_copies(self, texts: Sequence[str], operation: Operation) -> None:
        contents = {one_line(text) for text in texts} - {""}
        for ledger in self._every_ledger:
            if ledger.root.runtime.exists() or ledger.journal.path.exists():
                with ledger.locked():
                    erasure.erase(ledger, contents, operation, in_use=False)
                    operation.problems += erasure.remaining(ledger, contents)
        self.archived.erase_traces()

    def erase_traces(self, operation: Operation) -> None:
        for ledger in self._every_ledger:
            ledger.journal.empty_log()

    def watch(self) -> Callable[[], list[str] | None]:
        seen = self._every_entry()

        def changed_ids() -> list[str] | None:
            nonlocal seen
            before, seen = seen, self._every_entry()
            return [id for id in before | seen if before.get(id) != seen.get(id)] or None

        return changed_ids

    def close(self) -> None:
        self.archived.close()
        for ledger in self._every_ledger:
            ledger.journal.close()

    def _departures(self, entries: Sequence[Entry], in_a_space: Collection[str]) -> list[Move]:
        return [
            Move("moved", entry, None)
            if entry.id in in_a_space
            else Move("archived", entry, self._memory.as_archived(entry))
            for entry in entries
        ]

    def _every_entry(self) -> dict[str, Entry]:
        held = (
            e for target, ledger in self._ledgers.items() for e in ledger.file.peek().of(target)
        )
        return {**self._memory.archived(), **{entry.id: entry for entry in held}}

    def _usage(self, target: Target, entries: Sequence[Entry]) -> Usage:
        return Usage(used=used_bytes(entries), limit=self._ledgers[target].limit)

    def _result(
        self, action: EntryAction, entry: Entry, displaced: Sequence[Entry] = ()
    ) -> RuntimeResult:
        return RuntimeResult(
            action=action,
            id=entry.id,
            usage=self._usage(entry.target, self._ledgers[entry.target].entries()),
            archived=[entry.content for entry in displaced],
        )
