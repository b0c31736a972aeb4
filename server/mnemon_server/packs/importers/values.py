"""Converts a row's loosely typed values to the parameters of the method that stores it."""

import re
from contextlib import suppress
from typing import Any, TypeVar, get_args

from mnemon_protocol.base import Params
from mnemon_protocol.documents import UUID, ImportedDocument
from mnemon_protocol.errors import InvalidParams
from mnemon_protocol.memories import Category, LinkParams, RememberParams
from mnemon_protocol.runtime import AddEntryParams
from mnemon_protocol.spaces import CreateSpaceParams
from mnemon_protocol.validation import parse
from mnemon_server.packs.importers.dates import Dates
from mnemon_server.packs.importers.json_files import parsed
from mnemon_server.packs.importers.names import OWNERS
from mnemon_server.packs.importers.rows import ImportLog, ImportRow

P = TypeVar("P", bound=Params)

_CATEGORIES = get_args(Category)
_IMPORTANCE = {"low": 1, "normal": 3, "medium": 3, "high": 4, "critical": 5}
_LONGEST_TAG = 100


class Values:
    """Each method raises if its row cannot be stored."""

    def __init__(self, dates: Dates, report: ImportLog) -> None:
        self._dates, self._report = dates, report

    def memory(self, row: ImportRow) -> RememberParams:
        fields = row.fields
        tags, entities = labels(fields.get("tags")), labels(fields.get("entities"))
        metadata = _metadata(fields.get("metadata"))
        tags += labels(metadata.pop("tags", None))
        kinds = labels((fields.get("category"), fields.get("type"), metadata.pop("category", None)))
        category = next((kind.lower() for kind in kinds if kind.lower() in _CATEGORIES), None)
        tags += [kind for kind in kinds if kind.lower() != category]
        metadata |= {owner: fields[owner] for owner in OWNERS if owner in fields}
        tags += self._as_tags(row, metadata)
        content = _text(fields.get("content"))
        return self._checked(
            RememberParams,
            row,
            content=f"{fields['title']}: {content}" if "title" in fields else content,
            category=category,
            importance=self._importance(row),
            tags=list(dict.fromkeys(tags)),
            entities=entities,
            source=str(fields.get("source", "import")),
            branches=labels(fields.get("branches")) or None,
            sourcePaths=labels(fields.get("sourcePaths")) or None,
            **self._dated(row, "createdAt", "expiresAt"),
        )

    def link(self, row: ImportRow) -> LinkParams:
        """A link whose ends are still the file's own ids."""
        ends = {end: key_of(row.fields.get(end)) for end in ("sourceId", "targetId")}
        weight = _number(row.fields.get("weight"))
        return self._checked(LinkParams, row, "type", "reason", weight=weight, **ends)

    def entry(self, row: ImportRow) -> AddEntryParams:
        return self._checked(
            AddEntryParams,
            row,
            "content",
            "importance",
            target=row.fields.get("target", "memory"),
            makeRoom=False,
            pinned=str(row.fields.get("pinned")).lower() == "true" or None,
            importedFrom=labels(row.fields.get("importedFrom")) or None,
            branches=labels(row.fields.get("branches")) or None,
            **self._dated(row, "createdAt"),
        )

    def document(self, row: ImportRow) -> ImportedDocument:
        fields, known_id = row.fields, str(row.fields.get("id"))
        is_note = fields["record"] != "document"
        return self._checked(
            ImportedDocument,
            row,
            *("title", "description", "status", "archiveSummary"),
            content=_text(fields.get("content")),
            id=known_id if re.fullmatch(UUID, known_id) else None,
            revise=is_note,
            sourcePaths=labels(fields.get("sourcePaths")) or None,
            **self._note_dates(row) if is_note else self._dated(row, "createdAt", "updatedAt"),
        )

    def space(self, row: ImportRow) -> CreateSpaceParams:
        active = str(row.fields.get("active")).lower() != "false"
        name = row.fields.get("title") or key_of(row.fields.get("spaceId"))
        return self._checked(CreateSpaceParams, row, "description", name=name, active=active)

    def _checked(self, model: type[P], row: ImportRow, *copied: str, **values: object) -> P:
        values |= {name: row.fields.get(name) for name in copied}
        given = {name: value for name, value in values.items() if value is not None}
        params = parse(model, given)
        if (clean := self._report.redacted(row.where, given)) is not given:
            params = parse(model, clean)
        if row.fields.get("stale") in (True, "true", "TRUE"):
            self._report.note(
                "stale",
                f"{row.where} was stale when it was exported. If it is new here, it rests on its "
                "source files as they are now, so check it.",
            )
        return params

    def _importance(self, row: ImportRow) -> int | None:
        if (value := row.fields.get("importance")) is None:
            return None
        number = _number(_IMPORTANCE.get(str(value).strip().lower(), value))
        if isinstance(number, int | float) and number in range(1, 6):
            return int(number)
        message = "An importance that is not 1 to 5, or low to critical, became the default"
        self._report.note_at(row.where, "defaulted", message)
        return None

    def _dated(self, row: ImportRow, *names: str) -> dict[str, str]:
        return {n: self._dates.read(n, row.fields[n]) for n in names if n in row.fields}

    def _note_dates(self, row: ImportRow) -> dict[str, str]:
        """A note's dates. An unreadable one, like a template's `{{date}}`, is only reported."""
        dates = {"updatedAt": _metadata(row.fields.get("metadata")).get("saved")}
        for name in ("createdAt", "updatedAt"):
            try:
                dates |= self._dated(row, name)
            except InvalidParams as fault:
                self._report.note("unreadDate", f"{row.where} has its file's date. Its {fault}")
        return {name: value for name, value in dates.items() if value}

    def _as_tags(self, row: ImportRow, metadata: dict[str, Any]) -> list[str]:
        tags = []
        for key, value in metadata.items():
            if isinstance(value, dict | list) or len(tag := f"{key}:{value}") > _LONGEST_TAG:
                name = self._report.redacted(row.where, key)[:40]
                message = f"The metadata {name!r} is too long for a tag, and was not imported."
                self._report.note("unusedColumns", message)
            elif value is not None:
                tags.append(tag)
        return tags


def key_of(value: object) -> str | None:
    """An id as text, without the `.0` that a data frame adds in a column with gaps."""
    return None if value is None else str(value).removesuffix(".0")


def labels(value: object) -> list[str]:
    """Parse labels from a list, from `a, b`, `a; b` or `#a #b`, or from a tuple of those."""
    if value is None:
        return []
    if isinstance(value, tuple):
        return list(dict.fromkeys(label for each in value for label in labels(each)))
    if isinstance(value, str) and value.startswith("["):
        with suppress(InvalidParams):
            value = parsed(value)
    if isinstance(value, list):
        if any(isinstance(each, dict | list) for each in value):
            raise InvalidParams("A list of labels holds something that is no text.")
        return [str(each) for each in value if each is not None and str(each).strip()]
    text = str(value).strip()
    if text.startswith("[") and text.endswith("]"):  # a list as Python prints it
        return [label for each in text[1:-1].split(",") if (label := each.strip(" '\""))]
    parts = re.split(r"[,;|\n]|(?:^|\s)#" if text.startswith("#") else r"[,;|\n]", text)
    return [label for each in parts if (label := each.strip())]


def _metadata(value: object) -> dict[str, Any]:
    if isinstance(value, str):
        with suppress(InvalidParams):
            value = parsed(value)
    return dict(value) if isinstance(value, dict) else {"metadata": value} if value else {}


def _text(value: object) -> object:
    if value is None or (isinstance(value, str) and not value.strip()):
        raise InvalidParams("It has no text.")
    return str(value) if isinstance(value, int | float) else value


def _number(value: object) -> object:
    """Parse a number, and leave anything else for validation to reject."""
    with suppress(ValueError):
        return float(value.replace(",", ".")) if isinstance(value, str) else value
    return value
