"""What an incoming record does to a present one.

Each tier has one receiver. It names the versions that either side has had, asks `decide`, and
writes the outcome. The ways in which records arrive differ only by their `Policy`.
"""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from mnemon_server.merge.records import PortableRecord, RecordVersion, merge

Decision = Literal["keep", "take", "conflict"]


class Policy(NamedTuple):
    action: str
    """What history calls a change that it makes."""
    overwrites: bool = False
    """The incoming version wins, unless the record was erased here."""
    joins_texts: bool = False
    """A text that is here under another id becomes that record."""
    takes_retired: bool = True
    """Forgotten memories too, not only the current ones and their earlier versions."""
    replaces_sender: bool = False
    """The sender goes out of use. So what it has removed goes here too, and a memory that both
    have must stay until the merge is undone."""


PACK_MERGE = Policy("imported", joins_texts=True)
PACK_REPLACE = Policy("imported", overwrites=True)
SPACE_MERGE = Policy("copied", joins_texts=True, takes_retired=False, replaces_sender=True)
SPACE_MOVE = Policy("copied", replaces_sender=True)
SYNC = Policy("received", overwrites=True)
"""Sync has merged both sides' versions before it writes, so what it writes follows ours."""

ERASED = PortableRecord("", erased=True)
_NO_VALUE = RecordVersion({}, [], "")


def versions(current: str | None, past: Iterable[str] = ()) -> PortableRecord:
    """The record of a store that keeps the values itself, since `decide` needs only their names.

    `current` is None if it does not hold the record.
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
