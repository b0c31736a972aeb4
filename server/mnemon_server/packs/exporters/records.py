"""What is current in a root, as flat records. The key `record` names the kind of each."""

from collections import Counter
from collections.abc import Container, Iterator, Sequence
from typing import Any, NamedTuple

from mnemon_protocol.base import MAX_PAGE, LayerName, Problem
from mnemon_protocol.documents import ListDocumentsParams
from mnemon_protocol.errors import DomainError
from mnemon_protocol.memories import ListMemoriesParams, Memory
from mnemon_protocol.runtime import LOCAL_ARCHIVE
from mnemon_protocol.transfer import Counts, ExportFileParams
from mnemon_server.contracts.ledger import Ledger
from mnemon_server.contracts.operations import Operation
from mnemon_server.contracts.provider import Browsing, Record
from mnemon_server.packs.stores import Stores
from mnemon_server.sources.documents.folder import problem_of
from mnemon_server.sources.spaces.management.catalog import CatalogRow
from mnemon_server.sources.spaces.management.directory import reported
from mnemon_server.sources.spaces.records.scan import current_records

Flat = dict[str, Any]

_ARCHIVE = CatalogRow(
    LOCAL_ARCHIVE, "Runtime archive", "Entries that overflowed Runtime memory.", True
)


class ExportedRoot(NamedTuple):
    stores: Stores
    layer: LayerName | None
    params: ExportFileParams
    """The export's params, with `space_ids` limited to this root's own."""


class Records:
    def __init__(self, roots: Sequence[ExportedRoot], operation: Operation) -> None:
        self._roots, self._operation = roots, operation
        self.counts: Counter[str] = Counter()

    def __iter__(self) -> Iterator[Flat]:
        for stores, layer, params in self._roots:
            for record in _RecordsOfRoot(stores, params, self._operation):
                self.counts[record["record"]] += 1
                yield record | {"layer": layer} if layer else record


class _RecordsOfRoot:
    """One root's records. An unreadable part is only reported, so a damaged root still exports."""

    def __init__(self, stores: Stores, params: ExportFileParams, operation: Operation) -> None:
        self._stores, self._params = stores, params
        self._problems, self._control = operation.problems, operation.control

    def __iter__(self) -> Iterator[Flat]:
        parts = {"runtime": self._runtime, "spaces": self._spaces, "documents": self._documents}
        named: Container[str] = self._params.tiers or (
            ["spaces"] if self._params.space_ids else parts
        )
        for tier in (tier for tier in parts if tier in named):
            yield from parts[tier]()

    def _runtime(self) -> Iterator[Flat]:
        runtime = self._stores.runtime
        try:
            listed = runtime.list_entries()
            self._problems += listed.problems
            for entry in listed.entries:
                yield {"record": "entry"} | entry.model_dump(exclude={"id", "updated_at"})
            archived, cursor = [], None
            while True:
                page = self._stores.spaces.list_memories(
                    ListMemoriesParams(space_id=LOCAL_ARCHIVE, limit=MAX_PAGE, cursor=cursor)
                )
                archived += page.items
                if (cursor := page.next_cursor) is None:
                    break
        except DomainError as error:
            self._problems.append(Problem.of(error, tier="runtime"))
            return
        self._problems += page.problems
        if archived:
            yield _space(_ARCHIVE)
            yield from map(_memory, reversed(archived))

    def _spaces(self) -> Iterator[Flat]:
        directory, named = self._stores.spaces.directory, self._params.space_ids
        self._problems += directory.catalog.problems()
        for row in directory.selected(named) if named else directory.rows().values():
            with reported(self._problems, row.id, unless=bool(named)):
                driver = directory.able(row, Browsing, "list its memories")
                records = current_records(driver)
                links = list(_links(driver, row.id, records)) if isinstance(driver, Ledger) else []
                self._problems += directory.skipped(row)
                yield _space(row)
                for done, record in enumerate(records):
                    if done % MAX_PAGE == 0:
                        self._control.progress(done, len(records), f"Exporting {row.name}")
                    yield _memory(directory.present(Memory, record, row.id))
                yield from links

    def _documents(self) -> Iterator[Flat]:
        documents = self._stores.documents
        try:
            ids = documents.ids()
            self._problems += documents.list_documents(ListDocumentsParams(limit=1)).problems
        except DomainError as error:
            self._problems.append(problem_of(error))
            return
        for done, document_id in enumerate(every := ids.active + ids.archived):
            self._control.progress(done, len(every), "Exporting documents")
            try:
                revision = documents.current(document_id)
            except DomainError as error:
                self._problems.append(problem_of(error))
                continue
            fields = revision.describe(self._stores.environment.checkout).model_dump(
                exclude={"path", "size_bytes", "revision"}
            )
            yield {"record": "document"} | fields | {"content": revision.body}


def counted(kinds: Counter[str]) -> Counts:
    return Counts(
        memories=kinds["memory"],
        links=kinds["link"],
        documents=kinds["document"],
        entries=kinds["entry"],
        spaces=kinds["space"],
    )


def _space(row: CatalogRow) -> Flat:
    fields = {"title": row.name, "description": row.description, "active": row.active}
    return {"record": "space", "spaceId": row.id} | fields


def _memory(memory: Memory) -> Flat:
    return {"record": "memory"} | memory.model_dump()


def _links(ledger: Ledger, space_id: str, records: Sequence[Record]) -> Iterator[Flat]:
    """The links that a caller made. Automatic ones are many, and an import makes them again."""
    ids = [record.id for record in records]
    exported = set(ids)
    for start in range(0, len(ids), MAX_PAGE):
        sources = set(ids[start : start + MAX_PAGE])
        with ledger.reading() as reader:
            edges = reader.edges(list(sources))
        for edge in edges:
            is_asked = edge.source_id != edge.target_id and not edge.is_automatic
            if is_asked and edge.source_id in sources and edge.target_id in exported:
                ends = {"spaceId": space_id, "sourceId": edge.source_id, "targetId": edge.target_id}
                reason = {"reason": edge.details["reason"]} if "reason" in edge.details else {}
                yield {"record": "link", **ends, "type": edge.type, "weight": edge.weight, **reason}
