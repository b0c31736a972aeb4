"""Reading a whole space, in batches. No read stays open between two of them."""

from collections.abc import Iterator

from mnemon_protocol.memories import MemoryFilter
from mnemon_server.contracts.ledger import Ledger
from mnemon_server.contracts.provider import Browsing, ListScope, Record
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
