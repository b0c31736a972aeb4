"""One search over every tier."""

from typing import Annotated

from pydantic import Field

from mnemon_protocol.base import (
    LayerName,
    Method,
    Model,
    Params,
    Problem,
    Query,
    at_most,
    layer_field,
    layer_filter,
    optional,
)


class SearchParams(Params):
    query: Query
    limit: Annotated[int, Field(ge=1), at_most(50)] = 10
    layer: LayerName | None = layer_filter()
    all_projects: bool = Field(default=False, description="Search every project, not only this.")


class SearchHit(Model):
    kind: str = Field(description="`entry`, `memory`, `document`, `session` or `commit`.")
    id: str
    text: str = Field(description="Of a document, the best passage.")
    at: str = Field(description="When it was written or last changed.")
    score: float = Field(description="From 0 to 1, on the scale of recall.")
    title: str | None = optional()
    space_id: str | None = optional()
    stale: bool | None = optional()
    older_than: str | None = optional("The id of a newer memory that may have replaced this one.")
    layer: LayerName | None = layer_field()
    project: str | None = optional("With `allProjects`, the name of its project.")
    project_id: str | None = optional("And its id.")


class SearchHits(Model):
    results: list[SearchHit]
    problems: list[Problem]


SEARCH = Method(
    "search",
    SearchParams,
    SearchHits,
    "Search entries, memories, documents, and this project's sessions and commits, best first.",
    slow=True,
)
