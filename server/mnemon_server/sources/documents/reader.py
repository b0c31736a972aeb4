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
    lasting,
    problem_of,
)
from mnemon_server.sources.documents.ledger import EDITED, DocumentJournal, RevisionLog, RevisionRow
from mnemon_server.sources.documents.managed_file import body_hash, indent_of
from mnemon_server.sources.documents.records import DocumentRecord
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
    sighting: FileSnapshot


class _Look(NamedTuple):
    record: DocumentRecord
    stamp: Stamp | None
    lasting: bool
    file: File


class _Match(NamedTuple):
    sighting: FileSnapshot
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
        looks: list[_Look] = []
        problems: list[Problem] = []
        for record in records:
            if sighting := self._unchanged(record):
                revisions[record.id] = sighting.revision
                continue
            try:
                looks.append(self._look(record))
            except Unreadable as error:
                # If it is no longer listed, another process has just moved or deleted it.
                if record.relative_path in self._folder.index().paths:
                    problems.append(problem_of(error))
        revisions |= {seen.record.id: seen.revision for seen in self._identify(looks)}
        if looks:  # the cache has grown, so drop what other processes have deleted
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
                return (self._unchanged(record) or self.sight(record)).revision
            except Missing:
                if time.monotonic() > deadline:
                    raise
                time.sleep(_POLL_SECONDS)

    def sight(self, record: DocumentRecord) -> FileSnapshot:
        """Read the file, bypassing the cache."""
        return self._identify([self._look(record)])[0]

    def forget(self, document_id: str) -> None:
        self._cache.pop(document_id, None)

    def _unchanged(self, record: DocumentRecord) -> FileSnapshot | None:
        cached = self._cache.get(record.id)
        if not cached or cached.sighting.record is not record or stamp(cached.path) != cached.stamp:
            return None
        return self._report(cached.sighting)

    def _report(self, sighting: FileSnapshot) -> FileSnapshot:
        if not sighting.in_step and self._writable:
            self._on_edit(sighting.record.id)
        return sighting

    def _look(self, record: DocumentRecord) -> _Look:
        found = self._folder.stamp_of(record)
        return _Look(record, found, lasting(found) is not None, self._folder.read(record))

    def _identify(self, looks: Sequence[_Look]) -> list[FileSnapshot]:
        if not looks:
            return []
        try:
            with self._journal.ledger() as ledger:
                matches = [_match(ledger, look) for look in looks]
        except FAILURES:  # `problems` reports it; the files still read
            return [_match(RevisionLog(None), look).sighting for look in looks]
        if self._writable and any(match.is_new for match in matches):
            with suppress(*FAILURES):
                matches = self._note(looks)
        for look, match in zip(looks, matches, strict=True):
            if look.stamp and look.lasting and not (match.is_new and self._writable):
                path = self._folder.name_of(look.record)
                self._cache[look.record.id] = _Cached(path, look.stamp, match.sighting)
        return [self._report(match.sighting) for match in matches]

    def _note(self, looks: Sequence[_Look]) -> list[_Match]:
        """Log new revisions at once, since the editor's next save would destroy the only copy."""
        clock = self._folder.root.clock
        with self._journal.ledger(write=True) as ledger:
            matches = [_match(ledger, look) for look in looks]
            return [
                _add(ledger, match, clock) if match.is_new and self._still_stands(match) else match
                for match in matches
            ]

    def _still_stands(self, match: _Match) -> bool:
        """Whether the snapshot is still current. If a writer overtook us, it is old or erased."""
        record = match.sighting.record
        return (
            self._folder.index().records.get(record.id) == record
            and self._folder.stamp_of(record) == match.sighting.stamp
        )


def _match(ledger: RevisionLog, look: _Look) -> _Match:
    """Find which revision the file holds: one that is already logged, or the next."""
    record, saved = look.record, look.file.saved
    latest = ledger.latest(record.id)
    ahead = latest if latest and latest.header.record.revision > record.revision else None
    is_level = latest is None or latest.header.record.revision == record.revision
    indexed = latest if is_level else ledger.latest(record.id, revision=record.revision)
    # Going back to the indexed text, after an edit that someone has seen, is one more edit.
    edited = _differs(look, indexed) or (ahead is not None and ahead.action == EDITED)
    known = ahead if edited else indexed
    seen = _as_edit(look, ahead.header.record if ahead else record) if edited else record
    notes = basis.header.notes if (basis := known or latest) else ExtraFields()
    revision = Revision(
        seen, notes.carried_to(seen, saved.own_keys).of_body(saved.body), saved.body
    )
    is_new = known is None or known.header.state != revision.state
    if edited and known and not is_new:
        revision = replace(revision, record=known.header.record)
    data = look.file.data
    in_step = not edited and len(data) == record.size_bytes and data.startswith(b"---\n")
    previous = latest.header if latest else None
    return _Match(FileSnapshot(record, look.stamp, revision, in_step), is_new, previous)


def _differs(look: _Look, indexed: RevisionRow | None) -> bool:
    """Whether the file was edited. A BOM, CRLF or blank lines at the end do not count."""
    record, saved = look.record, look.file.saved
    return not (
        saved.is_labelled
        and not saved.changed_fields
        and record.size_bytes in (saved.plain_size, len(look.file.data))
        and (indexed is None or indexed.header.notes.own_keys == saved.own_keys)
        and (indexed is None or (indexed.header.notes.indent or "") == indent_of(saved.body))
        and body_hash(saved.body) == record.content_hash
    )


def _as_edit(look: _Look, last: DocumentRecord) -> DocumentRecord:
    saved, now = look.file.saved, timestamp()
    fields = {"revision": last.revision + 1, "updated_at": now, "last_accessed_at": now}
    notes = ExtraFields(own_keys=saved.own_keys)
    return Revision.of(look.record, notes, saved.body, **fields, **saved.changed_fields).record


def _add(ledger: RevisionLog, match: _Match, clock: Clock) -> _Match:
    indexed, revision = match.sighting.record, match.sighting.revision
    edited = revision.record is not indexed
    if match.previous is None and not edited:
        ledger.add(revision, "seen", None)
    else:
        action, client = (EDITED, "an editor") if edited else ("updated", "another program")
        origin = Operation("documents.update", Caller(client), clock).origin
        before = match.previous or Header(indexed, ExtraFields())
        ledger.add(revision, action, origin)
        ledger.add_step(
            origin, Step(indexed.id, action, revision.record.title, before.state, revision.state)
        )
    return match._replace(is_new=False)
