"""Markdown: a folder of notes, an agent's instruction file, or our own export.

A note is stored as it is, front matter included, so its tags and links stay in its text. Its id
follows from its path, so that a later import finds its document.
"""

import os
from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from mnemon_protocol.documents import MAX_DESCRIPTION, MAX_TITLE
from mnemon_protocol.errors import InvalidParams
from mnemon_protocol.transfer import MarkdownTier
from mnemon_server.contracts.operations import Control
from mnemon_server.packs.exporters.markdown import MARK, blocks
from mnemon_server.packs.importers.file_names import FileNames
from mnemon_server.packs.importers.instructions import (
    InstructionFile,
    instruction_files_of,
    is_instruction_file,
    is_rule_file,
)
from mnemon_server.packs.importers.json_files import parsed
from mnemon_server.packs.importers.rows import ImportLog, ImportRow
from mnemon_server.packs.importers.text_files import read_text, with_plain_line_ends
from mnemon_server.sources.documents.managed_file import FRONT_MATTER, key_blocks, value_of
from mnemon_server.storage.dsh_text import one_line, utf16_length

SUFFIXES = (".md", ".markdown", ".mdc")
_GENERATED = {"pyvenv.cfg", "CACHEDIR.TAG"}
"""A folder with one of these is a virtual environment or a build's output."""
_CREATED = ("created", "created_at", "date created", "creation date", "date")
_UPDATED = ("updated", "updated_at", "modified", "date modified")


def read_file(
    path: Path, to: MarkdownTier | None, files: FileNames, report: ImportLog
) -> Iterator[ImportRow]:
    if to is None and is_instruction_file(path):
        yield from _rules(path, path.name, files, report)
    else:
        yield from _read(path, path.name, to, files, report)


def read_folder(
    folder: Path, to: MarkdownTier | None, files: FileNames, report: ImportLog, control: Control
) -> Iterator[ImportRow]:
    instructions = [] if to else instruction_files_of(folder)
    paths, links, others = dict.fromkeys([*instructions, *_files_in(folder, report)]), [], []
    for done, path in enumerate(paths):
        control.progress(done, len(paths), "Reading notes")
        where = _name(path, folder)
        if path.is_symlink():
            links.append(where)
        elif path.suffix.lower() not in SUFFIXES and path not in instructions:
            others.append(where)
        else:
            with report.skipping(where):
                if path in instructions or (to is None and is_rule_file(path)):
                    yield from _rules(path, where, files, report)
                else:
                    yield from _read(path, where, to, files, report)
    _pass_over(links, "A symbolic link is not followed", report)
    _pass_over(others, "Only Markdown is read from a folder", report)


def _pass_over(names: list[str], reason: str, report: ImportLog) -> None:
    if len(names) == 1:
        report.skip(names[0], "unsupported", f"{reason}.")
    elif names:
        kinds = Counter(Path(name).suffix.lower() or "no suffix" for name in names).most_common(3)
        most = ", ".join(f"{suffix}: {count:,}" for suffix, count in kinds)
        report.skip(f"{len(names):,} files", "unsupported", f"{reason} ({most}).", len(names))


def _rules(path: Path, where: str, files: FileNames, report: ImportLog) -> list[ImportRow]:
    return InstructionFile(path, files.name(path), report, partial(_whole, files)).rows(where)


def _whole(files: FileNames, path: Path, text: str) -> ImportRow:
    title = _cut(f"{path.name} of {path.resolve().parent.name}", MAX_TITLE)
    fields = _note(path, path.name, text, files).fields
    return ImportRow(path.name, fields | {"record": "instructions", "title": title})


def _files_in(folder: Path, report: ImportLog) -> Iterator[Path]:
    """The files under `folder`. Hidden folders hold editor settings and trash, so are skipped."""

    def unreadable(error: OSError) -> None:
        where = _name(Path(error.filename), folder)
        report.skip(where, "storageFailed", f"It cannot be read: {error.strerror}.")

    for parent, folders, files in os.walk(folder, onerror=unreadable):
        if Path(parent) != folder and not _GENERATED.isdisjoint(files):
            folders.clear()
            continue
        folders[:] = sorted(n for n in folders if not n.startswith(".") and n != "node_modules")
        links = [name for name in folders if Path(parent, name).is_symlink()]
        yield from (Path(parent, n) for n in sorted(files + links) if not n.startswith("."))


def _name(path: Path, folder: Path) -> str:
    """The relative path as valid Unicode, which a file's name need not be."""
    return os.fsencode(path.relative_to(folder).as_posix()).decode(errors="replace")


def _read(
    path: Path, where: str, to: MarkdownTier | None, files: FileNames, report: ImportLog
) -> Iterator[ImportRow]:
    text = read_text(path)
    # Keep the CRLFs in an exported text, unless an editor has converted the whole file.
    if not MARK.search(text):
        text = with_plain_line_ends(text)
    if MARK.search(text):
        yield from _exported(where, text, report)
    elif to == "runtime":
        yield from InstructionFile(path, files.name(path), report).rows(where)
    else:
        yield _note(path, where, text, files)


def _exported(name: str, text: str, report: ImportLog) -> Iterator[ImportRow]:
    for line, content, fields in blocks(text):
        with report.skipping(where := f"{name}, line {line}"):
            if fields is None or not isinstance(found := parsed(fields), dict):
                raise InvalidParams(
                    "This text has no <!-- mnemon {...} --> comment after it. Move it above one."
                )
            yield ImportRow(where, found | {"content": content})


def _note(path: Path, where: str, text: str, files: FileNames) -> ImportRow:
    keys = _front_matter(text)
    title = keys.get("title") or Path(where).stem
    # The path serves as the description if it says more than the title, since links name a note by
    # it.
    place = where if "/" in where or title != Path(where).stem else ""
    return ImportRow(
        where,
        {
            "record": "note",
            "id": files.document_id(path),
            "title": _cut(title, MAX_TITLE),
            "description": _cut(keys.get("description") or place, MAX_DESCRIPTION),
            "content": text,
            "createdAt": next((keys[key] for key in _CREATED if key in keys), None),
            "updatedAt": next((keys[key] for key in _UPDATED if key in keys), None),
            "metadata": {"saved": datetime.fromtimestamp(path.stat().st_mtime, UTC).isoformat()},
        },
    )


def _front_matter(text: str) -> dict[str, str]:
    """Parse each key by itself, since one title with a colon makes the whole block invalid YAML."""
    match = FRONT_MATTER.match(text.lstrip())
    found = {key.lower(): block for key, block in key_blocks(match["keys"])} if match else {}
    wanted = found.keys() & {"title", "description", *_CREATED, *_UPDATED}
    values = {key: value_of(found[key]) for key in wanted}
    return {key: value for key, value in values.items() if isinstance(value, str) and value.strip()}


def _cut(text: str, limit: int) -> str:
    line = one_line(text)[:limit]
    while utf16_length(line) > limit:
        line = line[:-1]
    return line
