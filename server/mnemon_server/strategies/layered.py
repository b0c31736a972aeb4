"""The default Strategy."""

from mnemon_protocol.errors import InvalidSettings
from mnemon_server.contracts.source import ROLES, WORKING_CONTEXT
from mnemon_server.contracts.strategy import (
    Advice,
    Candidate,
    Proposal,
    ReadPolicy,
    Request,
    Strategy,
)
from mnemon_server.strategies.retrieval_budget import RetrievalBudget
from mnemon_server.strategies.shares import GROUND_RULES, shares_of

_GUIDANCE = (
    *GROUND_RULES,
    Advice(text="The newest entries supersede older ones. One that is absent may only be omitted."),
    Advice(
        needs="mnemon_runtime_memory",
        text="With mnemon_runtime_memory, who the user is goes to `user` and project facts to "
        "`memory`. Add what is new, replace what was corrected, remove only what was withdrawn "
        "or disproved. `critical` is for firm rules. Never edit memory's files.",
    ),
    Advice(
        needs="mnemon_remember",
        text="Decisions, causes and lessons that need not be in every turn go to mnemon_remember.",
    ),
    Advice(
        kind="routing",
        needs="mnemon_document_search",
        text="For project records, use mnemon_document_search.",
    ),
    Advice(
        kind="routing",
        needs="mnemon_recall",
        text="For exact history, and for entries that were archived, use mnemon_recall.",
    ),
    Advice(
        kind="read-reminder",
        needs="mnemon_recall",
        text="Look things up when the answer rests on earlier work; otherwise retrieve nothing.",
    ),
    Advice(
        kind="write-reminder",
        needs="mnemon_runtime_memory",
        text="Save corrections and lasting preferences without being asked.",
    ),
)


class Layered(Strategy):
    """Runtime memory is resident; the other Sources are read on a per-turn budget."""

    def propose(self, request: Request) -> Proposal:
        candidates = request.candidates if request.chosen else _one_for_each_role(request)
        return Proposal(
            shares=shares_of(candidates, request.budget, _weight),
            explanation="Working context is resident. Other Sources are reached through tools.",
            guidance=_GUIDANCE,
            make_room=True,
        )

    def read_policy(self) -> ReadPolicy:
        return RetrievalBudget()


def _weight(candidate: Candidate) -> int:
    return int(candidate.role == WORKING_CONTEXT)


def _one_for_each_role(request: Request) -> list[Candidate]:
    chosen = []
    for role in ROLES:
        if len(holders := [c for c in request.candidates if c.role == role]) > 1:
            raise InvalidSettings(
                f"{' and '.join(c.id for c in holders)} share the role {role}. "
                "Switch one off, or choose among them with the enhancement `scoped`."
            )
        chosen += holders
    return chosen
