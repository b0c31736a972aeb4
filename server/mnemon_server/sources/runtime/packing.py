"""Runtime memory in a Pack: the entries, the local archive and their history."""

import json
import sqlite3
from collections.abc import Iterable, Sequence
from contextlib import closing, nullcontext
from functools import partial
from pathlib import Path
from typing import TypeVar

from mnemon_protocol.base import Problem
from mnemon_protocol.errors import Capacity, Damaged, InvalidParams, TooLarge, Unsupported
from mnemon_protocol.runtime import Entry, Target
from mnemon_server.contracts.operations import Operation
from mnemon_server.contracts.packing import Draft, IncomingPack, Outcome, on_payload
from mnemon_server.contracts.store import Environment
from mnemon_server.sources.runtime import edits, erasure, health
from mnemon_server.sources.runtime.archive import LocalArchive, line_of
from mnemon_server.sources.runtime.edits import Move, in_use
from mnemon_server.sources.runtime.entries import (
    MAX_ENTRY_BYTES,
    checked_branches,
    checked_content,
    entry_id,
    from_archive_record,
    from_record,
    used_bytes,
)
from mnemon_server.sources.runtime.entry_file import EntryFile, EntryFileContents
from mnemon_server.sources.runtime.ledger import TargetEntries, entry_in
from mnemon_server.sources.runtime.store import RuntimeStore
from mnemon_server.storage import carried_history
from mnemon_server.storage.carried_history import DROPPED, IMPORTED
from mnemon_server.storage.database import files_if_damaged
from mnemon_server.storage.dsh_text import one_line
from mnemon_server.storage.files import make_folder
from mnemon_server.storage.journal import steps_of
from mnemon_server.storage.root import Root

E = TypeVar("E", bound=Entry)
_Wordings = dict[str, set[str]]
"""By the id of an entry, the ids of the wordings that it replaced."""

_DSH_LIMITS: dict[Target, int] = {"user": 4_096, "memory": 10_240}
_LONGEST_LINE = 16 * MAX_ENTRY_BYTES


class RuntimePacking:
    """Implements `Packing`. The caller sheds the `memory` entries that an import left too many."""

    def __init__(self, environment: Environment, store: RuntimeStore) -> None:
        self._environment = environment
        self._ledgers = store.in_root
        self._memory = store.in_root["memory"]

    def export(self, draft: Draft) -> int:
        for ledger in self._ledgers.values():
            with ledger.locked() if self._environment.writable else nullcontext():
                lost = health.of_missing_files(ledger, thorough=True)
                draft.problems += [each for each in lost if each not in draft.problems]
                if draft.complete and ledger.journal.has_history():
                    path = ledger.journal.path
                    draft.copy_database(path, draft.root.state / path.name)
        contents, archived = self._memory.file.read(), self._memory.archived()
        entries = _packable(contents.entries, draft)
        make_folder(draft.root.runtime)
        EntryFile(draft.root.runtime, list).write(
            EntryFileContents(entries, unknown_fields=contents.unknown_fields)
        )
        draft.problems += contents.problems
        if not draft.complete:
            draft.problems += self._lost_in_zip(contents)
        elif archived:
            path = LocalArchive(draft.root).path
            make_folder(path.parent)
            path.write_bytes(b"".join(map(line_of, _packable(archived.values(), draft))))
        return len(entries)

    def check(self, packed: Root) -> int:
        records = json.loads((packed.runtime / "memories.json").read_bytes())["entries"]
        for record in records:
            _check_entry(from_record(record))
        if (path := LocalArchive(packed).path).exists():
            with path.open("rb") as file:
                while line := file.readline(_LONGEST_LINE):
                    _check_entry(from_archive_record(json.loads(line)))
        with closing(self._store_of(packed)) as store:
            for ledger in store.in_root.values():
                with ledger.journal.reading() as db:
                    for state in carried_history.checked_states(db, "runtime") if db else ():
                        entry_in(state)
            return len(store.list_entries().entries)

    def damaged(self) -> list[Path]:
        file = self._memory.file
        paths = [p for each in self._ledgers.values() for p in files_if_damaged(each.journal.path)]
        if isinstance(file.peek().damage, Damaged):
            paths += [file.path, *file.path.parent.glob("*.md")]
        return paths

    def take_in(self, intake: IncomingPack) -> None:
        with closing(self._store_of(intake.root)) as packed:
            arriving = [
                *packed.list_entries().entries,
                *map(_as_fact, packed.in_root["memory"].archived().values()),
            ]
            wordings = _earlier_wordings(packed)
            if intake.dry_run:
                self._plan(arriving, wordings, intake)
                return
            with self._ledgers["user"].locked(), self._memory.locked():
                moves = self._plan(arriving, wordings, intake)
                # Among ours they go by their times, as an undo would put them back.
                is_whole = intake.replacing or not self._memory.file.read().entries
                order = [entry.id for entry in arriving if is_whole]
                for target, ledger in self._ledgers.items():
                    _carry_history(packed.in_root[target], ledger)
                    if mine := [move for move in moves if move.entry.target == target]:
                        ledger.commit(mine, intake.operation, last=order)
                theirs = packed.in_root["memory"].file.read()
                self._memory.adopt_unknown_fields(theirs.unknown_fields)

    def erase(self, texts: Sequence[str], operation: Operation) -> bool:
        contents, found = {one_line(text) for text in texts}, False
        for ledger in self._ledgers.values():
            with ledger.locked():
                found |= erasure.erase(ledger, contents, operation, in_use=True)
        return found

    def _plan(
        self, arriving: Sequence[Entry], wordings: _Wordings, intake: IncomingPack
    ) -> list[Move]:
        held = {**self._memory.archived(), **self._memory.file.read().by_id}
        wanted = {entry.id: entry for entry in arriving}
        for ledger in self._ledgers.values():
            with ledger.journal.reading() as db:
                wanted = _not_removed(db, wanted, replacing=intake.replacing) if db else wanted
        plan = partial(_replacing, intake) if intake.replacing else partial(_merging, wordings)
        moves = plan(held, self._within_user_limit(wanted, plan(held, wanted), intake))
        for move in moves:
            outcome: Outcome = "updated" if move.before else "added"
            intake.counts[outcome if move.after else "removed"]["entries"] += 1
        intake.counts["skipped"]["entries"] += len(arriving) - sum(bool(m.after) for m in moves)
        intake.screen([move.after.content for move in moves if move.after])
        if intake.dry_run:
            after = edits.applied(self._memory.file.read().entries, moves)
            after = [entry for entry in after if entry.target == "memory"]
            excess = edits.least_needed(after, used_bytes(after) - self._memory.limit)
            intake.archived += [entry.content for entry in excess]
        if self._environment.user_root is not self._environment.root and any(
            move.entry.target == "user" for move in moves
        ):
            message = "The Pack's `user` entries stay hidden while runtimeUserScope is `global`."
            intake.operation.problems.append(
                Problem(kind="hidden", message=message, tier="runtime")
            )
        return moves

    def _within_user_limit(
        self, wanted: dict[str, Entry], moves: list[Move], intake: IncomingPack
    ) -> dict[str, Entry]:
        """A profile never goes to a space, so what does not fit of the Pack's is archived here."""
        ledger = self._ledgers["user"]
        mine = [move for move in moves if move.entry.target == "user"]
        new = [move.entry for move in mine if move.after and not move.before]
        excess = used_bytes(edits.applied(ledger.entries(), mine)) - ledger.limit
        left_out = {entry.id: entry for entry in edits.least_needed(new, excess)}
        if left_out:
            intake.archived += [entry.content for entry in left_out.values()]
            message = f"USER.md is full, so the local archive takes {len(left_out)} of its entries."
            problem = Problem(kind=Capacity.kind, message=message, tier="runtime")
            intake.operation.problems.append(problem)
        placed = (
            _as_fact(self._memory.as_archived(entry)) if key in left_out else entry
            for key, entry in wanted.items()
        )
        return {entry.id: entry for entry in placed}

    def _store_of(self, packed: Root) -> RuntimeStore:
        return RuntimeStore(on_payload(self._environment, packed, writable=False))

    def _lost_in_zip(self, contents: EntryFileContents) -> list[Problem]:
        scoped = sum(bool(entry.branches) for entry in contents.entries)
        archived = len(self._memory.archived())
        losses = {
            f"dsh-mnemon's import drops the branch scopes of {scoped} entries.": scoped,
            f"A zip Pack cannot carry the {archived} entries of the local archive.": archived,
            "dsh-mnemon takes this Pack only with limits as high as the entries need.": any(
                used_bytes(contents.of(target)) > limit for target, limit in _DSH_LIMITS.items()
            ),
            "A zip Pack cannot carry the history of Runtime memory.": any(
                ledger.journal.has_history() for ledger in self._ledgers.values()
            ),
        }
        return [
            Problem(kind=Unsupported.kind, message=message, tier="runtime")
            for message, applies in losses.items()
            if applies
        ]


def _check_entry(entry: Entry) -> None:
    checked_content(entry.content)
    checked_branches(entry.target, entry.branches or ())


def _packable(entries: Iterable[E], draft: Draft) -> list[E]:
    """A file edited by hand can hold an entry for which an import would refuse the whole Pack."""
    sound = []
    for entry in entries:
        try:
            _check_entry(entry)
            sound.append(entry)
        except (InvalidParams, TooLarge) as error:
            message = f"An entry is not in the Pack. {error}"
            draft.problems.append(
                Problem(kind=Damaged.kind, message=message, tier="runtime", id=entry.id)
            )
    return sound


def _not_removed(
    db: sqlite3.Connection, arriving: dict[str, Entry], *, replacing: bool
) -> dict[str, Entry]:
    """Both sides may have written one text, so a removal here also covers any older entry of it."""
    removals = carried_history.removals(db)
    removed_at: dict[tuple[Target, str], str] = {}
    for subject in () if replacing else removals.deliberate:
        origin, step = steps_of(db, "runtime", subject)[-1]
        if entry := entry_in(step.before):
            text = entry.target, entry.content
            removed_at[text] = max(origin.at, removed_at.get(text, ""))
    return {
        key: entry
        for key, entry in arriving.items()
        if not removals.keeps_out(key, replacing=replacing)
        and not removals.keeps_out(_as_fact(entry).id, replacing=replacing)
        and removed_at.get((entry.target, entry.content), "") <= entry.updated_at
    }


def _merging(wordings: _Wordings, held: dict[str, Entry], wanted: dict[str, Entry]) -> list[Move]:
    texts = {(entry.target, entry.content) for entry in held.values() if in_use(entry)}
    archived = {_scoped_text(entry) for entry in held.values() if not in_use(entry)}
    # dsh-mnemon keeps no journal. Its rewording shows only by the creation time that it retains.
    reworded = {
        (entry.target, entry.created_at): entry.updated_at
        for entry in held.values()
        if entry.id not in wanted and entry.updated_at != entry.created_at
    }
    only_here = {key: entry for key, entry in held.items() if key not in wanted}
    moves = []
    for entry in wanted.values():
        is_here = (entry.target, entry.content) in texts or _scoped_text(entry) in archived
        is_outdated = reworded.get((entry.target, entry.created_at), "") > entry.updated_at
        if not (entry.id in held or is_here or is_outdated):
            others = only_here.values() if entry.updated_at != entry.created_at else ()
            replaced = [old for old in others if _rewords(entry, old, wordings)]
            moves += [Move("replaced", only_here.pop(old.id), None) for old in replaced]
            moves.append(Move(IMPORTED, None, entry))
            if in_use(entry):
                texts.add((entry.target, entry.content))
        elif in_use(entry) and in_use(ours := held.get(entry.id)) and _is_later(entry, ours):
            moves.append(Move(IMPORTED, ours, entry))
    return moves


def _is_later(theirs: Entry, ours: Entry | None) -> bool:
    return ours is not None and theirs.updated_at > ours.updated_at


def _rewords(theirs: Entry, ours: Entry, wordings: _Wordings) -> bool:
    """Without history, only a shared creation time tells. One in whole seconds was given by an
    import, and unrelated entries may have it too."""
    if theirs.id in wordings:
        return ours.id in wordings[theirs.id] and _is_later(theirs, ours)
    return (
        (theirs.target, theirs.created_at) == (ours.target, ours.created_at)
        and ours.created_at == ours.updated_at < theirs.updated_at
        and not ours.created_at.endswith(".000Z")
    )


def _earlier_wordings(packed: RuntimeStore) -> _Wordings:
    return {
        entry.id: earlier
        for ledger in packed.in_root.values()
        for entry in (*ledger.entries(), *ledger.archived().values())
        if entry.updated_at != entry.created_at
        and (earlier := set(erasure.with_earlier_wordings(ledger, [entry.id])) - {entry.id})
    }


def _as_fact(entry: Entry) -> Entry:
    """The local archive belongs to the `memory` target, whose journal alone may change it."""
    fields = {"target": "memory", "id": entry_id("memory", entry.content, entry.created_at)}
    return entry.model_copy(update=fields)


def _scoped_text(entry: Entry) -> tuple[str, ...]:
    return entry.content, *(entry.branches or ())


def _replacing(
    intake: IncomingPack, held: dict[str, Entry], wanted: dict[str, Entry]
) -> list[Move]:
    """A Pack that cannot carry the local archive leaves it alone."""
    moves = [
        Move(DROPPED, entry, None)
        for entry in held.values()
        if entry.id not in wanted and (intake.complete or in_use(entry))
    ]
    for entry in wanted.values():
        before = held.get(entry.id)
        if before is None or (before != entry and (in_use(before) or in_use(entry))):
            moves.append(Move(IMPORTED, before, entry))
    return moves


def _carry_history(packed: TargetEntries, ledger: TargetEntries) -> None:
    """Only of entries that are new here, so that nothing erased here comes back as history."""
    with packed.journal.reading() as source:
        if source:
            with ledger.journal.writing() as db:
                known = carried_history.subjects(db) | ledger.file.read().by_id.keys()
                carried_history.copy_steps(source, db, carried_history.subjects(source) - known)
