"""What goes into an index and what comes out of it."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple, Protocol, runtime_checkable

if TYPE_CHECKING:
    from mnemon_server.search.arrays import Floats


class IndexRecord(NamedTuple):
    """One searchable text. It never changes while it has this key and id.

    To edit a row of a `RisingFeed` in place, give it a new highest key.
    """

    key: int
    id: str
    text: str
    """Empty for a row that cannot be read: it is counted, but never found."""
    created_at: str = ""
    """RFC 3339. Anything else counts as undated."""
    labels: Sequence[str] = ()
    """Tags and entities: searched like the text, but not embedded."""
    facets: Sequence[str] = ()
    """Exact strings for `Filter.facets`, such as "category:fact"."""


class Feed(Protocol):
    """The source of an index's records. It is called from any thread, one call at a time.

    A feed lists hidden records too (see `Filter.hidden`), since they can come back. It must
    not take a lock that is held by someone who calls the index.
    """

    def revision(self) -> Hashable:
        """A value that changes with any commit by any process.

        Every search asks, so make it quick.
        """

    def roster(self) -> Iterable[tuple[int, str]]:
        """The key and id of every record, in the order of writing."""

    def fetch(self, keys: Sequence[int]) -> Iterable[IndexRecord]:
        """Up to 1,000 records, in any order. Those that are gone are left out."""


@runtime_checkable
class RisingFeed(Feed, Protocol):
    """A feed whose new records get higher keys, so the roster is read only after a removal."""

    def starting_at(self, key: int, limit: int) -> Sequence[IndexRecord]:
        """The first `limit` records whose key is `key` or higher, by key."""

    def count_through(self, key: int) -> int:
        """How many records have a key of `key` or lower."""


class Filter(NamedTuple):
    """Which records may be found. It applies before the cut."""

    hidden: frozenset[int] = frozenset()
    """Keys never to return. Pass the same object until it changes: the index caches by it."""
    facets: Sequence[Sequence[str]] = ()
    """A record needs at least one facet from each group."""
    since: str | None = None
    until: str | None = None
    """RFC 3339 bounds on `created_at`, both inclusive."""


EVERYTHING = Filter()


NOISE = 0.25
"""A record that scores less is no answer."""
WORTH_A_LINE = 0.4
"""From this score on, a record is worth a line beside a prompt, which did not ask for it."""


class Hit(NamedTuple):
    key: int
    score: float
    """From 0 to 1 and comparable across indexes: under 0.25 is noise, from 0.6 a good answer."""
    shares: Mapping[str, float] | None = None
    """With `explain`, each signal's part of the score. They add up to it."""
    vector: "Floats | None" = None
    """The record's vector, if the model read the query. It shows which hits are alike."""


class SimilarPair(NamedTuple):
    """A record that was just embedded, and an earlier one that means nearly the same."""

    key: int
    earlier_key: int
    cosine: float
