"""The folder that a client works in, and what git says about it.

Git's files are read directly: a turn asks for the branch every time, and starting a program would
cost more than the rest of the turn's View.
"""

import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from mnemon_server.storage.files import stamp
from mnemon_server.storage.git import git_lines

_BRANCH_PREFIX = "ref: refs/heads/"


@dataclass(frozen=True)
class Workspace:
    path: Path

    @classmethod
    def at(cls, path: Path | str) -> "Workspace":
        # Symlinks stay as they are, since dsh-mnemon's `workspace` scope keeps them.
        return cls(Path(os.path.abspath(path)))  # noqa: PTH100

    @cached_property
    def _git_entries(self) -> list[str]:
        return [str(folder / ".git") for folder in (self.path, *self.path.parents)]

    def _git_entry(self) -> Path | None:
        """The nearest `.git`. Like git, it skips one with no HEAD, as Codex's sandbox leaves."""
        found = (Path(entry) for entry in self._git_entries if os.access(entry, os.F_OK))
        return next((e for e in found if os.access(e / "HEAD", os.F_OK) or e.is_file()), None)

    def branch(self) -> str | None:
        """The current branch, or None outside a repository and on a detached HEAD."""
        entry = self._git_entry()
        head = _line(_git_folder(entry) / "HEAD") if entry else ""
        if head == f"{_BRANCH_PREFIX}.invalid":  # reftable storage, which only git can read
            return next(iter(git_lines(self.path, "branch", "--show-current")), None)
        return head.removeprefix(_BRANCH_PREFIX) if head.startswith(_BRANCH_PREFIX) else None

    def top(self) -> Path | None:
        """The top of its checkout, if it is in one."""
        entry = self._git_entry()
        return entry.parent if entry else None

    def project_checkout(self) -> Path | None:
        """As `top`, except that a repository of dotfiles makes no project of the home folder."""
        entry = self._git_entry()
        if entry is None or not os.access(_git_folder(entry) / "HEAD", os.F_OK):
            return None
        return None if is_home_or_above(top := entry.parent.resolve()) else top

    def head_stamp(self) -> str:
        """A value that changes whenever HEAD moves to another commit, and sometimes otherwise."""
        if (entry := self._git_entry()) is None or (common := self.common_git_folder()) is None:
            return ""
        own = _git_folder(entry)
        head = _line(own / "HEAD")
        branch = (
            _line(common / head.removeprefix("ref: ")) if head.startswith(_BRANCH_PREFIX) else ""
        )
        tables = [folder / "reftable" / "tables.list" for folder in (own, common)]
        return repr([head, branch, *map(stamp, [common / "packed-refs", *tables])])

    def depth_stamp(self) -> str:
        """Changes when a shallow clone is deepened or cut."""
        common = self.common_git_folder()
        return repr(common and stamp(common / "shallow"))

    def common_git_folder(self) -> Path | None:
        """The git folder that all worktrees of its repository share."""
        if (entry := self._git_entry()) is None:
            return None
        git_folder = _git_folder(entry)
        return (git_folder / _line(git_folder / "commondir")).resolve()

    def main_checkout(self) -> Path | None:
        """The main checkout if this is a linked worktree, or else None."""
        entry, common = self._git_entry(), self.common_git_folder()
        if entry is None or common is None or entry.is_dir() or common.name != ".git":
            return None
        # A `.git` file can name any folder; git's link back proves it is our worktree.
        return common.parent if _linked_from(_git_folder(entry)) == entry.resolve() else None

    def checkouts(self) -> list[Path]:
        """The main checkout of its repository, and every linked worktree."""
        if (common := self.common_git_folder()) is None:
            return []
        linked = [_linked_from(each).parent for each in common.glob("worktrees/*")]
        return [*filter(None, [self.main_checkout()]), *linked]

    def lineage(self) -> list[Path]:
        """This folder, its parents up to the top of its checkout, then the main checkout."""
        top = self.top() or self.path
        folders = [f for f in (self.path, *self.path.parents) if f.is_relative_to(top)]
        return [*folders, *filter(None, [self.main_checkout()])]


def is_home_or_above(folder: Path) -> bool:
    return folder == folder.parent or Path.home().resolve().is_relative_to(folder)


def _linked_from(git_folder: Path) -> Path:
    return (git_folder / _line(git_folder / "gitdir")).resolve()


def _git_folder(entry: Path) -> Path:
    return entry if entry.is_dir() else entry.parent / _line(entry).removeprefix("gitdir: ")


def _line(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return os.fsdecode(file.readline(4_096)).strip()
    except (OSError, ValueError):
        return ""
