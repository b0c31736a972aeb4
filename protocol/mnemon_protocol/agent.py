"""Supervised work: a model proposes, and the server enforces."""

from typing import Annotated, Literal

from pydantic import Field, JsonValue

from mnemon_protocol.base import (
    Empty,
    Id,
    Method,
    Model,
    NotBlank,
    Params,
    Problem,
    ServerMessage,
    Written,
    everywhere_field,
    optional,
)
from mnemon_protocol.memories import Category, Content, Label, Recalled, RecallParams
from mnemon_protocol.spaces import Placement, SavedSpace, SpaceDescription, SpaceName
from mnemon_protocol.views import Completion, SessionParams

ModelKind = Literal["client", "endpoint"]
RunAction = Literal["stored", "updated", "accepted", "candidate", "skipped", "partial", "failed"]


class RunReceipt(Model):
    tool: str
    action: str = Field(description="What the store did, or `held` for a write that waits.")
    completion: Completion = Field(description="Only `committed` means that it was written.")
    id: str = Field(description="Of the record, or of the held write.")
    space_id: str | None = optional()
    superseded: str | None = optional("The memory that it retired.")
    operation_id: str | None = optional()


class RunResult(Model):
    run_id: str = Field(description="What `history.undo` takes to revert the whole run.")
    action: RunAction = Field(
        description="From the receipts. `accepted`: a Provider confirms later. "
        "`candidate`: it waits for approval."
    )
    summary: str = Field(description="The server's account of the receipts.")
    receipts: list[RunReceipt]
    note: str | None = optional("The model's own words. They prove nothing.")
    failure: str | None = optional("Why the run did not finish. Its receipts still stand.")
    model: ModelKind | None = optional("Absent if no model was used.")


class SaveParams(Params):
    content: Content
    space_id: Id | None = optional("The model may then write nowhere else.")
    category: Category | None = optional()
    importance: int | None = optional(ge=1, le=5)
    source: Literal["user", "agent", "external"] = "user"
    idempotency_key: Label | None = optional("A repeat of the request gets the first result.")
    everywhere: bool | None = everywhere_field()


REMEMBER = Method(
    "agent.remember",
    SaveParams,
    RunResult,
    "Have a model judge, distil and file a text. With no model it is stored as written.",
    writes=True,
    slow=True,
    unscreened=frozenset({"idempotency_key"}),
)


class AskParams(RecallParams):
    query: Annotated[str, Field(max_length=8_192), NotBlank]


class Citation(Model):
    space_id: str
    id: str


class Answer(Model):
    answer: str
    citations: list[Citation] = Field(
        description="Only memories that the model was given. With none, nothing backs the answer."
    )
    results: list[Recalled]
    problems: list[Problem]


ASK = Method("agent.ask", AskParams, Answer, "Answer from recalled memories alone.", slow=True)


class HeldWrite(Model):
    id: str
    at: str
    method: str = Field(description="What approval runs.")
    params: dict[str, JsonValue]
    client: str
    session_id: str | None = optional()
    turn_id: str | None = optional()
    run_id: str | None = optional()
    workspace: str | None = optional()
    affects: list[str] = Field(
        default_factory=list, description="The present text of what it would retire or change."
    )


class HeldWrites(Model):
    items: list[HeldWrite]
    problems: list[Problem]


HELD = Method("agent.held", Params, HeldWrites, "The writes that wait for approval, oldest first.")


class HeldParams(Params):
    id: Id


class Approved(Written):
    result: dict[str, JsonValue] = Field(description="Of the held method.")


APPROVE = Method(
    "agent.approve",
    HeldParams,
    Approved,
    "Make a held write. If it is refused, it stays held.",
    writes=True,
    slow=True,
)
REJECT = Method("agent.reject", HeldParams, Empty, "Discard a held write.", writes=True)


class SessionReview(Model):
    session_id: str
    state: Literal["idle", "scheduled", "running", "failed", "tripped", "capped"] = Field(
        description="`tripped`: it failed too often, and waits for `agent.review`. "
        "`capped`: the session has had `maxPerSession` attempts."
    )
    score: int = Field(description="Of the activity since the watermark. A review needs 5.")
    unreviewed_turns: int
    watermark: str | None = optional("The last turn that a finished review covered.")
    attempts: int
    failures: int = Field(description="In a row.")
    due_at: str | None = optional()
    can_retry: bool = Field(description="Whether `agent.review` has anything to do.")
    last_attempt_at: str | None = optional()
    last: RunResult | None = optional("The latest attempt, without the model's note.")


class AgentStatus(Model):
    model: ModelKind | None = Field(description="Where the model comes from, if there is one.")
    require_approval: bool
    held: int
    reviews: list[SessionReview] = Field(description="The sessions of every process, latest first.")


STATUS = Method("agent.status", Params, AgentStatus, "The model, held writes and idle reviews.")
REVIEW = Method(
    "agent.review",
    SessionParams,
    RunResult,
    "Review a session now. A process that lacks its text lifts the breaker and the cap instead.",
    writes=True,
    slow=True,
)


class Reviewed(RunResult):
    session_id: str


REVIEWED = ServerMessage("agent.reviewed", Reviewed, "An idle review ended.")
CHANGED = ServerMessage(
    "agent.changed", Empty, "After `memory.subscribe`: the held writes or a review's state changed."
)


class TidyParams(Params):
    space_ids: list[Id] | None = optional(
        "The first 20 active spaces by default.", min_length=1, max_length=20
    )


TIDY = Method(
    "agent.tidy",
    TidyParams,
    RunResult,
    "Have a model rename and describe spaces after what they hold.",
    writes=True,
    slow=True,
)


class PlaceParams(Params):
    name: SpaceName
    description: SpaceDescription = ""


class PlacedSpace(SavedSpace):
    placement: Placement | None = optional("Absent in the mode `manual`.")


CREATE_SPACE = Method(
    "agent.createSpace",
    PlaceParams,
    PlacedSpace,
    "Create a space on the Provider that `persistenceStrategy` leads to.",
    writes=True,
    slow=True,
)
