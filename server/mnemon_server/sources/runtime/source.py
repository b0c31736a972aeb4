"""Runtime memory as a turn sees it: an exact snapshot, resident in the Wake."""

from collections.abc import Iterable
from typing import Literal, Self

from pydantic import Field, model_validator

from mnemon_protocol import runtime
from mnemon_protocol.base import Params, holds_on, optional
from mnemon_protocol.errors import Ambiguous, NotInView
from mnemon_protocol.runtime import Entry, EntryText, Importance, RuntimeList, Target
from mnemon_protocol.turns import Activity
from mnemon_protocol.views import Item
from mnemon_server.contracts.operations import Caller
from mnemon_server.contracts.source import (
    DURABLE_EVIDENCE,
    WORKING_CONTEXT,
    Access,
    Action,
    Done,
    Facts,
    Found,
    Projection,
    Route,
    Source,
    layer_labels,
    layer_provenance,
)
from mnemon_server.sources.runtime.precedence import RANK_STEP, priorities
from mnemon_server.storage.clock import local_day
from mnemon_server.storage.dsh_text import one_line

_NOTHING = Params()


class EntryEditInput(Params):
    action: Literal["add", "replace", "remove"]
    target: Target
    content: EntryText | None = optional()
    old_text: EntryText | None = Field(default=None, alias="old_text")
    importance: Importance | None = optional()
    branches: list[str] | None = optional(max_length=runtime.MAX_BRANCHES)
    everywhere: bool | None = optional()

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if self.action != "remove" and self.content is None:
            raise ValueError(f"{self.action} needs content")
        if self.action != "add" and not one_line(self.old_text or ""):
            raise ValueError(f"{self.action} needs old_text")
        return self


class OmittedEntriesInput(Params):
    containing: str = ""


def _mutate(access: Access[RuntimeList], input: EntryEditInput) -> Done:
    if input.action == "remove":
        removal = runtime.RemoveEntryParams(
            target=input.target,
            old_text=_match(access, input),
            layer="personal" if input.everywhere else None,
        )
        result = access.call(runtime.REMOVE, removal)
    else:
        new = runtime.AddEntryParams(
            target=input.target,
            content=input.content or "",
            importance=input.importance,
            branches=input.branches,
            everywhere=input.everywhere,
            make_room=access.make_room,
            archive_space_ids=None if DURABLE_EVIDENCE in access.writable_roles else [],
        )
        if input.action == "add":
            result = access.call(runtime.ADD, new)
        else:
            replacement = runtime.ReplaceEntryParams(**dict(new), old_text=_match(access, input))
            result = access.call(runtime.REPLACE, replacement)
    return Done(
        Item(
            id=result.id,
            text=input.content or input.old_text or "",
            provenance=layer_provenance(result.layer),
        ),
        result.model_dump(include={"action", "id", "usage", "layer"})
        | {"archived": len(result.archived)},
        completion="unknown" if result.action == "skipped" else "committed",
        operation_id=result.operation_id,
        found=Found(note=" ".join(problem.message for problem in result.problems or ())),
    )


def _match(access: Access[RuntimeList], input: EntryEditInput) -> str:
    """The `old_text` to send, so that an entry of another branch is neither changed nor quoted."""
    wanted = one_line(input.old_text or "")
    entries = access.call(runtime.LIST, _NOTHING).entries
    matches = [e for e in entries if e.target == input.target and wanted in e.content]
    visible = on_branch(matches, access.grant.branch)
    if len(visible) == len({entry.content for entry in matches}) or any(
        entry.content == wanted for entry in visible
    ):
        return wanted
    if not visible:
        raise NotInView("No entry of this git branch holds that text.")
    if len(visible) > 1:
        raise Ambiguous("Several entries hold that text. Give more of the one that you mean.")
    return visible[0].content


def _omitted(access: Access[RuntimeList], input: OmittedEntriesInput) -> Found:
    wanted = input.containing.casefold()
    entries = on_branch(access.grant.entries, access.grant.branch)
    items = [i for i in _items(entries) if i.id not in access.seen and wanted in i.text.casefold()]
    return Found(sorted(items, key=lambda item: item.priority)[::-1])


def on_branch(entries: Iterable[Entry], branch: str | None) -> list[Entry]:
    """The entries that apply on `branch`. If both layers have a text, the project's entry wins."""
    return list(
        {(e.target, e.content): e for e in entries if holds_on(branch, e.branches)}.values()
    )


def _items(entries: list[Entry]) -> list[Item]:
    priority = priorities(entries)
    return [_item(entry, priority[entry.id]) for entry in entries]


def _item(entry: Entry, priority: int) -> Item:
    importance = [] if entry.importance == "normal" else [entry.importance]
    is_memory = entry.target == "memory"
    # Among equals, the Wake keeps who the user is, then the project's rules, then personal ones.
    rank = 0 if entry.layer is None else 2 if not is_memory else int(entry.layer == "project")
    return Item(
        id=entry.id,
        text=entry.content,
        provenance=layer_provenance(entry.layer),
        labels=[
            entry.target,
            *layer_labels(entry.layer) * is_memory,
            *importance,
            local_day(entry.updated_at),
        ],
        priority=priority + rank * RANK_STEP,
    )


class RuntimeSource(Source[RuntimeList]):
    """The short entries that every turn sees."""

    role = WORKING_CONTEXT
    essential = True
    tools = (
        Action(
            id="mutate",
            name="mnemon_runtime_memory",
            description="Edit the short entries shown in every turn. old_text is a unique part "
            "of the entry to replace or remove; branches limits one to git branches.",
            input=EntryEditInput,
            capability="write",
            run=_mutate,
            overwrites=True,
            unscreened=("content", "old_text", "branches"),
        ),
        Route(
            id="entries",
            name="mnemon_runtime_entries",
            description="Get the runtime entries that were omitted. Call again for more.",
            input=OmittedEntriesInput,
            capability="browse",
            run=_omitted,
            max_calls=20,
            continues=True,
        ),
    )

    def facts(self, caller: Caller) -> Facts[RuntimeList]:
        listing = self.context.operations.call(runtime.LIST, _NOTHING, caller)
        branch = f"@{listing.branch}" if listing.branch else ""
        return Facts(listing.revision + branch, listing)

    def project(self, grant: RuntimeList) -> Projection:
        visible = {entry.id: entry for entry in on_branch(grant.entries, grant.branch)}
        hidden = {
            e.id: "It is for other git branches."
            for e in grant.entries
            if not holds_on(grant.branch, e.branches)
        }
        usage = ", ".join(f"{target} {u.used}/{u.limit}" for target, u in grant.usage.items())
        elsewhere = f" Entries for other git branches: {len(hidden)}." if hidden else ""
        cover = f"Runtime bytes used: {usage}.{elsewhere}"
        return Projection(_items(list(visible.values())), cover, hidden)

    def text_of(self, activity: Activity, caller: Caller) -> str | None:
        entries = self.facts(caller).grant.entries
        return next((entry.content for entry in entries if entry.id == activity.id), None)
