"""How Runtime memory takes in entries, from a Pack or a sync.

An entry's id follows from its text, so a new wording is another entry. The versions of one entry
are its pins and ranks, and are named by the times of those changes.
"""

from collections.abc import Collection, Mapping

from mnemon_protocol.runtime import Entry, Target
from mnemon_server.merge.policies import ERASED, Policy, decide, versions
from mnemon_server.merge.records import PortableRecord
from mnemon_server.sources.runtime.edits import Move, in_use
from mnemon_server.sources.runtime.entries import entry_id
from mnemon_server.sources.runtime.target_store import TargetStore, entry_in
from mnemon_server.storage import carried_history
from mnemon_server.storage.journal import steps_of

Wordings = Mapping[str, Collection[str]]
"""For each entry's id, the ids of the wordings that it replaced."""


class EntryReceiver:
    """Plans the moves for arriving entries. The caller commits them with the lock held."""

    def __init__(self, stores: Mapping[Target, TargetStore], policy: Policy) -> None:
        self._policy, memory = policy, stores["memory"]
        self.held: dict[str, Entry] = {**memory.archived(), **memory.file.read().by_id}
        self._erased: set[str] = set()
        self._removed: set[str] = set()
        self._removed_at: dict[tuple[Target, str], str] = {}
        for store in stores.values():
            self._read_removals(store)

    def plan(self, arriving: Mapping[str, Entry], wordings: Wordings) -> list[Move]:
        only_here = {key: entry for key, entry in self.held.items() if key not in arriving}
        # dsh-mnemon keeps no journal. Its rewording shows only by the creation time that it keeps.
        reworded_at = {
            (entry.target, entry.created_at): entry.updated_at
            for entry in only_here.values()
            if entry.updated_at != entry.created_at
        }
        texts = set(map(_text_of, self.held.values())) if self._policy.joins_texts else set()
        moves = []
        for entry in arriving.values():
            ours = self.held.get(entry.id)
            if ours == entry or (ours and not (in_use(ours) or in_use(entry))):
                continue
            if ours is None and texts & {(entry.target, entry.content), _scoped_text(entry)}:
                continue
            theirs = versions(entry.updated_at, [ours.updated_at] if ours else ())
            if decide(self._versions(entry, ours, reworded_at), theirs, self._policy) == "keep":
                continue
            if ours is None and self._policy.joins_texts:
                others = only_here.values() if entry.updated_at != entry.created_at else ()
                replaced = [old for old in others if _rewords(entry, old, wordings)]
                moves += [Move("replaced", only_here.pop(old.id), None) for old in replaced]
                texts.update([_text_of(entry)] if in_use(entry) else ())
            moves.append(Move(self._policy.action, ours, entry))
        return moves

    def _versions(
        self, theirs: Entry, ours: Entry | None, reworded_at: Mapping[tuple[Target, str], str]
    ) -> PortableRecord:
        """Our side of the comparison.

        Their version is in its past if something later happened here.
        """
        ids, at = {theirs.id, as_fact(theirs).id}, theirs.updated_at
        if ids & self._erased:
            return ERASED
        # Both sides may have written one text, so a removal also covers any older entry of it.
        removed_at = self._removed_at.get((theirs.target, theirs.content), "")
        is_past = bool(ids & self._removed) or removed_at > at
        if ours:
            is_past = is_past or ours.updated_at > at or in_use(ours) != in_use(theirs)
        else:
            is_past = is_past or reworded_at.get((theirs.target, theirs.created_at), "") > at
        return versions(ours.updated_at if ours else None, [at] if is_past else ())

    def _read_removals(self, store: TargetStore) -> None:
        with store.journal.reading() as db:
            removals = carried_history.removals(db)
            steps = [steps_of(db, "runtime", key)[-1] for key in removals.deliberate] if db else []
        self._erased |= removals.erased
        self._removed |= removals.deliberate
        for origin, step in steps:
            if entry := entry_in(step.before):
                text = entry.target, entry.content
                self._removed_at[text] = max(origin.at, self._removed_at.get(text, ""))


def as_fact(entry: Entry) -> Entry:
    """The entry under the `memory` target, whose journal alone may change the local archive."""
    fields = {"target": "memory", "id": entry_id("memory", entry.content, entry.created_at)}
    return entry.model_copy(update=fields)


def _text_of(entry: Entry) -> tuple[str, ...]:
    return (entry.target, entry.content) if in_use(entry) else _scoped_text(entry)


def _scoped_text(entry: Entry) -> tuple[str, ...]:
    """An archived entry's identity: the archive holds a text once for each set of branches."""
    return "archived", entry.content, *(entry.branches or ())


def _rewords(theirs: Entry, ours: Entry, wordings: Wordings) -> bool:
    """Whether `theirs` is a rewording of `ours`.

    Without history, only a shared creation time shows it. A time in whole seconds does not count:
    it came from an import, and unrelated entries may share it.
    """
    if theirs.id in wordings:
        return ours.id in wordings[theirs.id] and theirs.updated_at > ours.updated_at
    return (
        (theirs.target, theirs.created_at) == (ours.target, ours.created_at)
        and ours.created_at == ours.updated_at < theirs.updated_at
        and not ours.created_at.endswith(".000Z")
    )
