"""The core as every front sees it: one client, one workspace, the whole method table."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING

from mnemon_protocol.base import LayerName, Method, Model, P, R
from mnemon_protocol.errors import DomainError
from mnemon_protocol.settings import Settings
from mnemon_protocol.table import find_method
from mnemon_protocol.validation import parse
from mnemon_server.contracts.operations import Caller, Control, Rights
from mnemon_server.contracts.peer import NoPeer, Peer
from mnemon_server.host.auto_sync import remotes_of
from mnemon_server.host.client import ClientState
from mnemon_server.host.generation import Generation
from mnemon_server.host.participation import refuse_if_switched_off
from mnemon_server.host.settings import LiveSettings
from mnemon_server.search.embedding import Embedding
from mnemon_server.storage import heap
from mnemon_server.storage.failures import FAILURES
from mnemon_server.storage.workspace import Workspace
from mnemon_server.view.leases import Leased

if TYPE_CHECKING:
    from mnemon_protocol.sync import RemoteStatus
    from mnemon_server.host.watcher import Watched
    from mnemon_server.workers.supervisor import Supervisor


class Host:
    """Safe to call from several threads. Raises `InvalidSettings` rather than guess at a root."""

    def __init__(
        self,
        client: str,
        *,
        options: object = None,
        workspace: Path | None = None,
        peer: Peer | None = None,
    ) -> None:
        self.client = client
        self.workspace = Workspace.at(workspace) if workspace else None
        self._settings = LiveSettings(options, self._replace)
        self._client = ClientState(
            client, peer or NoPeer(), self._settings, self._supervising, self._watched
        )
        self._generation = Generation(self._client, self._settings.current, self.workspace, None)
        self._swapping = Lock()

    def call(
        self,
        method: Method[P, R],
        params: P,
        control: Control | None = None,
        rights: Rights = "owner",
    ) -> R:
        caller = Caller(self.client, control=control or Control(), rights=rights)
        with self.lease() as generation:
            refuse_if_switched_off(method, generation.settings)
            return generation.call(method, params, caller)

    def call_json(
        self, name: str, params: object, control: Control | None = None, rights: Rights = "owner"
    ) -> Model:
        """Raises `UnknownMethod`, `InvalidParams`, `Cancelled` or a `DomainError`."""
        method = find_method(name)
        result: Model = self.call(method, parse(method.params, params), control, rights)
        return result

    def lease(self) -> Leased[Generation]:
        """The serving generation, kept open until the lease is released or its block ends."""
        heap.trim_soon()
        self._settings.follow_saved()
        if not self._generation.locator.is_current():
            with self._settings.changing, suppress(DomainError):
                self._replace(self._settings.current, lambda: None)
        with self._swapping:
            return self._generation.lease.hold()

    @property
    def settings(self) -> Settings:
        """The settings in force, including whatever has been saved up to now."""
        self._settings.follow_saved()
        return self._settings.current

    @property
    def options(self) -> object:
        """The client's own settings."""
        return self._settings.configuration.options

    @property
    def embedding(self) -> Embedding:
        return self._generation.embedding

    def has_memory(self) -> bool:
        """False if no root exists yet, or the workspace is excluded."""
        with self.lease() as generation:
            roots = generation.layers.base.tiers.root, generation.environment.user_root
            is_excluded = generation.locator.location.excluded
            return not is_excluded and any(root.path.is_dir() for root in roots)

    def has_commits(self) -> bool:
        """Whether commits are indexed, so that a prompt finds evidence with nothing saved."""
        with self.lease() as generation:
            return generation.past.writes_unasked and generation.past.commits is not None

    def remotes(self) -> list["RemoteStatus"]:
        """How the last sync with each remote went. Empty if that cannot be read."""
        with self.lease() as generation, suppress(*FAILURES):  # `status` reports it
            return remotes_of(generation.locator.registry)
        return []

    def follow_transcripts(self) -> None:
        """Look soon for what hosts have written, if the user has agreed to that."""
        with self.lease() as generation:
            generation.past_follower.wake(rescan=True)

    def excludes(self, folder: Path) -> bool:
        return self._generation.locator.excludes(folder)

    def root_of(self, layer: LayerName | None) -> Path:
        layers = self._generation.layers
        return (layers.base if layer == "personal" else layers.first).tiers.root.path

    def configure(self, options: object) -> None:
        """Replace the client's settings. If they are invalid, the old ones go on serving."""
        self._settings.configure(options)

    def warm_up(self) -> None:
        """Load what the first recall needs. For a front that has a moment before any request."""
        with self.lease() as generation, suppress(*FAILURES):  # a request reports it
            generation.embedding.start()
            for layer in generation.layers.all:
                layer.tiers.spaces.warm_up()

    def close(self) -> None:
        with self._generation.lease:
            self._client.close()

    def _replace(self, settings: Settings, commit: Callable[[], None]) -> None:
        """Switch to a new generation. Nothing is committed or changed unless every part starts."""
        serving = self._generation
        retired = candidate = Generation(self._client, settings, self.workspace, serving)
        try:
            candidate.turn_context  # noqa: B018 - starting it is the test
            commit()
            if settings != serving.settings or not serving.locator.is_current():
                with self._swapping:
                    retired, self._generation = serving, candidate
        finally:
            retired.lease.release()

    @contextmanager
    def _supervising(self) -> Iterator["Supervisor"]:
        with self.lease() as generation:
            yield generation.supervisor

    def _watched(self) -> Leased["Watched"]:
        from mnemon_server.host.watcher import Watched

        lease = self.lease()
        return Leased(Watched(lease.value.layers, lease.value.records), lambda _: lease.release())
