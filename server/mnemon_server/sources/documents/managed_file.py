"""A document's Markdown file: written as dsh-mnemon writes it, read as any editor leaves it."""

import re
import unicodedata
from pathlib import PurePosixPath
from typing import Any, NamedTuple

from mnemon_protocol.documents import MAX_DESCRIPTION, MAX_TITLE
from mnemon_server.sources.documents.records import DocumentRecord
from mnemon_server.storage.dsh_text import (
    WHITESPACE,
    compact_json,
    one_line,
    sha256_hex,
    trim,
    utf16_length,
)

_INDENT = " \t\u00a0\u3000"
_SLUG_CHARACTERS = 48
_MAX_SOURCE_PATHS = 50
MAX_YAML_CHARACTERS, MAX_YAML_BRACKETS = 16_384, 200
FRONT_MATTER = re.compile(r"---[ \t\r]*\n(?P<keys>(?:.*\n)*?)---[ \t\r]*(?:\n|\Z)")
_NEXT_KEY = re.compile(r"^(?=[^\s-])", re.MULTILINE)
_KEYS_OF_OURS_ALONE = {"content_hash", "memory_body_ids"}


class FileContents(NamedTuple):
    """A parsed document file."""

    body: str
    changed_fields: dict[str, Any]
    """The record's fields that were edited in the front matter, with their new values."""
    own_keys: str
    """The lines that a person added to the front matter."""
    is_labelled: bool
    """Whether the front matter has the record's id, status and hash, in dsh-mnemon's form."""
    plain_size: int
    """The size in bytes, not counting a BOM, CRLF or blank lines around the body."""


def filename_for(title: str, document_id: str) -> str:
    words = re.sub("[^a-z0-9]+", "-", unicodedata.normalize("NFKD", title).lower())
    return f"{words.strip('-')[:_SLUG_CHARACTERS] or 'document'}-{document_id[:8]}.md"


def normal_body(text: str) -> str:
    """Strip the blank lines around a body.

    The first line keeps its indent, which may make it code.
    """
    text = text.replace("\0", "")
    return indent_of(text) + body if (body := trim(text)) else ""


def indent_of(text: str) -> str:
    """The indent of the first line that is not blank."""
    blank = text[: len(text) - len(text.lstrip(WHITESPACE))]
    return blank[len(blank.rstrip(_INDENT)) :]


def body_hash(body: str) -> str:
    """dsh-mnemon trims a body before it checks this hash."""
    return sha256_hex(trim(body))


def render(record: DocumentRecord, own_keys: str, body: str) -> bytes:
    return _layout("".join(_managed_keys(record).values()) + own_keys, body)


def parse(data: bytes, record: DocumentRecord) -> FileContents:
    """Raises `UnicodeDecodeError`."""
    whole = data.decode()
    text = trim(whole)
    # A body may hold CRLF of its own. Only an editor puts one on the first line.
    if text.partition("\n")[0].endswith("\r"):
        text = text.replace("\r\n", "\n")
    match = FRONT_MATTER.match(text)
    blocks = key_blocks(match["keys"]) if match else []
    found = dict(blocks)
    if not match or not (record.id in found.get("id", "") or _KEYS_OF_OURS_ALONE & found.keys()):
        # Any front matter here is the body's own.
        is_cut_short = not match and render(record, "", "").startswith(data)
        body = "" if is_cut_short else normal_body(indent_of(whole) + text)
        return FileContents(body, {}, "", False, len(body.encode()))
    managed, body = _managed_keys(record), normal_body(text[match.end() :])
    edited = {key: found[key] for key in _READERS if found.get(key, managed[key]) != managed[key]}
    values = {key: _READERS[key](value_of(block)) for key, block in edited.items()}
    return FileContents(
        body,
        {key: value for key, value in values.items() if value not in (None, getattr(record, key))},
        "".join(block for key, block in blocks if key not in managed),
        all(found.get(key) == managed[key] for key in ("id", "status", "content_hash")),
        len(_layout(match["keys"], body)),
    )


def _layout(keys: str, body: str) -> bytes:
    return f"---\n{keys}---\n\n{body}\n".encode()


def _managed_keys(record: DocumentRecord) -> dict[str, str]:
    scalars = ("id", "title", "description", "status", "created_at", "updated_at", "content_hash")
    blocks = {key: f"{key}: {compact_json(getattr(record, key))}\n" for key in scalars}
    for key in ("source_paths", "session_ids", "memory_body_ids"):
        items = "".join(f"  - {compact_json(item)}\n" for item in getattr(record, key))
        blocks[key] = f"{key}:\n" + (items or "  []\n")
    return blocks


def key_blocks(front_matter: str) -> list[tuple[str, str]]:
    """Each top-level key, with its lines."""
    return [(block.partition(":")[0].strip(), block) for block in _NEXT_KEY.split(front_matter)]


def value_of(block: str) -> object:
    """The value of one key, as YAML or else as plain text.

    Editors restyle YAML, and people type `title: Plan: part two`, which is not valid YAML.
    """
    import yaml

    if len(block) > MAX_YAML_CHARACTERS or block.count("[") + block.count("{") > MAX_YAML_BRACKETS:
        return block.partition(":")[2]  # the parser is slow, and quadratic in depth
    try:
        (value,) = yaml.load(block, yaml.BaseLoader).values()
        if isinstance(value, str):
            value.encode()  # YAML can spell a lone surrogate
    except (yaml.YAMLError, ValueError, AttributeError, RecursionError):
        return block.partition(":")[2]
    return value


def _line(value: object, limit: int) -> str | None:
    line = one_line(value) if isinstance(value, str) else None
    return line if line is not None and utf16_length(line) <= limit else None


def _paths(value: object) -> list[str] | None:
    paths = value or []
    if not isinstance(paths, list) or len(paths) > _MAX_SOURCE_PATHS:
        return None
    return paths if all(map(_stays_inside, paths)) else None


def _stays_inside(path: object) -> bool:
    if not isinstance(path, str) or not path.isprintable() or re.search(r"^/|^$|[\\:]", path):
        return False
    return ".." not in PurePosixPath(path).parts


_READERS = {
    "title": lambda value: _line(value, MAX_TITLE) or None,
    "description": lambda value: _line(value, MAX_DESCRIPTION),
    "source_paths": _paths,
}
"""The managed keys that a person may change. A value that the index cannot hold gives None."""
