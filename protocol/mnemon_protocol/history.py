"""What changed, who changed it, and taking it back."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from mnemon_protocol.base import (
    Id,
    LayerName,
    Method,
    Model,
    PageParams,
    Params,
    Tier,
    Written,
    at_most,
    layer_field,
    layer_filter,
    optional,
)

CHANGES_SHOWN = 20
MAX_CHANGES_SHOWN = 100_000


class Origin(Model):
    """One operation: a single request that wrote."""

    id: str = Field(description="Sorts in the order of writing.")
    method: str
    at: str
    client: str
    session_id: str | None = optional()
    turn_id: str | None = optional()
    run_id: str | None = optional("The supervised run that it belongs to.")


class Change(Model):
    tier: Tier
    action: str
    id: str = Field(description="The record that changed.")
    space_id: str | None = optional()
    summary: str = Field(description="The start of its text; empty once erased.")
    erased: bool | None = optional("The record was erased, so the change cannot be undone.")
    layer: LayerName | None = layer_field()


class HistoryItem(Origin):
    changes: list[Change] = Field(description="At most `changeLimit` for each store.")
    change_count: int
    user: str | None = optional("In a shared space, the account that wrote it.")
    undone: bool | None = optional("An undo took it back, and was not itself undone.")


class Selection(Params):
    operation_id: Id | None = optional()
    session_id: Id | None = optional()
    turn_id: Id | None = optional("Needs `sessionId`.")
    run_id: Id | None = optional()

    @model_validator(mode="after")
    def _turn_has_a_session(self) -> Self:
        if self.turn_id and not self.session_id:
            raise ValueError("turnId needs sessionId, since sessions may reuse turn ids")
        return self


class ListHistoryParams(Selection, PageParams):
    tier: Tier | None = optional()
    id: Id | None = optional("Only operations that changed this record.")
    family: Id | None = optional("Only operations by methods of one family, such as `runtime`.")
    layer: LayerName | None = layer_filter()
    change_limit: Annotated[int, Field(ge=1), at_most(MAX_CHANGES_SHOWN)] = CHANGES_SHOWN


class HistoryPage(Model):
    items: list[HistoryItem]
    next_cursor: str | None


LIST = Method("history.list", ListHistoryParams, HistoryPage, "List operations, newest first.")


class UndoParams(Selection):
    turn_started_at: Id | None = optional(
        "Among turns that reuse their ids, the `startedAt` of one. By default the latest."
    )

    @model_validator(mode="after")
    def _names_something(self) -> Self:
        if not (self.operation_id or self.turn_id or self.run_id):
            raise ValueError("give operationId, runId, or sessionId with turnId")
        if self.turn_started_at and not self.turn_id:
            raise ValueError("turnStartedAt needs turnId")
        return self


class UndoResult(Written):
    undone: list[str] = Field(description="The ids of the operations taken back.")


UNDO = Method(
    "history.undo",
    UndoParams,
    UndoResult,
    "Take back an operation, a turn or a run. The undo can be undone in turn.",
    writes=True,
)
