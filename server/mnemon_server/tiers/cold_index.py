"""The memories that point to archived documents: one for each, and none for any other.

A document and its pointer cannot commit together. A marker names the documents while they may
disagree, and the next request in any process settles one that a kill left. Spaces are never called
with the Documents lock held, since they take the Pack lock, which comes before it.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress

from filelock import FileLock
from pydantic import ValidationError

from mnemon_protocol.base import Model
from mnemon_protocol.errors import Busy, NotFound, StorageFailed
from mnemon_protocol.history import Origin
from mnemon_protocol.memories import (
    MAX_RECALL_RESULTS,
    ForgetParams,
    ImportParams,
    Recalled,
    RecallParams,
    RememberParams,
    Stored,
)
from mnemon_server.contracts.operations import Caller, Operation
from mnemon_server.sources.documents.records import DocumentRecord
from mnemon_server.sources.documents.revisions import Revision
from mnemon_server.storage.failures import FAILURES, reporting_failure
from mnemon_server.storage.files import remove, replace_atomically
from mnemon_server.storage.root import Root
from mnemon_server.tiers.tiers import Tiers

_COLD_FOLDER = ".mnemon/documents/archived"
"""dsh-mnemon writes this prefix in every scope, and knows its entries by it."""
# Other processes hold the writer's lock for an instant to check whether it is alive.
_PROBE_SECONDS = 0.02


class _Marker(Model):
    origin: Origin
    spaces_by_document: dict[str, list[str]]
    """Where pointers may be, besides the active spaces."""


def cold_index(record: DocumentRecord, summary: str) -> str:
    return (
        f"Document: {record.title}\n{summary}\nDocument ID: {record.id}\n"
        f"Cold path: {_COLD_FOLDER}/{record.filename}\nContent SHA-256: {record.content_hash}"
    )


def is_cold_index(text: str) -> bool:
    return text.startswith("Document: ") and f"\nCold path: {_COLD_FOLDER}/" in text


@contextmanager
def pointing_to(
    tiers: Tiers,
    summaries: Sequence[tuple[Revision, str]],
    space_id: str | None,
    operation: Operation,
) -> Iterator[str | None]:
    """Wrap the archiving of those documents. Yields the space that took their pointers.

    The pointers are written first, and taken back if the move fails.
    """
    if space_id:
        tiers.spaces.check_exact(space_id)
    places = {base.record.id: [space_id] if space_id else [] for base, _ in summaries}
    with _kept_in_step(tiers, places, operation) if places else nullcontext():
        pointers = _write_cold_index(tiers, summaries, space_id, operation)
        yield pointers[0].space_id if pointers else None


def leaving_archive(
    tiers: Tiers, record: DocumentRecord, operation: Operation
) -> AbstractContextManager[None]:
    """Wrap a restore or a delete. If the document was archived, its pointer is retired after it."""
    if record.status != "archived":
        return nullcontext()
    return _kept_in_step(tiers, {record.id: record.memory_body_ids}, operation)


def settle_cold_index(tiers: Tiers) -> None:
    """Finish what a killed writer's marker describes.

    Does not wait for a writer that still runs.
    """
    with suppress(*FAILURES):  # also a lock timeout; the next request tries again
        with _writer(tiers.root).acquire(_PROBE_SECONDS, _PROBE_SECONDS / 4):
            pass
        with tiers.root.pack_lock:
            _settle_abandoned(tiers)


@contextmanager
def _kept_in_step(
    tiers: Tiers, places: dict[str, list[str]], operation: Operation
) -> Iterator[None]:
    root = tiers.root
    with root.pack_lock, _writer(root):
        _settle_abandoned(tiers)
        operation.control.begin_commit()
        marker = _Marker(origin=operation.origin, spaces_by_document=places)
        replace_atomically(root.archiving_marker, marker.model_dump_json().encode())
        try:
            yield
        finally:
            with suppress(*FAILURES):
                _settle(tiers, marker, operation)


def _settle_abandoned(tiers: Tiers) -> None:
    try:
        marker = _Marker.model_validate_json(tiers.root.archiving_marker.read_bytes())
    except (FileNotFoundError, ValidationError):
        remove(tiers.root.archiving_marker)
        return
    resumed = Operation(marker.origin.method, Caller("recovery"))
    resumed.origin = marker.origin  # so that one undo takes back both halves
    _settle(tiers, marker, resumed)


def _settle(tiers: Tiers, marker: _Marker, operation: Operation) -> None:
    """Retire the pointers of documents that are not archived, and remove the marker.

    After a disk error the marker stays, since a retry may soon work. A service may stay down, so
    its failure does not keep the marker.
    """
    archived, known = set(tiers.documents.ids().archived), len(operation.problems)
    for document_id, space_ids in marker.spaces_by_document.items():
        if document_id not in archived:
            retire(tiers, document_id, space_ids, operation, erase=False)
            tiers.root.pack_lock.touch()
    if not any(each.kind in (StorageFailed.kind, Busy.kind) for each in operation.problems[known:]):
        remove(tiers.root.archiving_marker)


def _writer(root: Root) -> FileLock:
    return FileLock(root.state / "locks" / "archiver", mode=0o600)


def _write_cold_index(
    tiers: Tiers,
    summaries: Sequence[tuple[Revision, str]],
    named_space: str | None,
    operation: Operation,
) -> list[Stored]:
    """Store the pointers. Finding no space for them is an error only if the caller named one."""
    items = [
        RememberParams(content=cold_index(base.record, summary), category="context", source="agent")
        for base, summary in summaries
    ]
    outcome = "Archived without a cold index."
    with reporting_failure(operation.problems, "spaces", outcome, unless=bool(named_space)):
        if not items or (space_id := named_space or tiers.spaces.archive_space()) is None:
            return []
        params = ImportParams(items=items, space_id=space_id)
        return tiers.spaces.import_memories(params, operation).results
    return []


def retire(
    tiers: Tiers, document_id: str, space_ids: Iterable[str], operation: Operation, *, erase: bool
) -> None:
    """Retire a document's pointers in `space_ids` and in the active spaces.

    A merge or a crash may have left one outside the recorded spaces.
    """
    retired: set[tuple[str, str]] = set()
    for space_id in (*space_ids, None):
        with (
            reporting_failure(operation.problems, "spaces", "Its cold index may remain."),
            suppress(NotFound),  # the space, or the memory, has gone already
        ):
            for memory in _cold_memories(tiers, document_id, space_id):
                if (memory.space_id, memory.id) not in retired:
                    retired.add((memory.space_id, memory.id))
                    forget = ForgetParams(id=memory.id, space_id=memory.space_id, erase=erase)
                    tiers.spaces.forget(forget, operation)


def _cold_memories(tiers: Tiers, document_id: str, space_id: str | None) -> list[Recalled]:
    line = f"Document ID: {document_id}"
    params = RecallParams(
        query=line,
        space_ids=[space_id] if space_id else None,
        limit=MAX_RECALL_RESULTS,
        mode="basic",
        policy="exhaustive-v1",
    )
    marks = f"\n{line}\nCold path: {_COLD_FOLDER}/"
    return [memory for memory in tiers.spaces.recall(params).results if marks in memory.content]
