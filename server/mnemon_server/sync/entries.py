"""Runtime entries as portable values."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path, PureWindowsPath

from mnemon_protocol.base import Problem, Tier
from mnemon_protocol.runtime import Entry, Target
from mnemon_protocol.spaces import NATIVE
from mnemon_server.contracts.ledger import Ledger
from mnemon_server.contracts.operations import Operation
from mnemon_server.merge.policies import SYNC
from mnemon_server.merge.records import Value, gone
from mnemon_server.sources.runtime import erasure
from mnemon_server.sources.runtime.archived_memories import as_remembered
from mnemon_server.sources.runtime.edits import Move, in_use
from mnemon_server.sources.runtime.entries import TARGETS, from_record, stored_form, to_record
from mnemon_server.sources.runtime.receiver import EntryReceiver
from mnemon_server.sources.spaces.records.transaction import is_current
from mnemon_server.sync.adapters import Local, NoValue, with_log
from mnemon_server.sync.resolving import resolve
from mnemon_server.sync.state import SyncState
from mnemon_server.tiers import overflow
from mnemon_server.tiers.tiers import Tiers

_LAST_STEPS = """SELECT subject, action, after IS NULL, erased, max(seq)
    FROM mnemon_server_changes GROUP BY subject"""
_OVERFLOWED = "moved"


class EntriesAdapter:
    """Implements `TierAdapter`."""

    tier: Tier = "runtime"

    def __init__(self, tiers: Tiers, state: SyncState) -> None:
        self._tiers, self._state, self._root = tiers, state, tiers.root
        self._has_written = False

    def files(self) -> Iterable[Path]:
        yield from self._root.runtime.rglob("*.json*")
        yield from self._root.state.glob("runtime-*.db*")
        for database in self._root.data.glob("*/mnemon.db"):  # overflowed entries are there
            yield from with_log(database)

    @contextmanager
    def locked(self) -> Iterator[None]:
        user, memory = (self._tiers.runtime.in_root[target] for target in TARGETS)
        with user.locked(), memory.locked():
            yield

    def changed(self, problems: list[Problem]) -> Iterator[Sequence[str]]:
        if keys := sorted({*self._held(), *self._last_steps(), *self._state.keys("entry/")}):
            yield keys

    def read(self, keys: Sequence[str]) -> dict[str, Local]:
        held, steps = self._held(), self._last_steps()
        found: dict[str, Local] = {key: _value(held[key]) for key in keys if key in held}
        vanished = []
        for key in (key for key in keys if key not in held):
            action, is_out, is_erased = steps.get(key, ("", False, False))
            if is_erased:
                found[key] = NoValue.ERASED
            elif is_out and action != _OVERFLOWED:
                found[key] = gone("deleted")
            else:
                vanished.append(key)
        return found | self._classify_missing(vanished, held, steps)

    def is_all_portable(self) -> bool:
        is_readable = not self._tiers.runtime.in_root["memory"].file.read().unreadable
        return is_readable and self._held().keys() <= set(self._state.keys("entry/"))

    def write(self, values: Mapping[str, Value], operation: Operation) -> Iterable[str]:
        self._has_written, ledgers = True, self._tiers.runtime.in_root
        receiver = EntryReceiver(ledgers, SYNC)
        for target, ledger in ledgers.items():
            prefix, moves, arriving = f"entry/{target}/", [], {}
            for key in (key for key in values if key.startswith(prefix)):
                held = receiver.held.get(entry_id := key.removeprefix(prefix))
                if "gone" not in values[key]:
                    arriving[entry_id] = _entry(target, values[key], held)
                elif held:
                    moves.append(Move("removed", held, None))
            if moves := moves + receiver.plan(arriving, wordings={}):
                ledger.commit(moves, operation)
        return ()

    def erase(self, key: str, operation: Operation) -> None:
        _, target, entry_id = key.split("/")
        ledger = self._tiers.runtime.in_root["user" if target == "user" else "memory"]
        with ledger.locked():
            held = ledger.find(entry_id)
            entry = held or erasure.with_earlier_wordings(ledger, [entry_id]).get(entry_id)
            if entry is None:
                return
            operation.begin_erasing([entry.content])
            erasure.erase(ledger, {entry.content}, operation, in_use=held is not None)
        # Copies that an overflow left in a space would carry the text back to every machine.
        for copy in self._tiers.spaces.copies_of(as_remembered(entry)):
            self._tiers.spaces.forget(copy, operation)

    def finish_writes(self, operation: Operation) -> None:
        if not self._has_written:
            return
        with self.locked():
            for ledger in self._tiers.runtime.in_root.values():
                by_text = defaultdict(list)
                for entry in ledger.entries():
                    by_text[entry.content].append(entry)
                if moves := [move for twins in by_text.values() for move in _joined(twins)]:
                    ledger.commit(moves, operation)
        overflow.shed_excess(self._tiers, operation)

    def _held(self) -> dict[str, Entry]:
        ledgers = self._tiers.runtime.in_root.values()
        held = (e for each in ledgers for e in (*each.archived().values(), *each.entries()))
        return {f"entry/{entry.target}/{entry.id}": entry for entry in held}

    def _last_steps(self) -> dict[str, tuple[str, bool, bool]]:
        steps = {}
        for target, ledger in self._tiers.runtime.in_root.items():
            with ledger.journal.reading() as db:
                for subject, action, is_out, is_erased, _ in db.execute(_LAST_STEPS) if db else ():
                    steps[f"entry/{target}/{subject}"] = action, is_out, is_erased
        return steps

    def _classify_missing(
        self,
        keys: Sequence[str],
        held: Mapping[str, Entry],
        steps: Mapping[str, tuple[str, bool, bool]],
    ) -> dict[str, Local]:
        """Tells whether each entry missing from the file overflowed, was removed or was lost."""
        found: dict[str, Local] = dict.fromkeys(keys, NoValue.ABSENT)
        texts = {
            key: head.value["content"]
            for key, (record, seen) in self._state.rows(keys).items()
            if seen and record.is_live and (head := record.head)
        }
        if not texts:
            return found
        file = self._tiers.runtime.in_root["memory"].file
        in_spaces = self._in_spaces([*texts.values()])
        # If no known entry is left, the file was lost or recreated rather than edited.
        kept = self._state.rows(key for key, entry in held.items() if in_use(entry))
        was_edited = any(row.seen for row in kept.values()) or (
            file.path.exists() and len(texts) == 1
        )
        for key, text in texts.items():
            has_overflowed = key in steps and steps[key][0] == _OVERFLOWED
            if in_spaces.get(text, has_overflowed) or file.read().unreadable:
                found[key] = NoValue.LOCAL_ONLY
            elif has_overflowed or was_edited:
                found[key] = gone("deleted")
        return found

    def _in_spaces(self, texts: Sequence[str]) -> dict[str, bool]:
        """For each text that a memory has, whether any such memory is current."""
        directory, found = self._tiers.spaces.directory, dict[str, bool]()
        native = [row for row in directory.rows().values() if row.provider_id == NATIVE]
        for _, ledger in directory.each_able(Ledger, native):
            with ledger.reading() as reader:
                for record in reader.holding(texts):
                    found[record.content] = found.get(record.content, False) or is_current(record)
        return found


def _value(entry: Entry) -> Value:
    files = [name for name in entry.imported_from or () if _is_shared(name)]
    return ({"importedFrom": files} if files else {}) | {
        "content": entry.content,
        "createdAt": entry.created_at,
        "updatedAt": entry.updated_at,
        "importance": entry.importance,
        "branches": list(entry.branches or ()),
        "pinned": bool(entry.pinned),
    }


def _is_shared(name: str) -> bool:
    """Whether the name means one file on every machine, as that of a committed file does."""
    is_outside = name.startswith("~/") or PureWindowsPath(name).anchor
    return not (is_outside or name.lower().endswith((".local.md", ".override.md")))


def _entry(target: Target, value: Value, held: Entry | None) -> Entry:
    """Builds the entry, keeping those fields of `held` that are not synced."""
    if held and _value(held) == value:
        return held
    local_files = [name for name in (held and held.imported_from) or () if not _is_shared(name)]
    record = {k: v for k, v in (to_record(held) if held else {}).items() if k != "pinned"} | {
        "content": stored_form(value["content"]),
        "created_at": value["createdAt"],
        "updated_at": value["updatedAt"],
        "target": target,
        "importance": value["importance"],
        "branches": value["branches"],
        "imported_from": [*value.get("importedFrom", ()), *local_files],
    }
    return from_record(record | {"pinned": True} if value["pinned"] else record)


def _joined(twins: Sequence[Entry]) -> list[Move]:
    """Merges equal entries. Every machine keeps the newest, as an older one may have overflowed."""
    by_id = {entry.id: entry for entry in twins}
    kept, *others = sorted(by_id.values(), key=lambda e: (e.created_at, e.id), reverse=True)
    if not others:
        return []
    value = resolve("entry", [_value(entry) for entry in (kept, *others)], None).value
    moves = [Move("removed", each, None) for each in others]
    joined = _entry(kept.target, value, kept)
    return moves if joined is kept else [Move("updated", kept, joined), *moves]
