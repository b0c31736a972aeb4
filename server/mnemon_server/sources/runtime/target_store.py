"""The entries of one target, and the journalled commit that is the only way they change.

Each target has a journal of its own, since the two may live in different roots.
"""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace

from mnemon_protocol.runtime import Entry, Target
from mnemon_server.contracts.operations import Operation
from mnemon_server.contracts.store import UndoPlan
from mnemon_server.sources.runtime import edits, hand_edits
from mnemon_server.sources.runtime.archive import LocalArchive
from mnemon_server.sources.runtime.edits import Move, in_use
from mnemon_server.sources.runtime.entries import (
    ArchivedEntry,
    from_archive_record,
    from_record,
    revised,
    to_record,
)
from mnemon_server.sources.runtime.entry_file import EntryFile, EntryFileContents
from mnemon_server.storage.clock import timestamp
from mnemon_server.storage.dsh_text import compact_json
from mnemon_server.storage.failures import FAILURES
from mnemon_server.storage.file_journal import FileJournal
from mnemon_server.storage.journal import ERASED, Step, in_the_way, record
from mnemon_server.storage.root import Root

_LAST_STATES = """
    SELECT subject, after FROM mnemon_server_changes
    WHERE (json_extract(after, '$.branches') IS NOT NULL OR json_extract(after, '$.pinned'))
    AND seq IN (
        SELECT max(seq) FROM mnemon_server_changes
        WHERE subject IN (SELECT value FROM json_each(?)) GROUP BY subject)"""


class TargetStore:
    def __init__(
        self,
        root: Root,
        target: Target,
        limit: int,
        archive: LocalArchive | None = None,
        *,
        writable: bool,
    ) -> None:
        self.root = root
        self.target = target
        self.limit = limit
        self.file = EntryFile(root.runtime, self._with_lost_fields)
        self.archive = archive
        self.journal = FileJournal(
            root.state, "runtime", writable=writable, name=f"runtime-{target}"
        )

    def entries(self) -> list[Entry]:
        return self.file.read().of(self.target)

    def archived(self) -> Mapping[str, ArchivedEntry]:
        return self.archive.read() if self.archive else {}

    def find(self, entry_id: str) -> Entry | None:
        return self.file.read().by_id.get(entry_id) or self.archived().get(entry_id)

    def as_archived(self, entry: Entry) -> ArchivedEntry:
        revision = self.file.read().revision
        return ArchivedEntry(**dict(entry), archived_at=timestamp(), from_revision=revision)

    @contextmanager
    def locked(self) -> Iterator[None]:
        with self.root.runtime_lock:
            self.journal.settle(self._happened)
            yield

    def commit(self, moves: Sequence[Move], operation: Operation, last: Sequence[str] = ()) -> None:
        """Apply the moves, with the lock held.

        An entry reaches its new place before it leaves the old.

        The entries whose ids are in `last` end the file, in that order.
        """
        ranks = {entry_id: rank for rank, entry_id in enumerate(last, 1)}
        contents = self.file.read()
        leaving = {move.entry.id for move in moves if isinstance(move.before, ArchivedEntry)}
        operation.control.begin_commit()
        with self.journal.intent(operation.origin, [_step(move) for move in moves], self._happened):
            if self.archive:
                self.archive.add(m.after for m in moves if isinstance(m.after, ArchivedEntry))
            if any(in_use(move.before) or in_use(move.after) for move in moves):
                entries = edits.applied(contents.entries, moves)
                entries.sort(key=lambda entry: ranks.get(entry.id, 0))
                self._write(replace(contents, entries=entries))
            if self.archive and leaving:
                self.archive.drop(leaving)

    def adopt_unknown_fields(self, fields: Mapping[str, object]) -> None:
        """Add an imported file's unknown fields, with the lock held. Ours win on a clash."""
        contents = self.file.read()
        if fields.keys() - contents.unknown_fields.keys():
            self._write(replace(contents, unknown_fields={**fields, **contents.unknown_fields}))

    def plan_undo(self, operation_ids: Sequence[str]) -> list[UndoPlan]:
        if (reversal := self.journal.reversal(operation_ids)) is None:
            return []

        def apply(operation: Operation) -> None:
            with self.locked():
                if moves := self._checked(reversal.steps):
                    self.commit(moves, operation)
                if passed := [s for s in reversal.steps if s.before is None and s.after is None]:
                    # These were added and removed again. A later import must not treat them as
                    # removed.
                    with self.journal.writing() as db:
                        record(db, operation.origin, "runtime", passed)
                operation.moved_texts += [move.after.content for move in moves if move.after]

        with self.locked():
            self._checked(reversal.steps)
        return [UndoPlan(reversal.written_ns, apply)]

    def remove_temporary_files(self) -> None:
        """Delete the temporary files that killed writers left. Call with the lock held."""
        for folder in (self.root.runtime, *(self.archive.folders if self.archive else ())):
            for name in ("memories.json", "memories.jsonl", "USER.md", "MEMORY.md"):
                for path in folder.glob(f".{name}.*.tmp"):
                    path.unlink(missing_ok=True)

    def _write(self, contents: EntryFileContents) -> None:
        for path, derived in self.file.outdated_markdown(self.file.read()).items():
            hand_edits.keep(self.root, path, derived)
        self.file.write(contents)

    def _with_lost_fields(self, entries: Sequence[Entry]) -> Sequence[Entry]:
        """Restore from the journal the `branches` and `pinned` that dsh-mnemon has stripped.

        It leaves the entry's times unchanged. Its Pack import drops all branches, any write drops
        a name such as `fix/#123`, and versions without pinning drop `pinned`.
        """
        recorded: dict[str, Entry | None] = {}
        with suppress(*FAILURES), self.journal.reading() as db:
            ids = json.dumps([entry.id for entry in entries])
            rows = db.execute(_LAST_STATES, (ids,)).fetchall() if db else []
            recorded = {subject: entry_in(state) for subject, state in rows}
        return [_mended(entry, recorded.get(entry.id)) for entry in entries]

    def _checked(self, steps: Sequence[Step]) -> list[Move]:
        moves = [
            Move(step.action, entry_in(step.before), entry_in(step.after))
            for step in steps
            if step.before != step.after
        ]
        before = self.entries()
        after = edits.applied(before, moves)
        for move in moves:
            twins = sum(entry.content == move.entry.content for entry in after)
            is_doubled = in_use(move.after) and not in_use(move.before) and twins > 1
            if is_doubled or _state(self.find(move.entry.id)) != _state(move.before):
                raise in_the_way(move.entry.id)
        if edits.grows_past(before, after, self.limit):
            raise edits.no_room(self.target, before, after, self.limit)
        return moves

    def _happened(self, steps: list[Step]) -> bool:
        """Tidy up after a commit that was cut short, and tell whether it took effect."""
        contents = self.file.read()
        self.remove_temporary_files()
        self.file.derive_markdown(contents)
        moves = [Move(step.action, entry_in(step.before), entry_in(step.after)) for step in steps]
        # `memories.json` decides, unless the change was to the archive alone.
        in_file = {move.entry.id for move in moves if in_use(move.before) or in_use(move.after)}
        deciding = [step for step in steps if step.subject in in_file] or steps
        happened = any(_state(self.find(step.subject)) == step.after for step in deciding)
        if self.archive:
            absent = {
                step.subject
                for step in steps
                if step.action != ERASED and not (step.after if happened else step.before)
            }
            if spare := (absent | contents.by_id.keys()) & self.archive.read().keys():
                self.archive.drop(spare)
        return happened


def entry_in(state: str | None) -> Entry | None:
    """Parse the entry in a state that the journal recorded."""
    if state is None:
        return None
    fields = json.loads(state)
    return from_archive_record(fields) if "archivedAt" in fields else from_record(fields)


def _mended(entry: Entry, recorded: Entry | None) -> Entry:
    if recorded is None or recorded.updated_at != entry.updated_at:
        return entry
    ours, found = to_record(recorded), to_record(entry)
    lost = {key: ours[key] for key in ("branches", "pinned") if key in ours and key not in found}
    return revised(entry, **lost) if lost else entry


def _state(entry: Entry | None) -> str | None:
    return compact_json(to_record(entry)) if entry else None


def _step(move: Move) -> Step:
    if move.action == ERASED:
        return Step(move.entry.id, ERASED, "", None, None)
    summary = move.entry.content
    return Step(move.entry.id, move.action, summary, _state(move.before), _state(move.after))
