"""A persistent, shared search index over a feed of records."""

import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from mnemon_server.search import neighbours, overlap, ranking
from mnemon_server.search.embedding import Embedding
from mnemon_server.search.encoders import Encoded
from mnemon_server.search.folder import IndexFolder
from mnemon_server.search.follower import Follower
from mnemon_server.search.query import Query
from mnemon_server.search.records import EVERYTHING, Feed, Filter, Hit
from mnemon_server.search.snapshot import Snapshot
from mnemon_server.search.upkeep import OnNeighbours, Upkeep

_CLOSING_SECONDS = 0.5
_WORTH_A_THREAD_SECONDS = 0.0004

_encoders = ThreadPoolExecutor(4, "query")


class Index:
    """Thread-safe, and cheap to construct: it reads nothing until it is used.

    Every call first catches up with the feed, so it sees all that any process committed before.
    Saving and embedding follow in the background. Processes that use one `folder` share that
    work. The folder holds no text, and is rebuilt if it is deleted or damaged. With `read_only`
    nothing is written, and what the folder lacks is indexed in memory.

    `on_neighbours` is called in the background, with no lock held, by the process that embedded
    a record: with up to three earlier records at a cosine of 0.8 or more, hidden ones included.

    A record that another program removed from a large feed may still be a hit for a moment, so
    skip a key that you cannot find.
    """

    def __init__(
        self,
        folder: Path,
        feed: Feed,
        embedding: Embedding,
        *,
        read_only: bool = False,
        on_neighbours: OnNeighbours | None = None,
    ) -> None:
        self._files = files = IndexFolder(folder)
        self._embedding = embedding
        self._follower = Follower(files, feed, embedding)
        self._upkeep = Upkeep(files, self._follower, embedding, read_only, on_neighbours)
        self._searched = self._is_slow_to_check = False

    def search(
        self,
        query: str,
        limit: int = 10,
        where: Filter = EVERYTHING,
        *,
        keyword_only: bool = False,
        explain: bool = False,
    ) -> list[Hit]:
        """The best records first, weak ones too: dropping low scores is the caller's policy."""
        if not keyword_only and not self._searched:
            self._embed_backlog()
        encode = (lambda: None) if keyword_only else self._encoding(query)

        def rank() -> list[Hit]:
            began = time.perf_counter()
            snapshot = self._current()
            self._is_slow_to_check = time.perf_counter() - began > _WORTH_A_THREAD_SECONDS
            encoded = encode()
            if encoded and self._upkeep.embed_few(snapshot):
                snapshot = self._current()
            return ranking.rank(snapshot, Query(snapshot, query, encoded), where, limit, explain)

        try:
            return rank()
        except (IndexError, ValueError):  # a large file is in use before it has been checked
            if not self._files.check_large_files():
                raise
            return rank()

    def similar(self, text: str, limit: int = 5, where: Filter = EVERYTHING) -> list[Hit]:
        """The records that share most of the rarer terms of `text`. It embeds nothing.

        The score is the share of the text's terms, by weight, that the record holds.
        """
        return overlap.similar(self._current(), text, where, limit)

    def counterpart(self, text: str, where: Filter, *, may_embed: bool) -> list[Hit]:
        """The record, if any, that is nearest to `text` and has no nearer one. See `neighbours`."""
        snapshot = self._current()
        vector = neighbours.vector_of(snapshot, text)
        if vector is None and may_embed and snapshot.size:
            encoded = self._embedding.encode_query(text)
            if encoded and encoded.language_fit > 0.5:
                vector = encoded.vector
                snapshot = self._current() if self._upkeep.embed_few(snapshot) else snapshot
        return [] if vector is None else neighbours.counterpart(snapshot, text, vector, where)

    @property
    def pending(self) -> int:
        """How many records still wait for vectors; 0 when embedding is off."""
        return 0 if self._embedding.state == "off" else self._current(hurry=True).pending

    def refresh(self) -> None:
        """Index what is new in the background. Call it after a write; it returns at once."""
        self._upkeep.wake()

    def wait(self, seconds: float | None = None) -> None:
        """Block until all is saved and, if there is an embedder, embedded."""
        self._embedding.encoder()
        self._upkeep.wait(seconds)

    def erase(self) -> None:
        """Remove from the folder every trace of the records that have left the feed.

        Call it after their removal is committed. It returns when the files are gone.
        """
        self._upkeep.save(compact=True)

    def close(self) -> None:
        """Call it before the feed closes. It saves the terms, and leaves the rest for next time."""
        self._upkeep.close(_CLOSING_SECONDS)

    def _encoding(self, query: str) -> Callable[[], Encoded | None]:
        """Start encoding the query, and return a function that gives the result.

        Checking hundreds of files takes half as long as the model, so the two may run side by side.
        """
        embedding = self._embedding
        if self._is_slow_to_check and embedding.is_local and embedding.state == "ready":
            return _encoders.submit(embedding.encode_query, query).result
        encoded = embedding.encode_query(query)
        return lambda: encoded

    def _embed_backlog(self) -> None:
        """Embed a small backlog before the first search, with which a command or a hook ends."""
        self._searched = True
        if self._embedding.encoder():
            self._upkeep.wait_for_backlog(self.pending)

    def _current(self, *, hurry: bool = False) -> Snapshot:
        snapshot = self._follower.current()
        if self._upkeep.has_work(snapshot):
            self._upkeep.wake(hurry=hurry)
        return snapshot
