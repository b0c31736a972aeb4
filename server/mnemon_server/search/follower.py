"""Keeps a snapshot up to date with its feed, and with what other processes have saved."""

import threading
import time
from collections.abc import Hashable, Sequence
from dataclasses import replace

import numpy as np

from mnemon_server.search.analysis import fingerprint
from mnemon_server.search.arrays import NO_POSITIONS
from mnemon_server.search.embedding import Embedding
from mnemon_server.search.folder import IndexFolder, SavedIndex
from mnemon_server.search.records import Feed, IndexRecord, RisingFeed
from mnemon_server.search.runs import TermRun, VectorRun, continued, end_of, settled
from mnemon_server.search.snapshot import RowTable, Snapshot

_PAGE = 1_000
_LOWEST_KEY = -(1 << 63)
_UNREAD = object()
_PAUSE_PER_COUNT = 100
"""Counting a large table is slow, so it takes at most one part in this many of the time."""


class Follower:
    def __init__(self, folder: IndexFolder, feed: Feed, embedding: Embedding) -> None:
        self._folder, self._feed, self._embedding = folder, feed, embedding
        self._rising = feed if isinstance(feed, RisingFeed) else None
        self._lock = threading.RLock()
        self._snapshot = Snapshot()
        self._stored = SavedIndex("", (), {})
        self._revision: Hashable = _UNREAD
        self._highest: int | None = None
        """The position of the record with the highest key."""
        self._counted = False
        self._count_after = 0.0

    @property
    def latest(self) -> Snapshot:
        """The last snapshot, without checking the feed."""
        return self._snapshot

    def current(self) -> Snapshot:
        """A snapshot with everything that the feed had committed before this call."""
        with self._lock:
            stored, model = self._folder.read(), self._embedding.identity
            if stored is not self._stored or model != self._snapshot.model:
                self._adopt(stored, model)
            if (revision := self._feed.revision()) != self._revision:
                if not (self._rising and self._append_new(self._rising)):
                    self._reconcile()
                self._revision = revision
            if self._rising and not self._counted and time.monotonic() >= self._count_after:
                self._look_for_removals(self._rising)
            return self._snapshot

    def to_save(self, *, exact: bool) -> tuple[Snapshot, SavedIndex]:
        """The current snapshot and what is on disk. With `exact`, no removal is overlooked."""
        with self._lock:
            if exact:
                self.current()
                self._reconcile()
            return self.current(), self._stored

    def fetch(self, keys: Sequence[int]) -> list[IndexRecord]:
        """The records in the order of `keys`, without those that are gone."""
        with self._lock:
            found = {record.key: record for record in self._feed.fetch(keys)}
        return [found[key] for key in keys if key in found]

    def add_vectors(self, run: VectorRun, made_for: Snapshot) -> bool:
        """Add the vectors, or return False if the positions or the model have changed meanwhile."""
        with self._lock:
            now = self.current()
            digests = [each.rows["digest"][run.start : run.stop] for each in (now, made_for)]
            same = (now.model, now.embedded) == (made_for.model, run.start)
            if same := same and np.array_equal(digests[0], digests[1]):
                self._snapshot = replace(now, vectors=settled([*now.vectors, run], saved_too=False))
            return same

    def _adopt(self, stored: SavedIndex, model: str | None) -> None:
        own = self._snapshot
        terms, vectors = continued(stored.terms, own.terms), stored.vectors.get(model or "", ())
        grown = stored.generation == self._stored.generation and end_of(terms) >= own.size
        if grown and all(map(self._agrees, stored.terms)):
            vectors = continued(vectors, own.vectors) if model == own.model else vectors
            self._snapshot = replace(own, terms=terms, vectors=vectors, model=model)
        else:
            self._snapshot = Snapshot(stored.terms, vectors, model, NO_POSITIONS, RowTable())
        self._stored, table = stored, self._snapshot.table
        if table is own.table and self._snapshot.size == own.size:
            return
        if table is not own.table or not own.size:
            self._count_after = 0.0
        for run in self._snapshot.terms:
            table.extend(run.arrays["rows"][len(table.rows) - run.start :])
            run.unmap("rows")
        self._revision = _UNREAD
        self._find_highest()

    def _agrees(self, run: TermRun) -> bool:
        """Whether a saved run has the records that this process has at those positions."""
        if run in self._snapshot.terms:
            return True
        own = self._snapshot.rows["fingerprint"][run.start : run.stop]
        return np.array_equal(own, run.arrays["rows"]["fingerprint"][: len(own)])

    def _find_highest(self) -> None:
        snapshot = self._snapshot
        keys = snapshot.rows["key"].copy()
        keys[snapshot.gone] = _LOWEST_KEY
        self._highest = int(keys.argmax()) if snapshot.size > len(snapshot.gone) else None

    def _append_new(self, feed: RisingFeed) -> bool:
        """Index the new records.

        Returns False if the last known one has moved, as others may have.
        """
        self._counted = False
        while True:
            if self._highest is None:
                page = new = feed.starting_at(_LOWEST_KEY, _PAGE)
            else:
                last = self._snapshot.rows[self._highest]
                page = feed.starting_at(int(last["key"]), _PAGE)
                if not page or fingerprint(page[0].key, page[0].id) != last["fingerprint"]:
                    return False
                new = page[1:]
            if new:
                self._snapshot = self._snapshot.with_records(new)
                self._highest = self._snapshot.size - 1
            if len(page) < _PAGE:
                return True

    def _look_for_removals(self, feed: RisingFeed) -> None:
        snapshot, began = self._snapshot, time.monotonic()
        if self._highest is not None:
            count = feed.count_through(int(snapshot.rows["key"][self._highest]))
            self._count_after = began + _PAUSE_PER_COUNT * (time.monotonic() - began)
            if count != snapshot.size - len(snapshot.gone):
                self._reconcile()
        self._counted = True

    def _reconcile(self) -> None:
        roster = list(self._feed.roster())
        listed = np.array([fingerprint(*entry) for entry in roster], np.int64)
        indexed = self._snapshot.rows["fingerprint"]
        self._snapshot = replace(self._snapshot, gone=np.flatnonzero(~np.isin(indexed, listed)))
        unknown = [roster[place][0] for place in np.flatnonzero(~np.isin(listed, indexed))]
        for start in range(0, len(unknown), _PAGE):
            self._snapshot = self._snapshot.with_records(self.fetch(unknown[start : start + _PAGE]))
        self._find_highest()
        self._counted = True
