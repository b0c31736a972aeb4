"""Documents in a Pack: their files, their index and their history."""

import json
import re
import uuid
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, nullcontext
from pathlib import Path

from mnemon_protocol.base import Problem
from mnemon_protocol.documents import DocumentParams
from mnemon_protocol.errors import Capacity, Damaged, Unsupported
from mnemon_server.contracts.operations import Operation
from mnemon_server.contracts.packing import Draft, IncomingPack, Outcome
from mnemon_server.contracts.store import Environment
from mnemon_server.sources.documents import bodies, drafts, health
from mnemon_server.sources.documents.folder import DocumentFolder, Unreadable, problem_of
from mnemon_server.sources.documents.ledger import DocumentJournal, RevisionLog
from mnemon_server.sources.documents.managed_file import body_hash, filename_for
from mnemon_server.sources.documents.reader import DocumentReader, FileSnapshot
from mnemon_server.sources.documents.records import (
    CAPACITY_BYTES,
    DocumentIndex,
    DocumentRecord,
    size_of,
)
from mnemon_server.sources.documents.revisions import ExtraFields, Revision
from mnemon_server.sources.documents.store import DocumentStore, erased_hashes
from mnemon_server.sources.documents.writer import DocumentChange, Writer
from mnemon_server.storage import carried_history
from mnemon_server.storage.carried_history import DROPPED, IMPORTED, Removals
from mnemon_server.storage.database import files_if_damaged
from mnemon_server.storage.dsh_text import sha256_hex
from mnemon_server.storage.files import make_folder, stamp
from mnemon_server.storage.root import Root

FILENAME = r"[a-zA-Z0-9._-]{1,200}\.md"
"""What a Pack may call a document's file."""

_BATCH_BYTES = 4 * 1024 * 1024


class _Side:
    """The documents of one root, read one at a time so that no body stays in memory."""

    def __init__(self, root: Root, *, writable: bool) -> None:
        self.folder = DocumentFolder(root)
        self.journal = DocumentJournal(root.state, writable=writable)
        reader = DocumentReader(
            self.folder, self.journal, writable=writable, on_edit=lambda _: None
        )
        self._reader, self.writer = reader, Writer(self.folder, self.journal, reader)

    def records(self) -> dict[str, DocumentRecord]:
        return self.folder.index().records

    def sight(self, record: DocumentRecord) -> FileSnapshot:
        seen = self._reader.sight(record)
        self._reader.forget(record.id)
        return seen

    def last_known(self, record: DocumentRecord) -> FileSnapshot:
        """Of a file that cannot be read, the text in history; else an empty body."""
        try:
            return self.sight(record)
        except Unreadable:
            with self.journal.ledger() as ledger:
                row = ledger.latest(record.id)
                last = ledger.with_body(row.header) if row else Revision(record, ExtraFields(), "")
            found = stamp(self.folder.root.path / record.relative_path)
            return FileSnapshot(record, found, last, in_step=False)

    def has_had(self, record: DocumentRecord) -> bool:
        """Whether this version is in history, other than by an import that was taken back."""
        with self.journal.ledger() as ledger:
            rows = ledger.page(record.id)
        return any(
            _version(row.header.record) == _version(record)
            and not (row.action == IMPORTED and later and later.action == "undone")
            and not (row.action == "undone" and earlier and earlier.action == IMPORTED)
            for later, row, earlier in zip([None, *rows], rows, [*rows[1:], None], strict=False)
        )

    def next_number(self, document_id: str) -> int:
        with self.journal.ledger() as ledger:
            row = ledger.latest(document_id)
        return row.header.record.revision + 1 if row else 0

    def close(self) -> None:
        self.journal.close()


class DocumentPacking:
    """Implements `Packing`."""

    def __init__(self, environment: Environment) -> None:
        self._environment = environment

    def export(self, draft: Draft) -> int:
        records: dict[str, DocumentRecord] = {}
        with self._here(writing=self._environment.writable) as here:
            held = here.folder.index()
            draft.problems += held.problems
            draft.problems += health.of_lost_records(here.folder, here.journal, thorough=False)
            for record in held.records.values():
                seen = here.last_known(record)
                if (revision := seen.revision).body and not seen.in_step:
                    outcome = "The Pack has its last text in history."
                    draft.problems += health.of_file(here.folder.read, record, outcome)
                if not revision.body:
                    lost = Unreadable(record, "cannot be read, so it is not in the Pack.")
                    draft.problems.append(problem_of(lost))
                    continue
                is_portable = re.fullmatch(FILENAME, record.filename)
                name = record.filename if is_portable else _filename(record, record.id)
                revision = _rewritten(revision, filename=name)
                path = draft.root.path / revision.record.relative_path
                make_folder(path.parent)
                path.write_bytes(revision.file_bytes())
                records[record.id] = revision.record
            if here.journal.has_history() and draft.complete:
                draft.copy_database(here.journal.path, draft.root.state / here.journal.path.name)
            elif here.journal.has_history():
                message = "A zip Pack cannot carry the history or source hashes of documents."
                problem = Problem(kind=Unsupported.kind, message=message, tier="documents")
                draft.problems.append(problem)
        make_folder(draft.root.documents)
        index = DocumentIndex(unknown_fields=held.unknown_fields).with_records(records)
        (draft.root.documents / "index.json").write_bytes(index.file_bytes())
        return len(records)

    def check(self, packed: Root) -> int:
        for row in json.loads((packed.documents / "index.json").read_bytes())["documents"]:
            if DocumentIndex([row]).problems:  # one at a time, so that the first bad one ends it
                raise ValueError("a record of documents/index.json is not valid")
        with closing(_Side(packed, writable=False)) as side:
            if side.folder.index().problems:
                raise ValueError("documents/index.json names a document twice")
            for record in side.records().values():
                file = side.folder.read(record)
                found = len(file.data), body_hash(file.saved.body), record.relative_path
                place = f"documents/{record.status}/{record.filename}"
                if found != (record.size_bytes, record.content_hash, place):
                    raise ValueError(f"{record.relative_path} is not what the index describes")
            with side.journal.reading() as db, side.journal.ledger() as ledger:
                if db:
                    sum(1 for _ in carried_history.checked_states(db, "documents"))
                    if not bodies.are_readable(db):
                        raise ValueError("a revision in its history is no text")
                    for document_id in ledger.document_ids():
                        ledger.page(document_id)
            return len(side.records())

    def damaged(self) -> list[Path]:
        """Without their index, the files could only be in the way."""
        root = self._environment.root
        paths = files_if_damaged(DocumentJournal(root.state, writable=False).path)
        try:
            DocumentFolder(root).index()
        except Damaged:
            names = ("active", "archived", "index.json")
            paths += [path for name in names if (path := root.documents / name).exists()]
        return paths

    def take_in(self, intake: IncomingPack) -> None:
        with (
            self._here(writing=not intake.dry_run) as here,
            closing(_Side(intake.root, writable=False)) as packed,
        ):
            merge = _Merge(here, packed, intake)
            batch: list[DocumentChange] = []
            for change in merge.changes():
                batch.append(change)
                if size_of(each.revision.record for each in batch) > _BATCH_BYTES:
                    merge.commit(batch)
                    batch = []
            merge.commit(batch)
            ours, theirs = here.folder.index(), packed.folder.index().unknown_fields
            if not intake.dry_run and theirs.keys() - ours.unknown_fields.keys():
                here.folder.write_index(ours.with_unknown_fields(theirs))

    def erase(self, texts: Sequence[str], operation: Operation) -> bool:
        hashes = erased_hashes(texts, operation)
        with self._here(writing=False) as here, here.journal.ledger() as ledger:
            records = here.records()
            holders = {holder for holder, _ in ledger.holders(hashes)}
        doomed = {record.id for record in records.values() if record.content_hash in hashes}
        doomed |= operation.erased_ids & records.keys()
        with closing(DocumentStore(self._environment)) as store:
            for document_id in doomed | (holders - records.keys()):
                store.changes.erase(DocumentParams(id=document_id), operation)
            store.erase_copies(texts, operation)
        return bool(doomed or holders)

    @contextmanager
    def _here(self, *, writing: bool) -> Iterator[_Side]:
        with (
            closing(_Side(self._environment.root, writable=writing)) as side,
            side.writer.locked() if writing else nullcontext(),
        ):
            yield side


class _Merge:
    def __init__(self, here: _Side, packed: _Side, intake: IncomingPack) -> None:
        self._here, self._packed, self._intake = here, packed, intake
        self._held = dict(here.records())
        self._filenames = {record.filename.lower(): record.id for record in self._held.values()}
        self._room = CAPACITY_BYTES - size_of(here.folder.index().by_status["active"])
        with here.journal.reading() as db:
            self._removals: Removals = carried_history.removals(db)

    def changes(self) -> Iterator[DocumentChange]:
        """Removals come first, since they make room."""
        arriving = self._packed.records()
        for record in self._held.values():
            if self._intake.replacing and record.id not in arriving:
                self._count("removed")
                self._room += _active_size(record)
                yield DocumentChange.removal(DROPPED, self._here.last_known(record))
        if not self._intake.dry_run:
            self._carry_history()
        for record in arriving.values():
            outcome, seen, revision = self._decide(self._packed.sight(record).revision)
            self._count(outcome)
            if outcome != "skipped":
                yield DocumentChange(IMPORTED, seen, self._placed(revision, seen))

    def commit(self, changes: Sequence[DocumentChange]) -> None:
        self._intake.screen([each.revision.body for each in changes if not each.removes])
        if changes and not self._intake.dry_run:
            self._here.writer.commit(changes, self._intake.operation)

    def _decide(self, theirs: Revision) -> tuple[Outcome, FileSnapshot | None, Revision]:
        record, replacing = theirs.record, self._intake.replacing
        if record.id not in self._held:
            is_unwanted = self._removals.keeps_out(record.id, replacing=replacing)
            return "skipped" if is_unwanted else "added", None, theirs
        seen = self._here.last_known(self._held[record.id])
        ours = seen.revision.record
        if not (seen.in_step or self._here.folder.has_text(seen.record)):
            return "updated", seen, theirs
        if replacing:
            return "skipped" if ours.essence() == record.essence() else "updated", seen, theirs
        if _version(ours) == _version(record) or self._here.has_had(record):
            return "skipped", seen, theirs
        if self._packed.has_had(ours):
            return "updated", seen, theirs
        # The copy's id follows from what it copies, so a second import finds it.
        copy_id = str(uuid.UUID(sha256_hex(record.id + record.content_hash)[:32], version=4))
        is_known = copy_id in self._held or self._removals.keeps_out(copy_id, replacing=False)
        if (
            is_known
            or copy_id in self._packed.records()
            or ours.content_hash == record.content_hash
        ):
            return "skipped", seen, theirs
        return "copied", None, _rewritten(theirs, id=copy_id, filename=_filename(record, copy_id))

    def _placed(self, revision: Revision, seen: FileSnapshot | None) -> Revision:
        """Under a file name and a revision number that are free here, and archived if need be."""
        record = revision.record
        filename = seen.record.filename if seen else record.filename
        if self._filenames.setdefault(filename.lower(), record.id) != record.id:
            filename = _filename(record, sha256_hex(record.id))
        self._room += _active_size(seen.record) if seen else 0
        if _active_size(record) > max(self._room, 0):
            revision = drafts.archived(revision, drafts.summary_of(revision), None)
            revision = _rewritten(revision, archived_at=record.updated_at)
            message = f"Documents are full, so {record.title!r} is archived. It can be searched."
            problem = Problem(kind=Capacity.kind, message=message, tier="documents", id=record.id)
            self._intake.operation.problems.append(problem)
        self._room -= _active_size(revision.record)
        after = seen.revision.record.revision + 1 if seen else 0
        number = max(record.revision, after, self._here.next_number(record.id))
        return _rewritten(revision, filename=filename, revision=number)

    def _carry_history(self) -> None:
        """Only of documents that are new here. The import itself writes their last revision."""
        with self._packed.journal.reading() as source, self._packed.journal.ledger() as theirs:
            if source is None:
                return
            current = {record.id: record.revision for record in self._packed.records().values()}
            with self._here.journal.writing() as db:
                ours = RevisionLog(db)
                known = carried_history.subjects(db) | ours.document_ids() | self._held.keys()
                carried_history.copy_steps(source, db, carried_history.subjects(source) - known)
                for document_id in theirs.document_ids() - known:
                    for row in reversed(theirs.page(document_id)):
                        if row.header.record.revision < current.get(document_id, 2**63):
                            ours.add_by(theirs.with_body(row.header), *row[2:])

    def _count(self, outcome: Outcome) -> None:
        self._intake.counts[outcome]["documents"] += 1


def _version(record: DocumentRecord) -> tuple[str, ...]:
    return record.content_hash, record.title, record.description


def _active_size(record: DocumentRecord) -> int:
    return record.size_bytes if record.status == "active" else 0


def _filename(record: DocumentRecord, document_id: str) -> str:
    return filename_for(record.title, re.sub("[^a-z0-9]", "0", document_id))


def _rewritten(source: Revision, **fields: object) -> Revision:
    return Revision.of(source.record, source.notes, source.body, **fields)
