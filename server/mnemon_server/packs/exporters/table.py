"""Records as CSV that a spreadsheet shows as text, and how to read such cells back."""

import csv
import re
from collections.abc import Iterable
from typing import IO

from mnemon_server.packs.exporters.records import Flat
from mnemon_server.storage.dsh_text import compact_json

COLUMNS = (
    *("content", "record", "title", "createdAt", "category", "importance", "tags", "entities"),
    *("source", "spaceId", "id", "branches", "expiresAt", "sourcePaths", "stale", "target"),
    *("description", "status", "updatedAt", "archiveSummary", "active"),
    *("sourceId", "targetId", "type", "weight", "reason", "pinned", "importedFrom", "layer"),
)

# A cell that looks like a formula gains an apostrophe. So does one that already has apostrophes
# before a formula, so that the import can undo it.
_FORMULA = re.compile(r"'*(?:[\t\r\n]|\s*[=+\-@＝＋－＠])")
_PLAIN_LABEL = re.compile(r"[^\s\[#,;|]([^\r\n,;|]*[^\s,;|])?")


def write(records: Iterable[Flat], file: IO[str]) -> None:
    file.write("\ufeff")  # without it, Excel reads the file in a legacy code page
    writer = csv.DictWriter(file, COLUMNS, quoting=csv.QUOTE_ALL, extrasaction="ignore")
    writer.writeheader()
    writer.writerows({key: _cell(value) for key, value in record.items()} for record in records)


def unguarded(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def _cell(value: object) -> str:
    if isinstance(value, list):
        is_plain = all(map(_PLAIN_LABEL.fullmatch, value))
        value = ", ".join(value) if is_plain else compact_json(value)
    text = value if isinstance(value, str) else compact_json(value)
    return f"'{text}" if _FORMULA.match(text) else text
