"""Chooses the reader for a path."""

from collections.abc import Iterator
from pathlib import Path

from mnemon_protocol.errors import NotFound, Unsupported
from mnemon_protocol.transfer import FileFormat, ImportFileParams
from mnemon_server.contracts.operations import Control
from mnemon_server.packs.importers import json_files, notes, tables
from mnemon_server.packs.importers.file_names import FileNames
from mnemon_server.packs.importers.instructions import is_instruction_file
from mnemon_server.packs.importers.names import Names
from mnemon_server.packs.importers.rows import ImportLog, ImportRow
from mnemon_server.packs.importers.text_files import read_text

_FORMATS: dict[FileFormat, tuple[str, ...]] = {
    "jsonl": (".jsonl", ".ndjson", ".json"),
    "csv": (".csv", ".tsv"),
    "markdown": notes.SUFFIXES,
}


def read(
    path: Path, params: ImportFileParams, files: FileNames, report: ImportLog, control: Control
) -> Iterator[ImportRow]:
    """Rows whose keys are our names for them."""
    if not path.exists():
        raise NotFound(f"There is no file or folder {path}.", path=str(path))
    names = Names(params.columns or {}, report)
    if path.is_dir():
        rows = notes.read_folder(path, params.to, files, report, control)
    elif (format := params.format or _format_of(path)) == "markdown":
        rows = notes.read_file(path, params.to, files, report)
    elif format == "csv":
        rows = tables.read(read_text(path), names, report)
    else:
        rows = json_files.read(read_text(path), report)
    yield from map(names.translate, rows)
    names.report_unused()


def _format_of(path: Path) -> FileFormat:
    if is_instruction_file(path):
        return "markdown"
    for format, suffixes in _FORMATS.items():
        if path.suffix.lower() in suffixes:
            return format
    raise Unsupported(
        f"The name {path.name} does not tell its format. Give one: {', '.join(_FORMATS)}. "
        "Save a spreadsheet as CSV first; a Pack goes to `pack import`."
    )
