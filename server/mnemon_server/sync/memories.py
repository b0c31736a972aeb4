"""The memories and links of one native space, read and written as portable values.

A retired memory is sent as a tombstone, so text that was forgotten or moved is never published. An
earlier version is sent with its text while its latest correction is current.
"""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from mnemon_protocol.memories import State
from mnemon_server.contracts.ledger import FileLedger, Reading
from mnemon_server.contracts.operations import Operation
from mnemon_server.contracts.provider import Edge, MemoryStatus, Record
from mnemon_server.merge.policies import SYNC
from mnemon_server.merge.records import Value, gone, is_live
from mnemon_server.sources.spaces.records.duplicates import match_twins
from mnemon_server.sources.spaces.records.linker import Linker
from mnemon_server.sources.spaces.records.transaction import (
    SpaceTransaction,
    changing,
    is_current,
    settled,
)
from mnemon_server.sources.spaces.transfer.receiver import Receiver
from mnemon_server.sync.adapters import Citations, Local, NoValue

_MOVED = "moved"


class PortableMemories:
    def __init__(self, space_id: str, ledger: FileLedger, citations: Citations) -> None:
        self._space_id, self._ledger, self._citations = space_id, ledger, citations

    def with_earlier_versions(self, ids: Collection[str]) -> set[str]:
        found, latest = set(ids), [*ids]
        with self._ledger.reading() as reader:
            while latest := [id for id in reader.corrected_by_any(latest) if id not in found]:
                found.update(latest)
        return found

    def links_of(self, ids: Sequence[str]) -> list[str]:
        with self._ledger.reading() as reader:
            edges = reader.asked_links(ids)
        return ["/".join(("link", self._space_id, *edge[:3])) for edge in edges]

    def read(self, keys: Sequence[str]) -> dict[str, Local]:
        ids = {key: key.split("/", 2)[2] for key in keys}
        with self._ledger.reading() as reader:
            records = reader.get([*ids.values()])
            erased = set(reader.erased([id for id in ids.values() if id not in records]))
            forgotten = [id for id, each in records.items() if each.status.state == "forgotten"]
            steps = sorted(reader.journal_of(forgotten), key=lambda step: step.written_ns)
            actions = {step.subject: step.action for step in steps}
            return {
                key: self._value(reader, records[id], actions.get(id))
                if id in records
                else (NoValue.ERASED if id in erased else NoValue.ABSENT)
                for key, id in ids.items()
            }

    def read_links(self, keys: Sequence[str]) -> dict[str, Local]:
        found: dict[str, Local] = {}
        with self._ledger.reading() as reader:
            for key in keys:
                source_id, target_id, kind = key.split("/")[-3:]
                ends = reader.get([source_id, target_id]).values()
                edge = reader.edge(source_id, target_id, kind)
                if len(ends) < len({source_id, target_id}) and not reader.erased(
                    [source_id, target_id]
                ):
                    found[key] = NoValue.ABSENT
                elif any(end.status.state == "pruned" for end in ends):
                    found[key] = NoValue.LOCAL_ONLY
                elif edge and not edge.is_automatic and all(map(is_current, ends)):
                    found[key] = {"weight": edge.weight, "details": dict(edge.details)}
                else:
                    found[key] = gone("deleted")
        return found

    def write(
        self, values: Mapping[str, Value], operation: Operation, twins: set[str]
    ) -> list[str]:
        """Adds to `twins` the texts that several current memories may now have."""
        prefix = f"memory/{self._space_id}/"
        by_id = {key.removeprefix(prefix): value for key, value in values.items()}
        with self._ledger.reading() as reader:
            held = reader.get([*by_id])
        arriving: dict[str, list[Record]] = {SYNC.action: [], _MOVED: []}
        for memory_id, value in by_id.items():
            if record := self._record(memory_id, value, held.get(memory_id)):
                arriving[_MOVED if value.get("gone") == _MOVED else SYNC.action].append(record)
        diverged = []
        for action, records in arriving.items():
            receiver = _LinkingReceiver(self._ledger, SYNC._replace(action=action), operation)
            receiver.take(records)
            diverged += [prefix + r.id for r in records if receiver.homes.get(r.id) != r.id]
        texts = {value["content"] for value in values.values() if is_live(value)}
        with self._ledger.reading() as reader:
            twins.update(reader.repeated([*texts]))
        return diverged

    def write_links(self, values: Mapping[str, Value], operation: Operation) -> None:
        with changing(self._ledger, operation) as changes:
            for key, value in values.items():
                source_id, target_id, kind = key.split("/")[2:]
                ends = changes.editor.get([source_id, target_id]).values()
                if len(ends) < len({source_id, target_id}) or not all(map(is_current, ends)):
                    continue
                if "gone" not in value:
                    weight = float(value["weight"])
                    changes.link(Edge(source_id, target_id, kind, weight, value["details"]))
                elif (edge := changes.editor.edge(source_id, target_id, kind)) and (
                    not edge.is_automatic
                ):
                    changes.unlink(edge)

    def join(self, texts: Sequence[str], operation: Operation) -> None:
        """Merges current memories with equal text. Every machine keeps the lowest id."""
        with changing(self._ledger, operation) as changes:
            by_text = defaultdict(list)
            for record in filter(is_current, changes.editor.holding(texts)):
                by_text[record.content].append(record)
            for twins in by_text.values():
                kept, *others = sorted(twins, key=lambda record: record.id)
                match_twins(changes, others, [kept], relying=False)
                for other in others:
                    for edge in changes.editor.edges([other.id]):
                        source_id, target_id = (kept.id if e == other.id else e for e in edge[:2])
                        if not (edge.is_automatic or source_id == target_id):
                            changes.link(Edge(source_id, target_id, *edge[2:]))
                    changes.restate(other, "joined", other.status._replace(state="forgotten"))

    def _value(self, reader: Reading, record: Record, action: str | None) -> Local:
        state, successor, expires_at, branches, files = settled(record.status)
        if state == "pruned":
            return NoValue.LOCAL_ONLY
        if state != "current" and not (state == "superseded" and successor):
            return gone(_MOVED if action == _MOVED else "forgotten")
        if successor and not _leads_to_current(reader, record):
            return gone("superseded") | {"successor": successor}
        optional = {
            "tags": record.tags,
            "entities": record.entities,
            "branches": list(branches),
            "expiresAt": expires_at,
            "files": files and self._citations.portable(files),
            "successor": successor,
        }
        return {
            "content": record.content,
            "createdAt": record.created_at,
            "category": record.category,
            "importance": record.importance,
            "source": record.source,
        } | {name: each for name, each in optional.items() if each}

    def _record(self, memory_id: str, value: Value, ours: Record | None) -> Record | None:
        """Returns None for the tombstone of a memory that was never here."""
        successor = value.get("successor")
        if "gone" in value:
            state: State = "superseded" if successor else "forgotten"
            return ours and replace(
                ours, status=ours.status._replace(state=state, superseded_by=successor)
            )
        status = MemoryStatus(
            "superseded" if successor else "current",
            successor,
            value.get("expiresAt"),
            tuple(value.get("branches", ())),
            self._citations.local(value.get("files"), ours.status.source_files if ours else None),
        )
        return Record(
            memory_id,
            ours.content if ours and successor else value["content"],
            value["createdAt"],
            value["category"],
            value["importance"],
            value.get("tags", []),
            value.get("entities", []),
            value["source"],
            status,
        )


class _LinkingReceiver(Receiver):
    """Automatic links are not synced, so this computes them again."""

    def _add(self, changes: SpaceTransaction, records: Sequence[Record]) -> None:
        # The linker gets copies, since the entities that it adds would look like a local change.
        texts = [
            Record(r.id, r.content, r.created_at, entities=r.entities)
            for r in records
            if is_current(r)
        ]
        edges = Linker(changes.editor).connect(texts)
        changes.add(records)
        changes.editor.link(edges)


def _leads_to_current(reader: Reading, record: Record) -> bool:
    seen = {record.id}
    while (successor := record.status.superseded_by) and successor not in seen:
        seen.add(successor)
        record = reader.get([successor]).get(successor, record)
    return is_current(record)
