"""Projects: which folders share a memory, and moving records between them."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from mnemon_protocol.base import (
    MAX_PAGE,
    Empty,
    Id,
    LayerName,
    Method,
    Model,
    Params,
    Problem,
    Tier,
    Written,
    optional,
)
from mnemon_protocol.memories import MAX_IMPORT_ITEMS, MemoryFilter

PERSONAL = "personal"

ProjectName = Annotated[
    str,
    Field(pattern=r"^[^\x00]+$", max_length=4_096, description="Its name, id or folder."),
]
FolderPath = Annotated[str, Field(pattern=r"^[^\x00]+$", max_length=4_096)]


class ProjectFolder(Model):
    path: str
    exists: bool


class ProjectInfo(Model):
    id: str
    name: str
    root: str
    folders: list[ProjectFolder] = Field(description="None, if only its root was found.")
    remotes: list[str]
    current: bool = Field(description="The workspace belongs to it.")
    deleted: bool | None = optional("No folder uses it. Linking one brings it back.")


class ProjectList(Model):
    items: list[ProjectInfo]
    excluded: list[str] = Field(description="The folders that are excluded from memory.")
    problems: list[Problem]


LIST = Method("projects.list", Params, ProjectList, "List the projects, by name.")


class FolderParams(Params):
    path: FolderPath | None = optional("The workspace by default.")


class LinkFolderParams(FolderParams):
    project: ProjectName


class LinkedFolder(Model):
    project: ProjectInfo
    left: ProjectInfo | None = optional("The project that it belonged to, which keeps its records.")


LINK = Method(
    "projects.link",
    LinkFolderParams,
    LinkedFolder,
    "Give a folder the memory of a project.",
    writes=True,
    unscreened=frozenset({"path", "project"}),
)
EXCLUDE = Method(
    "projects.exclude",
    FolderParams,
    ProjectFolder,
    "Neither read nor write memory in a folder, or below it. What is stored is kept.",
    writes=True,
    unscreened=frozenset({"path"}),
)
INCLUDE = Method(
    "projects.include",
    FolderParams,
    ProjectFolder,
    "End a folder's exclusion.",
    writes=True,
    unscreened=frozenset({"path"}),
)


class DeleteProjectParams(Params):
    project: ProjectName
    erase: bool = Field(default=False, description="Remove its root from the disk, for good.")


DELETE = Method(
    "projects.delete",
    DeleteProjectParams,
    ProjectInfo,
    "Delete a project. Its root is kept, and `projects.link` brings it back.",
    writes=True,
    slow=True,
    unscreened=frozenset({"project"}),
)


class MoveParams(MemoryFilter):
    """A filter that only memories can meet leaves entries and documents where they are."""

    to: ProjectName | None = optional("A project, or `personal`. The workspace's by default.")
    to_space_id: Id | None = optional("The space that takes the memories.")
    origin: ProjectName | None = optional("A project, or `personal`. By default, both layers.")
    ids: list[Id] | None = optional("Of any tier.", min_length=1, max_length=MAX_IMPORT_ITEMS)
    tiers: list[Tier] | None = optional(min_length=1, max_length=3)
    space_id: Id | None = optional("Only the memories of this space.")
    containing: str | None = optional(
        "Only texts with this, in any case.", min_length=1, max_length=1_000
    )
    suggested: bool = Field(default=False, description="Only what cites the files of `to`.")
    all: bool = Field(default=False, description="With nothing else to choose by, move all.")
    dry_run: bool = False

    @model_validator(mode="after")
    def _chooses(self) -> Self:
        filters = self.ids, self.tiers, self.space_id, self.containing, self.suggested, self.all
        if not (self.narrows or any(filters)):
            raise ValueError("choose records by ids or by a filter, or ask for all")
        return self


class MovedRecord(Model):
    tier: Tier
    id: str
    summary: str
    layer: LayerName | None = optional("Where it was.")


class Moved(Written):
    to: str
    entries: int
    documents: int
    memories: int
    records: list[MovedRecord] = Field(description=f"The first {MAX_PAGE:,}.")


MOVE = Method(
    "projects.move",
    MoveParams,
    Moved,
    "Move records to another layer, project or space, as one operation.",
    writes=True,
    slow=True,
    unscreened=frozenset({"to", "origin", "containing"}),
)


class Unsorted(Model):
    """What the global root held before there were projects. Every project still sees it."""

    entries: int
    documents: int
    memories: int
    message: str


class Suggestion(Model):
    folder: str = Field(description="The project whose files they cite.")
    project_id: str | None = optional("Of that folder, if it is the workspace's or is listed.")
    documents: int
    memories: int


class Suggestions(Model):
    items: list[Suggestion]


SUGGEST = Method(
    "projects.suggest",
    Params,
    Suggestions,
    "Count the personal records that cite the files of each project.",
    slow=True,
)
KEEP = Method(
    "projects.keep",
    Params,
    Empty,
    "Say that what is left in the personal layer belongs there, so `status` stops naming it.",
    writes=True,
)
