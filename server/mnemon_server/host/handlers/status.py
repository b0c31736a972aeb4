from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING

from mnemon_protocol import __version__, status
from mnemon_protocol.base import Params, Problem
from mnemon_protocol.spaces import Space
from mnemon_protocol.sync import RemoteStatus
from mnemon_server.contracts.operations import Operation
from mnemon_server.host.auto_sync import remotes_of
from mnemon_server.host.dispatch import handles
from mnemon_server.host.handlers.spaces import spaces_of
from mnemon_server.host.layers import Layers
from mnemon_server.host.unsorted import unsorted_in
from mnemon_server.projects.administration import ProjectAdmin
from mnemon_server.storage.failures import FAILURES, reporting_failure
from mnemon_server.tiers.health import kept_at, kept_in, problems_of

if TYPE_CHECKING:
    from mnemon_server.host.supervision import SupervisedRequests


class StatusHandlers:
    def __init__(
        self,
        layers: Layers,
        supervision: Callable[[], "SupervisedRequests"],
        pending_in_past: Callable[[], int],
    ) -> None:
        self._pending_in_past = pending_in_past
        self._layers, self._supervision = layers, supervision
        self._environment = layers.first.tiers.environment

    @handles(status.STATUS)
    def report(self, params: Params, operation: Operation) -> status.Status:
        layers, locator, environment = self._layers, self._layers.locator, self._environment
        spaces: list[Space] = []
        problems = self._problems(thorough=False)
        with reporting_failure(problems, "spaces"):
            spaces = spaces_of(layers).items
        supervised = None
        if environment.root.reviews.is_dir() or self._has_held_writes():
            supervised = self._supervision().status()
            problems += self._supervision().problems_in(supervised)
        remotes = self._remotes(problems)
        stores = [store for layer in layers.all for store in layer.tiers.every_store().values()]
        pending = sum(store.pending_vectors() for store in stores)
        with suppress(*FAILURES):  # a request to sessions or commits reports it
            pending += self._pending_in_past()
        return status.Status(
            version=__version__,
            storage_root=str(environment.root.path),
            storage_scope=environment.settings.storage_scope,
            workspace=str(environment.workspace.path) if environment.workspace else None,
            project=locator.project and ProjectAdmin(locator).describe(locator.project),
            personal_root=str(layers.base.tiers.root.path) if locator.is_layered else None,
            excluded=locator.location.excluded,
            unsorted=unsorted_in(layers),
            write_enabled=environment.writable,
            embedding=environment.embedding.status(pending=pending),
            spaces=spaces,
            problems=problems,
            sync=remotes or None,
            supervision=supervised,
        )

    @handles(status.DOCTOR)
    def diagnose(self, params: Params, operation: Operation) -> status.Diagnosis:
        root, problems = self._environment.root, self._problems(thorough=True)
        if self._has_held_writes():
            problems += self._supervision().supervisor.held.listed(operation.caller).problems
        kept = [each for layer in self._layers.all for each in kept_in(layer.tiers.root)]
        own = {layer.tiers.root.path for layer in self._layers.all}
        for layer in self._layers.every(operation.control):
            if layer.tiers.root.path not in own:
                problems += map(layer.label, problems_of(layer.tiers, thorough=True))
                kept += kept_in(layer.tiers.root)
        registry = self._layers.locator.registry
        deleted = (registry.path_of(each) for each in registry.read().projects if each.deleted)
        kept += (kept_at("deletedProject", path) for path in deleted if path.is_dir())
        return status.Diagnosis(storage_root=str(root.path), problems=problems, kept=kept)

    def _has_held_writes(self) -> bool:
        return any(layer.tiers.root.held.is_dir() for layer in self._layers.all)

    def _remotes(self, problems: list[Problem]) -> list[RemoteStatus]:
        found = []
        with reporting_failure(problems, "spaces"):
            found = remotes_of(self._layers.locator.registry)
        for each in found:
            if failure := each.failure:
                message = f"The last sync with {each.url} failed. {failure.message}"
                problems.append(Problem(kind="syncFailed", message=message))
        return found

    def _problems(self, *, thorough: bool) -> list[Problem]:
        problems = self._layers.locator.registry.problems()
        if (embedding := self._environment.embedding).state == "unavailable":
            message = f"Recall uses keywords only. {embedding.reason}"
            problems.append(Problem(kind="embeddingUnavailable", message=message))
        for layer in self._layers.all:
            problems += map(layer.label, problems_of(layer.tiers, thorough=thorough))
        # One root lies inside the other, so both report a problem with their location.
        return list({(each.message, each.space_id, each.id): each for each in problems}.values())
