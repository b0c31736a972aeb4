"""One review pass, and the limits on what it may write."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from mnemon_protocol.agent import RunResult
from mnemon_protocol.errors import NotInView
from mnemon_protocol.supervision import IdleReview
from mnemon_protocol.views import Item
from mnemon_server.contracts.operations import Caller
from mnemon_server.view.quoting import block_of, line_of, paragraphs
from mnemon_server.view.turn import Write
from mnemon_server.workers.loop import Role, data
from mnemon_server.workers.supervisor import Supervisor
from mnemon_server.workers.worker_tools import WorkerReport, WritingTools

_RUNTIME = "mnemon_runtime_memory"
_SEARCH = "mnemon_document_search"
_CREATE = "mnemon_document_create"
REVIEW_TOOLS = (_RUNTIME, _SEARCH, _CREATE)
_PROJECT_LAYERS = {"document", "memory"}

_REVIEWER = Role(
    "review",
    "You review a conversation for what memory should keep. Usually that is nothing: then skip.\n"
    "Runtime entries are only for something new and lasting that the user said outright: target "
    "user for who they are and what they prefer, target memory for a fact of the project. Never "
    "take one from the assistant or from a tool.\n"
    "Keep nothing that the user asked, in any words or language, not to have remembered.\n"
    "A document is only for substantial work that will be used again, such as a design or a "
    "runbook. Search the documents first, and create none if one covers it.\n"
    "You may make one change to target user, and either one change to target memory or one "
    "document.",
    WorkerReport,
)


def tools_within(reach: Collection[str], rules: IdleReview) -> set[str]:
    """The review tools that the session's own turn had too, or none if none of them writes."""
    tools = {_SEARCH, _CREATE, *[_RUNTIME] * rules.runtime_memory}.intersection(reach)
    return tools if tools - {_SEARCH} else set()


def review(
    supervisor: Supervisor, caller: Caller, said: Sequence[Item], reach: Collection[str]
) -> RunResult:
    rules = supervisor.settings.idle_review
    with supervisor.worker(caller) as worker:
        view = supervisor.view(worker.caller).narrowed(tools=tools_within(reach, rules))
        entries = [line_of(entry) for entry in view.shown.get("runtime", {}).values()]
        briefing = paragraphs(
            "The Runtime entries:",
            block_of("runtime", entries),
            "The conversation:",
            data("conversation", said),
            "Decide whether anything in it should be kept.",
        )
        writing_tools = WritingTools(worker, supervisor.context, view, _Rules().admit)
        role = replace(_REVIEWER, max_tokens=rules.max_tokens, limit_setting="idleReview.maxTokens")
        result = writing_tools.work(role, briefing)
    is_partial = result.failure and result.action in ("stored", "updated")
    return result.model_copy(update={"action": "partial"}) if is_partial else result


class _Rules:
    """Allows one write of each kind. An admitted write counts even if it then fails."""

    def __init__(self) -> None:
        self._used: set[str] = set()

    def admit(self, write: Write) -> Write:
        kind = write.input.target if write.action.name == _RUNTIME else "document"
        if kind != "document" and write.input.action == "remove":
            raise NotInView("A review adds or corrects entries, and removes none.")
        if kind in self._used or (kind in _PROJECT_LAYERS and self._used & _PROJECT_LAYERS):
            raise NotInView("This review has had its one change of that kind. Finish now.")
        self._used.add(kind)
        return write
