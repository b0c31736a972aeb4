"""Documents: Markdown records with revisions."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from mnemon_protocol.base import (
    Id,
    LayerName,
    Method,
    Model,
    NotBlank,
    PageParams,
    Params,
    PreciseTime,
    Problem,
    Query,
    SourcePaths,
    Written,
    at_most,
    everywhere_field,
    layer_field,
    layer_filter,
    optional,
)

MAX_BODY_BYTES = 2 * 1024 * 1024
MAX_TITLE = 160
MAX_DESCRIPTION = 600
MAX_SUMMARY = 1_000
MAX_DIFF = 20_000
MAX_IMPORT_DOCUMENTS = 200
UUID = "^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$"

DocumentStatus = Literal["active", "archived"]
Title = Annotated[str, Field(max_length=MAX_TITLE), NotBlank]
Description = Annotated[str, Field(max_length=MAX_DESCRIPTION)]
Passage = Annotated[str, Field(max_length=MAX_BODY_BYTES)]
Body = Annotated[Passage, NotBlank]
MakeRoom = Annotated[bool, Field(description="At capacity, archive the least recently used.")]


class Document(Model):
    id: str
    title: str
    description: str
    status: DocumentStatus
    revision: int
    source_paths: list[str]
    stale: bool | None = optional("A file in `sourcePaths` changed since this was confirmed.")
    path: str = Field(description="Its Markdown file, relative to the root of its layer.")
    size_bytes: int
    created_at: str
    updated_at: str
    archive_summary: str | None = optional("What its cold index says of an archived document.")
    layer: LayerName | None = layer_field()


class SavedDocument(Written, Document):
    archived: list[str] | None = optional("The ids of the documents archived to make room.")


class NewDocument(Params):
    title: Title
    content: Body
    description: Description = ""
    source_paths: SourcePaths | None = optional()


class CreateDocumentParams(NewDocument):
    make_room: MakeRoom = True
    everywhere: bool | None = everywhere_field()


CREATE = Method(
    "documents.create", CreateDocumentParams, SavedDocument, "Create a document.", writes=True
)


class ImportedDocument(NewDocument):
    id: str | None = optional("Kept, unless another document has it.", pattern=UUID)
    revise: bool = Field(
        default=False,
        description="Become the next revision of the document `id`, unless that was edited.",
    )
    status: DocumentStatus = "active"
    archive_summary: str | None = optional(max_length=MAX_SUMMARY)
    created_at: PreciseTime | None = optional()
    updated_at: PreciseTime | None = optional()


class ImportDocumentsParams(Params):
    items: list[ImportedDocument] = Field(max_length=MAX_IMPORT_DOCUMENTS)
    everywhere: bool | None = everywhere_field()


class ImportOutcome(Model):
    id: str
    action: Literal["stored", "revised", "overflowed", "skipped"] = Field(
        description="`overflowed`: there was no room, so it was stored as archived. "
        "`skipped`: the document with this id has or once had the same title and body."
    )
    layer: LayerName | None = layer_field()


class ImportedDocuments(Written):
    results: list[ImportOutcome]


IMPORT = Method(
    "documents.import",
    ImportDocumentsParams,
    ImportedDocuments,
    "Store many documents with their dates. None that is already there is displaced.",
    writes=True,
    slow=True,
)


class RevisionParams(Params):
    id: Id
    revision: int = Field(description="The revision that the caller read.")


class UpdateDocumentParams(RevisionParams):
    title: Title | None = optional()
    content: Body | None = optional("The whole new body.")
    old_text: Passage | None = optional("In place of `content`: a passage that occurs once.")
    new_text: Passage | None = optional("What replaces `oldText`.")
    description: Description | None = optional()
    source_paths: SourcePaths | None = optional()
    make_room: MakeRoom = True

    @model_validator(mode="after")
    def _edits_in_one_way(self) -> Self:
        if (self.old_text is None) != (self.new_text is None) or self.old_text == "":
            raise ValueError("a passage edit needs both oldText, which is not empty, and newText")
        if self.old_text and self.content:
            raise ValueError("give either content, or oldText with newText")
        return self


UPDATE = Method(
    "documents.update",
    UpdateDocumentParams,
    SavedDocument,
    "Change a document, whole or one passage of it.",
    writes=True,
    unscreened=frozenset({"old_text"}),
)
CONFIRM = Method(
    "documents.confirm",
    RevisionParams,
    SavedDocument,
    "Say that a stale document holds for its source files as they are now.",
    writes=True,
)


class ArchiveDocumentParams(RevisionParams):
    summary: str | None = optional(
        "For the cold index. By default a model's, the description, or the opening of the body.",
        max_length=MAX_SUMMARY,
    )
    space_id: Id | None = optional("The space that takes the cold index.")


ARCHIVE = Method(
    "documents.archive",
    ArchiveDocumentParams,
    SavedDocument,
    "Archive a document, and leave a memory that points to it.",
    writes=True,
)


class DocumentParams(Params):
    id: Id
    revision: int | None = optional("Refuse unless the document is at this revision.")


class RestoreDocumentParams(DocumentParams):
    to_revision: int | None = optional(
        "Go back to this revision's title, description, body and source files.", ge=0, le=2**53
    )
    make_room: MakeRoom = True


RESTORE = Method(
    "documents.restore",
    RestoreDocumentParams,
    SavedDocument,
    "Bring back a document that was archived or deleted, whose file is gone, or as it once was.",
    writes=True,
)


class DeleteDocumentParams(DocumentParams):
    erase: bool = Field(default=False, description="Remove its text everywhere, beyond undo.")


class DeletedDocument(Written):
    id: str
    action: Literal["deleted", "erased"]
    layer: LayerName | None = layer_field()


DELETE = Method(
    "documents.delete",
    DeleteDocumentParams,
    DeletedDocument,
    "Delete a document and keep its history, or erase both.",
    writes=True,
    erases=lambda params: params.erase,
)


class GetDocumentParams(Params):
    id: Id
    revision: int | None = optional("An earlier revision, from its history.", ge=0, le=2**53)
    section: str | None = optional("Only the part under this heading.", max_length=1_000)
    offset: int = Field(default=0, ge=0, description="The first character to return.")
    length: int | None = optional("At most this many characters.", ge=1)


class DocumentLink(Model):
    name: str = Field(description="What stands between the brackets, without heading or alias.")
    id: str | None = optional("The document of that title or imported path, if there is one.")


class DocumentText(Document):
    content: str
    content_hash: str = Field(description="The SHA-256 of the whole body, trimmed.")
    tags: list[str] | None = optional("Of its front matter and text. Only with the whole body.")
    links: list[DocumentLink] | None = optional("Its `[[links]]`. Only with the whole body.")
    next_offset: int | None = optional("Where to go on reading, if `length` cut the text.")


GET = Method("documents.get", GetDocumentParams, DocumentText, "Read a document, or part of it.")


class DocumentHistoryParams(Params):
    id: Id
    limit: Annotated[int, Field(ge=1), at_most(50)] = 20
    cursor: str | None = optional("The `nextCursor` of the page before.", pattern="^[0-9]{1,18}$")


class DocumentRevision(Model):
    revision: int
    action: str = Field(description="`seen`: another program wrote it before we first read it.")
    at: str
    title: str
    client: str | None = optional()
    operation_id: str | None = optional("What `history.undo` takes.")
    diff: str = Field(description="Of the body, in unified form, against the item after this one.")
    diff_cut: bool = Field(description=f"The diff goes on past {MAX_DIFF:,} characters.")


class DocumentHistory(Model):
    items: list[DocumentRevision]
    next_cursor: str | None


HISTORY = Method(
    "documents.history",
    DocumentHistoryParams,
    DocumentHistory,
    "List a document's revisions with their diffs, newest first.",
)


class CompareRevisionsParams(Params):
    id: Id
    from_revision: int = Field(ge=0, le=2**53)
    to_revision: int = Field(ge=0, le=2**53)


class DocumentDiff(Model):
    diff: str = Field(description="Of the body, in unified form.")
    diff_cut: bool = Field(description=f"The diff goes on past {MAX_DIFF:,} characters.")


COMPARE = Method(
    "documents.compare", CompareRevisionsParams, DocumentDiff, "Compare any two revisions."
)


class ListDocumentsParams(PageParams):
    status: Literal["active", "archived", "all"] = "active"
    source_path: Id | None = optional("Only those that cite this file of this workspace.")
    tag: Id | None = optional("Only those with this tag, or one nested in it.")
    layer: LayerName | None = layer_filter()


class DocumentPage(Model):
    items: list[Document]
    total: int
    next_cursor: str | None
    problems: list[Problem]


LIST = Method("documents.list", ListDocumentsParams, DocumentPage, "List documents, oldest first.")


class DocumentIds(Model):
    active: list[str]
    archived: list[str]
    revision: str = Field(description="Of the index, as dsh-mnemon computes it.")


IDS = Method("documents.ids", Params, DocumentIds, "Every document's id, cheaply, for pinning.")


class SearchDocumentsParams(Params):
    query: Query
    limit: Annotated[int, Field(ge=1), at_most(50)] = 10
    include_archived: bool = False
    status: DocumentStatus | None = optional("Only those, whatever `includeArchived` says.")
    ids: list[Id] | None = optional("Search only these documents.")
    excerpt_characters: int = Field(default=400, ge=40, le=4_000)
    layer: LayerName | None = layer_filter()


class DocumentHit(Document):
    heading: str = Field(description="The heading above the best passage; empty if there is none.")
    excerpt: str
    offset: int = Field(description="Where the excerpt starts in the body, for `documents.get`.")
    score: float = Field(description="From 0 to 1, on the scale of recall.")


class DocumentHits(Model):
    results: list[DocumentHit]
    problems: list[Problem]


SEARCH = Method(
    "documents.search", SearchDocumentsParams, DocumentHits, "Find the best passage of documents."
)
