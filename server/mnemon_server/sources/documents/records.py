"""`documents/index.json`, as dsh-mnemon lays it out."""

import json
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from hashlib import sha256
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, ConfigDict, Field, ValidationError
from pydantic_core import PydanticSerializationError, to_json

from mnemon_protocol.base import Model, Problem, optional
from mnemon_protocol.documents import DocumentIds, DocumentStatus
from mnemon_protocol.errors import Damaged, NotFound, Unsupported
from mnemon_server.storage.files import shared_json

FORMAT_VERSION = 1
CAPACITY_BYTES = 10 * 1024 * 1024

# No step of a path may leave its folder, on any system, or name the index or the lock.
_NAME = r"[^/\\:\x00]+\.md"


def _without_old_prefix(path: object) -> object:
    return path.removeprefix(".mnemon/") if isinstance(path, str) else path


class DocumentRecord(Model):
    """The fields stand in the order in which dsh-mnemon hashes them. Unknown ones are kept."""

    model_config = ConfigDict(extra="allow")

    id: str = Field(min_length=1)
    title: str
    description: str
    status: DocumentStatus
    filename: str = Field(pattern=f"^{_NAME}$")
    relative_path: Annotated[
        str,
        Field(pattern=f"^documents/(active|archived)/{_NAME}$"),
        BeforeValidator(_without_old_prefix),
    ]
    source_paths: list[str]
    session_ids: list[str]
    created_at: str
    updated_at: str
    last_accessed_at: str
    revision: int = Field(ge=0, le=2**53)
    content_hash: str
    size_bytes: int
    archived_at: str | None = optional()
    archive_summary: str | None = optional()
    memory_body_ids: list[str]

    def essence(self) -> str:
        """The record as JSON, without its counters and clocks, for comparing contents."""
        clocks = {"updated_at", "last_accessed_at", "archived_at"}
        counters = {"revision", "size_bytes", "session_ids"}
        return self.model_dump_json(exclude={*counters, *clocks, *(self.model_extra or ())})


def not_found(document_id: str) -> NotFound:
    message = f"There is no document {document_id}. documents.list shows their ids."
    return NotFound(message, id=document_id)


def size_of(records: Iterable[DocumentRecord]) -> int:
    return sum(record.size_bytes for record in records)


PLACE_PREFIX = "created "


def place_of(record: DocumentRecord) -> str:
    """A sort key by age. It also serves as a cursor, which stays valid if the record is deleted."""
    return f"{PLACE_PREFIX}{record.created_at} {record.id}"


class DocumentIndex:
    """One state of the file. A row that is no valid record is reported, and written back as is."""

    def __init__(
        self,
        rows: Sequence[Any] = (),
        earlier: "DocumentIndex | None" = None,
        unknown_fields: Mapping[str, Any] | None = None,
    ) -> None:
        self.unknown_fields = unknown_fields or {}
        """Top-level keys that other programs added to the file."""
        self.records: dict[str, DocumentRecord] = {}
        self.problems: list[Problem] = []
        self.paths: set[str] = set()
        self._rows = rows
        self._positions: dict[str, int] = {}
        for position, row in enumerate(rows):
            try:
                record = (earlier and earlier._record_of(row)) or _validate(row)
                if record.id in self.records or record.relative_path in self.paths:
                    raise ValueError("it repeats the id or the file of an earlier one")
            except ValueError as fault:
                self.problems.append(_bad_row(position, fault))
                continue
            self.records[record.id] = record
            self._positions[record.id] = position
            self.paths.add(record.relative_path)

    @classmethod
    def parse(cls, path: Path, data: bytes, earlier: "DocumentIndex | None") -> "DocumentIndex":
        try:
            content = json.loads(data)
            version, rows = content["version"], content["documents"]
            if not isinstance(rows, list):
                raise TypeError("`documents` is not a list")
        except (ValueError, TypeError, KeyError, RecursionError) as fault:
            raise Damaged(
                f"{path} cannot be read ({fault}). It and the documents' files are untouched: "
                "repair it, or restore it from a backup.",
                path=str(path),
            ) from None
        if version != FORMAT_VERSION:
            raise Unsupported(f"{path} has an unknown format version. Upgrade mnemon-server.")
        del content["version"], content["documents"]
        return cls(rows, earlier, content)

    def record(self, document_id: str) -> DocumentRecord:
        if document_id not in self.records:
            raise not_found(document_id)
        return self.records[document_id]

    def with_records(self, changed: Mapping[str, DocumentRecord | None]) -> "DocumentIndex":
        """A new index with those records added, replaced or, for None, removed."""
        rows = dict(enumerate(self._rows))
        for spare, (document_id, record) in enumerate(changed.items(), len(rows)):
            position = self._positions.get(document_id, spare)
            if record:
                # An undo brings back an older record, but what others added since must stay.
                held = self.records.get(document_id)
                rows[position] = record.model_dump() | (held.model_extra or {} if held else {})
            else:
                rows.pop(position, None)
        return DocumentIndex(list(rows.values()), self, self.unknown_fields)

    def with_unknown_fields(self, fields: Mapping[str, Any]) -> "DocumentIndex":
        """A new index that also has an imported index's unknown fields. Ours win on a clash."""
        return DocumentIndex(self._rows, self, {**fields, **self.unknown_fields})

    def file_bytes(self) -> bytes:
        file = {"version": FORMAT_VERSION, "documents": self._rows, **self.unknown_fields}
        return shared_json(file)

    @cached_property
    def by_status(self) -> dict[str, list[DocumentRecord]]:
        """The records of each status, sorted by `place_of`."""
        records = sorted(self.records.values(), key=place_of)
        return {
            "all": records,
            "active": [record for record in records if record.status == "active"],
            "archived": [record for record in records if record.status == "archived"],
        }

    @cached_property
    def ids(self) -> DocumentIds:
        content = to_json({"version": FORMAT_VERSION, "documents": [*self.records.values()]})
        return DocumentIds(
            active=[record.id for record in self.by_status["active"]],
            archived=[record.id for record in self.by_status["archived"]],
            revision=sha256(content).hexdigest(),
        )

    def _record_of(self, row: object) -> DocumentRecord | None:
        """The existing record for an unchanged row.

        It is reused because caches compare by identity.
        """
        key = str(row.get("id")) if isinstance(row, dict) else ""
        if (position := self._positions.get(key)) is None:
            return None
        return self.records[key] if (known := self._rows[position]) is row or known == row else None


def _validate(row: object) -> DocumentRecord:
    try:
        record = DocumentRecord.model_validate(row, strict=True, by_name=False)
        to_json(record.model_extra)
        return record
    except PydanticSerializationError:
        raise ValueError("one of its fields is no valid Unicode") from None
    except ValidationError as failure:
        fields = {str(error["loc"][0]) if error["loc"] else "form" for error in failure.errors()}
        raise ValueError(f"its {', '.join(sorted(fields))} is not valid") from None


def _bad_row(position: int, fault: ValueError) -> Problem:
    return Problem(
        kind=Damaged.kind,
        tier="documents",
        message=f"Record {position + 1} of documents/index.json is skipped, because {fault}. "
        "It is kept as it is; repair it by hand.",
    )
