"""What a Pack holds, in either container: a manifest, checksums, and files laid out as a root."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from typing import Literal, Self

from pydantic import Field, model_validator

from mnemon_protocol.base import Model
from mnemon_protocol.errors import InvalidPack
from mnemon_protocol.packs import Component, ComponentSummary, PackFormat
from mnemon_server.packs.staging import PAYLOAD
from mnemon_server.sources.documents.packing import FILENAME
from mnemon_server.storage.root import SPACE_ID

MANIFEST = "manifest.json"
CHECKSUMS = "checksums.json"
LISTING = "projects.json"
"""Lists the projects of a Pack with several roots. Each is laid out as a Pack in its own folder."""
PERSONAL_FOLDER = "personal/"
COMPONENTS: tuple[Component, ...] = ("runtime", "documents", "memory-spaces")

_STATE = "state/mnemon-server"
_SHARED: dict[Component, str] = {
    "runtime": r"runtime/(memories\.json|USER\.md|MEMORY\.md)",
    "documents": rf"documents/(index\.json|(active|archived)/{FILENAME})",
    "memory-spaces": rf"data/(\.dsh-memory-bodies\.json|{SPACE_ID.pattern}/mnemon\.db)",
}
# dsh-mnemon refuses a Pack with any of these.
_OURS: dict[Component, str] = {
    "runtime": rf"runtime/archived/memories\.jsonl|{_STATE}/runtime-(user|memory)\.db",
    "documents": rf"{_STATE}/documents\.db",
    "memory-spaces": "active",
}
_LONGEST_NAME = 250
_ROOT_FOLDER = re.compile(r"personal/|projects/[0-9a-f]{64}(-[0-9]{1,6})?/")


def project_folder(key: str) -> str:
    return f"projects/{key}/"


def folder_of(name: str) -> str:
    """The folder of the root that a member belongs to. Empty in a Pack of a single root."""
    return found[0] if (found := _ROOT_FOLDER.match(name)) else ""


def component_of(name: str, container: PackFormat) -> Component | None:
    """Returns None for any name outside the layout, so no path can escape the payload."""
    for table in (_SHARED, _OURS) if container == "zstd" else (_SHARED,):
        for component, pattern in table.items():
            if len(name) <= _LONGEST_NAME and re.fullmatch(f"{PAYLOAD}/({pattern})", name):
                return component
    return None


def summarise(sizes: Mapping[str, int], items: Mapping[Component, int]) -> list[ComponentSummary]:
    held: dict[Component | None, list[int]] = defaultdict(list)
    for name, size in sizes.items():
        held[component_of(name, "zstd")].append(size)
    return [
        ComponentSummary(component=key, files=len(held[key]), bytes=sum(held[key]), items=count)
        for key, count in items.items()
    ]


def summed(summaries: Iterable[ComponentSummary]) -> list[ComponentSummary]:
    """Adds up the summaries of several roots, by component."""
    totals: dict[Component, Counter[str]] = defaultdict(Counter)
    for each in summaries:
        totals[each.component].update(files=each.files, bytes=each.bytes, items=each.items)
    return [ComponentSummary(component=key, **counts) for key, counts in totals.items()]


def invalid(cause: str) -> InvalidPack:
    return InvalidPack(f"The Pack is refused, and nothing was changed: {cause}.")


class PackOrigin(Model):
    plugin: Literal["dsh-mnemon"] = Field(description="It reads no Pack that names another.")
    plugin_version: str


class Manifest(Model):
    format: Literal["mnemonpack"]
    version: Literal[1]
    scope: str
    exported_at: str
    source: PackOrigin
    components: list[Component] = Field(min_length=1, max_length=3)
    summary: list[ComponentSummary] = Field(max_length=3)

    @model_validator(mode="after")
    def _scope_agrees(self) -> Self:
        if self.scope != scope_of(self.components):
            raise ValueError("scope and components differ")
        return self


def scope_of(components: list[Component]) -> str:
    return "full" if tuple(components) == COMPONENTS else "+".join(components)


class Checksums(Model):
    algorithm: Literal["sha256"]
    files: dict[str, str]
