"""What a person should settle: likely duplicates and conflicts, stale and expired memories."""

from collections.abc import Iterator, Sequence
from itertools import islice

from mnemon_protocol.memories import Finding, MemoryFilter, Review, ReviewParams
from mnemon_server.contracts.ledger import Ledger
from mnemon_server.contracts.operations import Control
from mnemon_server.sources.spaces.management.catalog import CatalogRow
from mnemon_server.sources.spaces.management.directory import Directory, reported
from mnemon_server.sources.spaces.reads.browse import Listed, listing
from mnemon_server.sources.spaces.reads.pruned import pruned_findings
from mnemon_server.sources.spaces.records.conflicts import compared
from mnemon_server.sources.spaces.records.transaction import is_current
from mnemon_server.storage.clock import timestamp

_PAIRS_PER_MEMORY = 3


def review(directory: Directory, params: ReviewParams, control: Control) -> Review:
    """Each memory is compared with older ones only, so a pair comes up once in all the pages."""
    found = listing(
        directory, params.space_id, MemoryFilter(), "unretired", params.limit, params.cursor
    )
    spaces = directory.selected([params.space_id] if params.space_id else None)
    ledgers = directory.each_able(Ledger, spaces)
    now = timestamp("seconds")
    findings = [] if params.cursor else pruned_findings(directory, ledgers, params.limit)
    for done, item in enumerate(each for each in found.items if is_current(each.record)):
        control.progress(done, len(found.items), "Comparing")
        memory = item.memory(directory)
        if item.record.status.is_expired(now):
            reason = f"It expired at {memory.expires_at}."
            findings.append(Finding(kind="expired", reason=reason, memories=[memory]))
            continue
        if memory.stale:
            reason = "A file that it rests on has changed."
            findings.append(Finding(kind="stale", reason=reason, memories=[memory]))
        findings += islice(_pairs(directory, item, ledgers), _PAIRS_PER_MEMORY)
    return Review(
        items=findings,
        examined=len(found.items),
        total=found.total,
        next_cursor=found.next_cursor,
        problems=found.problems,
    )


def _pairs(
    directory: Directory, item: Listed, ledgers: Sequence[tuple[CatalogRow, Ledger]]
) -> Iterator[Finding]:
    own = item.record
    for space, ledger in ledgers:
        with reported([], space.id):  # the listing has reported it
            for record, (kind, reason) in compared(ledger, own.content, None, own.created_at):
                if (other := Listed(space, record)).place < item.place:
                    pair = [item.memory(directory), other.memory(directory)]
                    yield Finding(kind=kind, reason=reason, memories=pair)
