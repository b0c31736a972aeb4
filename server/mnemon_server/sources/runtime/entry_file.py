"""`memories.json`, and the two Markdown files that are derived from it."""

import json
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from mnemon_protocol.base import Problem
from mnemon_protocol.errors import Damaged, DomainError, Unsupported
from mnemon_protocol.runtime import Entry, Target
from mnemon_server.sources.runtime.entries import TARGETS, from_record, joined, to_record
from mnemon_server.storage.cached_file import CachedFile
from mnemon_server.storage.dsh_text import compact_json, sha256_hex
from mnemon_server.storage.files import replace_atomically, shared_json

FORMAT_VERSION = 1
_MARKDOWN: dict[Target, str] = {"user": "USER.md", "memory": "MEMORY.md"}
_PROBLEMS_SHOWN = 20


@dataclass(frozen=True)
class EntryFileContents:
    entries: Sequence[Entry] = ()
    unreadable: Sequence[object] = ()
    """Records that are no valid entry. Every write keeps them, for a person to mend."""
    problems: Sequence[Problem] = ()
    damage: DomainError | None = None
    """Why the file as a whole cannot be read."""
    unmended: Sequence[Entry] | None = None
    """The entries as dsh-mnemon reads them, which is what the revision covers."""
    unknown_fields: Mapping[str, object] = field(default_factory=dict)
    """Top-level keys that other programs added to the file."""

    def of(self, target: Target) -> list[Entry]:
        return [entry for entry in self.entries if entry.target == target]

    @cached_property
    def by_id(self) -> Mapping[str, Entry]:
        return {entry.id: entry for entry in self.entries}

    @cached_property
    def revision(self) -> str:
        records = [to_record(entry) for entry in self.unmended or self.entries]
        return sha256_hex(compact_json({"version": FORMAT_VERSION, "entries": records}))


class EntryFile:
    """Anyone may read. Write only under the root's Runtime lock."""

    def __init__(self, folder: Path, mend: Callable[[Sequence[Entry]], Sequence[Entry]]) -> None:
        self._mend = mend
        self.path = folder / "memories.json"
        self._cached = CachedFile(self.path, self._parse)

    def peek(self) -> EntryFileContents:
        """Like `read`, but damage is returned in the result instead of raised."""
        return self._cached.read()

    def read(self) -> EntryFileContents:
        contents = self.peek()
        if damage := contents.damage:
            raise type(damage)(damage.message, **damage.facts)
        return contents

    def write(self, contents: EntryFileContents) -> None:
        """The Markdown goes first: only the JSON is ever read back, so it is the commit."""
        self.derive_markdown(contents)
        records = [*map(to_record, contents.entries), *contents.unreadable]
        file = {"version": FORMAT_VERSION, "entries": records, **contents.unknown_fields}
        replace_atomically(self.path, shared_json(file))

    def derive_markdown(self, contents: EntryFileContents) -> None:
        for path, data in self.outdated_markdown(contents).items():
            replace_atomically(path, data, durable=False)

    def outdated_markdown(
        self, contents: EntryFileContents, targets: Sequence[Target] = TARGETS
    ) -> dict[Path, bytes]:
        """The files that do not match `contents`, each with what it should hold."""
        outdated = {}
        for target in targets:
            path, text = self.path.with_name(_MARKDOWN[target]), joined(contents.of(target))
            outdated[path] = f"{text}\n".encode() if text else b""
            with suppress(FileNotFoundError):
                if path.read_bytes() == outdated[path]:
                    del outdated[path]
        return outdated

    def _parse(self, data: bytes | None) -> EntryFileContents:
        try:
            records, unknown = ([], {}) if data is None else self._split(data)
        except DomainError as error:
            return EntryFileContents(problems=[Problem.of(error, tier="runtime")], damage=error)
        entries, unreadable, problems = [], [], []
        for number, record in enumerate(records, 1):
            try:
                entries.append(from_record(record))
            except ValueError as fault:
                unreadable.append(record)
                message = f"Entry {number} of {self.path} is kept but not used: {fault}. Mend it."
                problems.append(Problem(kind=Damaged.kind, message=message, tier="runtime"))
        shown = problems[:_PROBLEMS_SHOWN]
        return EntryFileContents(self._mend(entries), unreadable, shown, None, entries, unknown)

    def _split(self, data: bytes) -> tuple[list[object], dict[str, object]]:
        """The records, and the keys that we do not know."""
        try:
            file = json.loads(data)
        except (ValueError, RecursionError) as error:
            raise self._damaged(str(error)) from None
        version = file.get("version") if isinstance(file, dict) else None
        if isinstance(version, int) and version > FORMAT_VERSION:
            raise Unsupported(
                f"{self.path} has format version {version}. Upgrade mnemon-server to use it.",
                path=str(self.path),
            )
        if version != FORMAT_VERSION or not isinstance(file.get("entries"), list):
            raise self._damaged('expected {"version": 1, "entries": [...]}')
        del file["version"]
        return file.pop("entries"), file

    def _damaged(self, cause: str) -> Damaged:
        return Damaged(
            f"{self.path} is damaged ({cause}) and is kept as it is. Mend it, or move it aside to "
            "start again; USER.md and MEMORY.md beside it hold the last text written.",
            path=str(self.path),
        )
