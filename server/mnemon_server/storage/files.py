"""Private folders, and files that are replaced whole or not at all."""

import json
import os
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from pydantic_core import PydanticSerializationError, to_json

from mnemon_server.storage.systems import flush_to_disk, retry_if_in_use


class Stamp(NamedTuple):
    """Enough of `stat` to tell that a file was replaced or edited."""

    inode: int
    size: int
    modified_ns: int
    changed_ns: int


def stamp(path: Path | str) -> Stamp | None:
    try:
        found = os.stat(path)  # noqa: PTH116 - on the path of every read, and Path costs more
    except (FileNotFoundError, NotADirectoryError):
        return None
    changed = found.st_mtime_ns if os.name == "nt" else found.st_ctime_ns  # there, ctime is birth
    return Stamp(found.st_ino, found.st_size, found.st_mtime_ns, changed)


def make_folder(path: Path) -> None:
    """Create `path` and its parents, each 0700; `mkdir` would leave the parents to the umask."""
    if not path.is_dir():
        if is_broken_link(path):
            raise FileNotFoundError(describe_broken_link(path).removesuffix("."))
        make_folder(path.parent)
        path.mkdir(mode=0o700, exist_ok=True)
        sync_folder(path.parent)


def is_broken_link(path: Path) -> bool:
    return os.path.islink(path) and not os.path.exists(path)  # noqa: PTH110, PTH114 - never raise


def describe_broken_link(path: Path) -> str:
    return f"{path} is a link to {path.readlink()}, which is not there. Connect its disk."


def open_private(path: Path | str, flags: int) -> int:
    """An `opener` for `open` that creates files as 0600."""
    return os.open(path, flags, 0o600)


def sync_folder(path: Path) -> None:
    """Make a creation, rename or removal in `path` durable. Windows has no such step."""
    if os.name == "posix":
        descriptor = os.open(path, os.O_RDONLY)
        try:
            flush_to_disk(descriptor)
        finally:
            os.close(descriptor)


def sync_file(path: Path) -> None:
    """Flush a file. Not for a database open in this process: closing drops SQLite's locks."""
    with path.open("r+b") as file:
        flush_to_disk(file.fileno())


def replace_atomically(
    path: Path, data: bytes, *, durable: bool = True, last_check: Callable[[], None] | None = None
) -> None:
    """Readers see the old bytes or the new. Pass `durable=False` for a file that can be derived.

    `last_check` runs after the slow part, and may raise to leave the old file in place.
    """
    temporary = path.with_name(f".{path.name}.{uuid.uuid4().hex}.tmp")
    try:
        with open(temporary, "xb", opener=open_private) as file:
            file.write(data)
            if durable:
                file.flush()
                flush_to_disk(file.fileno())
        if last_check:
            last_check()
        retry_if_in_use(lambda: temporary.replace(path))
    except BaseException:
        temporary.unlink(missing_ok=True)
        raise
    if durable:
        sync_folder(path.parent)


def remove(path: Path) -> None:
    """Delete a file that readers may have open, since they take no lock."""
    retry_if_in_use(lambda: path.unlink(missing_ok=True))


def shared_json(value: Any) -> bytes:
    """JSON laid out byte for byte as dsh-mnemon writes it."""
    try:
        return to_json(value, indent=2) + b"\n"  # `json` indents in Python, ten times as slowly
    except PydanticSerializationError:  # a lone surrogate goes back as its JSON escape
        text = json.dumps(value, ensure_ascii=False, indent=2) + "\n"
        return text.encode(errors="backslashreplace")


def names_a_folder(given: str) -> bool:
    """Whether the path ends in a slash, which `Path` would drop."""
    return given.endswith(("/", os.sep))
