"""Documents as portable values."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, suppress
from pathlib import Path

from mnemon_protocol.base import Problem, Tier
from mnemon_protocol.documents import (
    DeleteDocumentParams,
    DocumentParams,
    GetDocumentParams,
)
from mnemon_protocol.errors import DomainError
from mnemon_server.contracts.operations import Operation
from mnemon_server.contracts.store import Presence
from mnemon_server.merge.policies import SYNC
from mnemon_server.merge.records import PortableRecord, Value, digest, gone
from mnemon_server.sources.documents import conflict_copies
from mnemon_server.sources.documents.managed_file import body_hash, filename_for, normal_body
from mnemon_server.sources.documents.records import DocumentRecord
from mnemon_server.sources.documents.revisions import ExtraFields, Revision
from mnemon_server.storage.clock import timestamp
from mnemon_server.storage.dsh_text import one_line
from mnemon_server.sync.adapters import Citations, Local, NoValue
from mnemon_server.sync.state import SyncState
from mnemon_server.tiers import archiving
from mnemon_server.tiers.tiers import Tiers

_PREFIX = "document/"
_BATCH = 50
_PLAIN_NAME = re.compile(r"[a-z0-9][a-z0-9-]{0,99}-[a-zA-Z0-9_-]{1,8}\.md")


class DocumentsAdapter:
    """Implements `TierAdapter`."""

    tier: Tier = "documents"

    def __init__(self, tiers: Tiers, state: SyncState, citations: Citations) -> None:
        self._tiers, self._state, self._citations = tiers, state, citations
        self._root = tiers.root

    def files(self) -> Iterable[Path]:
        yield from self._root.documents.glob("*/*.md")
        yield self._root.documents / "index.json"
        yield from self._root.state.glob("documents*.db*")

    def locked(self) -> AbstractContextManager[object]:
        return self._tiers.documents.changes.locked()

    def changed(self, problems: list[Problem]) -> Iterator[Sequence[str]]:
        erased = [id for id, is_erased in self._tiers.documents.removals().items() if is_erased]
        keys = sorted(
            {*(_PREFIX + id for id in (*self._ids(), *erased)), *self._state.keys(_PREFIX)}
        )
        for start in range(0, len(keys), _BATCH):
            yield keys[start : start + _BATCH]

    def read(self, keys: Sequence[str]) -> dict[str, Local]:
        store, ids = self._tiers.documents, self._ids()
        removals = store.removals() if any(k.removeprefix(_PREFIX) not in ids for k in keys) else {}
        found: dict[str, Local] = dict.fromkeys(keys, NoValue.ABSENT)
        for key in keys:
            if (document_id := key.removeprefix(_PREFIX)) in ids:
                found[key] = NoValue.LOCAL_ONLY
                with suppress(DomainError):  # `status` reports a file that cannot be read
                    found[key] = self._value(store.current(document_id))
            elif document_id in removals:
                found[key] = NoValue.ERASED if removals[document_id] else gone("deleted")
        return found

    def is_all_portable(self) -> bool:
        keys = [_PREFIX + id for id in self._ids()]
        seen = self._state.seen(keys)
        values = ((key, self.read([key])[key]) for key in keys)
        return all(isinstance(value, dict) and digest(value) == seen.get(k) for k, value in values)

    def write(self, values: Mapping[str, Value], operation: Operation) -> Iterable[str]:
        store = self._tiers.documents
        for key, value in values.items():
            document_id = key.removeprefix(_PREFIX)
            is_held = store.presence(document_id) == Presence.CURRENT
            if "gone" in value:
                if is_held:
                    store.changes.delete(DocumentParams(id=document_id), operation)
                continue
            held = store.current(document_id) if is_held else None
            draft = self._draft(document_id, value, held)
            if not (held and draft.state == held.state):
                store.receive(draft, SYNC, operation)
        return ()

    def erase(self, key: str, operation: Operation) -> None:
        document_id = key.removeprefix(_PREFIX)
        if self._tiers.documents.presence(document_id) != Presence.ABSENT:
            archiving.delete(
                self._tiers, DeleteDocumentParams(id=document_id, erase=True), operation
            )

    def finish_writes(self, operation: Operation) -> None:
        """Nothing to do: documents with equal text are not merged."""

    def erase_if_copy_of_erased(self, record: PortableRecord) -> PortableRecord:
        """Treats an incoming conflict copy as erased if its original was erased here."""
        document_id = record.key.removeprefix(_PREFIX)
        title = record.head.value.get("title", "") if record.head else ""
        erased = self._state.erased_documents() if title.endswith(conflict_copies.MARK) else ()
        is_erased = conflict_copies.is_copy(document_id, title, erased)
        return PortableRecord(record.key, erased=True) if is_erased else record

    def without_body(self, value: Value) -> Value:
        """Replaces the body with its hash. `with_body` gets it back from the document's history."""
        return value | {"body": body_hash(value["body"])}

    def with_body(self, key: str, value: Value) -> Value | None:
        store, document_id = self._tiers.documents, key.removeprefix(_PREFIX)
        for record in store.records_of(document_id):
            if record.content_hash == value["body"]:
                wanted = GetDocumentParams(id=document_id, revision=record.revision)
                return value | {"body": store.get(wanted, is_use=False).content}
        return None

    def _ids(self) -> set[str]:
        ids = self._tiers.documents.ids()
        return {*ids.active, *ids.archived}

    def _value(self, revision: Revision) -> Value:
        record, files = revision.record, revision.notes.source_files
        return {
            "title": record.title,
            "description": record.description,
            "body": revision.body,
            "createdAt": record.created_at,
            "filename": record.filename,
            "sourcePaths": record.source_paths,
            "files": files and self._citations.portable(files),
            "summary": record.archive_summary or "" if record.status == "archived" else None,
            "indexedIn": record.memory_body_ids,
        }

    def _draft(self, document_id: str, value: Value, held: Revision | None) -> Revision:
        now, is_archived = timestamp(), value["summary"] is not None
        record = held.record if held else self._blank(document_id, value)
        notes = held.notes if held else ExtraFields(workspace=self._citations.top)
        files = self._citations.local(value["files"], notes.source_files)
        return Revision.of(
            record,
            notes.model_copy(update={"source_files": files}),
            normal_body(value["body"]),
            title=one_line(value["title"]),
            description=one_line(value["description"]),
            source_paths=value["sourcePaths"],
            status="archived" if is_archived else "active",
            archive_summary=one_line(value["summary"] or "") or None,
            archived_at=(record.archived_at or now) if is_archived else None,
            memory_body_ids=value["indexedIn"],
            updated_at=now,
        )

    def _blank(self, document_id: str, value: Value) -> DocumentRecord:
        """Keeps the sender's file name, since an archived document's index memory cites it."""
        name = value["filename"]
        if not (_PLAIN_NAME.fullmatch(name) and name.endswith(f"-{document_id[:8]}.md")):
            name = filename_for(value["title"], document_id)
        return DocumentRecord(
            id=document_id,
            title="",
            description="",
            status="active",
            filename=name,
            relative_path=f"documents/active/{name}",
            source_paths=[],
            session_ids=[],
            created_at=value["createdAt"],
            updated_at=value["createdAt"],
            last_accessed_at=value["createdAt"],
            revision=0,
            content_hash="",
            size_bytes=0,
            memory_body_ids=[],
        )
