"""New memories. Only identical text is a duplicate, and only `supersedes` retires anything."""

import uuid
from collections.abc import Sequence
from functools import partial

from mnemon_protocol.base import Problem
from mnemon_protocol.errors import Conflict, DomainError, NotFound
from mnemon_protocol.memories import (
    IMPORT,
    MAX_TAGS,
    REMEMBER,
    REQUESTED_TAG,
    ImportParams,
    Memory,
    RememberParams,
    RememberResult,
    Stored,
)
from mnemon_protocol.runtime import LOCAL_ARCHIVE
from mnemon_server.contracts.ledger import Ledger
from mnemon_server.contracts.operations import Operation
from mnemon_server.contracts.provider import ExactRemembering, MemoryStatus, Record, Remembering
from mnemon_server.sources.spaces.management.catalog import CatalogRow
from mnemon_server.sources.spaces.management.directory import Directory, archived, reported
from mnemon_server.sources.spaces.management.lifecycle import Lifecycle
from mnemon_server.sources.spaces.records.conflicts import compared, contradicts
from mnemon_server.sources.spaces.records.duplicates import match_twins
from mnemon_server.sources.spaces.records.linker import Linker
from mnemon_server.sources.spaces.records.transaction import SpaceTransaction, is_current
from mnemon_server.sources.spaces.writes.reroute import Transactions, routed
from mnemon_server.storage.clock import timestamp

_LABELS = {"category", "importance", "tags", "entities", "source"}
_PLAIN = MemoryStatus()
_REPORTED_EVERY = 20
_SLICE = 2_000
"""An import reports progress, and can be cancelled, after this many items."""


class MemoryWriter:
    def __init__(self, directory: Directory, lifecycle: Lifecycle) -> None:
        self._directory, self._lifecycle = directory, lifecycle
        self._environment = directory.environment

    def remember(self, params: RememberParams, operation: Operation) -> RememberResult:
        self._environment.checkout.require(params.source_paths or ())
        old_id = params.supersedes
        if old_id and (archive := self._directory.archive_of(old_id, None)):
            archived(archive, old_id)
            # The archive takes no writes, so the correction goes to a space, and goes first.
            space_id = None if params.space_id == LOCAL_ARCHIVE else params.space_id
            correction = params.model_copy(update={"supersedes": None, "space_id": space_id})
            result = self.remember(correction, operation)
            archive.remove(old_id, operation, erase=False)
            others = [each for each in result.conflicts if each.id != old_id]
            return result.model_copy(update={"conflicts": others})
        return routed(self._directory, operation, partial(self._remember, params, operation))

    def _remember(
        self, params: RememberParams, operation: Operation, changing: Transactions
    ) -> RememberResult:
        record = self._record(params, str(uuid.uuid4()), timestamp("seconds"))
        space = self._space(params.space_id, params.supersedes)
        conflicts = self.conflicts([space], params)
        (stored,) = self._store(space, [(params, record)], operation, changing)
        return RememberResult(
            id=stored.id, space_id=space.id, action=stored.action, conflicts=conflicts
        )

    def conflicts(self, spaces: Sequence[CatalogRow], params: RememberParams) -> list[Memory]:
        """What the text may contradict in those spaces and the local archive.

        Failures are ignored, since advice must not block a write.
        """
        found: list[Memory] = []
        for space in spaces:
            with reported([], space.id):
                found += self._conflicts(space, params)
        if archive := self._directory.archive:
            with reported([], LOCAL_ARCHIVE):
                found += [
                    self._directory.present(Memory, other, LOCAL_ARCHIVE)
                    for other in archive.resembling(params.content, self._environment.branch())
                    if contradicts(params.content, other.content)
                ]
        return found

    def import_memories(self, params: ImportParams, operation: Operation) -> list[Stored]:
        """Each space takes its items in one transaction."""
        now = timestamp("seconds")
        # In rising order, they enter every index on ids page by page instead of at random.
        ids = sorted(str(uuid.uuid4()) for _ in params.items)
        items = [(i, self._record(i, key, now)) for i, key in zip(params.items, ids, strict=True)]
        results: dict[int, Stored] = {}

        def store_the_rest(changing: Transactions) -> None:
            spaces: dict[tuple[str | None, str | None], CatalogRow] = {}
            places: dict[str, tuple[CatalogRow, list[int]]] = {}
            for place, item in enumerate(params.items):
                if place in results:
                    continue
                if (named := (item.space_id or params.space_id, item.supersedes)) not in spaces:
                    spaces[named] = self._space(*named)
                places.setdefault(spaces[named].id, (spaces[named], []))[1].append(place)
            for space, _ in places.values():  # a damaged one refuses before any is written to
                self._directory.driver(space).count()
            for space, some in places.values():
                stored = self._store(space, [items[place] for place in some], operation, changing)
                results.update(zip(some, stored, strict=True))

        routed(self._directory, operation, store_the_rest)
        return [results[place] for place in range(len(items))]

    def _space(self, space_id: str | None, supersedes: str | None) -> CatalogRow:
        if supersedes:  # a correction joins what it corrects, so that both commit together
            return self._directory.locate(supersedes, space_id).space
        return self._directory.row(space_id) if space_id else self._lifecycle.destination()

    def _record(self, item: RememberParams, memory_id: str, now: str) -> Record:
        status = _PLAIN
        if item.expires_at or item.branches or item.source_paths:
            paths = item.source_paths
            status = MemoryStatus(
                expires_at=item.expires_at,
                branches=tuple(dict.fromkeys(item.branches or ())),
                source_files=self._environment.checkout.record(paths) if paths else None,
            )
        return Record(
            memory_id,
            item.content,
            item.created_at or now,
            item.category,
            item.importance,
            item.tags,
            item.entities,
            item.source,
            status,
        )

    def _conflicts(self, space: CatalogRow, params: RememberParams) -> list[Memory]:
        if not self._directory.can(space, Ledger):
            return []
        ledger = self._directory.able(space, Ledger, "compare memories")
        return [
            self._directory.present(Memory, other, space.id)
            for other, verdict in compared(ledger, params.content, self._environment.branch())
            if verdict.kind == "conflict" and other.id != params.supersedes
        ]

    def _store_in_service(
        self, space: CatalogRow, items: Sequence[RememberParams], operation: Operation
    ) -> list[Stored]:
        """Store items in a service. It has no transactions, so a failure says how far it got."""
        operation.control.begin_commit()
        if self._directory.can(space, ExactRemembering):
            receipts = self._directory.able(space, ExactRemembering, "store").remember_exactly(
                items
            )
        else:
            receipts = map(
                self._directory.able(space, Remembering, "store a memory").remember, items
            )
        stored: list[Stored] = []
        try:
            for receipt in receipts:
                stored.append(receipt)
                if len(stored) % _REPORTED_EVERY == 0:
                    operation.control.progress(len(stored), len(items), f"Storing in {space.name}")
        except DomainError as error:
            if not stored:
                raise
            message = f"{space.name} took the first {len(stored)} items. Then: {error.message}"
            raise type(error)(message, **error.facts, taken=len(stored)) from None
        return stored

    def _store(
        self,
        space: CatalogRow,
        items: Sequence[tuple[RememberParams, Record]],
        operation: Operation,
        changing: Transactions,
    ) -> list[Stored]:
        needs_ledger = any(record.status != _PLAIN for _, record in items)
        if not (needs_ledger or self._directory.can(space, Ledger)):
            return self._store_in_service(space, [item for item, _ in items], operation)
        ledger = self._directory.able(space, Ledger, "keep an expiry, branches or source paths")
        kept: list[Record] = []
        # Any other method stores here what it then takes out of another tier.
        relying = operation.method not in (REMEMBER.name, IMPORT.name)
        with changing(ledger) as changes:
            linker, outgoing = Linker(changes.editor), _prepare_corrections(changes, items)
            for start in range(0, len(items), _SLICE):
                if len(items) > _SLICE:
                    operation.control.progress(start, len(items), f"Storing in {space.name}")
                records = [record for _, record in items[start : start + _SLICE]]
                held = changes.editor.holding([*{record.content for record in records}])
                held = [record for record in held if record.id not in outgoing]
                holders, new = match_twins(changes, records, held, relying=relying)
                edges = linker.connect(new)
                changes.add(new)
                changes.editor.link(edges)
                kept += holders
            for (item, given), record in zip(items, kept, strict=True):
                if item.supersedes and item.supersedes != record.id:
                    _supersede(changes, item.supersedes, record, is_known=record is not given)
        operation.problems += [
            Problem(
                kind="skipped",
                message=f"The memory {record.id} has the text, but took only some of the tags. It "
                f"can have {MAX_TAGS}.",
                tier="spaces",
                space_id=space.id,
                id=record.id,
            )
            for (item, _), record in zip(items, kept, strict=True)
            if item.tags and not set(record.tags).issuperset(item.tags)
        ]
        return [
            Stored(id=held.id, space_id=space.id, action="stored" if held is given else "skipped")
            for (_, given), held in zip(items, kept, strict=True)
        ]


def _prepare_corrections(
    changes: SpaceTransaction, items: Sequence[tuple[RememberParams, Record]]
) -> set[str]:
    """Prepare corrections, and return the old ids whose labels, limits or date change.

    Such a change is a correction even if the text stays the same.
    """
    corrections = [(item.supersedes, item, record) for item, record in items if item.supersedes]
    olds = changes.editor.get([old_id for old_id, _, _ in corrections]) if corrections else {}
    relabelled = set()
    for old_id, item, record in corrections:
        if old := olds.get(old_id):
            given = item.model_fields_set & _LABELS
            _inherit(old, record, given)
            has_other_labels = any(getattr(item, label) != getattr(old, label) for label in given)
            if has_other_labels or item.created_at or _limits(record.status) != _limits(old.status):
                relabelled.add(old_id)
    return relabelled


def _limits(status: MemoryStatus) -> tuple[str | None, set[str], set[str]]:
    files = status.source_files
    return status.expires_at, {*status.branches}, {*files.hashes} if files else set()


def _inherit(old: Record, new: Record, given: set[str]) -> None:
    """Carry an old memory's fields into its correction.

    A form or a model sends them all back, so a past expiry and the entities that left the text are
    dropped.
    """
    status = new.status
    if status.expires_at == old.status.expires_at and status.is_expired(timestamp("seconds")):
        new.status = status._replace(expires_at=None)
    if new.content == old.content:
        for label in _LABELS - given:
            setattr(new, label, getattr(old, label))
    else:
        if REQUESTED_TAG in old.tags and "tags" not in given:  # a corrected rule is still a rule
            new.tags = [REQUESTED_TAG]
        was, now = old.content.casefold(), new.content.casefold()
        gone = {e for e in old.entities if e.casefold() in was and e.casefold() not in now}
        new.entities = [name for name in new.entities if name not in gone]


def _supersede(changes: SpaceTransaction, old_id: str, new: Record, *, is_known: bool) -> None:
    old = changes.editor.get([old_id]).get(old_id)
    successor = old.status.superseded_by if old else None
    if successor == new.id:  # the same request, sent again
        return
    if successor:
        raise Conflict(
            f"{old_id} was superseded by {successor}. Nothing was stored; correct that one.",
            id=old_id,
            superseded_by=successor,
        )
    if old is None or not is_current(old):
        raise NotFound(f"{old_id} is no longer current, so nothing was stored.", id=old_id)
    status = old.status._replace(state="superseded", superseded_by=new.id)
    changes.restate(old, "superseded", status)
    changes.keep([new] if is_known else [], relying=True)
