"""One entry: how dsh-mnemon stores it, what it may hold, and how much room it takes."""

import json
import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any, get_args

from pydantic import Field

from mnemon_protocol.errors import InvalidParams, TooLarge
from mnemon_protocol.runtime import Entry, Importance, Target
from mnemon_server.storage.dsh_text import one_line, sha256_hex, trim

TARGETS: tuple[Target, ...] = get_args(Target)
IMPORTANCES: tuple[Importance, ...] = get_args(Importance)
"""Most important first."""
DELIMITER = "\n§\n"
DELIMITER_BYTES = len(DELIMITER.encode())
MAX_ENTRY_BYTES = 8_192

# dsh-mnemon refuses a whole file over one section sign, so that is stored as Markdown's entity for
# it. Text that already spells the entity gains an `amp;`, which keeps the two apart.
_TO_ESCAPE = re.compile(r"§|&((?:amp;)*sect;)")
_ESCAPED = re.compile(r"&(?:sect;|amp;((?:amp;)*sect;))")
# The rules of `git check-ref-format`.
_BRANCH = re.compile(r"(?![/-])(?!.*(?:\.\.|//|@\{))[^\x00-\x20\x7f~^:?*[\\]{1,128}(?<![/.])")
_SURROGATE = re.compile("[\ud800-\udfff]")
_TEXT_KEYS = ("content", "created_at", "updated_at")
_KNOWN_KEYS = {*_TEXT_KEYS, "target", "importance", "branches", "archivedAt", "fromRevision"}


class StoredEntry(Entry):
    unknown_fields: str = Field(default="{}", exclude=True)
    """What other programs keep in its record, as JSON. It is written back, and not served."""


class ArchivedEntry(StoredEntry):
    archived_at: str
    from_revision: str


def entry_id(target: Target, content: str, created_at: str) -> str:
    """Derive an id that is the same in every process, since the format stores none."""
    return "entry-" + sha256_hex(f"{target}\n{created_at}\n{content}")[:20]


def stored_form(content: str) -> str:
    return _TO_ESCAPE.sub(lambda found: f"&amp;{found[1]}" if found[1] else "&sect;", content)


def to_record(entry: Entry) -> dict[str, Any]:
    """The entry as stored, with its keys in the order in which the revision hashes them."""
    record: dict[str, Any] = {}
    if isinstance(entry, ArchivedEntry):
        record = {"archivedAt": entry.archived_at, "fromRevision": entry.from_revision}
    record |= {
        "content": stored_form(entry.content),
        "created_at": entry.created_at,
        "updated_at": entry.updated_at,
        "target": entry.target,
        "importance": entry.importance,
    }
    if entry.branches:
        record["branches"] = entry.branches
    if entry.imported_from:
        record["imported_from"] = entry.imported_from
    record |= unknown_fields_of(entry)
    return record | {"pinned": True} if entry.pinned else record


def unknown_fields_of(entry: Entry) -> dict[str, Any]:
    return json.loads(entry.unknown_fields) if isinstance(entry, StoredEntry) else {}


def revised(entry: Entry, **fields: Any) -> Entry:
    """The entry in use with those keys of its record changed, and the id and version to match."""
    return from_record(to_record(entry) | fields)


def from_record(record: Any) -> Entry:
    """Parse a stored entry. Raises a `ValueError` that names the fault and quotes no text."""
    if not isinstance(record, dict):
        raise ValueError("it is not an object")
    texts = [record.get(key) for key in _TEXT_KEYS]
    for key, text in zip(_TEXT_KEYS, texts, strict=True):
        if not _is_text(text):
            raise ValueError(f"{key} is missing or is not text")
    target, importance = record.get("target"), record.get("importance", "normal")
    if target not in TARGETS or importance not in IMPORTANCES:
        raise ValueError("its target or importance is unknown")
    branches = record.get("branches") or []
    if not isinstance(branches, list) or not all(map(_is_text, branches)):
        raise ValueError("branches is not a list of names")
    if branches and target == "user":
        raise ValueError("a user entry cannot have branches")
    unknown = {key: value for key, value in record.items() if key not in _KNOWN_KEYS}
    if is_pinned := unknown.get("pinned") is True:
        del unknown["pinned"]
    files = unknown.pop("imported_from", None)
    files = tuple(filter(_is_text, files)) if isinstance(files, list) else ()
    return _entry(
        target, importance, tuple(branches), is_pinned, files, json.dumps(unknown), *texts
    )


@lru_cache(maxsize=512)
def _entry(
    target: Target,
    importance: Importance,
    branches: tuple[str, ...],
    is_pinned: bool,
    imported_from: tuple[str, ...],
    unknown_fields: str,
    stored: str,
    created_at: str,
    updated_at: str,
) -> Entry:
    """Build an entry. Cached, since each write re-reads the file but changes only one entry."""
    content = _ESCAPED.sub(lambda found: f"&{found[1]}" if found[1] else "§", one_line(stored))
    if not content:
        raise ValueError("content is blank")
    return StoredEntry(
        id=entry_id(target, content, created_at),
        version=sha256_hex(repr((content, updated_at, importance, branches, is_pinned)))[:12],
        target=target,
        content=content,
        importance=importance,
        branches=[trim(branch) for branch in branches] or None,
        pinned=is_pinned or None,
        imported_from=list(imported_from) or None,
        created_at=created_at,
        updated_at=updated_at,
        unknown_fields=unknown_fields,
    )


def from_archive_record(record: Any) -> ArchivedEntry:
    entry = from_record(record)
    at, revision = (record.get(key) for key in ("archivedAt", "fromRevision"))
    return ArchivedEntry(
        **dict(entry),
        archived_at=at if _is_text(at) else entry.updated_at,
        from_revision=revision if _is_text(revision) else "",
    )


def _is_text(value: object) -> bool:
    """Whether it is a string without lone surrogates, which JSON allows but we cannot encode."""
    return isinstance(value, str) and (value.isascii() or not _SURROGATE.search(value))


def checked_content(text: str) -> str:
    content = one_line(text)
    if not content:
        raise InvalidParams("content: must not be blank")
    if (size := size_of(content)) > MAX_ENTRY_BYTES:
        raise TooLarge(
            f"An entry holds at most {MAX_ENTRY_BYTES} bytes, and this one has {size}. "
            "Shorten it, or store it as a document.",
            size=size,
            limit=MAX_ENTRY_BYTES,
        )
    return content


def checked_branches(target: Target, names: Sequence[str]) -> list[str] | None:
    if names and target == "user":
        raise InvalidParams("branches: only `memory` entries can be kept to branches")
    branches = list(dict.fromkeys(map(trim, names)))
    for position, branch in enumerate(branches):
        if not _BRANCH.fullmatch(branch):
            raise InvalidParams(
                f"branches.{position}: must be a git branch name of up to 128 characters, with no "
                "space, `..` or any of `~^:?*[\\`"
            )
    return branches or None


def size_of(content: str) -> int:
    return len(stored_form(content).encode())


def joined(entries: Iterable[Entry]) -> str:
    return DELIMITER.join(stored_form(entry.content) for entry in entries)


def used_bytes(entries: Iterable[Entry]) -> int:
    return len(joined(entries).encode())
