"""Which roots serve a workspace under some settings."""

from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from mnemon_protocol.errors import Conflict, Damaged, NotPermitted
from mnemon_protocol.settings import Settings
from mnemon_server.projects.identity import OpenFolder, followed, holds_projects, recognise
from mnemon_server.projects.registry import KnownFolder, Project, ProjectRegistry, Projects
from mnemon_server.storage.checkout import Checkout
from mnemon_server.storage.failures import FAILURES
from mnemon_server.storage.root import central_root, global_root, select_root, workspace_hash
from mnemon_server.storage.workspace import Workspace, is_home_or_above


@dataclass(frozen=True)
class Location:
    root: Path
    """The project's root, or the only root."""
    checkout: Checkout
    project_key: str | None = None
    """Set in the scope `projects`, where the central root is the personal layer."""
    excluded: str | None = None
    """The folder, this one or one above it, that a person excluded from memory."""

    def refuse_if_excluded(self) -> None:
        if self.excluded:
            raise NotPermitted(
                f"{self.excluded} is excluded from memory. "
                "`mnemon-server projects include` there lets it back in.",
                path=self.excluded,
            )


class Locator:
    """Finds a workspace's root. A new project is listed by its first write, not by a read."""

    def __init__(self, settings: Settings, workspace: Workspace | None) -> None:
        self._settings, self._workspace = settings, workspace
        self.registry = ProjectRegistry(central_root(settings))
        self._known = self.registry.read()
        self.location, self.project = self._locate(self._known)
        if self.project and settings.write_enabled and self._needs_listing(self.project):
            with suppress(*FAILURES):  # it is recognised again next time
                self.register(is_asked=False)

    @property
    def user_root(self) -> Path:
        """Where the `user` entries are, in the scopes that have one root."""
        shared = self._settings.runtime_user_scope == "global" and not self.is_layered
        is_other = shared and global_root().resolve() != self.location.root.resolve()
        return global_root() if is_other else self.location.root

    @property
    def is_layered(self) -> bool:
        return self._settings.storage_scope == "projects"

    def elsewhere(self, workspace: Workspace) -> "Locator":
        """A read-only locator for another folder."""
        looking = {
            "write_enabled": False,
            "storage_scope": "projects",
            "data_dir": str(self.registry.central.path),
        }
        return Locator(self._settings.model_copy(update=looking), workspace)

    def is_current(self) -> bool:
        """False once another process has linked, excluded or deleted this folder's project.

        Costs one `stat` while the list of projects is unchanged.
        """
        if (known := self.registry.read()) is self._known:
            return True
        location, project = self._locate(known)
        if is_same := location == self.location:
            self._known, self.project = known, project
        return is_same

    def register(self, *, project: bool = True, is_asked: bool = True) -> None:
        """Update the list before a new record is written to the project or the personal layer.

        `is_asked` is False for sessions and commits, which are recorded wherever an agent runs.
        """
        known = self.registry.read()
        listed = self.project and known.by_key.get(self.project.key)
        is_done = (
            listed == self._to_list(self.project, known, is_asked)
            if project and self.project
            else self.registry.path.exists()
        )
        if not self.is_layered or (known is self._known and is_done and not known.damage):
            return

        def listing(known: Projects) -> Projects:
            location, found = self._locate(known)
            location.refuse_if_excluded()
            if location.root != self.location.root:
                raise Conflict("This folder has just joined another project. Try again.")
            self.project = self._to_list(found, known, is_asked) if found and project else found
            return known.having(self.project) if self.project and project else known

        with suppress(*(() if project and self.project else (Damaged,))):
            self._known = self.registry.update(listing)

    def owns(self, folder: Path) -> bool:
        """Whether an agent that started there now would be given this project's memory."""
        key = self.location.project_key
        return key is None or self.elsewhere(Workspace.at(folder)).location.project_key == key

    def excludes(self, folder: Path) -> bool:
        """For a folder that an agent has moved to, which need not be the one that it opened."""
        if not (excluded := self.registry.read().excluded):
            return False
        here = OpenFolder(Workspace.at(folder))
        return any(covers(each, here) for each in excluded)

    @property
    def has_predecessor(self) -> bool:
        """Whether another project, perhaps deleted, was at this path first."""
        return "-" in (self.location.project_key or "")

    def _to_list(self, project: Project, known: Projects, is_asked: bool) -> Project:
        """The project as it should be listed.

        A plain folder covers its subfolders only once someone has saved something in it.
        """
        top, is_listed = self.location.checkout.top, project.key in known.by_key
        own = next((f for f in project.folders if f.path == str(top)), None)
        if not (top and own) or own.is_repository or (is_listed and own.covers_subfolders):
            return project
        covers = is_asked and not holds_projects(top, known.live)
        changed = own.model_copy(update={"covers_subfolders": covers})
        folders = tuple(changed if f is own else f for f in project.folders)
        return project.model_copy(update={"folders": folders})

    def _needs_listing(self, project: Project) -> bool:
        """Whether it has moved or changed its remotes, or another program has made its root."""
        if listed := self._known.by_key.get(project.key):
            return listed != project
        return self.location.root.is_dir()

    def _locate(self, known: Projects) -> tuple[Location, Project | None]:
        workspace, scope = self._workspace, self._settings.storage_scope
        here = OpenFolder(workspace) if workspace and (self.is_layered or known.excluded) else None
        excluded = next((f.path for f in known.excluded if here and covers(f, here)), None)
        if not self.is_layered:
            checkout = Checkout(workspace, owns_root=scope in ("workspace", "workspaces"))
            return Location(select_root(self._settings, workspace), checkout, None, excluded), None
        if not (workspace and here) or excluded or is_home_or_above(here.top):
            return Location(self.registry.central.path, Checkout(workspace), None, excluded), None
        top = here.top
        if found := recognise(here, known.live):
            project = followed(*found, here)
            top = here.top if here.config else Path(found[1].path)
        else:
            project = self._new_project(workspace, here, known)
        others = tuple(sorted({Path(path) for path in project.paths()} - {top, here.path}))
        checkout = Checkout(workspace, top, others, owns_root=True)
        return Location(self.registry.roots / project.key, checkout, project.key), project

    def _new_project(self, workspace: Workspace, here: OpenFolder, known: Projects) -> Project:
        """Make a project, with the root of dsh-mnemon's scope `workspaces` if that is free."""
        hashed = workspace_hash(here.path)
        inner = map(workspace_hash, workspace.lineage() if here.config else ())
        made = (key for key in (hashed, *inner) if (self.registry.roots / key).is_dir())
        numbered = (f"{hashed}-{number}" if number > 1 else hashed for number in count(1))
        key = next(key for keys in (made, numbered) for key in keys if key not in known.by_key)
        return Project(key=key, name=here.path.name, folders=(here.described(),))


def covers(excluded: KnownFolder, here: OpenFolder) -> bool:
    """Whether an exclusion applies here. It follows a repository to its clones, as memory does."""
    return here.lies_in(excluded) or (
        excluded.is_repository and (here.is_clone(excluded) or here.shares_remote(excluded))
    )
