"""The schema of each kind of record. Everything received or sent is validated against it."""

import re
from datetime import datetime
from functools import cache
from typing import Annotated, Any, Literal, NotRequired

from pydantic import AfterValidator, ConfigDict, Field, TypeAdapter, ValidationError, with_config
from typing_extensions import TypedDict

from mnemon_protocol.documents import MAX_BODY_BYTES, MAX_DESCRIPTION, MAX_SUMMARY, MAX_TITLE
from mnemon_protocol.runtime import Importance
from mnemon_server.merge.records import PortableRecord, Value, from_fields
from mnemon_server.sources.runtime.entries import MAX_ENTRY_BYTES, entry_id
from mnemon_server.storage.dsh_text import one_line, trim

MAX_AUTHOR = 200
_SPACE, _ID = "[a-zA-Z0-9][a-zA-Z0-9_-]{0,127}", r"[^/\x00-\x1f]{1,200}"
_KEYS = {
    "space": re.compile(f"space/{_SPACE}"),
    "memory": re.compile(f"memory/{_SPACE}/{_ID}"),
    "link": re.compile(f"link/{_SPACE}/{_ID}/{_ID}/(temporal|semantic|causal|entity)"),
    "entry": re.compile("entry/(user|memory)/entry-[0-9a-f]{20}"),
    "document": re.compile("document/[a-zA-Z0-9][a-zA-Z0-9_-]{0,127}"),
}
KINDS = tuple(_KEYS)
"""In write order: each kind may refer to those before it."""

TEXT_KINDS = ("memory", "entry", "document")

_strict = with_config(ConfigDict(strict=True, extra="forbid", allow_inf_nan=False))
Label = Annotated[str, Field(max_length=1_000)]
Labels = Annotated[list[Label], Field(max_length=200)]
Path = Annotated[str, Field(max_length=4_096, pattern=r"^[^\x00]*$")]
MemoryId = Annotated[str, Field(pattern=f"^{_ID}$")]
Time = Annotated[
    str,
    Field(max_length=64, pattern=r"^[0-9]{4}(-[0-9]{2}){2}T[0-9]{2}(:[0-9]{2}){2}[Z.+-]"),
    AfterValidator(datetime.fromisoformat),
]
Name = Annotated[str, Field(pattern="^[0-9a-f]{20}$")]


@_strict
class _Tombstone(TypedDict):
    gone: Literal["deleted", "forgotten", "moved", "superseded"]
    successor: NotRequired[MemoryId]
    rivals: NotRequired[Annotated[list[MemoryId], Field(max_length=100)]]


@_strict
class _Files(TypedDict):
    workspace: Path
    hashes: Annotated[dict[Path, Label | None], Field(max_length=200)]


@_strict
class _Space(TypedDict):
    name: Annotated[str, Field(min_length=1, max_length=1_000)]
    description: Annotated[str, Field(max_length=10_000)]
    active: bool


@_strict
class _Memory(TypedDict):
    content: Annotated[str, Field(min_length=1, max_length=65_536)]
    createdAt: Time
    category: Label
    importance: Annotated[int, Field(ge=0, le=10)]
    source: Label
    tags: NotRequired[Labels]
    entities: NotRequired[Labels]
    branches: NotRequired[Labels]
    expiresAt: NotRequired[Time]
    files: NotRequired[_Files]
    successor: NotRequired[MemoryId]
    rivals: NotRequired[Annotated[list[MemoryId], Field(max_length=100)]]


@_strict
class _Link(TypedDict):
    weight: Annotated[float, Field(ge=0, le=1)]
    details: Annotated[dict[Label, Annotated[str, Field(max_length=8_192)]], Field(max_length=20)]


@_strict
class _Entry(TypedDict):
    content: Annotated[str, Field(min_length=1, max_length=MAX_ENTRY_BYTES)]
    createdAt: Label
    updatedAt: Label
    importance: Importance
    branches: Labels
    pinned: bool
    importedFrom: NotRequired[Annotated[list[Path], Field(max_length=1_000)]]


@_strict
class _Document(TypedDict):
    title: Annotated[str, Field(min_length=1, max_length=MAX_TITLE)]
    description: Annotated[str, Field(max_length=MAX_DESCRIPTION)]
    body: Annotated[str, Field(min_length=1, max_length=MAX_BODY_BYTES)]
    createdAt: Label
    filename: Label
    sourcePaths: Annotated[list[Path], Field(max_length=200)]
    files: _Files | None
    summary: Annotated[str, Field(max_length=MAX_SUMMARY)] | None
    """None unless the document is archived."""
    indexedIn: Annotated[list[Annotated[str, Field(pattern=f"^{_SPACE}$")]], Field(max_length=50)]


@_strict
class _Version(TypedDict):
    value: dict[str, Any]
    follows: Annotated[list[Name], Field(max_length=1_000)]
    by: Annotated[str, Field(max_length=MAX_AUTHOR)]


@_strict
class _Line(TypedDict):
    key: Label
    erased: NotRequired[Literal[True]]
    versions: NotRequired[Annotated[list[_Version], Field(max_length=100)]]
    past: NotRequired[list[Name]]


_SHAPES = dict(zip(KINDS, (_Space, _Memory, _Link, _Entry, _Document), strict=True))


@cache
def _adapter(shape: type) -> TypeAdapter[Any]:
    return TypeAdapter(shape)


def kind_of(key: str) -> str:
    return key.partition("/")[0]


def text_of(value: Value) -> str:
    return str(value.get("content") or value.get("title") or value.get("name") or "")


def check(key: str, value: Value | None) -> None:
    """Raises a `ValueError` that names the fault and quotes no text."""
    kind = kind_of(key)
    if kind not in _KEYS or not _KEYS[kind].fullmatch(key):
        raise ValueError("its key is not valid")
    if value is None:
        return
    try:
        _adapter(_Tombstone if "gone" in value else _SHAPES[kind]).validate_python(value)
    except ValidationError as error:
        raise ValueError(_fault(error)) from None
    if "gone" in value:
        return
    if kind == "entry":
        target, content = key.split("/")[1], value["content"]
        name = entry_id("user" if target == "user" else "memory", content, value["createdAt"])
        if not key.endswith(name) or one_line(content) != content:
            raise ValueError("its text is not that of its key")
        if target == "user" and value["branches"]:
            raise ValueError("a user entry cannot have branches")
    if kind == "document" and not (trim(value["body"].replace("\0", "")) and trim(value["title"])):
        raise ValueError("it is blank")


def checked(line: bytes) -> PortableRecord:
    """Parses and validates a line of a remote's file. Raises as `check` does."""
    try:
        fields = _adapter(_Line).validate_json(line)
    except ValidationError as error:
        raise ValueError(_fault(error)) from None
    record = from_fields({"versions": [], "past": []} | fields)
    check(record.key, None)
    if not (record.heads or record.erased):
        raise ValueError("it has no version")
    if record.erased and kind_of(record.key) in ("space", "link"):
        raise ValueError("its kind cannot be erased")
    for version in record.heads.values():
        check(record.key, version.value)
    return record


def _fault(error: ValidationError) -> str:
    first = error.errors()[0]
    if first["type"] == "extra_forbidden":
        return "it has an unknown field"
    return f"its {first['loc'][0]} is not valid" if first["loc"] else "it is no record"
