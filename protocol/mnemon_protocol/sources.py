"""A plugin's Source, used by a person and not by a model."""

from pydantic import Field, JsonValue

from mnemon_protocol.base import Id, Method, Model, Params, Problem, Query, Written, optional
from mnemon_protocol.views import Called, Item, ToolDefinition


class SourceParams(Params):
    id: Id = Field(description="A Source that a plugin offers.")


class SourceTool(ToolDefinition):
    writes: bool
    overwrites: bool = Field(description="It may replace or remove a record.")
    withheld: str | None = optional("Why it cannot be run now.")


class SourceDescription(Model):
    id: str
    enabled: bool
    unavailable: str | None = optional("Why it has nothing to offer now.")
    in_view: bool = Field(description="The Strategy gives it to agents.")
    entries: list[Item] = Field(description="What it offers for the Wake.")
    tools: list[SourceTool]
    page_settings: list[str] = Field(description="The keys of its config that a page may set.")


GET = Method(
    "sources.get", SourceParams, SourceDescription, "A plugin Source's state, entries and tools."
)


class RunToolParams(SourceParams):
    tool: Id = Field(description="A name from its `tools`.")
    input: dict[str, JsonValue] = Field(default_factory=dict)


READ = Method(
    "sources.read", RunToolParams, Called, "Run a plugin's tool that reads, in no turn.", slow=True
)


class SearchSourcesParams(Params):
    query: Query


class SourceHit(Item):
    source: str


class SourceHits(Model):
    results: list[SourceHit]
    problems: list[Problem]


SEARCH = Method(
    "sources.search",
    SearchSourcesParams,
    SourceHits,
    "Run each plugin's tool that searches by a `query` alone, in no turn.",
    slow=True,
)


class ToolWritten(Written):
    called: Called


WRITE = Method(
    "sources.write",
    RunToolParams,
    ToolWritten,
    "Run a plugin's tool that writes, in no turn.",
    writes=True,
    slow=True,
    unscreened=frozenset({"input"}),  # it is screened as the tool declares
)
