"""Documents that leave the active set, to make room or on request, and that come back."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial

from mnemon_protocol.base import Problem
from mnemon_protocol.documents import (
    ArchiveDocumentParams,
    CreateDocumentParams,
    DeleteDocumentParams,
    ImportDocumentsParams,
    ImportOutcome,
    RestoreDocumentParams,
    RevisionParams,
    SavedDocument,
    UpdateDocumentParams,
)
from mnemon_protocol.errors import Conflict, NotFound, RevisionConflict
from mnemon_protocol.memories import (
    MAX_IMPORT_ITEMS,
)
from mnemon_server.contracts.operations import Operation
from mnemon_server.contracts.store import Presence
from mnemon_server.sources.documents import conflict_copies
from mnemon_server.sources.documents.changes import DocumentsFull, check_active
from mnemon_server.sources.documents.drafts import overflowed, summary_of
from mnemon_server.sources.documents.managed_file import normal_body
from mnemon_server.sources.documents.revisions import Revision
from mnemon_server.tiers.call import Call
from mnemon_server.tiers.cold_index import cold_index, leaving_archive, pointing_to, retire
from mnemon_server.tiers.tiers import Tiers

_SUMMARISED = 3
"""How many documents of one eviction get a model's summary, since the write waits for each."""
_ATTEMPTS = 20
"""Other processes may take the room that was made, or change the documents chosen to make it."""


def saved(tiers: Tiers, revision: Revision, archived: Sequence[str] = ()) -> SavedDocument:
    return SavedDocument(
        **vars(revision.describe(tiers.environment.checkout)), archived=list(archived) or None
    )


def create(call: Call, params: CreateDocumentParams) -> SavedDocument:
    tiers = call.tiers
    tiers.environment.checkout.require(params.source_paths or ())
    write = partial(tiers.documents.changes.create, params, call.operation, partial(_screen, tiers))
    return with_room(call, write, make_room=params.make_room)


def update(call: Call, params: UpdateDocumentParams) -> SavedDocument:
    tiers = call.tiers
    if params.source_paths:
        cited = tiers.documents.current(params.id).record.source_paths
        tiers.environment.checkout.require(p for p in params.source_paths if p not in cited)
    write = partial(tiers.documents.changes.update, params, call.operation, partial(_screen, tiers))
    return with_room(call, write, make_room=params.make_room)


def confirm(call: Call, params: RevisionParams) -> SavedDocument:
    write = partial(call.tiers.documents.changes.confirm, params, call.operation)
    return with_room(call, write, make_room=True)


def _screen(tiers: Tiers, body: str, stored: str) -> None:
    """Check the assembled body for secrets. Dispatch saw only the request's part of it."""
    tiers.screen.refuse({"content": body}, stored_text=lambda: stored)


def with_room(call: Call, write: Callable[[], Revision], *, make_room: bool) -> SavedDocument:
    archived: list[str] = []
    for _ in range(_ATTEMPTS if make_room else 0):
        try:
            return saved(call.tiers, write(), archived)
        except DocumentsFull as full:
            if not full.candidates:
                raise
            with suppress(NotFound, RevisionConflict):
                chosen = map(call.tiers.documents.current, full.candidates[:MAX_IMPORT_ITEMS])
                active = [each for each in chosen if each.record.status == "active"]
                for each in _evict(call, active):
                    archived.append(each.record.id)
    return saved(call.tiers, write(), archived)


def _evict(call: Call, documents: Sequence[Revision]) -> Iterator[Revision]:
    maintenance = call.maintenance()
    plain: list[tuple[Revision, str]] = []
    for position, base in enumerate(documents):
        index = None
        if position < _SUMMARISED and not plain:
            with maintenance.optional("A document was archived without a model's summary."):
                index = maintenance.cold_index(base, None)
        if index:
            summaries = [(base, summary_of(base, index.summary))]
            yield from _archive(call.tiers, summaries, index.space_id, call.operation)
        else:
            plain.append((base, summary_of(base)))
    if plain:
        yield from _archive(call.tiers, plain, None, call.operation)


def import_documents(
    tiers: Tiers, params: ImportDocumentsParams, operation: Operation
) -> list[ImportOutcome]:
    for item in params.items:
        if "\0" in item.content:
            _screen(tiers, normal_body(item.content), "")
    plan = tiers.documents.import_plan()
    arrivals = plan.place([plan.draft(item) for item in params.items])
    stored = [each.draft for each in arrivals if each.action in ("stored", "revised")]
    cold = [each.draft for each in arrivals if each.action == "overflowed"]
    with pointing_to(tiers, [(each, summary_of(each)) for each in cold], None, operation) as held:
        if new := stored + [overflowed(each, held) for each in cold]:
            tiers.documents.changes.add(new, plan.bases, operation)
    return [ImportOutcome(id=each.id, action=each.action) for each in arrivals]


def adopt(tiers: Tiers, documents: Sequence[Revision], operation: Operation) -> None:
    """Add another root's documents, keeping their ids, dates and cited files."""
    arriving = []
    for each in documents:
        if tiers.documents.presence(each.record.id) != Presence.CURRENT:
            arriving.append(each)
        elif _text_of(tiers.documents.current(each.record.id)) != _text_of(each):
            raise Conflict(
                f"{each.record.title!r} is in both places, and differs. Delete one version first.",
                id=each.record.id,
            )
    room, active, cold = tiers.documents.room(), [], []
    for each in arriving:
        if each.record.status == "active" and each.record.size_bytes <= room:
            room -= each.record.size_bytes
            active.append(each)
        else:
            cold.append((each, summary_of(each, each.record.archive_summary)))
    with pointing_to(tiers, cold, None, operation) as held:
        if new := active + [overflowed(each, held, summary) for each, summary in cold]:
            tiers.documents.changes.add(new, {}, operation)


def _text_of(document: Revision) -> tuple[str, str, str]:
    return document.record.title, document.record.description, document.body


def archive(call: Call, params: ArchiveDocumentParams) -> SavedDocument:
    base = call.tiers.documents.current(params.id)
    check_active(base.record, params.revision)
    summary, space_id = params.summary, params.space_id
    if summary is None and (index := call.maintenance().cold_index(base, space_id)):
        summary, space_id = index.summary, index.space_id
    summaries = [(base, summary_of(base, summary))]
    return saved(call.tiers, _archive(call.tiers, summaries, space_id, call.operation)[0])


def restore(call: Call, params: RestoreDocumentParams) -> SavedDocument:
    tiers, operation, changes = call.tiers, call.operation, call.tiers.documents.changes

    def write() -> Revision:
        with leaving_archive(tiers, changes.last_known(params).record, operation):
            return changes.restore(params, operation)

    return with_room(call, write, make_room=params.make_room)


def delete(tiers: Tiers, params: DeleteDocumentParams, operation: Operation) -> None:
    documents = tiers.documents
    last = documents.changes.last_known(params).record
    if not params.erase:
        with leaving_archive(tiers, last, operation):
            documents.changes.delete(params, operation)
        return
    _erase_conflict_copies(tiers, params.id, operation)
    records = [last, *documents.records_of(params.id)]
    # The memories go first: once the document is erased, a retry could no longer find them.
    space_ids = {space_id for record in records for space_id in record.memory_body_ids}
    retire(tiers, params.id, space_ids, operation, erase=True)
    operation.begin_erasing(
        {cold_index(each, each.archive_summary) for each in records if each.archive_summary}
    )
    documents.erase(params, operation)


def _erase_conflict_copies(tiers: Tiers, document_id: str, operation: Operation) -> None:
    for copy in tiers.documents.conflict_copies(document_id):
        if conflict_copies.is_copy(copy.id, copy.title, [document_id]):
            delete(tiers, DeleteDocumentParams(id=copy.id, erase=True), operation)
        elif tiers.documents.presence(copy.id) == Presence.CURRENT:
            message = f"The document {copy.title!r} began as a copy of it. Erase it too."
            problem = Problem(kind="copyRemains", message=message, tier="documents", id=copy.id)
            operation.problems.append(problem)


def _archive(
    tiers: Tiers,
    summaries: Sequence[tuple[Revision, str]],
    space_id: str | None,
    operation: Operation,
) -> list[Revision]:
    with pointing_to(tiers, summaries, space_id, operation) as holder:
        return tiers.documents.changes.archive(summaries, holder, operation)
