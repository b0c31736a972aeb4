"""The list of projects, in the global root. Each project has a root of its own beside it."""

from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Literal

from pydantic import Field, ValidationError

from mnemon_protocol.base import Model, Problem
from mnemon_protocol.errors import Damaged
from mnemon_server.storage.cached_file import CachedFile
from mnemon_server.storage.clock import timestamp
from mnemon_server.storage.failures import FAILURES
from mnemon_server.storage.files import make_folder, replace_atomically
from mnemon_server.storage.locks import PATIENCE_SECONDS
from mnemon_server.storage.root import Root

PROJECT_KEY = r"^[0-9a-f]{64}(-[0-9]{1,6})?$"


class KnownFolder(Model):
    """A project's folder as it was last seen: the top of a main checkout, or a plain folder."""

    path: str
    clone: str | None = None
    """The inode and time of a file in `.git`, which identify this clone even after a rename."""
    config: str | None = None
    """Changes with the repository's configuration. None outside a repository."""
    remotes: tuple[str, ...] = ()
    first_commits: tuple[str, ...] = ()
    covers_subfolders: bool = True
    """False for a plain folder that an agent only ran in, or that holds other projects."""

    @property
    def is_repository(self) -> bool:
        return self.config is not None


class Project(Model):
    key: str = Field(pattern=PROJECT_KEY)
    """The name of its root under `workspaces/`."""
    name: str
    folders: tuple[KnownFolder, ...] = ()
    former_paths: tuple[str, ...] = ()
    """Its earlier folders, which older records still name."""
    deleted: bool = False

    @property
    def id(self) -> str:
        return self.key[:12] + self.key[64:]

    @property
    def is_erased(self) -> bool:
        return self.deleted and not self.name

    def paths(self) -> list[str]:
        return [*(folder.path for folder in self.folders), *self.former_paths]


class Projects(Model):
    version: Literal[1] = 1
    projects: tuple[Project, ...] = ()
    excluded: tuple[KnownFolder, ...] = ()
    filled: tuple[str, ...] = ()
    """The keys of the projects that have been written to. The others may have no root yet."""
    unsorted_before: str | None = None
    """When the list was created. Older records in the global root were saved without layers.

    None once a person has said that they belong there.
    """
    damage: str | None = Field(default=None, exclude=True)

    @cached_property
    def by_key(self) -> dict[str, Project]:
        return {project.key: project for project in self.projects}

    @cached_property
    def live(self) -> list[Project]:
        return [project for project in self.projects if not project.deleted]

    def having(self, project: Project) -> "Projects":
        """The list with `project` added or replaced.

        Another project with a folder at the same path keeps it, since that one may only have moved.
        """
        return self.changed(projects=tuple((self.by_key | {project.key: project}).values()))

    def changed(self, **fields: object) -> "Projects":
        return Projects.model_validate(dict(self) | fields)


class _Exclusions(Model):
    excluded: tuple[KnownFolder, ...] = ()


class ProjectRegistry:
    def __init__(self, central: Path) -> None:
        self.central = Root(central)
        self.roots = central / "workspaces"
        self.path = self.central.state / "projects.json"
        self._spare = self.central.state / "excluded.json"
        """A copy of the exclusions, so that they hold while the list is damaged or moved aside."""
        self._file = CachedFile(self.path, self._parse)

    def read(self) -> Projects:
        """The list. It is the same object for as long as the file is unchanged."""
        try:
            return self._file.read()
        except OSError as error:
            return self._without_list(f"{self.path} cannot be read: {error.strerror}.")

    def update(self, change: Callable[[Projects], Projects]) -> Projects:
        from filelock import FileLock

        make_folder(locks := self.central.state / "locks")
        with FileLock(locks / "projects", mode=0o600, timeout=PATIENCE_SECONDS):
            if (known := self.read()).damage:
                raise Damaged(known.damage, path=str(self.path))
            if is_new := not self.path.exists():
                known = known.changed(unsorted_before=timestamp())
            changed = change(known)
            if changed.excluded != self._without_list().excluded:
                spare = _Exclusions(excluded=changed.excluded)
                replace_atomically(self._spare, spare.model_dump_json(indent=1).encode())
            if changed != known or is_new:
                replace_atomically(self.path, changed.model_dump_json(indent=1).encode())
            return self.read()

    def root_of(self, project: Project) -> Root:
        return Root(self.path_of(project))

    def path_of(self, project: Project) -> Path:
        """Far cheaper than a `Root`, which matters in a loop over all projects."""
        return self.roots / project.key

    def problems(self) -> list[Problem]:
        if (known := self.read()).damage:
            return [Problem(kind=Damaged.kind, message=known.damage)]
        return [
            Problem(
                kind=Damaged.kind,
                message=f"{path} is missing, though it held the memory of {project.name}. "
                f"Put it back, import a Pack, or run `mnemon-server projects delete {project.id}`.",
                project=project.name,
            )
            for project in known.live
            if project.key in known.filled and not (path := self.path_of(project)).is_dir()
        ]

    def note_filled(self) -> None:
        """Note the projects that now have a root, to tell a lost root from one never made."""

        def new_in(known: Projects) -> list[str]:
            unfilled = known.by_key.keys() - known.filled
            return sorted(key for key in unfilled if (self.roots / key).is_dir())

        if new_in(self.read()):
            with suppress(*FAILURES):  # the next write tries again
                self.update(lambda known: known.changed(filled=(*known.filled, *new_in(known))))

    def _without_list(self, damage: str | None = None) -> Projects:
        spare = _Exclusions()
        with suppress(OSError, ValidationError):
            spare = _Exclusions.model_validate_json(self._spare.read_bytes())
        return Projects(excluded=spare.excluded, damage=damage)

    def _parse(self, data: bytes | None) -> Projects:
        try:
            return self._without_list() if data is None else Projects.model_validate_json(data)
        except ValidationError as error:
            return self._without_list(
                f"{self.path} is damaged, or from a newer version "
                f"({error.errors()[0]['msg']}). It lists the projects and holds no memory. Repair "
                "it, or move it aside and reconnect folders with `mnemon-server projects link`."
            )
