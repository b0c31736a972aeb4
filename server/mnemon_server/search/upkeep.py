"""The work that follows a reply: saving terms, embedding texts, and dropping what is gone."""

import logging
import math
import os
import threading
import time
import uuid
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext, suppress

import numpy as np

from mnemon_protocol.errors import Damaged
from mnemon_server.search.analysis import digest
from mnemon_server.search.arrays import Integers
from mnemon_server.search.embedding import Embedding
from mnemon_server.search.folder import IndexFolder, SavedIndex
from mnemon_server.search.follower import Follower
from mnemon_server.search.neighbours import neighbours
from mnemon_server.search.records import SimilarPair
from mnemon_server.search.runs import VectorRun, settled, without
from mnemon_server.search.snapshot import Snapshot

OnNeighbours = Callable[[Sequence[SimilarPair]], None]

_QUIET_SECONDS, _LONGEST_DELAY_SECONDS = 0.05, 1.0
"""Writes come in bursts. Work waits for a pause, so that they share one save and go fast."""
_FIRST_BATCH, _BATCH = 16, 512
_SLICE_TEXTS, _SLICE_CHARACTERS = 64, 2_000
"""The limits of one call to the model, which the end of a process may have to wait for."""
_READ_CHARACTERS = 1_000
_FEW, _FEW_AT_ONCE = 32, 4
_WORTH_A_WAIT = 128
_POLL_SECONDS = 0.01
_THREADS = min(os.cpu_count() or 1, 4)
_COMPACT_ABOVE_SHARE = 0.2

log = logging.getLogger(__name__)
_embedders = ThreadPoolExecutor(_THREADS, "embed")


class Upkeep:
    """Does an index's background work, on a thread that lives only while there is some."""

    def __init__(
        self,
        folder: IndexFolder,
        follower: Follower,
        embedding: Embedding,
        read_only: bool,
        on_neighbours: OnNeighbours | None,
    ) -> None:
        self._folder, self._follower, self._embedding = folder, follower, embedding
        self._read_only, self._on_neighbours = read_only, on_neighbours
        self._state = threading.Condition()
        self._wanted = self._running = self._closed = False
        self._hurry = threading.Event()
        self._woken_at = 0.0
        self._batch = _FIRST_BATCH
        """The batch size.

        It starts small, so that even a short-lived process saves some vectors.
        """
        self._embedding_lock = threading.Lock()
        self._unlinked: deque[VectorRun] = deque()
        embedding.when_ready(self.wake)

    def has_work(self, snapshot: Snapshot) -> bool:
        unembedded = self._embedding.state == "ready" and snapshot.embedded < snapshot.size
        return self._is_unsaved(snapshot) or unembedded or bool(self._folder.unchecked)

    def wake(self, *, hurry: bool = False) -> None:
        with self._state:
            self._wanted, self._woken_at = True, time.monotonic()
            if hurry:
                self._hurry.set()
            if not self._running and not self._closed:
                self._running = True
                threading.Thread(target=self._run, name="index", daemon=True).start()

    def wait(self, seconds: float | None) -> None:
        self.wake(hurry=True)
        with self._state:
            self._state.wait_for(lambda: not self._running, seconds)

    def close(self, seconds: float) -> None:
        self._closed = True
        self.wait(seconds)
        if self._embedding.state == "ready" and self._follower.latest.pending:
            self._embedding.has_left_backlog = True

    def wait_for_backlog(self, pending: int) -> None:
        """Wait for a backlog of vectors, unless it is too long for a short wait to matter."""
        if 0 < pending <= _WORTH_A_WAIT:
            with self._embedding.wait_budget.spending() as deadline:
                self.wait(max(0, deadline - time.monotonic()))

    def embed_few(self, snapshot: Snapshot) -> bool:
        """Embed what was just written in this thread, so that a search finds it by meaning.

        True if `snapshot` may then be out of date, whichever thread did the work.
        """
        if not (0 < snapshot.size - snapshot.embedded <= _FEW and self._embedding.is_local):
            return False
        with self._embedding.wait_budget.spending() as deadline:
            while (left := deadline - time.monotonic()) > 0:
                if not self._embedding_lock.acquire(timeout=left):
                    break
                try:
                    is_done = self._follower.latest.embedded >= snapshot.size
                    if is_done or not self._embed_next(_FEW_AT_ONCE, borrow=False):
                        break
                finally:
                    self._embedding_lock.release()
        return True

    def save(self, *, compact: bool = False) -> None:
        if self._read_only:
            return
        with self._folder.locked("write"):
            snapshot, stored = self._follower.to_save(exact=compact)
            generation, terms, vectors = stored.generation, snapshot.terms, dict(stored.vectors)
            if snapshot.model:
                vectors[snapshot.model] = snapshot.vectors
            if compact:
                generation, terms = uuid.uuid4().hex, without(terms, snapshot.gone)
                vectors = {model: without(runs, snapshot.gone) for model, runs in vectors.items()}
            vectors = {model: settled(runs, saved_too=True) for model, runs in vectors.items()}
            self._folder.write(SavedIndex(generation, settled(terms, saved_too=True), vectors))
        self._follower.current()

    def _run(self) -> None:
        while self._take_turn():
            try:
                self._work()
            except (OSError, Damaged) as error:  # `status` reports a full disk or a lost store
                log.info("The search index stays in memory: %s", error)
            except Exception:  # searches go on in memory, and the next one brings another try
                if not self._closed:
                    log.exception("The search index could not be brought up to date.")

    def _take_turn(self) -> bool:
        latest = time.monotonic() + _LONGEST_DELAY_SECONDS
        while self._wanted and not self._hurry.is_set():
            if (left := min(self._woken_at + _QUIET_SECONDS, latest) - time.monotonic()) <= 0:
                break
            self._hurry.wait(left)
        with self._state:
            self._hurry.clear()
            self._running, self._wanted = self._wanted, False
            self._state.notify_all()
            return self._running

    def _is_unsaved(self, snapshot: Snapshot) -> bool:
        last = snapshot.terms[-1:] + snapshot.vectors[-1:]
        return not self._read_only and not all(run.name for run in last)

    def _work(self) -> None:
        try:
            while not self._closed and self._embed_batch():
                self._link()
        except OSError:  # vectors that cannot be saved still serve this process
            while not self._closed and self._embed_unsaved(_BATCH):
                pass
            raise
        if self._is_unsaved(self._follower.current()):
            self.save()
        self._link()
        snapshot = self._follower.current()
        # Until all is embedded, a removed record's vector may be reused for the same text.
        lends = snapshot.vectors and snapshot.pending
        if len(snapshot.gone) > _COMPACT_ABOVE_SHARE * snapshot.size and not lends:
            self.save(compact=True)
        self._folder.check_large_files(lambda: not self._closed)

    def _embed_batch(self) -> bool:
        """Embed and save one batch, if any is left.

        Processes take turns, so none repeats another.
        """
        snapshot = self._follower.current()
        if self._embedding.state != "ready" or snapshot.embedded == snapshot.size:
            return False
        if snapshot.size - snapshot.embedded > _FEW and self._is_unsaved(snapshot):
            self.save()  # other processes should not have to wait for the terms
        embedded = False
        with suppress(TimeoutError), self._turn_to_embed():
            embedded = self._embed_unsaved(self._batch)
            self._batch = min(2 * self._batch, _BATCH)
            if embedded:
                self.save()
        return embedded

    @contextmanager
    def _turn_to_embed(self) -> Iterator[None]:
        """Wait for other indexes and processes to finish embedding.

        Closing raises `TimeoutError`.
        """
        while not self._embedding.batch_lock.acquire(timeout=_POLL_SECONDS):
            if self._closed:
                raise TimeoutError
        try:
            among_processes = self._folder.locked("embed", lambda: self._closed)
            with nullcontext() if self._read_only else among_processes:
                yield
        finally:
            self._embedding.batch_lock.release()

    def _embed_unsaved(self, count: int) -> bool:
        with self._embedding_lock:
            return self._embed_next(count, borrow=True)

    def _embed_next(self, count: int, *, borrow: bool) -> bool:
        """Embed the next records. Returns False if there were none, or there is no embedder."""
        snapshot = self._follower.current()
        rows = snapshot.rows[snapshot.embedded : snapshot.embedded + count]
        digests = rows["digest"].tolist()
        parts, order = _same_texts(snapshot, rows["digest"]) if borrow else ([], [])
        if lacking := set(digests) - set(order):
            records = self._follower.fetch(rows["key"].tolist())
            # A record that is gone still needs its position filled.
            texts = dict.fromkeys(lacking, "") | {digest(each.text): each.text for each in records}
            by_length = sorted(lacking, key=lambda each: len(texts[each]))
            if (fresh := self._encode([texts[each] for each in by_length])) is None:
                return False
            parts, order = parts + fresh, order + by_length
        if not parts or self._embedding.identity != snapshot.model:
            return False
        places = {each: place for place, each in enumerate(order)}
        in_order = np.array([places[each] for each in digests])
        run = VectorRun.joined(parts).take(in_order, snapshot.embedded)
        if self._follower.add_vectors(run, snapshot) and self._on_neighbours:
            self._unlinked.append(run)
        return True

    def _encode(self, texts: list[str]) -> list[VectorRun] | None:
        def encode(some: list[str]) -> VectorRun | None:
            encoded = not self._closed and self._embedding.encode_texts(some)
            return VectorRun.build(0, encoded) if encoded else None

        def encode_unless_queried(some: list[str]) -> VectorRun | None:
            # While someone is searching, the other cores are theirs.
            with alone if self._embedding.is_queried else nullcontext():
                return encode(some)

        # A round trip to an endpoint costs more than its texts do.
        most = _SLICE_CHARACTERS if self._embedding.is_local else math.inf
        slices, alone = [*_slices(texts, most)], threading.Lock()
        if len(slices) <= 2:
            runs = [*map(encode, slices)]
        else:
            runs = [*_embedders.map(encode_unless_queried, slices)]
        return [run for run in runs if run] if all(runs) else None

    def _link(self) -> None:
        while self._unlinked and self._on_neighbours:
            if found := [*neighbours(self._follower.current(), self._unlinked.popleft())]:
                self._on_neighbours(found)


def _slices(texts: list[str], most_characters: float) -> Iterator[list[str]]:
    start = characters = 0
    for stop, text in enumerate(texts, 1):
        characters += min(len(text), _READ_CHARACTERS)
        if characters >= most_characters or stop - start == _SLICE_TEXTS or stop == len(texts):
            yield texts[start:stop]
            start, characters = stop, 0


def _same_texts(snapshot: Snapshot, digests: Integers) -> tuple[list[VectorRun], list[int]]:
    """The vectors that the index already has for any of these texts, and their digests."""
    embedded = snapshot.rows["digest"][: snapshot.embedded]
    sieve = np.zeros(1 << 16, bool)
    sieve[digests & 0xFFFF] = True
    lenders = np.flatnonzero(sieve[embedded & 0xFFFF])
    lenders = lenders[np.isin(embedded[lenders], digests)]
    lenders = np.sort(lenders[np.unique(embedded[lenders], return_index=True)[1]])
    parts = [run.take(places, 0) for run, places in snapshot.by_vector_run(lenders)]
    return parts, embedded[lenders].tolist()
