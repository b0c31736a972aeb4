"""The View: what a turn is shown and may reach. It is immutable; narrowing makes a copy."""

import hashlib
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

from mnemon_protocol.base import Problem
from mnemon_protocol.views import Budget, Item, SourceInView, ToolDefinition, ViewInfo
from mnemon_server.contracts.source import Facts, Route
from mnemon_server.contracts.strategy import Advice, Share
from mnemon_server.storage.dsh_text import compact_json
from mnemon_server.view.cost import cost_of, tokens_in
from mnemon_server.view.quoting import holds_any
from mnemon_server.view.tools import Offered, definitions_of, effects_of
from mnemon_server.view.wake import Section, WakeLayout, lay_out


@dataclass(frozen=True)
class ViewPart:
    """One Source in a View."""

    source: str
    role: str
    share: Share
    facts: Facts[Any]
    tools: tuple[Offered, ...]
    entries: tuple[Item, ...]
    cover: str
    hidden: Mapping[str, str]
    already_omitted: int = 0

    @property
    def section(self) -> Section:
        rest = (o.name for o in self.tools if isinstance(o.tool, Route) and o.tool.continues)
        return Section(
            self.source,
            self.share.weight,
            self.entries,
            self.cover,
            next(rest, None),
            self.already_omitted,
        )


@dataclass(frozen=True, eq=False)
class View:
    """Shared by the turns that begin in the same state, along with its cached properties."""

    strategy: str
    enhancements: tuple[str, ...]
    explanation: str
    parts: tuple[ViewPart, ...]
    guidance: tuple[Advice, ...]
    budget: Budget
    make_room: bool
    problems: tuple[Problem, ...]
    left_out: Mapping[str, str]
    """Why each missing Source (by id) and tool (by name) was left out."""
    erased: tuple[str, ...] = ()
    """Erased texts that a Source's pinned snapshot may still hold."""

    @cached_property
    def tools(self) -> dict[str, Offered]:
        return {offered.name: offered for part in self.parts for offered in part.tools}

    @cached_property
    def definitions(self) -> list[ToolDefinition]:
        return definitions_of(list(self.tools.values()))

    @cached_property
    def effects(self) -> dict[str, Literal["adds", "overwrites"]]:
        return effects_of(list(self.tools.values()))

    @cached_property
    def layout(self) -> WakeLayout:
        guidance = [a.text for a in self.guidance if a.needs is None or a.needs in self.tools]
        warnings = [f"The {p.id} memory is unavailable in this turn." for p in self.problems]
        return lay_out(guidance, [part.section for part in self.parts], warnings, self.budget)

    @cached_property
    def text(self) -> str:
        return self.layout.text

    @cached_property
    def tokens(self) -> int:
        return tokens_in(self.text)

    @cached_property
    def shown(self) -> dict[str, dict[str, Item]]:
        """The entries in the Wake: by Source, then by id."""
        lines = self.layout.lines
        return {
            part.source: {e.id: e for e in part.entries if e.id in lines.get(part.source, ())}
            for part in self.parts
        }

    @cached_property
    def info(self) -> ViewInfo:
        sources = [
            SourceInView(
                id=part.source,
                role=part.role,
                revision=part.facts.revision,
                shown=len(self.shown[part.source]),
                omitted=self._omitted(part),
                tokens=tokens_in("\n".join(self.layout.lines.get(part.source, {}).values())),
            )
            for part in self.parts
        ]
        described = [model.model_dump() for model in (self.budget, *sources)]
        content = compact_json(
            [self.strategy, self.enhancements, self.text, [*self.tools], described]
        )
        digest = hashlib.sha256(content.encode()).hexdigest()
        return ViewInfo(
            id=f"view:{digest}",
            digest=digest,
            strategy=self.strategy,
            enhancements=list(self.enhancements),
            sources=sources,
            problems=list(self.problems),
        )

    @cached_property
    def writable_roles(self) -> set[str]:
        return {part.role for part in self.parts if any(o.writes for o in part.tools)}

    def shown_texts(self) -> set[str]:
        return {entry.text for entries in self.shown.values() for entry in entries.values()}

    def room_after(self, wake: str) -> WakeLayout:
        """An empty layout with the room that `wake` leaves, which may be only the changes."""
        rest = WakeLayout(self.layout.room)
        if wake is not self.text:
            rest.room += cost_of(self.text) - cost_of(wake)
        return rest

    def part(self, source: str) -> ViewPart:
        return next(part for part in self.parts if part.source == source)

    def narrowed(
        self,
        *,
        tools: Collection[str] | None = None,
        sources: Collection[str] | None = None,
        budget: Budget | None = None,
    ) -> "View":
        """A View limited to the given tools, sources and budget. It is never wider than this."""
        if tools is None and sources is None and budget is None:
            return self
        budget = _lower(self.budget, budget) if budget else self.budget
        parts = [part for part in self.parts if sources is None or part.source in sources]
        wanted = [o for part in parts for o in part.tools if tools is None or o.name in tools]
        routes = [o.name for o in wanted if not o.writes][: budget.max_routes]
        actions = [o.name for o in wanted if o.writes][: budget.max_actions]
        kept = {*routes, *actions, *(part.source for part in parts)}
        dropped = {*self.tools, *self.shown} - kept
        return replace(
            self,
            budget=budget,
            parts=tuple(
                replace(
                    part,
                    tools=tuple(offered for offered in part.tools if offered.name in kept),
                    entries=tuple(self.shown[part.source].values()),
                    already_omitted=self._omitted(part),
                )
                for part in parts
            ),
            left_out={**self.left_out, **dict.fromkeys(dropped, "The client left it out.")},
        )

    def without_reminders(self) -> "View":
        kept = tuple(advice for advice in self.guidance if not advice.kind.endswith("reminder"))
        return replace(self, guidance=kept)

    def without_texts(self, erased: Sequence[str]) -> "View":
        parts = tuple(
            replace(part, entries=tuple(e for e in part.entries if not holds_any(e, erased)))
            for part in self.parts
        )
        return replace(self, parts=parts, erased=(*self.erased, *erased))

    def _omitted(self, part: ViewPart) -> int:
        return part.already_omitted + len(part.entries) - len(self.shown[part.source])


def _lower(first: Budget, second: Budget) -> Budget:
    limits = {name: getattr(second, name) for name in second.model_fields_set}
    return first.model_copy(
        update={
            name: limit if getattr(first, name) is None else min(limit, getattr(first, name))
            for name, limit in limits.items()
            if limit is not None
        }
    )
