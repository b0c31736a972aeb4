"""A space that is switched on again must not bring back what was retired in a copy of it."""

from collections.abc import Sequence

from mnemon_server.contracts.ledger import Ledger, Reading
from mnemon_server.contracts.operations import Operation
from mnemon_server.contracts.provider import Record
from mnemon_server.sources.spaces.management.catalog import CatalogRow
from mnemon_server.sources.spaces.management.directory import Directory, reported
from mnemon_server.sources.spaces.records.scan import pages
from mnemon_server.sources.spaces.records.transaction import changing, is_current, settled
from mnemon_server.sources.spaces.transfer.receiver import DELIBERATE, joined_among

_PAGE = 10_000


def take_retirements(directory: Directory, space: CatalogRow, operation: Operation) -> None:
    ledgers = {row.id: ledger for row, ledger in directory.each_able(Ledger)}
    if here := ledgers.pop(space.id, None):
        for other_id, other in ledgers.items():
            with reported(operation.problems, other_id):
                for page in pages(other, "retired", _PAGE):
                    retired = [r for r in page if settled(r.status).state in DELIBERATE]
                    _take(retired, other, here, operation)


def _take(retired: Sequence[Record], other: Ledger, here: Ledger, operation: Operation) -> None:
    with other.reading() as reader:
        by_text = {record.content: record for record in joined_among(reader, retired)}
        retired_at = _last_changes(reader, retired)
    by_id = {record.id: record for record in retired}
    with here.reading() as reader:
        copies = [*reader.get([*by_id]).values(), *reader.holding([*by_text])]
        changed_at = _last_changes(reader, copies)
    due = {}
    for ours in filter(is_current, copies):
        theirs = by_id.get(ours.id) or by_text[ours.content]
        # One that was restored or stored here since is wanted. The Go program's have no journal.
        is_later = changed_at.get(ours.id, 0) > retired_at.get(theirs.id, float("inf"))
        if theirs.content == ours.content and not is_later:
            due[ours.id] = settled(theirs.status)
    if due:
        with changing(here, operation) as changes:
            for ours in filter(is_current, changes.editor.get([*due]).values()):
                state, successor = due[ours.id][:2]
                changes.restate(
                    ours, state, ours.status._replace(state=state, superseded_by=successor)
                )


def _last_changes(reader: Reading, records: Sequence[Record]) -> dict[str, int]:
    rows = reader.journal_of([record.id for record in records])
    return {row.subject: row.written_ns for row in sorted(rows, key=lambda row: row.written_ns)}
