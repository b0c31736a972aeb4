"""The conflicts and approvals that sync has left in one root, for `memories.review`."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, suppress

from mnemon_protocol.base import MAX_PAGE, Problem
from mnemon_protocol.documents import ListDocumentsParams
from mnemon_protocol.errors import Conflict, DomainError, NotApproved
from mnemon_protocol.memories import Finding, Memory, Review
from mnemon_protocol.sync import DocumentConflict, EntryConflict, SyncConflicts
from mnemon_server.merge.records import PortableRecord
from mnemon_server.sources.documents import conflict_copies
from mnemon_server.sources.spaces.reads.review import are_both_true
from mnemon_server.sources.spaces.records.transaction import is_current
from mnemon_server.storage.failures import reporting_failure
from mnemon_server.sync.held import held_in
from mnemon_server.sync.state import SyncState
from mnemon_server.tiers.tiers import Tiers


def with_conflicts(review: Review, tiers: Tiers, space_id: str | None) -> Review:
    """Adds them to a review. A finding holds only memories, so the others are added as problems."""
    findings: list[Finding] = []
    problems: list[Problem] = []
    with reporting_failure(problems, "spaces", "Conflicts from sync may be missing."):
        with closing(SyncState(tiers.root)) as state:
            findings += (each for record in state.rivals() for each in _rivals(tiers, record))
        problems += [] if space_id else [*_held(tiers), *_as_problems(conflicts_in(tiers))]
    findings = [each for each in findings if space_id in (None, each.memories[0].space_id)]
    pairs = [{memory.id for memory in each.memories} for each in findings]
    others = [each for each in review.items if {m.id for m in each.memories} not in pairs]
    return review.model_copy(
        update={"items": findings + others, "problems": review.problems + problems}
    )


def _rivals(tiers: Tiers, record: PortableRecord) -> Iterator[Finding]:
    directory, space_id, memories = tiers.spaces.directory, record.key.split("/")[1], []
    for memory_id in record.head.value.get("rivals", ()) if record.head else ():
        with suppress(DomainError):
            if is_current(found := directory.locate(memory_id, space_id).record):
                memories.append(directory.present(Memory, found, space_id))
    memories.sort(key=lambda memory: memory.created_at, reverse=True)
    for other in memories[1:]:
        if not are_both_true(directory, memories[0], other):
            reason = "Two machines corrected one memory in different ways."
            yield Finding(kind="conflict", reason=reason, memories=[memories[0], other])


def _held(tiers: Tiers) -> Iterator[Problem]:
    for entry in held_in(tiers.root):
        change = "removal of a rule" if entry.removal else "rule"
        instead = f", in place of {entry.replaces!r}" if entry.replaces else ""
        message = (
            f"A {change} by {entry.author} waits: {entry.content!r}{instead}. "
            f"`mnemon-server sync approve {entry.id}` takes it, and `sync reject` keeps it out."
        )
        yield Problem(kind=NotApproved.kind, message=message, tier="runtime", id=entry.id)


def conflicts_in(tiers: Tiers) -> SyncConflicts:
    if not tiers.root.sync_state.exists():
        return SyncConflicts(entries=[], documents=[])
    return SyncConflicts(entries=_entries(tiers), documents=[*_documents(tiers)])


def _as_problems(conflicts: SyncConflicts) -> Iterator[Problem]:
    for first, *others in (each.entries for each in conflicts.entries):
        for other in others:
            message = (
                f"Two machines reworded one entry, as {first.content!r} and as {other.content!r}. "
                "Remove one."
            )
            yield Problem(kind=Conflict.kind, message=message, tier="runtime", id=other.id)
    for copy in (each.second for each in conflicts.documents):
        message = (
            f"Two machines changed the same part of a document, and {copy.title!r} has the "
            "second version. Carry over what you need, and delete or rename it."
        )
        yield Problem(kind=Conflict.kind, message=message, tier="documents", id=copy.id)


def _entries(tiers: Tiers) -> list[EntryConflict]:
    """Two rewordings of one entry are recognised by their equal creation time."""
    wordings = defaultdict(list)
    for entry in tiers.runtime.list_entries().entries:
        if entry.updated_at != entry.created_at:
            wordings[entry.target, entry.created_at].append(entry)
    return [EntryConflict(entries=entries) for entries in wordings.values() if len(entries) > 1]


def _documents(tiers: Tiers) -> Iterator[DocumentConflict]:
    if not any(title.endswith(conflict_copies.MARK) for title in tiers.documents.titles()):
        return
    page = tiers.documents.list_documents(ListDocumentsParams(limit=MAX_PAGE))
    documents = page.items
    while cursor := page.next_cursor:
        page = tiers.documents.list_documents(ListDocumentsParams(limit=MAX_PAGE, cursor=cursor))
        documents += page.items
    for copy in (each for each in documents if each.title.endswith(conflict_copies.MARK)):
        firsts = [each for each in documents if each.title + conflict_copies.MARK == copy.title]
        yield DocumentConflict(second=copy, first=firsts[0] if len(firsts) == 1 else None)
