"""Views: what one turn of an agent sees of memory, and what it may do to it."""

from typing import Annotated, Any, Literal

from pydantic import Field, JsonValue

from mnemon_protocol.base import Empty, Id, Method, Model, Params, Problem, optional

ToolNames = Annotated[list[Id], Field(max_length=1_000)]
Completion = Literal["committed", "accepted", "candidate", "partial", "unknown", "failed"]


class Budget(Params):
    max_projection_characters: int = Field(
        default=65_536, ge=0, le=10_000_000, description="Of the whole Wake, in UTF-16 units."
    )
    max_projection_tokens: int | None = optional("Of the whole Wake, estimated high.", ge=0)
    max_routes: int = Field(default=16, ge=0, le=10_000, description="Tools that read.")
    max_actions: int = Field(default=16, ge=0, le=10_000, description="Tools that write.")
    max_evidence_results: int = Field(default=16, ge=1, le=10_000, description="For each call.")
    max_evidence_characters: int = Field(
        default=16_384, ge=1, le=10_000_000, description="For each call."
    )


class TurnParams(Params):
    session_id: Id
    turn_id: Id


class CompileParams(TurnParams):
    prompt: str | None = optional("What the user said. Relevant evidence joins the Wake.")
    files: list[Id] = Field(
        default_factory=list,
        description="Just read or edited. The memories that cite them join the Wake.",
        max_length=1_000,
    )
    handoff: bool | None = optional(
        "Tell a new session where the last one stopped. By default, if it begins with no prompt."
    )
    budget: Budget | None = optional()
    wake: Literal["current", "changes", "full"] = Field(
        default="current",
        description="`changes`: only what differs from this session's last Wake. "
        "`full`: as if the session had been sent nothing, for use after compacting its context.",
    )
    persist_session: bool = Field(
        default=False,
        description="Keep what the session was sent in the root, for a process for each turn.",
    )
    tools: ToolNames | None = optional("Offer at most these tools.")
    metered: bool = Field(default=True, description="False lifts the limits on reads per turn.")
    follow: bool = Field(
        default=False,
        description="For a client without turns: move to the current View before each call, "
        "and send no `turn.summary` until the end.",
    )
    run_id: Id | None = optional("History files the turn's writes under this run as well.")


class SourceInView(Model):
    id: str
    role: str
    revision: str
    shown: int = Field(description="Its entries in the Wake.")
    omitted: int = Field(description="Its entries that the budget left out.")
    tokens: int = Field(description="What its entries cost in the Wake.")


class ViewInfo(Model):
    id: str
    digest: str = Field(description="The same memory, settings and budget give the same digest.")
    strategy: str
    enhancements: list[str]
    sources: list[SourceInView]
    problems: list[Problem] = Field(description="The Sources that failed or ran out of time.")


class Wake(Model):
    text: str = Field(description="Guidance, entries, counters, then evidence for the prompt.")
    guidance: str = Field(description="The fixed start of a whole Wake, for a system prompt.")
    changed: bool = Field(description="False if the session has already been sent all of it.")
    tokens: int = Field(description="An estimate, on the high side.")
    omitted: int = Field(description="The entries that the budget left out.")


class ToolDefinition(Model):
    name: str
    description: str
    input_schema: dict[str, Any]


class Compiled(Model):
    view: ViewInfo
    wake: Wake
    tools: list[ToolDefinition]
    effects: dict[str, Literal["adds", "overwrites"]] = Field(
        description="By name, the tools that write. `overwrites` may replace or remove a record."
    )


COMPILE = Method(
    "view.compile", CompileParams, Compiled, "Begin a turn: pin its View. Safe to repeat."
)


class CallParams(TurnParams):
    tool: Id = Field(description="A name from the turn's `tools`.")
    input: JsonValue = Field(default=None, description="An object, as the model gave it.")


class Item(Model):
    """A piece of stored text: an entry, a memory or a passage."""

    id: str
    text: str
    labels: list[str] = Field(default_factory=list, description="Shown to the model with the id.")
    relevance: Literal["high", "medium", "low", "unknown"] | None = optional()
    score: float | None = Field(default=None, exclude=True)
    """A search's, from 0 to 1. With it, a doubtful item comes with a prompt shortened, or not."""
    priority: int = Field(default=0, exclude=True)
    """Over budget, the lowest is dropped first."""
    identity: str | None = Field(default=None, exclude=True)
    """A session is sent evidence of one identity once. By default its id, labels and opening."""
    provenance: dict[str, JsonValue] = Field(default_factory=dict, description="For programs.")


class Evidence(Model):
    view_id: str
    source: str
    items: list[Item]
    truncated: bool
    replayed: bool | None = optional("The turn's earlier result, given again.")
    not_run: bool | None = optional("The turn's budget did not allow this read.")
    problems: list[Problem] | None = optional()


class Receipt(Model):
    view_id: str
    source: str
    status: Literal["succeeded", "partial", "failed"]
    completion: Completion = Field(description="Only `committed` means that it was written.")
    committed_at: str | None = optional()
    operation_id: str | None = optional("What `history.undo` takes.")
    details: dict[str, JsonValue]


class Called(Model):
    text: str = Field(description="What the model reads.")
    evidence: Evidence | None = optional()
    receipt: Receipt | None = optional()


CALL = Method("view.call", CallParams, Called, "Run one of the model's tools inside its View.")


class DelegateParams(TurnParams):
    child_session_id: Id
    tools: ToolNames | None = optional("Keep only these of the parent's tools.")
    sources: ToolNames | None = optional("Keep only these of the parent's Sources.")
    read_only: bool = False
    budget: Budget | None = optional("Each limit is lowered to the parent's.")


DELEGATE = Method(
    "view.delegate",
    DelegateParams,
    ViewInfo,
    "Give every turn of a child session this turn's View, or a part of it.",
)


class SessionParams(Params):
    session_id: Id


RELEASE = Method(
    "view.release", SessionParams, Empty, "End a session: its open turns and its delegated View."
)


class ExplainParams(Params):
    session_id: Id | None = optional()
    turn_id: Id | None = optional("An open turn. By default, the View a new turn would get.")
    budget: Budget | None = optional("For the View that a new turn would get.")


class Decision(Model):
    kind: Literal["guidance", "source", "entry", "tool"]
    id: str
    source: str | None = optional()
    title: str | None = optional("The start of an entry's text.")
    included: bool
    reason: str
    characters: int = Field(default=0, description="What it costs, or would cost.")
    tokens: int = 0


class Explanation(Model):
    view: ViewInfo
    explanation: str = Field(description="The Strategy's own account.")
    budget: Budget
    guidance: str = Field(description="The fixed start of its Wake.")
    wake_characters: int
    wake_tokens: int
    decisions: list[Decision]


EXPLAIN = Method(
    "view.explain",
    ExplainParams,
    Explanation,
    "Why each Source, entry and tool is in a View or out of it, and what it costs.",
)
