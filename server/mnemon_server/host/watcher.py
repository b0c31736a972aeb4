"""Tells a subscribed client of every change to its roots, whichever process made it."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, Self

from watchfiles import watch

from mnemon_protocol import agent, turns
from mnemon_protocol.base import MAX_PAGE, Empty, Tier
from mnemon_protocol.changes import CHANGED, MemoryChanged
from mnemon_server.contracts.peer import Peer
from mnemon_server.host.layers import LayerRoot, Layers
from mnemon_server.storage.failures import FAILURES
from mnemon_server.storage.files import make_folder, stamp
from mnemon_server.view.leases import Leased
from mnemon_server.view.records import TurnRecords

_STEP_MS = 80
_QUIET_MS = 400

log = logging.getLogger(__name__)


class Watched(NamedTuple):
    layers: Layers
    records: TurnRecords


class Watcher:
    """The operating system or a Provider says when to look; each store says what changed."""

    def __init__(self, peer: Peer, serving: Callable[[], Leased[Watched]]) -> None:
        self._peer, self._serving = peer, serving
        self._lock = threading.Lock()
        self._stop = threading.Event()
        self._thread: threading.Thread | None = None

    def start(self) -> None:
        """Every change after this returns is reported."""
        with self._lock:
            if self._thread is None:
                self._stop.clear()
                first = _Subscription.begin(self._peer, self._serving())
                self._thread = threading.Thread(target=self._run, args=[first], daemon=True)
                self._thread.start()

    def close(self) -> None:
        with self._lock:
            if self._thread:
                self._stop.set()
                self._thread.join()
                self._thread = None

    def _run(self, subscription: "_Subscription") -> None:
        while not self._stop.is_set():
            try:
                for touched in _activity(subscription.folders, self._stop):
                    with self._serving() as now:
                        is_outdated = now.layers is not subscription.layers
                    if is_outdated:
                        subscription = subscription.renewed(self._serving())
                        break
                    if touched or subscription.has_remote_changes:
                        subscription.report()
            except FAILURES as error:  # a folder is out of reach, or no watches are left
                log.warning("Watching the root failed, so it is checked once a second: %s", error)
                self._stop.wait(1)
                with suppress(*FAILURES):
                    subscription.report()
        subscription.lease.release()


class _Subscription:
    @classmethod
    def begin(cls, peer: Peer, lease: Leased[Watched]) -> Self:
        try:
            return cls(peer, lease)
        except BaseException:  # else the stores of its generation would stay open for good
            lease.release()
            raise

    def __init__(self, peer: Peer, lease: Leased[Watched]) -> None:
        self._peer = peer
        self.lease = lease
        self.layers, self._records = lease.value
        environment = self.layers.first.tiers.environment
        self._roots = [layer.tiers.root for layer in self.layers.all]
        self._turns_seen = self._records.revision()
        self._supervision_seen = self._supervision()
        self._remote_changes = environment.remote_changes
        self._remote_changes_seen = self._remote_changes.count
        self.folders = _folders_of(self.layers)
        self._changes: dict[tuple[LayerRoot, Tier], Callable[[], list[str] | None]] = {
            (layer, tier): store.watch()
            for layer in self.layers.all
            for tier, store in layer.tiers.every_store().items()
        }

    @property
    def has_remote_changes(self) -> bool:
        return self._remote_changes.count != self._remote_changes_seen

    def report(self) -> None:
        self._remote_changes_seen = self._remote_changes.count
        for (layer, tier), changed_ids in self._changes.items():
            with suppress(*FAILURES):  # `status` reports it; the next touch tries again
                if (ids := changed_ids()) is not None:
                    self._notify(layer, tier, ids if len(ids) <= MAX_PAGE else [])
        if (revision := self._records.revision()) != self._turns_seen:
            self._turns_seen = revision
            self._peer.notify(turns.CHANGED, Empty())
        if (stamps := self._supervision()) != self._supervision_seen:
            self._supervision_seen = stamps
            self._peer.notify(agent.CHANGED, Empty())

    def renewed(self, lease: Leased[Watched]) -> "_Subscription":
        """Subscribe again under new settings.

        The root may differ, so the client rereads everything.
        """
        renewed = _Subscription.begin(self._peer, lease)
        self.lease.release()
        for layer, tier in renewed._changes:
            self._notify(layer, tier, [])
        return renewed

    def _supervision(self) -> object:
        return [(stamp(root.held), stamp(root.reviews)) for root in self._roots]

    def _notify(self, layer: LayerRoot, tier: Tier, ids: list[str]) -> None:
        self._peer.notify(CHANGED, MemoryChanged(tier=tier, ids=ids, layer=layer.name))


def _folders_of(layers: Layers) -> list[Path]:
    environment = layers.base.tiers.environment
    root = environment.root
    if layers.locator.is_layered:  # the personal root holds every other project's, too
        own = [root.runtime, root.documents, root.data, root.state.parent]
        return [*own, layers.project.tiers.root.path] if layers.project else own
    folders = list({root.path, environment.user_root.path})
    for folder in folders if environment.writable else ():
        make_folder(folder)
    return folders


def _activity(folders: list[Path], stop: threading.Event) -> Iterator[bool]:
    """Yields whether to look for changes, at least every `_QUIET_MS`.

    It also says to look once more when things go quiet, since SQLite publishes a commit through
    shared memory, after its last write to a file. It ends if a folder is made or replaced.
    """
    identities = _identities(folders)
    existing = [folder for folder in folders if folder.is_dir()]
    was_touched = True
    for events in watch(
        *existing,
        watch_filter=lambda _, path: not path.endswith("-shm"),
        step=_STEP_MS,
        debounce=_QUIET_MS,
        rust_timeout=_QUIET_MS,
        yield_on_timeout=True,
        stop_event=stop,
        ignore_permission_denied=True,
    ):
        yield bool(events) or was_touched
        was_touched = bool(events)
        if _identities(folders) != identities:
            return


def _identities(folders: list[Path]) -> list[int | None]:
    return [found.inode if (found := stamp(folder)) else None for folder in folders]
