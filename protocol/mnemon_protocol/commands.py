"""Slash commands, for a chat harness to pass through."""

from pydantic import Field, JsonValue

from mnemon_protocol.base import Method, Model, Params


class CommandParams(Params):
    line: str = Field(
        description="`/mnemon status`, `recall QUERY`, `related ID`, "
        "`remember [--everywhere] TEXT` or `forget ID`. The `/mnemon` may be left out.",
        max_length=10_000,
    )


class CommandResult(Model):
    text: str = Field(description="Plain text, for the person.")
    result: dict[str, JsonValue] = Field(description="Of the method behind the verb.")


RUN = Method("command.run", CommandParams, CommandResult, "Run a `/mnemon` line.", slow=True)
