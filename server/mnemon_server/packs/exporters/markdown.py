"""Records as Markdown: each text as it is, then a comment with its other fields.

The comment follows the text so that a document's own front matter stays at the top of its file.
"""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby
from pathlib import Path

from mnemon_server.packs.exporters.records import Flat
from mnemon_server.sources.documents.managed_file import filename_for
from mnemon_server.storage.dsh_text import compact_json, sha256_hex
from mnemon_server.storage.files import make_folder, open_private

MARK = re.compile(r"\n\n<!-- mnemon (\{.record.:.*) -->$\n{0,2}", re.MULTILINE)
# A line of text that looks like the comment gains a backslash.
_TO_ESCAPE = re.compile(r"^(?=\\*<!-- mnemon )", re.MULTILINE)
_ESCAPED = re.compile(r"^\\(?=\\*<!-- mnemon )", re.MULTILINE)


def write(records: Iterable[Flat], folder: Path) -> None:
    make_folder(folder)
    for _, group in groupby(records, _file_key):
        together = list(group)
        layer = "personal" * (together[0].get("layer") == "personal")
        path = folder / layer / _filename(together[0])
        make_folder(path.parent)
        with open(path, "x", encoding="utf-8", newline="", opener=open_private) as file:
            file.writelines(map(_block, together))


def blocks(text: str) -> Iterator[tuple[int, str, str | None]]:
    """The first line, the text and the JSON of each record. Text after the last one has no JSON."""
    start, line = 0, 1
    for mark in MARK.finditer(text):
        yield line, _ESCAPED.sub("", text[start : mark.start()]), mark[1]
        line += text.count("\n", start, mark.end())
        start = mark.end()
    if rest := text[start:].strip():
        yield line, rest, None


def _file_key(record: Flat) -> tuple[object, ...]:
    document_id = record["id"] if record["record"] == "document" else None
    return record.get("layer"), record.get("spaceId"), document_id


def _filename(first: Flat) -> str:
    if first["record"] == "entry":
        return "runtime.md"
    folder, key = ("spaces", "spaceId") if first["record"] == "space" else ("documents", "id")
    return f"{folder}/{filename_for(first['title'], sha256_hex(first[key]))}"


def _block(record: Flat) -> str:
    fields = compact_json({key: value for key, value in record.items() if key != "content"})
    inert = fields.replace("<", r"\u003c").replace(">", r"\u003e")
    heading = f"# {record['title']}" if record["record"] == "space" else ""
    text = _TO_ESCAPE.sub(r"\\", record.get("content", heading))
    return f"{text}\n\n<!-- mnemon {inert} -->\n\n"
