"""Moving a space to a service, which has ids of its own, so memories are matched by their text."""

from functools import partial
from typing import get_args

from mnemon_protocol.base import Problem
from mnemon_protocol.errors import Conflict, Unsupported
from mnemon_protocol.memories import Category, RememberParams
from mnemon_server.contracts.ledger import Ledger
from mnemon_server.contracts.operations import Operation
from mnemon_server.contracts.provider import Browsing, ExactRemembering, Record
from mnemon_server.sources.spaces.management.catalog import CatalogRow
from mnemon_server.sources.spaces.management.directory import Directory
from mnemon_server.sources.spaces.records.scan import current_records
from mnemon_server.sources.spaces.transfer.uploads import Uploads


class ServiceUpload:
    """Implements `Copy`."""

    def __init__(
        self,
        directory: Directory,
        source: CatalogRow,
        target: CatalogRow,
        uploads: Uploads,
        operation: Operation,
    ) -> None:
        self._source, self._held = (
            directory.able(row, Browsing, "list its memories") for row in (source, target)
        )
        self._target = directory.able(target, ExactRemembering, "take part in an exact copy")
        self._note = partial(uploads.note, target.id)
        self._operation = operation
        self._stored: dict[str, str] = {}
        """The ids of the copies that this operation made, by text."""
        self.stored = self.read = self.links = 0
        if directory.can(source, Ledger):
            message = (
                f"{target.provider_id} keeps only current texts and their labels. Dates, links and "
                f"history stay in {source.id}."
            )
            operation.problems.append(
                Problem(kind="notCopied", message=message, tier="spaces", space_id=source.id)
            )

    def run(self, step: str) -> None:
        # A service may trim the ends of a text.
        wanted = {record.content.strip(): record for record in current_records(self._source)}
        held = {record.content.strip() for record in current_records(self._held)}
        if lost := next(
            (text for text in self._stored if text in wanted and text not in held), None
        ):
            raise Conflict(
                f"The target does not list its copy of {wanted[lost].id}, so the move is not "
                "verified. Run it again.",
                id=wanted[lost].id,
            )
        missing = [_as_params(record) for text, record in wanted.items() if text not in held]
        self._operation.control.begin_commit()
        for text in self._stored.keys() - wanted.keys():  # retired or erased meanwhile
            self._target.forget(self._stored.pop(text))
        for done, receipt in enumerate(self._target.remember_exactly(missing)):
            self._operation.control.progress(done, len(missing), step)
            if receipt.action == "stored":
                self._stored[missing[done].content.strip()] = receipt.id
                self._note(receipt.id, self._operation)
            self._operation.moved_texts.append(missing[done].content)
        self.stored, self.read = len(self._stored), len(wanted)

    def catch_up(self) -> None:
        self.run("Catching up")


def _as_params(record: Record) -> RememberParams:
    if record.status.expires_at or record.status.branches:
        raise Unsupported(
            f"The memory {record.id} has an expiry or branches, which the target cannot keep. "
            "Nothing was copied.",
            id=record.id,
        )
    return RememberParams.model_construct(
        content=record.content,
        category=next((c for c in get_args(Category) if c == record.category), "general"),
        importance=record.importance,
        tags=record.tags,
        entities=record.entities,
        source=record.source,
    )
