from collections.abc import Callable
from typing import TYPE_CHECKING

from mnemon_protocol import documents
from mnemon_protocol.base import Params
from mnemon_server.contracts.operations import Operation
from mnemon_server.host.dispatch import handles
from mnemon_server.host.layers import LayerRoot, Layers
from mnemon_server.host.paging import merged_page
from mnemon_server.tiers import archiving
from mnemon_server.tiers.call import Call
from mnemon_server.tiers.tiers import Tiers

if TYPE_CHECKING:
    from mnemon_server.workers.supervisor import Supervisor


class DocumentHandlers:
    def __init__(self, layers: Layers, supervisor: Callable[[], "Supervisor"]) -> None:
        self._layers, self._supervisor = layers, supervisor

    @handles(documents.CREATE)
    def create(
        self, params: documents.CreateDocumentParams, operation: Operation
    ) -> documents.SavedDocument:
        layer = self._layers.destination(params)
        return layer.label(archiving.create(self._call(layer, operation), params))

    @handles(documents.IMPORT)
    def import_documents(
        self, params: documents.ImportDocumentsParams, operation: Operation
    ) -> documents.ImportedDocuments:
        layer = self._layers.destination(params)
        results = archiving.import_documents(layer.tiers, params, operation)
        return layer.label(documents.ImportedDocuments(results=results))

    def _stored_text(self, params: documents.UpdateDocumentParams) -> str:
        return self._holder(params.id).tiers.documents.stored_text(params.id)

    @handles(documents.UPDATE, stored_text=_stored_text)
    def update(
        self, params: documents.UpdateDocumentParams, operation: Operation
    ) -> documents.SavedDocument:
        layer = self._holder(params.id)
        return layer.label(archiving.update(self._call(layer, operation), params))

    @handles(documents.CONFIRM)
    def confirm(
        self, params: documents.RevisionParams, operation: Operation
    ) -> documents.SavedDocument:
        layer = self._holder(params.id)
        return layer.label(archiving.confirm(self._call(layer, operation), params))

    @handles(documents.ARCHIVE)
    def archive(
        self, params: documents.ArchiveDocumentParams, operation: Operation
    ) -> documents.SavedDocument:
        layer = self._holder(params.id)
        return layer.label(archiving.archive(self._call(layer, operation), layer.local(params)))

    @handles(documents.RESTORE)
    def restore(
        self, params: documents.RestoreDocumentParams, operation: Operation
    ) -> documents.SavedDocument:
        layer = self._holder(params.id)
        return layer.label(archiving.restore(self._call(layer, operation), params))

    @handles(documents.DELETE)
    def delete(
        self, params: documents.DeleteDocumentParams, operation: Operation
    ) -> documents.DeletedDocument:
        layer = self._holder(params.id)
        archiving.delete(layer.tiers, params, operation)
        return layer.label(
            documents.DeletedDocument(id=params.id, action="erased" if params.erase else "deleted")
        )

    @handles(documents.GET)
    def get(
        self, params: documents.GetDocumentParams, operation: Operation
    ) -> documents.DocumentText:
        layer = self._holder(params.id)
        return layer.label(layer.tiers.documents.get(params, is_use=_is_use(operation)))

    @handles(documents.HISTORY)
    def history(
        self, params: documents.DocumentHistoryParams, operation: Operation
    ) -> documents.DocumentHistory:
        return self._holder(params.id).tiers.documents.revisions(params)

    @handles(documents.COMPARE)
    def compare(
        self, params: documents.CompareRevisionsParams, operation: Operation
    ) -> documents.DocumentDiff:
        return self._holder(params.id).tiers.documents.compare(params)

    @handles(documents.LIST)
    def list_documents(
        self, params: documents.ListDocumentsParams, operation: Operation
    ) -> documents.DocumentPage:
        return merged_page(
            self._layers,
            lambda tiers, p: tiers.documents.list_documents(p),
            params,
            newest_first=False,
        )

    @handles(documents.IDS)
    def list_ids(self, params: Params, operation: Operation) -> documents.DocumentIds:
        first, *others = (layer.tiers.documents.ids() for layer in self._layers.all)
        for other in others:
            first = documents.DocumentIds.model_construct(
                active=first.active + other.active,
                archived=first.archived + other.archived,
                revision=f"{first.revision}+{other.revision}",
            )
        return first

    @handles(documents.SEARCH)
    def search(
        self, params: documents.SearchDocumentsParams, operation: Operation
    ) -> documents.DocumentHits:
        def search(tiers: Tiers, query: documents.SearchDocumentsParams) -> documents.DocumentHits:
            return tiers.documents.search(query, is_use=_is_use(operation))

        return best_hits(self._layers.each(search, params), params.limit)

    def _holder(self, document_id: str) -> LayerRoot:
        return self._layers.holder(lambda tiers: tiers.documents.presence(document_id))

    def _call(self, layer: LayerRoot, operation: Operation) -> Call:
        return Call(layer.tiers, operation, self._supervisor)


def best_hits(found: list[documents.DocumentHits], limit: int) -> documents.DocumentHits:
    hits = sorted((hit for each in found for hit in each.results), key=lambda hit: -hit.score)
    problems = [problem for each in found for problem in each.problems]
    return documents.DocumentHits(results=hits[:limit], problems=problems)


def _is_use(operation: Operation) -> bool:
    """Whether a read counts as use. Use decides what is archived first, so a visitor's does not."""
    return operation.caller.rights != "visitor"
