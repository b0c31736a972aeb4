"""Documents in a Pack: their files, their index and their history."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, nullcontext
from pathlib import Path

from mnemon_protocol.base import Problem
from mnemon_protocol.documents import DocumentParams
from mnemon_protocol.errors import Damaged, Unsupported
from mnemon_server.contracts.operations import Operation
from mnemon_server.contracts.packing import Draft, IncomingPack, Outcome
from mnemon_server.contracts.store import Environment
from mnemon_server.sources.documents import bodies, health
from mnemon_server.sources.documents.folder import DocumentFolder, Unreadable, problem_of
from mnemon_server.sources.documents.managed_file import body_hash
from mnemon_server.sources.documents.receiver import (
    DocumentReceiver,
    DocumentSide,
    portable_filename,
)
from mnemon_server.sources.documents.records import (
    DocumentIndex,
    DocumentRecord,
    size_of,
)
from mnemon_server.sources.documents.revision_log import DocumentJournal, RevisionLog
from mnemon_server.sources.documents.revisions import Revision
from mnemon_server.sources.documents.store import DocumentStore, erased_hashes
from mnemon_server.sources.documents.writer import DocumentChange
from mnemon_server.storage import carried_history
from mnemon_server.storage.carried_history import DROPPED
from mnemon_server.storage.database import files_if_damaged
from mnemon_server.storage.files import make_folder
from mnemon_server.storage.root import Root

FILENAME = r"[a-zA-Z0-9._-]{1,200}\.md"
"""The file names that a Pack may give to documents."""

_BATCH_BYTES = 4 * 1024 * 1024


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
                name = record.filename if is_portable else portable_filename(record, record.id)
                revision = Revision.of(
                    revision.record, revision.notes, revision.body, filename=name
                )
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
        with closing(DocumentSide.of(packed, writable=False)) as side:
            if side.folder.index().problems:
                raise ValueError("documents/index.json names a document twice")
            for record in side.records().values():
                file = side.folder.read(record)
                found = len(file.data), body_hash(file.saved.body), record.relative_path
                place = f"documents/{record.status}/{record.filename}"
                if found != (record.size_bytes, record.content_hash, place):
                    raise ValueError(f"{record.relative_path} is not what the index describes")
            with side.journal.reading() as db, side.journal.revision_log() as log:
                if db:
                    sum(1 for _ in carried_history.checked_states(db, "documents"))
                    if not bodies.are_readable(db):
                        raise ValueError("a revision in its history is no text")
                    for document_id in log.document_ids():
                        log.page(document_id)
            return len(side.records())

    def damaged(self) -> list[Path]:
        """The damaged files to set aside.

        If the index is damaged, the documents' files go too, since they would only be in the way.
        """
        root = self._environment.root
        paths = files_if_damaged(DocumentJournal(root.state, writable=False).path)
        try:
            DocumentFolder(root).index()
        except Damaged:
            names = ("active", "archived", "index.json")
            paths += [path for name in names if (path := root.documents / name).exists()]
        return paths

    def take_in(self, incoming: IncomingPack) -> None:
        with (
            self._here(writing=not incoming.dry_run) as here,
            closing(DocumentSide.of(incoming.root, writable=False)) as packed,
        ):

            def commit(changes: Sequence[DocumentChange]) -> None:
                incoming.screen([each.revision.body for each in changes if not each.removes])
                if changes and not incoming.dry_run:
                    here.writer.commit(changes, incoming.operation)

            batch: list[DocumentChange] = []
            for change in _changes(packed, here, incoming):
                batch.append(change)
                if size_of(each.revision.record for each in batch) > _BATCH_BYTES:
                    commit(batch)
                    batch = []
            commit(batch)
            ours, theirs = here.folder.index(), packed.folder.index().unknown_fields
            if not incoming.dry_run and theirs.keys() - ours.unknown_fields.keys():
                here.folder.write_index(ours.with_unknown_fields(theirs))

    def erase(self, texts: Sequence[str], operation: Operation) -> bool:
        hashes = erased_hashes(texts, operation)
        with self._here(writing=False) as here, here.journal.revision_log() as log:
            records = here.records()
            holders = {holder for holder, _ in log.holders(hashes)}
        doomed = {record.id for record in records.values() if record.content_hash in hashes}
        doomed |= operation.erased_ids & records.keys()
        with closing(DocumentStore(self._environment)) as store:
            for document_id in doomed | (holders - records.keys()):
                store.changes.erase(DocumentParams(id=document_id), operation)
            store.erase_copies(texts, operation)
        return bool(doomed or holders)

    @contextmanager
    def _here(self, *, writing: bool) -> Iterator[DocumentSide]:
        with (
            closing(DocumentSide.of(self._environment.root, writable=writing)) as side,
            side.writer.locked() if writing else nullcontext(),
        ):
            yield side


def _carry_history(packed: DocumentSide, here: DocumentSide) -> None:
    """Copy the history of documents that are new here. The import writes their last revision."""
    with packed.journal.reading() as source, packed.journal.revision_log() as theirs:
        if source is None:
            return
        current = {record.id: record.revision for record in packed.records().values()}
        with here.journal.writing() as db:
            ours = RevisionLog(db)
            known = carried_history.subjects(db) | ours.document_ids() | here.records().keys()
            carried_history.copy_steps(source, db, carried_history.subjects(source) - known)
            for document_id in theirs.document_ids() - known:
                for row in reversed(theirs.page(document_id)):
                    if row.header.record.revision < current.get(document_id, 2**63):
                        ours.add_by(theirs.with_body(row.header), *row[2:])


def _changes(
    packed: DocumentSide, here: DocumentSide, incoming: IncomingPack
) -> Iterator[DocumentChange]:
    """The changes that an import makes. Removals come first, since they make room."""
    arriving = packed.records()
    receiver = DocumentReceiver(here, incoming.policy, incoming.operation.problems, arriving)
    for record in [*here.records().values()] if incoming.replacing else ():
        if record.id not in arriving:
            incoming.counts["removed"]["documents"] += 1
            yield receiver.removal(DROPPED, record)
    if not incoming.dry_run:
        _carry_history(packed, here)
    for record in arriving.values():
        change = receiver.plan(packed.read_snapshot(record).revision, packed.past(record.id))
        outcome: Outcome = "skipped"
        if change:
            is_copy = change.revision.record.id != record.id
            outcome = "copied" if is_copy else "updated" if change.before else "added"
            yield change
        incoming.counts[outcome]["documents"] += 1
