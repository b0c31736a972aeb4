"""One turn: the calls that a model makes inside its View, and their summary."""

import itertools
import os
import threading
import time
from collections import ChainMap, Counter, deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, get_args

from mnemon_protocol.base import LayerName
from mnemon_protocol.errors import (
    Cancelled,
    Capacity,
    DomainError,
    InvalidParams,
    NotInView,
    Unavailable,
)
from mnemon_protocol.turns import Activity, FailedCall, Trigger, TurnRecord, TurnSummary
from mnemon_protocol.validation import parse
from mnemon_protocol.views import Called, Compiled, CompileParams, Item
from mnemon_server.contracts.operations import Caller, Control, Operations
from mnemon_server.contracts.source import NARRATIVE, Access, Action, Done, Found, Route
from mnemon_server.contracts.strategy import Read, ReadPolicy
from mnemon_server.storage.clock import format_tick, timestamp
from mnemon_server.view.composer import Composer
from mnemon_server.view.cost import title_of
from mnemon_server.view.deadlines import cause_of
from mnemon_server.view.leases import Leased
from mnemon_server.view.quoting import defused_line, holds_any
from mnemon_server.view.records import TurnRecords
from mnemon_server.view.results import bounded, evidence_of, receipt_of
from mnemon_server.view.session import SentLog
from mnemon_server.view.tools import (
    GENERIC_ACTION,
    GENERIC_ROUTE,
    GenericAction,
    GenericRoute,
    Offered,
)
from mnemon_server.view.view import View

_RETRIEVED_PER_CALL = 8
_ACTIVITY_KEPT = 200
_FAILURES_KEPT = 20
_SEEN_KEPT = 2_000

_numbers = itertools.count()


@dataclass(frozen=True)
class Write:
    """A call of an action that its View allows, and that has not run yet."""

    view: View
    source: str
    action: Action
    access: Access[Any]
    input: Any

    def run(self) -> Done:
        return self.action.run(self.access, self.input)


@dataclass(frozen=True)
class TurnContext:
    """What a generation gives the turns that begin in it."""

    composer: Composer
    operations: Operations
    permit: Callable[[object], None]
    """Takes an action's input as JSON, and raises if it may not be written just now."""
    perform: Callable[[Write], Done]
    """Runs a write, or hands it to whoever supervises it."""
    records: TurnRecords
    lease: Leased[Any]

    def view_for(self, params: CompileParams, caller: Caller) -> View:
        return self.composer.compose(params.budget, caller).narrowed(tools=params.tools)

    def close(self) -> None:
        self.composer.assembly.close()


class _Step(NamedTuple):
    list: str
    source: str
    tool: str
    item: Item
    operation_id: str | None


class Turn:
    def __init__(
        self,
        view: View,
        context: TurnContext,
        caller: Caller,
        session: SentLog,
        params: CompileParams,
        inherited: dict[str, set[str]] | None,
    ) -> None:
        """For a child agent's turn, `inherited` holds the ids that its parent had created."""
        self.view = view
        self.context = context
        start = context.records.next_start()
        is_own = caller.turn_id == params.turn_id  # a worker writes for the turn that began it
        self.caller = replace(caller, turn_start=start) if is_own else caller
        self.follows = params.follow and inherited is None
        self.created = {source: set(ids) for source, ids in (inherited or {}).items()}
        self.compiled: Compiled
        self.trigger: Trigger | None = None
        self.ended = False
        self.used_at = time.monotonic()
        self.position = f"{format_tick(start)}{os.getpid():x}.{next(_numbers):x}"
        self._started_at = timestamp()
        self._session = session
        self._delegated = inherited is not None
        self._params = params
        self._policy = (
            context.composer.assembly.strategy.read_policy() if params.metered else ReadPolicy()
        )
        self._dispatched: Counter[str] = Counter()
        self._counts: Counter[str] = Counter()
        self._steps: list[_Step] = []
        self._failed: deque[FailedCall] = deque(maxlen=_FAILURES_KEPT)
        self._seen: dict[str, dict[str, Item]] = {}
        # Parallel calls share the budget, and a repeat must wait for the result that it replays.
        self._reading = {source: threading.Lock() for source in context.composer.assembly.sources}
        self._state = threading.Condition()
        self._writing = 0

    def access(self, source: str, control: Control) -> Access[Any]:
        return Access(
            grant=self.view.part(source).facts.grant,
            caller=replace(self.caller, control=control),
            operations=self.context.operations,
            budget=self.view.budget,
            seen=ChainMap(self._seen.get(source, {}), self.view.shown[source]),
            created=self.created.setdefault(source, set()),
            delegated=self._delegated,
            make_room=self.view.make_room,
            writable_roles=self.view.writable_roles,
        )

    def call(self, name: str, input: object, control: Control) -> Called:
        try:
            if self.follows:
                self._catch_up(name, replace(self.caller, control=control))
            offered, input = self._resolve(name, {} if input is None else input)
            params = parse(offered.tool.input, input)
            with _blamed_on(offered):
                if isinstance(offered.tool, Action):
                    return self._write(offered, offered.tool, params, control)
                return self._read(offered, offered.tool, params, control)
        except Exception as error:
            self._note_failure(name, error)
            raise

    def prefetched(self, source: str, items: Sequence[Item]) -> None:
        self._note("prefetched", source, "prefetch", items)

    def end(self) -> None:
        """Waits for the writes under way, so that the final summary is true."""
        with self._state:
            self.ended = True
            self._state.wait_for(lambda: not self._writing)

    def summary(self, *, titles: bool = True) -> TurnSummary:
        with self._state:
            steps, counts = list(self._steps), self._counts.copy()
        lists: dict[str, list[Activity]] = {"prefetched": [], "retrieved": [], "writebacks": []}
        for step in steps:
            lists[step.list].append(_activity_of(step, titles))
        counters = ("recalls", "writes", "document_searches", "inspections", "failures")
        return TurnSummary.model_validate(
            {"session_id": self.caller.session_id, "turn_id": self.caller.turn_id}
            | {"final": self.ended and not self._writing}
            | {counter: counts[counter] for counter in counters}
            | lists
        )

    def record(self) -> TurnRecord:
        return TurnRecord(
            **dict(self.summary(titles=False)),
            client=self.caller.client,
            started_at=self._started_at,
            view=self.compiled.view,
            tools=list(self.view.tools),
            entries=[id for entries in self.view.shown.values() for id in entries],
            wake_tokens=self.compiled.wake.tokens,
            trigger=self.trigger,
            failed_calls=list(self._failed.copy()),
        )

    def erase(self, is_erased: Callable[[Item], bool], view: View) -> None:
        """Blank the erased items, and switch to `view`, which already lacks them."""
        blank = {"text": "", "labels": []}
        with self._state:
            for position, step in enumerate(self._steps):
                if is_erased(step.item):
                    self._steps[position] = step._replace(item=step.item.model_copy(update=blank))
            evidence: dict[str, list[Item]] = {}
            for step in self._steps:
                if step.list == "prefetched" and step.item.text:
                    evidence.setdefault(step.source, []).append(step.item)
            for seen in self._seen.values():
                seen |= {id: item.model_copy(update=blank) for id, item in seen.items()}
            self.view = view
            wake = SentLog().wake(view, evidence, "full")
            self.compiled = self.compiled.model_copy(update={"wake": wake})
        for part in view.parts:
            self._policy.outdate(part.source)

    def _catch_up(self, tool: str, caller: Caller) -> None:
        """Compose the View again if the tool's Source has changed. Asking one Source is cheap."""
        if offered := self.view.tools.get(tool):
            with suppress(Exception):  # composing again will report the failure
                source = self.context.composer.assembly.sources[offered.source]
                if source.facts(caller).revision == self.view.part(offered.source).facts.revision:
                    return
        self.view = self.context.view_for(self._params, caller)

    def _resolve(self, name: str, input: object) -> tuple[Offered, object]:
        tools = self.view.tools
        if name == GENERIC_ROUTE:
            route = parse(GenericRoute, input)
            name, input = route.route_id, route.input
            tools = {o.address: o for o in tools.values() if not o.writes}
        elif name == GENERIC_ACTION:
            action = parse(GenericAction, input)
            name, input = action.offer_id, action.input
            tools = {o.address: o for o in tools.values() if o.writes}
        if name not in tools:
            reason = self.view.left_out.get(name, "Use only the tools that were offered.")
            raise NotInView(f"This turn has no tool {name[:130]!r}. {reason}", tool=name[:130])
        return tools[name], input

    def _read(self, offered: Offered, route: Route, params: Any, control: Control) -> Called:
        source, budget = offered.source, self.view.budget
        role = self.view.part(source).role

        def run() -> Found:
            if self._params.metered and self._dispatched[offered.name] >= route.max_calls:
                raise Capacity(
                    f"{offered.name} has had its {route.max_calls} calls for this turn. "
                    "Go on with what you have.",
                    limit=route.max_calls,
                )
            self._dispatched[offered.name] += 1
            found = route.run(access, params)
            if route.continues and (erased := self.view.erased):
                return replace(found, items=[i for i in found.items if not holds_any(i, erased)])
            return found

        with self._reading[source]:
            access = self.access(source, control)
            if self.follows and route.continues:  # one connection serves many conversations
                access = replace(access, seen={})
            read = Read(source, role, route.capability, params.model_dump(), access.seen.keys())
            found = bounded(self._policy.read(read, run), budget)
            called = evidence_of(found, source, self.view.info.id, verbatim=route.verbatim)
            self._note("retrieved", source, offered.name, found.items)
        if not self.follows:  # a following turn gets no further Wake
            self._session.note(source, found.items)
        self._count(_counter_of(route, role))
        return called

    def _write(self, offered: Offered, action: Action, params: Any, control: Control) -> Called:
        source = offered.source
        self.context.permit(params.model_dump(mode="json", exclude=set(action.unscreened)))
        with self._kept_open():
            control.check()
            write = Write(self.view, source, action, self.access(source, control), params)
            done = self.context.perform(write)
            done = replace(done, found=bounded(done.found, self.view.budget))
            called = receipt_of(done, source, self.view.info.id)
            with self._reading[source]:
                self._policy.outdate(source)
            self._session.note(source, [done.item])
            listed = "writebacks" if done.completion == "committed" else None
            self._note(listed, source, offered.name, [done.item], done.operation_id)
            self._count("writes")
        return called

    @contextmanager
    def _kept_open(self) -> Iterator[None]:
        with self._state:
            if self.ended:
                raise NotInView("This turn has ended, so nothing was written.")
            self._writing += 1
        try:
            yield
        finally:
            with self._state:
                self._writing -= 1
                self._state.notify_all()

    def _note(
        self,
        listed: str | None,
        source: str,
        tool: str,
        items: Sequence[Item],
        operation_id: str | None = None,
    ) -> None:
        with self._state:
            seen = self._seen.setdefault(source, {})
            seen |= {item.id: item for item in items}
            for oldest in list(itertools.islice(seen, max(len(seen) - _SEEN_KEPT, 0))):
                del seen[oldest]
            if listed:
                self._steps += (
                    _Step(listed, source, tool, item, operation_id)
                    for item in items[:_RETRIEVED_PER_CALL]
                )
                del self._steps[:-_ACTIVITY_KEPT]

    def _note_failure(self, name: str, error: Exception) -> None:
        """Record a failed call. An unknown name is left out, since records hold no model's text."""
        tools = self.context.composer.assembly.tools.values()
        known = next((each for of_source in tools for each in of_source if each.name == name), None)
        kinds = {InvalidParams: "invalidParams", Cancelled: "cancelled"}
        kind = error.kind if isinstance(error, DomainError) else kinds.get(type(error), "internal")
        failed = FailedCall(tool=None, kind=kind)
        if known:
            failed = FailedCall(tool=name, kind=kind, fields=known.fields_named_in(error) or None)
        with self._state:
            self._failed.append(failed)
            self._counts["failures"] += 1

    def _count(self, counter: str) -> None:
        with self._state:
            self._counts[counter] += 1


@contextmanager
def _blamed_on(offered: Offered) -> Iterator[None]:
    """Turn a plugin's bug into one failed call, with a message that a model can act on."""
    try:
        yield
    except DomainError as refusal:
        # Escape the message, since it may quote stored text and the model reads it.
        refusal.message = defused_line(refusal.message)
        refusal.args = (refusal.message,)
        raise
    except (InvalidParams, Cancelled):
        raise
    except Exception as error:
        doubt = " It may or may not have written." if offered.writes else ""
        raise Unavailable(
            f"{offered.name} failed. {cause_of(error, offered.name)}{doubt}"
        ) from None


def _counter_of(route: Route, role: str) -> str:
    if route.capability == "search" and role == NARRATIVE:
        return "document_searches"
    return "recalls" if route.capability in ("recall", "related", "search") else "inspections"


def _activity_of(step: _Step, titles: bool) -> Activity:
    item = step.item
    title, space_id = item.provenance.get("title"), item.provenance.get("spaceId")
    layer = item.provenance.get("layer")
    trigger = item.provenance.get("trigger", "prompt") if step.list == "prefetched" else None
    return Activity(
        id=item.id,
        source=step.source,
        tool=step.tool,
        title=title_of(str(title or item.text)) if titles and item.text else None,
        space_id=space_id if isinstance(space_id, str) else None,
        layer=next((name for name in get_args(LayerName) if name == layer), None),
        trigger=next((name for name in get_args(Trigger) if name == trigger), None),
        relevance=item.relevance,
        operation_id=step.operation_id,
    )
