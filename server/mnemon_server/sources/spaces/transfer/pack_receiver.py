"""Merging a Pack's space into the space of the same id, in bounded memory.

Unlike another space, a Pack may be an older state of this one, and its import can be previewed.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import cast

from mnemon_server.contracts.ledger import FileEditing, FileLedger, Reading
from mnemon_server.contracts.packing import IncomingPack
from mnemon_server.contracts.provider import Edge, MemoryStatus, Record
from mnemon_server.sources.spaces.records.scan import every_record
from mnemon_server.sources.spaces.records.transaction import (
    DryRunTransaction,
    SpaceTransaction,
    is_current,
    journalled_links,
)
from mnemon_server.sources.spaces.transfer.receiver import Receiver
from mnemon_server.storage.carried_history import DROPPED
from mnemon_server.storage.journal import JournalRow

# Other writers wait while a transaction runs, and the Go program does not wait at all.
# But each commit rewrites much of every index, so small batches make the whole slow.
_BATCH = 5_000


class PackReceiver(Receiver):
    def __init__(self, packed: FileLedger, here: FileLedger, pack: IncomingPack) -> None:
        super().__init__(here, pack.policy, pack.operation)
        self._packed, self._here, self._pack = packed, here, pack
        self._current: set[str] = set()
        """The ids that are current in the Pack."""

    def run(self) -> None:
        with self._here.in_bulk():
            id_batches = [self._send(each) for each in self._batches(self._packed, "Merging")]
            while due := self.due_again():
                with self._packed.reading() as packed:
                    self._send([*packed.get(due).values()])
            dropped = self._drop_unsent() if self._pack.replacing else 0
            links = 0
            for done, ids in enumerate(id_batches):
                self._pack.report(done, len(id_batches), "Merging links")
                links += self._send_links(ids)
            self._take_history_of_new_links()
        counts, unchanged = self._pack.counts, self._current - self.updated.keys()
        counts["added"].update(memories=len(unchanged & self.added), links=self.links_added)
        counts["skipped"].update(
            memories=len(unchanged - self.added), links=links - self.links_added
        )
        counts["updated"].update(memories=len(self.updated))
        counts["removed"].update(memories=dropped, links=self.links_removed)

    @contextmanager
    def _changing(self) -> Iterator[SpaceTransaction]:
        """A transaction that also copies the history of what it changes, before its own steps."""
        if self._pack.dry_run:
            with self._here.reading() as reader:
                yield DryRunTransaction(reader)
            return
        with self._packed.reading() as packed, super()._changing() as changes:
            yield changes
            subjects = [step.subject for step in changes.steps]
            cast(FileEditing, changes.editor).copy_history(packed, subjects)

    def _bases(self, reader: Reading, sent: Sequence[Record]) -> dict[str, MemoryStatus | None]:
        """The statuses that count as unchanged in the Pack.

        Only a correction by a memory that is new here counts as a change, so one that was taken
        back here stays so.
        """
        successors = reader.get([each for r in sent if (each := r.status.superseded_by)])
        known = {key for key, each in successors.items() if each.status.state != "undone"}
        old = {None, *(key for key in known if key not in self.added and key not in self._joined)}
        return {record.id: record.status for record in sent if record.status.superseded_by in old}

    def _given_up(self, reader: Reading, retired: Sequence[Record]) -> list[Record]:
        """The retired memories that the Pack lacks.

        If it has one, its text was stored again since.
        """
        with self._packed.reading() as packed:
            shared = packed.get([record.id for record in retired])
        return [record for record in retired if record.id not in shared]

    def _write_links(self, new: list[Edge], linked: list[Edge], unlinked: list[Edge]) -> None:
        if not self._pack.dry_run:
            super()._write_links(new, linked, unlinked)

    def _batches(self, ledger: FileLedger, verb: str) -> Iterator[list[Record]]:
        total = ledger.count()
        for number, batch in enumerate(every_record(ledger, _BATCH)):
            self._pack.report(min(number * _BATCH, total), total, f"{verb} memories")
            yield batch

    def _send(self, batch: Sequence[Record]) -> list[str]:
        records = [record for record in batch if record.status.state != "undone"]
        self._current.update(record.id for record in records if is_current(record))
        self._pack.screen(self.take(records))
        return [record.id for record in records]

    def _drop_unsent(self) -> int:
        kept, count = {*self.homes.values(), *self.updated}, 0
        for batch in self._batches(self._here, "Removing"):
            if rest := [r for r in batch if r.status.state == "current" and r.id not in kept]:
                with self._changing() as changes:
                    for record in rest:
                        changes.restate(record, DROPPED, record.status._replace(state="undone"))
                count += len(rest)
        return count

    def _send_links(self, ids: Sequence[str]) -> int:
        """Copy the links and return how many the Pack has. Most are not read, which is slow."""
        with self._packed.reading() as packed, self._here.reading() as here:
            ends = packed.ends_from(ids)
            known = here.ends_from([self.homes.get(key, key) for key in ids])
            if ends == known or (ends <= known and not self._pack.replacing):
                return len(ends)
            plain = self._with_plain_links(here, ids, ends) - {each[0] for each in known}
            others = [key for key in ids if key not in plain]
            edges = packed.every_edge_from(others)
        self.take_links(others, edges, self._history)
        self.links_added += sum(source_id in plain for source_id, _, _ in ends)
        if plain and not self._pack.dry_run:
            with self._changing() as changes, self._packed.reading() as packed:
                cast(FileEditing, changes.editor).copy_links(packed, [*plain])
        return len(ends)

    def _with_plain_links(
        self, here: Reading, ids: Sequence[str], ends: set[tuple[str, str, str]]
    ) -> set[str]:
        """The new memories whose links all join current memories that have kept their ids."""
        named = {*ids, *(target_id for _, target_id, _ in ends)}
        same = {key for key in named & self._current if self.homes.get(key) == key}
        older = here.get([target_id for _, target_id, _ in ends if target_id not in self.added])
        same -= {key for key, record in older.items() if not is_current(record)}
        special = {source_id for source_id, target_id, _ in ends if target_id not in same}
        return same.intersection(ids, self.added) - special

    def _take_history_of_new_links(self) -> None:
        """Copy the history of new memories' links.

        They have no steps, so `_changing` missed them.
        """
        with self._packed.reading() as packed:
            links = journalled_links(packed.subjects_like)
        subjects = [name for ends, name in links.items() if not self.added.isdisjoint(ends[:2])]
        if subjects and not self._pack.dry_run:
            with self._changing() as changes, self._packed.reading() as packed:
                cast(FileEditing, changes.editor).copy_history(packed, subjects)

    def _history(self, subjects: Sequence[str]) -> list[JournalRow]:
        with self._packed.reading() as packed:
            return packed.journal_of(subjects)
