"""Past conversations with agents, and reading them and the git history from disk."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from mnemon_protocol.base import (
    Id,
    Method,
    Model,
    PageParams,
    Params,
    Query,
    Time,
    Written,
    at_most,
    optional,
)
from mnemon_protocol.memories import Content, RememberResult

MAX_TEXT = 32_000
MAX_FILES = 200

Name = Annotated[str, Field(min_length=1, max_length=200)]
Limit = Annotated[int, Field(ge=1), at_most(50)]


class Exchange(Model):
    """A prompt and the agent's final answer."""

    id: str = Field(description="The session's id, `#` and a number.")
    at: str
    prompt: str
    answer: str
    files: list[str] = Field(description="Those that the agent edited, relative to the project.")
    branch: str | None = optional()


class Session(Model):
    id: str = Field(description="As its host names it.")
    host: str
    title: str = Field(description="The start of its first prompt.")
    started_at: str
    ended_at: str = Field(description="When its last prompt was sent.")
    branch: str | None = optional("Of its last exchange.")
    exchange_count: int


class RecordParams(Params):
    session_id: Name
    turn_id: Name | None = optional("Calls with the same one add to the same exchange.")
    prompt: str | None = optional("Without it, the rest is added to the latest exchange.")
    answer: str | None = optional()
    files: list[Id] = Field(default_factory=list, description="Edited.", max_length=1_000)
    host: Name | None = optional("The client's name by default.")
    branch: Name | None = optional("The open branch by default.")
    at: Time | None = optional()


class Recorded(Written):
    id: str | None = Field(description="The exchange. Null if nothing was kept.")
    remembered: list[RememberResult] = Field(description='One for each "Remember: …".')
    receipt: str | None = optional("What to tell the model about them.")


RECORD = Method(
    "sessions.record",
    RecordParams,
    Recorded,
    "Keep an exchange, or a part of one. Secrets are redacted. Safe to repeat.",
    writes=True,
    unscreened=frozenset({"prompt", "answer", "files", "branch"}),
)


class Period(Params):
    since: Time | None = optional("Active at or after this.")
    until: Time | None = optional("Active before this.")


class ListSessionsParams(Period, PageParams):
    host: Name | None = optional()


class SessionPage(Model):
    items: list[Session]
    total: int
    next_cursor: str | None


LIST = Method("sessions.list", ListSessionsParams, SessionPage, "List sessions, latest first.")


class SearchSessionsParams(Period):
    query: Query
    limit: Limit = 5
    excerpt_characters: int = Field(default=1_500, ge=200, le=20_000)


class SessionHit(Session):
    excerpt: str = Field(description="What matched, and how the conversation ended.")
    score: float = Field(description="From 0 to 1.")
    exchange_id: str = Field(description="The exchange that matched best.")
    follows: str | None = optional("An earlier session on this subject, which it may overrule.")


class SessionHits(Model):
    results: list[SessionHit]


SEARCH = Method("sessions.search", SearchSessionsParams, SessionHits, "Find past sessions.")


class EvidenceParams(Params):
    prompt: str = Field(description="Empty for the handoff: where the last session stopped.")
    session_id: Id | None = optional("The asking session, whose own text is left out.")


EVIDENCE = Method(
    "sessions.evidence",
    EvidenceParams,
    SessionHits,
    "What a View brings of past sessions for a prompt. Often nothing.",
)


class GetSessionParams(Params):
    id: Id = Field(description="A session, or the exchange to start at.")
    limit: Annotated[int, Field(ge=1), at_most(1_000)] = 200


class SessionText(Session):
    exchanges: list[Exchange]
    next_id: str | None = Field(description="The exchange that follows these.")


GET = Method("sessions.get", GetSessionParams, SessionText, "Read a session.")


class SessionsState(Model):
    has_sessions: bool
    captures: bool = Field(description="False if new exchanges are not kept here.")
    reads_transcripts_of: list[str]
    retention_days: int


STATE = Method("sessions.state", Params, SessionsState, "What is kept in this workspace.")


class KeepParams(Params):
    id: Id = Field(description="An exchange.")
    content: Content | None = optional("The fact in other words. The exchange's text by default.")


KEEP = Method("sessions.keep", KeepParams, RememberResult, "Save as a memory.", writes=True)


class EraseSessionsParams(Params):
    ids: list[Id] = Field(default=[], description="Sessions or exchanges.", max_length=1_000)
    all: bool = Field(default=False, description="Every session of this project.")

    @model_validator(mode="after")
    def _names_something(self) -> Self:
        if bool(self.ids) == self.all:
            raise ValueError("give either ids or all")
        return self


class ErasedSessions(Written):
    exchanges: int


ERASE = Method(
    "sessions.erase",
    EraseSessionsParams,
    ErasedSessions,
    "Erase sessions or exchanges, beyond undo. They are not read in again.",
    writes=True,
    slow=True,
)


class LearnParams(Params):
    embed: bool = Field(default=True, description="False returns once keywords find everything.")


class Learned(Written):
    commits: int = Field(description="Those that were new. The same goes for the other counts.")
    exchanges: int
    notes: int = Field(description="Memories made from Claude Code's memory folder.")
    skipped_lines: int = Field(description="Of transcripts, which were not understood.")
    embedded: int = Field(description="Passages.")


LEARN = Method(
    "learn",
    LearnParams,
    Learned,
    "Read this project's commits and its hosts' transcripts, and go on following them.",
    writes=True,
    slow=True,
)
