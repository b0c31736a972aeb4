"""Packs: a root in one file, to back it up or to move it."""

from typing import Annotated, Literal

from pydantic import Field

from mnemon_protocol.base import MAX_PAGE, Method, Model, Params, Problem, Written, optional
from mnemon_protocol.projects import ProjectName

Component = Literal["runtime", "documents", "memory-spaces"]
PackFormat = Literal["zstd", "zip"]
ImportMode = Literal["merge", "replace"]


class PackParams(Params):
    path: str = Field(
        min_length=1,
        max_length=4_096,
        pattern=r"^[^\x00]*$",
        description="Absolute, or relative to the workspace.",
    )
    components: Annotated[list[Component], Field(min_length=1, max_length=3)] | None = optional(
        "All by default."
    )
    project: ProjectName | None = optional(
        "Only this project, or `personal`. It also takes a Pack that has a single root."
    )
    passphrase: Annotated[str, Field(min_length=1, max_length=1_024)] | None = optional(
        "For age encryption of a `zstd` Pack.", repr=False
    )


class ExportPackParams(PackParams):
    format: PackFormat | None = optional(
        "`zip` is what dsh-mnemon reads. By default `zstd`, unless the path ends in `.zip`."
    )
    overwrite: bool = False


class ComponentSummary(Model):
    component: Component
    files: int
    bytes: int = Field(description="Before compression.")
    items: int = Field(description="Entries, documents or spaces.")


class ExportedPack(Model):
    path: str
    format: PackFormat
    summary: list[ComponentSummary]
    projects: list[str] | None = optional("The projects that it holds, and `personal`.")
    problems: list[Problem] = Field(description="What the Pack lacks, and why.")


EXPORT = Method(
    "pack.export",
    ExportPackParams,
    ExportedPack,
    "Save all memory as one file, or as a dated file in a folder, while others keep writing.",
    slow=True,
)


class ImportPackParams(PackParams):
    mode: ImportMode = Field(
        default="merge", description="`replace` also removes what the Pack lacks, after a backup."
    )
    max_bytes: Annotated[int, Field(ge=1)] | None = optional(
        "How far the Pack may expand. By default 200 times its size, and at least 256 MiB."
    )


class RecordCounts(Model):
    entries: int = 0
    documents: int = 0
    spaces: int = 0
    memories: int = 0
    links: int = 0


class PackImport(Written):
    path: str
    format: PackFormat
    mode: ImportMode
    exported_at: str
    summary: list[ComponentSummary]
    added: RecordCounts
    skipped: RecordCounts = Field(description="Already here, or deleted or corrected here.")
    copied: RecordCounts = Field(description="Changed on both sides, so both versions are kept.")
    updated: RecordCounts = Field(description="Given the Pack's version. History keeps ours.")
    removed: RecordCounts = Field(description="Only by `replace`.")
    archived: list[str] = Field(
        description=f"Up to {MAX_PAGE:,} of the entries that moved out of a full Runtime memory."
    )
    projects: list[str] | None = optional("The projects that take it, and `personal`.")
    backup: str | None = optional("The Pack of what `replace` replaced.")


PREVIEW = Method(
    "pack.preview",
    ImportPackParams,
    PackImport,
    "Check a Pack, and tell what importing it would do. Changes nothing.",
    slow=True,
)
IMPORT = Method(
    "pack.import",
    ImportPackParams,
    PackImport,
    "Bring in a Pack, whole or not at all. `history.undo` takes it back.",
    writes=True,
    slow=True,
    unscreened=frozenset({"path", "passphrase", "project"}),
)
