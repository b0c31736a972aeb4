"""Moving records from one root to another, or between the spaces of one.

Each is copied first and removed second, so a kill leaves it in both and a retry finishes the move.
Every lock of both roots is held meanwhile, so no write to a record can fall between the two.
"""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cached_property

from mnemon_protocol.base import Tier
from mnemon_protocol.documents import DeleteDocumentParams
from mnemon_protocol.projects import MovedRecord, MoveParams
from mnemon_protocol.runtime import Entry, RemoveEntryParams
from mnemon_server.contracts.operations import Operation
from mnemon_server.contracts.provider import Record
from mnemon_server.sources.documents.revisions import Revision
from mnemon_server.sources.runtime.archived_memories import as_added
from mnemon_server.storage.checkout import Checkout
from mnemon_server.storage.source_files import SourceFiles
from mnemon_server.tiers import archiving, overflow
from mnemon_server.tiers.call import Call
from mnemon_server.tiers.cold_index import is_cold_index
from mnemon_server.tiers.recovery import kept_fresh
from mnemon_server.tiers.tiers import Tiers
from mnemon_server.view.cost import title_of


@dataclass(frozen=True)
class MoveSelection:
    params: MoveParams
    citing: Checkout | None = None
    """If set, only the records that cite this project's files are moved."""
    to_project: bool = False
    """Whether the target is a project, in which case `user` entries stay behind."""

    def covers(self, tier: Tier) -> bool:
        params = self.params
        labels = params.category, params.tags, params.entity, params.source, params.space_id
        return tier in (params.tiers or [tier]) and (tier == "spaces" or not any(labels))

    def admits(self, id: str, text: str, created_at: str, files: SourceFiles | None) -> bool:
        params = self.params
        return (
            (params.ids is None or id in self._ids)
            and (params.containing or "").casefold() in text.casefold()
            and (params.since or "") <= created_at < (params.until or "~")
            and not (self.citing and not (files and self.citing.is_ours(files.workspace)))
        )

    @cached_property
    def _ids(self) -> frozenset[str]:
        return frozenset(self.params.ids or ())


@dataclass(frozen=True)
class _Chosen:
    entries: Sequence[Entry]
    documents: Sequence[Revision]
    memories: dict[str, list[Record]]
    """The memories, by space id."""

    def described(self) -> list[MovedRecord]:
        named: list[tuple[Tier, str, str]] = [
            *(("runtime", entry.id, entry.content) for entry in self.entries),
            *(("documents", each.record.id, each.record.title) for each in self.documents),
            *(("spaces", r.id, r.content) for records in self.memories.values() for r in records),
        ]
        return [MovedRecord(tier=tier, id=id, summary=title_of(text)) for tier, id, text in named]


def chosen(source: Tiers, target: Tiers, wanted: MoveSelection) -> list[MovedRecord]:
    return _choose(source, target, wanted).described()


def move(
    source: Tiers, target: Tiers, wanted: MoveSelection, operation: Operation
) -> list[MovedRecord]:
    with _locked(source, target):
        found = _choose(source, target, wanted)
        operation.control.begin_commit()
        for space_id, records in found.memories.items():
            found.memories[space_id] = source.spaces.hand_over(
                space_id, records, target.spaces, wanted.params.to_space_id, operation
            )
        _move_documents(source, target, found.documents, operation)
        for entry in found.entries:
            move_entry(source, target, entry, operation)
    return found.described()


def move_entry(source: Tiers, target: Tiers, entry: Entry, operation: Operation) -> None:
    # The target's file of the same name is another file, and must not retire this rule.
    added = as_added(entry).model_copy(update={"imported_from": None})
    overflow.write_entry(Call(target, operation), added)
    gone = RemoveEntryParams(target=entry.target, id=entry.id, version=entry.version)
    source.runtime.remove(gone, operation)


def _move_documents(
    source: Tiers, target: Tiers, documents: Sequence[Revision], operation: Operation
) -> None:
    archiving.adopt(target, documents, operation)
    for each in documents:
        gone = DeleteDocumentParams(id=each.record.id, revision=each.record.revision)
        archiving.delete(source, gone, operation)


def _choose(source: Tiers, target: Tiers, wanted: MoveSelection) -> _Chosen:
    params, is_across = wanted.params, source.root.path != target.root.path
    entries, documents, memories = [], [], {}
    if is_across and wanted.covers("runtime"):
        entries = [
            entry
            for entry in source.runtime.list_entries().entries
            if wanted.admits(entry.id, entry.content, entry.created_at, None)
            if not (wanted.to_project and entry.target == "user")
        ]
    if is_across and wanted.covers("documents"):
        ids = source.documents.ids()
        named = (id for id in ids.active + ids.archived if params.ids is None or id in params.ids)
        documents = [
            each
            for each in map(source.documents.current, named)
            if wanted.admits(
                each.record.id,
                f"{each.record.title}\n{each.body}",
                each.record.created_at,
                each.notes.source_files,
            )
        ]
    if wanted.covers("spaces"):
        for space_id, records in source.spaces.movable(params):
            kept = [
                record
                for record in records
                if params.admits(record) and not is_cold_index(record.content)
                if wanted.admits(
                    record.id, record.content, record.created_at, record.status.source_files
                )
            ]
            if kept and (is_across or space_id != params.to_space_id):
                memories[space_id] = kept
    return _Chosen(entries, documents, memories)


@contextmanager
def _locked(*ends: Tiers) -> Iterator[None]:
    """Hold every lock of both roots, taken in path order as an undo takes them."""
    with ExitStack() as held:
        for _, root in sorted({tiers.root.path: tiers.root for tiers in ends}.items()):
            for lock in (root.pack_lock, root.runtime_lock, root.documents_lock):
                held.enter_context(lock)
            held.enter_context(kept_fresh(root, root.runtime_lock, root.documents_lock))
        yield
