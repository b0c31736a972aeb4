"""Moving in from other tools, and out to plain files."""

from typing import Annotated, Literal

from pydantic import Field

from mnemon_protocol.base import (
    MAX_PAGE,
    Id,
    Method,
    Model,
    Params,
    Tier,
    Written,
    everywhere_field,
    optional,
)
from mnemon_protocol.projects import ProjectName

MAX_FILE_BYTES = 512 * 1024 * 1024

FilePath = Annotated[
    str,
    Field(pattern=r"^[^\x00]+$", max_length=4_096, description="Absolute, or in the workspace."),
]
FileFormat = Literal["jsonl", "csv", "markdown"]
DateOrder = Literal["dmy", "mdy", "ymd"]
MarkdownTier = Literal["runtime", "documents"]


class ImportFileParams(Params):
    path: FilePath
    format: FileFormat | None = optional("By default its suffix tells. `jsonl` reads JSON too.")
    space_id: Id | None = optional("The space that takes every memory.")
    to: MarkdownTier | None = optional("Where Markdown goes. By default its name tells.")
    date_order: DateOrder | None = optional("How to read a date such as 03/04/2026.")
    columns: dict[str, str] | None = optional(
        "For each of our fields, such as `content`, the column or key that holds it.", max_length=50
    )
    everywhere: bool | None = everywhere_field()


class Counts(Model):
    memories: int = 0
    links: int = 0
    documents: int = 0
    entries: int = 0
    spaces: int = 0


class Skipped(Model):
    where: str = Field(description="A line, an item or a file.")
    kind: str
    message: str


class ImportReport(Written):
    added: Counts
    existing: Counts = Field(description="What was there already.")
    revised: int = Field(description="Documents that took the newer text of their note.")
    retired: int = Field(description="Entries whose rule has left its instruction file.")
    skipped: list[Skipped] = Field(description=f"The first {MAX_PAGE:,}.")
    skipped_total: int


PREVIEW = Method(
    "transfer.preview",
    ImportFileParams,
    ImportReport,
    "Tell what importing a file or folder would do.",
    slow=True,
)
IMPORT = Method(
    "transfer.import",
    ImportFileParams,
    ImportReport,
    "Import a file or folder from another tool, as one operation.",
    writes=True,
    slow=True,
    unscreened=frozenset({"path"}),
)


class ExportFileParams(Params):
    path: FilePath
    format: FileFormat | None = optional(
        "By default its suffix tells. With none, or a final slash, it is a Markdown folder."
    )
    tiers: list[Tier] | None = optional("All three by default.", min_length=1, max_length=3)
    space_ids: list[Id] | None = optional("All spaces by default.", max_length=MAX_PAGE)
    project: ProjectName | None = optional("Or `personal`. By default, the workspace's two layers.")
    overwrite: bool = Field(default=False, description="Replace a file. A folder never is.")


class ExportReport(Written):
    path: str
    exported: Counts


EXPORT = Method(
    "transfer.export",
    ExportFileParams,
    ExportReport,
    "Write what is current to JSONL, CSV or a folder of Markdown.",
    slow=True,
)
