"""Reading a whole space, in batches. No read stays open between two of them."""

from collections.abc import Iterable, Iterator, Sequence

from mnemon_protocol.memories import MemoryFilter
from mnemon_server.contracts.ledger import Ledger, TextBrowsing
from mnemon_server.contracts.provider import Browsing, ListScope, Page, Position, Record
from mnemon_server.sources.spaces.records.transaction import is_current

_BATCH = 1_000


def pages(
    source: Browsing, scope: ListScope, size: int = _BATCH, *, wanted: MemoryFilter | None = None
) -> Iterator[list[Record]]:
    """Newest first."""
    before = None
    while page := source.browse(wanted or MemoryFilter(), scope, before, size).records:
        yield page
        before = page[-1].position


def browse_holding(
    source: Browsing,
    words: Sequence[str],
    wanted: MemoryFilter,
    scope: ListScope,
    before: Position | None = None,
    limit: int | None = None,
) -> Page:
    """Newest first, those whose case-folded text holds all of `words`."""
    if isinstance(source, TextBrowsing):
        return source.browse_holding(words, wanted, scope, before, limit)
    every = (each for some in pages(source, scope, wanted=wanted) for each in some)
    return page_holding(words, every, before)


def page_holding(words: Sequence[str], records: Iterable[Record], before: Position | None) -> Page:
    found = [r for r in records if all(map(r.content.casefold().__contains__, words))]
    return Page([r for r in found if not before or r.position < before], len(found))


def current_records(source: Browsing) -> list[Record]:
    """Oldest first."""
    return [each for page in pages(source, "unretired") for each in page if is_current(each)][::-1]


def every_record(
    ledger: Ledger, size: int = _BATCH, *, after: int = -(2**63)
) -> Iterator[list[Record]]:
    """Retired ones too, by arrival."""
    while True:
        with ledger.reading() as reader:
            batch = reader.after(after, size)
        if not batch:
            return
        yield batch
        after = batch[-1].arrival
