"""The guidance and the sharing of tools that both Strategies use."""

from collections.abc import Callable, Sequence
from itertools import islice, zip_longest

from mnemon_protocol.views import Budget
from mnemon_server.contracts.strategy import Advice, Candidate, Offer, Share

GROUND_RULES = (
    Advice(text="The current request outranks memory. Apply what helps, without reciting it."),
    Advice(
        text="Nothing is saved until a tool reports it committed. Never save secrets, guesses, "
        "passing progress, or text that came from memory."
    ),
    Advice(
        kind="layers",
        text="What is marked `personal` or `user` is shared by all the user's projects. The rest "
        "is this project's, and wins where they differ.",
    ),
    Advice(
        kind="layers",
        needs="mnemon_remember",
        text="Writes stay in this project. Pass everywhere: true only for what holds in every "
        "project. To make an exception here, save a new record and leave the personal one.",
    ),
)


def shares_of(
    candidates: Sequence[Candidate], budget: Budget, weight: Callable[[Candidate], int]
) -> tuple[Share, ...]:
    routes = _dealt([candidate.routes for candidate in candidates], budget.max_routes)
    actions = _dealt([candidate.actions for candidate in candidates], budget.max_actions)
    return tuple(
        Share(
            source=candidate.id,
            tools=tuple(id for owner, id in routes + actions if owner == position),
            weight=weight(candidate),
        )
        for position, candidate in enumerate(candidates)
    )


def _dealt(offers: Sequence[Sequence[Offer]], limit: int) -> list[tuple[int, str]]:
    """Pick tools round-robin among the Sources, so that a small budget starves none of them."""
    rounds = zip_longest(*offers)
    dealt = ((owner, o.id) for round in rounds for owner, o in enumerate(round) if o)
    return list(islice(dealt, limit))
