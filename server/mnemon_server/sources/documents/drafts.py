"""The next revision of a document, worked out from a request. Nothing here touches the root."""

import uuid
from dataclasses import replace
from pathlib import Path
from typing import Any

from mnemon_protocol.documents import (
    MAX_BODY_BYTES,
    MAX_DESCRIPTION,
    MAX_SUMMARY,
    MAX_TITLE,
    ImportedDocument,
    NewDocument,
    UpdateDocumentParams,
)
from mnemon_protocol.errors import Ambiguous, InvalidParams, NotFound, TooLarge
from mnemon_server.contracts.store import Environment
from mnemon_server.sources.documents.managed_file import filename_for, normal_body
from mnemon_server.sources.documents.records import DocumentRecord
from mnemon_server.sources.documents.revisions import ExtraFields, Revision
from mnemon_server.storage.clock import timestamp
from mnemon_server.storage.dsh_text import one_line, utf16_length
from mnemon_server.storage.source_files import SourceFiles

_MAX_SESSIONS = 20
_OPENING_CHARACTERS = 300


def project_of(environment: Environment) -> str | None:
    """The workspace that a document belongs to.

    A repository's subfolders and worktrees share one.
    """
    return str(environment.workspace.lineage()[-1].resolve()) if environment.workspace else None


def created(params: NewDocument, environment: Environment, known_id: str | None = None) -> Revision:
    document_id, now = known_id or str(uuid.uuid4()), timestamp()
    title = _title(params.title)
    filename = filename_for(title, document_id)
    record = DocumentRecord(
        id=document_id,
        title=title,
        description=_line("description", params.description, MAX_DESCRIPTION),
        status="active",
        filename=filename,
        relative_path=f"documents/active/{filename}",
        source_paths=[],
        session_ids=[],
        created_at=now,
        updated_at=now,
        last_accessed_at=now,
        revision=0,
        content_hash="",
        size_bytes=0,
        memory_body_ids=[],
    )
    draft = Revision(record, ExtraFields(workspace=project_of(environment)), _body(params.content))
    return _citing(draft, params.source_paths or [], environment)


def imported(params: ImportedDocument, environment: Environment) -> Revision:
    """A finished revision for an imported document, which keeps the dates that it came with."""
    draft = created(params, environment, params.id)
    if params.status == "archived":
        draft = archived(draft, summary_of(draft, params.archive_summary), None)
    created_at = params.created_at or params.updated_at or draft.record.created_at
    updated_at = params.updated_at or created_at
    return Revision.of(
        draft.record,
        draft.notes,
        draft.body,
        created_at=created_at,
        updated_at=updated_at,
        last_accessed_at=updated_at,
        archived_at=updated_at if params.status == "archived" else None,
    )


def overflowed(draft: Revision, space_id: str | None, summary: str | None = None) -> Revision:
    """An imported draft, archived because there is no room for it."""
    cold = archived(draft, summary_of(draft, summary), space_id)
    return Revision.of(cold.record, cold.notes, cold.body, archived_at=timestamp())


def numbered(draft: Revision, number: int) -> Revision:
    return _with(draft, revision=number)


def updated(base: Revision, params: UpdateDocumentParams, environment: Environment) -> Revision:
    draft = base
    if params.title is not None:
        draft = _with(draft, title=_title(params.title))
    if params.description is not None:
        draft = _with(draft, description=_line("description", params.description, MAX_DESCRIPTION))
    if params.content is not None:
        draft = replace(draft, body=_body(params.content))
    if params.old_text:
        draft = replace(draft, body=_body(_spliced(base, params.old_text, params.new_text or "")))
    if params.source_paths is not None:
        draft = _citing(draft, params.source_paths, environment)
    return draft


def confirmed(base: Revision, environment: Environment) -> Revision:
    recorded, paths = base.notes.source_files, base.record.source_paths
    checkout = environment.checkout
    if recorded is None or not (checkout.folder_of(recorded) or Path(recorded.workspace).is_dir()):
        return _citing(base, paths, environment)
    cited = SourceFiles(workspace=recorded.workspace, hashes=dict.fromkeys(paths))
    files = checkout.confirmed(cited)
    return replace(base, notes=base.notes.model_copy(update={"source_files": files}))


def summary_of(revision: Revision, given: str | None = None) -> str:
    opening = one_line(revision.body[:_OPENING_CHARACTERS])
    return _line("summary", given or "", MAX_SUMMARY) or revision.record.description or opening


def archived(base: Revision, summary: str, space_id: str | None) -> Revision:
    spaces = [space_id] if space_id else []
    return _with(base, status="archived", archive_summary=summary, memory_body_ids=spaces)


def restored(base: Revision) -> Revision:
    return _with(base, status="active", archive_summary=None, memory_body_ids=[])


def finished(draft: Revision, number: int, session_id: str | None) -> Revision:
    """The draft with its number, times, hash, size and path filled in."""
    record, now = draft.record, timestamp()
    sessions = dict.fromkeys([*record.session_ids, *filter(None, [session_id])])
    return Revision.of(
        record,
        draft.notes,
        draft.body,
        revision=number,
        session_ids=list(sessions)[:_MAX_SESSIONS],
        created_at=record.created_at if record.revision else now,
        updated_at=now,
        last_accessed_at=now,
        archived_at=now if record.status == "archived" else None,
    )


def _with(revision: Revision, /, **fields: Any) -> Revision:
    return replace(revision, record=revision.record.model_copy(update=fields))


def _citing(draft: Revision, paths: list[str], environment: Environment) -> Revision:
    files = environment.checkout.record(paths) if paths else None
    relative = list(files.hashes) if files else []
    managed = environment.root.documents.resolve()
    for path in relative:
        if files and Path(files.workspace, path).resolve().is_relative_to(managed):
            raise InvalidParams(f"sourcePaths: {path!r} is a managed document, not a source file.")
    notes = draft.notes.model_copy(update={"source_files": files})
    return _with(replace(draft, notes=notes), source_paths=relative)


def _spliced(base: Revision, old: str, new: str) -> str:
    body, document_id = base.body, base.record.id
    at = body.find(old)
    if at < 0:
        raise NotFound(
            f"oldText is not in document {document_id}. Read it again and quote it exactly.",
            id=document_id,
        )
    if (again := body.find(old, at + 1)) >= 0:
        raise Ambiguous(
            f"oldText occurs more than once in document {document_id}. Quote more around it.",
            id=document_id,
            offsets=[at, again],
        )
    return body[:at] + new + body[at + len(old) :]


def _title(text: str) -> str:
    if not (title := _line("title", text, MAX_TITLE)):
        raise InvalidParams("title: must not be blank.")
    return title


def _line(field: str, text: str, limit: int) -> str:
    line = one_line(text)
    if utf16_length(line) > limit:
        message = f"{field} is over {limit} characters; an emoji counts as two."
        raise TooLarge(message, field=field, limit=limit)
    return line


def _body(text: str) -> str:
    if not (body := normal_body(text)):
        raise InvalidParams("content: must not be blank. To remove a document, delete it.")
    if len(body.encode()) > MAX_BODY_BYTES:
        message = f"content is over {MAX_BODY_BYTES:,} bytes. Split it into several documents."
        raise TooLarge(message, field="content", limit=MAX_BODY_BYTES)
    return body
