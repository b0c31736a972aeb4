"""Composes a View: asks the Sources, applies permissions, and checks the Strategy's proposal."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from mnemon_protocol.base import Problem
from mnemon_protocol.composition import Channel
from mnemon_protocol.errors import Unavailable
from mnemon_protocol.settings import Settings
from mnemon_protocol.views import Budget, Item
from mnemon_server.contracts.operations import Caller
from mnemon_server.contracts.source import Action, Facts, Projection, Source
from mnemon_server.contracts.strategy import Advice, Candidate, Offer, Proposal, Request, Share
from mnemon_server.view.assembly import Assembly
from mnemon_server.view.deadlines import Stage, cause_of
from mnemon_server.view.quoting import defused_line
from mnemon_server.view.tools import Offered
from mnemon_server.view.view import View, ViewPart

_DEFAULT_BUDGET = Budget()
_VIEWS_KEPT = 8
_MAINTENANCE = ("maintain", "export", "status")


class Composer:
    def __init__(self, assembly: Assembly, settings: Settings) -> None:
        self.assembly = assembly
        self.settings = settings
        self.prefetching = Stage("prefetch", settings.timeout_ms)
        self.supplementing = Stage("evidence", settings.timeout_ms)
        essential = {id for id, source in assembly.sources.items() if source.essential}
        self._asking = Stage("facts", settings.timeout_ms, essential)
        self._projecting = Stage("projection", settings.timeout_ms, essential)
        self._recent: tuple[object, dict[Budget, View]] = (None, {})

    def compose(self, budget: Budget | None, caller: Caller) -> View:
        budget = budget or _DEFAULT_BUDGET
        questions = {id: partial(_facts_of, s, caller) for id, s in self.assembly.sources.items()}
        facts, problems = self._asking.ask(questions, caller.control)
        state = [(id, f.revision, f.withheld, f.unavailable) for id, f in facts.items()], problems
        recent_state, views = self._recent
        if state != recent_state or len(views) > _VIEWS_KEPT:
            self._recent = (state, views := {})
        if (view := views.get(budget)) is None:
            view = self._compose_anew(facts, problems, budget, caller)
            if len(view.problems) == len(problems):  # a failed projection is tried again
                views[budget] = view
        return view

    def _compose_anew(
        self, facts: Mapping[str, Facts[Any]], failed: list[Problem], budget: Budget, caller: Caller
    ) -> View:
        left_out = dict.fromkeys(self.assembly.switched_off, "It is switched off in the settings.")
        left_out |= {problem.id or "": problem.message for problem in failed}
        permitted = self._permitted(facts, left_out)
        candidates = tuple(self._candidate(id, tools) for id, tools in permitted.items())
        proposal = self._propose(Request(candidates, budget))
        shares = proposal.shares
        projections, unprojected = self._project(shares, facts, caller)
        left_out |= {problem.id or "": problem.message for problem in unprojected}
        for share in proposal.shares:
            if share.required and share.source in left_out:
                raise Unavailable(f"The turn needs {share.source}. {left_out[share.source]}")
        parts = tuple(
            self._part(s, facts[s.source], permitted[s.source], projections.get(s.source))
            for s in shares
            if s.source not in left_out
        )
        if proposal.max_characters is not None:
            lowered = min(proposal.max_characters, budget.max_projection_characters)
            budget = budget.model_copy(update={"max_projection_characters": lowered})
        return View(
            strategy=self.assembly.strategy_id,
            enhancements=tuple(self.assembly.enhancements),
            explanation=proposal.explanation,
            parts=parts,
            guidance=tuple(filter(self._is_wanted, proposal.guidance)),
            budget=budget,
            make_room=proposal.make_room,
            problems=(*failed, *unprojected),
            left_out=left_out,
        )

    def _permitted(
        self, facts: Mapping[str, Facts[Any]], left_out: dict[str, str]
    ) -> dict[str, list[Offered]]:
        """The usable tools of each usable Source. The reasons for the rest go in `left_out`."""
        permitted = {}
        for id, of_source in facts.items():
            tools = self.assembly.tools[id]
            left_out |= {o.name: why for o in tools if (why := self._objection(o, of_source))}
            usable = [offered for offered in tools if offered.name not in left_out]
            if of_source.unavailable:
                left_out[id] = of_source.unavailable
            elif usable or self.settings.memory_topology.allows(id, "projection"):
                permitted[id] = usable
            else:
                left_out[id] = "The settings leave none of its channels automatic."
        return permitted

    def _objection(self, offered: Offered, facts: Facts[Any]) -> str | None:
        tool = offered.tool
        channel: Channel = "write" if offered.writes else "recall"
        if tool.capability in _MAINTENANCE:
            channel = "maintenance"
        if offered.writes and not self.settings.write_enabled:
            return "Memory is read-only: writeEnabled is false."
        if not self.settings.memory_topology.allows(offered.source, channel):
            return f"The {channel} channel of {offered.source} is not automatic."
        if isinstance(tool, Action) and tool.authority:
            return f"It needs the approval of {tool.authority}."
        return facts.withheld.get(tool.id)

    def _candidate(self, id: str, tools: Sequence[Offered]) -> Candidate:
        routes, actions = (
            tuple(Offer(o.tool.id, o.name, o.tool.capability) for o in tools if o.writes == writes)
            for writes in (False, True)
        )
        return Candidate(id, self.assembly.sources[id].role, routes, actions)

    def _propose(self, request: Request) -> Proposal:
        name = " with ".join([self.assembly.strategy_id, *self.assembly.enhancements])
        try:
            first, second = (Proposal.model_validate(self.assembly.propose(request)) for _ in "12")
        except Exception as error:
            raise Unavailable(f"The Strategy {name} failed. {cause_of(error, name)}") from None
        fault = _fault_in(first, request) if first == second else "it answers differently each time"
        if fault:
            raise Unavailable(f"The Strategy {name} was rejected: {fault}. Choose another.")
        return first

    def _project(
        self, shares: Sequence[Share], facts: Mapping[str, Facts[Any]], caller: Caller
    ) -> tuple[dict[str, Projection], list[Problem]]:
        questions: dict[str, Callable[[], Projection]] = {
            id: partial(_projection_of, self.assembly.sources[id], facts[id])
            for id in (share.source for share in shares)
            if self.settings.memory_topology.allows(id, "projection")
        }
        return self._projecting.ask(questions, caller.control)

    def _part(
        self, share: Share, facts: Facts[Any], tools: list[Offered], projection: Projection | None
    ) -> ViewPart:
        projection = projection or Projection()
        entries = tuple(projection.entries)
        routed = {} if share.weight else {e.id: "The Source is not resident." for e in entries}
        return ViewPart(
            source=share.source,
            role=self.assembly.sources[share.source].role,
            share=share,
            facts=facts,
            tools=tuple(offered for offered in tools if offered.tool.id in share.tools),
            entries=entries if share.weight else (),
            cover=projection.cover,
            hidden={**projection.hidden, **routed},
        )

    def _is_wanted(self, advice: Advice) -> bool:
        settings = self.settings
        return {
            "system": True,
            "layers": settings.storage_scope == "projects",
            "routing": settings.routing_guidance,
            "read-reminder": settings.lifecycle_enabled and settings.recall_mode == "guided",
            "write-reminder": settings.lifecycle_enabled and settings.writeback_mode == "guided",
        }[advice.kind]


def _facts_of(source: Source[Any], caller: Caller) -> Facts[Any]:
    facts = source.facts(caller)
    if not isinstance(facts, Facts) or not isinstance(facts.revision, str):
        raise Unavailable("It must return Facts, with text as the revision.")
    return facts


def _projection_of(source: Source[Any], facts: Facts[Any]) -> Projection:
    projection = source.project(facts.grant)
    entries = [Item.model_validate(entry) for entry in projection.entries]
    if len({entry.id for entry in entries}) < len(entries):
        raise Unavailable("Two of its entries share an id.")
    return Projection(entries, defused_line(projection.cover), dict(projection.hidden))


def _fault_in(proposal: Proposal, request: Request) -> str | None:
    candidates = {candidate.id: candidate for candidate in request.candidates}
    if len({share.source for share in proposal.shares}) < len(proposal.shares):
        return "it names a Source twice"
    routes = actions = 0
    for share in proposal.shares:
        if (candidate := candidates.get(share.source)) is None:
            return f"it names {share.source[:130]!r}, which is not available"
        wanted = set(share.tools)
        if wanted - {offer.id for offer in (*candidate.routes, *candidate.actions)}:
            return f"it asks for a tool that {share.source} does not offer"
        routes += sum(offer.id in wanted for offer in candidate.routes)
        actions += sum(offer.id in wanted for offer in candidate.actions)
    if routes > request.budget.max_routes or actions > request.budget.max_actions:
        return "it asks for more tools than the budget allows"
    return None
