"""What a host of the workbench asks on behalf of its page."""

from pydantic import Field, JsonValue

from mnemon_protocol.base import Empty, Id, Method, Model, Params, optional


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
    root: str = Field(description="The storage root. When it changes, so do the drafts.")
    remote: bool = Field(default=False, description="It came through a proxy.")
    provider_fields: dict[str, list[str]] = Field(description="Those it may set, by Provider.")
    newer_version: str | None = Field(description="Installed since this process started.")
    command_line: CommandLine | None = Field(description="Null in the demo.")
    plugin_sources: list[str] = Field(description="The ids of the Sources that plugins offer.")


DESCRIBE = Method("page.describe", Params, PageDescription, "What a page should know of its host.")


class DraftOriginal(Params):
    """The record that editing began from. Erasing it erases the draft."""

    id: Id
    is_exchange: bool = False


class PageDraft(Params):
    title: str
    initial: dict[str, str] = Field(description="What the fields held when editing began.")
    edits: dict[str, str] = Field(description="Only the fields that were changed.")
    original: DraftOriginal | None = optional()
    href: str | None = optional("The page that opens it again, if it has one.")


class SavedDraft(Model):
    key: str
    draft: PageDraft
    at: int = Field(description="When it was saved, in milliseconds since 1970.")


class SavedDrafts(Model):
    items: list[SavedDraft]


DRAFTS = Method("page.drafts", Params, SavedDrafts, "The unsaved text of this project's forms.")


class SaveDraftParams(Params):
    key: str = Field(description="Identifies the form and what it edits.")
    draft: PageDraft | None = optional("Without it, the form's draft is discarded.")


SAVE_DRAFT = Method(
    "page.saveDraft",
    SaveDraftParams,
    Empty,
    "Keep a form's unsaved text. It is not memory: no history, sync or Pack holds it.",
    writes=True,
)
