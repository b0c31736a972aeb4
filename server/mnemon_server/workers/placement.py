"""Chooses the Provider of a new space. Rules pick the candidates, and a model picks one."""

from collections.abc import Callable, Sequence
from typing import Literal

from pydantic import Field

from mnemon_protocol.base import Model
from mnemon_protocol.errors import Unavailable
from mnemon_protocol.providers import ProviderInfo
from mnemon_protocol.spaces import NATIVE, CreateSpaceParams, Placement
from mnemon_protocol.supervision import PersistenceStrategy, PlacementRules
from mnemon_protocol.views import Item
from mnemon_server.storage.clock import timestamp
from mnemon_server.view.quoting import paragraphs
from mnemon_server.workers.loop import Role, Worker, data
from mnemon_server.workers.replies import InvalidResult

_LOCAL = (NATIVE, "holographic", "byterover")
"""Any other counts as remote, since nothing shows where it sends its data."""


class Choice(Model):
    provider_id: str
    reason: str = Field(min_length=1, max_length=1_000)
    confidence: Literal["high", "medium", "low"]


Chooser = Callable[[Sequence[ProviderInfo]], Choice | None]

_PLACER = Role(
    "placement",
    "Choose which of the listed providers should keep a new memory space, and say why.",
    Choice,
    max_tokens=1_024,
)


def placement_among(
    providers: Sequence[ProviderInfo], rules: PlacementRules, choose: Chooser
) -> Placement:
    """Pick a Provider, asking `choose` only if several pass the rules.

    If `choose` returns None, the rules' preference decides.
    """
    applied = [
        f"allowed:{','.join(rules.allowed_provider_ids)}",
        *["data-boundary:local-only"] * (rules.data_boundary == "local-only"),
        *(f"requires:{capability}" for capability in rules.required_capabilities),
        f"preference:{rules.preference}",
    ]
    if not (candidates := _candidates(providers, rules)):
        raise Unavailable(
            f"No configured Provider passes persistenceStrategy.rules ({'; '.join(applied)})."
        )
    is_open = len(candidates) > 1
    chosen = choose(candidates) if is_open else None
    by_rules = Choice(
        provider_id=candidates[0].id,
        reason="The first by preference." if is_open else "The only one that the rules allow.",
        confidence="low" if is_open else "high",
    )
    return Placement(
        **dict(chosen or by_rules),
        decided_by="llm" if chosen else "rules",
        candidate_provider_ids=[each.id for each in candidates],
        applied_rules=applied,
        decided_at=timestamp(),
    )


def choice_of(
    worker: Worker,
    space: CreateSpaceParams,
    candidates: Sequence[ProviderInfo],
    strategy: PersistenceStrategy,
) -> Choice:
    """Have the model pick a candidate. It is shown no Provider's settings."""

    def check(choice: Choice) -> None:
        if all(each.id != choice.provider_id for each in candidates):
            raise InvalidResult("The providerId must be that of a listed provider.")

    listed = (
        Item(
            id=each.id,
            labels=["local" if each.id in _LOCAL else "remote", *each.capabilities],
            text=each.description,
        )
        for each in candidates
    )
    briefing = paragraphs(
        data("providers", listed),
        data("space", [Item(id="space", text=f"{space.name}: {space.description}")]),
        f"The operator's preference is {strategy.rules.preference}. {strategy.prompt}",
    )
    return worker.work(_PLACER, briefing, check=check)


def _candidates(providers: Sequence[ProviderInfo], rules: PlacementRules) -> list[ProviderInfo]:
    """The Providers that pass the rules, most preferred first."""
    ready = {each.id: each for each in providers if each.enabled and each.approved}
    passing = [
        ready[id]
        for id in dict.fromkeys(rules.allowed_provider_ids)
        if id in ready
        and (id in _LOCAL or rules.data_boundary != "local-only")
        and set(rules.required_capabilities) <= set(ready[id].capabilities)
    ]
    if rules.preference == "balanced":
        return passing
    return sorted(passing, key=lambda p: (p.id in _LOCAL) != (rules.preference == "local-first"))
