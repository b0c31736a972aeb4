"""How a space takes in memories, links and erasures: from another space, a Pack or a sync.

What arrives is the Provider contract's `Record` and `Edge`, from anywhere. Taking the same again
changes nothing, so a copy that was cut short is simply run again. No clock decides between sides.
"""

import uuid
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace

from mnemon_protocol.errors import Conflict
from mnemon_protocol.packs import IMPORT
from mnemon_protocol.spaces import MERGE, MOVE
from mnemon_server.contracts.ledger import Ledger, Reading
from mnemon_server.contracts.operations import Operation
from mnemon_server.contracts.provider import Edge, MemoryStatus, Record
from mnemon_server.merge.policies import SPACE_MERGE, Policy, decide, versions
from mnemon_server.sources.spaces.records.duplicates import match_twins
from mnemon_server.sources.spaces.records.transaction import (
    KEPT,
    SpaceTransaction,
    changing,
    is_current,
    memories_in,
    settled,
    status_in,
    subject_of,
)
from mnemon_server.storage.journal import JournalRow

DELIBERATE = ("forgotten", "superseded")

History = Callable[[Sequence[str]], list[JournalRow]]
"""The sending side's journal of some subjects."""


def merged(
    ours: MemoryStatus, theirs: MemoryStatus, base: MemoryStatus | None, policy: Policy
) -> MemoryStatus:
    """Choose the status of a memory that both sides have. `base` is one that both have had."""
    known = [ours, theirs, base]
    # Equal statuses get equal names.
    here, there, past = (str(known.index(status)) for status in known)
    if ours.state == "pruned" and theirs.state == "current":  # no one chose to prune it
        our_versions = versions(None)
    else:
        our_versions = versions(here, [past, there] if theirs.state == "pruned" else [past])
    decision = decide(our_versions, versions(there, [past]), policy)
    is_retired_there = ours.state == "current" and theirs.state in DELIBERATE
    return theirs if decision == "take" or (decision == "conflict" and is_retired_there) else ours


def is_by_copy(row: JournalRow) -> bool:
    return row.operation[1] in (MERGE.name, MOVE.name)


def joined_among(reader: Reading, records: Sequence[Record]) -> list[Record]:
    """The records that a merge has joined with another space's memory of the same text."""
    rows = reader.journal_of([record.id for record in records])
    joined = {row.subject for row in rows if row.action == KEPT and is_by_copy(row)}
    return [record for record in records if record.id in joined]


class Receiver:
    """Takes in what one sender sends in one operation. All but erasures can be undone."""

    def __init__(self, target: Ledger, policy: Policy, operation: Operation) -> None:
        self._target, self._policy, self._operation = target, policy, operation
        self.homes: dict[str, str] = {}
        """For each of the sender's ids, the id of the memory here that stands for it."""
        self.added: set[str] = set()
        """The sender's ids of the memories that this operation stored or made current again."""
        self.updated: dict[str, MemoryStatus] = {}
        """The new status of memories that were here."""
        self.links_added = self.links_removed = 0
        self._earlier: dict[str, set[str]] = defaultdict(set)
        """For each successor that has not arrived yet, the memories that it corrects."""
        self._joined: dict[str, set[str]] = defaultdict(set)
        """For each memory here, the sender's memories that have its text under another id."""

    def erase(self, ids: Collection[str]) -> None:
        with self._target.reading() as reader:
            new = [*set(ids).difference(reader.erased([*ids]))]
            held = reader.get(new)
        tombstones = [Record(key, "", "") for key in new if key not in held]
        if records := [*held.values(), *(tombstones if self._policy.takes_retired else ())]:
            with changing(self._target, self._operation) as changes:
                changes.editor.erase(records)

    def take(self, batch: Sequence[Record]) -> list[str]:
        """Take in a batch of memories. Returns the texts that have become current here."""
        records = [self._as_here(record) for record in batch]
        if all(record.id in self.homes for record in records):
            with self._target.reading() as reader:
                held = reader.get([record.id for record in records])
            if all(r.id in held and _as_sent(held[r.id]) == r for r in records):
                return []
        with self._changing() as changes:
            return [record.content for record in self._take(changes, records) if is_current(record)]

    def due_again(self) -> list[str]:
        """The memories to send again, since a successor has arrived or a duplicate was retired."""
        arrived = [key for key in self._earlier if key in self.homes]
        retired = [key for key, status in self.updated.items() if status.state != "current"]
        return [
            *(earlier for key in arrived for earlier in self._earlier.pop(key)),
            *(twin for key in retired for twin in self._joined.pop(key, ())),
        ]

    def take_links(self, ids: Sequence[str], edges: Iterable[Edge], history: History) -> None:
        """Take in links. `edges` must be all the links that lead from the memories in `ids`."""
        theirs = {edge[:3]: edge for edge in map(self._rehomed, edges) if edge}
        with self._target.reading() as reader:
            homes = [self.homes[key] for key in ids if key in self.homes]
            ours = {edge[:3]: edge for edge in reader.every_edge_from(homes)}
        # Undoing a memory takes its links too, so those need no steps of their own.
        new = {
            k: e for k, e in theirs.items() if k not in ours and not self.added.isdisjoint(k[:2])
        }
        differing = [
            edge
            for ends, edge in theirs.items()
            if ends not in new and ours.get(ends) != edge
            if not (ends in ours and edge.is_automatic)
        ]
        surplus = [edge for ends, edge in ours.items() if ends not in theirs]
        linked, unlinked = self._decide_links(differing, surplus, history)
        if new or linked or unlinked:
            self._write_links([new[ends] for ends in sorted(new)], linked, unlinked)
        self.links_added += len(new) + len(linked)
        self.links_removed += len(unlinked)

    def take_history(self, rows: Sequence[JournalRow]) -> None:
        with self._target.reading() as reader:
            known = {row.key for row in reader.journal_of([row.subject for row in rows])}
        if not (new := [row for row in rows if row.key not in known]):
            return
        with changing(self._target, self._operation) as changes:
            # What only this side has erased, the sender's history still quotes.
            erased = set(changes.editor.erased([k for r in new for k in memories_in(r.subject)]))
            changes.editor.adopt(
                [row for row in new if row.erased or erased.isdisjoint(memories_in(row.subject))]
            )

    def _changing(self) -> AbstractContextManager[SpaceTransaction]:
        return changing(self._target, self._operation)

    def _as_here(self, record: Record) -> Record:
        record = _as_sent(record)
        if successor := record.status.superseded_by:
            record.status = self._with_home(record.status)
            if self._policy.joins_texts and successor not in self.homes:
                self._earlier[successor].add(record.id)
        return record

    def _with_home(self, status: MemoryStatus) -> MemoryStatus:
        home = self.homes.get(status.superseded_by or "")
        return status._replace(superseded_by=home) if home else status

    def _is_wanted(self, record: Record) -> bool:
        """Whether to take a memory that is not here yet."""
        state, successor = record.status[:2]
        is_version = state == "superseded" and record.id not in self._earlier.get(
            successor or "", ()
        )
        return self._policy.takes_retired or state == "current" or is_version

    def _take(self, changes: SpaceTransaction, records: Sequence[Record]) -> Iterable[Record]:
        """Write a batch, and return the records that were stored."""
        editor = changes.editor
        erased = set(editor.erased([record.id for record in records]))
        sent = {record.id: record for record in records if record.id not in erased}
        held = editor.get([*sent])
        for key in [key for key, ours in held.items() if ours.content != sent[key].content]:
            if renamed := self._renamed(changes, held.pop(key), sent.pop(key)):
                sent[key] = renamed
                held |= editor.get([renamed.id])
        differing = [r for r in sent.values() if r.id in held and held[r.id].status != r.status]
        bases = self._bases(editor, differing)
        arriving: dict[str, Record] = {}
        for key, record in sent.items():
            ours = held.get(record.id)
            if ours is None or ours.status.state == "undone":
                if self._is_wanted(record):
                    arriving[key] = record
                continue
            status = before = settled(ours.status)
            if record.status != before:
                status = self._with_home(
                    merged(before, record.status, bases.get(ours.id), self._policy)
                )
            if status.state == "current" and not is_current(ours):
                arriving[key] = record
                continue
            if status != before:
                self._restate(changes, ours, status)
            self._take_tags(changes, ours, record)
            if self._policy.replaces_sender and is_current(ours) and key not in self.homes:
                changes.keep([ours], relying=True)
            self.homes[key] = ours.id
        if self._policy.joins_texts:
            self._join(changes, arriving)
        self._add(changes, [record for record in arriving.values() if record.id not in held])
        for key, record in arriving.items():
            if ours := held.get(record.id):
                self._restate(changes, ours, record.status, "stored")
                self._take_tags(changes, ours, record)
            self.homes[key] = record.id
        self.added.update(arriving)
        return arriving.values()

    def _add(self, changes: SpaceTransaction, records: Sequence[Record]) -> None:
        changes.add(records)

    def _restate(
        self, changes: SpaceTransaction, ours: Record, status: MemoryStatus, action: str = ""
    ) -> None:
        if ours.status.state != "undone" and ours.id not in self.added:
            self.updated[ours.id] = status
        changes.restate(ours, action or self._policy.action, status)

    def _take_tags(self, changes: SpaceTransaction, ours: Record, theirs: Record) -> None:
        if self._policy.overwrites and theirs.tags != ours.tags:
            changes.retag(ours, "tagged", theirs.tags)
        elif is_current(ours):
            changes.add_tags(ours, theirs.tags)

    def _bases(self, reader: Reading, sent: Sequence[Record]) -> dict[str, MemoryStatus | None]:
        """For each memory, the status with which it was last copied here."""
        rows = sorted(reader.journal_of([r.id for r in sent]), key=lambda row: row.written_ns)
        copies = (r for r in rows if is_by_copy(r) and r.action in ("stored", SPACE_MERGE.action))
        return {row.subject: status_in(row.after) for row in copies}

    def _renamed(self, changes: SpaceTransaction, ours: Record, theirs: Record) -> Record | None:
        """Give their memory an id of its own, when both sides have one id for different texts.

        Services number their memories alike, and rows get edited by hand, but a memory's text must
        never change.
        """
        if not (self._policy.joins_texts or self._policy.overwrites):
            raise Conflict(
                f"The target has another text for the memory {ours.id}. Move the space into a "
                "new one.",
                id=ours.id,
            )
        new_id = str(uuid.uuid5(uuid.NAMESPACE_OID, f"{ours.id} {theirs.content}"))
        corrected = ours.status._replace(state="superseded", superseded_by=new_id)
        if self._policy.overwrites and ours.status != corrected:
            self._restate(changes, ours, corrected, "superseded")
        return None if changes.editor.erased([new_id]) else replace(theirs, id=new_id)

    def _join(self, changes: SpaceTransaction, arriving: dict[str, Record]) -> None:
        """Remove from `arriving` the memories whose text is already here, or was given up here."""
        current = {key: record for key, record in arriving.items() if is_current(record)}
        holders = changes.editor.holding([record.content for record in current.values()])
        for holder in holders:  # a dry run has not written them
            holder.status = self.updated.get(holder.id, holder.status)
        retired = [holder for holder in holders if holder.status.state in DELIBERATE]
        given_up = {each.content: each for each in self._given_up(changes.editor, retired)}
        for holder in filter(is_current, holders):
            given_up.pop(holder.content, None)
        wanted = {key: r for key, r in current.items() if r.content not in given_up}
        relying = self._policy.replaces_sender
        twins, _ = match_twins(changes, [*wanted.values()], holders, relying=relying)
        homes = dict(zip(wanted, twins, strict=True))
        for key, record in current.items():
            if (home := homes.get(key) or given_up[record.content]) is not record:
                self.homes[key] = home.id
                self._joined[home.id].update([key] if is_current(home) else ())
                del arriving[key]

    def _given_up(self, reader: Reading, retired: Sequence[Record]) -> list[Record]:
        """The retired memories whose text must not come back under another id."""
        return joined_among(reader, retired)

    def _rehomed(self, edge: Edge) -> Edge | None:
        """The link with this side's ids, or None. A correction travels as a status instead."""
        source_id, target_id = self.homes.get(edge.source_id), self.homes.get(edge.target_id)
        has_collapsed = source_id == target_id and edge.source_id != edge.target_id
        if source_id and target_id and not has_collapsed and edge.type != "supersedes":
            return Edge(source_id, target_id, *edge[2:])
        return None

    def _decide_links(
        self, differing: list[Edge], surplus: list[Edge], history: History
    ) -> tuple[list[Edge], list[Edge]]:
        """The links to make and to remove. A link that this side changed itself stays as it is."""
        if self._policy.overwrites:
            shared = (edge for edge in surplus if edge.target_id in self.homes)
            return differing, [edge for edge in shared if edge.type != "supersedes"]
        surplus = [e for e in surplus if self._policy.replaces_sender and not e.is_automatic]
        if not (subjects := [subject_of(edge) for edge in (*differing, *surplus)]):
            return [], []
        theirs = {row.key: row.subject for row in history(subjects)}
        with self._target.reading() as reader:
            rows = [row for row in reader.journal_of(subjects) if row.key not in theirs]
        own = {
            row.subject
            for row in rows
            if not (is_by_copy(row) or row.operation[1] == IMPORT.name or row.action == "undone")
        }
        removed = set(theirs.values()) - own
        linked = [edge for edge in differing if subject_of(edge) not in own]
        return linked, [edge for edge in surplus if subject_of(edge) in removed]

    def _write_links(self, new: list[Edge], linked: list[Edge], unlinked: list[Edge]) -> None:
        with self._changing() as changes:
            editor = changes.editor
            held = editor.get([*{end for edge in (*new, *linked) for end in edge[:2]}])
            editor.link([edge for edge in new if edge.source_id in held and edge.target_id in held])
            for edge in linked:
                if edge.source_id in held and edge.target_id in held:
                    changes.link(edge)
            for edge in unlinked:
                changes.unlink(edge)
            for record in held.values():
                if record.status.state != "current":
                    editor.restate(record.id, record.status)  # hides its new links too


def _as_sent(record: Record) -> Record:
    kind, labels = (record.category, record.importance), (record.tags, record.entities)
    return Record(
        record.id,
        record.content,
        record.created_at,
        *kind,
        *labels,
        record.source,
        settled(record.status),
    )
