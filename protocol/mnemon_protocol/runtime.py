"""Runtime memory: the short entries that every turn sees."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from mnemon_protocol.base import (
    MAX_PAGE,
    Id,
    LayerName,
    Method,
    Model,
    NotBlank,
    Params,
    PreciseTime,
    Problem,
    Written,
    everywhere_field,
    layer_field,
    optional,
)

MAX_BRANCHES = 16

Target = Literal["user", "memory"]
Importance = Literal["critical", "normal", "low"]
EntryAction = Literal["added", "skipped", "replaced", "removed", "erased", "pinned", "unpinned"]
EntryText = Annotated[str, Field(max_length=8_192), NotBlank]


LOCAL_ARCHIVE = "runtime/archived"
"""The `spaceId` of entries in the local archive. No space can have this id."""


class Entry(Model):
    id: str = Field(description="Changes with the text, and stays the same in the local archive.")
    version: str = Field(description="Changes whenever the entry does.")
    target: Target
    content: str
    importance: Importance
    branches: list[str] | None = optional("Shown to a turn only on these git branches.")
    pinned: bool | None = optional("It never overflows, and no model merges it.")
    imported_from: list[str] | None = optional("The instruction files that have this rule.")
    created_at: str
    updated_at: str
    layer: LayerName | None = layer_field()


class Usage(Model):
    """In bytes."""

    used: int
    limit: int


class RuntimeResult(Written):
    action: EntryAction
    id: str
    usage: Usage
    archived: list[str] = Field(description="The entries that moved out to make room.")
    archived_to: str | None = optional("The space that took them; absent for the local archive.")
    routed: dict[str, str] | None = optional("If several spaces took them: by text, which one.")
    merged: list[str] | None = optional("The `user` entries that a model merged to make room.")
    layer: LayerName | None = layer_field()


class AddEntryParams(Params):
    target: Target = Field(description="`user`: who the user is. `memory`: project facts.")
    content: EntryText
    importance: Importance | None = optional("`normal` when adding; unchanged when replacing.")
    branches: list[str] | None = optional(
        "For `memory` only; `[]` clears them.", max_length=MAX_BRANCHES
    )
    pinned: bool | None = optional("False when adding; unchanged when replacing.")
    imported_from: list[Annotated[str, Field(max_length=4_096)]] | None = optional(
        "Set by an import. Rewording an entry clears it.", max_length=MAX_PAGE
    )
    make_room: bool = Field(default=True, description="False refuses rather than overflows.")
    created_at: PreciseTime | None = optional("When adding: its date, if it is older than now.")
    archive_space_ids: list[Id] | None = optional(
        "The only spaces that may take overflow; `[]` keeps it in the local archive.",
        max_length=MAX_PAGE,
    )
    everywhere: bool | None = everywhere_field()


class EntryParams(Params):
    """Names one entry, by `id` or by `oldText`."""

    target: Target
    id: Id | None = optional()
    old_text: EntryText | None = optional("The entry or, unless erasing, a part that only it has.")
    version: Id | None = optional("As it was read. A change since then is a `revisionConflict`.")
    layer: LayerName | None = optional("Where both layers have it. The project's by default.")

    @model_validator(mode="after")
    def _names_an_entry(self) -> Self:
        if (self.id is None) == (self.old_text is None):
            raise ValueError("give either id or oldText")
        return self


class ReplaceEntryParams(AddEntryParams, EntryParams):
    pass


class PinEntryParams(EntryParams):
    pinned: bool = Field(default=True, description="False unpins it.")


class RemoveEntryParams(EntryParams):
    erase: bool = Field(default=False, description="Remove its text everywhere, beyond undo.")


ADD = Method("runtime.add", AddEntryParams, RuntimeResult, "Add an entry.", writes=True)
REPLACE = Method(
    "runtime.replace",
    ReplaceEntryParams,
    RuntimeResult,
    "Rewrite an entry in place.",
    writes=True,
    unscreened=frozenset({"old_text"}),
)
REMOVE = Method(
    "runtime.remove",
    RemoveEntryParams,
    RuntimeResult,
    "Remove an entry, or erase it.",
    writes=True,
    erases=lambda params: params.erase,
    unscreened=frozenset({"old_text"}),
)
PIN = Method(
    "runtime.pin",
    PinEntryParams,
    RuntimeResult,
    "Keep an entry from overflowing, or unpin it.",
    writes=True,
    unscreened=frozenset({"old_text"}),
)


class RuntimeList(Model):
    entries: list[Entry] = Field(description="In the order written, of every branch.")
    revision: str
    usage: dict[Target, Usage]
    branch: str | None = optional("The workspace's current git branch.")
    problems: list[Problem]
    personal_usage: Usage | None = optional("In a project, that of the personal `memory` entries.")


LIST = Method("runtime.list", Params, RuntimeList, "List the entries and the room they use.")
