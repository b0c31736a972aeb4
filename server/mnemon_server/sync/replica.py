"""One root and its sync state: records local changes, and writes incoming ones."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager

from mnemon_protocol.base import Problem
from mnemon_protocol.errors import Damaged
from mnemon_server.contracts.operations import Operation
from mnemon_server.merge.records import PortableRecord, Value, digest, gone, is_live, merge, revised
from mnemon_server.projects.registry import Project
from mnemon_server.storage.failures import reporting_failure
from mnemon_server.sync.adapters import Citations, Local, NoValue, TierAdapter, fingerprint
from mnemon_server.sync.documents import DocumentsAdapter
from mnemon_server.sync.entries import EntriesAdapter
from mnemon_server.sync.resolving import resolve
from mnemon_server.sync.spaces import SpacesAdapter
from mnemon_server.sync.state import LOST, StateRow, SyncState
from mnemon_server.sync.values import check, kind_of
from mnemon_server.tiers.tiers import Tiers

Erasing = Callable[[Tiers], AbstractContextManager[None]]
"""Wraps the erasures in one root, and then removes other copies of their texts from it."""


class Replica:
    def __init__(
        self,
        tiers: Tiers,
        project: Project | None,
        state: SyncState,
        author: Callable[[], str],
        problems: list[Problem],
    ) -> None:
        self.tiers, self.project, self.state = tiers, project, state
        self._author, self._problems = author, problems
        citations = Citations(project)
        self._documents = DocumentsAdapter(tiers, state, citations)
        self._spaces, self._entries = (
            SpacesAdapter(tiers, state, citations),
            EntriesAdapter(tiers, state),
        )
        self._adapters: tuple[TierAdapter, ...] = (self._spaces, self._entries, self._documents)
        self.is_observed = True
        """False if a store could not be read. The state may then hold records removed since."""

    def observe(self) -> None:
        """Gives each local change a version, whichever program made it."""
        for adapter in self._adapters:
            name, reported = f"files/{adapter.tier}", len(self._problems)
            files, before = fingerprint(adapter.files()), self.state.meta(name)
            if files and files == before:
                continue
            if before:
                self.state.set_meta(name, None)
            with reporting_failure(self._problems, adapter.tier, "This tier was not synced."):
                for keys in adapter.changed(self._problems):
                    self._observe(adapter, keys)
            self.is_observed &= all(p.id for p in self._problems[reported:])
            if files and len(self._problems) == reported:
                self.state.set_meta(name, files)

    def is_all_portable(self) -> bool:
        """Whether the state has every record of the root."""
        return self.is_observed and all(adapter.is_all_portable() for adapter in self._adapters)

    def take(self, operation: Operation, erasing: Erasing) -> set[str]:
        """Merges and writes the staged records. Returns the keys of those that failed."""
        try:
            return self._take_staged(operation, erasing)
        finally:
            self.state.unstage()
            for adapter in self._adapters:
                with reporting_failure(self._problems, adapter.tier):
                    adapter.finish_writes(operation)
            self.observe()

    def close(self) -> None:
        """Indexing starts only now, since its thread would slow the rest of the sync."""
        with reporting_failure(self._problems, self._spaces.tier):
            self._spaces.end_bulk_writes()

    def _take_staged(self, operation: Operation, erasing: Erasing) -> set[str]:
        failed: set[str] = set()
        for records in (group for batch in self.state.staged() for group in _by_store(batch)):
            adapter, keys = self._adapter_of(records[0].key), {each.key for each in records}
            failed |= keys
            if adapter is self._documents:
                records[:] = map(self._documents.erase_if_copy_of_erased, records)
            with reporting_failure(
                self._problems, adapter.tier, "Some records wait for the next sync."
            ):
                if records[0].erased:
                    self._erase(adapter, records, operation, erasing)
                else:
                    self._take(adapter, records, operation)
                failed -= keys
        return failed

    def _adapter_of(self, key: str) -> TierAdapter:
        by_kind: dict[str, TierAdapter] = {"entry": self._entries, "document": self._documents}
        return by_kind.get(kind_of(key), self._spaces)

    @contextmanager
    def _locked(self, adapter: TierAdapter) -> Iterator[None]:
        """An import or an undo holds the Pack lock, so none is seen half done."""
        with self.tiers.root.pack_lock, adapter.locked():
            yield

    def _observe(self, adapter: TierAdapter, keys: Sequence[str]) -> None:
        suspects = keys
        if seen := self.state.seen(keys):  # most are unchanged, so look before taking the lock
            found = adapter.read(keys)
            rows = self.state.rows(k for k in keys if _seen_as(found[k]) != seen.get(k))
            suspects = [key for key, row in rows.items() if _differs(row, found[key])]
        if suspects:
            with self._locked(adapter), self.state.writing():
                self._record_changes(adapter, suspects)

    def _record_changes(self, adapter: TierAdapter, keys: Sequence[str]) -> dict[str, StateRow]:
        rows, intents = self.state.rows(keys), self.state.intents(keys)
        changed, lost = [], []
        for key, local in adapter.read(keys).items():
            record = rows[key].record
            if not _differs(rows[key], local):
                continue
            if local is NoValue.ABSENT or record.erased:  # it vanished, or a Pack revived it
                lost.append(StateRow(record, LOST))
            elif self._is_valid(adapter, key, local):
                if isinstance(local, dict):
                    changed.append(
                        StateRow(self._with_value(record, local, intents.get(key)), digest(local))
                    )
                else:
                    changed.append(StateRow(PortableRecord(key, erased=True), None))
        self.state.save(lost)
        self._save(changed)
        return rows | {row.record.key: row for row in (*changed, *lost)}

    def _with_value(
        self, record: PortableRecord, value: Value, intent: PortableRecord | None
    ) -> PortableRecord:
        for known in (record, intent):
            if known and known.head and _is_same(known.head.value, value):
                return known
        return revised(record, value, self._author())

    def _is_valid(self, adapter: TierAdapter, key: str, local: Local) -> bool:
        try:
            check(key, local if isinstance(local, dict) else None)
        except ValueError as fault:
            message = f"The record {key[:200]} is not synced, because {fault}."
            self._problems.append(
                Problem(kind=Damaged.kind, message=message, tier=adapter.tier, id=key[:200])
            )
            return False
        return True

    def _take(
        self, adapter: TierAdapter, arriving: Sequence[PortableRecord], operation: Operation
    ) -> None:
        keys = [record.key for record in arriving]
        self.state.set_meta(f"files/{adapter.tier}", None)
        with self._locked(adapter):
            copies: dict[str, Value] = {}
            with self.state.writing():
                rows = self._record_changes(adapter, keys)
                merged = [self._merged(rows[each.key].record, each, copies) for each in arriving]
                due = {
                    r.key: r for r in merged if r != rows[r.key].record or rows[r.key].seen == LOST
                }
                self.state.intend(record for record in due.values() if record.past)
            absent = [k for k, local in adapter.read([*copies]).items() if local is NoValue.ABSENT]
            values = {key: head.value for key, record in due.items() if (head := record.head)}
            diverged = set(adapter.write({key: copies[key] for key in absent} | values, operation))
            # Reading back is slow, and a new memory that cites no file is stored unchanged.
            found: dict[str, Local] = {
                key: value
                for key, value in values.items()
                if kind_of(key) == "memory" and not rows[key].record.heads
                if is_live(value) and "files" not in value
            }
            found |= adapter.read([key for key in values if key not in found])
            with self.state.writing():
                self._save([_row(due[k], found[k], has_diverged=k in diverged) for k in values])

    def _merged(
        self, ours: PortableRecord, theirs: PortableRecord, copies: dict[str, Value]
    ) -> PortableRecord:
        """Merges both records. A conflict is resolved into one version that follows both sides."""
        record = merge(ours, theirs) if ours.heads or ours.erased else theirs
        if record.erased or len(record.heads) == 1:
            return record
        # The remote's version is preferred. Only a forged record can merge to no version.
        heads = sorted(
            (record.heads or ours.heads).items(), key=lambda h: (h[0] in ours.heads, h[0])
        )
        base = None
        if len(heads) == 2 and heads[1][0] in ours.heads and (known := self.state.base(theirs)):
            base = self._documents.with_body(record.key, known)
        resolution = resolve(record.key, [version.value for _, version in heads], base)
        copies.update(resolution.copies)
        return revised(record, resolution.value, self._author())

    def _erase(
        self,
        adapter: TierAdapter,
        records: Sequence[PortableRecord],
        operation: Operation,
        erasing: Erasing,
    ) -> None:
        with erasing(self.tiers):
            for record in records:
                adapter.erase(record.key, operation)
        with self.state.writing():
            self._save([StateRow(record, None) for record in records])

    def _save(self, rows: Sequence[StateRow]) -> None:
        self.state.save(rows)
        for record, _ in rows:
            for name, version in record.heads.items() if kind_of(record.key) == "document" else ():
                if "gone" not in version.value:
                    value = self._documents.without_body(version.value)
                    self.state.add_base(record.key, name, value)


def _differs(row: StateRow, local: Local) -> bool:
    record, seen = row
    if seen == LOST and (record.erased or local is NoValue.ABSENT):
        return False
    if isinstance(local, dict):
        return "gone" not in local if record.erased else seen is None or digest(local) != seen
    if local is NoValue.ERASED:
        return not record.erased
    return local is NoValue.ABSENT and record.is_live and seen is not None


def _is_same(known: Mapping[str, object], local: Value) -> bool:
    if "gone" in known and local == gone("deleted"):  # it went with its space
        return True
    return {name: each for name, each in known.items() if name != "rivals"} == local


def _seen_as(local: Local) -> str:
    return digest(local) if isinstance(local, dict) else local.value


def _row(record: PortableRecord, local: Local, *, has_diverged: bool) -> StateRow:
    return StateRow(record, digest(local) if isinstance(local, dict) and not has_diverged else None)


def _by_store(records: Sequence[PortableRecord]) -> list[list[PortableRecord]]:
    """Groups by space, target or document, so that a damaged one does not block the rest."""
    groups = defaultdict(list)
    for record in records:
        groups[*record.key.split("/")[:2]].append(record)
    return list(groups.values())
