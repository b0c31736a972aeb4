"""The native Provider: each space is a folder of `data/` with a `mnemon.db` in it."""

import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import closing
from functools import partial
from pathlib import Path

from mnemon_server.contracts.provider import About
from mnemon_server.contracts.store import Environment
from mnemon_server.providers.native import inspection
from mnemon_server.providers.native.database import Database
from mnemon_server.providers.native.identity import Identity
from mnemon_server.providers.native.ledger import NativeLedger
from mnemon_server.storage.files import make_folder, stamp, sync_folder
from mnemon_server.storage.root import DEFAULT_SPACE, SPACE_ID

_FILE = "mnemon.db"


class NativeProvider:
    """Implements `Provider`, `Hosting` and `FileHosting`."""

    about = About("Native", "A SQLite file in the storage root for each space.", NativeLedger)

    def __init__(self, environment: Environment) -> None:
        self._environment = environment
        self._root = environment.root
        self._data = str(self._root.data)
        self._legacy = str(self._root.path / _FILE)
        self._deleted = self._root.deleted_spaces

    def open(self, space_id: str, connection: Mapping[str, object]) -> NativeLedger:
        locate, folder = partial(self._locate, space_id), self._index_folder(space_id)
        return NativeLedger(space_id, locate, folder, self._identity(space_id), self._environment)

    def discover(self) -> list[str]:
        try:
            names = {*os.listdir(self._data), DEFAULT_SPACE}  # noqa: PTH208 - on every request
        except (FileNotFoundError, NotADirectoryError):
            names = {DEFAULT_SPACE}
        return [name for name in sorted(names) if SPACE_ID.fullmatch(name) and self._exists(name)]

    def announce(self, space_id: str) -> None:
        if not self._exists(space_id):
            self._identity(space_id).mark_new()

    def create(self, space_id: str) -> None:
        locate, identity = partial(self._locate, space_id), self._identity(space_id)
        with closing(Database(locate, self._root, writable=True, is_new=identity.is_new)) as db:
            db.create()
        if identity.is_new():
            identity.clear()

    def set_aside(self, space_id: str, key: str) -> None:
        """Move the store aside, with `active` if it names it, or the Go program would remake it."""
        path, kept = Path(self._locate(space_id)), self._deleted / key
        make_folder(self._deleted)
        if str(path) == self._legacy:
            make_folder(kept)
            for part in sorted(path.parent.glob(f"{_FILE}*"), reverse=True):
                part.rename(kept / part.name)
        elif path.parent.exists():
            _move(path.parent, kept)
        if kept.exists() and self._root.named_space() == space_id:
            _move(self._root.active, kept / self._root.active.name)
        shutil.rmtree(self._index_folder(space_id), ignore_errors=True)
        self._identity(space_id).clear()

    def bring_back(self, space_id: str, key: str) -> None:
        kept, folder = self._deleted / key, self._root.data / space_id
        if not kept.exists():
            return
        make_folder(self._root.data)
        _move(kept, folder)
        if (choice := folder / self._root.active.name).exists():
            if self._root.active.exists():
                choice.unlink()
            else:
                _move(choice, self._root.active)

    def keys_set_aside(self) -> list[str]:
        return sorted(path.parent.name for path in self._deleted.glob(f"*/{_FILE}"))

    def open_set_aside(self, key: str) -> NativeLedger:
        folder = self._deleted / key
        index, identity = folder / "index", self._identity(key)
        return NativeLedger(key, lambda: str(folder / _FILE), index, identity, self._environment)

    def path_of(self, space_id: str) -> Path:
        return Path(self._locate(space_id))

    def folder_set_aside(self, key: str) -> Path:
        return self._deleted / key

    def vet(self, space_id: str) -> None:
        inspection.vet(self.path_of(space_id))

    def current_texts(self, space_id: str) -> Iterator[list[str]]:
        return inspection.current_texts(self.path_of(space_id))

    def link_count(self, space_id: str) -> int:
        return inspection.link_count(self.path_of(space_id))

    def last_arrival(self, space_id: str) -> int:
        return inspection.last_arrival(self.path_of(space_id))

    def close(self) -> None:
        """Each driver closes its own file."""

    def _exists(self, space_id: str) -> bool:
        try:
            return stamp(self._locate(space_id)) is not None
        except PermissionError:  # listed, so that opening it names the cause
            return True

    def _locate(self, space_id: str) -> str:
        """The database's path. One from before the Go program had stores is used where it is.

        The Go program moves it to `data/default/`, but not once a database has been created there.
        """
        path = f"{self._data}{os.sep}{space_id}{os.sep}{_FILE}"
        legacy = space_id == DEFAULT_SPACE and not os.access(path, os.F_OK) and stamp(self._legacy)
        return self._legacy if legacy else path

    def _identity(self, space_id: str) -> Identity:
        return Identity(self._root.state / "stores" / space_id)

    def _index_folder(self, space_id: str) -> Path:
        return self._root.index / "spaces" / space_id


def _move(source: Path, target: Path) -> None:
    source.rename(target)
    sync_folder(target.parent)
    sync_folder(source.parent)
