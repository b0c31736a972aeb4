"""A Provider for small spaces: a folder for each, with a text file for each memory."""

import re
from contextlib import suppress
from datetime import UTC, datetime
from hashlib import sha256
from pathlib import Path

from mnemon_protocol.errors import NotFound, Unsupported
from mnemon_protocol.memories import RememberParams, Stored
from mnemon_server.sdk import (
    Environment,
    Ledger,
    Match,
    Record,
    Search,
    make_folder,
    replace_atomically,
)


class Folder:
    """Implements `Driver`, `Remembering` and `Forgetting`. It keeps the text and nothing else."""

    def __init__(self, path: Path) -> None:
        self._path = path

    def search(self, search: Search) -> list[Match]:
        wanted, matches = _words(search.text), []
        for file in self._files():
            with suppress(FileNotFoundError):  # another process has just forgotten it
                text = file.read_text(encoding="utf-8-sig")
                if shared := wanted & _words(text):
                    written = datetime.fromtimestamp(file.stat().st_mtime, UTC)
                    record = Record(file.stem, text, f"{written:%Y-%m-%dT%H:%M:%SZ}")
                    matches.append(Match(record, len(shared) / len(wanted)))
        return sorted(matches, key=lambda match: -(match.score or 0))[: search.limit]

    def count(self) -> int:
        return len(self._files())

    def remember(self, params: RememberParams) -> Stored:
        text = params.content.encode()
        file = self._path / f"{sha256(text).hexdigest()[:16]}.txt"
        if file.exists():
            return Stored(id=file.stem, space_id=self._path.name, action="skipped")
        replace_atomically(file, text)
        return Stored(id=file.stem, space_id=self._path.name, action="stored")

    def forget(self, memory_id: str) -> None:
        file = next((file for file in self._files() if file.stem == memory_id), None)
        if file is None:
            raise NotFound("This space has no such memory.", id=memory_id)
        file.unlink()

    def close(self) -> None:
        """Nothing stays open."""

    def _files(self) -> list[Path]:
        return sorted(self._path.glob("*.txt"))


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.casefold()))


class TextFiles:
    """Implements `Provider`, and `Hosting` so that `spaces.create` can make its spaces."""

    def __init__(self, environment: Environment) -> None:
        self._spaces = environment.root.state / "text-files" / "spaces"
        self._deleted = self._spaces.with_name("deleted")

    def open(self, space_id: str, connection: object) -> Folder:
        return Folder(self._spaces / space_id)

    def discover(self) -> list[str]:
        return sorted(folder.name for folder in self._spaces.glob("*"))

    def create(self, space_id: str) -> None:
        make_folder(self._spaces / space_id)

    def set_aside(self, space_id: str, key: str) -> None:
        make_folder(self._deleted)
        with suppress(FileNotFoundError):  # it is run again after a crash
            (self._spaces / space_id).rename(self._deleted / key)

    def bring_back(self, space_id: str, key: str) -> None:
        with suppress(FileNotFoundError):
            (self._deleted / key).rename(self._spaces / space_id)

    def keys_set_aside(self) -> list[str]:
        return sorted(folder.name for folder in self._deleted.glob("*"))

    def open_set_aside(self, key: str) -> Ledger:
        raise Unsupported("Text files keep no ledger.")

    def close(self) -> None:
        """Nothing stays open."""
