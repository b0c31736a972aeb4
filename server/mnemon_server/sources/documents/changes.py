"""Every way in which a request changes documents: checked under the lock, then committed."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace

from mnemon_protocol.documents import (
    CreateDocumentParams,
    DocumentParams,
    RestoreDocumentParams,
    RevisionParams,
    UpdateDocumentParams,
)
from mnemon_protocol.errors import Capacity, Conflict, RevisionConflict
from mnemon_protocol.memories import MAX_CONTENT
from mnemon_server.contracts.operations import Operation
from mnemon_server.contracts.store import Environment, UndoPlan
from mnemon_server.sources.documents import drafts, history
from mnemon_server.sources.documents.background import BackgroundWrites
from mnemon_server.sources.documents.folder import DocumentFolder, Missing, Unreadable
from mnemon_server.sources.documents.reader import DocumentReader, FileSnapshot
from mnemon_server.sources.documents.records import (
    CAPACITY_BYTES,
    DocumentRecord,
    not_found,
    size_of,
)
from mnemon_server.sources.documents.revision_log import DocumentJournal
from mnemon_server.sources.documents.revisions import ExtraFields, Revision
from mnemon_server.sources.documents.writer import DocumentChange, DocumentWriter
from mnemon_server.storage.files import remove, stamp
from mnemon_server.storage.journal import ERASED, Step, in_the_way

Screen = Callable[[str, str], None]
"""Checks a body that the server assembled for secrets, given the body before it. May raise."""


class DocumentsFull(Capacity):
    """`candidates` are the least recently used documents whose archiving would make room."""

    def __init__(self, used: int, projected: int, candidates: list[str]) -> None:
        super().__init__(
            f"Active documents would take {projected:,} of {CAPACITY_BYTES:,} bytes. "
            "Archive or delete some first.",
            used=used,
            projected=projected,
            limit=CAPACITY_BYTES,
            candidates=candidates[:50],
        )
        self.candidates = candidates


def check_revision(record: DocumentRecord, expected: int | None) -> None:
    if expected not in (None, record.revision):
        raise RevisionConflict(
            f"Document {record.id} is at revision {record.revision}, not {expected}. "
            "Read it again and reapply the change.",
            id=record.id,
            expected=expected,
            current=record.revision,
        )


def check_active(record: DocumentRecord, expected: int | None) -> None:
    check_revision(record, expected)
    if record.status != "active":
        raise Conflict(f"Document {record.id} is archived. Restore it first.", id=record.id)


class DocumentEdits:
    def __init__(
        self,
        environment: Environment,
        folder: DocumentFolder,
        journal: DocumentJournal,
        reader: DocumentReader,
        writer: DocumentWriter,
        background: BackgroundWrites,
        after_commit: Callable[[], None],
    ) -> None:
        self._environment = environment
        self._folder = folder
        self._journal = journal
        self._reader = reader
        self._writer = writer
        self._background = background
        self._after_commit = after_commit

    def locked(self) -> AbstractContextManager[None]:
        """Hold the Documents lock, so that nothing comes between the caller's read and write."""
        return self._writer.locked()

    def create(
        self, params: CreateDocumentParams, operation: Operation, screen: Screen
    ) -> Revision:
        draft = drafts.created(params, self._environment)
        if draft.body not in params.content:
            screen(draft.body, "")
        with self._writer.locked():
            return self._save("created", None, draft, operation)

    def add(
        self, arrivals: Sequence[Revision], bases: Mapping[str, Revision], operation: Operation
    ) -> None:
        """Commit imported drafts, all or none. `bases` holds the revisions that some replace."""
        with self._writer.locked():
            changes = []
            for each in arrivals:
                base = bases.get(each.record.id)
                if base is None and each.record.id in self._folder.index().records:
                    raise Conflict("Another import has just stored one of these. Try again.")
                seen = self._snapshot_if_current(base) if base else None
                numbered = drafts.numbered(each, self._next_number(each, seen))
                changes.append(DocumentChange("imported", seen, numbered))
            self._commit(changes, operation)

    def update(
        self, params: UpdateDocumentParams, operation: Operation, screen: Screen
    ) -> Revision:
        base = self._reader.one(params.id)
        check_active(base.record, params.revision)
        draft = drafts.updated(base, params, self._environment)
        if draft.body != base.body and draft.body not in (params.content or ""):
            screen(draft.body, base.body)
        with self._still_at(base) as seen:
            return self._save("updated", seen, draft, operation)

    def confirm(self, params: RevisionParams, operation: Operation) -> Revision:
        base = self._reader.one(params.id)
        check_revision(base.record, params.revision)
        draft = drafts.confirmed(base, self._environment)
        with self._still_at(base) as seen:
            return self._save("confirmed", seen, draft, operation)

    def archive(
        self, summaries: Sequence[tuple[Revision, str]], space_id: str | None, operation: Operation
    ) -> list[Revision]:
        """Archive all of these revisions, or none if one is no longer current."""
        with self._writer.locked():
            changes = []
            for base, summary in summaries:
                draft = drafts.archived(base, summary, space_id)
                changes.append(
                    self._change("archived", self._snapshot_if_current(base), draft, operation)
                )
            self._commit(changes, operation)
        operation.moved_texts += [base.body for base, _ in summaries]
        return [change.revision for change in changes]

    def restore(self, params: RestoreDocumentParams, operation: Operation) -> Revision:
        with self._writer.locked():
            seen, last = self._snapshot_and_last(params, tolerated=Missing)
            if params.to_revision is not None:
                last = _as_of(
                    last, history.revision_of(self._journal, params.id, params.to_revision)
                )
            elif seen and seen.record.status == "active" and self._folder.has_text(seen.record):
                raise Conflict(f"Document {params.id} is active already.", id=params.id)
            if not last.body:
                raise Conflict(f"No text of document {params.id} is in history.", id=params.id)
            revision = self._save("restored", seen, drafts.restored(last), operation)
        operation.moved_texts.append(revision.body)
        return revision

    def last_known(self, params: DocumentParams) -> Revision:
        """The document's last known revision, even if it is deleted or its file is unreadable."""
        return self._snapshot_and_last(params, tolerated=Unreadable)[1]

    def delete(self, params: DocumentParams, operation: Operation) -> None:
        with self._writer.locked():
            seen, _ = self._snapshot_and_last(params, tolerated=Unreadable)
            if seen is None:
                raise not_found(params.id)
            self._commit([DocumentChange.removal("deleted", seen)], operation)

    def erase(self, params: DocumentParams, operation: Operation) -> None:
        """Erase a document and its history.

        History goes last, so an interrupted erase can be repeated.
        """
        with self._writer.locked():
            seen, last = self._snapshot_and_last(params, tolerated=Unreadable)
            operation.control.begin_commit()
            if seen:
                self._commit([DocumentChange.removal(ERASED, seen)], operation)
            names = {last.record.filename, last.record.relative_path.rpartition("/")[2]}
            for path in self._folder.unlisted():
                if any(name in path.name for name in (*names, "index.json")):
                    remove(path)
            with self._journal.revision_log(write=True) as log:
                versions = log.versions(params.id)
                operation.erased_ids.add(params.id)
                operation.erased_hashes |= versions.keys()
                # Only a short body can also be a memory or an entry. Hashes find the other copies.
                bodies = (log.with_body(each).body for each in versions.values())
                short = [body for body in bodies if 0 < len(body) <= MAX_CONTENT]
                operation.begin_erasing(dict.fromkeys([last.body or params.id, *short]))
                if not seen:
                    log.add_step(operation.origin, Step(params.id, ERASED, "", None, None))
                log.erase(params.id)
            self._journal.empty_log()

    def erase_revisions(self, hashes: Collection[str]) -> None:
        """Erase from history every revision with one of these bodies, except current ones."""
        with self._writer.locked():
            records = self._folder.index().records
            with self._journal.revision_log(write=True) as log:
                for document_id in {holder for holder, _ in log.holders(hashes)}:
                    current = records[document_id].content_hash if document_id in records else None
                    log.remove(document_id, "content_hash", set(hashes) - {current})
            self._journal.empty_log()

    def plan_undo(self, operation_ids: Sequence[str]) -> list[UndoPlan]:
        with self._writer.locked():
            if (reversal := self._journal.reversal(operation_ids)) is None:
                return []
            self._undoing(reversal.steps, None)

        def apply(operation: Operation) -> None:
            with self._writer.locked():
                changes = self._undoing(reversal.steps, operation)
                self._writer.commit(changes, operation)
            operation.moved_texts += [each.revision.body for each in changes if not each.removes]
            self._after_commit()

        return [UndoPlan(reversal.written_ns, apply)]

    def _undoing(self, steps: Sequence[Step], operation: Operation | None) -> list[DocumentChange]:
        changes = []
        for step in steps:
            record = self._folder.index().records.get(step.subject)
            seen = self._reader.read_snapshot(record) if record else None
            if (seen.revision.state if seen else None) != step.before:
                raise in_the_way(step.subject)
            if step.after is not None:
                changes.append(self._change(step.action, seen, self._earlier(step), operation))
            elif seen:
                changes.append(DocumentChange.removal(step.action, seen))
        self._check_capacity(changes)
        return changes

    def _earlier(self, step: Step) -> Revision:
        with self._journal.revision_log() as log:
            row = log.latest(step.subject, state=step.after or "")
            if row and (revision := log.with_body(row.header)).body:
                return revision
        message = f"The earlier text of document {step.subject} is not in history."
        raise Conflict(message, id=step.subject)

    @contextmanager
    def _still_at(self, base: Revision) -> Iterator[FileSnapshot]:
        """Take the lock and check that `base` is still current.

        Drafts are made before the lock is taken, since hashing source files may be slow.
        """
        with self._writer.locked():
            yield self._snapshot_if_current(base)

    def _snapshot_if_current(self, base: Revision) -> FileSnapshot:
        seen = self._reader.read_snapshot(self._folder.index().record(base.record.id))
        check_revision(seen.revision.record, base.record.revision)
        if seen.revision.state != base.state:
            message = f"Document {base.record.id} has just been changed. Read it again."
            raise RevisionConflict(message, id=base.record.id)
        return seen

    def _snapshot_and_last(
        self, params: DocumentParams, tolerated: type[Unreadable]
    ) -> tuple[FileSnapshot | None, Revision]:
        """The snapshot (None if deleted) and the last revision, from the file or from history."""
        record = self._folder.index().records.get(params.id)
        if record is None:
            return None, self._deleted(params.id)
        try:
            seen = self._reader.read_snapshot(record)
        except tolerated:
            found = stamp(self._folder.root.path / record.relative_path)
            seen = FileSnapshot(record, found, self._from_history(record), in_step=False)
        check_revision(seen.revision.record, params.revision)
        return seen, seen.revision

    def _from_history(self, record: DocumentRecord) -> Revision:
        with self._journal.revision_log() as log:
            row = log.latest(record.id)
            if row is None:
                return Revision(record, ExtraFields(), "")
            last = log.with_body(row.header)
        return last if last.record.revision >= record.revision else replace(last, record=record)

    def _deleted(self, document_id: str) -> Revision:
        with self._journal.revision_log() as log:
            if (row := log.latest(document_id)) is None:
                raise not_found(document_id)
            return log.with_body(row.header)

    def _save(
        self, action: str, seen: FileSnapshot | None, draft: Revision, operation: Operation
    ) -> Revision:
        change = self._change(action, seen, draft, operation)
        if seen and change.revision.state == seen.revision.state and self._is_on_disk(seen):
            return seen.revision
        self._commit([change], operation)
        return change.revision

    def _is_on_disk(self, seen: FileSnapshot) -> bool:
        return seen.in_step or self._folder.has_text(seen.record)

    def _commit(self, changes: Sequence[DocumentChange], operation: Operation) -> None:
        self._check_capacity(changes)
        self._writer.commit(changes, operation)
        self._after_commit()

    def _change(
        self, action: str, seen: FileSnapshot | None, draft: Revision, operation: Operation | None
    ) -> DocumentChange:
        number = self._next_number(draft, seen)
        session_id = operation.caller.session_id if operation else None
        return DocumentChange(action, seen, drafts.finished(draft, number, session_id))

    def _next_number(self, draft: Revision, seen: FileSnapshot | None) -> int:
        with self._journal.revision_log() as log:
            latest = log.latest(draft.record.id)
        earlier = [latest and latest.header, seen and seen.revision]
        return 1 + max((header.record.revision for header in earlier if header), default=0)

    def _check_capacity(self, changes: Sequence[DocumentChange]) -> None:
        """A change that frees room is always allowed, even if it leaves the tier over its limit."""
        active = self._folder.index().by_status["active"]
        changed = {change.revision.record.id for change in changes}
        others = [record for record in active if record.id not in changed]
        written = [change.revision.record for change in changes if not change.removes]
        used = size_of(active)
        projected = size_of(others) + size_of([each for each in written if each.status == "active"])
        if projected > max(used, CAPACITY_BYTES):
            raise DocumentsFull(
                used, projected, self._least_used(others, projected - CAPACITY_BYTES)
            )

    def _least_used(self, records: Sequence[DocumentRecord], bytes_needed: int) -> list[str]:
        uses = self._background.uses()
        chosen: list[str] = []
        for record in sorted(records, key=lambda record: _last_use(record, uses)):
            if bytes_needed > 0 and self._folder.has_text(record):
                chosen.append(record.id)
                bytes_needed -= record.size_bytes
        return chosen if bytes_needed <= 0 else []


def _as_of(current: Revision, earlier: Revision) -> Revision:
    """The text of `earlier`, with the file name, dates and unknown fields of `current`."""
    said = earlier.record.model_dump(
        include={"title", "description", "source_paths"}, by_alias=False
    )
    return replace(earlier, record=current.record.model_copy(update=said))


def _last_use(record: DocumentRecord, uses: Mapping[str, str]) -> tuple[str, str]:
    return max(record.last_accessed_at, uses.get(record.id, "")), record.updated_at
