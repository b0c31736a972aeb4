"""The git history of the open branch."""

from typing import Annotated

from pydantic import Field

from mnemon_protocol.base import Method, Model, Params, Query, at_most


class Commit(Model):
    id: str = Field(description="Its hash.")
    at: str = Field(description="The author's date.")
    author: str
    message: str = Field(description="Without trailers such as `Signed-off-by`, or secrets.")
    paths: list[str] = Field(description="The first 50 that it changed.")


class CommitHit(Commit):
    score: float = Field(description="From 0 to 1.")
    follows: str | None = Field(description="An earlier commit on this subject, which it changed.")


class CommitHits(Model):
    results: list[CommitHit]


class SearchCommitsParams(Params):
    query: Query
    limit: Annotated[int, Field(ge=1), at_most(50)] = 5


SEARCH = Method("commits.search", SearchCommitsParams, CommitHits, "Find commits.", slow=True)


class CommitEvidenceParams(Params):
    prompt: str


EVIDENCE = Method(
    "commits.evidence",
    CommitEvidenceParams,
    CommitHits,
    "What a View brings of the history for a prompt. Often nothing.",
)


class GetCommitParams(Params):
    id: str = Field(pattern="^[0-9a-fA-F]{4,64}$", description="A hash, or the start of one.")


GET = Method("commits.get", GetCommitParams, Commit, "Read a commit of the open branch.")
