"""The composition root: everything that is built from one set of settings, and who gets what.

Each part is imported and built on first use, so a front pays only for what it calls.
"""

from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from mnemon_protocol.base import Method, P, R
from mnemon_protocol.errors import ReadOnly, UnknownMethod
from mnemon_protocol.settings import Settings
from mnemon_server.contracts.deadline import seconds_left
from mnemon_server.contracts.operations import Caller, Operation
from mnemon_server.contracts.store import Environment
from mnemon_server.host.client import ClientState
from mnemon_server.host.dispatch import Dispatcher
from mnemon_server.host.layers import Layers
from mnemon_server.projects.locator import Locator
from mnemon_server.search.embedding import Embedding
from mnemon_server.storage.failures import FAILURES
from mnemon_server.storage.lazy import Owner, lazy
from mnemon_server.storage.root import Root
from mnemon_server.storage.workspace import Workspace
from mnemon_server.view.leases import Leased

if TYPE_CHECKING:
    from mnemon_server.contracts.source import Done
    from mnemon_server.host.erasure import Eraser
    from mnemon_server.host.past import Past
    from mnemon_server.host.past_follower import PastFollower
    from mnemon_server.host.supervision import SupervisedRequests
    from mnemon_server.storage.page_drafts import PageDrafts
    from mnemon_server.view.records import TurnRecords
    from mnemon_server.view.turn import TurnContext, Write
    from mnemon_server.workers.supervisor import Supervisor

_USES_A_TURN = ("view.compile", "view.call", "turn.end")


class Generation(Owner):
    """Implements `Operations`. A running turn keeps the generation that it began in, which closes
    when the last holder of its `lease` lets go."""

    def __init__(
        self,
        client: ClientState,
        settings: Settings,
        workspace: Workspace | None,
        before: "Generation | None",
    ) -> None:
        super().__init__()
        self._client = client
        self.settings: Settings = settings
        self.locator = locator = Locator(settings, workspace)
        self._embedding: Leased[Embedding]
        if before and before.settings.embedding == settings.embedding:
            self._embedding = before._embedding.hold()
        else:
            self._embedding = Leased(Embedding(settings.embedding, seconds_left), Embedding.close)
        self._closing.callback(self._embedding.release)
        self.embedding = self._embedding.value
        root = Root(locator.location.root)
        user_root = root if locator.user_root == root.path else Root(locator.user_root)
        self.environment = Environment(
            settings, root, user_root, locator.location.checkout, self.embedding
        )
        self.layers = self.owned(Layers(locator, self.environment))
        self.dispatcher = Dispatcher(self.layers, self._handlers_of, lambda: self.eraser)
        self.lease = Leased(self, Generation.close)

    def call(self, method: Method[P, R], params: P, caller: Caller) -> R:
        if method.name in _USES_A_TURN:
            with suppress(*FAILURES):  # the Sessions Source reports it
                self._client.erasures.follow(self.past.sessions.database)
        # One clock for both layers, whose histories are shown as one.
        operation = Operation(method.name, caller, self.layers.base.tiers.root.clock)
        return self.dispatcher.run(method, params, operation)

    @lazy
    def records(self) -> "TurnRecords":
        from mnemon_server.view.records import TurnRecords

        writable = self.environment.writable and not self.locator.location.excluded
        return self.owned(
            TurnRecords(self.environment.root, self.layers.base.tiers.root, writable=writable)
        )

    @lazy
    def turn_context(self) -> "TurnContext":
        """Starts the Sources and the Strategy, or raises `InvalidSettings`."""
        from mnemon_server.view.assembly import assemble
        from mnemon_server.view.composer import Composer
        from mnemon_server.view.turn import TurnContext

        workspace = self.environment.workspace
        assembly = assemble(
            self.settings,
            self,
            workspace.path if workspace else None,
            with_sources=not self.locator.location.excluded,
        )
        composer = Composer(assembly, self.settings)
        return self.owned(
            TurnContext(composer, self, self._permit, self._perform, self.records, self.lease)
        )

    @lazy
    def supervisor(self) -> "Supervisor":
        from mnemon_server.workers.supervisor import Supervisor

        screen = self.layers.base.tiers.screen.refuse
        return Supervisor(self._client.workers, self.environment, self.turn_context, screen)

    @lazy
    def supervision(self) -> "SupervisedRequests":
        from mnemon_server.host.supervision import SupervisedRequests

        return SupervisedRequests(self.supervisor, self._client.reviews, self._client.workers)

    @lazy
    def eraser(self) -> "Eraser":
        from mnemon_server.host.erasure import Eraser

        return Eraser(self.layers, self._forget)

    @lazy
    def _drafts(self) -> "PageDrafts":
        from mnemon_server.storage.page_drafts import PageDrafts

        return PageDrafts(self.layers.base.tiers.root, self.locator.location.project_key)

    @lazy
    def past(self) -> "Past":
        from mnemon_server.host.past import Past

        return self.owned(Past(self.layers, self))

    @lazy
    def past_follower(self) -> "PastFollower":
        from mnemon_server.host.past_follower import PastFollower

        return self.owned(PastFollower(self.past, self._client.name, self._review_past))

    def is_past_behind(self) -> bool:
        """Whether sessions or commits still need background work. Asked before a process ends."""
        return "past_follower" in vars(self) and self.past_follower.is_behind()

    def finish_reviews(self) -> None:
        self._client.reviews.wait()

    def _review_past(self) -> None:
        from mnemon_server.host.past_review import review_recent

        review_recent(self.past.sessions, self.supervision)

    def _pending_in_past(self) -> int:
        """How many vectors sessions and commits lack.

        As with every index, asking starts the work.
        """
        if pending := self.past.pending_vectors():
            self.past_follower.wake(is_turn=False)
        return pending

    def _handlers_of(self, family: str) -> object:
        client, layers = self._client, self.layers
        match family:
            case "memories":
                from mnemon_server.host.handlers.memories import MemoryHandlers

                return MemoryHandlers(layers)
            case "spaces":
                from mnemon_server.host.handlers.spaces import SpaceHandlers

                return SpaceHandlers(layers)
            case "search":
                from mnemon_server.host.handlers.search import SearchHandlers

                return SearchHandlers(layers, self.past, self)
            case "projects":
                from mnemon_server.host.handlers.projects import ProjectHandlers

                return ProjectHandlers(layers, self.eraser)
            case "providers":
                from mnemon_server.host.handlers.providers import ProviderHandlers

                return ProviderHandlers(layers)
            case "runtime":
                from mnemon_server.host.handlers.runtime import RuntimeHandlers

                return RuntimeHandlers(layers, lambda: self.supervisor)
            case "documents":
                from mnemon_server.host.handlers.documents import DocumentHandlers

                return DocumentHandlers(layers, lambda: self.supervisor)
            case "sessions":
                from mnemon_server.host.handlers.sessions import SessionHandlers

                return SessionHandlers(
                    self.past,
                    self,
                    lambda: self.past_follower.wake(),
                    self._forget_sessions,
                    self.layers.base.tiers.root.rules_received,
                )
            case "commits":
                from mnemon_server.host.handlers.commits import CommitHandlers

                return CommitHandlers(self.past)
            case "history":
                from mnemon_server.host.handlers.history import HistoryHandlers

                return HistoryHandlers(layers, lambda: self.records)
            case "status":
                from mnemon_server.host.handlers.status import StatusHandlers

                return StatusHandlers(layers, lambda: self.supervision, self._pending_in_past)
            case "packs":
                from mnemon_server.host.handlers.packs import PackHandlers

                return PackHandlers(layers)
            case "sync":
                from mnemon_server.host.handlers.sync import SyncHandlers

                return SyncHandlers(layers, self.eraser)
            case "transfer":
                from mnemon_server.host.handlers.transfer import TransferHandlers

                return TransferHandlers(layers, self.dispatcher)
            case "views":
                from mnemon_server.host.handlers.views import ViewHandlers

                return ViewHandlers(
                    client.turns, lambda: self.turn_context, self.past_follower.wake
                )
            case "turns":
                from mnemon_server.host.handlers.turns import TurnHandlers

                return TurnHandlers(
                    client.turns,
                    self.records,
                    lambda: self.turn_context,
                    lambda: self.supervision,
                    lambda: self.past.sessions,
                )
            case "agent":
                from mnemon_server.host.handlers.agent import AgentHandlers

                return AgentHandlers(self.supervision, self, layers.base)
            case "commands":
                from mnemon_server.host.handlers.commands import CommandHandlers

                return CommandHandlers(self, self.settings)
            case "changes":
                from mnemon_server.host.handlers.changes import ChangeHandlers

                return ChangeHandlers(client.watcher)
            case "settings":
                from mnemon_server.host.handlers.settings import SettingsHandlers

                return SettingsHandlers(client.settings)
            case "embedding":
                from mnemon_server.host.handlers.embedding import EmbeddingHandlers

                return EmbeddingHandlers(self.settings.embedding)
            case "page":
                from mnemon_server.host.handlers.page import PageHandlers
                from mnemon_server.host.own_command import own_command

                workspace = self.environment.workspace
                folder = workspace.path if workspace else None
                return PageHandlers(
                    layers,
                    self._drafts,
                    lambda: own_command(folder, client.settings.configuration.options),
                )
            case "sources":
                from mnemon_server.host.handlers.sources import SourceHandlers

                return SourceHandlers(self.settings, lambda: self.turn_context)
        raise UnknownMethod(f"No handler serves the family {family!r}.")

    def _permit(self, input: object) -> None:
        # Read-only mode and approval reach into running turns: an offer is not a permission.
        self._client.settings.follow_saved()
        if not self._client.settings.current.write_enabled:
            raise ReadOnly("Memory has become read-only: writeEnabled is false.")
        self.layers.base.tiers.screen.refuse(input)

    def _perform(self, write: "Write") -> "Done":
        both = self.settings, self._client.settings.current
        holds = any(settings.supervision.require_approval for settings in both)
        is_plain = not (holds or self.settings.supervision.route_remember)
        if is_plain and write.action.name != "mnemon_space_create":
            return write.run()
        return self.supervisor.perform(write, holds=holds)

    def _forget(self, texts: Sequence[str]) -> None:
        self._client.turns.erase(texts)
        self.supervision.erase(texts)
        self._drafts.erase(texts)

    def _forget_sessions(self, ids: set[str]) -> None:
        """Forget by id, not by text: a prompt such as "yes" occurs in many unrelated texts."""
        self._client.turns.erase_items(ids.__contains__)
        self._client.reviews.forget(self.environment.root, ids)
        self._drafts.erase_exchanges(ids, self.past.sessions.has)
