"""Moving chosen memories to another space, which may be in another root."""

from collections.abc import Iterable, Iterator, Sequence
from typing import cast

from mnemon_protocol.memories import Category, ImportParams, RememberParams
from mnemon_protocol.projects import MoveParams
from mnemon_protocol.spaces import NATIVE
from mnemon_server.contracts.ledger import Ledger
from mnemon_server.contracts.operations import Operation
from mnemon_server.contracts.provider import Browsing, Record
from mnemon_server.merge.policies import SPACE_MERGE
from mnemon_server.sources.spaces.management.directory import ARCHIVE_ROW, Directory
from mnemon_server.sources.spaces.records.scan import browse_holding, current_records
from mnemon_server.sources.spaces.records.transaction import changing, earlier_versions, is_current
from mnemon_server.sources.spaces.transfer.receiver import Receiver


def movable(directory: Directory, wanted: MoveParams) -> Iterator[tuple[str, list[Record]]]:
    """The current memories of each space that may be wanted, oldest first. A space that a team may
    share counts only if it is named."""
    for row in directory.searched([wanted.space_id] if wanted.space_id else None):
        if row is ARCHIVE_ROW:
            yield row.id, current_records(directory.able(row, Browsing, "list its memories"))
        elif wanted.space_id or row.provider_id == NATIVE:
            ledger = directory.able(row, Ledger, "hand memories over")
            yield row.id, [*filter(is_current, _candidates(ledger, wanted))]


def cited_folders(directory: Directory) -> Iterator[str]:
    for row in directory.searched(None):
        if row is not ARCHIVE_ROW and row.provider_id == NATIVE:
            with directory.file_ledger(row).reading() as reader:
                records = [*filter(is_current, reader.citing_any())]
            yield from (files.workspace for each in records if (files := each.status.source_files))


def _candidates(ledger: Ledger, wanted: MoveParams) -> Iterable[Record]:
    if wanted.ids is not None:
        with ledger.reading() as reader:
            return reader.get(wanted.ids).values()
    words = [wanted.containing.casefold()] if wanted.containing else []
    return reversed(browse_holding(ledger, words, wanted, "unretired").records)


def hand_over(
    source: Ledger, records: Sequence[Record], target: Ledger, operation: Operation
) -> list[Record]:
    """Move the memories and return those that moved. One that the target has erased stays."""
    ids = [record.id for record in records]
    with source.reading() as reader:
        versions, edges = earlier_versions(reader, ids), reader.every_edge_from(ids)
    receiver = Receiver(target, SPACE_MERGE, operation)
    for generation in (records, *versions):
        operation.moved_texts += receiver.take(generation)
    moved = [record for record in records if record.id in receiver.homes]
    with changing(target, operation) as changes:
        homes = changes.editor.get([receiver.homes[record.id] for record in moved])
        for record in moved:  # unlike a merge, a move restores one that the target retired
            if not is_current(home := homes[receiver.homes[record.id]]):
                changes.restate(home, "restored", record.status)
    receiver.take_links(ids, edges, lambda subjects: [])
    with changing(source, operation) as changes:
        for record in moved:
            changes.restate(record, "moved", record.status._replace(state="forgotten"))
    return moved


def as_imported(records: Sequence[Record], space_id: str) -> ImportParams:
    """Import params for the local archive's entries, whose ids would still name the archive."""
    items = [
        RememberParams.model_construct(
            content=record.content,
            category=cast(Category, record.category),
            importance=record.importance,
            tags=record.tags,
            source=record.source,
            created_at=record.created_at,
            branches=list(record.status.branches) or None,
        )
        for record in records
    ]
    return ImportParams.model_construct(items=items, space_id=space_id)
