"""Changes to the shared files, under dsh-mnemon's lock, in an order that survives a crash.

The journal gets the intent, then the bodies are written, then the index; files that the index no
longer names go last. A change to a body in place has happened once that file is replaced, since
readers serve it from then on. Any other change has happened once the index says so.
"""

import sqlite3
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from typing import NamedTuple

from mnemon_protocol.errors import Conflict, RevisionConflict
from mnemon_server.contracts.operations import Operation
from mnemon_server.sources.documents.folder import DocumentFolder
from mnemon_server.sources.documents.reader import DocumentReader, FileSnapshot
from mnemon_server.sources.documents.records import DocumentRecord
from mnemon_server.sources.documents.revision_log import (
    EDITED,
    DocumentJournal,
    RevisionLog,
    RevisionRow,
)
from mnemon_server.sources.documents.revisions import Revision
from mnemon_server.storage.clock import timestamp
from mnemon_server.storage.files import make_folder, remove, replace_atomically, sync_folder
from mnemon_server.storage.journal import Step

_WRITERS = 16


class DocumentChange(NamedTuple):
    action: str
    before: FileSnapshot | None
    revision: Revision
    """What the document becomes. For a removal, its last text under the next number."""
    removes: bool = False

    @classmethod
    def removal(cls, action: str, seen: FileSnapshot) -> "DocumentChange":
        last = seen.revision
        fields = {"revision": last.record.revision + 1, "updated_at": timestamp()}
        return cls(action, seen, replace(last, record=last.record.model_copy(update=fields)), True)

    @property
    def in_place(self) -> bool:
        path = self.before.record.relative_path if self.before and not self.removes else None
        return path == self.revision.record.relative_path

    def step(self) -> Step:
        record = self.revision.record
        before = self.before.revision.state if self.before else None
        after = None if self.removes else self.revision.state
        return Step(record.id, self.action, record.title, before, after)


class DocumentWriter:
    def __init__(
        self, folder: DocumentFolder, journal: DocumentJournal, reader: DocumentReader
    ) -> None:
        self._folder = folder
        self._journal = journal
        self._reader = reader
        self._lock = folder.root.documents_lock

    @contextmanager
    def locked(self) -> Iterator[None]:
        with self._lock:
            self._journal.settle(self._settle)
            yield

    def commit(self, changes: Sequence[DocumentChange], operation: Operation) -> None:
        """Call inside `locked`. Changes that are not in place share one write of the index."""
        operation.control.begin_commit()
        if moves := [change for change in changes if not change.in_place]:
            self._commit_together(moves, operation)
        for change in changes:
            if change.in_place:
                self._commit_together([change], operation)

    def adopt(self, document_id: str) -> None:
        """Update the index and the front matter to match an edit that is already logged."""
        with self.locked():
            seen = self._reader.read_snapshot(self._folder.index().record(document_id))
            if not seen.in_step:
                found = seen.revision
                self._write(
                    [
                        DocumentChange(
                            EDITED, seen, Revision.of(found.record, found.notes, found.body)
                        )
                    ]
                )

    def _commit_together(self, changes: Sequence[DocumentChange], operation: Operation) -> None:
        def keep_revisions(db: sqlite3.Connection) -> None:
            for change in changes:
                RevisionLog(db).add(change.revision, change.action, operation.origin)

        def take_back_and_settle(steps: list[Step]) -> bool:
            self._take_back(changes[0])
            return self._settle(steps)

        steps = [change.step() for change in changes]
        with self._journal.intent(operation.origin, steps, take_back_and_settle, keep_revisions):
            self._write(changes)

    def _write(self, changes: Sequence[DocumentChange]) -> None:
        for status in ("active", "archived"):
            make_folder(self._folder.root.documents / status)
        self._write_bodies([change for change in changes if not change.removes])
        self._folder.write_records(
            {c.revision.record.id: None if c.removes else c.revision.record for c in changes}
        )
        for change in changes:
            self._reader.forget(change.revision.record.id)
            if change.before:
                hashed = {"content_hash": change.before.revision.record.content_hash}
                self._sweep(change.before.record.model_copy(update=hashed))

    def _write_bodies(self, changes: Sequence[DocumentChange]) -> None:
        """Write in parallel to release the lock sooner: the syncs then share a disk flush."""
        if len(changes) == 1:
            self._write_body(changes[0])
            return
        with ThreadPoolExecutor(_WRITERS) as pool:
            for _ in pool.map(self._write_body, changes):
                self._lock.touch()

    def _write_body(self, change: DocumentChange) -> None:
        record, before = change.revision.record, change.before

        def refuse_if_saved_meanwhile() -> None:
            if before and self._folder.stamp_of(before.record) != before.stamp:
                raise RevisionConflict(
                    f"Document {record.id} has just been saved in an editor. Read it again.",
                    id=record.id,
                )

        path = self._folder.path_of(record)
        taken = record.relative_path in self._folder.index().paths
        if not change.in_place and (taken or (path.exists() and not self._folder.holds(record))):
            raise Conflict(f"Another file is at {path}. Move it away first.", id=record.id)
        replace_atomically(path, change.revision.file_bytes(), last_check=refuse_if_saved_meanwhile)

    def _sweep(self, record: DocumentRecord) -> None:
        """Remove a file that the index does not name, unless it has text that we lack."""
        if record.relative_path not in self._folder.index().paths and self._folder.holds(record):
            path = self._folder.path_of(record)
            remove(path)
            sync_folder(path.parent)

    def _is_half_written(self, revision: Revision) -> bool:
        """Whether the file has this revision while the index still has an earlier one."""
        record = revision.record
        indexed = self._folder.index().records.get(record.id)
        return (
            indexed is not None
            and indexed.revision < record.revision
            and indexed.relative_path == record.relative_path
            and self._folder.holds(record)
            and self._folder.read(record).data == revision.file_bytes()
        )

    def _take_back(self, change: DocumentChange) -> None:
        """Restore the old text, since the caller is about to be told that the write failed."""
        if change.before and self._is_half_written(change.revision):
            path = self._folder.path_of(change.before.record)
            replace_atomically(path, change.before.revision.file_bytes())

    def _settle(self, steps: list[Step]) -> bool:
        with self._journal.revision_log() as log:
            found = (
                (step, log.latest(step.subject, action=step.action, state=state))
                for step in steps
                if (state := step.after or step.before)
            )
            intended = [(step, row) for step, row in found if row]
            earlier = [log.latest(s.subject, state=s.before) for s in steps if s.before]
            last = log.with_body(intended[0][1].header) if len(intended) == 1 else None
        if last and self._is_half_written(last):
            self._folder.write_records({last.record.id: last.record})
        happened = any(self._has_landed(step, row) for step, row in intended)
        for row in filter(None, [*earlier, *(row for _, row in intended)]):
            self._sweep(row.header.record)
        for path in self._folder.unlisted():
            if path.name.startswith(".") and path.suffix == ".tmp":
                remove(path)
        if not happened:
            self._drop([row for _, row in intended])
        return happened

    def _has_landed(self, step: Step, row: RevisionRow) -> bool:
        indexed, record = self._folder.index().records.get(step.subject), row.header.record
        if step.after is None or indexed is None:
            return step.after is None and indexed is None
        if indexed.revision == record.revision:
            return indexed.essence() == record.essence()
        return indexed.revision > record.revision

    def _drop(self, rows: Sequence[RevisionRow]) -> None:
        with self._journal.revision_log(write=True) as log:
            for row in rows:
                log.remove(row.header.record.id, "seq", [row.seq])
