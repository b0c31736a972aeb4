"""The model's tools for Memory Spaces. Each stays within the spaces that its turn pinned."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal

from pydantic import Field

from mnemon_protocol import memories, spaces, status
from mnemon_protocol.base import PERSONAL_PREFIX, Params, optional
from mnemon_protocol.errors import Ambiguous, NotFound, NotInView, Unsupported
from mnemon_protocol.memories import Category, Content, EdgeType, Memory
from mnemon_protocol.runtime import LOCAL_ARCHIVE
from mnemon_protocol.validation import build
from mnemon_protocol.views import Completion, Item
from mnemon_server.contracts.source import (
    DICTATED,
    Access,
    Action,
    Done,
    Found,
    Route,
    layer_labels,
    layer_provenance,
)
from mnemon_server.search.records import WORTH_A_LINE
from mnemon_server.search.typed_times import time_range
from mnemon_server.storage.checkout import MissingFile
from mnemon_server.storage.clock import local_day
from mnemon_server.storage.root import DEFAULT_SPACE

_FRESH = "fresh"
_LEADING = 2
_ARCHIVES = (LOCAL_ARCHIVE, PERSONAL_PREFIX + LOCAL_ARCHIVE)
_DEFAULTS = (DEFAULT_SPACE, PERSONAL_PREFIX + DEFAULT_SPACE)
COMPLETION: dict[str, Completion] = {
    "stored": "committed",
    "queued": "accepted",
    "skipped": "unknown",
}


@dataclass(frozen=True)
class SpacesGrant:
    active: tuple[str, ...]
    """The spaces that the turn may read."""
    known: tuple[str, ...]
    """The spaces that the turn may write to."""
    personal: tuple[str, ...] = ()
    """Those of `known` that are in the personal layer."""


class RecallInput(Params):
    query: str = Field(max_length=2_000)
    mode: Literal["smart", "keyword", "basic"] = "smart"
    limit: int = Field(default=10, ge=1, le=50)
    space_ids: list[str] | None = optional()
    since: str | None = optional('Saved on or after: 2026-03-01, "yesterday", "last 7 days".')
    until: str | None = optional("Saved before.")


class MemoryInput(Params):
    id: str
    space_id: str | None = optional()


class RelatedInput(MemoryInput):
    depth: int = Field(default=2, ge=1, le=5)
    edge: EdgeType | None = optional()


class RememberInput(Params):
    content: Content
    category: Category | None = optional()
    importance: int | None = optional(ge=1, le=5)
    tags: list[str] | None = optional()
    entities: list[str] | None = optional()
    source: Literal["user", "agent", "external"] | None = optional()
    space_id: str | None = optional()
    supersedes: str | None = optional()
    source_paths: list[str] | None = optional()
    branches: list[str] | None = optional()
    everywhere: bool | None = optional()


class LinkInput(Params):
    source_id: str
    target_id: str
    type: EdgeType = "semantic"
    weight: float = Field(default=0.5, ge=0, le=1)
    reason: str | None = optional()
    space_id: str | None = optional()


class SpaceCreateInput(Params):
    name: str
    description: str
    provider_id: str | None = optional()


class SpaceUpdateInput(Params):
    space_id: str
    name: str | None = optional()
    description: str | None = optional()
    active: bool | None = optional()


class SpaceMergeInput(Params):
    target_space_id: str
    source_space_ids: list[str]
    deactivate_sources: bool = True


def _recall(access: Access[SpacesGrant], input: RecallInput) -> Found:
    readable = _readable(access)
    _require(input.space_ids or [], readable)
    fields = input.model_dump(exclude={"since", "until"}, by_alias=False)
    fields |= {"space_ids": input.space_ids or readable, **time_range(input.since, input.until)}
    params = build(memories.RecallParams, **fields)
    try:
        recalled = access.call(memories.RECALL, params)
    except NotFound:  # a pinned space was deleted during the turn
        left = {*_ARCHIVES, *(space.id for space in access.call(spaces.LIST, Params()).items)}
        ids = [id for id in params.space_ids or () if id in left]
        if not ids:
            raise
        recalled = access.call(memories.RECALL, params.model_copy(update={"space_ids": ids}))
    results = recalled.results
    if access.prefetching:
        results = [*map(_favouring_requests, results[:_LEADING]), *results[_LEADING:]]
    items = [_result(access, memory) for memory in results]
    return Found(items, problems=recalled.problems)


def _favouring_requests(memory: memories.Recalled) -> memories.Recalled:
    """A rule that the user dictated comes with a prompt whenever a recall would lead with it."""
    if memories.REQUESTED_TAG not in memory.tags or memory.score is None:
        return memory
    return memory.model_copy(update={"score": max(memory.score, WORTH_A_LINE)})


def _related(access: Access[SpacesGrant], input: RelatedInput) -> Found:
    fields = dict(input) | {"space_id": _space_of(access, input.id, input.space_id)}
    related = access.call(memories.RELATED, build(memories.RelatedParams, **fields, limit=20))
    return Found([item_of(access, memory) for memory in related.results])


def _directory(access: Access[SpacesGrant], input: Params) -> Found:
    listing, readable, known = access.call(spaces.LIST, input), _readable(access), _known(access)
    items = [
        Item(
            id=space.id,
            text=f"{space.name}: {space.description}",
            labels=[
                *layer_labels(space.layer),
                "active" if space.id in readable else "inactive",
                "size unknown" if space.count is None else f"{space.count} memories",
            ],
        )
        for space in sorted(listing.items, key=lambda space: space.id not in readable)
        if space.id in known
    ]
    return Found(items)


def _health(access: Access[SpacesGrant], input: Params) -> Found:
    """The state of memory. It gives only the kinds of problems, as a message may hold a path."""
    health = access.call(status.STATUS, input)
    kinds = ", ".join(sorted({problem.kind for problem in health.problems})) or "none"
    counts = [space.count for space in health.spaces if space.id in _readable(access)]
    count = f"{sum(filter(None, counts))}{' or more' * (None in counts)}"
    return Found(note=f"Memories: {count}. Embedding: {health.embedding.state}. Problems: {kinds}.")


def _remember(access: Access[SpacesGrant], input: RememberInput) -> Done:
    fields = {name: value for name, value in input if value is not None}
    fields["space_id"] = _destination(access, input)
    result = _stored(access, _defaults(access, input) | fields, cites=bool(input.source_paths))
    if result.space_id not in access.grant.known:
        access.created.add(result.space_id)
    readable = _readable(access)
    conflicts = [item_of(access, other) for other in result.conflicts if other.space_id in readable]
    return Done(
        Item(
            id=result.id,
            text=input.content,
            identity=_FRESH,
            provenance={"spaceId": result.space_id} | layer_provenance(result.layer),
        ),
        result.model_dump(include={"action", "id", "space_id", "layer"}),
        COMPLETION[result.action],
        result.operation_id,
        Found(conflicts, note="It may contradict these, which remain." if conflicts else ""),
    )


def _stored(
    access: Access[SpacesGrant], fields: dict[str, Any], *, cites: bool
) -> memories.RememberResult:
    """Unless the model `cites` the files itself, one that is gone is left out."""
    try:
        return access.call(memories.REMEMBER, build(memories.RememberParams, **fields))
    except MissingFile as missing:
        if cites:
            raise
        left = [path for path in fields["source_paths"] if path != missing.path]
    return _stored(access, fields | {"source_paths": left}, cites=False)


def _defaults(access: Access[SpacesGrant], input: RememberInput) -> dict[str, Any]:
    """A correction keeps what the model leaves out."""
    if input.supersedes:
        space_id = _space_of(access, input.supersedes, input.space_id)
        with suppress(NotFound, Unsupported):
            named = build(memories.MemoryParams, id=input.supersedes, space_id=space_id)
            old = access.call(memories.GET, named)
            limits = {"branches": old.branches, "source_paths": old.source_paths}
            if old.content == input.content:  # the store keeps its labels
                return limits | {"expires_at": old.expires_at}
            return limits | {"source": "agent", "importance": min(max(old.importance, 1), 5)}
    return {"source": "agent"}


def _destination(access: Access[SpacesGrant], input: RememberInput) -> str | None:
    """The space to write to, or None if the store will surely choose one within the grant."""
    old_space = input.supersedes and _space_of(access, input.supersedes, input.space_id)
    if old_space and old_space not in _ARCHIVES:
        return old_space
    personal = {*access.grant.personal, _DEFAULTS[1]}
    # A project gets its own `default` with its first memory.
    is_unmade = (
        input.space_id == DEFAULT_SPACE
        and DEFAULT_SPACE not in personal
        and personal.issuperset(_known(access))
    )
    if input.space_id and not (old_space or is_unmade):
        _require([input.space_id], _known(access))
        return input.space_id
    active = [id for id in _active(access) if id not in personal]
    if len(active) == 1 and not (input.everywhere or old_space):
        return active[0]
    now = {space.id for space in access.call(spaces.LIST, Params()).items if space.active}
    if now - {*_DEFAULTS, *_known(access)}:
        raise Ambiguous("The spaces changed during this turn. Give a spaceId from mnemon_spaces.")
    return None


def _link(access: Access[SpacesGrant], input: LinkInput) -> Done:
    space_id = _space_of(access, input.source_id, input.space_id)
    params = build(memories.LinkParams, **dict(input) | {"space_id": space_id})
    result = access.call(memories.LINK, params)
    details = result.model_dump(include={"source_id", "target_id", "type"})
    return Done(
        _known_item(access, input.source_id, space_id), details, operation_id=result.operation_id
    )


def _forget(access: Access[SpacesGrant], input: MemoryInput) -> Done:
    space_id = _space_of(access, input.id, input.space_id)
    result = access.call(
        memories.FORGET, build(memories.ForgetParams, id=input.id, space_id=space_id)
    )
    details = result.model_dump(include={"action", "id", "space_id", "layer"})
    return Done(_known_item(access, input.id, space_id), details, operation_id=result.operation_id)


def _create_space(access: Access[SpacesGrant], input: SpaceCreateInput) -> Done:
    fields = input.model_dump(by_alias=False)
    space = access.call(spaces.CREATE, build(spaces.CreateSpaceParams, **fields))
    access.created.add(space.id)
    details = {"action": "created", "spaceId": space.id}
    return Done(Item(id=space.id, text=space.name), details, operation_id=space.operation_id)


def _update_space(access: Access[SpacesGrant], input: SpaceUpdateInput) -> Done:
    _require([input.space_id], _known(access))
    space = access.call(spaces.UPDATE, build(spaces.UpdateSpaceParams, **dict(input)))
    details = {"action": "updated", "spaceId": space.id}
    return Done(Item(id=space.id, text=space.name), details, operation_id=space.operation_id)


def _merge_spaces(access: Access[SpacesGrant], input: SpaceMergeInput) -> Done:
    _require([input.target_space_id], _known(access))
    # Merging out of a space that the turn cannot read would be a way to read it.
    _require(input.source_space_ids, _readable(access))
    merged = access.call(spaces.MERGE, build(spaces.MergeSpacesParams, **dict(input)))
    details = merged.model_dump(include={"stored", "skipped", "links"})
    item = Item(id=merged.space.id, text=merged.space.name)
    return Done(item, details, operation_id=merged.operation_id)


def _readable(access: Access[SpacesGrant]) -> list[str]:
    return [*_active(access), *_ARCHIVES]


def _active(access: Access[SpacesGrant]) -> list[str]:
    return [*access.grant.active, *sorted(access.created.difference(access.grant.known))]


def _known(access: Access[SpacesGrant]) -> list[str]:
    return [*access.grant.known, *access.created]


def _require(ids: list[str], granted: list[str]) -> None:
    for id in (id for id in ids if id not in granted):
        raise NotInView("This turn cannot use that space. See mnemon_spaces.", space_id=id[:200])


def _space_of(access: Access[SpacesGrant], id: str, named: str | None) -> str:
    """The readable space that holds a memory."""
    readable = _readable(access)
    seen = access.seen[id].provenance.get("spaceId") if id in access.seen else None
    if space_id := named or seen:
        _require([str(space_id)], readable)
        return str(space_id)
    holders: list[str] = []
    for space_id in readable:
        with suppress(NotFound, Unsupported):
            held = access.call(memories.GET, build(memories.MemoryParams, id=id, space_id=space_id))
            if held.space_id in readable and held.space_id not in holders:
                holders.append(held.space_id)
    if len(holders) > 1:
        raise Ambiguous("Several spaces hold that id. Give a spaceId.", space_ids=holders)
    if not holders:
        raise NotInView("No space of this turn holds that id. Recall it first.", id=id[:200])
    return holders[0]


def _known_item(access: Access[SpacesGrant], id: str, space_id: str) -> Item:
    return access.seen.get(id) or Item(id=id, text="", provenance={"spaceId": space_id})


def _result(access: Access[SpacesGrant], memory: memories.Recalled) -> Item:
    item = item_of(access, memory)
    labels = [*item.labels, *["older"] * bool(memory.older_than)]
    return item.model_copy(
        update={"relevance": memory.relevance, "score": memory.score, "labels": labels}
    )


def item_of(access: Access[SpacesGrant], memory: Memory) -> Item:
    peers = [
        id
        for id in access.grant.active
        if (id in access.grant.personal) == (memory.space_id in access.grant.personal)
    ]
    place = layer_labels(memory.layer) + ([] if peers == [memory.space_id] else [memory.space_id])
    origin: dict[str, Any] = {
        "spaceId": memory.space_id,
        "category": memory.category,
        "createdAt": memory.created_at,
    } | layer_provenance(memory.layer)
    if memories.REQUESTED_TAG in memory.tags:
        origin[DICTATED] = True
    return Item(
        id=memory.id,
        text=memory.content,
        labels=[*place, local_day(memory.created_at), *["stale"] * bool(memory.stale)],
        identity="stale" if memory.stale else _FRESH,
        provenance=origin if memory.stale is None else {**origin, "stale": memory.stale},
    )


TOOLS = (
    Route(
        id="recall",
        name="mnemon_recall",
        description="Search long-term memory with a specific question.",
        input=RecallInput,
        capability="recall",
        run=_recall,
        prefetch=4,
    ),
    Route(
        id="related",
        name="mnemon_related",
        description="Follow the links of a recalled memory.",
        input=RelatedInput,
        capability="related",
        run=_related,
    ),
    Route(
        id="directory",
        name="mnemon_spaces",
        description="List the memory spaces.",
        input=Params,
        capability="browse",
        run=_directory,
    ),
    Route(
        id="health",
        name="mnemon_status",
        description="Check the health of memory.",
        input=Params,
        capability="status",
        run=_health,
    ),
    Action(
        id="remember",
        name="mnemon_remember",
        description="Save one lasting, self-contained fact. supersedes: the id of a memory that "
        "it corrects. sourcePaths: the files that it rests on. branches: [] for all.",
        input=RememberInput,
        capability="write",
        run=_remember,
    ),
    Action(
        id="forget",
        name="mnemon_forget",
        description="Retire a memory that is wrong, or that the user withdrew.",
        input=MemoryInput,
        capability="forget",
        run=_forget,
        overwrites=True,
    ),
    Action(
        id="link",
        name="mnemon_link",
        description="Link two memories of one space.",
        input=LinkInput,
        capability="link",
        run=_link,
    ),
    Action(
        id="create-space",
        name="mnemon_space_create",
        description="Create a space, if none suits a lasting topic.",
        input=SpaceCreateInput,
        capability="write",
        run=_create_space,
    ),
    Action(
        id="update-space",
        name="mnemon_space_update",
        description="Rename, describe or (de)activate a space.",
        input=SpaceUpdateInput,
        capability="write",
        run=_update_space,
        overwrites=True,
    ),
    Action(
        id="merge-spaces",
        name="mnemon_space_merge",
        description="Copy the memories of active spaces into another.",
        input=SpaceMergeInput,
        capability="write",
        run=_merge_spaces,
        overwrites=True,
    ),
)
