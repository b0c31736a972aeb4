"""What the root remembers of a `mnemon.db`, to tell when the file is missing or replaced.

The Go program makes an empty store wherever one is missing, which would otherwise look healthy.
"""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from mnemon_server.storage.files import make_folder, remove, replace_atomically, stamp


class Identity:
    """A file with the id of the store's first operation. It is empty while the store is made."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def is_new(self) -> bool:
        return (found := stamp(self.path)) is not None and not found.size

    def mark_new(self) -> None:
        make_folder(self.path.parent)
        replace_atomically(self.path, b"")

    def noted(self) -> str | None:
        with suppress(FileNotFoundError, NotADirectoryError):
            return self.path.read_text("ascii", errors="replace") or None
        return None

    def note(self, first_operation: Callable[[], str | None]) -> None:
        """Save the id if it is missing. A failure is ignored, since the write has happened."""
        with suppress(OSError):
            if not ((found := stamp(self.path)) and found.size) and (first := first_operation()):
                make_folder(self.path.parent)
                replace_atomically(self.path, first.encode())

    def clear(self) -> None:
        with suppress(NotADirectoryError):
            remove(self.path)
