"""Each document's current revision, whoever wrote its file last.

Reading takes no lock and changes no shared file. An edit that the index does not know yet gets its
number in the revision log, so every process reports the number that adopting it will record.
"""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from mnemon_protocol.base import Problem
from mnemon_server.contracts.operations import Caller, Operation
from mnemon_server.sources.documents.folder import (
    DocumentFolder,
    File,
    Missing,
    Unreadable,
    problem_of,
    trusted_stamp,
)
from mnemon_server.sources.documents.managed_file import body_hash, indent_of
from mnemon_server.sources.documents.records import DocumentRecord
from mnemon_server.sources.documents.revision_log import (
    EDITED,
    DocumentJournal,
    RevisionLog,
    RevisionRow,
)
from mnemon_server.sources.documents.revisions import ExtraFields, Header, Revision
from mnemon_server.storage.clock import Clock, timestamp
from mnemon_server.storage.failures import FAILURES
from mnemon_server.storage.files import Stamp, stamp
from mnemon_server.storage.journal import Step

_SAVE_SECONDS = 0.25
_POLL_SECONDS = 0.01


class FileSnapshot(NamedTuple):
    """A document as its file stood at one moment."""

    record: DocumentRecord
    stamp: Stamp | None
    revision: Revision
    in_step: bool
    """Whether the index and the file agree, which dsh-mnemon's Packs require."""


class _Cached(NamedTuple):
    path: str
    stamp: Stamp
    snapshot: FileSnapshot


class _FileRead(NamedTuple):
    record: DocumentRecord
    stamp: Stamp | None
    is_stamp_trusted: bool
    file: File


class _Match(NamedTuple):
    snapshot: FileSnapshot
    is_new: bool
    """Whether the revision log lacks this revision."""
    previous: Header | None


class DocumentReader:
    def __init__(
        self,
        folder: DocumentFolder,
        journal: DocumentJournal,
        *,
        writable: bool,
        on_edit: Callable[[str], None],
    ) -> None:
        self._folder = folder
        self._journal = journal
        self._writable = writable
        self._on_edit = on_edit
        self._cache: dict[str, _Cached] = {}

    def many(self, records: Sequence[DocumentRecord]) -> tuple[dict[str, Revision], list[Problem]]:
        """The current revisions by id, and any problems. An unchanged document costs one `stat`."""
        revisions: dict[str, Revision] = {}
        reads: list[_FileRead] = []
        problems: list[Problem] = []
        for record in records:
            if snapshot := self._unchanged(record):
                revisions[record.id] = snapshot.revision
                continue
            try:
                reads.append(self._read_file(record))
            except Unreadable as error:
                # If it is no longer listed, another process has just moved or deleted it.
                if record.relative_path in self._folder.index().paths:
                    problems.append(problem_of(error))
        revisions |= {seen.record.id: seen.revision for seen in self._identify(reads)}
        if reads:  # the cache has grown, so drop what other processes have deleted
            for document_id in set(self._cache).difference(self._folder.index().records):
                self.forget(document_id)
        return revisions, problems

    def one(self, document_id: str) -> Revision:
        """The current revision.

        Waits a moment for a file that an editor is in the middle of saving.
        """
        deadline = time.monotonic() + _SAVE_SECONDS
        while True:
            record = self._folder.index().record(document_id)
            try:
                return (self._unchanged(record) or self.read_snapshot(record)).revision
            except Missing:
                if time.monotonic() > deadline:
                    raise
                time.sleep(_POLL_SECONDS)

    def read_snapshot(self, record: DocumentRecord) -> FileSnapshot:
        """Read the file, bypassing the cache."""
        return self._identify([self._read_file(record)])[0]

    def forget(self, document_id: str) -> None:
        self._cache.pop(document_id, None)

    def _unchanged(self, record: DocumentRecord) -> FileSnapshot | None:
        cached = self._cache.get(record.id)
        if not cached or cached.snapshot.record is not record or stamp(cached.path) != cached.stamp:
            return None
        return self._report(cached.snapshot)

    def _report(self, snapshot: FileSnapshot) -> FileSnapshot:
        if not snapshot.in_step and self._writable:
            self._on_edit(snapshot.record.id)
        return snapshot

    def _read_file(self, record: DocumentRecord) -> _FileRead:
        found = self._folder.stamp_of(record)
        return _FileRead(record, found, trusted_stamp(found) is not None, self._folder.read(record))

    def _identify(self, reads: Sequence[_FileRead]) -> list[FileSnapshot]:
        if not reads:
            return []
        try:
            with self._journal.revision_log() as log:
                matches = [_match(log, read) for read in reads]
        except FAILURES:  # `problems` reports it; the files still read
            return [_match(RevisionLog(None), read).snapshot for read in reads]
        if self._writable and any(match.is_new for match in matches):
            with suppress(*FAILURES):
                matches = self._log_new(reads)
        for read, match in zip(reads, matches, strict=True):
            if read.stamp and read.is_stamp_trusted and not (match.is_new and self._writable):
                path = self._folder.name_of(read.record)
                self._cache[read.record.id] = _Cached(path, read.stamp, match.snapshot)
        return [self._report(match.snapshot) for match in matches]

    def _log_new(self, reads: Sequence[_FileRead]) -> list[_Match]:
        """Log new revisions at once, since the editor's next save would destroy the only copy."""
        clock = self._folder.root.clock
        with self._journal.revision_log(write=True) as log:
            matches = [_match(log, read) for read in reads]
            return [
                _add(log, match, clock) if match.is_new and self._is_still_current(match) else match
                for match in matches
            ]

    def _is_still_current(self, match: _Match) -> bool:
        """Whether the snapshot is still current. If a writer overtook us, it is old or erased."""
        record = match.snapshot.record
        return (
            self._folder.index().records.get(record.id) == record
            and self._folder.stamp_of(record) == match.snapshot.stamp
        )


def _match(log: RevisionLog, read: _FileRead) -> _Match:
    """Find which revision the file holds: one that is already logged, or the next."""
    record, saved = read.record, read.file.saved
    latest = log.latest(record.id)
    ahead = latest if latest and latest.header.record.revision > record.revision else None
    is_level = latest is None or latest.header.record.revision == record.revision
    indexed = latest if is_level else log.latest(record.id, revision=record.revision)
    # Going back to the indexed text, after an edit that someone has seen, is one more edit.
    edited = _differs(read, indexed) or (ahead is not None and ahead.action == EDITED)
    known = ahead if edited else indexed
    seen = _as_edit(read, ahead.header.record if ahead else record) if edited else record
    notes = basis.header.notes if (basis := known or latest) else ExtraFields()
    revision = Revision(
        seen, notes.carried_to(seen, saved.own_keys).of_body(saved.body), saved.body
    )
    is_new = known is None or known.header.state != revision.state
    if edited and known and not is_new:
        revision = replace(revision, record=known.header.record)
    data = read.file.data
    in_step = not edited and len(data) == record.size_bytes and data.startswith(b"---\n")
    previous = latest.header if latest else None
    return _Match(FileSnapshot(record, read.stamp, revision, in_step), is_new, previous)


def _differs(read: _FileRead, indexed: RevisionRow | None) -> bool:
    """Whether the file was edited. A BOM, CRLF or blank lines at the end do not count."""
    record, saved = read.record, read.file.saved
    return not (
        saved.is_labelled
        and not saved.changed_fields
        and record.size_bytes in (saved.plain_size, len(read.file.data))
        and (indexed is None or indexed.header.notes.own_keys == saved.own_keys)
        and (indexed is None or (indexed.header.notes.indent or "") == indent_of(saved.body))
        and body_hash(saved.body) == record.content_hash
    )


def _as_edit(read: _FileRead, last: DocumentRecord) -> DocumentRecord:
    saved, now = read.file.saved, timestamp()
    fields = {"revision": last.revision + 1, "updated_at": now, "last_accessed_at": now}
    notes = ExtraFields(own_keys=saved.own_keys)
    return Revision.of(read.record, notes, saved.body, **fields, **saved.changed_fields).record


def _add(log: RevisionLog, match: _Match, clock: Clock) -> _Match:
    indexed, revision = match.snapshot.record, match.snapshot.revision
    edited = revision.record is not indexed
    if match.previous is None and not edited:
        log.add(revision, "seen", None)
    else:
        action, client = (EDITED, "an editor") if edited else ("updated", "another program")
        origin = Operation("documents.update", Caller(client), clock).origin
        before = match.previous or Header(indexed, ExtraFields())
        log.add(revision, action, origin)
        log.add_step(
            origin, Step(indexed.id, action, revision.record.title, before.state, revision.state)
        )
    return match._replace(is_new=False)
