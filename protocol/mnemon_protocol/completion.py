"""Borrowing the client's language model: the server holds no model key of its own."""

from typing import Any, Literal

from pydantic import Field, JsonValue

from mnemon_protocol.base import Model, ServerMessage, optional


class ToolCall(Model):
    id: str
    name: str
    input: JsonValue = None
    reasoning: dict[str, JsonValue] | None = optional("Opaque, such as a thought's signature.")


class Message(Model):
    role: Literal["system", "user", "assistant", "tool"]
    content: str
    tool_calls: list[ToolCall] | None = optional("Of an `assistant` message.")
    tool_call_id: str | None = optional("The call that a `tool` message answers.")
    reasoning: dict[str, JsonValue] | None = optional("Of an `assistant` message: its reply's.")


class CompletionRequest(Model):
    purpose: str = Field(description="The kind of work, for choosing a model or asking the user.")
    messages: list[Message]
    tools: list[dict[str, Any]] | None = optional()
    max_tokens: int | None = optional()


class CompletionReply(Model):
    content: str | None = optional()
    tool_calls: list[ToolCall] | None = optional()
    reasoning: dict[str, JsonValue] | None = optional(
        "Opaque. It comes back with this reply's message, as thinking models require."
    )
    truncated: bool | None = optional("The model stopped at a limit of tokens.")


COMPLETE = ServerMessage(
    "model.complete", CompletionRequest, "Run the client's model once.", result=CompletionReply
)
