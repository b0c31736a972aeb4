"""A space of a Pack into the space of the same id, record by record and in bounded memory.

Unlike a merge of two spaces, the sides share a past: a memory may be retired on one of them.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import cast

from mnemon_server.contracts.ledger import FileEditing, FileLedger, FileReading
from mnemon_server.contracts.packing import IncomingPack
from mnemon_server.contracts.provider import Edge, MemoryStatus, Record
from mnemon_server.sources.spaces.records import both_true
from mnemon_server.sources.spaces.records.duplicates import widened
from mnemon_server.sources.spaces.records.scan import every_record
from mnemon_server.sources.spaces.records.transaction import (
    SpaceTransaction,
    changing,
    is_current,
    journalled_links,
    settled,
    with_tags,
)
from mnemon_server.sources.spaces.transfer.receiver import DELIBERATE
from mnemon_server.storage.carried_history import DROPPED, IMPORTED

# Other writers wait while a transaction runs, and the Go program does not wait at all.
# But each commit rewrites much of every index, so small batches make the whole slow.
_BATCH = 5_000

Restatement = tuple[Record, MemoryStatus]
Ends = tuple[str, str, str]


class PackMerge:
    def __init__(self, packed: FileLedger, here: FileLedger, intake: IncomingPack) -> None:
        self._packed, self._here, self._intake = packed, here, intake
        self._added: set[str] = set()
        self._twins: dict[str, str] = {}
        """For a memory of the Pack whose text is here under another id, that id."""
        self._unlinkable: set[str] = set()
        self._corrected: dict[str, Restatement] = {}
        with packed.reading() as reader:
            self._link_subjects = journalled_links(reader.subjects_like)

    def run(self) -> None:
        with self._here.in_bulk():
            self._merge()

    def _merge(self) -> None:
        if self._intake.replacing:
            for batch in self._batches(self._here, "Removing memories"):
                self._drop_missing(batch)
        id_batches = []
        for batch in self._batches(self._packed, "Merging memories"):
            self._take(batch, match_twins=not self._intake.replacing)
            id_batches.append([record.id for record in batch])
        self._correct()
        for done, ids in enumerate(id_batches):
            self._intake.report(done, len(id_batches), "Merging links")
            self._link(ids)

    def _correct(self) -> None:
        """Only a correction that this import brings applies, so one taken back here stays so."""
        counts = self._intake.counts
        while due := [
            (ours, status._replace(superseded_by=successor))
            for ours, status in self._corrected.values()
            if (successor := self._arrived_as(status.superseded_by or ""))
        ]:
            self._apply([], due)
            retired = {self._corrected.pop(ours.id)[0].id for ours, _ in due}
            # The Pack may hold the retired text anew, and that memory was skipped as its twin.
            freed = [key for key, twin_id in self._twins.items() if twin_id in retired]
            self._twins = {key: to for key, to in self._twins.items() if to not in retired}
            counts["updated"]["memories"] += len(due)
            counts["skipped"]["memories"] -= len(freed)
            with self._packed.reading() as reader:
                self._take(list(reader.get(freed).values()), match_twins=False)
        counts["skipped"]["memories"] += len(self._corrected)

    def _arrived_as(self, memory_id: str) -> str | None:
        if memory_id in self._added:
            return memory_id
        twin_id = self._twins.get(memory_id)
        return None if twin_id in self._unlinkable else twin_id

    def _batches(self, ledger: FileLedger, step: str) -> Iterator[list[Record]]:
        total = ledger.count()
        for number, batch in enumerate(every_record(ledger, _BATCH)):
            self._intake.report(min(number * _BATCH, total), total, step)
            yield batch

    def _drop_missing(self, batch: Sequence[Record]) -> None:
        with self._packed.reading() as reader:
            theirs = reader.get([record.id for record in batch])
        self._unlinkable.update(record.id for record in batch if record.id not in theirs)
        missing = [r for r in batch if r.status.state == "current" and r.id not in theirs]
        self._intake.counts["removed"]["memories"] += len(missing)
        self._apply([], [(r, r.status._replace(state="undone")) for r in missing], DROPPED)

    def _take(self, batch: Sequence[Record], *, match_twins: bool) -> None:
        with self._here.reading() as reader:
            known = reader.get([record.id for record in batch])
        absent = [r for r in batch if r.id not in known or known[r.id].status.state == "undone"]
        twins = self._twins_of(absent) if match_twins else {}
        absent_ids, counts = {record.id for record in absent}, self._intake.counts
        new: list[Record] = []
        restated: list[Restatement] = []
        for record in batch:
            ours, theirs = known.get(record.id), settled(record.status)
            if ours and record.id not in absent_ids:
                restated += self._reconcile(ours, theirs)
            elif is_current(record) and (twin := twins.get(record.content)):
                counts["skipped"]["memories"] += 1
                self._twins[record.id] = twin.id
                if is_current(twin):
                    restated.append((twin, widened(twin.status, theirs)))
                else:
                    self._unlinkable.add(twin.id)
            elif theirs.state != "undone":
                counts["added"]["memories"] += is_current(record)
                self._added.add(record.id)
                if ours is None:
                    is_plain = is_current(record)
                    ours = record if is_plain else replace(record, status=_as_current(theirs))
                    new.append(ours)
                restated.append((ours, theirs))
            if theirs.state != "current":
                self._unlinkable.add(record.id)
        self._apply(new, restated)
        self._add_tags([(known.get(r.id) or twins.get(r.content), r.tags) for r in batch if r.tags])
        self._intake.screen([record.content for record in new])

    def _add_tags(self, given: Sequence[tuple[Record | None, list[str]]]) -> None:
        due = {r.id: tags for r, tags in given if r and with_tags(r.tags, tags) != r.tags}
        if due and not self._intake.dry_run:
            with changing(self._here, self._intake.operation) as changes:
                for record in changes.editor.get([*due]).values():
                    changes.add_tags(record, due[record.id])

    def _reconcile(self, ours: Record, theirs: MemoryStatus) -> list[Restatement]:
        """A memory that both sides know. Pruning is nobody's decision, so it gives way."""
        is_back = ours.status.state == "pruned" and theirs.state == "current"
        if is_back or (self._intake.replacing and settled(ours.status) != theirs):
            self._intake.counts["updated"]["memories"] += 1
            return [(ours, theirs)]
        if is_current(ours) and theirs.superseded_by:
            retired = ours.status._replace(state="superseded", superseded_by=theirs.superseded_by)
            self._corrected[ours.id] = ours, retired
        elif theirs.state == "current":
            self._intake.counts["skipped"]["memories"] += 1
        if not is_current(ours):
            self._unlinkable.add(ours.id)
        return []

    def _twins_of(self, records: Sequence[Record]) -> dict[str, Record]:
        """By text: a current memory, else one that was retired here without the Pack knowing."""
        with self._here.reading() as reader:
            holders = reader.holding([record.content for record in records])
        with self._packed.reading() as reader:
            shared = reader.get([holder.id for holder in holders])
        retired = [h for h in holders if h.status.state in DELIBERATE and h.id not in shared]
        return {holder.content: holder for holder in (*retired, *filter(is_current, holders))}

    def _apply(
        self, new: Sequence[Record], restated: Sequence[Restatement], action: str = IMPORTED
    ) -> None:
        restated = [(record, to) for record, to in restated if record.status != to]
        if (new or restated) and not self._intake.dry_run:
            with self._changing() as (changes, editor, packed):
                changes.add(new)
                for record, status in restated:
                    changes.restate(record, action, status)
                editor.copy_history(packed, [step.subject for step in changes.steps])

    @contextmanager
    def _changing(self) -> Iterator[tuple[SpaceTransaction, FileEditing, FileReading]]:
        """The import's own steps are journalled last, so the Pack's history comes before them."""
        with self._packed.reading() as packed, changing(self._here, self._intake.operation) as here:
            yield here, cast(FileEditing, here.editor), packed

    def _link(self, ids: Sequence[str]) -> None:
        homes = [self._twins.get(memory_id, memory_id) for memory_id in ids]
        with self._packed.reading() as packed, self._here.reading() as here:
            # Most links of a later Pack are known, and their ends alone are far quicker to read.
            ends, known = packed.ends_from(ids), here.ends_from(homes)
            if ends == known or (ends <= known and not self._intake.replacing):
                self._intake.counts["skipped"]["links"] += len(ends)
                return
            whole = self._copyable(ids, ends, known)
            found = packed.every_edge_from([key for key in ids if key not in whole])
            ours = {e[:3]: e for e in here.every_edge_from(homes) if self._is_linkable(e[:3])}
        copied = [each for each in ends if each[0] in whole]
        theirs = {edge[:3]: edge for edge in map(self._moved, found) if self._is_linkable(edge[:3])}
        new = [edge for ends, edge in theirs.items() if ends not in ours]
        gone = [
            edge for ends, edge in ours.items() if self._intake.replacing and ends not in theirs
        ]
        counts = self._intake.counts
        counts["added"]["links"] += len(new) + len(copied)
        counts["skipped"]["links"] += len(found) - len(new)
        counts["removed"]["links"] += len(gone)
        if (copied or new or gone) and not self._intake.dry_run:
            made = self._link_subjects.keys() & {*copied, *(edge[:3] for edge in new)}
            with self._changing() as (changes, editor, packed):
                editor.copy_history(packed, [self._link_subjects[each] for each in made])
                # Undoing a memory takes its links too, so those need no steps of their own.
                editor.copy_links(packed, list(whole))
                editor.link([e for e in new if not self._added.isdisjoint(e[:2])])
                for edge in new:
                    if self._added.isdisjoint(edge[:2]):
                        changes.link(edge)
                for edge in gone:
                    changes.unlink(edge)

    def _copyable(self, ids: Sequence[str], ends: set[Ends], known: set[Ends]) -> set[str]:
        """The new memories all of whose links hold here just as they are."""
        special = [e for e in ends if e[1] in self._twins or not self._is_linkable(e)]
        return self._added.intersection(ids) - {each[0] for each in (*special, *known)}

    def _moved(self, edge: Edge) -> Edge:
        if not self._twins:
            return edge
        source_id, target_id = (self._twins.get(end, end) for end in edge[:2])
        return Edge(source_id, target_id, *edge[2:])

    def _is_linkable(self, ends: Ends) -> bool:
        """A correction travels as a status; older stores do not even take it as a link."""
        source_id, target_id, type = ends
        is_sound = type != "supersedes" and (source_id != target_id or type == both_true.TYPE)
        return is_sound and self._unlinkable.isdisjoint((source_id, target_id))


def _as_current(status: MemoryStatus) -> MemoryStatus:
    return status._replace(state="current", superseded_by=None)
