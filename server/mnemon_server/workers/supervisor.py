"""Runs workers under one set of settings, and routes or holds the writes that models make."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from mnemon_protocol import memories, providers
from mnemon_protocol.agent import Answer, AskParams, RunResult, SaveParams, TidyParams
from mnemon_protocol.base import Params
from mnemon_protocol.errors import NotInView, Unavailable
from mnemon_protocol.providers import ProviderInfo
from mnemon_protocol.spaces import CreateSpaceParams
from mnemon_protocol.validation import build
from mnemon_protocol.views import Completion, Item
from mnemon_server.contracts.operations import Caller
from mnemon_server.contracts.peer import Peer
from mnemon_server.contracts.source import Done, Found
from mnemon_server.contracts.store import Environment
from mnemon_server.sources.spaces.tools import RememberInput
from mnemon_server.view.turn import TurnContext, Write
from mnemon_server.view.view import View
from mnemon_server.workers import asking, remembering, tidying
from mnemon_server.workers.held import Held, HeldWritesStore
from mnemon_server.workers.loop import Worker
from mnemon_server.workers.models import NEEDS_A_MODEL, model_for
from mnemon_server.workers.placement import Choice, choice_of, placement_among
from mnemon_server.workers.remembering import CREATE_SPACE, REMEMBER
from mnemon_server.workers.submissions import Submissions

_OWN_SOURCES = ("runtime", "documents", "memory-spaces")
"""Only their writes can be held for approval, since they all go through `Access.call`."""
_COMPLETION: dict[str, Completion] = {
    "stored": "committed",
    "updated": "committed",
    "accepted": "accepted",
    "candidate": "candidate",
    "partial": "partial",
    "skipped": "unknown",
}


class ClientWorkers:
    """The workers of one client, which outlive a change of settings."""

    def __init__(self, peer: Peer) -> None:
        self.peer = peer
        self.submissions = Submissions()
        self._lock = threading.Lock()
        self._running: set[Worker] = set()

    @contextmanager
    def running(self, worker: Worker) -> Iterator[Worker]:
        with self._lock:
            self._running.add(worker)
        try:
            yield worker
        finally:
            with self._lock:
                self._running.remove(worker)

    def erase(self, texts: Sequence[str]) -> None:
        """A worker that has read an erased text could write it back, so it is stopped."""
        self.submissions.clear()
        with self._lock:
            workers = list(self._running)
        for worker in workers:
            if worker.has_read(texts):
                worker.caller.control.cancel()


class Supervisor:
    def __init__(
        self,
        workers: ClientWorkers,
        environment: Environment,
        context: TurnContext,
        screen: Callable[[object], None],
    ) -> None:
        self.settings = environment.settings
        self.environment = environment
        self.context = context
        self.screen = screen
        self.model = model_for(self.settings.task_agent_model, workers.peer)
        self.held = HeldWritesStore(environment, context.operations, screen)
        self._workers = workers
        self._in_project = environment.checkout.project_top is not None

    @contextmanager
    def worker(self, caller: Caller) -> Iterator[Worker]:
        if self.model is None:
            raise Unavailable(NEEDS_A_MODEL)
        caller.control.step_aside()
        with self._workers.running(Worker(self.model, self.settings.supervision, caller)) as worker:
            yield worker

    def view(self, caller: Caller) -> View:
        return self.context.composer.compose(None, caller)

    def remember(self, params: SaveParams, caller: Caller) -> RunResult:
        wanted = RememberInput(**params.model_dump(exclude={"idempotency_key"}))

        def run() -> RunResult:
            if self.model is None or REMEMBER not in (view := self.view(caller)).tools:
                return remembering.save_as_written(self.context.operations, caller, wanted)
            with self.worker(caller) as worker:
                return remembering.save(
                    worker, self.context, view, wanted, in_project=self._in_project
                )

        root = str(self.environment.root.path)
        return self._workers.submissions.once(root, params, caller.control, run)

    def ask(self, params: AskParams, caller: Caller) -> Answer:
        with self.worker(caller) as worker:
            found = self.context.operations.call(memories.RECALL, params, caller)
            if not found.results:
                return Answer(answer="Memory holds nothing on that.", citations=[], **dict(found))
            text, citations = asking.answer(worker, params.query, found.results)
        return Answer(answer=text, citations=citations, **dict(found))

    def tidy(self, params: TidyParams, caller: Caller) -> RunResult:
        holds = self.settings.supervision.require_approval
        with self.worker(caller) as worker:
            return tidying.tidy(worker, self.held if holds else self.context.operations, params)

    def placed(self, space: CreateSpaceParams, caller: Caller) -> CreateSpaceParams:
        """`space` with the Provider that `persistenceStrategy` picks, which may not be its own."""
        strategy = self.settings.persistence_strategy

        def choose(candidates: Sequence[ProviderInfo]) -> Choice | None:
            named = space.provider_id if "provider_id" in space.model_fields_set else None
            if any(each.id == named for each in candidates):
                reason = "The model that created the space named it."
                return Choice(provider_id=space.provider_id, reason=reason, confidence="medium")
            if self.model is None or caller.is_worker:
                return None
            with self.worker(caller) as worker:
                return choice_of(worker, space, candidates, strategy)

        placement = None
        if strategy.mode == "automatic":
            listed = self.context.operations.call(providers.LIST, Params(), caller).items
            placement = placement_among(listed, strategy.rules, choose)
        provider_id = placement.provider_id if placement else strategy.provider_id
        connection = strategy.provider_connections.get(provider_id)
        return space.model_copy(
            update={"provider_id": provider_id, "connection": connection, "placement": placement}
        )

    def perform(self, write: Write, *, holds: bool) -> Done:
        """Every write that a model makes through a tool comes here, a worker's too."""
        routes = self.settings.supervision.route_remember
        name = write.action.name if write.source in _OWN_SOURCES else None
        if routes and name == REMEMBER and self._may_delegate(write):
            return self._routed(write)
        if name == CREATE_SPACE:
            wanted = build(CreateSpaceParams, **write.input.model_dump(by_alias=False))
            write = replace(write, input=self.placed(wanted, write.access.caller))
        if not holds:
            return write.run()
        if name is None:
            raise NotInView("Writes need approval, and this tool's writes cannot be held for it.")
        try:
            return replace(write, access=replace(write.access, operations=self.held)).run()
        except Held as held:
            note = Found(note="Nothing is written until a person approves it. Do not repeat it.")
            details = {"action": "held", "id": held.id}
            return Done(Item(id=held.id, text=""), details, "candidate", found=note)

    def _may_delegate(self, write: Write) -> bool:
        return self.model is not None and not write.access.caller.is_worker

    def _routed(self, write: Write) -> Done:
        with self.worker(write.access.caller) as worker:
            result = remembering.save(
                worker,
                self.context,
                write.view,
                write.input,
                write.access.created,
                in_project=self._in_project,
            )
        if result.action == "failed":
            raise Unavailable(result.summary)
        saved = [receipt for receipt in result.receipts if receipt.tool == REMEMBER]
        last = next((r for r in reversed(saved) if r.operation_id), saved[-1] if saved else None)
        details = result.model_dump(include={"action", "run_id", "summary"})
        if last is None:
            return Done(Item(id=result.run_id, text=""), details, _COMPLETION[result.action])
        item = Item(id=last.id, text=write.input.content, provenance={"spaceId": last.space_id})
        details |= last.model_dump(include={"id", "space_id"})
        return Done(item, details, _COMPLETION[result.action], last.operation_id)
