"""A text that is stored again joins the memory that has it, and nothing said with it is lost."""

from collections.abc import Iterable, Sequence

from mnemon_server.contracts.provider import MemoryStatus, Record
from mnemon_server.sources.spaces.records.transaction import SpaceTransaction, is_current, with_tags


def match_twins(
    changes: SpaceTransaction,
    records: Sequence[Record],
    holders: Iterable[Record],
    *,
    relying: bool,
) -> tuple[list[Record], list[Record]]:
    """Match records to memories with the same text.

    Returns the memory that will hold each record's text, and the records that must still be added.

    `holders` are the stored memories with those texts. See `SpaceTransaction.keep` for `relying`.
    """
    stored = {twin.content: twin for twin in holders if is_current(twin)}
    new: dict[str, Record] = {}
    kept, met = [], {}
    for record in records:
        if twin := stored.get(record.content):
            changes.restate(twin, "extended", widened(twin.status, record.status))
            changes.add_tags(twin, record.tags)
            met[twin.id] = twin
        elif (twin := new.setdefault(record.content, record)) is not record:
            twin.status = widened(twin.status, record.status)
            twin.tags = with_tags(twin.tags, record.tags)
        kept.append(twin)
    changes.keep([*met.values()], relying=relying)
    return kept, list(new.values())


def widened(old: MemoryStatus, new: MemoryStatus) -> MemoryStatus:
    """The status of a text stored twice: it holds wherever and as long as either says."""
    scoped = old.branches and new.branches
    return MemoryStatus(
        expires_at=old.expires_at and new.expires_at and max(old.expires_at, new.expires_at),
        branches=tuple(dict.fromkeys(old.branches + new.branches)) if scoped else (),
        source_files=new.source_files or old.source_files,
    )
