"""Finding, linking, excluding and deleting projects in the list."""

import os
import re
import shutil
from collections.abc import Sequence
from itertools import count
from pathlib import Path

from mnemon_protocol.errors import Ambiguous, InvalidParams, NotFound
from mnemon_protocol.projects import PERSONAL, ProjectFolder, ProjectInfo
from mnemon_server.projects.identity import OpenFolder, followed, has_left, recognise
from mnemon_server.projects.locator import Locator, covers
from mnemon_server.projects.registry import PROJECT_KEY, KnownFolder, Project, Projects
from mnemon_server.storage.workspace import Workspace, is_home_or_above

_SHORTEST_ID = 4


class ProjectAdmin:
    def __init__(self, locator: Locator) -> None:
        self._locator, self._registry = locator, locator.registry

    def projects(self) -> list[Project]:
        """The listed projects, and the unlisted roots that dsh-mnemon or a lost list left."""
        known, roots = self._registry.read(), self._registry.roots
        keys = [path.name for path in roots.glob("*") if re.match(PROJECT_KEY, path.name)]
        unlisted = [Project(key=key, name=key[:12]) for key in keys if key not in known.by_key]
        listed = [each for each in known.projects if not each.deleted or each.key in keys]
        return sorted([*listed, *unlisted], key=lambda each: (each.name.casefold(), each.key))

    def with_memory(self) -> list[Project]:
        having = (each for each in self.projects() if not each.deleted)
        return [each for each in having if self._registry.path_of(each).is_dir()]

    def describe(self, project: Project) -> ProjectInfo:
        return ProjectInfo(
            id=project.id,
            name=project.name,
            root=str(self._registry.path_of(project)),
            folders=[
                ProjectFolder(path=f.path, exists=self._is_there(project, f))
                for f in project.folders
            ],
            remotes=sorted({remote for folder in project.folders for remote in folder.remotes}),
            current=project.key == self._locator.location.project_key,
            deleted=project.deleted or None,
        )

    def find_or_personal(self, name: str) -> Project | None:
        """Like `find`, but the name `personal` gives None, which stands for the personal layer."""
        return None if name == PERSONAL else self.find(name)

    def find(self, name: str) -> Project:
        """Find a project by its name, its id or a folder, whose project need not be listed yet."""
        path = self._path(name)
        found = self.locator_of(path) if path.is_dir() else None
        # A bare word such as `docs` must not mean the project that has a subfolder of that name.
        is_path = name != path.name
        if (
            found
            and found.project
            and is_path
            and found.project.key in self._registry.read().by_key
        ):
            return found.project
        projects = self.projects()
        named = [each for each in projects if name in (each.id, each.name, *each.paths())]
        named = [each for each in named if not each.deleted] or named
        if not named and len(name) >= _SHORTEST_ID:
            named = [each for each in projects if each.id.startswith(name)]
        if len(named) > 1:
            ids = [each.id for each in named]
            raise Ambiguous(
                f"Several projects are {name!r}. Give an id: {', '.join(ids)}.", ids=ids
            )
        if named:
            return named[0]
        if (own := self._locator.project) and name in (own.name, own.id):
            return own
        if found and found.project and (is_path or found.location.checkout.top == path.resolve()):
            return found.project
        raise NotFound(f"There is no project {name[:200]!r}. See `mnemon-server projects list`.")

    def locator_of(self, folder: Path) -> Locator:
        return self._locator.elsewhere(Workspace.at(folder))

    def register(self, project: Project | None) -> None:
        """List a project before records are put into it. None stands for the personal layer."""
        if project and project.deleted:
            raise NotFound(f"The project {project.name} is deleted. Link a folder to it first.")
        self._registry.update(
            lambda known: (
                known.having(project) if project and project.key not in known.by_key else known
            )
        )

    def link(self, name: str, path: str | None) -> tuple[Project, Project | None]:
        """Add a folder to a project. Returns that project, and the one that the folder leaves."""
        project, here = self.find(name), self._folder(path)
        if is_home_or_above(here.top):
            raise InvalidParams(f"path: {here.top} holds every project, so it cannot be one.")
        before = recognise(here, self._registry.read().projects)

        def linked(known: Projects) -> Projects:
            joined = followed(known.by_key.get(project.key, project), None, here)
            is_nameless = joined.name == joined.key[:12]
            name = here.path.name if is_nameless else joined.name
            for other in known.projects:
                kept = tuple(
                    f for f in other.folders if not (here.is_at(f) or here.is_unchanged(f))
                )
                if kept != other.folders:
                    known = known.having(other.model_copy(update={"folders": kept}))
            return known.having(joined.model_copy(update={"deleted": False, "name": name}))

        projects = self._registry.update(linked).by_key
        is_other = before is not None and before[0].key != project.key
        return projects[project.key], projects[before[0].key] if before and is_other else None

    def exclude(self, path: str | None) -> KnownFolder:
        """Exclude a folder. A repository's top takes its worktrees and other clones with it."""
        folder, here = self._path(path).resolve(), self._folder(path)
        is_top = folder == here.top
        excluded = here.described() if is_top else KnownFolder(path=str(here.in_main_checkout))

        def excluding(known: Projects) -> Projects:
            others = (each for each in known.excluded if each.path != excluded.path)
            return known.changed(excluded=(*others, excluded))

        self._registry.update(excluding)
        return excluded

    def include(self, path: str | None) -> KnownFolder:
        folder = self._path(path).resolve()
        here = OpenFolder(Workspace.at(folder))
        if not (ended := [each for each in self._registry.read().excluded if covers(each, here)]):
            raise NotFound(f"{folder} is not excluded.")
        if above := next(
            (
                each
                for each in ended
                if Path(each.path) in (*folder.parents, *here.in_main_checkout.parents)
                and not here.is_clone(each)
            ),
            None,
        ):
            raise InvalidParams(f"path: it lies in the excluded {above.path}. Include that.")
        self._registry.update(
            lambda known: known.changed(excluded=tuple(f for f in known.excluded if f not in ended))
        )
        return ended[0]

    def delete(self, project: Project, *, erase: bool) -> Project:
        """Mark it deleted.

        Its key stays taken, so that no later project inherits its root or operations.
        """
        deleted = project.model_copy(update={"deleted": True})
        left = Project(key=project.key, name="", deleted=True) if erase else deleted
        self._registry.update(lambda known: known.having(left))
        if erase and (drafts := self._registry.central.drafts / project.key).is_dir():
            shutil.rmtree(drafts)
        if erase and (root := self._registry.root_of(project)).path.is_dir():
            with root.pack_lock:  # waits for the writes under way
                for tier in (root.data, root.documents, root.runtime):
                    shutil.rmtree(tier, ignore_errors=True)
            shutil.rmtree(root.path)
        return deleted

    def restore(self, project: Project) -> None:
        """Undelete a project, taking its folders back from projects that began in them since."""
        paths = {folder.path for folder in project.folders}
        remotes = {remote for folder in project.folders for remote in folder.remotes}

        def restored(known: Projects) -> Projects:
            for other in known.live:
                kept = (f for f in other.folders if f.path not in paths)
                folders = tuple(f for f in kept if remotes.isdisjoint(f.remotes))
                known = known.having(other.model_copy(update={"folders": folders}))
            return known.having(project.model_copy(update={"deleted": False}))

        self._registry.update(restored)

    def keep_unsorted(self) -> None:
        self._registry.update(lambda known: known.changed(unsorted_before=None))

    def counterparts(self, foreign: Sequence[Project]) -> dict[str, Project]:
        """Map the key of another machine's project to the same project here, or to a new one."""
        known = self._registry.read()
        found: dict[str, Project] = {}
        for each in foreign:
            found[each.key] = self._counterpart(each, known, {p.key for p in found.values()})
        return found

    def _counterpart(self, foreign: Project, known: Projects, claimed: set[str]) -> Project:
        remotes = {remote for folder in foreign.folders for remote in folder.remotes}
        commits = {commit for folder in foreign.folders for commit in folder.first_commits}
        paths = {folder.path for folder in foreign.folders}

        def is_same(folder: KnownFolder) -> bool:
            if remotes.intersection(folder.remotes):
                return True
            if commits.intersection(folder.first_commits):
                return folder.path in paths or not (remotes or folder.remotes)
            return folder.path in paths and not (commits and folder.first_commits)

        own = [each for each in [self._locator.project] if each and each.key not in known.by_key]
        for project in (*known.projects, *own):
            is_unplaced = project.key == foreign.key and not (project.folders and foreign.folders)
            is_free = not project.deleted and project.key not in claimed
            if is_free and (is_unplaced or any(map(is_same, project.folders))):
                return project
        keys = (f"{foreign.key[:64]}-{n}" if n > 1 else foreign.key[:64] for n in count(1))
        return Project(
            key=next(key for key in keys if key not in {*known.by_key, *claimed}),
            name=foreign.name,
            folders=tuple(map(_without_file_marks, foreign.folders)),
            former_paths=foreign.former_paths,
        )

    def _is_there(self, project: Project, folder: KnownFolder) -> bool:
        if not has_left(folder):
            return True
        found = self.locator_of(Path(folder.path)).project if Path(folder.path).is_dir() else None
        return found is not None and found.key == project.key

    def _path(self, given: str | None) -> Path:
        workspace = self._locator.location.checkout.workspace
        if given is None and workspace is None:
            raise InvalidParams("path: give a folder, since there is no workspace.")
        named = os.path.expanduser(given or ".")  # noqa: PTH111 - never raises
        return (workspace.path if workspace else Path.cwd()) / named

    def _folder(self, given: str | None) -> OpenFolder:
        if not (path := self._path(given)).is_dir():
            raise NotFound(f"There is no folder {path}.", path=str(path))
        return OpenFolder(Workspace.at(path))


def _without_file_marks(folder: KnownFolder) -> KnownFolder:
    """Drop the inodes and file times of another machine, which mean nothing here."""
    return folder.model_copy(update={"clone": None, "config": folder.config and "-"})
