"""CSV as spreadsheets save it: any usual separator, and perhaps a title above the header."""

import csv
import io
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from mnemon_protocol.errors import InvalidParams
from mnemon_protocol.transfer import MAX_FILE_BYTES
from mnemon_server.packs.exporters.table import unguarded
from mnemon_server.packs.importers.names import Names
from mnemon_server.packs.importers.rows import ImportLog, ImportRow
from mnemon_server.packs.importers.text_files import with_plain_line_ends

_SEPARATORS = ",;\t|"
_ROWS_SEARCHED = 30
_END_OF_CODE_BLOCK = ["```"]  # of a table that was copied from a chat


class _Header(NamedTuple):
    known_names: int
    rows_that_fit: int
    separator: str
    position: int
    names: list[str]


def read(text: str, names: Names, report: ImportLog) -> Iterator[ImportRow]:
    csv.field_size_limit(MAX_FILE_BYTES)
    source = io.StringIO(text, newline="")
    header = _find_header(source, names)
    if header.position:
        report.note(
            "titleRows", f"The header is row {header.position + 1}. Rows above it were not read."
        )
    is_ours = "record" in header.names
    for line, cells in islice(_rows(source, header.separator), header.position + 1, None):
        trimmed = [cell.strip() for cell in cells]
        if not any(trimmed) or trimmed in (header.names, _END_OF_CODE_BLOCK):
            continue
        if any(trimmed[len(header.names) :]):
            advice = f"Put quotes around a text that holds {header.separator!r}."
            message = f"It has {len(cells)} cells, and the header {len(header.names)}. {advice}"
            report.skip(f"line {line}", "invalidParams", message)
            continue
        values = map(unguarded, cells) if is_ours else map(with_plain_line_ends, trimmed)
        yield ImportRow(f"line {line}", dict(zip(header.names, values, strict=False)))


def _rows(source: io.StringIO, separator: str) -> Iterator[tuple[int, list[str]]]:
    source.seek(0)
    reader = csv.reader(source, delimiter=separator, skipinitialspace=True, strict=True)
    line = 1
    try:
        for cells in reader:
            yield line, cells
            line = reader.line_num + 1
    except csv.Error:
        # Past a stray quote there is no telling where rows end, so none of them can be trusted.
        raise InvalidParams(
            f"The row on line {line} has a quote that is not closed, or text after a closing "
            'quote. Nothing was imported. Inside quotes, write a quote as "".'
        ) from None


def _find_header(source: io.StringIO, names: Names) -> _Header:
    """Try each separator on the first rows, and pick the row that names the most fields."""
    found = []
    for separator in _SEPARATORS:
        rows: list[list[str]] = []
        with suppress(InvalidParams):
            for _, cells in islice(_rows(source, separator), _ROWS_SEARCHED):
                rows.append([cell.strip() for cell in cells])
        for position, cells in enumerate(rows):
            fields = set(map(names.field_of, cells)) - {None}
            # A data row may say `fact` or `note` too, so a header must be wider than the rows above
            # it, or hold only field names.
            above = max(map(_width, rows[:position]), default=0)
            if "content" in fields and (
                above < _width(cells) or len(fields) == _width(cells) >= above
            ):
                fitting = sum(len(row) <= len(cells) for row in rows[position:])
                found.append(_Header(len(fields), fitting, separator, position, cells))
    if not found:
        raise InvalidParams(
            "No header row names a column of texts. Call that column content, memory, text or "
            "note, or map it with content=NAME (--column on the command line)."
        )
    header = max(found, key=lambda each: each[:2])
    first = {name: place for place, name in reversed(list(enumerate(header.names)))}
    distinct = [
        name if name and first[name] == place else f"column {place + 1}"
        for place, name in enumerate(header.names)
    ]
    return header._replace(names=distinct)


def _width(cells: list[str]) -> int:
    return sum(map(bool, cells))
