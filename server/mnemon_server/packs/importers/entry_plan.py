"""Plans an import's Runtime entries, which displace only earlier rules from the same file."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from mnemon_protocol import memories, runtime
from mnemon_protocol.errors import Capacity, NotFound, TooLarge
from mnemon_protocol.runtime import LOCAL_ARCHIVE, AddEntryParams, Entry, Target
from mnemon_server.packs.importers.rows import ImportLog, ImportRow
from mnemon_server.packs.importers.values import Values, labels
from mnemon_server.packs.importers.writer import ImportWriter
from mnemon_server.packs.stores import Stores
from mnemon_server.sources.runtime.entries import (
    DELIMITER_BYTES,
    checked_branches,
    checked_content,
    size_of,
)
from mnemon_server.sources.runtime.precedence import OPENING_RULES

_Key = tuple[Target, str]
LeftOut = dict[str, list[tuple[str, Capacity | TooLarge]]]
"""By file, where each part is that did not become an entry, and why."""


class _Wanted(NamedTuple):
    row: ImportRow
    params: AddEntryParams
    goes_first: bool


class EntryPlan:
    def __init__(self, stores: Stores, values: Values, report: ImportLog) -> None:
        self._values, self._report = values, report
        listed = stores.runtime.list_entries()
        self._stored = {(entry.target, entry.content): entry for entry in listed.entries}
        self._archive = stores.runtime.in_root["memory"].archived
        self._limits = {target: usage.limit for target, usage in listed.usage.items()}
        self._files: set[str] = set()
        """The instruction files that were read. Stored rules that they now lack are retired."""
        self._positions: Counter[str] = Counter()
        self._wanted: dict[_Key, _Wanted] = {}
        self._retired: list[Entry] = []
        self._retired_in_archive: list[Entry] = []
        self._relabelled: list[runtime.ReplaceEntryParams] = []
        self._added: list[tuple[Entry | None, AddEntryParams]] = []
        """Each entry to add, with its stored copy if it is only re-added to keep its file's order.
        """
        self.left_out: LeftOut = {}
        """The parts that did not fit, which a document could hold instead."""

    def add(self, row: ImportRow) -> None:
        with self._report.skipping(row.where):
            try:
                self._add(row)
            except TooLarge as refusal:
                self._leave_out(row, refusal)

    def settle(self) -> int:
        """Compare with what is stored, and return the number of writes."""
        for key, entry in list(self._stored.items()):
            files = self._files_of(entry)
            if entry.imported_from and not files:
                self._retired.append(self._stored.pop(key))
            elif files != (entry.imported_from or []):
                self._relabel(entry, files)
        archived = self._archive().values() if self._files else ()
        self._retired_in_archive = [
            e for e in archived if e.imported_from and not self._files_of(e)
        ]
        self._report.retired += len(self._retired) + len(self._retired_in_archive)
        self._order(self._fitting())
        removals = len(self._retired) + len(self._retired_in_archive)
        return removals + len(self._relabelled) + len(self._added)

    def write(self, writer: ImportWriter) -> None:
        for entry in self._retired:
            self._remove(writer, entry, 1)
        for entry in self._retired_in_archive:
            writer.call(
                memories.FORGET, memories.ForgetParams(id=entry.id, space_id=LOCAL_ARCHIVE), 1
            )
        for replacement in self._relabelled:
            writer.call(runtime.REPLACE, replacement, 1)
        for stored, params in self._added:
            if stored:
                self._remove(writer, stored, 0)
            writer.call(runtime.ADD, params, 1)

    def _remove(self, writer: ImportWriter, entry: Entry, items: int) -> None:
        with suppress(NotFound):  # another writer removed or reworded it meanwhile
            writer.call(
                runtime.REMOVE, runtime.RemoveEntryParams(target=entry.target, id=entry.id), items
            )

    def _add(self, row: ImportRow) -> None:
        if row.fields["record"] == "source":
            self._files.update(labels(row.fields.get("importedFrom")))
            return
        if row.fields["record"] == "block":
            raise TooLarge("An entry is one line, so it cannot hold code or a table as it is.")
        if "partOf" in row.fields:  # a rule that is too long is left out, not reported as invalid
            row.fields["content"] = checked_content(row.fields["content"])
        params = self._values.entry(row)
        key = params.target, checked_content(params.content)
        checked_branches(params.target, params.branches or ())
        files = params.imported_from or []
        if first := self._wanted.get(key):
            self._report.existing["entry"] += 1
            both = list(dict.fromkeys((first.params.imported_from or []) + files)) or None
            self._wanted[key] = first._replace(
                params=first.params.model_copy(update={"imported_from": both})
            )
            return
        self._positions.update(files)
        is_opening = any(self._positions[file] <= OPENING_RULES for file in files)
        self._wanted[key] = _Wanted(row, params, is_opening or params.importance == "critical")

    def _leave_out(self, row: ImportRow, refusal: Capacity | TooLarge) -> None:
        self.left_out.setdefault(str(row.fields.get("partOf")), []).append((row.where, refusal))

    def _files_of(self, entry: Entry) -> list[str]:
        """The files that an entry comes from after this import. None if it was added by hand."""
        if not entry.imported_from:
            return []
        wanted = self._wanted.get((entry.target, entry.content))
        now = (wanted and wanted.params.imported_from) or []
        kept = [file for file in entry.imported_from if file in now or file not in self._files]
        return list(dict.fromkeys(kept + now))

    def _relabel(self, entry: Entry, files: list[str]) -> None:
        self._stored[entry.target, entry.content] = entry.model_copy(
            update={"imported_from": files}
        )
        self._relabelled.append(
            runtime.ReplaceEntryParams(
                target=entry.target, id=entry.id, content=entry.content, imported_from=files
            )
        )

    def _is_ours(self, entry: Entry) -> bool:
        """Whether the entry comes only from files of this import, which may therefore move it."""
        return bool(entry.imported_from) and self._files.issuperset(entry.imported_from or ())

    def _fitting(self) -> list[_Key]:
        """The keys that fit, in the file's order. Opening and critical rules get room first."""
        room = {target: limit + DELIMITER_BYTES for target, limit in self._limits.items()}
        contending = {
            key for key, entry in self._stored.items() if self._is_ours(entry) and not entry.pinned
        }
        for key, entry in self._stored.items():
            room[entry.target] -= 0 if key in contending else size_of(key[1]) + DELIMITER_BYTES
        whole_room, is_full, fitting = dict(room), False, set()
        for key, wanted in sorted(self._wanted.items(), key=lambda each: not each[1].goes_first):
            target, size = wanted.params.target, size_of(key[1]) + DELIMITER_BYTES
            is_rule = bool(wanted.params.imported_from)
            if key in self._stored and key not in contending:
                fitting.add(key)
            elif size <= room[target] and not (is_full and is_rule and not wanted.goes_first):
                room[target] -= size
                fitting.add(key)
            else:
                # No later rule takes the place of an earlier one, unless that one is huge.
                is_full |= is_rule and not wanted.goes_first and size * 4 < whole_room[target]
                message = (
                    f"{target.upper()}.md has no room for it within {self._limits[target]:,} bytes."
                )
                self._leave_out(wanted.row, Capacity(message))
                if key in contending:
                    self._retired.append(self._stored.pop(key))
        return [key for key in self._wanted if key in fitting]

    def _order(self, keys: Sequence[_Key]) -> None:
        """Plan the additions. They are appended, so stored rules after a new one are re-added."""
        positions = {key: position for position, key in enumerate(self._stored)}
        reached: dict[str, float] = {}
        for key in keys:
            params, stored = self._wanted[key].params, self._stored.get(key)
            (self._report.existing if stored else self._report.added)["entry"] += 1
            file = (params.imported_from or [""])[0]
            if stored and not self._is_ours(stored):
                continue
            if stored and positions[key] > reached.get(file, -1):
                reached[file] = positions[key]
                continue
            reached[file] = float("inf")
            if stored:
                kept = ("importance", "branches", "pinned", "imported_from")
                params = params.model_copy(update={name: getattr(stored, name) for name in kept})
            self._added.append((stored, params))
