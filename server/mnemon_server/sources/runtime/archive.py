"""The local archive, which takes the entries that overflow when no space can.

A Pack import by dsh-mnemon deletes `runtime/archived/`, so every line also stands in a spare copy
under our own state. Readers see the union of the two, and the next write mends whichever is short.
"""

import json
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path

from mnemon_protocol.base import Problem
from mnemon_protocol.errors import Damaged
from mnemon_server.sources.runtime.entries import (
    ArchivedEntry,
    from_archive_record,
    joined,
    stored_form,
    to_record,
)
from mnemon_server.storage.cached_file import CachedFile
from mnemon_server.storage.dsh_text import compact_json
from mnemon_server.storage.files import make_folder, open_private, replace_atomically, sync_folder
from mnemon_server.storage.root import Root
from mnemon_server.storage.systems import flush_to_disk

_HEADING = "# MEMORY.md archive\n\nEntries that were moved out of MEMORY.md to make room.\n"


@dataclass(frozen=True)
class _Lines:
    data: bytes = b""
    entries: dict[str, ArchivedEntry] = field(default_factory=dict)
    unreadable: Sequence[bytes] = ()


class _Copy:
    """One file of JSON lines. It mostly grows at the end, and then only the end is parsed."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._last = _Lines()
        self.read = CachedFile(path, self._parse).read

    def _parse(self, data: bytes | None) -> _Lines:
        data, known = data or b"", self._last
        if not (known.data.endswith(b"\n") and data.startswith(known.data)):
            known = _Lines()
        entries, unreadable = dict(known.entries), list(known.unreadable)
        for line in filter(bytes.strip, data[len(known.data) :].splitlines()):
            try:
                entry = from_archive_record(json.loads(line))
                entries[entry.id] = entry
            except (ValueError, RecursionError):
                unreadable.append(line)
        self._last = lines = _Lines(data, entries, unreadable)
        return lines

    def append(self, entries: Sequence[ArchivedEntry]) -> None:
        torn = self.read().data[-1:] not in (b"", b"\n")
        _append(self.path, b"\n" * torn + b"".join(map(line_of, entries)))

    def drop(self, ids: Collection[str], texts: Sequence[bytes]) -> None:
        lines = self.read()
        kept = [line_of(entry) for entry in lines.entries.values() if entry.id not in ids]
        kept += [line + b"\n" for line in lines.unreadable if not any(t in line for t in texts)]
        if len(kept) < len(lines.entries) + len(lines.unreadable):
            replace_atomically(self.path, b"".join(kept))


class LocalArchive:
    """Anyone may read. Write only under the root's Runtime lock."""

    def __init__(self, root: Root) -> None:
        self._shared = _Copy(root.runtime / "archived" / "memories.jsonl")
        self._spare = _Copy(root.state / "runtime-archive" / "memories.jsonl")
        self._markdown = self._shared.path.with_name("MEMORY.md")
        self._union: tuple[_Lines, _Lines, Mapping[str, ArchivedEntry]] = (_Lines(), _Lines(), {})
        self.path = self._shared.path
        self.folders = (self._shared.path.parent, self._spare.path.parent)

    def read(self) -> Mapping[str, ArchivedEntry]:
        """The entries by id, oldest first. Returns the same object while nothing has changed."""
        spare, shared, union = self._spare.read(), self._shared.read(), self._union
        if union[0] is not spare or union[1] is not shared:
            self._union = union = (spare, shared, spare.entries | shared.entries)
        return union[2]

    def add(self, entries: Iterable[ArchivedEntry] = ()) -> None:
        """Append the entries to both copies, along with any lines that only the other copy has."""
        new = {entry.id: entry for entry in entries}
        held = self.read()
        for copy in (self._spare, self._shared):
            present = copy.read().entries
            lacking = {} if len(present) == len(held) else held
            if missing := [e for e in {**lacking, **new}.values() if e.id not in present]:
                self._refuse_links()
                make_folder(copy.path.parent)
                copy.append(missing)
                if copy is self._shared:
                    heading = "" if self._markdown.exists() else _HEADING
                    _append(self._markdown, (heading + _batches(missing)).encode())

    def drop(self, ids: Collection[str], texts: Sequence[str] = ()) -> None:
        """Remove these entries, and any unreadable line that holds one of `texts`."""
        self._refuse_links()
        spellings = [compact_json(stored_form(text))[:-1].encode() for text in texts]
        for copy in (self._spare, self._shared):
            copy.drop(ids, spellings)
        if self._shared.path.exists():
            text = _HEADING + _batches(self._shared.read().entries.values())
            replace_atomically(self._markdown, text.encode(), durable=False)

    def is_missing(self) -> bool:
        return not (self._shared.path.exists() or self._spare.path.exists())

    def problems(self) -> list[Problem]:
        count = len(self._shared.read().unreadable)
        message = f"{count} lines of {self._shared.path} are no entries. Mend or delete them."
        return [Problem(kind=Damaged.kind, message=message, tier="runtime")] if count else []

    def _refuse_links(self) -> None:
        """A root can come with a cloned repository, and a link would send our writes elsewhere."""
        for path in (*self.folders, self._shared.path, self._spare.path, self._markdown):
            if path.is_symlink():
                raise Damaged(f"{path} is a symbolic link. Remove it.", path=str(path))


def line_of(entry: ArchivedEntry) -> bytes:
    return f"{compact_json(to_record(entry))}\n".encode()


def _batches(entries: Iterable[ArchivedEntry]) -> str:
    batches = groupby(entries, key=lambda entry: entry.archived_at)
    return "".join(f"\n## {at}\n\n{joined(batch)}\n" for at, batch in batches)


def _append(path: Path, data: bytes) -> None:
    is_new = not path.exists()
    with open(path, "ab", opener=open_private) as file:
        file.write(data)
        file.flush()
        flush_to_disk(file.fileno())
    if is_new:
        sync_folder(path.parent)
