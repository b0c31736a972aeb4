"""Merging in the documents that arrive from a Pack or a sync."""

import re
from collections.abc import Collection, Iterable
from typing import NamedTuple, Self

from mnemon_protocol.base import Problem
from mnemon_protocol.errors import Capacity
from mnemon_server.merge.policies import ERASED, Policy, decide, versions
from mnemon_server.merge.records import PortableRecord, digest
from mnemon_server.sources.documents import conflict_copies, drafts
from mnemon_server.sources.documents.folder import DocumentFolder, Unreadable
from mnemon_server.sources.documents.managed_file import filename_for
from mnemon_server.sources.documents.reader import DocumentReader, FileSnapshot
from mnemon_server.sources.documents.records import CAPACITY_BYTES, DocumentRecord, size_of
from mnemon_server.sources.documents.revision_log import DocumentJournal
from mnemon_server.sources.documents.revisions import ExtraFields, Revision
from mnemon_server.sources.documents.writer import DocumentChange, DocumentWriter
from mnemon_server.storage import carried_history
from mnemon_server.storage.carried_history import IMPORTED
from mnemon_server.storage.dsh_text import sha256_hex
from mnemon_server.storage.files import stamp
from mnemon_server.storage.root import Root


class DocumentSide(NamedTuple):
    """The documents of one root, read one at a time so that no body stays in memory."""

    folder: DocumentFolder
    journal: DocumentJournal
    reader: DocumentReader
    writer: DocumentWriter

    @classmethod
    def of(cls, root: Root, *, writable: bool) -> Self:
        folder, journal = DocumentFolder(root), DocumentJournal(root.state, writable=writable)
        reader = DocumentReader(folder, journal, writable=writable, on_edit=lambda _: None)
        return cls(folder, journal, reader, DocumentWriter(folder, journal, reader))

    def records(self) -> dict[str, DocumentRecord]:
        return self.folder.index().records

    def read_snapshot(self, record: DocumentRecord) -> FileSnapshot:
        seen = self.reader.read_snapshot(record)
        self.reader.forget(record.id)
        return seen

    def last_known(self, record: DocumentRecord) -> FileSnapshot:
        """A snapshot of the file or, if that is unreadable, of any text in history."""
        try:
            return self.read_snapshot(record)
        except Unreadable:
            with self.journal.revision_log() as log:
                row = log.latest(record.id)
                last = log.with_body(row.header) if row else Revision(record, ExtraFields(), "")
            found = stamp(self.folder.root.path / record.relative_path)
            return FileSnapshot(record, found, last, in_step=False)

    def past(self, document_id: str) -> list[str]:
        """The document's versions in history, except those of an import that was undone."""
        with self.journal.revision_log() as log:
            rows = log.page(document_id)
        return [
            _version(row.header.record)
            for later, row, earlier in zip([None, *rows], rows, [*rows[1:], None], strict=False)
            if not (row.action == IMPORTED and later and later.action == "undone")
            if not (row.action == "undone" and earlier and earlier.action == IMPORTED)
        ]

    def next_number(self, document_id: str) -> int:
        with self.journal.revision_log() as log:
            row = log.latest(document_id)
        return row.header.record.revision + 1 if row else 0

    def close(self) -> None:
        self.journal.close()


class DocumentReceiver:
    """Plans the changes for arriving documents. The caller commits them with the lock held."""

    def __init__(
        self,
        here: DocumentSide,
        policy: Policy,
        problems: list[Problem],
        sender_ids: Collection[str] = (),
    ) -> None:
        self._here, self._policy, self._problems = here, policy, problems
        self._held, self._sender_ids = dict(here.records()), sender_ids
        self._filenames = {record.filename.lower(): record.id for record in self._held.values()}
        self._room = CAPACITY_BYTES - size_of(here.folder.index().by_status["active"])
        with here.journal.reading() as db:
            self._removals = carried_history.removals(db)

    def removal(self, action: str, record: DocumentRecord) -> DocumentChange:
        self._room += _active_size(record)
        return DocumentChange.removal(action, self._here.last_known(record))

    def plan(self, theirs: Revision, past: Iterable[str] = ()) -> DocumentChange | None:
        """The change that takes in `theirs`, if any. `past` is the sender's `DocumentSide.past`."""
        record = theirs.record
        seen = self._here.last_known(self._held[record.id]) if record.id in self._held else None
        if seen and not (seen.in_step or self._here.folder.has_text(seen.record)):
            return self._placed(theirs, seen)  # our file is lost
        if seen and _adds_nothing(theirs, seen.revision):
            return None
        match decide(self._versions(record, seen), versions(_version(record), past), self._policy):
            case "take":
                return self._placed(theirs, seen)
            case "conflict" if seen:
                return self._copy(theirs, seen.revision)
        return None

    def _versions(self, theirs: DocumentRecord, seen: FileSnapshot | None) -> PortableRecord:
        if seen:
            return versions(_version(seen.revision.record), self._here.past(theirs.id))
        erased = self._removals.erased
        if theirs.id in erased or conflict_copies.is_copy(theirs.id, theirs.title, erased):
            return ERASED
        return versions(None, [_version(theirs)] if theirs.id in self._removals.deliberate else ())

    def _copy(self, theirs: Revision, ours: Revision) -> DocumentChange | None:
        record = theirs.record
        copy_id = conflict_copies.id_of(record.id, record.content_hash)
        known = self._held, self._removals.deliberate, self._sender_ids
        is_held = record.content_hash == ours.record.content_hash or any(
            _version(each) == _version(record) for each in self._held.values()
        )
        if is_held or any(copy_id in ids for ids in known):
            return None
        fields = {"id": copy_id, "title": conflict_copies.title_of(record.title)}
        copy = _rewritten(theirs, **fields, filename=portable_filename(record, copy_id))
        return self._placed(copy, None)

    def _placed(self, revision: Revision, seen: FileSnapshot | None) -> DocumentChange:
        """Give the revision a free file name and number, and archive it if there is no room."""
        record = revision.record
        filename = seen.record.filename if seen else record.filename
        if self._filenames.setdefault(filename.lower(), record.id) != record.id:
            filename = portable_filename(record, sha256_hex(record.id))
        self._room += _active_size(seen.record) if seen else 0
        if _active_size(record) > max(self._room, 0):
            revision = drafts.archived(revision, drafts.summary_of(revision), None)
            revision = _rewritten(revision, archived_at=record.updated_at)
            message = f"Documents are full, so {record.title!r} is archived. It can be searched."
            self._problems.append(
                Problem(kind=Capacity.kind, message=message, tier="documents", id=record.id)
            )
        self._room -= _active_size(revision.record)
        after = seen.revision.record.revision + 1 if seen else 1
        number = max(record.revision, after, self._here.next_number(record.id))
        placed = _rewritten(revision, filename=filename, revision=number)
        return DocumentChange(IMPORTED, seen, placed)


def portable_filename(record: DocumentRecord, document_id: str) -> str:
    return filename_for(record.title, re.sub("[^a-z0-9]", "0", document_id))


def _adds_nothing(theirs: Revision, ours: Revision) -> bool:
    """Whether theirs equals ours. It may lack the hashes of cited files, as a zip Pack does."""
    has_no_other_files = theirs.notes.source_files in (None, ours.notes.source_files)
    return has_no_other_files and theirs.record.essence() == ours.record.essence()


def _version(record: DocumentRecord) -> str:
    return digest([record.content_hash, record.title, record.description])


def _active_size(record: DocumentRecord) -> int:
    return record.size_bytes if record.status == "active" else 0


def _rewritten(source: Revision, **fields: object) -> Revision:
    return Revision.of(source.record, source.notes, source.body, **fields)
