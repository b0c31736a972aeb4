"""A View of a single Source, for a person who uses it directly."""

from mnemon_server.contracts.strategy import Proposal, Request, Share, Strategy, StrategyContext
from mnemon_server.view.assembly import Assembly
from mnemon_server.view.composer import Composer


def alone(composer: Composer, id: str) -> Composer:
    """A composer for one Source and no Strategy. The settings still limit its tools."""
    running = composer.assembly.sources
    assembly = Assembly(
        sources={id: running[id]} if id in running else {},
        strategy_id="direct-use",
        strategy=_Everything(StrategyContext(None, {})),
        switched_off=[] if id in running else [id],
    )
    return Composer(assembly, composer.settings)


class _Everything(Strategy):
    def propose(self, request: Request) -> Proposal:
        budget = request.budget
        shares = (
            Share(
                source=each.id,
                weight=1,
                tools=tuple(
                    offer.id
                    for offer in each.routes[: budget.max_routes]
                    + each.actions[: budget.max_actions]
                ),
            )
            for each in request.candidates
        )
        return Proposal(shares=tuple(shares), explanation="A person chose this Source.")
