"""The Documents tier, put together from its parts."""

import threading
from bisect import bisect_right
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from mnemon_protocol.base import Problem
from mnemon_protocol.documents import (
    CompareRevisionsParams,
    DocumentDiff,
    DocumentHistory,
    DocumentHistoryParams,
    DocumentHits,
    DocumentIds,
    DocumentPage,
    DocumentParams,
    DocumentText,
    GetDocumentParams,
    ListDocumentsParams,
    SearchDocumentsParams,
)
from mnemon_protocol.errors import Damaged, DomainError, InvalidParams, NotFound
from mnemon_protocol.history import HistoryItem, ListHistoryParams
from mnemon_server.contracts.operations import Operation
from mnemon_server.contracts.store import Environment, Presence, UndoPlan
from mnemon_server.merge.policies import Policy
from mnemon_server.sources.documents import conflict_copies, health, history, wiki
from mnemon_server.sources.documents.background import BackgroundWrites
from mnemon_server.sources.documents.changes import DocumentEdits
from mnemon_server.sources.documents.folder import DocumentFolder
from mnemon_server.sources.documents.import_plan import DocumentImportPlan
from mnemon_server.sources.documents.managed_file import body_hash, normal_body
from mnemon_server.sources.documents.reader import DocumentReader
from mnemon_server.sources.documents.receiver import DocumentReceiver, DocumentSide
from mnemon_server.sources.documents.records import (
    CAPACITY_BYTES,
    PLACE_PREFIX,
    DocumentRecord,
    place_of,
    size_of,
)
from mnemon_server.sources.documents.revision_log import DocumentJournal
from mnemon_server.sources.documents.revisions import ExtraFields, Header, Revision
from mnemon_server.sources.documents.writer import DocumentWriter
from mnemon_server.storage.failures import FAILURES

if TYPE_CHECKING:
    from mnemon_server.sources.documents.finder import DocumentFinder


class DocumentStore:
    """Reads documents. Writes go through `changes`."""

    def __init__(self, environment: Environment) -> None:
        self._environment, self._checkout = environment, environment.checkout
        self._folder = folder = DocumentFolder(environment.root)
        writable = environment.writable
        self._journal = journal = DocumentJournal(environment.root.state, writable=writable)
        self._background = BackgroundWrites(
            folder, journal, lambda document_id: self._writer.adopt(document_id)
        )
        self._reader = DocumentReader(
            folder, journal, writable=writable, on_edit=self._background.note_edit
        )
        self._writer: DocumentWriter = DocumentWriter(folder, journal, self._reader)
        self.changes = DocumentEdits(
            environment,
            folder,
            journal,
            self._reader,
            self._writer,
            self._background,
            self._reindex,
        )
        self._lock = threading.Lock()
        self._finder: DocumentFinder | None = None

    def ids(self) -> DocumentIds:
        return self._folder.index().ids

    def current(self, document_id: str) -> Revision:
        return self._reader.one(document_id)

    def room(self) -> int:
        """How many bytes are free for active documents."""
        return CAPACITY_BYTES - size_of(self._folder.index().by_status["active"])

    def titles(self) -> list[str]:
        """As the index has them, so no file is looked at."""
        return [record.title for record in self._folder.index().records.values()]

    def count_before(self, moment: str) -> int:
        return sum(record.created_at < moment for record in self._folder.index().records.values())

    def cited_folders(self) -> list[str]:
        """For each document that cites files, the folder that they were in."""
        revisions = self._reader.many(self._folder.index().by_status["all"])[0].values()
        return [files.workspace for each in revisions if (files := each.notes.source_files)]

    def stored_text(self, document_id: str) -> str:
        current = self.current(document_id)
        return "\n".join([current.record.title, current.record.description, current.body])

    def presence(self, document_id: str) -> Presence:
        if document_id in self._folder.index().records:
            return Presence.CURRENT
        with self._journal.revision_log() as log:
            return Presence.RETIRED if log.page(document_id) else Presence.ABSENT

    def get(self, params: GetDocumentParams, *, is_use: bool) -> DocumentText:
        revision = self._revision(params.id, params.revision)
        text = revision.outline.section(params.section) if params.section else revision.body
        end = params.offset + (params.length or len(text))
        if is_use:
            self._note_use([params.id])
        is_whole = len(content := text[params.offset : end]) == len(revision.body)
        links = wiki.links_in(text, self._records()) if is_whole and "[[" in text else []
        return DocumentText(
            **vars(revision.describe(self._checkout)),
            content=content,
            content_hash=revision.record.content_hash,
            tags=revision.tags or None if is_whole else None,
            links=links or None,
            next_offset=end if end < len(text) else None,
        )

    def list_documents(self, params: ListDocumentsParams) -> DocumentPage:
        """A document whose file cannot be read is listed as the index has it, with a problem."""
        index = self._folder.index()
        records = index.by_status[params.status]
        if params.source_path:
            records = self._citing(records, params.source_path)
        if params.tag:
            readable = self._reader.many(records)[0].items()
            tagged = {name for name, each in readable if wiki.is_among(params.tag, each.tags)}
            records = [record for record in records if record.id in tagged]
        if params.cursor and not params.cursor.startswith(PLACE_PREFIX):
            raise InvalidParams("cursor: must be the nextCursor of the page before")
        start = bisect_right(records, params.cursor, key=place_of) if params.cursor else 0
        page = records[start : start + params.limit]
        revisions, problems = self._reader.many(page)
        return DocumentPage(
            items=[
                (revisions.get(each.id) or Header(each, ExtraFields())).describe(self._checkout)
                for each in page
            ],
            total=len(records),
            next_cursor=place_of(page[-1]) if start + len(page) < len(records) else None,
            problems=index.problems + problems,
        )

    def search(self, params: SearchDocumentsParams, *, is_use: bool) -> DocumentHits:
        index = self._folder.index()
        if not index.records:
            return DocumentHits(results=[], problems=index.problems)
        hits = self._find().search(params)
        if is_use and params.query.strip():
            self._note_use(hit.id for hit in hits.results)
        return hits

    def revisions(self, params: DocumentHistoryParams) -> DocumentHistory:
        record = self._folder.index().records.get(params.id)
        self._reader.many([record] if record else [])
        return history.history_of(self._journal, params, indexed=record is not None)

    def compare(self, params: CompareRevisionsParams) -> DocumentDiff:
        numbers = params.from_revision, params.to_revision
        return history.diff_of(*(self._revision(params.id, number).body for number in numbers))

    def records_of(self, document_id: str) -> list[DocumentRecord]:
        """The record of each revision in the document's history."""
        with self._journal.revision_log() as log:
            return [row.header.record for row in log.page(document_id)]

    def removals(self) -> dict[str, bool]:
        with self._journal.revision_log() as log:
            return log.removals()

    def import_plan(self) -> DocumentImportPlan:
        return DocumentImportPlan(
            self._environment, self._folder.index(), self._journal, self._reader
        )

    def receive(self, revision: Revision, policy: Policy, operation: Operation) -> None:
        side = DocumentSide(self._folder, self._journal, self._reader, self._writer)
        with self._writer.locked():
            if change := DocumentReceiver(side, policy, operation.problems).plan(revision):
                self._writer.commit([change], operation)
                self._reindex()

    def conflict_copies(self, document_id: str) -> list[DocumentRecord]:
        """The last known record of each conflict copy, including deleted ones."""
        ending = conflict_copies.ending_for(document_id)
        with self._journal.revision_log() as log:
            ids = log.document_ids() | self._folder.index().records.keys()
        copies = sorted(each for each in ids if each.endswith(ending) and each != document_id)
        return [self.changes.last_known(DocumentParams(id=each)).record for each in copies]

    def erase(self, params: DocumentParams, operation: Operation) -> None:
        self.changes.erase(params, operation)
        self._find().erase()

    def problems(self, *, thorough: bool = False) -> list[Problem]:
        return health.problems_of(self._folder, self._journal, thorough=thorough)

    def pending_vectors(self) -> int:
        with suppress(*FAILURES):  # `problems` reports it
            if self._environment.embedding.state != "off" and self.ids().active:
                return self._find().pending()
        return 0

    def history(self, query: ListHistoryParams) -> list[HistoryItem]:
        # Reading the files journals any saves made in an editor. Those belong to no session, turn
        # or run, so a query for one of these can skip it.
        if not (query.operation_id or query.session_id or query.turn_id or query.run_id):
            with suppress(DomainError):
                active = self._folder.index().by_status["active"]
                self._reader.many([each for each in active if query.id in (None, each.id)])
        if self._environment.writable and not self._journal.is_settled():
            with self._writer.locked():  # drops a change that a kill cut short
                pass
        return self._journal.history(query)

    def plan_undo(self, operation_ids: Sequence[str]) -> list[UndoPlan]:
        return self.changes.plan_undo(operation_ids)

    def erase_copies(self, texts: Sequence[str], operation: Operation) -> None:
        """Erase the past revisions whose whole body is one of `texts`.

        A document that has that body now was written on purpose, so it stays and is reported.
        """
        hashes = erased_hashes(texts, operation)
        left = operation.erased_ids.difference(record.id for record in self._records())
        with self._journal.revision_log() as log:
            # A document that was moved away left its earlier revisions here.
            hashes = {*hashes, *(each for id in left for each in log.versions(id))}
            is_held = bool(log.holders(hashes))
        if is_held:
            self.changes.erase_revisions(hashes)
        operation.problems += [
            Problem(
                kind="copyRemains",
                message=f"The document {record.title!r} has the same text. Erase it too.",
                tier="documents",
                id=record.id,
            )
            for record in self._records()
            if record.content_hash in hashes
        ]

    def erase_traces(self, operation: Operation) -> None:
        if self._journal.has_history():
            self._journal.empty_log()
            self._find().erase()

    def watch(self) -> Callable[[], list[str] | None]:
        seen = self._change_marks() or {}

        def changed_ids() -> list[str] | None:
            nonlocal seen
            if (now := self._change_marks()) is None:
                return None
            before, seen = seen, now
            return [each for each in before | now if before.get(each) != now.get(each)] or None

        return changed_ids

    def close(self) -> None:
        self._background.close()
        if self._finder:
            self._finder.close()
        self._journal.close()

    def _records(self) -> list[DocumentRecord]:
        """Every record, or none if the index is damaged, so that history can still be read."""
        with suppress(Damaged):
            return list(self._folder.index().records.values())
        return []

    def _citing(self, records: Sequence[DocumentRecord], path: str) -> list[DocumentRecord]:
        """The records that cite `path` in this project, not a file of that name in another.

        dsh-mnemon's documents name no project, so they match by path alone.
        """
        name = Path(path).name
        alike = [r for r in records if any(each.endswith(name) for each in r.source_paths)]
        if not alike:
            return []
        (revisions, _), file = self._reader.many(alike), self._checkout.locate(path)

        def cites(record: DocumentRecord) -> bool:
            files = revisions[record.id].notes.source_files if record.id in revisions else None
            if files is None:
                return path in record.source_paths
            named = files.model_copy(update={"hashes": dict.fromkeys(record.source_paths)})
            return self._checkout.cites(named, file)

        return list(filter(cites, alike))

    def _revision(self, document_id: str, number: int | None) -> Revision:
        if number is None:
            return self.current(document_id)
        with suppress(NotFound, Damaged):
            if (current := self.current(document_id)).record.revision == number:
                return current
        return history.revision_of(self._journal, document_id, number)

    def _change_marks(self) -> dict[str, tuple[int, str]] | None:
        """Each document's revision and state, to detect changes.

        None while the index is damaged.
        """
        try:
            records = self._folder.index().by_status["all"]
        except DomainError:
            return None
        revisions, _ = self._reader.many(records)
        marks = {name: (each.record.revision, each.state) for name, each in revisions.items()}
        return {record.id: marks.get(record.id, (0, "unreadable")) for record in records}

    def _note_use(self, document_ids: Iterable[str]) -> None:
        if self._environment.writable:
            self._background.note_use(document_ids)

    def _reindex(self) -> None:
        """Refresh the search index, unless that would load numpy for no search and no vectors."""
        if self._finder or self._environment.embedding.state == "ready":
            self._find().refresh()

    def _find(self) -> "DocumentFinder":
        from mnemon_server.sources.documents.finder import DocumentFinder

        with self._lock:
            if self._finder is None:
                self._finder = DocumentFinder(self._environment, self._folder, self._reader)
            return self._finder


def erased_hashes(texts: Sequence[str], operation: Operation) -> set[str]:
    return operation.erased_hashes | {body_hash(normal_body(text)) for text in texts}
