"""Runtime memory in a Pack: the entries, the local archive and their history."""

import json
from collections.abc import Iterable, Sequence
from contextlib import closing, nullcontext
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
    from_archive_record,
    from_record,
    used_bytes,
)
from mnemon_server.sources.runtime.entry_file import EntryFile, EntryFileContents
from mnemon_server.sources.runtime.receiver import EntryReceiver, Wordings, as_fact
from mnemon_server.sources.runtime.store import RuntimeStore
from mnemon_server.sources.runtime.target_store import TargetStore, entry_in
from mnemon_server.storage import carried_history
from mnemon_server.storage.carried_history import DROPPED
from mnemon_server.storage.database import files_if_damaged
from mnemon_server.storage.dsh_text import one_line
from mnemon_server.storage.files import make_folder
from mnemon_server.storage.root import Root

E = TypeVar("E", bound=Entry)

_DSH_LIMITS: dict[Target, int] = {"user": 4_096, "memory": 10_240}
_LONGEST_LINE = 16 * MAX_ENTRY_BYTES


class RuntimePacking:
    """Implements `Packing`. The caller moves out any `memory` entries that no longer fit."""

    def __init__(self, environment: Environment, runtime: RuntimeStore) -> None:
        self._environment = environment
        self._stores = runtime.in_root
        self._memory = runtime.in_root["memory"]

    def export(self, draft: Draft) -> int:
        for store in self._stores.values():
            with store.locked() if self._environment.writable else nullcontext():
                lost = health.of_missing_files(store, thorough=True)
                draft.problems += [each for each in lost if each not in draft.problems]
                if draft.complete and store.journal.has_history():
                    path = store.journal.path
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
        with closing(self._runtime_of(packed)) as runtime:
            for store in runtime.in_root.values():
                with store.journal.reading() as db:
                    for state in carried_history.checked_states(db, "runtime") if db else ():
                        entry_in(state)
            return len(runtime.list_entries().entries)

    def damaged(self) -> list[Path]:
        file = self._memory.file
        paths = [p for each in self._stores.values() for p in files_if_damaged(each.journal.path)]
        if isinstance(file.peek().damage, Damaged):
            paths += [file.path, *file.path.parent.glob("*.md")]
        return paths

    def take_in(self, incoming: IncomingPack) -> None:
        with closing(self._runtime_of(incoming.root)) as packed:
            arriving = [
                *packed.list_entries().entries,
                *map(as_fact, packed.in_root["memory"].archived().values()),
            ]
            wordings = _earlier_wordings(packed)
            if incoming.dry_run:
                self._plan(arriving, wordings, incoming)
                return
            with self._stores["user"].locked(), self._memory.locked():
                moves = self._plan(arriving, wordings, incoming)
                # In a merge, arriving entries are placed among ours by their times, as by an undo.
                is_whole = incoming.replacing or not self._memory.file.read().entries
                order = [entry.id for entry in arriving if is_whole]
                for target, store in self._stores.items():
                    _carry_history(packed.in_root[target], store)
                    if mine := [move for move in moves if move.entry.target == target]:
                        store.commit(mine, incoming.operation, last=order)
                theirs = packed.in_root["memory"].file.read()
                self._memory.adopt_unknown_fields(theirs.unknown_fields)

    def erase(self, texts: Sequence[str], operation: Operation) -> bool:
        contents, found = {one_line(text) for text in texts}, False
        for store in self._stores.values():
            with store.locked():
                found |= erasure.erase(store, contents, operation, in_use=True)
        return found

    def _plan(
        self, arriving: Sequence[Entry], wordings: Wordings, incoming: IncomingPack
    ) -> list[Move]:
        receiver = EntryReceiver(self._stores, incoming.policy)

        def plan(wanted: dict[str, Entry]) -> list[Move]:
            # A Pack that cannot carry the local archive leaves it alone.
            dropped = [
                Move(DROPPED, entry, None)
                for entry in (receiver.held.values() if incoming.replacing else ())
                if entry.id not in wanted and (incoming.complete or in_use(entry))
            ]
            return dropped + receiver.plan(wanted, wordings)

        wanted = {entry.id: entry for entry in arriving}
        moves = plan(self._within_user_limit(wanted, plan(wanted), incoming))
        for move in moves:
            outcome: Outcome = "updated" if move.before else "added"
            incoming.counts[outcome if move.after else "removed"]["entries"] += 1
        incoming.counts["skipped"]["entries"] += len(arriving) - sum(bool(m.after) for m in moves)
        incoming.screen([move.after.content for move in moves if move.after])
        if incoming.dry_run:
            after = edits.applied(self._memory.file.read().entries, moves)
            after = [entry for entry in after if entry.target == "memory"]
            excess = edits.least_needed(after, used_bytes(after) - self._memory.limit)
            incoming.archived += [entry.content for entry in excess]
        if self._environment.user_root is not self._environment.root and any(
            move.entry.target == "user" for move in moves
        ):
            message = "The Pack's `user` entries stay hidden while runtimeUserScope is `global`."
            incoming.operation.problems.append(
                Problem(kind="hidden", message=message, tier="runtime")
            )
        return moves

    def _within_user_limit(
        self, wanted: dict[str, Entry], moves: list[Move], incoming: IncomingPack
    ) -> dict[str, Entry]:
        """Send the Pack's `user` entries that do not fit to the local archive, never to a space."""
        store = self._stores["user"]
        mine = [move for move in moves if move.entry.target == "user"]
        new = [move.entry for move in mine if move.after and not move.before]
        excess = used_bytes(edits.applied(store.entries(), mine)) - store.limit
        left_out = {entry.id: entry for entry in edits.least_needed(new, excess)}
        if left_out:
            incoming.archived += [entry.content for entry in left_out.values()]
            message = f"USER.md is full, so the local archive takes {len(left_out)} of its entries."
            problem = Problem(kind=Capacity.kind, message=message, tier="runtime")
            incoming.operation.problems.append(problem)
        placed = (
            as_fact(self._memory.as_archived(entry)) if key in left_out else entry
            for key, entry in wanted.items()
        )
        return {entry.id: entry for entry in placed}

    def _runtime_of(self, packed: Root) -> RuntimeStore:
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
                store.journal.has_history() for store in self._stores.values()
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
    """Leave out invalid hand-edited entries, for which an import would refuse the whole Pack."""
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


def _earlier_wordings(packed: RuntimeStore) -> Wordings:
    return {
        entry.id: earlier
        for store in packed.in_root.values()
        for entry in (*store.entries(), *store.archived().values())
        if entry.updated_at != entry.created_at
        and (earlier := set(erasure.with_earlier_wordings(store, [entry.id])) - {entry.id})
    }


def _carry_history(packed: TargetStore, store: TargetStore) -> None:
    """Copy the history of new entries only, so that nothing erased here comes back as history."""
    with packed.journal.reading() as source:
        if source:
            with store.journal.writing() as db:
                known = carried_history.subjects(db) | store.file.read().by_id.keys()
                carried_history.copy_steps(source, db, carried_history.subjects(source) - known)
