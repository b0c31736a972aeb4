"""Writes an export, which appears whole or not at all."""

import io
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import IO

from pydantic_core import to_json

from mnemon_protocol.errors import Conflict, InvalidParams
from mnemon_protocol.transfer import ExportFileParams, ExportReport, FileFormat
from mnemon_server.contracts.operations import Operation
from mnemon_server.packs import drafts
from mnemon_server.packs.exporters import markdown, table
from mnemon_server.packs.exporters.records import ExportedRoot, Flat, Records, counted
from mnemon_server.storage.files import names_a_folder

_FORMATS: dict[str, FileFormat] = {".jsonl": "jsonl", ".csv": "csv", "": "markdown"}


def export(
    roots: Sequence[ExportedRoot], path: Path, params: ExportFileParams, operation: Operation
) -> ExportReport:
    is_folder = names_a_folder(params.path)
    format = params.format or _FORMATS.get("" if is_folder else path.suffix.lower())
    if is_folder and format != "markdown":
        raise InvalidParams(f"The path names a folder, and {format} is one file. Name that file.")
    if format is None:
        raise InvalidParams(
            "End the path in .jsonl or .csv, name a new folder for Markdown, or give a format."
        )
    _check_free(path, format, params.overwrite)
    records = Records(roots, operation)
    if format == "markdown":
        with drafts.temporary(drafts.draft_beside(path)) as draft:
            markdown.write(records, draft)
            _check_free(path, format, params.overwrite)
            if path.is_dir():
                path.rmdir()
            draft.replace(path)
    else:
        with drafts.published(path, overwrite=params.overwrite) as file:
            text = io.TextIOWrapper(file, encoding="utf-8", newline="")
            (table.write if format == "csv" else _write_lines)(records, text)
            text.detach()
    problems = list(dict.fromkeys(operation.problems)) or None
    return ExportReport(path=str(path), exported=counted(records.counts), problems=problems)


def _check_free(path: Path, format: FileFormat, overwrite: bool) -> None:
    if not path.parent.is_dir():
        raise InvalidParams(f"There is no folder {path.parent}.")
    if format == "markdown" and path.exists() and (path.is_file() or any(path.iterdir())):
        raise Conflict(f"{path} exists and is not an empty folder. Name a new one.", path=str(path))
    if format != "markdown" and path.exists() and not (overwrite and path.is_file()):
        raise Conflict(f"{path} exists. Name a new file, or ask to overwrite it.", path=str(path))


def _write_lines(records: Iterable[Flat], file: IO[str]) -> None:
    file.writelines(f"{to_json(record).decode()}\n" for record in records)
