"""An enhancement that brings the decision records into any Strategy's View."""

from dataclasses import replace

from mnemon_server.sdk import Advice, Enhancement, Proposal, Propose, Request, Share


class WithDecisions(Enhancement):
    """Makes the latest decisions resident, and keeps one tool of the budget for searching them."""

    slot = "decisions"

    def propose(self, request: Request, inner: Propose) -> Proposal:
        records = next((c for c in request.candidates if c.id == "decisions"), None)
        if records is None:
            return inner(request)
        tools = tuple(offer.id for offer in records.routes)[: request.budget.max_routes]
        left = {"max_routes": request.budget.max_routes - len(tools)}
        others = tuple(candidate for candidate in request.candidates if candidate is not records)
        proposal = inner(
            replace(request, candidates=others, budget=request.budget.model_copy(update=left))
        )
        share = Share(source=records.id, tools=tools, weight=1)
        advice = Advice(
            text="For why the design is as it is, use decision_search.", needs="decision_search"
        )
        return proposal.model_copy(
            update={"shares": (*proposal.shares, share), "guidance": (*proposal.guidance, advice)}
        )
