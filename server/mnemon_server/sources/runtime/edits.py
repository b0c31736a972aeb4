"""What a request would do to the entries of one target. Nothing here touches a file."""

import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from mnemon_protocol.base import Problem
from mnemon_protocol.errors import Ambiguous, Capacity, Conflict, NotFound, RevisionConflict
from mnemon_protocol.runtime import (
    MAX_BRANCHES,
    AddEntryParams,
    Entry,
    EntryAction,
    EntryParams,
    PinEntryParams,
    RemoveEntryParams,
    ReplaceEntryParams,
    Target,
)
from mnemon_server.sources.runtime.entries import (
    DELIMITER_BYTES,
    IMPORTANCES,
    ArchivedEntry,
    checked_branches,
    checked_content,
    from_record,
    revised,
    size_of,
    stored_form,
    to_record,
    unknown_fields_of,
    used_bytes,
)
from mnemon_server.sources.runtime.precedence import priorities
from mnemon_server.storage.clock import timestamp
from mnemon_server.storage.dsh_text import one_line

_ENTRIES_SHOWN = 10


class Move(NamedTuple):
    """One entry going from one state to another: absent, in use, or in the local archive."""

    action: str
    before: Entry | None
    after: Entry | None

    @property
    def entry(self) -> Entry:
        entry = self.after or self.before
        assert entry is not None
        return entry


@dataclass(frozen=True)
class Edit:
    action: EntryAction
    entry: Entry
    moves: Sequence[Move]
    problems: Sequence[Problem] = ()
    displaced: Sequence[Entry] = ()
    """The entries that must move out for this one to fit."""


def in_use(entry: Entry | None) -> bool:
    return entry is not None and not isinstance(entry, ArchivedEntry)


def add(entries: Sequence[Entry], archived: Iterable[Entry], params: AddEntryParams) -> Edit:
    content = checked_content(params.content)
    branches = checked_branches(params.target, params.branches or ())
    if same := next((entry for entry in entries if entry.content == content), None):
        asked = branches, params.importance or same.importance, params.pinned or same.pinned
        if (same.branches, same.importance, same.pinned) == asked:
            return Edit("skipped", same, ())
        message = (
            "The entry exists with other branches, importance or pinning. Replace it to change "
            "those."
        )
        problem = Problem(kind=Conflict.kind, message=message, tier="runtime", id=same.id)
        return Edit("skipped", same, (), [problem])
    now = params.created_at or _distinct_time(entries)
    # A copy left in the archive would outlive a later correction of the entry.
    copies = [old for old in archived if old.content == content and old.branches == branches]
    record = (unknown_fields_of(copies[-1]) if copies else {}) | {
        "content": stored_form(content),
        "created_at": now,
        "updated_at": now,
        "target": params.target,
        "importance": params.importance or "normal",
        "branches": branches,
        "imported_from": params.imported_from,
    }
    entry = from_record(record | {"pinned": True} if params.pinned else record)
    moves = [Move("added", None, entry), *(Move("unarchived", old, None) for old in copies)]
    return Edit("added", entry, moves)


def _distinct_time(entries: Sequence[Entry]) -> str:
    """A creation time that differs from the last entry's, since undo restores order by time."""
    if entries and entries[-1].created_at == timestamp():
        time.sleep(0.001)
    return timestamp()


def replace(entries: Sequence[Entry], params: ReplaceEntryParams) -> Edit:
    content = checked_content(params.content)
    given_branches = checked_branches(params.target, params.branches or ())
    old = named(entries, params)
    new = revised(
        old,
        content=stored_form(content),
        importance=params.importance or old.importance,
        branches=old.branches if params.branches is None else given_branches,
        updated_at=timestamp(),
        # A reworded entry no longer comes from the file, whose next import must not retire it.
        imported_from=params.imported_from or (content == old.content and old.imported_from),
        **_pinning(old, params.pinned),
    )
    if new.id == old.id:
        return Edit("replaced", new, [Move("updated", old, new)])
    twin = next((entry for entry in entries if entry.content == content), None)
    if twin is None:
        return Edit("replaced", new, [Move("replaced", old, None), Move("added", None, new)])
    merged = _merged(twin, new)
    moves = [Move("replaced", old, None), Move("updated", twin, merged)]
    return Edit("replaced", merged, moves, [_merge_notice(merged)])


def _merged(twin: Entry, new: Entry) -> Entry:
    """Two entries of one text could never be told apart again, so they become one.

    The request did not name `twin`, so it must not narrow or demote it.
    """
    return revised(
        from_record(unknown_fields_of(new) | to_record(twin)),
        importance=min(twin.importance, new.importance, key=IMPORTANCES.index),
        branches=_branches_of_all([twin, new]),
        updated_at=new.updated_at,
        imported_from=new.imported_from,
        **_pinning(twin, new.pinned),
    )


def _merge_notice(entry: Entry) -> Problem:
    scope = ", ".join(entry.branches) if entry.branches else "every branch"
    message = (
        "Another entry had that text, so the two are now one, with the higher importance "
        f"({entry.importance}) and the wider scope ({scope})."
    )
    return Problem(kind="merged", message=message, tier="runtime", id=entry.id)


def _pinning(entry: Entry, pinned: bool | None) -> dict[str, Any]:
    """The `pinned` field, only if it changes, so other records stay as dsh-mnemon writes them."""
    return {} if pinned in (None, bool(entry.pinned)) else {"pinned": pinned}


def _branches_of_all(entries: Sequence[Entry]) -> list[str] | None:
    if not all(entry.branches for entry in entries):
        return None
    branches = dict.fromkeys(branch for entry in entries for branch in entry.branches or ())
    return list(branches) if len(branches) <= MAX_BRANCHES else None


def pin(entries: Sequence[Entry], params: PinEntryParams) -> Edit:
    old = named(entries, params)
    if bool(old.pinned) == params.pinned:
        return Edit("skipped", old, ())
    action: EntryAction = "pinned" if params.pinned else "unpinned"
    # dsh-mnemon's sync lets the later `updated_at` decide whether an entry is pinned.
    new = revised(old, pinned=params.pinned, updated_at=timestamp())
    return Edit(action, new, [Move(action, old, new)])


def remove(entries: Sequence[Entry], params: EntryParams) -> Edit:
    old = named(entries, params)
    return Edit("removed", old, [Move("removed", old, None)])


def named(entries: Sequence[Entry], params: EntryParams) -> Entry:
    """The one entry that a request means, at the version that it gives."""
    found = candidates(entries, params)
    if params.version and not found:
        raise changed_since(params)
    if not found:
        raise not_found(params)
    if len(found) > 1:
        texts = [entry.content for entry in found[:_ENTRIES_SHOWN]]
        raise Ambiguous(
            f"oldText is part of {len(found)} entries: {_quoted(texts)}. Give more of the text.",
            matches=texts,
        )
    if params.version not in (None, found[0].version):
        raise changed_since(params)
    return found[0]


def candidates(entries: Iterable[Entry], params: EntryParams) -> list[Entry]:
    """The entries that a request may mean. An erasure is final, so it needs the whole text."""
    if params.old_text is None:
        return [entry for entry in entries if entry.id == params.id][-1:]
    found = matches(entries, params.old_text)
    if _erases(params):
        return [entry for entry in found if entry.content == one_line(params.old_text)]
    return found


def _erases(params: EntryParams) -> bool:
    return isinstance(params, RemoveEntryParams) and params.erase


def matches(entries: Iterable[Entry], old_text: str) -> list[Entry]:
    """One entry for each matching text. A whole text wins over those that merely contain it."""
    text = one_line(old_text)
    by_text = {entry.content: entry for entry in entries if text and text in entry.content}
    return [by_text[text]] if text in by_text else list(by_text.values())


def not_found(params: EntryParams) -> NotFound:
    if params.id:
        cause = f"No `{params.target}` entry has the id {params.id}."
    elif _erases(params):
        cause = "No entry of that target is exactly oldText. Erasing needs an id or a whole text."
    else:
        cause = "No entry of that target contains oldText."
    return NotFound(f"{cause} runtime.list shows them; one that overflowed is found by recall.")


def changed_since(params: EntryParams) -> RevisionConflict:
    return RevisionConflict(
        "The entry was changed or removed after it was read, so nothing was done. Read it again.",
        id=params.id,
        expected=params.version,
    )


def applied(entries: Sequence[Entry], moves: Sequence[Move]) -> list[Entry]:
    """The entries after the moves.

    A new entry goes last, a rewritten one keeps its place, and a restored one is placed by its
    time.
    """
    leaving = {move.entry.id for move in moves if in_use(move.before)}
    arriving = {move.entry.id: move for move in moves if in_use(move.after)}
    heirs = {move.entry.created_at: move.entry.id for move in arriving.values() if not move.before}
    result = []
    for entry in entries:
        if entry.id not in leaving:
            result.append(entry)
        elif move := arriving.pop(entry.id, None) or arriving.pop(
            heirs.get(entry.created_at, ""), None
        ):
            result.append(move.entry)
    for move in arriving.values():
        later = (at for at, entry in enumerate(result) if _times(entry) > _times(move.entry))
        position = len(result) if move.action == "added" else next(later, len(result))
        result.insert(position, move.entry)
    return result


def _times(entry: Entry) -> tuple[str, str]:
    """A sort key.

    Two wordings of one entry, which a merge can bring together, share `created_at`.
    """
    return entry.created_at, entry.updated_at


def grows_past(before: Sequence[Entry], after: Sequence[Entry], limit: int) -> bool:
    """Whether a change grows past the limit. Shrinking is allowed even while over it."""
    return used_bytes(after) > max(limit, used_bytes(before))


def displaced_by(edit: Edit, entries: Sequence[Entry], limit: int, make_room: bool) -> list[Entry]:
    after = applied(entries, edit.moves)
    if not grows_past(entries, after, limit):
        return []
    if not make_room or edit.entry.target == "user" or size_of(edit.entry.content) > limit:
        raise no_room(edit.entry.target, entries, after, limit)
    others = [entry for entry in after if entry.id != edit.entry.id]
    displaced = least_needed(others, used_bytes(after) - limit)
    gone = {entry.id for entry in displaced}
    if grows_past(entries, [entry for entry in after if entry.id not in gone], limit):
        raise no_room(edit.entry.target, entries, after, limit)
    return displaced


def least_needed(entries: Sequence[Entry], excess: int) -> list[Entry]:
    """The entries to move out to free `excess` bytes: lowest priority first, then oldest change.

    Pinned entries stay, even if the others free too little.
    """
    chosen, priority = [], priorities(entries)
    for entry in sorted(entries, key=lambda entry: (priority[entry.id], entry.updated_at)):
        if excess > 0 and not entry.pinned:
            chosen.append(entry)
            excess -= size_of(entry.content) + DELIMITER_BYTES
    return chosen


def no_room(
    target: Target, before: Sequence[Entry], after: Sequence[Entry], limit: int
) -> Capacity:
    used, projected = used_bytes(before), used_bytes(after)
    longest = sorted((entry.content for entry in before), key=size_of, reverse=True)
    longest = longest[:_ENTRIES_SHOWN]
    advice = f", or shorten or remove entries such as {_quoted(longest[:3])}" if longest else ""
    if target == "memory" and any(entry.pinned for entry in before):
        advice += ". Pinned entries do not move out to make room"
    return Capacity(
        f"{target.upper()}.md holds {used} of {limit} bytes and would need {projected}, so nothing "
        f"was changed. Use a shorter text{advice}.",
        target=target,
        used=used,
        projected=projected,
        limit=limit,
        usage={"used": used, "limit": limit},
        entries=longest,
    )


def _quoted(texts: Sequence[str]) -> str:
    return ", ".join(f'"{text[:120]}{"…" * (len(text) > 120)}"' for text in texts)
