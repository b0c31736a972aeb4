"""An index over a few named things that change, such as documents cut into passages."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from collections.abc import Set as AbstractSet
from pathlib import Path
from typing import NamedTuple, Protocol

from mnemon_server.search.analysis import digest
from mnemon_server.search.embedding import Embedding
from mnemon_server.search.index import Index
from mnemon_server.search.records import Filter, IndexRecord


class Passage(NamedTuple):
    """A piece of text to index. The model reads about 1,000 characters; keywords cover it all."""

    text: str
    created_at: str = ""
    labels: Sequence[str] = ()
    """Searched like the text, but not embedded: a title, headings."""


class PassageSupplier(Protocol):
    """The source of a collection's passages. It is called from any thread, one call at a time.

    It must not take a lock that is held by someone who calls the collection.
    """

    def versions(self) -> Mapping[str, Hashable]:
        """Each thing's name, and a value that changes with its passages. Every search asks."""

    def passages(self, name: str) -> Sequence[Passage]:
        """In reading order; none if the thing has just gone. Asked once for each version."""


class PassageHit(NamedTuple):
    name: str
    number: int
    """The passage's place in `PassageSupplier.passages(name)`."""
    score: float
    shares: Mapping[str, float] | None


class Collection:
    """An `Index` whose records are passages. Only a passage that changed is embedded again."""

    def __init__(
        self,
        folder: Path,
        contents: PassageSupplier,
        embedding: Embedding,
        *,
        read_only: bool = False,
    ) -> None:
        self._feed = _PassageFeed(contents)
        self.index = Index(folder, self._feed, embedding, read_only=read_only)
        """Use its `refresh`, `wait`, `erase` and `close`. Its `pending` counts passages."""

    def search(
        self,
        query: str,
        limit: int = 10,
        *,
        hidden: AbstractSet[str] = frozenset(),
        keyword_only: bool = False,
        explain: bool = False,
    ) -> list[PassageHit]:
        """The best passage of each of the best `limit` things, leaving out those in `hidden`."""
        found: dict[str, PassageHit] = {}
        wanted, passed_over = 4 * limit, self._feed.keys_of(hidden)
        while len(found) < limit:
            hits = self.index.search(
                query, wanted, Filter(passed_over), keyword_only=keyword_only, explain=explain
            )
            places = self._feed.places
            for key, score, shares, _ in hits:
                if (place := places.get(key)) and place[0] not in hidden:
                    found.setdefault(place[0], PassageHit(*place, score, shares))
            # The search may have brought the feed new passages of hidden things.
            before, passed_over = passed_over, self._feed.keys_of({*hidden, *found})
            if len(hits) < wanted or passed_over <= before:
                break
        return sorted(found.values(), key=lambda hit: -hit.score)[:limit]


class _PassageFeed:
    """The passages as a `Feed`. A key is a hash of the passage, so all processes agree on it."""

    def __init__(self, contents: PassageSupplier) -> None:
        self.contents = contents
        self.places: dict[int, tuple[str, int]] = {}
        self._versions: dict[str, Hashable] = {}
        self._records: dict[str, list[IndexRecord]] = {}
        self._changes = 0

    def revision(self) -> Hashable:
        if (versions := self.contents.versions()) != self._versions:
            versions, unchanged = dict(versions), versions.items() & self._versions.items()
            self._records = {
                name: self._records[name] if (name, version) in unchanged else self._read(name)
                for name, version in versions.items()
            }
            self.places = {
                record.key: (name, number)
                for name, records in self._records.items()
                for number, record in enumerate(records)
            }
            self._versions = versions
            self._changes += 1
        return self._changes

    def roster(self) -> Iterable[tuple[int, str]]:
        return [(key, "") for key in self.places]

    def fetch(self, keys: Sequence[int]) -> Iterable[IndexRecord]:
        places = filter(None, map(self.places.get, keys))
        return [self._records[name][number] for name, number in places]

    def keys_of(self, names: Iterable[str]) -> frozenset[int]:
        """The keys of those things' passages, as of the last `revision`."""
        records = self._records
        return frozenset(record.key for name in names for record in records.get(name, ()))

    def _read(self, name: str) -> list[IndexRecord]:
        return [
            IndexRecord(digest("\0".join([name, text, time, *labels])), "", text, time, labels)
            for text, time, labels in self.contents.passages(name)
        ]
