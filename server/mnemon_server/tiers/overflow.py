"""Making room in a full Runtime memory: in an eligible space, else in the local archive.

An entry is copied before it is removed, so a crash leaves it in both places and a retry finds the
copy. The space is written outside the Runtime lock, since dsh-mnemon freezes while it waits for
that. It is written inside the Pack lock, so that no other overflow relies on a copy that this one
takes back.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import partial

from mnemon_protocol.errors import Capacity
from mnemon_protocol.memories import MAX_IMPORT_ITEMS, ForgetParams, ImportParams
from mnemon_protocol.runtime import (
    AddEntryParams,
    Entry,
    RemoveEntryParams,
    ReplaceEntryParams,
    RuntimeResult,
)
from mnemon_server.contracts.operations import Operation
from mnemon_server.sources.runtime.archived_memories import as_remembered
from mnemon_server.sources.runtime.edits import candidates
from mnemon_server.storage.dsh_text import one_line
from mnemon_server.storage.failures import FAILURES, reporting_failure
from mnemon_server.tiers.call import Call
from mnemon_server.tiers.tiers import Tiers


def write_entry(call: Call, params: AddEntryParams) -> RuntimeResult:
    tiers, operation, runtime = call.tiers, call.operation, call.tiers.runtime
    try:
        with runtime.editing(params) as edit:
            if not edit.displaced or params.archive_space_ids == []:
                return runtime.commit(edit, operation)
    except Capacity as full:
        if params.target == "user" and params.make_room:
            return call.maintenance().compact(params, full)
        raise
    routes = call.maintenance().routes(edit.displaced, params.archive_space_ids)
    with _destination(tiers, params.archive_space_ids, operation) as destination:
        destination.routes = routes
        while True:  # again only if another writer changed which entries must go
            with runtime.editing(params) as edit:
                if destination.was_offered(edit.displaced):
                    result = runtime.commit(edit, operation, destination.holding)
                    break
            destination.offer(edit.displaced)
        destination.departed = {entry.id for entry in edit.displaced}
    taken = {
        e.content: destination.holding[e.id] for e in edit.displaced if e.id in destination.holding
    }
    first = next(iter(taken.values()), None)
    is_spread = len(set(taken.values())) > 1
    return result.model_copy(update={"archived_to": first, "routed": taken if is_spread else None})


def retire_copies(call: Call, params: ReplaceEntryParams | RemoveEntryParams) -> None:
    """Retire the entry's copies in spaces before it is reworded or removed.

    Otherwise a space would go on serving the old text. An entry has such a copy if it overflowed
    and was added again, or if a kill cut its overflow short. The copy goes first, so whatever stops
    the request, the entry still holds the text.
    """
    tiers, operation = call.tiers, call.operation
    memory = tiers.runtime.in_root["memory"]
    if params.target != "memory" or len(found := candidates(memory.entries(), params)) != 1:
        return
    (entry,) = found
    if params.version not in (None, entry.version):
        return
    if isinstance(params, ReplaceEntryParams) and one_line(params.content) == entry.content:
        return
    reporting = partial(
        reporting_failure, operation.problems, "spaces", "A space may hold the old text."
    )
    copies = []
    with reporting():
        copies = tiers.spaces.copies_of(as_remembered(entry))
    if not copies:
        return
    if isinstance(params, ReplaceEntryParams):
        with tiers.runtime.editing(params):
            pass  # a wording that is refused must change nothing
    with reporting(), tiers.environment.root.pack_lock:
        for copy in copies if entry in memory.entries() else ():
            tiers.spaces.forget(copy, operation)


def shed_excess(tiers: Tiers, operation: Operation) -> list[Entry]:
    """Move out the entries that do not fit, after many arrived at once."""
    if not (excess := tiers.runtime.excess()):
        return []
    with _destination(tiers, None, operation) as destination:
        destination.offer(excess[:MAX_IMPORT_ITEMS])
        return tiers.runtime.shed_excess(operation, destination.holding)


class _Destination:
    """The space that takes overflow. Whatever it does not hold goes to the local archive."""

    def __init__(self, tiers: Tiers, among: Collection[str] | None, operation: Operation) -> None:
        self._tiers, self._operation = tiers, operation
        self._offered: set[str] = set()
        self._created: dict[str, str] = {}
        self.holding: dict[str, str] = {}
        """For each entry's id, the space that now has a copy."""
        self.routes: Mapping[str, str] = {}
        """For each entry's id, the space that a model chose for it, if any."""
        self.departed: Collection[str] | None = None
        """The ids of the entries that did move out, once that is known."""
        self.space_id: str | None = None
        with self._reporting():
            self.space_id = tiers.spaces.archive_space(among)

    def was_offered(self, entries: Sequence[Entry]) -> bool:
        return self.space_id is None or all(entry.id in self._offered for entry in entries)

    def offer(self, entries: Sequence[Entry]) -> None:
        new = [entry for entry in entries if entry.id not in self._offered]
        self._offered |= {entry.id for entry in new}
        if self.space_id is None:
            return
        bound_for: dict[str, list[Entry]] = {}
        # A file's rule goes to the local archive, where the file's next import can retire it.
        for entry in (entry for entry in new if not entry.imported_from):
            route = self.routes.get(entry.id)  # it was chosen before the lock was taken
            space_id = (route and self._tiers.spaces.archive_space([route])) or self.space_id
            bound_for.setdefault(space_id, []).append(entry)
        for space_id, group in bound_for.items():
            self._copy(group, space_id)

    def _copy(self, entries: Sequence[Entry], space_id: str) -> None:
        params = ImportParams(items=[as_remembered(entry) for entry in entries], space_id=space_id)
        with self._reporting():
            results = self._tiers.spaces.import_memories(params, self._operation).results
            for entry, stored in zip(entries, results, strict=True):
                if stored.action == "stored":
                    self._created[entry.id] = stored.id
                self.holding[entry.id] = space_id

    def take_back_spares(self) -> None:
        """Forget the copies of entries that stayed, which would outlive a later correction."""
        with suppress(*FAILURES):  # a spare copy loses nothing
            in_use = {entry.id for entry in self._tiers.runtime.in_root["memory"].entries()}
            for id, memory_id in self._created.items():
                # Another writer may have reworded or removed it since it was copied.
                if id in in_use or (self.departed is not None and id not in self.departed):
                    forget = ForgetParams(id=memory_id, space_id=self.holding[id])
                    self._tiers.spaces.forget(forget, self._operation)

    def _reporting(self) -> AbstractContextManager[None]:
        return reporting_failure(
            self._operation.problems, "spaces", "The local archive took the overflow."
        )


@contextmanager
def _destination(
    tiers: Tiers, among: Collection[str] | None, operation: Operation
) -> Iterator[_Destination]:
    destination = _Destination(tiers, among, operation)
    with tiers.environment.root.pack_lock:
        try:
            yield destination
        finally:
            destination.take_back_spares()
