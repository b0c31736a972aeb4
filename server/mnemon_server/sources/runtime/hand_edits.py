"""Rescues lines that someone typed into USER.md or MEMORY.md, which every write regenerates."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from mnemon_protocol.base import Problem
from mnemon_server.storage.files import make_folder, replace_atomically
from mnemon_server.storage.root import Root


def keep(root: Root, found: Path, derived: bytes) -> None:
    """Save the hand-written lines of `found` before it is replaced.

    We last wrote `derived` there.
    """
    ours = {b"", "§".encode(), *map(bytes.strip, derived.splitlines())}
    if strays := [line for line in _lines(found) if line.strip() not in ours]:
        kept = root.hand_edits / found.name
        make_folder(root.hand_edits)
        replace_atomically(kept, b"\n\n".join(dict.fromkeys(_lines(kept) + strays)) + b"\n")


def problems(root: Root, name: str) -> Iterator[Problem]:
    if _lines(kept := root.hand_edits / name):
        message = (
            f"runtime/{name} held lines that are no entry, and is rewritten at every write. They "
            f"are kept in {kept}: add them with `mnemon-server runtime add`, then delete that file."
        )
        yield Problem(kind="outdated", message=message, tier="runtime")


def _lines(path: Path) -> list[bytes]:
    with suppress(FileNotFoundError, NotADirectoryError):
        return [line for line in path.read_bytes().splitlines() if line.strip()]
    return []
