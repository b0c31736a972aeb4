"""The one merge: how a space takes in another's memories, versions, links and erasures.

What arrives is the Provider contract's `Record` and `Edge`, from anywhere. Taking the same again
changes nothing, so a copy that was cut short is simply run again. No clock decides between sides.
"""

import uuid
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from mnemon_protocol.errors import Conflict
from mnemon_protocol.spaces import MERGE, MOVE
from mnemon_server.contracts.ledger import Ledger, Reading
from mnemon_server.contracts.operations import Operation
from mnemon_server.contracts.provider import Edge, MemoryStatus, Record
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
COPIED = "copied"

History = Callable[[Sequence[str]], list[JournalRow]]
"""The sending side's journal of some subjects."""


class Policy(NamedTuple):
    joins_texts: bool
    """A text that is here under another id becomes that memory."""
    takes_the_past: bool
    """Forgotten memories, tombstones and history too, not only the current and their versions."""


JOINING = Policy(joins_texts=True, takes_the_past=False)
EXACT = Policy(joins_texts=False, takes_the_past=True)


def merged(ours: MemoryStatus, theirs: MemoryStatus, base: MemoryStatus | None) -> MemoryStatus:
    """For a memory that both sides have. `base` is how it was last copied here, if it was."""
    if ours.state == "undone" or (ours.state == "pruned" and theirs.state == "current"):
        return theirs
    if theirs == base or theirs.state == "pruned":  # no one chose to prune it
        return ours
    if ours == base or (ours.state == "current" and theirs.state in DELIBERATE):
        return theirs
    return ours


def is_by_copy(row: JournalRow) -> bool:
    return row.operation[1] in (MERGE.name, MOVE.name)


def joined_among(reader: Reading, records: Sequence[Record]) -> list[Record]:
    """Those with which a merge has joined another space's memory of the same text."""
    rows = reader.journal_of([record.id for record in records])
    joined = {row.subject for row in rows if row.action == KEPT and is_by_copy(row)}
    return [record for record in records if record.id in joined]


class Receiver:
    """For one operation and one sending side. All but erasures can be undone."""

    def __init__(self, target: Ledger, policy: Policy, operation: Operation) -> None:
        self._target, self._policy, self._operation = target, policy, operation
        self.homes: dict[str, str] = {}
        """By the sender's id, the memory here that stands for it."""
        self.added: set[str] = set()
        """The sender's ids of those that this operation stored."""
        self.links_added = 0
        self._earlier: dict[str, set[str]] = defaultdict(set)

    def erase(self, ids: Collection[str]) -> None:
        with self._target.reading() as reader:
            new = [*set(ids).difference(reader.erased([*ids]))]
            held = reader.get(new)
        tombstones = [Record(key, "", "") for key in new if key not in held]
        if records := [*held.values(), *(tombstones if self._policy.takes_the_past else ())]:
            with changing(self._target, self._operation) as changes:
                changes.editor.erase(records)

    def take(self, batch: Sequence[Record]) -> None:
        if not (records := [each for each in map(self._portable, batch) if each]):
            return
        if all(record.id in self.homes for record in records):
            with self._target.reading() as reader:
                held = reader.get([record.id for record in records])
            if all(r.id in held and _as_sent(held[r.id]) == r for r in records):
                return
        with changing(self._target, self._operation) as changes:
            self._take(changes, records)

    def due_versions(self) -> list[str]:
        """Superseded memories to send again, since their successors have now found a home."""
        arrived = [key for key in self._earlier if key in self.homes]
        return [earlier for key in arrived for earlier in self._earlier.pop(key)]

    def take_links(self, ids: Sequence[str], edges: Iterable[Edge], history: History) -> None:
        """`edges` are all that lead from those memories."""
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
        surplus = [edge for ends, edge in ours.items() if not (ends in theirs or edge.is_automatic)]
        linked, unlinked = self._changed_only_there(differing, surplus, history)
        if not (changed := [*new.values(), *linked, *unlinked]):
            return
        with changing(self._target, self._operation) as changes:
            editor = changes.editor
            held = editor.get([*{end for edge in changed for end in edge[:2]}])
            editor.link([new[ends] for ends in sorted(new) if ends[0] in held and ends[1] in held])
            for edge in linked:
                if edge.source_id in held and edge.target_id in held:
                    changes.link(edge)
            for edge in unlinked:
                changes.unlink(edge)
            for record in held.values():
                if record.status.state != "current":
                    editor.restate(record.id, record.status)  # puts its new links to sleep
        self.links_added += len(new) + len(linked)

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

    def _portable(self, record: Record) -> Record | None:
        record = _as_sent(record)
        if successor := record.status.superseded_by:
            if home := self.homes.get(successor):
                record.status = record.status._replace(superseded_by=home)
            elif not self._policy.takes_the_past:
                self._earlier[successor].add(record.id)
        return record

    def _is_wanted(self, record: Record) -> bool:
        """Of those that are not here."""
        state, successor = record.status[:2]
        is_version = state == "superseded" and record.id not in self._earlier.get(
            successor or "", ()
        )
        return self._policy.takes_the_past or state == "current" or is_version

    def _take(self, changes: SpaceTransaction, records: Sequence[Record]) -> None:
        editor = changes.editor
        erased = set(editor.erased([record.id for record in records]))
        sent = self._told_apart(editor, [record for record in records if record.id not in erased])
        held = editor.get([record.id for record in sent.values()])
        differing = [r.id for r in sent.values() if r.id in held and held[r.id].status != r.status]
        bases = _bases(editor, differing)
        arriving: dict[str, Record] = {}
        for key, record in sent.items():
            ours = held.get(record.id)
            if ours is None or ours.status.state == "undone":
                if self._is_wanted(record):
                    arriving[key] = record
                continue
            status = merged(settled(ours.status), record.status, bases.get(ours.id))
            if status.state == "current" and not is_current(ours):
                arriving[key] = record
                continue
            if status != settled(ours.status):
                changes.restate(ours, COPIED, status)
            if is_current(ours):
                changes.add_tags(ours, record.tags)
                changes.keep([] if key in self.homes else [ours], relying=True)
            self.homes[key] = ours.id
        if self._policy.joins_texts:
            self._join(changes, arriving)
        changes.add([record for record in arriving.values() if record.id not in held])
        for key, record in arriving.items():
            if ours := held.get(record.id):
                changes.restate(ours, "stored", record.status)
                changes.add_tags(ours, record.tags)
            self.homes[key] = record.id
        self.added.update(arriving)
        self._operation.moved_texts += [r.content for r in arriving.values() if is_current(r)]

    def _told_apart(self, reader: Reading, records: Sequence[Record]) -> dict[str, Record]:
        """By the sender's id. Services number their memories alike, and rows get edited by hand."""
        sent = {record.id: record for record in records}
        for key, ours in reader.get([*sent]).items():
            if ours.content == (theirs := sent[key]).content:
                continue
            if not self._policy.joins_texts:
                raise Conflict(
                    f"The target has another text for the memory {key}. Move the space into a "
                    "new one.",
                    id=key,
                )
            derived = str(uuid.uuid5(uuid.NAMESPACE_OID, f"{key} {theirs.content}"))
            sent[key] = replace(theirs, id=derived)
            if reader.erased([derived]):
                del sent[key]
        return sent

    def _join(self, changes: SpaceTransaction, arriving: dict[str, Record]) -> None:
        """Takes out of `arriving` those whose text is here, or was retired since it was joined."""
        current = {key: record for key, record in arriving.items() if is_current(record)}
        holders = changes.editor.holding([record.content for record in current.values()])
        retired = [holder for holder in holders if holder.status.state in DELIBERATE]
        given_up = {each.content: each for each in joined_among(changes.editor, retired)}
        for holder in filter(is_current, holders):
            given_up.pop(holder.content, None)
        wanted = {key: r for key, r in current.items() if r.content not in given_up}
        twins, _ = match_twins(changes, [*wanted.values()], holders, relying=True)
        homes = dict(zip(wanted, twins, strict=True))
        for key, record in current.items():
            if (home := homes.get(key) or given_up[record.content]) is not record:
                self.homes[key] = home.id
                del arriving[key]

    def _rehomed(self, edge: Edge) -> Edge | None:
        """A correction travels as a status, not as a link."""
        source_id, target_id = self.homes.get(edge.source_id), self.homes.get(edge.target_id)
        has_collapsed = source_id == target_id and edge.source_id != edge.target_id
        if source_id and target_id and not has_collapsed and edge.type != "supersedes":
            return Edge(source_id, target_id, *edge[2:])
        return None

    def _changed_only_there(
        self, differing: Sequence[Edge], surplus: Sequence[Edge], history: History
    ) -> tuple[list[Edge], list[Edge]]:
        """The links to make and to remove. Where this side has changed one itself, it is right."""
        if not (subjects := [subject_of(edge) for edge in (*differing, *surplus)]):
            return [], []
        theirs = {row.key: row.subject for row in history(subjects)}
        with self._target.reading() as reader:
            rows = [row for row in reader.journal_of(subjects) if row.key not in theirs]
        own = {row.subject for row in rows if not is_by_copy(row) and row.action != "undone"}
        removed = set(theirs.values()) - own
        linked = [edge for edge in differing if subject_of(edge) not in own]
        return linked, [edge for edge in surplus if subject_of(edge) in removed]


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


def _bases(reader: Reading, ids: Sequence[str]) -> dict[str, MemoryStatus | None]:
    rows = sorted(reader.journal_of(ids), key=lambda row: row.written_ns)
    copies = (row for row in rows if is_by_copy(row) and row.action in ("stored", COPIED))
    return {row.subject: status_in(row.after) for row in copies}
