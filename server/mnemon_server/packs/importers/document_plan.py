"""Plans the documents of an import. None displaces a stored one."""

from collections.abc import Iterator

from mnemon_protocol import documents
from mnemon_server.packs.importers.rows import ImportLog, ImportRow
from mnemon_server.packs.importers.values import Values
from mnemon_server.packs.importers.writer import ImportWriter
from mnemon_server.packs.stores import Stores
from mnemon_server.sources.documents.revisions import Revision

# Batches are small, since dsh-mnemon freezes while we hold the Documents lock.
_BATCH_BYTES = 4 * 1024 * 1024


class DocumentPlan:
    def __init__(self, stores: Stores, values: Values, report: ImportLog) -> None:
        self._values, self._report = values, report
        self._placement = stores.documents.import_plan()
        self._drafts: list[tuple[documents.ImportedDocument, Revision]] = []
        self._new: list[documents.ImportedDocument] = []

    def has(self, row: ImportRow) -> bool:
        """Whether an earlier import made a document of this file."""
        return self._placement.knows(row.fields["id"])

    def add(self, row: ImportRow) -> bool:
        with self._report.skipping(row.where):
            params = self._values.document(row)
            self._drafts.append((params, self._placement.draft(params)))
            return True
        return False

    def settle(self) -> int:
        """Return the number to write. The newest are placed first, as room may run out."""
        self._drafts.sort(key=lambda each: each[1].record.updated_at, reverse=True)
        arrivals = self._placement.place([draft for _, draft in self._drafts])
        pairs = zip(self._drafts, arrivals, strict=True)
        self._new = [params for (params, _), arrival in pairs if arrival.action != "skipped"]
        revised = sum(arrival.action == "revised" for arrival in arrivals)
        self._report.revised += revised
        self._report.added["document"] += len(self._new) - revised
        self._report.existing["document"] += len(arrivals) - len(self._new)
        if cold := sum(arrival.action == "overflowed" for arrival in arrivals):
            self._report.note(
                "capacity",
                f"There is no room for {cold:,} of the documents among the active ones, so they "
                "arrive archived. A search that includes archived documents finds them.",
            )
        return len(self._new)

    def write(self, writer: ImportWriter) -> None:
        for batch in self._batches():
            writer.call(documents.IMPORT, documents.ImportDocumentsParams(items=batch), len(batch))

    def _batches(self) -> Iterator[list[documents.ImportedDocument]]:
        batch: list[documents.ImportedDocument] = []
        size = 0
        for params in self._new:
            batch.append(params)
            size += len(params.content)
            if size >= _BATCH_BYTES or len(batch) == documents.MAX_IMPORT_DOCUMENTS:
                yield batch
                batch, size = [], 0
        if batch:
            yield batch
