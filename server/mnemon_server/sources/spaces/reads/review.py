"""What a person should settle: likely duplicates and conflicts, stale and expired memories."""

from collections.abc import Iterator, Sequence
from itertools import islice

from mnemon_protocol.memories import Finding, Memory, MemoryFilter, Review, ReviewParams
from mnemon_server.contracts.ledger import Ledger
from mnemon_server.contracts.operations import Control
from mnemon_server.contracts.provider import Browsing
from mnemon_server.sources.spaces.management.catalog import CatalogRow
from mnemon_server.sources.spaces.management.directory import Directory, reported
from mnemon_server.sources.spaces.reads.browse import Listed, Listing, first_of, listing
from mnemon_server.sources.spaces.reads.pruned import pruned_finding
from mnemon_server.sources.spaces.records import both_true
from mnemon_server.sources.spaces.records.conflicts import compared
from mnemon_server.sources.spaces.records.scan import current_records
from mnemon_server.sources.spaces.records.transaction import is_current
from mnemon_server.storage.clock import timestamp

_PAIRS_PER_MEMORY = 3


def review(directory: Directory, params: ReviewParams, control: Control) -> Review:
    """Each memory is compared with older ones only, so a pair comes up once in all the pages."""
    spaces = directory.selected([params.space_id] if params.space_id else None)
    ledgers = directory.each_able(Ledger, spaces)
    found = _named(directory, spaces, params) if params.ids else _page(directory, ledgers, params)
    findings: list[Finding] = []
    for done, item in enumerate(found.items):
        control.progress(done, len(found.items), "Comparing")
        findings += _findings(directory, item, ledgers)
    return Review(
        items=findings,
        examined=len(found.items),
        total=found.total,
        next_cursor=found.next_cursor,
        problems=found.problems,
    )


def are_both_true(directory: Directory, one: Memory, other: Memory) -> bool:
    for memory, beside in ((one, other), (other, one)):
        for _, ledger in directory.each_able(Ledger, [directory.row(memory.space_id)]):
            if beside.id in both_true.marked(ledger, memory.id):
                return True
    return False


def _page(
    directory: Directory, ledgers: Sequence[tuple[CatalogRow, Ledger]], params: ReviewParams
) -> Listing:
    """The unretired and the pruned memories, in one order. One more than the limit is fetched."""
    every, limit = MemoryFilter(), params.limit + 1
    found = listing(directory, params.space_id, every, "unretired", limit, params.cursor)
    items, total = found.items, found.total
    for space, _ in ledgers:
        with reported([], space.id):  # the first listing has reported it
            pruned = listing(directory, space.id, every, "pruned", limit, params.cursor)
            items, total = items + pruned.items, total + pruned.total
    return first_of(items, params.limit, total, found.problems)


def _named(directory: Directory, spaces: Sequence[CatalogRow], params: ReviewParams) -> Listing:
    ids, items, problems = set(params.ids or ()), list[Listed](), directory.catalog.problems()
    for space, driver in directory.each_able(Browsing, spaces):
        with reported(problems, space.id):
            if isinstance(driver, Ledger):
                with driver.reading() as reader:
                    records = [*reader.get([*ids]).values()]
            else:
                records = [each for each in current_records(driver) if each.id in ids]
            items += [Listed(space, record) for record in records]
    return first_of(items, len(items), len(items), problems)


def _findings(
    directory: Directory, item: Listed, ledgers: Sequence[tuple[CatalogRow, Ledger]]
) -> Iterator[Finding]:
    status = item.record.status
    if status.state == "pruned":
        yield pruned_finding(directory, item)
    if not is_current(item.record):
        return
    memory = item.memory(directory)
    if status.is_expired(timestamp("seconds")):
        reason = f"It expired on {(memory.expires_at or '')[:10]}."
        yield Finding(kind="expired", reason=reason, memories=[memory])
        return
    if changed := directory.environment.checkout.changed(status.source_files):
        reason = f"It rests on {', '.join(changed)}, which changed."
        yield Finding(kind="stale", reason=reason, memories=[memory], changed_paths=changed)
    yield from islice(_pairs(directory, item, ledgers), _PAIRS_PER_MEMORY)


def _pairs(
    directory: Directory, item: Listed, ledgers: Sequence[tuple[CatalogRow, Ledger]]
) -> Iterator[Finding]:
    own = item.record
    for space, ledger in ledgers:
        with reported([], space.id):  # the listing has reported it
            for record, (kind, reason) in compared(ledger, own.content, None, own.created_at):
                if (other := Listed(space, record)).place < item.place:
                    pair = [item.memory(directory), other.memory(directory)]
                    if not are_both_true(directory, *pair):
                        yield Finding(kind=kind, reason=reason, memories=pair)
