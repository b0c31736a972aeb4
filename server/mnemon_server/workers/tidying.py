"""Better names and descriptions for spaces, proposed from a sample of what each holds."""

from mnemon_protocol import memories, spaces
from mnemon_protocol.agent import RunReceipt, RunResult, TidyParams
from mnemon_protocol.base import Model, Params
from mnemon_protocol.errors import Cancelled, DomainError, NotFound
from mnemon_protocol.spaces import Space
from mnemon_protocol.views import Item
from mnemon_server.contracts.operations import Operations
from mnemon_server.view.cost import cut
from mnemon_server.view.quoting import paragraphs
from mnemon_server.workers.held import Held
from mnemon_server.workers.loop import Role, Worker, data
from mnemon_server.workers.outcomes import outcome
from mnemon_server.workers.replies import InvalidResult

_SPACES = 20
_SAMPLES = 6
_SAMPLE_CHARACTERS = 300
_TOOL = "mnemon_space_update"


class _Update(Model):
    space_id: str
    title: str
    description: str


class _Proposal(Model):
    updates: list[_Update]


_TIDIER = Role(
    "metadata-maintenance",
    "For each space whose name or description does not say what it holds, propose a title of 2 to "
    "48 characters and a description of 12 to 200 that tells a writer what belongs there. Use the "
    "language of its memories.",
    _Proposal,
    max_tokens=4_096,
)


def tidy(worker: Worker, operations: Operations, params: TidyParams) -> RunResult:
    listed = operations.call(spaces.LIST, Params(), worker.caller).items
    active = {space.id: space for space in listed if space.active}
    for id in set(params.space_ids or ()).difference(active):
        raise NotFound("That is no active space. See spaces.list.", space_id=id)
    chosen = {id: active[id] for id in params.space_ids or list(active)[:_SPACES]}
    if not chosen:
        return outcome(worker.run_id, [])

    def check(proposal: _Proposal) -> None:
        ids = [update.space_id for update in proposal.updates]
        if len(set(ids)) < len(ids) or not chosen.keys() >= set(ids):
            raise InvalidResult("Each spaceId must be that of a listed space, at most once.")

    receipts: list[RunReceipt] = []
    failure = None
    try:
        briefing = paragraphs(*(_shown(worker, operations, space) for space in chosen.values()))
        for update in worker.work(_TIDIER, briefing, check=check).updates:
            receipts += _applied(worker, operations, chosen[update.space_id], update)
    except DomainError as error:
        failure = error.message
    except Cancelled:
        if not receipts:
            raise
        failure = "The run was cancelled."
    return outcome(worker.run_id, receipts, worker.model.kind, failure)


def _shown(worker: Worker, operations: Operations, space: Space) -> str:
    items = [Item(id=space.id, text=f"{space.name}: {space.description}", labels=["space"])]
    if "browse" in space.capabilities:
        sample = memories.ListMemoriesParams(space_id=space.id, limit=_SAMPLES)
        found = operations.call(memories.LIST, sample, worker.caller).items
        items += [Item(id="sample", text=cut(m.content, _SAMPLE_CHARACTERS)) for m in found]
    return data("space", items)


def _applied(
    worker: Worker, operations: Operations, space: Space, update: _Update
) -> list[RunReceipt]:
    title, description = " ".join(update.title.split()), " ".join(update.description.split())
    is_new = (title, description) != (space.name, space.description)
    if not (is_new and 2 <= len(title) <= 48 and 12 <= len(description) <= 200):
        return []
    change = spaces.UpdateSpaceParams(space_id=space.id, name=title, description=description)
    try:
        saved = operations.call(spaces.UPDATE, change, worker.caller_of_a_step())
    except Held as held:
        return [RunReceipt(tool=_TOOL, action="held", completion="candidate", id=held.id)]
    fields = saved.model_dump(include={"id", "operation_id"})
    return [RunReceipt(tool=_TOOL, action="updated", completion="committed", **fields)]
