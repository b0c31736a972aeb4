"""Maps the personal remote's folders to local projects, and syncs their deletion."""

import uuid
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, suppress
from typing import Literal

from pydantic import Field, TypeAdapter

from mnemon_protocol.base import Model, Problem
from mnemon_protocol.errors import Damaged
from mnemon_protocol.sync import SyncChange
from mnemon_server.projects.registry import Project
from mnemon_server.projects.spans import ProjectKey
from mnemon_server.storage.files import replace_atomically
from mnemon_server.sync.layout import LISTING, BranchLayout
from mnemon_server.sync.project_removal import ProjectRemoval, read_seen
from mnemon_server.sync.root_sync import SyncReport
from mnemon_server.sync.roots import SyncedRoots

_MOST_PROJECTS = 1_000


class _Status(Model):
    """`toggles` and `erased` only grow, so a remote that is rolled back undoes no deletion."""

    toggles: int = Field(default=0, ge=0)
    """How often the project has been deleted or brought back."""
    erased: bool = False
    seen: frozenset[str] = frozenset()
    """Hashes of the records that the deleting machine had."""

    @property
    def is_deleted(self) -> bool:
        return self.erased or self.toggles % 2 == 1

    def merged(self, other: "_Status") -> "_Status":
        """`seen` is that of the erasures or, if there is none, of the latest deletion."""
        toggles, erased = max(self.toggles, other.toggles), self.erased or other.erased
        latest = (s for s in (self, other) if (s.erased if erased else s.toggles == toggles))
        seen = frozenset[str]().union(*(status.seen for status in latest))
        return _Status(toggles=toggles, erased=erased, seen=seen)


class _Listing(Project):
    status: _Status = _Status()


class _Folder(Model):
    key: ProjectKey
    status: _Status = _Status()
    is_pending: bool = False
    """The status came from another machine, and has not been applied to the project here."""


_FOLDERS = TypeAdapter(dict[str, _Folder])


class ProjectFolders:
    """Lives for one attempt at an exchange. One project may have several folders."""

    def __init__(
        self,
        roots: SyncedRoots,
        layout: BranchLayout,
        report: SyncReport,
        removal: ProjectRemoval,
        catching_failure: Callable[[], AbstractContextManager[None]],
    ) -> None:
        self._roots, self._layout, self._report = roots, layout, report
        self._removal, self._catching_failure = removal, catching_failure
        # Kept after `sync remove`, so that adding the remote again does not revive an erased
        # project.
        self._path = roots.remotes.folder / "projects.json"
        self._saved: dict[str, _Folder] = {}
        with suppress(FileNotFoundError, ValueError):  # projects are then matched anew
            self._saved = _FOLDERS.validate_json(self._path.read_bytes())
        self._folders: dict[str, _Folder] = {}
        self._synced: dict[str, Project] = {}

    def match(self, *, remote_changed: bool) -> dict[str, Project]:
        """The folders to sync. Deletions go first, since a new folder may replace a project."""
        roots = self._roots
        known = {each.key: each for each in roots.projects.projects()}
        known |= roots.registry.read().by_key
        self._folders = {
            name: self._with_local_changes(known[folder.key], folder)
            for name, folder in self._saved.items()
            if folder.key in known
        }
        for name in [*self._folders]:
            if folder := self._folders.get(name):
                listing = self._listing(name) if remote_changed else None
                with self._catching_failure():
                    known[folder.key] = self._take_status(name, known[folder.key], listing)
        pending = self.pending()
        found = {
            name: known[folder.key]
            for name, folder in self._folders.items()
            if not (folder.status.is_deleted or folder.key in pending)
        }
        found |= self._arrived() if remote_changed else {}
        placed = pending | {project.key for project in found.values()}
        for project in roots.synced_projects():
            if project.key not in placed and not known.get(project.key, project).deleted:
                found[name := f"projects/{uuid.uuid4().hex}"] = project
                self._folders[name] = _Folder(key=project.key)
        self._synced = {name: each for name, each in found.items() if roots.is_synced(each)}
        return self._synced

    def pending(self) -> set[str]:
        """The keys of the projects that are not synced until their deletion has been allowed."""
        return {folder.key for folder in self._folders.values() if folder.is_pending}

    def has_changed(self) -> bool:
        return self._folders != self._saved

    def outgoing(self) -> Iterator[tuple[str, bytes]]:
        """Yields the listings that change. That of a deleted project does not name it."""
        for name, folder in self._folders.items():
            there, project = self._listing(name), self._synced.get(name)
            is_outdated = there is None or there.status != folder.status
            if folder.status.is_deleted:
                project = Project(key=folder.key, name="")
                is_outdated = is_outdated or bool(self._erased_files_in(name))
            elif project and there:
                is_outdated = is_outdated or (_has_remotes(project) and not _has_remotes(there))
            if project and is_outdated:
                if there and there.status.is_deleted != folder.status.is_deleted:
                    self._count("sent", folder, there.name or project.name)
                listing = _Listing(**dict(project), status=folder.status).model_dump_json()
                yield self._layout.path(name, LISTING), self._layout.encode(f"{listing}\n".encode())

    def erased_files(self) -> list[str]:
        return [path for name in self._folders for path in self._erased_files_in(name)]

    def save(self) -> None:
        """Call it after the push."""
        self._write(self._folders)

    def _write(self, folders: dict[str, _Folder]) -> None:
        if folders != self._saved and not self._roots.dry_run:
            replace_atomically(self._path, _FOLDERS.dump_json(folders, indent=1))
            self._saved = dict(folders)

    def _with_local_changes(self, project: Project, folder: _Folder) -> _Folder:
        status = folder.status
        can_toggle = not (folder.is_pending or status.erased)
        is_toggled = can_toggle and project.deleted != status.is_deleted
        is_erased = project.is_erased and (folder.is_pending or not status.erased)
        if not (is_toggled or is_erased):
            return folder
        seen = read_seen(self._roots.registry, project) if project.deleted else frozenset()
        here = _Status(toggles=status.toggles + is_toggled, erased=is_erased, seen=seen)
        if is_erased and not self._roots.dry_run:  # a kill may have left part of its root
            with self._catching_failure():
                self._roots.projects.delete(project, erase=True)
        return folder.model_copy(update={"status": status.merged(here)})

    def _take_status(self, name: str, project: Project, listing: _Listing | None) -> Project:
        """Deletes, erases or restores the project as the remote says, and returns it."""
        ours = self._folders[name]
        status = ours.status.merged(listing.status) if listing else ours.status
        self._folders[name] = folder = _Folder(key=project.key, status=status)
        has_changed = (status.is_deleted, status.erased) != (
            ours.status.is_deleted,
            ours.status.erased,
        )
        is_applied = status.is_deleted == project.deleted and not status.erased
        if is_applied or not (has_changed or ours.is_pending):
            return project
        if not self._roots.dry_run:
            self._folders[name] = folder.model_copy(update={"is_pending": True})
            self._write(self._saved | {name: self._folders[name]})
            self._apply(project, status)
        self._count("received", folder, project.name)
        # Another folder may have been a different project on the machine that deleted this one.
        self._folders = {
            other: each
            for other, each in (self._folders | {name: folder}).items()
            if other == name or each.key != project.key or each.status.is_deleted
        }
        self._write({n: self._saved[n] for n in self._folders} | {name: folder})
        left = self._roots.registry.read().by_key.get(project.key, project)
        return left.model_copy(update={"deleted": status.is_deleted})

    def _apply(self, project: Project, status: _Status) -> None:
        if status.erased:
            self._report.problems += filter(None, [self._removal.erase(project, status.seen)])
        elif status.is_deleted:
            self._removal.delete(project, status.seen)
        else:
            self._roots.projects.restore(project)

    def _arrived(self) -> dict[str, Project]:
        """Maps new folders. A deleted one is skipped, so it cannot delete a similar project."""
        roots, found = self._roots, {}
        names = (name for name in self._layout.folders.keys() - self._folders.keys() if "/" in name)
        for name in sorted(names)[:_MOST_PROJECTS]:
            if (listing := self._listing(name)) is None:
                message = f"The remote's folder {name} was skipped: it does not name its project."
                self._report.problems.append(Problem(kind=Damaged.kind, message=message))
            elif not listing.status.is_deleted:
                project = roots.projects.counterparts([listing])[listing.key]
                if project.key in self.pending():  # its old records must not join a fresh start
                    continue
                found[name] = project
                self._folders[name] = _Folder(key=project.key, status=listing.status)
                if not roots.dry_run:
                    roots.projects.register(project)
        self._write(self._saved | {name: self._folders[name] for name in found})
        return found

    def _listing(self, name: str) -> _Listing | None:
        blob = self._layout.folders.get(name, {}).get(LISTING)
        if blob:
            with suppress(ValueError):
                listing = _Listing.model_validate_json(self._layout.read(blob))
                return None if "\0" in "".join(listing.paths()) else listing
        return None

    def _erased_files_in(self, name: str) -> list[str]:
        """The files of an erased project to remove. Empty once only its tombstone is left."""
        if not self._folders[name].status.erased:
            return []
        files, there = self._layout.folders.get(name, {}), self._listing(name)
        is_cleared = len(files) == 1 and there and there.status.erased
        return [] if is_cleared else [self._layout.path(name, file) for file in files]

    def _count(self, direction: Literal["received", "sent"], folder: _Folder, name: str) -> None:
        status = folder.status
        self._report.counts[direction] += 1
        self._report.changes.append(
            SyncChange(
                direction=direction,
                kind="project",
                id=folder.key[:12],
                action="erased" if status.erased else "removed" if status.is_deleted else "added",
                summary=name,
            )
        )


def _has_remotes(project: Project) -> bool:
    return any(folder.remotes for folder in project.folders)
