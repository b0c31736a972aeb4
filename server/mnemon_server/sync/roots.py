"""The roots that one sync covers, each opened once, and the lock that allows one sync at a time."""

import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from functools import cached_property

from filelock import FileLock, Timeout

from mnemon_protocol.base import Problem
from mnemon_protocol.errors import Busy
from mnemon_server.contracts.operations import Control
from mnemon_server.projects.administration import ProjectAdmin
from mnemon_server.projects.locator import Locator
from mnemon_server.projects.registry import Project, ProjectRegistry
from mnemon_server.storage.files import make_folder
from mnemon_server.sync import clone
from mnemon_server.sync.remotes import Remotes
from mnemon_server.sync.replica import Replica
from mnemon_server.sync.state import SyncState
from mnemon_server.tiers.recovery import settle_import
from mnemon_server.tiers.tiers import Tiers

Opening = Callable[[Project | None], AbstractContextManager[Tiers]]


@contextmanager
def as_only_sync(registry: ProjectRegistry, control: Control, patience: float) -> Iterator[None]:
    make_folder(folder := registry.central.state / "locks")
    lock = FileLock(folder / "sync", mode=0o600)

    def is_taken(seconds: float) -> bool:
        try:
            lock.acquire(seconds)
        except Timeout:
            control.step_aside()
        return lock.is_locked

    if not control.wait(is_taken, time.monotonic() + patience):
        raise Busy("Another sync is still running. Nothing was changed; try again.")
    try:
        yield
    finally:
        lock.release()


class SyncedRoots:
    """Use it with the sync lock held. A dry run works on copies of the sync states."""

    def __init__(self, locator: Locator, opening: Opening, *, dry_run: bool = False) -> None:
        self.registry, self.projects = locator.registry, ProjectAdmin(locator)
        self.remotes = Remotes(self.registry)
        self.dry_run, self._opening = dry_run, opening
        self.problems: list[Problem] = []
        self._replicas: dict[str | None, Replica] = {}
        self._open = ExitStack()
        self._open_roots: dict[str | None, ExitStack] = {}

    @cached_property
    def identity(self) -> tuple[str, str]:
        return clone.identity(self.registry.central.state)

    def synced_projects(self) -> list[Project]:
        return [each for each in self.projects.with_memory() if self.is_synced(each)]

    def is_synced(self, project: Project) -> bool:
        excluded = {folder.path for folder in self.registry.read().excluded}
        return not project.deleted and excluded.isdisjoint(f.path for f in project.folders)

    def replica(self, project: Project | None) -> Replica:
        """Opens the root, and records its local changes."""
        if (key := project.key if project else None) not in self._replicas:
            self._open_roots[key] = opened = self._open.enter_context(ExitStack())
            tiers = opened.enter_context(self._opening(project))
            if unreachable := tiers.root.unreachable():
                raise unreachable
            if tiers.root.import_marker.exists():  # roll back a killed import before publishing
                settle_import(tiers, Control(), writing=True)
            state = opened.enter_context(closing(SyncState(tiers.root, scratch=self.dry_run)))
            replica = Replica(tiers, project, state, lambda: self.identity[0], self.problems)
            opened.callback(replica.close)
            replica.observe()
            self._replicas[key] = replica
        return self._replicas[key]

    def release(self, project: Project) -> None:
        """Closes its files, so that its root can be removed."""
        self._replicas.pop(project.key, None)
        self._open_roots.pop(project.key, ExitStack()).close()

    def remove_erased_text(self) -> None:
        """Clears it from the sync states and the private clones. The next sync fetches again."""
        if self.dry_run:
            return
        for replica in self._replicas.values():
            if replica.state.meta("unscrubbed"):
                self.discard_checkouts()
                replica.state.scrub()
        erased = {each.key for each in self.registry.read().projects if each.is_erased}
        for team in (r for r in (self.remotes.read() if erased else ()) if r.project in erased):
            clone.discard(self.remotes.checkout_of(team))
            self.remotes.remove(team)

    def discard_checkouts(self) -> None:
        for folder in self.remotes.folder.glob("checkouts/*/"):
            clone.discard(folder)

    def close(self) -> None:
        with self._open:
            self.remove_erased_text()
