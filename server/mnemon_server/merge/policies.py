"""Decides whether an incoming record replaces the local one.

Each tier has one receiver. It lists the versions that each side has had, calls `decide`, and writes
the outcome. Packs, space copies and sync differ only by their `Policy`.
"""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from mnemon_server.merge.records import PortableRecord, RecordVersion, merge

Decision = Literal["keep", "take", "conflict"]


class Policy(NamedTuple):
    action: str
    """The action under which history lists its changes."""
    overwrites: bool = False
    """The incoming version wins, unless the record was erased here."""
    joins_texts: bool = False
    """An incoming text that exists here under another id is matched to that record."""
    takes_retired: bool = True
    """Also takes forgotten memories, not only current ones and their earlier versions."""
    replaces_sender: bool = False
    """The source is retired afterwards. Its removals apply here too, and a memory that both sides
    have must stay until the merge is undone."""


PACK_MERGE = Policy("imported", joins_texts=True)
PACK_REPLACE = Policy("imported", overwrites=True)
SPACE_MERGE = Policy("copied", joins_texts=True, takes_retired=False, replaces_sender=True)
SPACE_MOVE = Policy("copied", replaces_sender=True)
SYNC = Policy("received", overwrites=True)
"""Sync merges both sides before it writes, so the incoming version is always the newer."""

ERASED = PortableRecord("", erased=True)
_NO_VALUE = RecordVersion({}, [], "")


def versions(current: str | None, past: Iterable[str] = ()) -> PortableRecord:
    """Builds a record from version ids alone, which is all that `decide` needs.

    `current` is None if the store does not hold the record.
    """
    heads = {} if current is None else {current: _NO_VALUE}
    return PortableRecord("", heads, frozenset(past).difference(heads))


def decide(ours: PortableRecord, theirs: PortableRecord, policy: Policy) -> Decision:
    """`conflict` if each side has a version that the other does not know."""
    if ours.erased:
        return "keep"
    if policy.overwrites:
        return "take"
    heads = merge(ours, theirs).heads.keys()
    return "keep" if heads <= ours.heads.keys() else "conflict" if len(heads) > 1 else "take"
