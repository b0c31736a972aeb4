"""`spaces.merge` and `spaces.move`: a copy under either policy, then the switch to its target."""

from collections.abc import Sequence

from mnemon_protocol import spaces
from mnemon_protocol.errors import Conflict, InvalidParams
from mnemon_server.contracts.ledger import Ledger
from mnemon_server.contracts.operations import Operation
from mnemon_server.contracts.provider import Browsing, ExactRemembering
from mnemon_server.merge.policies import SPACE_MERGE, SPACE_MOVE, Policy
from mnemon_server.sources.spaces.management.catalog import CatalogRow
from mnemon_server.sources.spaces.management.directory import Directory, reported
from mnemon_server.sources.spaces.management.lifecycle import Lifecycle
from mnemon_server.sources.spaces.records.scan import every_record
from mnemon_server.sources.spaces.records.transaction import is_current
from mnemon_server.sources.spaces.transfer.copies import Copy, LedgerCopy, ServiceCopy
from mnemon_server.sources.spaces.transfer.service_upload import ServiceUpload
from mnemon_server.sources.spaces.transfer.uploads import Uploads


class SpaceMerge:
    def __init__(
        self, directory: Directory, lifecycle: Lifecycle, uploads: Uploads, operation: Operation
    ) -> None:
        self._directory, self._lifecycle, self._operation = directory, lifecycle, operation
        self._uploads = uploads

    def merge(self, params: spaces.MergeSpacesParams) -> spaces.MergeResult:
        if params.target_space_id in params.source_space_ids:
            raise InvalidParams("sourceSpaceIds must not include targetSpaceId")
        target, *sources = self._directory.selected(
            [params.target_space_id, *params.source_space_ids]
        )
        copies = [(source, self._copy(source, target, SPACE_MERGE)) for source in sources]
        for _, copy in copies:
            copy.run("Merging")
        space = self._finish(copies, target, switching=params.deactivate_sources)
        return spaces.MergeResult(
            space=space,
            stored=sum(copy.stored for _, copy in copies),
            skipped=sum(copy.read - copy.stored for _, copy in copies),
            links=sum(copy.links for _, copy in copies),
        )

    def move(self, params: spaces.MoveSpaceParams) -> spaces.MoveResult:
        if params.space_id == params.target_space_id:
            raise InvalidParams("spaceId and targetSpaceId must be two different spaces")
        directory = self._directory
        source, target = rows = directory.selected([params.space_id, params.target_space_id])
        for row in rows:
            if not directory.can(row, Ledger):
                directory.able(row, ExactRemembering, "take part in an exact copy")
        if directory.can(target, Ledger):
            self._refuse_twins(source, target)
            copy = self._copy(source, target, SPACE_MOVE)
        else:
            self._operation.problems += directory.skipped(source)
            copy = ServiceUpload(directory, source, target, self._uploads, self._operation)
        copy.run("Copying")
        copy.run("Verifying")
        space = self._finish([(source, copy)], target, switching=True)
        return spaces.MoveResult(
            space=space, copied=copy.stored, verified=copy.read, links=copy.links
        )

    def _copy(self, source: CatalogRow, target: CatalogRow, policy: Policy) -> Copy:
        ledger = self._directory.able(target, Ledger, "take exact copies")
        listed = self._directory.able(source, Browsing, "list its memories")
        self._operation.problems += self._directory.skipped(source)
        if not isinstance(listed, Ledger):
            return ServiceCopy(listed, ledger, self._operation)
        lock = self._directory.environment.root.pack_lock
        return LedgerCopy(listed, ledger, policy, self._operation, lock)

    def _finish(
        self, copies: Sequence[tuple[CatalogRow, Copy]], target: CatalogRow, *, switching: bool
    ) -> spaces.Space:
        """Switch to the target, leaving no write behind in a source.

        Our writers are locked out from the last catch-up until the switch. One that chose its space
        before then chooses again: see `writes.reroute`.
        """
        between_ledgers = [copy for _, copy in copies if isinstance(copy, LedgerCopy)]
        for copy in between_ledgers:  # so that little is left to do while writers wait
            copy.catch_up()
        with self._lifecycle.locked():
            for copy in between_ledgers:
                copy.catch_up()
            target, *sources = self._directory.selected([target.id, *(r.id for r, _ in copies)])
            if switching and any(source.active for source in sources):
                target = self._set_active(target, True)  # recall must go on finding what it found
                for source in sources:
                    self._set_active(source, False)
        # The lock stops neither the Go program nor a write to a server.
        for source, last in copies:
            with reported(self._operation.problems, source.id):
                if source.provider_id != spaces.NATIVE and last in between_ledgers:
                    with self._directory.able(source, Ledger, "be copied").editing(self._operation):
                        pass  # a transaction waits for the one that is under way
                last.catch_up()
        return self._directory.describe(target, self._operation.problems)

    def _set_active(self, row: CatalogRow, active: bool) -> CatalogRow:
        params = spaces.UpdateSpaceParams(space_id=row.id, active=active)
        return self._lifecycle.update(params, self._operation)

    def _refuse_twins(self, source: CatalogRow, target: CatalogRow) -> None:
        if not self._directory.can(source, Ledger):
            return
        theirs, ours = (self._directory.able(row, Ledger, "be copied") for row in (source, target))
        for batch in every_record(ours):
            self._operation.control.check()
            current = {record.content: record.id for record in batch if is_current(record)}
            with theirs.reading() as reader:
                shared = reader.get([*current.values()])
                twins = reader.holding([text for text, key in current.items() if key not in shared])
            if twin := next(filter(is_current, twins), None):
                raise Conflict(
                    f"The target holds the text of {twin.id} under another id. To join two spaces "
                    "that overlap, use spaces.merge.",
                    id=twin.id,
                )
