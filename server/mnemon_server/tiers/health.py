"""What is wrong with the root as a whole, joined with what each tier finds in its own files."""

import os
import sqlite3
from collections.abc import Iterator
from pathlib import Path

from mnemon_protocol.base import Problem
from mnemon_protocol.errors import Damaged, StorageFailed
from mnemon_protocol.status import Kept
from mnemon_server.contracts.store import Environment
from mnemon_server.storage.database import is_sound
from mnemon_server.storage.files import stamp
from mnemon_server.storage.mounts import is_on_network, is_synced
from mnemon_server.storage.root import Root
from mnemon_server.tiers.import_marker import problems_of_imports
from mnemon_server.tiers.tiers import Tiers


def problems_of(tiers: Tiers, *, thorough: bool) -> list[Problem]:
    environment = tiers.environment
    problems = list(_of_place(environment))
    for store in tiers.every_store().values():
        problems += store.problems(thorough=thorough)
    if thorough:
        problems += _of_leftovers(environment)
        problems += _of_turns(environment.root.turns)
    return problems


def kept_in(root: Root) -> list[Kept]:
    """Backups and deleted spaces. Each may be an only copy, so only a person deletes it."""
    return [
        kept_at(kind, path)
        for kind, folder in (("backup", root.backups), ("deletedSpace", root.deleted_spaces))
        for path in sorted(folder.glob("[!.]*"))
    ]


def kept_at(kind: str, path: Path) -> Kept:
    return Kept.model_validate({"kind": kind, "path": str(path), "size_bytes": _size_of(path)})


def _size_of(path: Path) -> int:
    files = (file for file in (path, *path.rglob("*")) if file.is_file())
    return sum(found.size for found in map(stamp, files) if found)


def _of_turns(path: Path) -> Iterator[Problem]:
    try:
        if not path.exists() or is_sound(path):
            return
        kind, state = Damaged.kind, "is damaged"
    except sqlite3.Error as error:
        kind, state = StorageFailed.kind, f"cannot be read ({error})"
    message = f"{path} {state}. It lists recent turns and holds no memory, so it may be deleted."
    yield Problem(kind=kind, message=message)


def _of_place(environment: Environment) -> Iterator[Problem]:
    path = environment.root.path
    if is_on_network(path) or is_synced(path):
        yield Problem(
            kind="unsafeLocation",
            message=f"{path} is on a network mount or in a synced folder, where locks do not reach "
            "other machines. Use it from one machine at a time, or move it to a local disk.",
        )
    if refusal := environment.root.unreachable():
        yield Problem.of(refusal)
    yield from problems_of_imports(environment.root)
    if environment.root.erasure_marker.exists():
        yield Problem(
            kind="unfinishedErasure",
            message="An erasure is not finished, so copies of its text remain. If it was cut "
            "short, the next write removes them.",
        )
    nearest = next(folder for folder in (path, *path.parents) if folder.exists())
    if not nearest.is_dir():
        yield Problem(kind="storageFailed", message=f"{nearest} is a file. Choose another root.")
    elif environment.writable and not os.access(nearest, os.W_OK):
        yield Problem(
            kind="storageFailed",
            message=f"{nearest} cannot be written. Fix its permissions, or set writeEnabled false.",
        )


def _of_leftovers(environment: Environment) -> Iterator[Problem]:
    path = environment.root.path
    for backup in path.glob(".dsh-pack-backup-*"):
        yield Problem(
            kind="unfinishedImport",
            message=f"A Pack import by dsh-mnemon stopped halfway and left earlier data in "
            f"{backup}. Move back any folder that the root lacks, then delete the rest.",
        )
    if os.name == "posix" and path.is_dir() and path.stat().st_mode & 0o077:
        exposed = next(
            (f for f in path.glob("data/*/mnemon.db") if _others_can_read(f, path)), None
        )
        if exposed:
            yield Problem(
                kind="permissions",
                message=f"Other users can read {exposed}. Run `chmod 700` on {path}.",
            )


def _others_can_read(file: Path, root: Path) -> bool:
    folders = [folder for folder in file.parents if folder.is_relative_to(root)]
    return bool(file.stat().st_mode & 0o044) and all(f.stat().st_mode & 0o011 for f in folders)
