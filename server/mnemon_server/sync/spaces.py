"""Native spaces, their memories and their explicit links, as portable values."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, suppress
from pathlib import Path

from mnemon_protocol.base import Problem, Tier
from mnemon_protocol.errors import DomainError, TooLarge, Unsupported
from mnemon_protocol.runtime import LOCAL_ARCHIVE
from mnemon_protocol.spaces import NATIVE
from mnemon_server.contracts.ledger import FileLedger
from mnemon_server.contracts.operations import Operation
from mnemon_server.merge.records import Value, gone, is_live
from mnemon_server.sources.spaces.management.catalog import CatalogRow
from mnemon_server.sources.spaces.management.directory import reported
from mnemon_server.sources.spaces.records.transaction import memories_in
from mnemon_server.sources.spaces.writes import erasure
from mnemon_server.storage.dsh_text import one_line
from mnemon_server.storage.files import replace_atomically
from mnemon_server.storage.journal import steps_of
from mnemon_server.sync.adapters import Citations, Local, NoValue, with_log
from mnemon_server.sync.memories import PortableMemories
from mnemon_server.sync.state import BATCH, SyncState
from mnemon_server.sync.values import kind_of
from mnemon_server.tiers.tiers import Tiers

_MOST_SPACES = 1_000
_FIELDS = ("name", "description", "active")


class SpacesAdapter:
    """Implements `TierAdapter`."""

    tier: Tier = "spaces"

    def __init__(self, tiers: Tiers, state: SyncState, citations: Citations) -> None:
        self._tiers, self._state, self._citations = tiers, state, citations
        self._root = tiers.root
        self._twins: dict[str, set[str]] = defaultdict(set)
        self._in_bulk: set[str] = set()
        self._bulk_writes = ExitStack()

    def files(self) -> Iterable[Path]:
        yield self._root.data / ".dsh-memory-bodies.json"
        for database in (*self._root.data.glob("*/mnemon.db"), self._root.path / "mnemon.db"):
            yield from with_log(database)

    def locked(self) -> AbstractContextManager[object]:
        return self._tiers.spaces.lifecycle.locked()

    def changed(self, problems: list[Problem]) -> Iterator[Sequence[str]]:
        rows = self._rows()
        ids = sorted({*rows, *(key.removeprefix("space/") for key in self._state.keys("space/"))})
        for space_id in ids:
            yield [f"space/{space_id}"]
            with reported(problems, space_id):
                yield from self._changed_in(space_id, rows.get(space_id))

    def read(self, keys: Sequence[str]) -> dict[str, Local]:
        rows, found = self._rows(), dict[str, Local]()
        for (kind, space_id), some in _grouped(keys).items():
            if (row := rows.get(space_id)) is None:
                is_deleted = self._tiers.spaces.lifecycle.deleted_at(space_id) is not None
                known = self._state.rows(some)
                for key in some:
                    is_gone = is_deleted and known[key].seen
                    found[key] = gone("deleted") if is_gone else NoValue.ABSENT
            elif kind == "space":
                found[some[0]] = {name: getattr(row, name) for name in _FIELDS}
            else:
                memories = self._memories(row)
                found |= memories.read(some) if kind == "memory" else memories.read_links(some)
        return found

    def is_all_portable(self) -> bool:
        return all(
            row.provider_id == NATIVE
            and self._ledger(row).count() <= self._state.count_live(f"memory/{row.id}/*")
            for row in self._tiers.spaces.directory.rows().values()
        )

    def write(self, values: Mapping[str, Value], operation: Operation) -> Iterable[str]:
        diverged: list[str] = []
        for (kind, space_id), keys in _grouped([*values]).items():
            row, some = self._rows().get(space_id), {key: values[key] for key in keys}
            if kind == "space":
                diverged += (
                    [] if self._write_space(space_id, row, some[keys[0]], operation) else keys
                )
                continue
            if row is None and kind == "memory" and any(map(is_live, some.values())):
                row = self._create(self._last_row(space_id), operation)
            if row and kind == "link":
                self._memories(row).write_links(some, operation)
            elif row:
                if space_id not in self._in_bulk:
                    self._in_bulk.add(space_id)
                    self._bulk_writes.enter_context(self._ledger(row).in_bulk())
                diverged += self._memories(row).write(some, operation, self._twins[space_id])
        return diverged

    def erase(self, key: str, operation: Operation) -> None:
        _, space_id, memory_id = key.split("/")
        directory = self._tiers.spaces.directory
        if row := self._rows().get(space_id):
            with (ledger := self._ledger(row)).reading() as reader:
                record = reader.get([memory_id]).get(memory_id)
            if record:
                erasure.erase(directory, ledger, record, operation)
        for name in directory.native.keys_set_aside():
            if name.startswith(f"{space_id}."):
                with ExitStack() as opened:
                    deleted = directory.native.open_set_aside(name)
                    opened.callback(deleted.close)
                    with deleted.reading() as kept:
                        texts = [each.content for each in kept.get([memory_id]).values()]
                if texts:
                    operation.begin_erasing(texts)  # removes its copies, this one too

    def finish_writes(self, operation: Operation) -> None:
        while self._twins:
            space_id, texts = self._twins.popitem()
            if texts and (row := self._rows().get(space_id)):
                self._memories(row).join(sorted(texts), operation)

    def end_bulk_writes(self) -> None:
        """Lets background indexing resume."""
        self._in_bulk.clear()
        self._bulk_writes.close()

    def _rows(self) -> dict[str, CatalogRow]:
        directory = self._tiers.spaces.directory
        directory.catalog.check(NATIVE)  # a damaged catalog would look like renamed spaces
        return {id: row for id, row in directory.rows().items() if row.provider_id == NATIVE}

    def _ledger(self, row: CatalogRow) -> FileLedger:
        return self._tiers.spaces.directory.file_ledger(row)

    def _memories(self, row: CatalogRow) -> PortableMemories:
        return PortableMemories(row.id, self._ledger(row), self._citations)

    def _changed_in(self, space_id: str, row: CatalogRow | None) -> Iterator[Sequence[str]]:
        meta_name, prefix = f"position/{space_id}", f"memory/{space_id}/"
        before, links = self._state.meta(meta_name), self._state.keys(f"link/{space_id}/")
        if row is None:
            yield from _batches([*self._state.keys(prefix), *links])
            self._state.set_meta(meta_name, None)
            return
        ledger, memories = self._ledger(row), self._memories(row)
        with ledger.reading() as reader:
            position, subjects = reader.position(), before and reader.changed_since(before)
            every_id = [*reader.every_id(), *reader.every_erased()] if subjects is None else []
        if subjects is None:
            unseen = set(self._state.keys(prefix))
            for batch in _batches(every_id):
                yield (keys := [prefix + id for id in batch])
                unseen.difference_update(keys)
                links += memories.links_of(batch)
            yield from _batches([*sorted(unseen), *sorted(set(links))])
        elif subjects:
            ids = memories.with_earlier_versions({id for s in subjects for id in memories_in(s)})
            links = [key for key in links if not ids.isdisjoint(key.split("/")[2:4])]
            yield from _batches([prefix + id for id in sorted(ids)])
            yield from _batches(sorted({*links, *memories.links_of([*ids])}))
        if position != before:
            self._state.set_meta(meta_name, position)

    def _write_space(
        self, space_id: str, row: CatalogRow | None, value: Value, operation: Operation
    ) -> bool:
        """Returns False if a deleted space stays, because it has memories the deleter never saw."""
        lifecycle = self._tiers.spaces.lifecycle
        if "gone" in value:
            if row and self._ledger(row).count():
                return False
            if row:
                self.end_bulk_writes()
                lifecycle.delete(space_id, operation)
            return True
        name = one_line(value["name"]) or space_id
        new = CatalogRow(
            space_id, name, value["description"], value["active"], rest=row.rest if row else {}
        )
        if row is None:
            self._create(new, operation)
        elif (new := new._replace(name=lifecycle.free_name(new))) != row:
            lifecycle.commit("updated", row, new, operation)
        return True

    def _last_row(self, space_id: str) -> CatalogRow:
        """The catalog row of a space that was deleted here while another machine wrote to it."""
        with self._tiers.spaces.lifecycle.journal.reading() as db:
            steps = [step for _, step in steps_of(db, "spaces", space_id)] if db else []
        if steps and steps[-1].action == "deleted" and steps[-1].before:
            return CatalogRow(**json.loads(steps[-1].before))
        return CatalogRow(space_id, space_id, "", True)

    def _create(self, row: CatalogRow, operation: Operation) -> CatalogRow:
        directory, lifecycle = self._tiers.spaces.directory, self._tiers.spaces.lifecycle
        if len(taken := {LOCAL_ARCHIVE, *map(str.lower, directory.rows())}) > _MOST_SPACES:
            raise TooLarge(
                f"Sync makes at most {_MOST_SPACES} spaces in a root.", limit=_MOST_SPACES
            )
        if row.id.lower() in taken:
            raise Unsupported(f"Another space here has the id {row.id}.", space_id=row.id)
        with suppress(DomainError):
            # With two active spaces, a write that names none needs a default, so record it.
            if row.active and (usual := directory.destination()) and not self._root.named_space():
                replace_atomically(self._root.active, f"{usual.id}\n".encode())
        row = row._replace(name=lifecycle.free_name(row))
        lifecycle.commit("created", None, row, operation)
        return row


def _grouped(keys: Sequence[str]) -> dict[tuple[str, str], list[str]]:
    groups = defaultdict(list)
    for key in keys:
        groups[kind_of(key), key.split("/")[1]].append(key)
    return groups


def _batches(keys: Sequence[str]) -> Iterator[Sequence[str]]:
    return (keys[start : start + BATCH] for start in range(0, len(keys), BATCH))
