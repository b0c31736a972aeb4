"""Which project here each folder of the personal remote holds, and whether it is deleted."""

import uuid
from collections.abc import Iterator
from contextlib import suppress
from typing import Literal

from pydantic import Field, TypeAdapter

from mnemon_protocol.base import Model, Problem
from mnemon_protocol.errors import Damaged
from mnemon_protocol.sync import SyncChange
from mnemon_server.projects.registry import Project
from mnemon_server.projects.spans import ProjectKey
from mnemon_server.storage.files import replace_atomically
from mnemon_server.sync.layout import LISTING, BranchLayout
from mnemon_server.sync.root_sync import SyncReport
from mnemon_server.sync.roots import SyncedRoots

_MOST_PROJECTS = 1_000
_MOST_LISTING_BYTES = 100_000


class _Status(Model):
    """Both fields only grow, so a remote that is rolled back undoes no deletion."""

    toggles: int = Field(default=0, ge=0)
    """How often the project has been deleted or brought back."""
    erased: bool = False

    @property
    def is_deleted(self) -> bool:
        return self.erased or self.toggles % 2 == 1

    def merged(self, other: "_Status") -> "_Status":
        return _Status(toggles=max(self.toggles, other.toggles), erased=self.erased or other.erased)


class _Listing(Project):
    status: _Status = _Status()


class _Folder(Model):
    key: ProjectKey
    status: _Status = _Status()


_FOLDERS = TypeAdapter(dict[str, _Folder])


class ProjectFolders:
    """For one attempt at an exchange. One project may have several folders."""

    def __init__(self, roots: SyncedRoots, layout: BranchLayout, report: SyncReport) -> None:
        self._roots, self._layout, self._report = roots, layout, report
        # It outlives the remote, or naming that again would publish what was erased meanwhile.
        self._path = roots.remotes.folder / "projects.json"
        self._saved: dict[str, _Folder] = {}
        with suppress(FileNotFoundError, ValueError):  # projects are then matched anew
            self._saved = _FOLDERS.validate_json(self._path.read_bytes())
        self._folders: dict[str, _Folder] = {}
        self._synced: dict[str, Project] = {}
        self.has_erased = False
        """A project here, whose text the private checkout still has in its history."""

    def match(self, *, has_news: bool) -> dict[str, Project]:
        """The folders to sync. Deletions come first, since a new folder may be a fresh start."""
        roots = self._roots
        known = {each.key: each for each in roots.projects.projects()}
        known |= roots.registry.read().by_key
        self._folders = {
            name: _with_changes_of(known[folder.key], folder)
            for name, folder in self._saved.items()
            if folder.key in known
        }
        for name in [*self._folders] if has_news else ():
            if name in self._folders and (listing := self._listing(name)):
                project = known[self._folders[name].key]
                known[project.key] = self._take_status(name, project, listing.status)
        found = {n: known[f.key] for n, f in self._folders.items() if not f.status.is_deleted}
        found |= self._arrived() if has_news else {}
        placed = {project.key for project in found.values()}
        for project in roots.synced_projects():
            if project.key not in placed and not known.get(project.key, project).deleted:
                found[name := f"projects/{uuid.uuid4().hex}"] = project
                self._folders[name] = _Folder(key=project.key)
        self._synced = {name: each for name, each in found.items() if roots.is_synced(each)}
        return self._synced

    def has_changed(self) -> bool:
        return self._folders != self._saved

    def outgoing(self) -> Iterator[tuple[str, bytes]]:
        """The listings that change. That of a deleted project does not say which it was."""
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
                yield self._layout.path(name, LISTING), self._layout.sealed(f"{listing}\n".encode())

    def erased_files(self) -> list[str]:
        return [path for name in self._folders for path in self._erased_files_in(name)]

    def save(self) -> None:
        """After the push."""
        self._write(self._folders)

    def _write(self, folders: dict[str, _Folder]) -> None:
        if folders != self._saved and not self._roots.dry_run:
            replace_atomically(self._path, _FOLDERS.dump_json(folders, indent=1))
            self._saved = dict(folders)

    def _take_status(self, name: str, project: Project, theirs: _Status) -> Project:
        """Gives the project as it then is."""
        ours, admin = self._folders[name].status, self._roots.projects
        status = ours.merged(theirs)
        self._folders[name] = folder = _Folder(key=project.key, status=status)
        is_erasure = theirs.erased and not self._saved[name].status.erased
        if not is_erasure and status.is_deleted == ours.is_deleted:
            return project
        self._count("received", folder, project.name)
        self.has_erased = self.has_erased or is_erasure
        # Another folder may have been a different project on the machine that deleted this one.
        self._folders = {
            other: each
            for other, each in self._folders.items()
            if other == name or each.key != project.key or each.status.is_deleted
        }
        if not self._roots.dry_run and status.is_deleted:
            admin.delete(project, erase=status.erased)
        elif not self._roots.dry_run:
            admin.restore(project)
        self._write({n: self._saved[n] for n in self._folders} | {name: folder})
        return project.model_copy(update={"deleted": status.is_deleted})

    def _arrived(self) -> dict[str, Project]:
        """A deleted one is left alone: a project here that only resembles it is another."""
        roots, found = self._roots, {}
        names = (name for name in self._layout.folders.keys() - self._folders.keys() if "/" in name)
        for name in sorted(names)[:_MOST_PROJECTS]:
            if (listing := self._listing(name)) is None:
                message = f"The remote's folder {name} was skipped: it does not name its project."
                self._report.problems.append(Problem(kind=Damaged.kind, message=message))
            elif not listing.status.is_deleted:
                found[name] = project = roots.projects.counterparts([listing])[listing.key]
                self._folders[name] = _Folder(key=project.key, status=listing.status)
                if not roots.dry_run:
                    roots.projects.register(project)
        self._write(self._saved | {name: self._folders[name] for name in found})
        return found

    def _listing(self, name: str) -> _Listing | None:
        blob = self._layout.folders.get(name, {}).get(LISTING)
        if blob and blob.size < _MOST_LISTING_BYTES:
            with suppress(ValueError):
                listing = _Listing.model_validate_json(self._layout.read(blob))
                return None if "\0" in "".join(listing.paths()) else listing
        return None

    def _erased_files_in(self, name: str) -> list[str]:
        """All of an erased project's, unless only its tombstone is left."""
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


def _with_changes_of(project: Project, folder: _Folder) -> _Folder:
    toggles = folder.status.toggles
    here = _Status(toggles=toggles + (project.deleted != toggles % 2), erased=project.is_erased)
    return _Folder(key=folder.key, status=folder.status.merged(here))


def _has_remotes(project: Project) -> bool:
    return any(folder.remotes for folder in project.folders)
