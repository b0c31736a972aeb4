"""Where imported documents would go. Working that out writes nothing, so a dry run uses it too."""

import uuid
from collections.abc import Sequence
from typing import Literal, NamedTuple

from mnemon_protocol.documents import ImportedDocument
from mnemon_server.contracts.store import Environment
from mnemon_server.sources.documents import drafts
from mnemon_server.sources.documents.reader import DocumentReader
from mnemon_server.sources.documents.records import CAPACITY_BYTES, DocumentIndex, size_of
from mnemon_server.sources.documents.revision_log import EDITED, DocumentJournal
from mnemon_server.sources.documents.revisions import Header, Revision
from mnemon_server.storage.carried_history import IMPORTED


class Arrival(NamedTuple):
    id: str
    action: Literal["stored", "revised", "overflowed", "skipped"]
    draft: Revision


class DocumentImportPlan:
    """Plans one import against one state of the index."""

    def __init__(
        self,
        environment: Environment,
        index: DocumentIndex,
        journal: DocumentJournal,
        reader: DocumentReader,
    ) -> None:
        self._environment, self._index, self._journal = environment, index, journal
        self._reader = reader
        self._taken_ids = set(index.records)
        self._room = CAPACITY_BYTES - size_of(index.by_status["active"])
        self.bases: dict[str, Revision] = {}
        """The current revisions that some drafts replace, by document id."""

    def knows(self, document_id: str) -> bool:
        return document_id in self._index.records

    def draft(self, item: ImportedDocument) -> Revision:
        """The draft for an item. Raises if the tier cannot hold it."""
        while item.id and item.id in self._taken_ids:
            if item.revise and (revision := self._revision(item.id, item)):
                return revision
            # Both versions are kept. The copy's id follows from this one, so later imports find it.
            copy_id = str(uuid.uuid5(uuid.UUID(item.id), "copy")) if item.revise else None
            item = item.model_copy(update={"id": copy_id})
        draft = drafts.imported(item, self._environment)
        self._taken_ids.add(draft.record.id)
        return draft

    def place(self, arriving: Sequence[Revision]) -> list[Arrival]:
        """Decide for each draft whether it is stored, revised, archived or skipped.

        An imported document has never been used here, so it displaces no other.
        """
        holders = self._holders([draft.record.content_hash for draft in arriving])
        room, arrivals = self._room, []
        for draft in arriving:
            record = draft.record
            holder = holders.setdefault((record.title, record.content_hash), record.id)
            size = record.size_bytes if record.status == "active" else 0
            if base := self.bases.get(record.id):
                is_new = _version(base) != _version(draft)
                arrivals.append(Arrival(record.id, "revised" if is_new else "skipped", draft))
            elif holder != record.id:
                arrivals.append(Arrival(holder, "skipped", draft))
            elif size > max(room, 0):
                arrivals.append(Arrival(holder, "overflowed", draft))
            else:
                arrivals.append(Arrival(holder, "stored", draft))
                room -= size
        return arrivals

    def _revision(self, document_id: str, item: ImportedDocument) -> Revision | None:
        """The item as a new revision, or None if the document was changed here or cannot grow."""
        record = self._index.records.get(document_id)
        base = self._reader.many([record])[0].get(document_id) if record else None
        if base is None or document_id in self.bases or not self._is_as_imported(base):
            return None
        new = drafts.imported(item, self._environment)
        fields = new.record.model_dump(
            include={"title", "description", "updated_at"}, by_alias=False
        )
        draft = Revision.of(base.record, base.notes, new.body, **fields)
        if base.record.status == "active" and _version(draft) != _version(base):
            if (growth := draft.record.size_bytes - base.record.size_bytes) > max(self._room, 0):
                return None
            self._room -= max(growth, 0)
        self.bases[document_id] = base
        return draft

    def _is_as_imported(self, base: Revision) -> bool:
        with self._journal.revision_log() as log:
            rows = log.page(base.record.id)
        imported = {_version(row.header) for row in rows if row.action == IMPORTED}
        return _version(base) in imported and rows[0].action not in ("updated", EDITED)

    def _holders(self, hashes: Sequence[str]) -> dict[tuple[str, str], str]:
        """The ids of documents, by title and content hash.

        Earlier revisions count, so that an import brings back no text that was corrected.
        """
        records = self._index.records
        with self._journal.revision_log() as log:
            known = [each for each in log.titled(hashes) if each[0] in records]
        known += [(record.id, record.title, record.content_hash) for record in records.values()]
        return {(title, content_hash): holder for holder, title, content_hash in known}


def _version(header: Header) -> tuple[str, str]:
    return header.record.title, header.record.content_hash
