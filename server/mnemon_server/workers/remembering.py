"""Save to memory: a model judges one text, rewords it and picks its space. It cannot forget."""

from collections import Counter
from dataclasses import replace

from mnemon_protocol import memories
from mnemon_protocol.agent import RunReceipt, RunResult
from mnemon_protocol.base import LayerName
from mnemon_protocol.errors import NotInView
from mnemon_protocol.validation import build
from mnemon_protocol.views import Item
from mnemon_server.contracts.operations import Caller, Operations
from mnemon_server.sources.spaces.tools import COMPLETION, RememberInput
from mnemon_server.view.quoting import paragraphs
from mnemon_server.view.turn import TurnContext, Write
from mnemon_server.view.view import View
from mnemon_server.workers.loop import Role, Worker, data, new_run_id
from mnemon_server.workers.outcomes import outcome
from mnemon_server.workers.worker_tools import WorkerReport, WritingTools

REMEMBER = "mnemon_remember"
CREATE_SPACE = "mnemon_space_create"

_READS = ("mnemon_spaces", "mnemon_recall", "mnemon_related")
_MOST_CALLS = {REMEMBER: 5, "mnemon_link": 5, CREATE_SPACE: 1}
_QUERY_CHARACTERS = 2_000
_SIMILAR = 10

_WRITER = Role(
    "write",
    "You file one candidate text in long-term memory.\n"
    "1. Save only what is stable, reusable, supported by the candidate and no secret. Otherwise "
    "skip it, and say why.\n"
    "2. If a stored memory already says it, skip it. If it corrects a stored memory, pass that "
    "memory's id as supersedes.\n"
    "3. Word each fact so that it stands alone, in the candidate's language. Keep names, numbers "
    "and dates exact, and add nothing.\n"
    "4. Save it with mnemon_remember, in the narrowest space that fits. Create a space only for a "
    "distinct, recurring topic that none covers.",
    WorkerReport,
)


def save(
    worker: Worker,
    context: TurnContext,
    view: View,
    params: RememberInput,
    created: set[str] | None = None,
    *,
    in_project: bool,
) -> RunResult:
    """Have a model decide whether and how to save `params.content`.

    The model reaches no more than the caller could: `view`, and the spaces in `created`. It cannot
    change any field of `params` but the text.
    """
    tools = {*_READS, *_MOST_CALLS} - ({CREATE_SPACE} if params.space_id else set())
    writing_tools = WritingTools(
        worker, context, view.narrowed(tools=tools), _Rules(params, in_project).admit
    )
    if created is not None:
        writing_tools.turn.created[view.tools[REMEMBER].source] = created
    wishes = params.model_dump_json(include={"space_id", "supersedes", "everywhere"})
    briefing = paragraphs(
        "The spaces:",
        writing_tools.read("mnemon_spaces"),
        "Stored memories that resemble the candidate:",
        writing_tools.read("mnemon_recall", query=params.content[:_QUERY_CHARACTERS]),
        "The candidate:",
        data("candidate", [Item(id="candidate", text=params.content)]),
        "" if wishes == "{}" else data("request", [Item(id="given", text=wishes)]),
        "Decide whether and how to save the candidate.",
    )
    return writing_tools.work(_WRITER, briefing)


def save_as_written(operations: Operations, caller: Caller, params: RememberInput) -> RunResult:
    run_id = new_run_id()
    fields = {name: value for name, value in params if value is not None}
    stored = operations.call(
        memories.REMEMBER, build(memories.RememberParams, **fields), replace(caller, run_id=run_id)
    )
    receipt = RunReceipt(
        tool=REMEMBER,
        completion=COMPLETION[stored.action],
        **stored.model_dump(include={"action", "id", "space_id", "operation_id"}),
    )
    result = outcome(run_id, [receipt])
    summary = f"No model judged the text, so it was taken as written. {result.summary}"
    return result.model_copy(update={"summary": summary})


class _Rules:
    def __init__(self, params: RememberInput, in_project: bool) -> None:
        self._params, self._in_project = params, in_project
        self._calls: Counter[str] = Counter()
        self._retired: str | None = None

    def admit(self, write: Write) -> Write:
        name = write.action.name or ""
        self._calls[name] += 1
        if self._calls[name] > _MOST_CALLS[name]:
            raise NotInView(f"One run may call {name} {_MOST_CALLS[name]} times. Finish now.")
        if name != REMEMBER:
            return write
        fixed = {key: value for key, value in self._params if value and key != "content"}
        if self._retired:
            fixed.pop("supersedes", None)
        if self._in_project:
            fixed = self._layer_kept(write) | fixed
        write = replace(write, input=write.input.model_copy(update=fixed))
        if write.input.supersedes:
            self._check_correction(write, write.input.supersedes)
        return write

    def _layer_kept(self, write: Write) -> dict[str, object]:
        """Overrides that keep the write in the caller's layer, which the model may not change."""
        is_personal = write.input.space_id in write.access.grant.personal
        is_other_layer = is_personal != bool(self._params.everywhere)
        return {"everywhere": None} | ({"space_id": None} if is_other_layer else {})

    def _check_correction(self, write: Write, retired: str) -> None:
        """Let a run supersede one memory, which the caller named or the candidate text recalls.

        Otherwise superseding would be a way to forget anything. The query is the candidate, so no
        text that the model read or wrote can widen the choice.
        """
        if self._retired not in (None, retired):
            raise NotInView("One run may supersede one memory.")
        if retired != self._params.supersedes:
            query = memories.RecallParams(
                query=self._params.content,
                limit=_SIMILAR,
                policy="balanced-v1",
                layer=self._layer(),
            )
            if all(
                memory.id != retired for memory in write.access.call(memories.RECALL, query).results
            ):
                raise NotInView("That memory is not about the candidate. Save without supersedes.")
        self._retired = retired

    def _layer(self) -> LayerName | None:
        """The layer that the candidate will be saved in, or None to search them all."""
        params = self._params
        if not self._in_project or params.space_id:
            return None
        return "personal" if params.everywhere else "project"
