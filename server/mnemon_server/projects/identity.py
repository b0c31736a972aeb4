"""Recognising a project in a folder: by its clone, its path, a remote or its first commit."""

import os
import re
import tempfile
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from urllib.parse import unquote

from mnemon_server.projects.registry import KnownFolder, Project
from mnemon_server.storage.files import stamp
from mnemon_server.storage.git import git_lines
from mnemon_server.storage.workspace import Workspace, is_home_or_above

_URL = re.compile(r"[A-Za-z][\w+.-]*://(?:[^/]*@)?(?P<host>\[[^\]]*\]|[^/:]*)(?::\d*)?(?P<path>.*)")
_SCP = re.compile(r"(?:[^/@]*@)?(?P<host>[^/\\:]{2,}):(?P<path>.*)")
# Hosts that take ssh under a second name.
_SSH_HOSTS = {"ssh.github.com": "github.com", "altssh.gitlab.com": "gitlab.com"}
_IN_HOME = ("Desktop", "Documents", "Downloads")


def remote_address(url: str, folder: Path) -> str:
    """Normalise a remote's URL, so that all its spellings are equal and hold no credentials."""
    if (match := _URL.fullmatch(url) or _SCP.fullmatch(url)) and match["host"]:
        host, path = match["host"].lower(), unquote(match["path"]).strip("/")
        return f"{_SSH_HOSTS.get(host, host)}/{path.removesuffix('.git')}"
    local = os.path.realpath(folder / (unquote(match["path"]) if match else url))
    return local.removesuffix(f"{os.sep}.git")


class OpenFolder:
    """A workspace's identity as it is now. Git runs only if a known folder cannot answer."""

    def __init__(self, workspace: Workspace) -> None:
        top = workspace.top()
        # Dotfiles kept in a repository do not make the whole home folder one project.
        is_checkout = top is not None and not is_home_or_above(top.resolve())
        git = workspace.common_git_folder() if is_checkout else None
        self.config = _mark(git / "config", sized=True) if git else None
        self.top = (top if top and self.config else workspace.path).resolve()
        self.path = (self.config and workspace.main_checkout()) or self.top
        self._workspace = workspace
        # Git writes this file when it makes a repository, and never again.
        self.clone = _mark(git / "description") if git and self.config else None

    @cached_property
    def opened(self) -> Path:
        return self._workspace.path.resolve()

    @cached_property
    def in_main_checkout(self) -> Path:
        return Path(os.path.normpath(self.path / os.path.relpath(self.opened, self.top)))

    @cached_property
    def remotes(self) -> tuple[str, ...]:
        lines = git_lines(self.top, "remote", "--verbose") if self.config else []
        urls = (line.partition("\t")[2].rpartition(" (fetch)")[0] for line in lines)
        return tuple(sorted({remote_address(url, self.path) for url in urls if url}))

    @cached_property
    def first_commits(self) -> tuple[str, ...]:
        walk = ("rev-list", "--first-parent", "--max-parents=0", "HEAD", "--")
        return tuple(git_lines(self.top, *walk)) if self.config else ()

    def is_unchanged(self, known: KnownFolder) -> bool:
        same = (known.path, known.clone, known.config) == (str(self.path), self.clone, self.config)
        return same and bool(known.first_commits or not self.first_commits)

    def described(self, before: KnownFolder | None = None) -> KnownFolder:
        """This folder's record. Earlier first commits stay, as a rewrite or orphan hides them."""
        earlier = before.first_commits if before else ()
        return KnownFolder(
            path=str(self.path),
            clone=self.clone,
            config=self.config,
            remotes=self.remotes,
            first_commits=tuple(dict.fromkeys((*earlier, *self.first_commits))),
        )

    def is_clone(self, known: KnownFolder) -> bool:
        return self.clone is not None and self.clone == known.clone

    def is_at(self, known: KnownFolder) -> bool:
        if known.path != str(self.path):
            return False
        # A plain folder may since have become a repository.
        unmarked = not (known.clone or known.first_commits)
        return unmarked or self._shares_history(known)

    def shares_remote(self, known: KnownFolder) -> bool:
        theirs = _remotes_now(known) if self.remotes or known.remotes else ()
        if set(self.remotes).intersection(theirs):
            return True
        is_cloned = known.path in self.remotes or str(self.path) in theirs
        return is_cloned and (self._shares_history(known) or not self.first_commits)

    def is_moved(self, known: KnownFolder) -> bool:
        """Whether `known` moved here, across disks or from a backup.

        Neither may have a remote, since a stranger's fork shares the first commit too.
        """
        is_local = not (self.remotes or known.remotes)
        return is_local and self._shares_history(known) and has_left(known)

    def lies_in(self, known: KnownFolder) -> bool:
        return any(each.is_relative_to(known.path) for each in (self.opened, self.in_main_checkout))

    def belongs_to_plain(self, known: KnownFolder) -> bool:
        is_reached = self.lies_in(known) if known.covers_subfolders else known.path == str(self.top)
        return is_reached and not known.is_repository

    def _shares_history(self, known: KnownFolder) -> bool:
        return bool(known.first_commits and set(known.first_commits) & set(self.first_commits))


def recognise(here: OpenFolder, projects: Sequence[Project]) -> tuple[Project, KnownFolder] | None:
    """The project that `here` belongs to, and the known folder that matched."""

    def where(test: Callable[[KnownFolder], bool]) -> Iterator[tuple[Project, KnownFolder]]:
        return ((p, folder) for p in projects for folder in p.folders if test(folder))

    if not here.config:
        around = where(here.belongs_to_plain)
        return max(around, key=lambda found: len(found[1].path), default=None)
    tests = (here.is_unchanged, here.is_clone, here.is_at, here.shares_remote, here.is_moved)
    return next((found for test in tests for found in where(test)), None)


def followed(project: Project, known: KnownFolder | None, here: OpenFolder) -> Project:
    """The project, updated with this folder's current path and remotes."""
    if known and (here.is_unchanged(known) or not here.config):
        return project
    is_same = known is not None and (known.path == str(here.path) or has_left(known))
    replaced = known if is_same else None
    folders = [f for f in project.folders if f != replaced and f.path != str(here.path)]
    left = [replaced.path] if replaced and replaced.path != str(here.path) else []
    is_renamed = bool(left) and project.name == Path(left[0]).name
    return Project(
        key=project.key,
        name=here.path.name if is_renamed else project.name,
        folders=(*folders, here.described(replaced)),
        former_paths=tuple(dict.fromkeys((*project.former_paths, *left))),
    )


def holds_projects(folder: Path, projects: Sequence[Project]) -> bool:
    """Whether its subfolders are unrelated to each other, as in `~/code` and `/tmp`."""
    standard = [Path(tempfile.gettempdir()), Path("/tmp"), *map(Path.home().joinpath, _IN_HOME)]
    return (
        any(folder == each.resolve() for each in standard)
        or any(folder in Path(f.path).parents for project in projects for f in project.folders)
        or any(folder.glob("*/.git"))
    )


def is_gone(known: KnownFolder) -> bool:
    return not os.path.isdir(known.path)  # noqa: PTH112 - never raises


def has_left(known: KnownFolder) -> bool:
    """Whether the folder is gone, or another repository has taken its place."""
    return is_gone(known) or OpenFolder(Workspace.at(known.path)).clone != known.clone


def _remotes_now(known: KnownFolder) -> tuple[str, ...]:
    """A known folder's current remotes, which may have changed since it was last opened."""
    if _mark(f"{known.path}/.git/config", sized=True) in (known.config, None):
        return known.remotes
    there = OpenFolder(Workspace.at(known.path))
    return there.remotes if there.is_clone(known) else known.remotes


def _mark(path: Path | str, *, sized: bool = False) -> str | None:
    try:
        found = stamp(path)
    except OSError:
        return None
    return found and f"{found.inode}-{found.modified_ns}{f'-{found.size}' if sized else ''}"
