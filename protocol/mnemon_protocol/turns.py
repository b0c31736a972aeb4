"""What a turn did with memory."""

from typing import Literal

from pydantic import Field, NonNegativeInt

from mnemon_protocol.base import (
    Empty,
    Id,
    LayerName,
    Method,
    Model,
    PageParams,
    ServerMessage,
    layer_field,
    optional,
)
from mnemon_protocol.views import TurnParams, ViewInfo

Trigger = Literal["prompt", "file", "handoff"]
"""The user's prompt, a file that the agent touched, or the start of a session."""


class Activity(Model):
    """A record that a turn read or wrote."""

    id: str
    source: str
    tool: str
    title: str | None = optional("The start of its text. Never stored: `turns.get` looks it up.")
    space_id: str | None = optional()
    layer: LayerName | None = layer_field()
    trigger: Trigger | None = optional("What brought it into the Wake.")
    relevance: Literal["high", "medium", "low", "unknown"] | None = optional()
    operation_id: str | None = optional("Of a write. `history.list` tells what it did.")


class TurnSummary(Model):
    session_id: str
    turn_id: str
    final: bool
    recalls: int
    writes: int = Field(description="Write calls that were not refused, even if they skipped.")
    document_searches: int
    inspections: int = Field(description="All other reads.")
    failures: int = Field(description="Calls that ended in an error. They count nowhere else.")
    prefetched: list[Activity] = Field(description="What the prompt brought into the Wake.")
    retrieved: list[Activity] = Field(description="At most 8 for each call.")
    writebacks: list[Activity] = Field(description="One for each committed write.")


class EndParams(TurnParams):
    """What the turn said and did is for idle review, and is never saved."""

    user_text: str = ""
    assistant_text: str = ""
    tool_counts: dict[Id, NonNegativeInt] = Field(
        default_factory=dict, description="Finished calls, by the tool's name.", max_length=1_000
    )
    tool_results: list[str] = Field(
        default_factory=list, description="Of the calls that succeeded.", max_length=1_000
    )


END = Method("turn.end", EndParams, TurnSummary, "End a turn and release its View.")
SUMMARY = ServerMessage("turn.summary", TurnSummary, "A turn used memory, or ended.")


class FailedCall(Model):
    """Without the error's message, which may quote stored text."""

    tool: str | None = Field(description="Null if no Source has a tool of that name.")
    kind: str
    fields: list[str] | None = optional("Those of the tool's input that were missing or wrong.")


class TurnRecord(TurnSummary):
    client: str
    started_at: str
    view: ViewInfo
    tools: list[str]
    entries: list[str] = Field(description="The ids of the entries in its Wake.")
    wake_tokens: int
    trigger: Trigger | None = optional("What it began with.")
    failed_calls: list[FailedCall] = Field(default_factory=list, description="The last 20.")
    prompt: str | None = optional("Its start. Never stored: it is looked up in the sessions.")
    exchange_id: str | None = optional("The exchange that holds the prompt.")


class ListTurnsParams(PageParams):
    session_id: Id | None = optional()


class TurnPage(Model):
    items: list[TurnRecord]
    next_cursor: str | None


LIST = Method(
    "turns.list", ListTurnsParams, TurnPage, "The recent turns of every process, newest first."
)
CHANGED = ServerMessage(
    "turns.changed", Empty, "After `memory.subscribe`: any process began, used or ended a turn."
)
GET = Method("turns.get", TurnParams, TurnRecord, "One recent turn, of any process.")
