"""Cited files, recorded and checked in the checkout that is open and nowhere else.

A record may come from a Pack or a teammate, so the folder that it names is mapped into the open
checkout by name alone. If it could have any other file hashed, a stale mark would tell whether a
guess at that file's contents is right.
"""

import hashlib
import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import islice
from pathlib import Path

from mnemon_protocol.errors import InvalidParams, NotPermitted
from mnemon_server.storage.files import Stamp, stamp
from mnemon_server.storage.source_files import SourceFiles
from mnemon_server.storage.workspace import Workspace, is_home_or_above

_NAMES_COMPARED = 20_000


class MissingFile(InvalidParams):
    def __init__(self, path: str, hint: str) -> None:
        super().__init__(f"sourcePaths: there is no file {path!r}.{hint}")
        self.path = path


@dataclass(frozen=True)
class Checkout:
    workspace: Workspace | None
    project_top: Path | None = None
    """If given, new paths are relative to it, and not to the workspace."""
    other_tops: tuple[Path, ...] = ()
    """The project's other clones, and where it used to be."""
    owns_root: bool = False
    """Every record of the root is this project's, wherever it was saved."""

    @cached_property
    def top(self) -> Path | None:
        if self.project_top or self.workspace is None:
            return self.project_top
        return (self.workspace.project_checkout() or self.workspace.path).resolve()

    def record(self, paths: Sequence[str]) -> SourceFiles:
        base = self._base()
        relative = [self._relative(path) for path in paths]
        return SourceFiles(workspace=self._name_of(base), hashes=self._hashes(base, relative))

    def require(self, paths: Iterable[str]) -> None:
        """A mistyped path would never go stale, so it is refused."""
        for path in paths:
            if not os.path.lexists(self._base() / (relative := self._relative(path))):
                nearest = _nearest(self._base(), relative)
                hint = f" The nearest is {nearest!r}." if nearest else ""
                raise MissingFile(path, hint)

    def confirmed(self, files: SourceFiles) -> SourceFiles:
        """`files` with the hashes that they have now."""
        if (folder := self.folder_of(files)) is None:
            raise NotPermitted(
                f"Its sourcePaths are in {files.workspace}, outside this project. If that is a "
                "project of yours, confirm it there (--workspace on the command line).",
                workspace=files.workspace,
            )
        return SourceFiles(workspace=files.workspace, hashes=self._hashes(folder, files.hashes))

    def is_stale(self, files: SourceFiles | None) -> bool:
        return bool(self.changed(files))

    def changed(self, files: SourceFiles | None) -> list[str]:
        """The cited paths whose contents have changed. Another project's are not checked."""
        if files is None or (folder := self.folder_of(files)) is None:
            return []
        now = self._hashes(folder, files.hashes)
        return [path for path, then in files.hashes.items() if now[path] != then]

    def locate(self, path: str) -> Path | None:
        """`path` is absolute, or relative to the workspace. None if it is outside."""
        with suppress(InvalidParams):
            return self._base() / self._relative(path)
        return None

    def cites(self, files: SourceFiles | None, file: Path | None) -> bool:
        """`file` is as `locate` gives it."""
        if files is None or (folder := self.folder_of(files)) is None:
            return False
        return any(folder / each == file for each in files.hashes)

    def folder_of(self, files: SourceFiles) -> Path | None:
        """The folder here that the paths are relative to, if they are this project's."""
        if self.top is None or not self._is_checked:
            return None
        if folder := _within(files.workspace, self._tops, self.top):
            return folder
        if self.owns_root and any(self._hashes(self.top, files.hashes).values()):
            return self.top  # it was saved on another machine, or before a move
        return None

    def is_ours(self, folder: str) -> bool:
        return self.owns_root or bool(self.top and _within(folder, self._tops, self.top))

    def tops(self) -> tuple[Path, ...]:
        """The project's folders: its clones and worktrees, and where it used to be."""
        return self._tops

    def path_within(self, file: Path) -> str | None:
        """A file's path in whichever of the project's folders holds it. It need not exist."""
        with suppress(ValueError):
            for named in (Path(os.path.normpath(file)), Path(os.path.realpath(file))):
                if holder := next((top for top in self._tops if named.is_relative_to(top)), None):
                    return named.relative_to(holder).as_posix()
        return None

    @cached_property
    def _is_checked(self) -> bool:
        """Whether cited files may be read here. Not in the home folder, which holds keys."""
        return self.top is not None and not is_home_or_above(self.top)

    @cached_property
    def _tops(self) -> tuple[Path, ...]:
        """The project's folders, longest first, since a worktree may lie inside another."""
        linked = self.workspace.checkouts() if self.workspace else []
        tops = {*filter(None, [self.top]), *linked, *self.other_tops}
        return tuple(sorted(tops, key=lambda top: len(top.parts), reverse=True))

    def _base(self) -> Path:
        if self.workspace is None:
            raise InvalidParams("sourcePaths needs a workspace. Open a folder first.")
        return self.project_top or self.workspace.path.resolve()

    def _name_of(self, folder: Path) -> str:
        """The folder's path in the main checkout, which outlasts a worktree."""
        main = self.workspace and self.workspace.main_checkout()
        if main and self.top and folder.is_relative_to(self.top):
            return str(main / folder.relative_to(self.top))
        return str(folder)

    def _relative(self, path: str) -> str:
        base, spelt = self._base(), path.replace("\\", "/")
        opened = self.workspace.path if self.workspace else base
        try:
            target = Path(os.path.normpath(opened / spelt))
            if not os.path.lexists(target) and os.path.lexists(base / spelt):
                target = Path(os.path.normpath(base / spelt))  # the form that records show
            inside = target.resolve().relative_to(base)
            if target.is_relative_to(opened):  # a link keeps its own name
                inside = (opened.resolve() / target.relative_to(opened)).relative_to(base)
        except (ValueError, OSError, RuntimeError):
            message = f"sourcePaths: {path!r} is not inside the workspace {base}."
            raise InvalidParams(message) from None
        return inside.as_posix()

    def _hashes(self, folder: Path, paths: Iterable[str]) -> dict[str, str | None]:
        return {path: _hash(str(self.top), f"{folder}/{path}") for path in paths}


@lru_cache(maxsize=256)
def _within(recorded: str, tops: tuple[Path, ...], open_top: Path) -> Path | None:
    folder = Path(recorded)
    holder = next((top for top in tops if folder.is_relative_to(top)), None)
    return open_top / folder.relative_to(holder) if holder and ".." not in folder.parts else None


def _nearest(base: Path, wanted: str) -> str | None:
    from difflib import get_close_matches

    def paths() -> Iterable[str]:
        for folder, folders, names in os.walk(base):
            folders[:] = [name for name in folders if name[0] != "." and name != "node_modules"]
            yield from (Path(folder, name).relative_to(base).as_posix() for name in names)

    known = list(islice(paths(), _NAMES_COMPARED))
    namesakes = [path for path in known if Path(path).name == Path(wanted).name]
    found = get_close_matches(wanted[-200:], namesakes or known, 1, 0 if namesakes else 0.6)
    return found[0] if found else None


def _hash(top: str, path: str) -> str | None:
    """A file's hash, or None. It is cached, and costs one `stat` while the file is unchanged."""
    try:
        return _digest(top, path, stamp(path))
    except (OSError, RuntimeError, ValueError):
        return None


@lru_cache(maxsize=4_096)
def _digest(top: str, named: str, _version: Stamp | None) -> str | None:
    path = Path(named).resolve()
    # A symlink may have been planted since the path was recorded.
    if not (path.is_relative_to(top) and path.is_file()):
        return None
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
