"""A change to another program's config file: planned, shown, then made beside a backup."""

import difflib
import os
import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import count
from pathlib import Path

from mnemon_protocol.errors import Conflict, Damaged, StorageFailed
from mnemon_server.storage.files import make_folder, replace_atomically

_BOM = "\ufeff"


@dataclass(frozen=True)
class ConfigChange:
    path: Path
    before: str | None
    """None if the file is new."""
    after: str | None
    """None to delete it."""

    def diff(self) -> list[str]:
        """The diff, without context lines, since these files hold other servers' keys."""
        lines = (self.before or "").splitlines(), (self.after or "").splitlines()
        names = str(self.path), str(self.path)
        return list(difflib.unified_diff(*lines, *names, n=0, lineterm=""))

    def apply(self) -> Path | None:
        """Make the change and return the backup. Symbolic links and permissions are kept."""

        def still_as_planned() -> None:
            if _read(self.path) != self.before:
                raise Conflict(f"Another program changed {self.path} meanwhile. Run this again.")

        target = self.path.resolve()
        try:
            make_folder(target.parent)
            backup = None if self.before is None else self._back_up(self.before)
            if self.after is None:
                self.path.unlink()
                return backup
            replace_atomically(target, self.after.encode(), last_check=still_as_planned)
            if backup:
                shutil.copymode(backup, target)
        except OSError as error:
            raise StorageFailed(f"{self.path} cannot be written: {error}") from None
        return backup

    def _back_up(self, text: str) -> Path:
        names = (self.path.with_name(f"{self.path.name}.mnemon-backup-{n}") for n in count(1))
        backup = next(name for name in names if not name.exists())
        replace_atomically(backup, text.encode())
        shutil.copymode(self.path, backup)
        return backup


def plan(path: Path, edits: Sequence[Callable[[str], str]]) -> ConfigChange | None:
    """The change that the edits make to the file, or None if they make none."""
    try:
        before = _read(path)
        edited = text = (before or "").removeprefix(_BOM)
        for edit in edits:
            edited = edit(edited)
        if edited != text and path.exists() and not os.access(path.resolve().parent, os.W_OK):
            raise PermissionError(f"{path.resolve().parent} is read-only")
    except (OSError, ValueError, RecursionError) as error:
        cause = "it is not UTF-8" if isinstance(error, UnicodeError) else error
        raise Damaged(
            f"setup cannot edit {path}: {cause}. Nothing was changed.\n{_by_hand(edits)}",
            path=str(path),
        ) from None
    mark = _BOM if before and before.startswith(_BOM) else ""
    return None if edited == text else ConfigChange(path, before, mark + edited)


def read_text(path: Path) -> str:
    """The file's text without a BOM, or "" if there is no such file."""
    return (_read(path) or "").removeprefix(_BOM)


def _by_hand(edits: Sequence[Callable[[str], str]]) -> str:
    """How to make the edits by hand. The host may accept the file, so it is not called broken."""
    ours = reduce(lambda text, edit: edit(text), edits, "")
    if not ours:
        return "Take the entries of mnemon-server out by hand."
    return f"Change that, or merge this into it by hand, and run this again:\n\n{ours}"


def _read(path: Path) -> str | None:
    try:
        return path.read_bytes().decode()
    except FileNotFoundError:
        return None
