"""What a host of the workbench asks on behalf of its page."""

from pydantic import Field, JsonValue

from mnemon_protocol.base import Empty, Id, Method, Model, Params


class PermitParams(Params):
    method: Id
    params: dict[str, JsonValue] = Field(default_factory=dict)


PERMIT = Method(
    "page.permit",
    PermitParams,
    Empty,
    "Refuse a request that a page may not make. The `path` of a Pack is the host's to check.",
)


class CommandLine(Model):
    """What surrounds a subcommand so that any shell runs it on this root and workspace."""

    before: str
    after: str


class PageDescription(Model):
    manages: bool = Field(description="False for a remote page that may only read.")
    root: str = Field(description="The storage root. A page keeps each root's drafts apart.")
    remote: bool = Field(default=False, description="It came through a proxy.")
    provider_fields: dict[str, list[str]] = Field(description="Those it may set, by Provider.")
    newer_version: str | None = Field(description="Installed since this process started.")
    command_line: CommandLine | None = Field(description="Null in the demo.")
    plugin_sources: list[str] = Field(description="The ids of the Sources that plugins offer.")


DESCRIBE = Method("page.describe", Params, PageDescription, "What a page should know of its host.")
