"""The files under `documents/`, reached without ever following a link out of it."""

import os
import stat
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from mnemon_protocol.base import Problem
from mnemon_protocol.documents import MAX_BODY_BYTES
from mnemon_protocol.errors import Damaged, DomainError
from mnemon_server.sources.documents import managed_file
from mnemon_server.sources.documents.records import DocumentIndex, DocumentRecord
from mnemon_server.storage.files import Stamp, replace_atomically, stamp
from mnemon_server.storage.root import Root
from mnemon_server.storage.systems import retry_if_in_use

_MAX_FILE_BYTES = 3 * MAX_BODY_BYTES  # room for front matter, and for CRLF
_FINE_TICK_NS = 25_000_000
_COARSE_TICK_NS = 2_100_000_000


def problem_of(error: DomainError) -> Problem:
    return Problem.of(error, tier="documents", id=error.facts.get("id"))


class Unreadable(Damaged):
    """One document's file cannot be served. The others can."""

    def __init__(self, record: DocumentRecord, fault: str) -> None:
        super().__init__(f"{record.relative_path} {fault}", id=record.id, path=record.relative_path)


class Missing(Unreadable):
    """The file is absent or empty. This also happens for a moment while some editors save."""

    def __init__(self, record: DocumentRecord, state: str = "missing") -> None:
        advice = "Put it back, or call documents.restore for the last text in its history."
        super().__init__(record, f"is {state}. {advice}")


class File(NamedTuple):
    data: bytes
    saved: managed_file.FileContents


def trusted_stamp(found: Stamp | None) -> Stamp | None:
    """`found`, or None if it is so recent that another write might leave the same stamp."""
    if found is None:
        return None
    tick = (
        _FINE_TICK_NS if found.modified_ns % 10**9 or found.changed_ns % 10**9 else _COARSE_TICK_NS
    )
    now = time.time_ns()
    return found if min(abs(now - found.modified_ns), abs(now - found.changed_ns)) > tick else None


class DocumentFolder:
    def __init__(self, root: Root) -> None:
        self.root = root
        self.index_path = root.documents / "index.json"
        self._index_name = str(self.index_path)
        self._root_name = str(root.path)
        self._no_index = DocumentIndex()
        self._checked_stamps: dict[str, Stamp | None] = {}
        self._loaded: tuple[Stamp | None, bytes | None, DocumentIndex] = (
            None,
            None,
            self._no_index,
        )

    def index(self) -> DocumentIndex:
        """The parsed index.

        While the file is unchanged, this costs one `stat` and is the same object.
        """
        found = stamp(self._index_name)
        known, known_data, index = self._loaded
        if found is None:
            return self._no_index
        if found != known:
            found, data = trusted_stamp(found), retry_if_in_use(self.index_path.read_bytes)
            if data != known_data:
                index = DocumentIndex.parse(self.index_path, data, index)
            self._loaded = (found, data, index)
        return index

    def write_records(self, changed: Mapping[str, DocumentRecord | None]) -> None:
        self.write_index(self.index().with_records(changed))

    def write_index(self, index: DocumentIndex) -> None:
        data = index.file_bytes()
        replace_atomically(self.index_path, data)
        self._loaded = (None, data, index)  # the next read compares the bytes, and need not parse

    def name_of(self, record: DocumentRecord) -> str:
        """The file's path as unchecked text. Building a `Path` costs more than a `stat`."""
        return f"{self._root_name}/{record.relative_path}"

    def path_of(self, record: DocumentRecord) -> Path:
        self._status(record)
        return Path(self.name_of(record))

    def stamp_of(self, record: DocumentRecord) -> Stamp | None:
        return stamp(self.name_of(record)) if self._status(record) else None

    def check(self, record: DocumentRecord) -> None:
        """Raise if the file cannot be served. It is read only if it has changed since it passed."""
        found = self._checked_status(record)
        seen = Stamp(found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns)
        if self._checked_stamps.get(record.id) != seen:
            self._checked_stamps[record.id], settled = None, trusted_stamp(seen)
            self.read(record)
            self._checked_stamps[record.id] = settled

    def _checked_status(self, record: DocumentRecord) -> os.stat_result:
        """`stat` the file, and raise for any fault that shows without reading it."""
        if (found := self._status(record)) is None:
            raise Missing(record)
        if not stat.S_ISREG(found.st_mode):
            raise Unreadable(record, "is not a regular file. Put the document's file there.")
        if found.st_size == 0:
            raise Missing(record, "empty")
        if found.st_size > _MAX_FILE_BYTES:
            raise _too_large(record)
        return found

    def read(self, record: DocumentRecord) -> File:
        try:
            self._checked_status(record)
            with open(self.name_of(record), "rb") as file:  # noqa: PTH123 - see `name_of`
                data = file.read()
            saved = managed_file.parse(data, record)
        except FileNotFoundError:
            raise Missing(record) from None
        except OSError as error:
            raise Unreadable(record, f"cannot be read ({error.strerror}).") from None
        except UnicodeDecodeError as error:
            fault = f"is not UTF-8 (see byte {error.start}). Save it again as UTF-8."
            raise Unreadable(record, fault) from None
        if not saved.body:
            raise Missing(record, "empty")
        if len(data) > MAX_BODY_BYTES and len(saved.body.encode()) > MAX_BODY_BYTES:
            raise _too_large(record)
        return File(data, saved)

    def has_text(self, record: DocumentRecord) -> bool:
        return self._body(record) is not None

    def holds(self, record: DocumentRecord) -> bool:
        """Whether the record's file has the record's body."""
        return managed_file.body_hash(self._body(record) or "") == record.content_hash

    def unlisted(self) -> list[Path]:
        """The files that the index does not name: temporaries, an editor's backups, strays."""
        listed, paths = self.index().paths, list(self.root.documents.glob("*index.json.*.tmp"))
        for status in ("active", "archived"):
            if (folder := self.root.documents / status).is_dir() and not folder.is_symlink():
                names = os.listdir(folder)  # noqa: PTH208 - see `name_of`
                paths += [folder / n for n in names if f"documents/{status}/{n}" not in listed]
        return [path for path in paths if not path.is_dir()]

    def _status(self, record: DocumentRecord) -> os.stat_result | None:
        """The file's `lstat`, or None if there is no such file. Raises for a symbolic link."""
        name, found = self.name_of(record), None
        with suppress(FileNotFoundError, NotADirectoryError):
            for step in (name.rpartition("/")[0], name):
                if stat.S_ISLNK((found := os.lstat(step)).st_mode):
                    fault = "is behind a symbolic link. Put the file itself there."
                    raise Unreadable(record, fault)
            return found
        return None

    def _body(self, record: DocumentRecord) -> str | None:
        try:
            return self.read(record).saved.body
        except Unreadable:
            return None


def _too_large(record: DocumentRecord) -> Unreadable:
    return Unreadable(record, f"has a body over {MAX_BODY_BYTES:,} bytes. Shorten or split it.")
