"""Asking a model for advice in the middle of a write, before any lock is taken.

With no model, each question has no answer and the write takes its plain path.
"""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from mnemon_protocol.base import Problem
from mnemon_protocol.errors import Cancelled, Capacity, DomainError, SecretDetected, Unavailable
from mnemon_protocol.runtime import AddEntryParams, Entry, RuntimeResult
from mnemon_protocol.spaces import Space
from mnemon_server.contracts.operations import Operation
from mnemon_server.sources.documents.revisions import Revision
from mnemon_server.sources.runtime.merging import Plan
from mnemon_server.tiers.tiers import Tiers
from mnemon_server.workers import compaction, filing
from mnemon_server.workers.loop import Worker
from mnemon_server.workers.supervisor import Supervisor


class Maintenance:
    def __init__(self, tiers: Tiers, operation: Operation, supervisor: Supervisor | None) -> None:
        self._tiers, self._operation, self._supervisor = tiers, operation, supervisor
        self._max_tokens = tiers.settings.runtime_memory.maintenance_max_tokens

    def compact(self, pending: AddEntryParams, full: Capacity) -> RuntimeResult:
        """Make room in the profile by merging entries.

        Raises `full`, with the reason, if that fails.
        """
        plan = Plan(self._tiers.runtime, pending)
        if not (self._may_reword("runtime") and plan.entries and plan.budget > 0):
            raise full
        try:
            with self._worker() as worker:
                merges = compaction.merges_for(worker, plan, self._max_tokens)
            self._tiers.screen.refuse([merge.content for merge in merges])
        except (Unavailable, SecretDetected) as error:
            message = f"{full.message} Merging entries failed. {error.message}"
            raise Capacity(message, **full.facts) from None
        merged = [e.content for text, sources in merges for e in sources if e.content != text]
        return plan.commit(merges, self._operation).model_copy(update={"merged": merged})

    def routes(self, entries: Sequence[Entry], among: Collection[str] | None) -> dict[str, str]:
        """Ask a model where overflowing entries belong. Returns a space id for each entry id."""
        if self._may_advise("runtime"):
            with self.optional("The overflow went to the usual space."):
                if len(spaces := self._eligible(among)) > 1:
                    with self._worker() as worker:
                        return filing.routes_for(worker, entries, spaces, self._max_tokens)
        return {}

    def cold_index(self, document: Revision, space_id: str | None) -> filing.ColdIndex | None:
        if not self._may_reword("documents"):
            return None
        if not (spaces := self._eligible([space_id] if space_id else None)):
            return None
        try:
            with self._worker() as worker:
                index = filing.cold_index_for(worker, document.record.title, document.body, spaces)
        except Unavailable as error:
            raise Unavailable(f"{error.message} A summary of your own needs no model.") from None
        self._tiers.screen.refuse({"summary": index.summary})
        return index

    @contextmanager
    def optional(self, outcome: str) -> Iterator[None]:
        """Turn a failure into a problem, for advice that the write can do without."""
        try:
            yield
        except DomainError as error:
            self._operation.problems.append(Problem.of(error, outcome))

    def _may_advise(self, source: str) -> bool:
        settings = self._tiers.settings
        return (
            self._supervisor is not None
            and self._supervisor.model is not None
            and settings.supervision.maintenance
            and settings.memory_topology.allows(source, "maintenance")
            and not self._operation.caller.is_worker
        )

    def _may_reword(self, source: str) -> bool:
        """Whether a model may write stored text. A write cannot wait for a person's approval."""
        return self._may_advise(source) and not self._tiers.settings.supervision.require_approval

    def _eligible(self, among: Collection[str] | None) -> list[Space]:
        store = self._tiers.spaces
        listed = [s for s in store.list_spaces().items if among is None or s.id in among]
        return [space for space in listed if store.archive_space([space.id])]

    @contextmanager
    def _worker(self) -> Iterator[Worker]:
        caller = self._operation.caller
        assert self._supervisor  # `_may_advise` has checked it
        try:
            with self._supervisor.worker(caller) as worker:
                yield worker
        except Cancelled:
            caller.control.check()  # does not raise once the request has begun to commit
            raise Unavailable("The model's run was cancelled.") from None
        self._operation.caller = replace(caller, run_id=caller.run_id or worker.run_id)
