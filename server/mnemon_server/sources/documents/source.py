"""Documents as a turn sees them: the ids are pinned, and the text is read live."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal, Self

from pydantic import Field, model_validator

from mnemon_protocol import documents
from mnemon_protocol.base import Id, Params, optional
from mnemon_protocol.documents import Body, Description, Document, DocumentIds, Title
from mnemon_protocol.errors import DomainError, NotInView
from mnemon_protocol.settings import RecallQuality
from mnemon_protocol.turns import Activity
from mnemon_protocol.validation import build
from mnemon_protocol.views import Item
from mnemon_server.contracts.operations import Caller
from mnemon_server.contracts.source import (
    DURABLE_EVIDENCE,
    NARRATIVE,
    Access,
    Action,
    Done,
    Facts,
    Found,
    Projection,
    Route,
    Source,
    layer_labels,
)
from mnemon_server.storage.clock import local_day

_EXCERPT = 1_400
_PREFETCHED_EXCERPT = 500
_PAGE = 12_000
_SUGGESTIONS = 3
_MOST_CITING = 3
_NOTHING = Params()


@dataclass(frozen=True)
class DocumentsGrant:
    ids: DocumentIds
    quality: RecallQuality


class DocumentSearchInput(Params):
    query: str = Field(max_length=2_000)
    include_archived: bool = False
    limit: int = Field(default=4, ge=1, le=20)


class DocumentReadInput(Params):
    id: Id
    section: str | None = optional()
    offset: int = Field(default=0, ge=0)


class DocumentCreateInput(Params):
    title: Title
    content: Body
    description: Description = ""
    source_paths: list[str] | None = optional()
    everywhere: bool | None = optional()


class DocumentManageInput(Params):
    action: Literal["create", "update", "archive"]
    id: str | None = optional()
    title: str | None = optional()
    description: str | None = optional()
    content: str | None = optional()
    old_text: str | None = optional()
    new_text: str | None = optional()
    source_paths: list[str] | None = optional()

    @model_validator(mode="after")
    def _names_a_document(self) -> Self:
        if (self.action == "create") != (self.id is None):
            raise ValueError("update and archive need an id, and create takes none")
        return self


def _search(access: Access[DocumentsGrant], input: DocumentSearchInput) -> Found:
    pinned = access.grant.ids
    ids = [*pinned.active, *(pinned.archived if input.include_archived else ()), *access.created]
    if not ids:
        return Found()
    # The ids are ours, and checking thousands of them again would cost more than the search.
    params = documents.SearchDocumentsParams.model_construct(
        query=input.query,
        limit=input.limit,
        include_archived=input.include_archived,
        ids=ids,
        excerpt_characters=_PREFETCHED_EXCERPT if access.prefetching else _EXCERPT,
    )
    hits = access.call(documents.SEARCH, params)
    if not hits.results and not access.prefetching:
        return _suggestions(access, params)
    items = [
        _item(hit, hit.excerpt, f"offset {hit.offset}").model_copy(
            update={
                "relevance": access.grant.quality.relevance_of(hit.score),
                "score": hit.score,
                # Two prompts centre their excerpts of one passage differently.
                "identity": f"{hit.revision} {hit.stale} {hit.heading} {hit.offset // _EXCERPT}",
            }
        )
        for hit in hits.results
    ]
    return Found(items, problems=hits.problems)


def _suggestions(access: Access[DocumentsGrant], search: documents.SearchDocumentsParams) -> Found:
    blank = {"query": "", "limit": _SUGGESTIONS, "include_archived": False}
    latest = access.call(documents.SEARCH, search.model_copy(update=blank)).results
    items = [_item(d, d.description or d.title, "suggestion") for d in latest]
    return Found(items, note="Nothing matched. These documents changed last." if items else "")


def _read(access: Access[DocumentsGrant], input: DocumentReadInput) -> Found:
    _require(access, input.id, [*access.grant.ids.active, *access.grant.ids.archived])
    # Half, since the budget counts a character outside the BMP as two.
    length = max(1, min(_PAGE, access.budget.max_evidence_characters // 2))
    text = access.call(
        documents.GET, build(documents.GetDocumentParams, **dict(input), length=length)
    )
    more = "" if text.next_offset is None else f"It goes on at offset {text.next_offset}."
    return Found([_item(text, text.content)], note=more)


def _create(access: Access[DocumentsGrant], input: DocumentCreateInput) -> Done:
    params = build(documents.CreateDocumentParams, **dict(input), make_room=False)
    return _done(access, "created", access.call(documents.CREATE, params))


def _manage(access: Access[DocumentsGrant], input: DocumentManageInput) -> Done:
    # Archiving leaves a memory that points to the document, so it is a write to the spaces too.
    may_archive = not access.delegated and DURABLE_EVIDENCE in access.writable_roles
    fields = {name: value for name, value in input if value is not None and name != "action"}
    fields["make_room"] = may_archive and access.make_room
    if input.id is None:
        saved = access.call(documents.CREATE, build(documents.CreateDocumentParams, **fields))
        return _done(access, "created", saved)
    _require(access, input.id, access.grant.ids.active)
    fields["revision"] = revision = _revision_read(access, input.id)
    if input.action == "update":
        saved = access.call(documents.UPDATE, build(documents.UpdateDocumentParams, **fields))
        return _done(access, "updated", saved)
    if not may_archive:
        raise NotInView("Only a root agent that may write to the spaces can archive a document.")
    params = build(documents.ArchiveDocumentParams, id=input.id, revision=revision)
    return _done(access, "archived", access.call(documents.ARCHIVE, params))


def _revision_read(access: Access[DocumentsGrant], id: str) -> object:
    """The revision that the model last read, so that a later edit is not overwritten."""
    if seen := access.seen.get(id):
        return seen.provenance["revision"]
    return access.call(documents.GET, documents.GetDocumentParams(id=id, length=1)).revision


def _require(access: Access[DocumentsGrant], id: str, granted: list[str]) -> None:
    if id not in granted and id not in access.created:
        raise NotInView("This turn has no such document. Take an id from a search.", id=id[:200])


def _done(access: Access[DocumentsGrant], action: str, saved: documents.SavedDocument) -> Done:
    access.created.add(saved.id)
    details = {"action": action} | saved.model_dump(include={"id", "revision", "archived", "layer"})
    return Done(_item(saved, saved.title), details, operation_id=saved.operation_id)


def _item(document: Document, text: str, *labels: str) -> Item:
    marks = ["stale"] * bool(document.stale) + ["archived"] * (document.status == "archived")
    return Item(
        id=document.id,
        text=text,
        labels=[
            document.title,
            local_day(document.updated_at),
            *layer_labels(document.layer),
            *marks,
            *labels,
        ],
        provenance=document.model_dump(
            include={"title", "revision", "status", "path", "stale", "layer"}
        ),
    )


class DocumentsSource(Source[DocumentsGrant]):
    """Markdown records of the project, searched and read through tools."""

    role = NARRATIVE
    tools = (
        Route(
            id="search",
            name="mnemon_document_search",
            description="Find the best passages of project documents.",
            input=DocumentSearchInput,
            capability="search",
            run=_search,
            prefetch=2,
        ),
        Route(
            id="read",
            name="mnemon_document_read",
            description="Read a document, or the section under one heading.",
            input=DocumentReadInput,
            capability="read",
            run=_read,
            max_calls=8,
            verbatim=True,
        ),
        Action(
            id="create",
            name="mnemon_document_create",
            description="Save a new Markdown document: a design, runbook or handoff.",
            input=DocumentCreateInput,
            capability="write",
            run=_create,
        ),
        Action(
            id="manage",
            name="mnemon_document_manage",
            description="Create, update or archive a document. To change one passage, give "
            "oldText and newText; content replaces the whole body.",
            input=DocumentManageInput,
            capability="write",
            run=_manage,
            overwrites=True,
            unscreened=tuple(DocumentManageInput.model_fields),
        ),
    )

    def facts(self, caller: Caller) -> Facts[DocumentsGrant]:
        ids = self.context.operations.call(documents.IDS, _NOTHING, caller)
        return Facts(ids.revision, DocumentsGrant(ids, self.context.settings.recall_quality))

    def project(self, grant: DocumentsGrant) -> Projection:
        return Projection(cover=f"Active documents: {len(grant.ids.active)}.")

    def citing(self, access: Access[DocumentsGrant], path: str) -> Sequence[Item]:
        """The openings of the documents that cite `path`, latest first. A tool reads the rest."""
        listed = access.call(documents.LIST, documents.ListDocumentsParams(source_path=path)).items
        granted = [each for each in listed if each.id in access.grant.ids.active]
        items = []
        for each in sorted(granted, key=lambda each: each.updated_at, reverse=True)[:_MOST_CITING]:
            params = documents.GetDocumentParams(id=each.id, length=_PREFETCHED_EXCERPT)
            with suppress(DomainError):  # one unreadable file must not hide the others
                text = access.call(documents.GET, params)
                more = [f"goes on at offset {text.next_offset}"] if text.next_offset else []
                items.append(_item(text, text.content, *more))
        return items

    def text_of(self, activity: Activity, caller: Caller) -> str | None:
        params = documents.GetDocumentParams(id=activity.id, length=1)
        return self.context.operations.call(documents.GET, params, caller).title
