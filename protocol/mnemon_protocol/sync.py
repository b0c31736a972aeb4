"""Sync: one memory on several machines, and a project's memory for its team, through Git."""

from typing import Annotated, Literal

from pydantic import Field

from mnemon_protocol.base import Id, Method, Model, Params, Problem, Written, optional
from mnemon_protocol.documents import Document
from mnemon_protocol.runtime import Entry

CHANGES_SHOWN = 200

Location = Annotated[str, Field(min_length=1, max_length=4_096, pattern=r"^[^\x00-\x1f]*$")]


class RemoteParams(Params):
    project: bool = Field(
        default=False, description="The remote of this project's team, and not the personal one."
    )


class InitSyncParams(RemoteParams):
    url: Location = Field(description="Anything that `git fetch` takes. A folder is a URL too.")
    encrypt: bool = Field(default=False, description="With a new age key.")
    key_file: Location | None = optional("The age key of a remote that is encrypted.")
    automatic: bool = Field(default=True, description="After writes, and when a session starts.")


class RunSyncParams(Params):
    dry_run: bool = False
    background: bool = Field(default=False, description="Only the remotes that sync by themselves.")
    allow_deletions: bool = Field(
        default=False, description="Also if an unusual share of a root would go."
    )


class SyncChange(Model):
    direction: Literal["received", "sent"]
    kind: Literal["space", "memory", "link", "entry", "document", "project"]
    id: str
    action: Literal["added", "changed", "removed", "erased", "held"]
    summary: str
    author: str | None = optional("As that machine's Git names its user. Nothing verifies it.")
    project: str | None = optional("None in the personal layer.")


class Transfer(Model):
    at: str
    received: int
    sent: int


class RemoteStatus(Model):
    url: str = Field(description="Without a password.")
    project: str | None = optional("Whose team it is for. None for the personal remote.")
    automatic: bool
    key_file: str | None = optional("If it is encrypted. Another machine needs a copy.")
    last_success: str | None
    last_transfer: Transfer | None = optional("The last exchange in which a record came or went.")
    failure: Problem | None = optional("Of the last attempt.")
    problems: list[Problem] = Field(description="What the last exchange went on without.")


class RemoteExchange(RemoteStatus):
    received: int
    sent: int
    held: int = Field(description="A teammate's entries and dictated rules that now wait.")
    changes: list[SyncChange] = Field(description=f"The first {CHANGES_SHOWN} in each direction.")


class Synced(Written):
    remotes: list[RemoteExchange]


class HeldEntry(Model):
    id: str = Field(description="Of this very version.")
    content: str
    importance: str
    branches: list[str]
    pinned: bool
    author: str
    removal: bool | None = optional("The author has removed it, and it is still in use here.")
    replaces: str | None = optional("The wording in use here, which goes if this is approved.")


class SyncStatus(Model):
    remotes: list[RemoteStatus]
    held: list[HeldEntry] = Field(description="In this project.")


class EntryConflict(Model):
    entries: list[Entry] = Field(description="The wordings that one entry was given.")


class DocumentConflict(Model):
    second: Document = Field(description="The copy, until it is deleted or renamed.")
    first: Document | None = optional("The document that kept the title, if one alone has it.")


class SyncConflicts(Model):
    entries: list[EntryConflict]
    documents: list[DocumentConflict]


class HeldEntriesParams(Params):
    ids: list[Id] = Field(min_length=1, max_length=1_000)


INIT = Method(
    "sync.init",
    InitSyncParams,
    RemoteExchange,
    "Name a remote, and tell what the first sync would send and receive. Publishes nothing.",
    writes=True,
    slow=True,
    unscreened=frozenset({"url", "key_file"}),
)
REMOVE = Method(
    "sync.remove",
    RemoteParams,
    SyncStatus,
    "Stop syncing with a remote. Memory stays, here and there.",
    writes=True,
    slow=True,
)
RUN = Method(
    "sync.run",
    RunSyncParams,
    Synced,
    "One exchange with every remote. `history.undo` takes back what arrived, but for erasures.",
    writes=True,
    slow=True,
)
STATUS = Method(
    "sync.status", Params, SyncStatus, "Each remote's last success and failure, and what waits."
)
CONFLICTS = Method(
    "sync.conflicts",
    Params,
    SyncConflicts,
    "The entries and documents that two machines changed. `memories.review` has the memories.",
)
APPROVE = Method(
    "sync.approve",
    HeldEntriesParams,
    Written,
    "Take a teammate's changes to this project's Runtime entries and dictated rules.",
    writes=True,
    slow=True,
)
REJECT = Method(
    "sync.reject",
    HeldEntriesParams,
    Written,
    "Keep a teammate's changes to entries and rules off this machine. The team keeps them.",
    writes=True,
    slow=True,
)
