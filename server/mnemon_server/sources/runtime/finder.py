"""Searching the entries in use. They are few, so their index is made in memory each time."""

from collections.abc import Hashable, Mapping, Sequence

from mnemon_protocol.runtime import Entry
from mnemon_server.contracts.store import Environment
from mnemon_server.search.collection import Collection, Passage


class EntryFinder:
    def __init__(self, environment: Environment, entries: Sequence[Entry]) -> None:
        self._by_id = {entry.id: entry for entry in entries}
        never_written = environment.root.index / "runtime-entries"
        self._collection = Collection(never_written, self, environment.embedding, read_only=True)

    def search(self, query: str, limit: int) -> list[tuple[Entry, float]]:
        return [(self._by_id[hit.name], hit.score) for hit in self._collection.search(query, limit)]

    def versions(self) -> Mapping[str, Hashable]:
        return dict.fromkeys(self._by_id)

    def passages(self, name: str) -> Sequence[Passage]:
        return [Passage(self._by_id[name].content)]

    def close(self) -> None:
        self._collection.index.close()
