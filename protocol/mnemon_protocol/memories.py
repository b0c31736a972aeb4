"""Long-term memories: writing, recalling and linking them."""

from typing import Annotated, Literal, Protocol

from pydantic import Field

from mnemon_protocol.base import (
    MAX_PAGE,
    Id,
    LayerName,
    Method,
    Model,
    NotBlank,
    PageParams,
    Params,
    Problem,
    Query,
    SourcePaths,
    Time,
    Written,
    at_most,
    everywhere_field,
    layer_field,
    layer_filter,
    optional,
)
from mnemon_protocol.settings import RecallPolicy

REQUESTED_TAG = "user-request"
"""Marks a memory that the user asked for in a prompt, with "Remember: …"."""
MAX_CONTENT = 8_192
MAX_LABEL = 200
MAX_TAGS = 20
MAX_IMPORT_ITEMS = 10_000
MAX_RECALL_RESULTS = 100

Category = Literal["preference", "decision", "fact", "insight", "context", "general"]
EdgeType = Literal["temporal", "semantic", "causal", "entity"]
State = Literal["current", "forgotten", "superseded", "pruned", "undone", "erased"]
Content = Annotated[str, Field(max_length=MAX_CONTENT), NotBlank]
Label = Annotated[str, Field(max_length=MAX_LABEL), NotBlank]


class Memory(Model):
    id: str
    space_id: str
    content: str
    category: str
    importance: int
    tags: list[str]
    entities: list[str]
    source: str
    created_at: str
    branches: list[str] | None = optional("Offered only on these git branches.")
    source_paths: list[str] | None = optional()
    stale: bool | None = optional("A file in `sourcePaths` changed since this was confirmed.")
    expires_at: str | None = optional()
    state: State | None = optional("How it was retired; `pruned` is by the Go `mnemon`.")
    superseded_by: str | None = optional("The memory that corrected it.")
    layer: LayerName | None = layer_field()
    project: str | None = optional("In a search of all projects, the name of its project.")


class RememberParams(Params):
    content: Content
    space_id: Id | None = optional()
    category: Category = "general"
    importance: int = Field(default=3, ge=1, le=5)
    tags: list[Label] = Field(default_factory=list, max_length=MAX_TAGS)
    entities: list[Label] = Field(default_factory=list, max_length=50)
    source: Label = "user"
    created_at: Time | None = optional()
    supersedes: Id | None = optional("The memory that this one corrects and retires.")
    source_paths: SourcePaths | None = optional()
    expires_at: Time | None = optional("From then on it is hidden, not deleted.")
    branches: list[Label] | None = optional("Offer it only on these git branches.", max_length=16)
    everywhere: bool | None = everywhere_field()


class Stored(Model):
    id: str
    space_id: str
    action: Literal["stored", "skipped", "queued"] = Field(
        description="`skipped`: the identical text already exists, under this id."
    )
    layer: LayerName | None = layer_field()


class RememberResult(Written, Stored):
    conflicts: list[Memory] = Field(description="What it may contradict. Nothing was done to them.")


REMEMBER = Method("remember", RememberParams, RememberResult, "Store one memory.", writes=True)


class Labelled(Protocol):
    """What a filter looks at, in a `Memory` or in a Provider's record."""

    @property
    def category(self) -> str: ...
    @property
    def source(self) -> str: ...
    @property
    def tags(self) -> list[str]: ...
    @property
    def entities(self) -> list[str]: ...
    @property
    def created_at(self) -> str: ...


class MemoryFilter(Params):
    category: Category | None = optional()
    tags: list[Label] | None = optional("Must carry all of these.", max_length=20)
    entity: Label | None = optional()
    source: Label | None = optional()
    since: Time | None = optional("Created at or after this.")
    until: Time | None = optional("Created before this.")

    @property
    def narrows(self) -> bool:
        return any((self.category, self.tags, self.entity, self.source, self.since, self.until))

    def admits(self, memory: Labelled) -> bool:
        return (
            self.category in (None, memory.category)
            and self.source in (None, memory.source)
            and all(tag in memory.tags for tag in self.tags or ())
            and (self.entity is None or self.entity in memory.entities)
            and (self.since is None or memory.created_at >= self.since)
            and (self.until is None or memory.created_at < self.until)
        )


class RecallParams(MemoryFilter):
    query: Query
    space_ids: list[Id] | None = optional("All active spaces by default.", max_length=MAX_PAGE)
    limit: Annotated[int, Field(ge=1), at_most(MAX_RECALL_RESULTS)] | None = optional(
        "The setting `defaultRecallLimit` (10) by default."
    )
    mode: Literal["smart", "keyword", "basic"] = Field(
        default="smart", description="Meaning and words, words alone, or a plain substring."
    )
    policy: RecallPolicy | None = optional("The setting `recallQuality.policy` by default.")
    explain: bool = False
    all_projects: bool | None = optional("Search every project, not only this one.")
    layer: LayerName | None = layer_filter()


class Recalled(Memory):
    score: float = Field(description="From 0 to 1, comparable across spaces.")
    relevance: Literal["high", "medium", "low", "unknown"]
    explain: dict[str, float] | None = optional("Each signal's share of the ranking.")
    older_than: str | None = optional("The id of a newer memory that may have replaced this one.")


class RecallResult(Model):
    results: list[Recalled]
    problems: list[Problem]


RECALL = Method("recall", RecallParams, RecallResult, "Find the memories that answer a query.")


class MemoryParams(Params):
    id: Id
    space_id: Id | None = optional()


class ForgetParams(MemoryParams):
    erase: bool = Field(
        default=False,
        description="Remove its text and its earlier versions everywhere, beyond undo.",
    )


class ForgetResult(Written):
    id: str
    space_id: str
    action: Literal["forgotten", "erased"]
    layer: LayerName | None = layer_field()


FORGET = Method(
    "forget",
    ForgetParams,
    ForgetResult,
    "Retire a memory, or erase it.",
    writes=True,
    erases=lambda params: params.erase,
)


class RelatedParams(MemoryParams):
    depth: int = Field(default=2, ge=1, le=5)
    edge: EdgeType | None = optional("Follow only links of this type.")
    limit: Annotated[int, Field(ge=1), at_most(MAX_PAGE)] = 50


class Related(Memory):
    depth: int
    via: str = Field(description="The type of the link that led here.")


class RelatedResult(Model):
    results: list[Related]


RELATED = Method("related", RelatedParams, RelatedResult, "Follow a memory's links, nearest first.")


class LinkParams(Params):
    source_id: Id
    target_id: Id
    space_id: Id | None = optional()
    type: EdgeType = "semantic"
    weight: float = Field(default=0.5, ge=0, le=1)
    reason: str | None = optional(max_length=1_000)


class LinkResult(Written):
    source_id: str
    target_id: str
    type: EdgeType
    layer: LayerName | None = layer_field()


LINK = Method("link", LinkParams, LinkResult, "Link two memories of one space.", writes=True)


class ImportParams(Params):
    items: list[RememberParams] = Field(max_length=MAX_IMPORT_ITEMS)
    space_id: Id | None = optional("For the items that name no space.")
    everywhere: bool | None = everywhere_field()


class ImportResult(Written):
    results: list[Stored]


IMPORT = Method(
    "memories.import",
    ImportParams,
    ImportResult,
    "Store many memories at once.",
    writes=True,
    slow=True,
)


class ImportLinksParams(Params):
    items: list[LinkParams] = Field(max_length=MAX_IMPORT_ITEMS)
    space_id: Id


IMPORT_LINKS = Method(
    "memories.importLinks",
    ImportLinksParams,
    Written,
    "Make many links in one space, all or none.",
    writes=True,
    slow=True,
)


class ListMemoriesParams(MemoryFilter, PageParams):
    space_id: Id | None = optional("All active spaces by default.")
    state: Literal["current", "expired", "retired", "pruned"] = Field(
        default="current", description="`retired` covers forgotten, superseded, pruned and undone."
    )
    source_path: str | None = optional(
        "Only those that rest on this file of this workspace.", min_length=1, max_length=4_096
    )
    containing: str | None = optional(
        "Only texts with all these words, in any case. It reads every memory in that state.",
        max_length=8_192,
    )
    layer: LayerName | None = layer_filter()


class MemoryPage(Model):
    items: list[Memory]
    total: int
    next_cursor: str | None
    problems: list[Problem]


LIST = Method("memories.list", ListMemoriesParams, MemoryPage, "Browse memories, newest first.")
GET = Method("memories.get", MemoryParams, Memory, "Read one current memory.")


class Versions(Model):
    items: list[Memory] = Field(description="The latest version first.")


VERSIONS = Method(
    "memories.versions",
    MemoryParams,
    Versions,
    "Read a memory, retired or not, with what it corrected and what corrected it.",
)


class SavedMemory(Written, Memory):
    pass


CONFIRM = Method(
    "memories.confirm",
    MemoryParams,
    SavedMemory,
    "Vouch that a memory still holds, which clears its stale mark and a past expiry.",
    writes=True,
)


class KeepBothParams(MemoryParams):
    other_id: Id = Field(description="In any space of the same layer.")


KEEP_BOTH = Method(
    "memories.keepBoth",
    KeepBothParams,
    Written,
    "Say that two memories both hold. Review no longer pairs them, nor recall calls one older.",
    writes=True,
)


class RestoreParams(Params):
    ids: list[Id] = Field(min_length=1, max_length=MAX_PAGE)
    space_id: Id | None = optional()


class RestoreResult(Written):
    results: list[Stored]


RESTORE = Method(
    "memories.restore",
    RestoreParams,
    RestoreResult,
    "Make retired memories current again. A superseded one replaces its latest version.",
    writes=True,
)


class ReviewParams(PageParams):
    ids: list[Id] | None = optional(
        "Examine these, and no page. A pair is found through its newer memory.",
        min_length=1,
        max_length=MAX_PAGE,
    )
    space_id: Id | None = optional("All active spaces by default.")
    layer: LayerName | None = layer_filter()


class Finding(Model):
    kind: Literal["duplicate", "conflict", "stale", "expired", "pruned"]
    reason: str
    memories: list[Memory] = Field(description="One memory, or a pair with the newer first.")
    changed_paths: list[str] | None = optional("The files that make it stale.")


class Review(Model):
    items: list[Finding]
    examined: int = Field(description="How many memories this page covers; at most `limit`.")
    total: int = Field(description="How many memories all pages cover.")
    next_cursor: str | None
    problems: list[Problem]


REVIEW = Method(
    "memories.review",
    ReviewParams,
    Review,
    "List likely duplicates, conflicts, and stale, expired or pruned memories. Changes nothing.",
    slow=True,
)


class EntitiesParams(Params):
    space_id: Id | None = optional("All active spaces by default.")
    limit: Annotated[int, Field(ge=1), at_most(MAX_PAGE)] = 50
    layer: LayerName | None = layer_filter()


class EntityCount(Model):
    entity: str
    count: int


class Entities(Model):
    items: list[EntityCount]
    total: int
    problems: list[Problem]


ENTITIES = Method(
    "memories.entities", EntitiesParams, Entities, "Count entities, most named first.", slow=True
)


class Link(Model):
    source_id: str
    target_id: str
    space_id: str
    type: str
    weight: float
    reason: str | None = optional()


class GraphParams(MemoryFilter):
    space_id: Id | None = optional("All active spaces by default.")
    limit: Annotated[int, Field(ge=1), at_most(MAX_PAGE)] = 200
    edge: EdgeType | None = optional("Only links of this type.")
    layer: LayerName | None = layer_filter()


class Graph(Model):
    nodes: list[Memory] = Field(description="The newest memories that match.")
    edges: list[Link] = Field(description="The links among them, one for each pair and type.")
    total: int = Field(description="How many memories match.")
    problems: list[Problem]


GRAPH = Method("memories.graph", GraphParams, Graph, "Memories with the links among them.")
