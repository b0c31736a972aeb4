"""Sending a space to a `Receiver` while others write to it: all of it, then what has changed."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from typing import Protocol

from mnemon_server.contracts.ledger import Ledger, in_bulk
from mnemon_server.contracts.operations import Operation
from mnemon_server.contracts.provider import Browsing, Record
from mnemon_server.merge.policies import SPACE_MERGE, Policy
from mnemon_server.sources.spaces.records.scan import current_records, every_record
from mnemon_server.sources.spaces.records.transaction import is_current, memories_in
from mnemon_server.sources.spaces.transfer.receiver import Receiver
from mnemon_server.storage.journal import JournalRow

# Other writers wait while a transaction runs, and the Go program does not wait at all. But each
# commit rewrites much of every index, so a larger target takes larger batches.
_SMALLEST_BATCH, _LARGEST_BATCH, _BATCHES_PER_TARGET = 1_000, 20_000, 5


class Copy(Protocol):
    stored: int
    """The memories that the target gained."""
    read: int
    """The memories of the source that the copy covers."""
    links: int

    def run(self, step: str) -> None:
        """Go through the whole source. Run again, it verifies and repairs the copy."""

    def catch_up(self) -> None:
        """Copy what has changed in the source since the last pass."""


class LedgerCopy:
    def __init__(
        self,
        source: Ledger,
        target: Ledger,
        policy: Policy,
        operation: Operation,
        root_lock: AbstractContextManager[None],
    ) -> None:
        self._source, self._target, self._policy = source, target, policy
        self._operation, self._control, self._root_lock = operation, operation.control, root_lock
        self._receiver = Receiver(target, policy, operation)
        self._size = _batch_size(target)
        self._changes = source.watch()  # also those of programs that keep no journal
        self._followed = self._adopted = 0
        self._covered: set[str] = set()
        self.stored = self.read = self.links = 0

    def run(self, step: str) -> None:
        self._changed_ids()
        self._send(every_record(self._source, self._size), step)

    def catch_up(self) -> None:
        if (ids := self._changed_ids()) is None:
            self._send(every_record(self._source, self._size), "Catching up")
        elif ids:
            with self._source.reading() as source:  # a link is sent with the memory it leads from
                ids = [*{*ids, *(edge.source_id for edge in source.edges(ids))}]
            links = self.links
            self._send(self._fetched(ids), "Catching up")
            self.links = max(links, self.links)

    def _changed_ids(self) -> list[str] | None:
        """The ids that changed since the last call, or None if there are too many to name."""
        named = self._changes()
        ids = set(named or ())
        for page in self._journal_after(self._followed):
            self._followed = max(page)
            ids.update(key for row in page.values() for key in memories_in(row.subject))
        return None if named == [] else [*ids]

    def _send(self, batches: Iterable[list[Record]], step: str) -> None:
        receiver, total = self._receiver, self._source.count()
        sent: list[str] = []
        with in_bulk(self._target):
            with self._source.reading() as source:
                erased = source.every_erased()
            receiver.erase(erased)
            for batch in batches:
                self._control.progress(min(len(sent), total), total, f"{step} memories")
                sent += self._send_records(batch)
            while due := receiver.due_again():
                for batch in self._fetched(due):
                    self._send_records(batch)
            links = 0
            for start in range(0, len(sent), self._size):
                self._control.progress(start, len(sent), f"{step} links")
                links += self._send_links(sent[start : start + self._size])
            if self._policy.takes_retired:
                for page in self._journal_after(self._adopted):
                    receiver.take_history([*page.values()])
                    self._adopted = max(page)
        self.read, self.stored = len(self._covered), len(self._covered & receiver.added)
        self.links = links if self._policy.takes_retired else receiver.links_added

    def _send_records(self, batch: Sequence[Record]) -> list[str]:
        ids = [record.id for record in batch]
        # An erasure looks for copies only once, so nothing that it has erased may be copied later.
        with self._root_lock:
            with self._source.reading() as source:
                erased = set(source.erased(ids))
            unerased = [record for record in batch if record.id not in erased]
            self._operation.moved_texts += self._receiver.take(unerased)
        self._covered.update(r.id for r in batch if self._policy.takes_retired or is_current(r))
        return ids

    def _send_links(self, ids: Sequence[str]) -> int:
        with self._source.reading() as source:
            edges = source.every_edge_from(ids)
        self._receiver.take_links(ids, edges, self._history)
        return len(edges)

    def _history(self, subjects: Sequence[str]) -> list[JournalRow]:
        with self._source.reading() as source:
            return source.journal_of(subjects)

    def _fetched(self, ids: Sequence[str]) -> Iterator[list[Record]]:
        with self._source.reading() as source:
            records = sorted(source.get(ids).values(), key=lambda record: record.arrival)
        return _batches(records, self._size)

    def _journal_after(self, seq: int) -> Iterator[dict[int, JournalRow]]:
        while True:
            self._control.check()
            with self._source.reading() as source:
                page = source.journal_after(seq, self._size)
            if not page:
                return
            seq = max(page)
            yield page


class ServiceCopy:
    """Copies from a service, which lists only its current memories and reports no changes."""

    def __init__(self, source: Browsing, target: Ledger, operation: Operation) -> None:
        self._source, self._target, self._operation = source, target, operation
        self._receiver = Receiver(target, SPACE_MERGE, operation)
        self._listed: dict[str, Record] = {}
        self.stored = self.read = self.links = 0

    def run(self, step: str) -> None:
        before, self._listed = self._listed, {r.id: r for r in current_records(self._source)}
        records = [record for key, record in self._listed.items() if key not in before]
        records += [
            replace(record, status=record.status._replace(state="forgotten"))
            for key, record in before.items()
            if key not in self._listed and key in self._receiver.added
        ]
        size = _batch_size(self._target)
        with in_bulk(self._target):
            for number, batch in enumerate(_batches(records, size)):
                self._operation.control.progress(number * size, len(records), f"{step} memories")
                self._operation.moved_texts += self._receiver.take(batch)
        self.read, self.stored = len(self._listed), len(self._receiver.added & self._listed.keys())

    def catch_up(self) -> None:
        self.run("Catching up")


def _batch_size(target: Ledger) -> int:
    return min(max(target.count() // _BATCHES_PER_TARGET, _SMALLEST_BATCH), _LARGEST_BATCH)


def _batches(records: list[Record], size: int) -> Iterator[list[Record]]:
    return (records[start : start + size] for start in range(0, len(records), size))
