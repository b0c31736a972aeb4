"""Erasing a text from the entries, the local archive and the history of one target."""

import json
from collections.abc import Collection, Iterable, Sequence

from mnemon_protocol.base import Problem
from mnemon_protocol.errors import NotFound
from mnemon_protocol.runtime import Entry, RemoveEntryParams
from mnemon_server.contracts.operations import Operation
from mnemon_server.sources.runtime import edits
from mnemon_server.sources.runtime.edits import Move
from mnemon_server.sources.runtime.entries import stored_form
from mnemon_server.sources.runtime.target_store import TargetStore, entry_in
from mnemon_server.storage.dsh_text import one_line
from mnemon_server.storage.journal import ERASED

_STATES = "SELECT action, ifnull(after, before) AS state FROM mnemon_server_changes"
_WITH_ID = f"{_STATES} WHERE subject = ? ORDER BY seq"
_EQUAL = f"""{_STATES} WHERE json_extract(state, '$.content') IN (SELECT value FROM json_each(?))
    ORDER BY seq"""
# A replacement is journalled as the old wording's step, directly followed by the new one's. In its
# undo one wording leaves and another arrives, and they share their creation time.
_LINEAGE = f"""
    WITH RECURSIVE lineage (subject) AS (
        SELECT value FROM json_each(?)
        UNION SELECT old.subject FROM lineage
        JOIN mnemon_server_changes new USING (subject)
        JOIN mnemon_server_changes old ON old.seq = new.seq - 1 AND old.action = 'replaced'
        UNION SELECT old.subject FROM lineage
        JOIN mnemon_server_changes new USING (subject)
        JOIN mnemon_server_changes old ON old.operation_id = new.operation_id
        WHERE new.action = 'undone' AND new.before IS NULL AND old.after IS NULL
        AND json_extract(old.before, '$.created_at') = json_extract(new.after, '$.created_at'))
    {_STATES} WHERE subject IN lineage"""


def entry_to_erase(store: TargetStore, params: RemoveEntryParams) -> Entry:
    """The entry that an erasure means, even if it has since been removed or has overflowed."""
    for entries in (store.entries(), list(store.archived().values())):
        if edits.candidates(entries, params):
            return edits.named(entries, params)
    if params.id:
        past = _journalled(store, _WITH_ID, params.id)
    else:
        text = stored_form(one_line(params.old_text or ""))
        past = _journalled(store, _EQUAL, json.dumps([text]))
    if not past:
        raise edits.not_found(params)
    action, entry = past[-1]
    if action == "moved":
        raise NotFound("That entry overflowed into a space. Recall it, then forget it with erase.")
    if params.version and action == "replaced":  # the caller means an entry that is still there
        raise edits.changed_since(params)
    return entry


def with_earlier_wordings(store: TargetStore, ids: Iterable[str]) -> dict[str, Entry]:
    """These entries and the wordings that they replaced, as far as the journal still has them."""
    return {entry.id: entry for _, entry in _journalled(store, _LINEAGE, json.dumps(list(ids)))}


def erase(
    store: TargetStore, texts: Collection[str], operation: Operation, *, in_use: bool
) -> bool:
    """Erase the texts, and return whether anything was removed. Call with the lock held.

    Entries in use stay unless `in_use` is set.
    """
    held = [*store.entries(), *store.archived().values()]
    holders = [] if operation.spares_current else [e for e in held if e.content in texts]
    doomed = [entry for entry in holders if in_use or not edits.in_use(entry)]
    staying = {entry.id for entry in held} - {entry.id for entry in doomed}
    equal = _journalled(store, _EQUAL, json.dumps([stored_form(text) for text in texts]))
    lineage = with_earlier_wordings(store, {entry.id for _, entry in equal} - staying)
    past = sorted(lineage.keys() - staying)
    wordings = {lineage[id].content for id in past} - {entry.content for entry in held}
    if past:
        operation.begin_erasing(sorted(wordings))
        # History goes first: after a crash the entry is still there to be erased again.
        store.journal.scrub(past)
    if doomed:
        store.commit([Move(ERASED, entry, None) for entry in doomed], operation)
        store.journal.scrub([entry.id for entry in doomed])
    _clear_leftovers(store, [*texts, *wordings])
    return bool(past or doomed)


def remaining(store: TargetStore, texts: Collection[str]) -> list[Problem]:
    """A problem for each entry that still has an erased text. It stays, being added on purpose."""
    message = f"A `{store.target}` entry has the same text. Erase it too, with runtime.remove."
    return [
        Problem(kind="copyRemains", message=message, tier="runtime", id=entry.id)
        for entry in (*store.entries(), *store.archived().values())
        if entry.content in texts
    ]


def _journalled(store: TargetStore, query: str, argument: str) -> list[tuple[str, Entry]]:
    """The action and the entry of each step that `query` finds."""
    with store.journal.reading() as db:
        rows = db.execute(query, (argument,)).fetchall() if db else []
    return [(action, entry) for action, state in rows if (entry := entry_in(state))]


def _clear_leftovers(store: TargetStore, texts: Sequence[str]) -> None:
    store.remove_temporary_files()
    if store.file.path.exists():
        store.file.derive_markdown(store.file.read())
    if store.archive:
        store.archive.drop((), texts)
