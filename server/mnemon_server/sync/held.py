"""A teammate's changes to Runtime entries and dictated rules, which wait for approval."""

from contextlib import closing
from typing import NamedTuple

from mnemon_protocol.sync import HeldEntry
from mnemon_server.merge.records import PortableRecord, Value, digest, is_live
from mnemon_server.storage.root import Root
from mnemon_server.sync.state import SyncState
from mnemon_server.sync.values import kind_of


class HeldChange(NamedTuple):
    entry: HeldEntry
    records: list[PortableRecord]
    """Approved or rejected together, since a rewording is a new record and a removal."""


def held_in(root: Root) -> list[HeldEntry]:
    if not root.sync_state.exists():
        return []
    with closing(SyncState(root)) as state:
        return [change.entry for change in held_changes(state)]


def held_changes(state: SyncState) -> list[HeldChange]:
    held = state.held()
    ours = state.rows(record.key for record in held)
    removals = {
        record.key: (record, head.value)
        for record in held
        if not record.is_live and (head := ours[record.key].record.head) and is_live(head.value)
    }
    changes = []
    for record in held:
        for version in (each for each in record.heads.values() if is_live(each.value)):
            keys = (k for k, removal in removals.items() if _rewords(record, *removal))
            if not ours[record.key].record.heads and (key := next(keys, None)):
                removal, old = removals.pop(key)
                change = _change([record, removal], version.value, version.by, replaces=old)
            else:
                change = _change([record], version.value, version.by)
            changes.append(change)
    for record, old in removals.values():
        changes.append(_change([record], old, record.head.by if record.head else ""))
    return changes


def _rewords(new: PortableRecord, removal: PortableRecord, old: Value) -> bool:
    """A corrected memory names its successor. A reworded entry keeps its creation time."""
    if not (new.head and removal.head and kind_of(new.key) == kind_of(removal.key)):
        return False
    if kind_of(new.key) == "memory":
        return removal.head.value.get("successor") == new.key.rpartition("/")[2]
    return bool(old["createdAt"] == new.head.value["createdAt"] != new.head.value["updatedAt"])


def _change(
    records: list[PortableRecord], shown: Value, author: str, replaces: Value | None = None
) -> HeldChange:
    entry = HeldEntry(
        id=digest([record.line() for record in records]),
        author=author,
        removal=not records[0].is_live or None,
        replaces=replaces["content"] if replaces else None,
        content=shown["content"],
        importance=shown["importance"] if kind_of(records[0].key) == "entry" else "normal",
        branches=shown.get("branches", []),
        pinned=shown.get("pinned", False),
    )
    return HeldChange(entry, records)
