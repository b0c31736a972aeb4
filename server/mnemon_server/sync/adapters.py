"""The interface that sync needs from each tier, and helpers that the three tiers share."""

import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from enum import Enum
from pathlib import Path, PurePosixPath
from typing import Protocol

from mnemon_protocol.base import Problem, Tier
from mnemon_server.contracts.operations import Operation
from mnemon_server.merge.records import Value, digest
from mnemon_server.projects.identity import is_gone
from mnemon_server.projects.registry import Project
from mnemon_server.storage.files import stamp
from mnemon_server.storage.source_files import SourceFiles

_COARSEST_FILE_TIME_NS = 2 * 10**9


class NoValue(Enum):
    """Why a store has no value for a key."""

    ABSENT = "absent"
    """There is no record of a deletion. If sync knew the record, it puts it back."""
    LOCAL_ONLY = "local only"
    """It overflowed, was pruned or cannot be read. Other machines are not told."""
    ERASED = "erased"


Local = Value | NoValue


class TierAdapter(Protocol):
    """One tier of one root, as values by key."""

    tier: Tier

    def files(self) -> Iterable[Path]:
        """The tier's files. If none has changed, no value has."""

    def locked(self) -> AbstractContextManager[object]: ...

    def changed(self, problems: list[Problem]) -> Iterator[Sequence[str]]:
        """Yields, in batches, all keys that may have changed since the last complete run."""

    def read(self, keys: Sequence[str]) -> dict[str, Local]: ...

    def is_all_portable(self) -> bool:
        """False if the tier holds something that sync cannot read or does not carry."""

    def write(self, values: Mapping[str, Value], operation: Operation) -> Iterable[str]:
        """Call it with the lock held. Returns the keys that it stored differently than asked, which
        then count as local changes."""

    def erase(self, key: str, operation: Operation) -> None: ...

    def finish_writes(self, operation: Operation) -> None:
        """Runs after all writes, to merge duplicates and handle overflow."""


def fingerprint(paths: Iterable[Path]) -> str | None:
    """Hashes the files' stamps. None if one is so new that a write might not change its stamp."""
    lasting = (path for path in paths if not path.name.endswith("-shm"))
    stamps = {str(path): found for path in lasting if (found := stamp(path)) and found.size}
    ages = (abs(time.time_ns() - found.changed_ns) for found in stamps.values())
    is_settled = all(age > _COARSEST_FILE_TIME_NS for age in ages)
    return digest(ascii(sorted(stamps.items()))) if is_settled else None


def with_log(database: Path) -> tuple[Path, Path]:
    return database, database.with_name(f"{database.name}-wal")


class Citations:
    """Makes cited paths relative to the project's folder, which differs between machines."""

    def __init__(self, project: Project | None) -> None:
        self._is_project = project is not None
        self._tops = project.paths() if project else []
        present = (f.path for f in (project.folders if project else ()) if not is_gone(f))
        self.top = next(present, self._tops[0] if self._tops else None)

    def portable(self, files: SourceFiles) -> Value:
        folder = files.workspace
        if self._is_project:
            tops = (top for top in self._tops if Path(folder).is_relative_to(top))
            top = max(tops, key=len, default=None)
            folder = Path(folder).relative_to(top).as_posix() if top else "."
        return {"workspace": folder, "hashes": dict(files.hashes)}

    def local(self, files: Value | None, held: SourceFiles | None = None) -> SourceFiles | None:
        if files is None:
            return None
        if held and self.portable(held) == files:
            return held
        folder = files["workspace"]
        if self._is_project:
            inside = PurePosixPath(folder.replace("\\", "/"))
            is_inside = not (inside.is_absolute() or ".." in inside.parts or ":" in folder)
            folder = str(Path(self.top or ".", inside if is_inside else "."))
        return SourceFiles(workspace=folder, hashes=files["hashes"])
