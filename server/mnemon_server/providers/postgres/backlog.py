"""Embeds, in the background, the memories that have no vector for this process's model yet."""

import logging
import threading
from collections.abc import Callable, Sequence

from mnemon_protocol.errors import DomainError
from mnemon_server.providers.postgres.pool import Pool
from mnemon_server.providers.postgres.session import SpaceSql
from mnemon_server.providers.postgres.vectors import Vectors, signs_of
from mnemon_server.search.embedding import Embedding
from mnemon_server.search.neighbours import DIFFERING_SIGNS, among_packed
from mnemon_server.search.records import SimilarPair
from mnemon_server.search.reranking import pack

_BATCH = 64
_BURST_SECONDS = 0.1
_RETRY_SECONDS = 1.0
_CLOSING_SECONDS = 0.5

log = logging.getLogger(__name__)


class Backlog:
    def __init__(
        self,
        pool: Pool,
        schema: str,
        embedding: Embedding,
        on_neighbours: Callable[[Sequence[SimilarPair]], None],
    ) -> None:
        self._pool, self._schema, self._embedding = pool, schema, embedding
        self._on_neighbours = on_neighbours
        self._lock = threading.Lock()
        self._closed = threading.Event()
        self._thread: threading.Thread | None = None
        self._is_wanted = False
        embedding.when_ready(self.wake)

    def wake(self) -> None:
        with self._lock:
            self._is_wanted = True
            if not (self._thread or self._closed.is_set() or self._embedding.state == "off"):
                self._thread = threading.Thread(target=self._run, name="vectors", daemon=True)
                self._thread.start()

    def wait(self, seconds: float) -> None:
        if thread := self._thread:
            thread.join(seconds)

    def close(self) -> None:
        self._closed.set()
        self.wait(_CLOSING_SECONDS)

    def _run(self) -> None:
        while not self._closed.wait(_BURST_SECONDS):
            with self._lock:
                if not self._is_wanted:
                    self._thread = None
                    return
                self._is_wanted = False
            try:
                while not self._closed.is_set() and self._embed_batch():
                    pass
            except DomainError as error:  # the next write or search wakes it again
                log.info("Embedding stopped: %s", error)
                self._closed.wait(_RETRY_SECONDS)

    def _embed_batch(self) -> bool:
        """Embed one batch, and return whether more may be waiting."""
        if (encoder := self._embedding.encoder()) is None:
            return False
        vectors = Vectors(encoder.identity)
        with self._pool.transaction(self._schema) as db:
            if not vectors.claim(db):
                self._is_wanted = True  # the lock's holder may have missed our write
                return False
            found = self._embed_next(db, vectors)
        if found:
            self._on_neighbours(found)
        return found is not None

    def _embed_next(self, db: SpaceSql, vectors: Vectors) -> list[SimilarPair] | None:
        last = vectors.last(db)
        waiting = db.execute(
            "SELECT arrival, content FROM space.memories WHERE arrival > $1"
            " ORDER BY arrival LIMIT $2",
            [last or 0, _BATCH],
        ).fetchall()
        if not waiting:
            return None
        # An endpoint may be slow, and no writer waits for this transaction.
        db.execute("SET LOCAL idle_in_transaction_session_timeout = '5min'")
        if not (encoded := self._embedding.encode_texts([text for _, text in waiting])):
            return None
        dimension = len(encoded[0].vector)
        if last is None:  # commit the table alone, since creating it blocks every writer
            vectors.create(db, dimension)
            return []
        rows = [
            (arrival, signs_of(each.vector), pack(each))
            for (arrival, _), each in zip(waiting, encoded, strict=True)
        ]
        vectors.add(db, rows)
        earlier = vectors.near_earlier(db, rows[0][0], int(DIFFERING_SIGNS * dimension))
        return among_packed(earlier, [(arrival, packed) for arrival, _, packed in rows], dimension)
