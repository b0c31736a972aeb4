"""A document's earlier revisions, read from the revision log."""

from mnemon_protocol.documents import (
    MAX_DIFF,
    DocumentDiff,
    DocumentHistory,
    DocumentHistoryParams,
    DocumentRevision,
)
from mnemon_protocol.errors import NotFound
from mnemon_server.sources.documents.records import not_found
from mnemon_server.sources.documents.revision_log import DocumentJournal, RevisionRow
from mnemon_server.sources.documents.revisions import Revision


def revision_of(journal: DocumentJournal, document_id: str, number: int) -> Revision:
    with journal.revision_log() as log:
        row = log.latest(document_id, revision=number)
        if row and (revision := log.with_body(row.header)).body:
            return revision
    raise NotFound(
        f"Revision {number} of document {document_id} is not in history. "
        "documents.history lists those that are.",
        id=document_id,
    )


def history_of(
    journal: DocumentJournal, params: DocumentHistoryParams, *, indexed: bool
) -> DocumentHistory:
    def body_of(row: RevisionRow) -> str:
        with journal.revision_log() as log:
            return log.with_body(row.header).body

    with journal.revision_log() as log:
        rows = log.page(params.id, params.limit + 1, int(params.cursor or 0))
    if not (rows or indexed or params.cursor):
        raise not_found(params.id)
    items = []
    after = body_of(rows[0]) if rows else ""
    for row, earlier in zip(rows[: params.limit], [*rows[1:], None], strict=False):
        before = body_of(earlier) if earlier else ""
        items.append(_item(row, diff_of(before, after)))
        after = before
    more = len(rows) > params.limit
    return DocumentHistory(items=items, next_cursor=str(rows[-2].seq) if more else None)


def diff_of(before: str, after: str) -> DocumentDiff:
    from mnemon_server.sources.documents.diffs import unified_diff

    lines, size = [], 0
    for line in unified_diff(before, after):
        lines.append(line)
        if (size := size + len(line)) > MAX_DIFF:
            break
    return DocumentDiff(diff="".join(lines)[:MAX_DIFF], diff_cut=size > MAX_DIFF)


def _item(row: RevisionRow, diff: DocumentDiff) -> DocumentRevision:
    record = row.header.record
    return DocumentRevision(
        revision=record.revision,
        action=row.action,
        at=record.updated_at,
        title=record.title,
        client=row.client,
        operation_id=row.operation_id,
        diff=diff.diff,
        diff_cut=diff.diff_cut,
    )
