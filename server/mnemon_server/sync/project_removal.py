"""Applying another machine's deletion or erasure of a project without losing what it never saw."""

import json
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from hashlib import sha256
from pathlib import Path

from mnemon_protocol.base import Problem
from mnemon_protocol.errors import Conflict
from mnemon_server.merge.records import PortableRecord, digest
from mnemon_server.projects.registry import Project, ProjectRegistry
from mnemon_server.sources.sessions.store import sessions_folder
from mnemon_server.storage.failures import FAILURES
from mnemon_server.storage.files import make_folder, replace_atomically
from mnemon_server.sync.replica import Replica
from mnemon_server.sync.root_sync import is_unusual_deletion
from mnemon_server.sync.roots import SyncedRoots
from mnemon_server.sync.state import SyncState
from mnemon_server.sync.values import TEXT_KINDS, kind_of


def save_seen(registry: ProjectRegistry, project: Project) -> None:
    """Call it before a project is deleted here, so that sync can say which records that covers."""
    root, hashes = registry.root_of(project), set[str]()
    # If the state is damaged, other machines keep everything.
    with suppress(*FAILURES), closing(SyncState(root)) as state:
        for record in state.records():
            versions = [*record.heads, *record.past] or [""]
            hashes.update(_hash(record.key, version) for version in versions)
    make_folder((path := _seen_file(registry, project)).parent)
    replace_atomically(path, json.dumps(sorted(hashes)).encode())


def read_seen(registry: ProjectRegistry, project: Project) -> frozenset[str]:
    with suppress(FileNotFoundError, ValueError, TypeError):
        return frozenset(json.loads(_seen_file(registry, project).read_bytes()))
    return frozenset()


class ProjectRemoval:
    """`seen` has the hashes of the records that the deleting machine had."""

    def __init__(
        self,
        roots: SyncedRoots,
        write_staged: Callable[[Replica], set[str]],
        before_erasing: Callable[[], None],
        *,
        allow_deletions: bool,
    ) -> None:
        self._roots, self._write_staged = roots, write_staged
        self._before_erasing, self._allow_deletions = before_erasing, allow_deletions

    def delete(self, project: Project, seen: frozenset[str]) -> None:
        if self._has_root(project):
            outcome = f"and `projects link {project.id}` then brings it back"
            self._stop_if_unusual(project, seen, "deleted", outcome)
        self._roots.projects.delete(project, erase=False)

    def erase(self, project: Project, seen: frozenset[str]) -> Problem | None:
        """Returns a notice if something was kept. After a kill, call it again."""
        roots = self._roots
        # The key is derived, so that a second attempt fills the same root.
        key = sha256(f"kept from {project.key}".encode()).hexdigest()
        kept = project.model_copy(update={"key": key, "deleted": True})
        if self._has_root(project) and not project.is_erased:
            outcome = "which keeps only those and the sessions, and cannot be undone"
            self._stop_if_unusual(project, seen, "erased", outcome)
            self._stop_unless_all_is_portable(project)
            roots.projects.delete(project, erase=False)  # new writes now go to a new root
            self._keep_unseen(project, kept, seen)
        self._before_erasing()
        roots.release(project)
        roots.projects.delete(project, erase=True)
        if not (self._has_root(kept) and (listed := roots.registry.read().by_key.get(key))):
            return None
        message = (
            f"Another machine erased the project {listed.name}. What it had not seen, such as this "
            f"machine's sessions, is kept here. `mnemon-server projects link {kept.id}` brings "
            f"that back, and `projects delete {kept.id} --erase` erases it."
        )
        return Problem(kind="keptFromErasure", message=message, id=kept.id)

    def _has_root(self, project: Project) -> bool:
        return self._roots.registry.root_of(project).path.is_dir()

    def _stop_if_unusual(
        self, project: Project, seen: frozenset[str], verb: str, outcome: str
    ) -> None:
        if self._allow_deletions:
            return
        state = self._roots.replica(project).state
        total = state.count_live()
        unseen = sum(r.is_live and kind_of(r.key) in TEXT_KINDS for r in _unseen(state, seen))
        if unseen or is_unusual_deletion(total, total):
            raise Conflict(
                f"Another machine {verb} the project {project.name}. It has {total} record(s) "
                f"here, of which that machine never saw {unseen}. It stays in use here, and is "
                f"not synced. To go on, run `mnemon-server sync --allow-deletions`, {outcome}."
            )

    def _stop_unless_all_is_portable(self, project: Project) -> None:
        if not self._roots.replica(project).is_all_portable():
            raise Conflict(
                f"Another machine erased the project {project.name}, but here it holds something "
                "that sync cannot copy: another Provider's space, or a damaged record. Save what "
                f"you need, and run `mnemon-server projects delete {project.id} --erase`."
            )

    def _keep_unseen(self, project: Project, kept: Project, seen: frozenset[str]) -> None:
        """Copies to a new root. Erasing in place would leave tombstones that could reach a team."""
        registry, old = self._roots.registry, self._roots.replica(project)
        with old.tiers.root.pack_lock:  # waits for the writes under way
            old.observe()
        old_root, new_root = old.tiers.root, registry.root_of(kept)
        folders = {
            sessions_folder(old_root): sessions_folder(new_root),
            old_root.held: new_root.held,
        }
        folders = {source: target for source, target in folders.items() if any(source.glob("*"))}
        has_records = any(_unseen(old.state, seen))
        if folders or has_records:
            registry.update(lambda known: known if kept.key in known.by_key else known.having(kept))
        if has_records:
            self._copy(old.state, self._roots.replica(kept), seen)
        for source, target in folders.items():
            make_folder(target.parent)
            source.rename(target)

    def _copy(self, source: SyncState, target: Replica, seen: frozenset[str]) -> None:
        spaces = set()
        with target.state.writing():
            for record in _unseen(source, seen):
                target.state.stage(record)
                if kind_of(record.key) == "memory":
                    spaces.add(f"space/{record.key.split('/')[1]}")
            for space, _ in source.rows(spaces).values():
                if space.is_live:
                    target.state.stage(space)
        if self._write_staged(target):
            raise Conflict(
                "Another machine erased a project, and what it had not seen could not be copied. "
                "Nothing was erased here. Try again."
            )


def _unseen(state: SyncState, seen: frozenset[str]) -> Iterator[PortableRecord]:
    for record in state.records():
        has_value = any("gone" not in version.value for version in record.heads.values())
        if has_value and any(_hash(record.key, version) not in seen for version in record.heads):
            yield record


def _hash(key: str, version: str) -> str:
    """Only a document's text can change under the same key, so only its version counts."""
    return digest([key, version if kind_of(key) == "document" else ""])[:12]


def _seen_file(registry: ProjectRegistry, project: Project) -> Path:
    return registry.central.sync_remotes.parent / "deleted" / f"{project.key}.json"
