"""What other tools and people call our fields."""

import re
from collections.abc import Mapping
from typing import Any

from mnemon_protocol.errors import InvalidParams
from mnemon_server.packs.exporters.table import COLUMNS
from mnemon_server.packs.importers.rows import ImportLog, ImportRow

OWNERS = ("user", "agent", "app", "run")
"""mem0 keeps its memories apart by these."""

_OTHER_NAMES = {
    "content": "memory text fact note notes body insight observation statement",
    "createdAt": "created createdon createddate datecreated createdtime date time timestamp",
    "updatedAt": "updated modified lastmodified",
    "expiresAt": "expires expiry expiration expirationdate",
    "importance": "priority",
    "tags": "tag labels keywords categories",
    "entities": "entity",
    "links": "related",
    "state": "",
    "metadata": "",
    "partOf": "",
} | {owner: f"{owner}id" for owner in OWNERS}
_FIELDS = (*COLUMNS, *_OTHER_NAMES)
_WITHOUT_MEANING = {"hash", "score", "role", "version"}
_SHOWN = 20
_NOTHING = {"n/a", "#n/a", "n.a.", "-", "--", "–", "—", "?", "null", "nan"}
"""How people and spreadsheets fill a cell that has no value."""
_NO_DATE = _NOTHING | {"na", "nat", "none", "never", "unknown", "tbd"}
_EMPTY_AS = dict.fromkeys(("createdAt", "updatedAt", "expiresAt"), _NO_DATE) | dict.fromkeys(
    ("tags", "entities", "category", "type", "branches", "sourcePaths", "links", "title"), _NOTHING
)


def _plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name).casefold()


class Names:
    """Maps column names to our fields. `Created at`, `created_at` and `createdAt` are equal."""

    def __init__(self, columns: Mapping[str, str], report: ImportLog) -> None:
        self._report = report
        own = {_plain(field): field for field in _FIELDS}
        if unknown := [field for field in columns if _plain(field) not in own]:
            raise InvalidParams(f"columns: {unknown[0]!r} is none of {', '.join(own.values())}.")
        chosen = {_plain(column): own[_plain(field)] for field, column in columns.items()}
        others = {name: field for field, names in _OTHER_NAMES.items() for name in names.split()}
        # If a row has two names for one field, the one that comes first here wins.
        self._fields = chosen | {k: v for k, v in (own | others).items() if k not in chosen}
        self._ranks = {name: rank for rank, name in enumerate(self._fields)}
        self._layouts: dict[tuple[str, ...], list[tuple[str, str | None]]] = {}
        self._unused: dict[str, None] = {}

    def field_of(self, name: str) -> str | None:
        return self._fields.get(_plain(name))

    def translate(self, row: ImportRow) -> ImportRow:
        """The row under our field names, without empty values."""
        fields: dict[str, Any] = {}
        for name, field in self._layout(tuple(row.fields)):
            if (value := row.fields[name]) in (None, "", [], {}):
                continue
            if field in _EMPTY_AS and isinstance(value, str) and "\n" in value:
                # Redact now, since a private key split into a label per line would not be
                # recognised.
                value = self._report.redacted(row.where, value)
            is_theirs = isinstance(value, str) and "record" not in row.fields
            if is_theirs and field in _EMPTY_AS and value.strip().lower() in _EMPTY_AS[field]:
                message = f"{value.strip()!r} for {field} was read as no value"
                self._report.note_at(row.where, "defaulted", message)
            elif field is None or (field in fields and field != "tags"):
                self._unused[name] = None
            else:
                fields[field] = (*fields.get(field, ()), value) if field == "tags" else value
        return ImportRow(row.where, fields)

    def report_unused(self) -> None:
        if names := [name[:40] for name in self._unused if _plain(name) not in _WITHOUT_MEANING]:
            self._report.note(
                "unusedColumns",
                f"These columns were not imported: {', '.join(names[:_SHOWN])}. "
                "To keep one, map a field to it, such as tags=NAME.",
            )

    def _layout(self, names: tuple[str, ...]) -> list[tuple[str, str | None]]:
        if names not in self._layouts:
            ranked = sorted(names, key=lambda name: self._ranks.get(_plain(name), 0))
            self._layouts[names] = [(name, self.field_of(name)) for name in ranked]
        return self._layouts[names]
