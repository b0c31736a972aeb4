"""Opening the roots for a sync, and taking erased text out of sync's copies without one."""

from collections.abc import Iterator
from contextlib import closing, contextmanager

from mnemon_server.contracts.operations import Control, Operation
from mnemon_server.host.layers import Layers
from mnemon_server.storage.failures import reporting_failure
from mnemon_server.sync.roots import SyncedRoots, as_only_sync

_PATIENCE_SECONDS = 300
_ERASURE_PATIENCE_SECONDS = 10


@contextmanager
def syncing(
    layers: Layers, control: Control, *, dry_run: bool = False, patience: float = _PATIENCE_SECONDS
) -> Iterator[SyncedRoots]:
    with (
        as_only_sync(layers.locator.registry, control, patience),
        closing(SyncedRoots(layers.locator, layers.opened_tiers, dry_run=dry_run)) as roots,
    ):
        yield roots


def erase_copies(layers: Layers, operation: Operation) -> None:
    """Remove erased text from sync's private copies.

    Opening a replica replaces each erased record with its tombstone, and closing clears the rest.
    """
    outcome = "The text stays in sync's private copies until the next sync."
    with (
        reporting_failure(operation.problems, "spaces", outcome),
        syncing(layers, operation.control, patience=_ERASURE_PATIENCE_SECONDS) as roots,
    ):
        if operation.has_erased_project:  # its state has gone with its root
            roots.discard_checkouts()
        for project in (None, *roots.projects.with_memory()):
            root = roots.registry.root_of(project) if project else roots.registry.central
            if root.sync_state.exists():
                roots.replica(project)
