"""Making room in the user profile by merging entries. History keeps what they said."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from mnemon_protocol.errors import RevisionConflict
from mnemon_protocol.runtime import AddEntryParams, Entry, ReplaceEntryParams, RuntimeResult
from mnemon_server.contracts.operations import Operation
from mnemon_server.sources.runtime import edits
from mnemon_server.sources.runtime.edits import Move
from mnemon_server.sources.runtime.entries import DELIMITER_BYTES, size_of
from mnemon_server.sources.runtime.store import RuntimeStore
from mnemon_server.storage.dsh_text import one_line

_FILL = 0.7
"""The share of the limit that a merge may fill, so that the next entry needs no merge."""


class EntryMerge(NamedTuple):
    content: str
    sources: Sequence[Entry]


class Plan:
    """A merge of profile entries, prepared without a lock and checked again under it."""

    def __init__(self, store: RuntimeStore, pending: AddEntryParams) -> None:
        self._store, self._entries = store, store.profile.entries()
        replaced = None
        if isinstance(pending, ReplaceEntryParams):
            replaced = edits.named(self._entries, pending)
            pending = pending.model_copy(update={"id": replaced.id, "old_text": None})
        self._pending = pending
        others = [entry for entry in self._entries if entry is not replaced]
        self.entries = [entry for entry in others if not entry.pinned]
        """The entries that may be merged."""
        self.taken = {one_line(pending.content), *(entry.content for entry in self._entries)}
        room = int(_FILL * store.profile.limit) - size_of(one_line(pending.content))
        pinned = sum(size_of(entry.content) + DELIMITER_BYTES for entry in others if entry.pinned)
        self.budget = room - pinned - DELIMITER_BYTES
        """How many bytes `entries` may take after the merge."""

    def commit(self, merges: Sequence[EntryMerge], operation: Operation) -> RuntimeResult:
        """The merges and the pending change land together, or not at all."""
        profile, pending = self._store.profile, self._pending
        with profile.locked():
            if (entries := profile.entries()) != self._entries:
                raise RevisionConflict("The profile changed meanwhile. Try again.")
            moves: list[Move] = []
            for merge in merges:
                # Rewriting several entries to one text makes them one, of their highest importance.
                for source in (each for each in merge.sources if each.content != merge.content):
                    rewrite = ReplaceEntryParams(
                        target="user", old_text=source.content, content=merge.content
                    )
                    step = edits.replace(entries, rewrite).moves
                    entries = edits.applied(entries, step)
                    moves += step
            if isinstance(pending, ReplaceEntryParams):
                edit = edits.replace(entries, pending)
            else:
                edit = edits.add(entries, (), pending)
            return self._store.commit(replace(edit, moves=[*moves, *edit.moves]), operation)
