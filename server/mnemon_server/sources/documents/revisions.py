"""One state of a document: its record, what we know besides, and its body."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from mnemon_protocol.base import Model, optional
from mnemon_protocol.documents import Document
from mnemon_server.sources.documents.managed_file import body_hash, indent_of, render
from mnemon_server.sources.documents.outline import Outline
from mnemon_server.sources.documents.records import DocumentRecord
from mnemon_server.sources.documents.wiki import tags_in
from mnemon_server.storage.checkout import Checkout
from mnemon_server.storage.dsh_text import sha256_hex
from mnemon_server.storage.source_files import SourceFiles


class ExtraFields(Model):
    """What dsh-mnemon's index has no place for."""

    own_keys: str = ""
    workspace: str | None = None
    source_files: SourceFiles | None = None
    indent: str | None = optional("Of the body's first line, which its hash leaves out.")

    def of_body(self, body: str) -> "ExtraFields":
        return self.model_copy(update={"indent": indent_of(body) or None})

    def carried_to(self, record: DocumentRecord, own_keys: str) -> "ExtraFields":
        """These fields after a change by another program, which may have dropped `sourcePaths`."""
        files = self.source_files
        if files:
            kept = {
                path: files.hashes[path] for path in record.source_paths if path in files.hashes
            }
            files = SourceFiles(workspace=files.workspace, hashes=kept)
        return ExtraFields(own_keys=own_keys, workspace=self.workspace, source_files=files)


@dataclass(frozen=True)
class Header:
    """A revision without its body."""

    record: DocumentRecord
    notes: ExtraFields

    @cached_property
    def state(self) -> str:
        """A hash of the contents alone, so that a change and its undo cancel out."""
        return sha256_hex(self.record.essence() + self.notes.model_dump_json())

    def describe(self, checkout: Checkout) -> Document:
        if checkout.is_stale(self.notes.source_files):
            return self._document.model_copy(update={"stale": True})
        return self._document

    @cached_property
    def _document(self) -> Document:
        record = self.record
        return Document(
            id=record.id,
            title=record.title,
            description=record.description,
            status=record.status,
            revision=record.revision,
            source_paths=record.source_paths,
            path=record.relative_path,
            size_bytes=record.size_bytes,
            created_at=record.created_at,
            updated_at=record.updated_at,
            archive_summary=record.archive_summary,
        )


@dataclass(frozen=True)
class Revision(Header):
    body: str
    """Empty only if the file was lost before we had read it."""

    @classmethod
    def of(cls, record: DocumentRecord, notes: ExtraFields, body: str, **fields: Any) -> "Revision":
        """`record` with those fields changed, and the path, hash and size that follow from them."""
        record = record.model_copy(update=fields | {"content_hash": body_hash(body)})
        derived = {
            "relative_path": f"documents/{record.status}/{record.filename}",
            "size_bytes": len(render(record, notes.own_keys, body)),
        }
        return cls(record.model_copy(update=derived), notes.of_body(body), body)

    @cached_property
    def outline(self) -> Outline:
        return Outline(self.body)

    @cached_property
    def tags(self) -> list[str]:
        return tags_in(self.body)

    def file_bytes(self) -> bytes:
        return render(self.record, self.notes.own_keys, self.body)
