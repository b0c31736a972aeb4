"""The open turns and the delegations of one client. Each holds a lease on its generation."""

import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from typing import TypeVar

from mnemon_protocol.errors import Conflict, NotFound, NotInView
from mnemon_protocol.turns import SUMMARY, Trigger, TurnSummary
from mnemon_protocol.views import (
    Called,
    CallParams,
    Compiled,
    CompileParams,
    DelegateParams,
    ExplainParams,
    Explanation,
    TurnParams,
    ViewInfo,
)
from mnemon_server.contracts.operations import Caller, Control
from mnemon_server.contracts.peer import Peer
from mnemon_server.contracts.source import Cue
from mnemon_server.view.explanation import explain
from mnemon_server.view.host_text import typed_by_user
from mnemon_server.view.prefetch import prefetch
from mnemon_server.view.quoting import flattened, holds_any
from mnemon_server.view.session import SentLog
from mnemon_server.view.supplements import supplements
from mnemon_server.view.turn import Turn, TurnContext
from mnemon_server.view.view import View

K = TypeVar("K")
V = TypeVar("V")

MAX_OPEN = 1_000
"""The most turns, delegations or sessions kept, each. The least recently used goes first."""

_ENDED_KEPT = 100
_LAPSED_KEPT = 100_000


@dataclass
class _Delegation:
    params: DelegateParams
    view: View
    context: TurnContext
    created: dict[str, set[str]]
    used_at: float = field(default_factory=time.monotonic)


class Turns:
    def __init__(self, peer: Peer) -> None:
        self.on_begin: Callable[[str], None] = lambda session_id: None
        self._peer = peer
        self._lock = threading.Lock()
        # Each of these is in the order of last use.
        self._open: dict[tuple[str, str], Turn] = {}
        self._ended: dict[tuple[str, str], TurnSummary] = {}
        self._sessions: dict[str, SentLog] = {}
        self._delegations: dict[str, _Delegation] = {}
        self._lapsed: dict[int, None] = {}
        """Hashes of the children whose View expired. They must not be given a wider one."""

    def compile(self, params: CompileParams, context: TurnContext, caller: Caller) -> Compiled:
        self._expire()
        key = (params.session_id, params.turn_id)
        with self._lock:
            turn = _use(self._open, key)
        if turn:
            if turn.context is context or not turn.follows:
                return turn.compiled
            self._finish(key)  # a following turn restarts under the new settings
        with self._lock:
            delegation = self._delegation_of(params.session_id)
            context = delegation.context if delegation else context
            context.lease.hold()
        caller = Caller(caller.client, *key, params.run_id or caller.run_id, caller.control)
        try:
            self.on_begin(params.session_id)
            turn = self._begin(params, context, caller, delegation)
        except BaseException:
            context.lease.release()
            raise
        with self._lock:
            pinned = self._open.setdefault(key, turn)
            self._ended.pop(key, None)
        if pinned is turn:
            context.records.put(turn.position, turn.record)
        else:
            context.lease.release()
        return pinned.compiled

    def call(self, params: CallParams, control: Control) -> Called:
        turn = self._hold(params)
        with turn.context.lease:
            try:
                return turn.call(params.tool, params.input, control)
            finally:
                if turn.follows:  # its summary grows long, and would slow every call
                    turn.context.records.put(turn.position, turn.record)
                elif not turn.ended:
                    self._report(turn)

    def end(self, params: TurnParams) -> TurnSummary:
        self._expire()
        key = (params.session_id, params.turn_id)
        if summary := self._finish(key) or self._ended.get(key):
            return summary
        raise NotFound("That turn never began, or ended long ago.", turn_id=params.turn_id)

    def reach(self, params: TurnParams) -> list[str]:
        """The tools of a root agent's open turn. Empty for a child's, or for one that has ended."""
        with self._lock:
            turn = self._open.get((params.session_id, params.turn_id))
            is_root = params.session_id not in self._delegations
        return list(turn.view.tools) if turn and is_root else []

    def delegate(self, params: DelegateParams) -> ViewInfo:
        child = params.child_session_id
        with self._lock:
            if (existing := self._delegations.get(child)) and existing.params == params:
                return existing.view.info
        parent = self._hold(params)
        with parent.context.lease:
            tools = parent.view.tools
            wanted = [name for name in tools if params.tools is None or name in params.tools]
            view = parent.view.without_reminders().narrowed(
                tools=[name for name in wanted if not (params.read_only and tools[name].writes)],
                sources=params.sources,
                budget=params.budget,
            )
            with self._lock:
                if child in self._delegations or any(child == id for id, _ in self._open):
                    raise Conflict("That session has a View already. Name a new child session.")
                parent.context.lease.hold()
                created = {source: set(ids) for source, ids in parent.created.items()}
                self._delegations[child] = _Delegation(params, view, parent.context, created)
                self._lapsed.pop(hash(child), None)
        return view.info

    def release(self, session_id: str) -> None:
        with self._lock:
            keys = [key for key in self._open if key[0] == session_id]
            delegation = self._delegations.pop(session_id, None)
            self._sessions.pop(session_id, None)
            self._lapsed.pop(hash(session_id), None)
        for key in keys:
            self._finish(key)
        if delegation:
            delegation.context.lease.release()

    def explain(self, params: ExplainParams, context: TurnContext, caller: Caller) -> Explanation:
        if params.session_id and params.turn_id:
            turn = self._hold(TurnParams(session_id=params.session_id, turn_id=params.turn_id))
            with turn.context.lease:
                return explain(turn.view, turn.context.composer.assembly)
        with self._lock:
            delegation = self._delegation_of(params.session_id or "")
        if delegation:
            view = delegation.view.narrowed(budget=params.budget)
            return explain(view, delegation.context.composer.assembly)
        view = context.composer.compose(params.budget, caller)
        return explain(view, context.composer.assembly)

    def erase(self, texts: Sequence[str]) -> None:
        """Remove these texts from pinned Views and summaries. Erasure overrides immutability."""
        texts = flattened(texts)
        without = cache(lambda view: view.without_texts(texts))
        with self._lock:
            turns = list(self._open.values())
            self._ended.clear()
            for delegation in self._delegations.values():
                delegation.view = without(delegation.view)
        for turn in turns:
            turn.erase(lambda item: holds_any(item, texts), without(turn.view))

    def erase_items(self, is_erased: Callable[[str], bool]) -> None:
        """Erase items by id. For records that come only as evidence, and so are in no View."""
        with self._lock:
            turns = list(self._open.values())
            self._ended.clear()
        for turn in turns:
            turn.erase(lambda item: is_erased(item.id), turn.view)

    def close(self) -> None:
        for session_id in {*self._delegations, *(id for id, _ in list(self._open))}:
            self.release(session_id)

    def _begin(
        self,
        params: CompileParams,
        context: TurnContext,
        caller: Caller,
        parent: _Delegation | None,
    ) -> Turn:
        if parent:
            view = parent.view.narrowed(tools=params.tools, budget=params.budget)
        else:
            view = context.view_for(params, caller)
        session = self._session(params, context)
        turn = Turn(view, context, caller, session, params, parent.created if parent else None)
        prompt, text = params.prompt or "", session.text_of(view, params.wake)
        evidence, problems = prefetch(turn, prompt, session.evidence, text, caller.control)
        cue = _cue_of(params, is_new=session.is_new and parent is None)
        # A session may begin with a prompt, and a rule may come later, from another or by sync.
        rules_received = context.records.rules_received()
        is_first_chance = session.is_new and params.handoff is None
        if cue.prompt and parent is None and (params.wake == "changes" or is_first_chance):
            may_differ = bool(session.rules) or rules_received != session.rules_received
            cue = replace(cue, wants_rules=may_differ, rules_given=[*session.rules])
        turn.trigger = _trigger_of(cue)
        evidence, late = supplements(turn, cue, evidence, session.evidence, text, caller.control)
        problems += late
        caller.control.check()  # from here on, the session counts as having been sent this Wake
        if cue.wants_rules or (session.is_new and not cue.prompt):
            session.rules_received = rules_received
        for source, items in evidence.items():
            turn.prefetched(source, items)
        info = view.info
        if problems:
            info = info.model_copy(update={"problems": [*info.problems, *problems]})
        wake = session.wake(view, evidence, params.wake)
        turn.compiled = Compiled(view=info, wake=wake, tools=view.definitions, effects=view.effects)
        if params.persist_session:
            context.records.save_session(params.session_id, session.dump())
        return turn

    def _session(self, params: CompileParams, context: TurnContext) -> SentLog:
        session = None
        if params.wake == "full":
            session = SentLog()
        elif params.persist_session and (saved := context.records.session(params.session_id)):
            session = SentLog.load(saved)
        with self._lock:
            known = self._sessions.pop(params.session_id, None)
            session = self._sessions[params.session_id] = session or known or SentLog()
            _trim(self._sessions, MAX_OPEN)
        return session

    def _delegation_of(self, session_id: str) -> _Delegation | None:
        if hash(session_id) in self._lapsed:
            raise NotInView("This child's View has expired. Delegate again, or call view.release.")
        return _use(self._delegations, session_id)

    def _hold(self, params: TurnParams) -> Turn:
        """An open turn, with a lease that the caller must release."""
        self._expire()
        with self._lock:
            if (turn := _use(self._open, (params.session_id, params.turn_id))) is None:
                raise NotInView(
                    "That turn has ended, expired or never begun. Begin one with view.compile.",
                    turn_id=params.turn_id,
                )
            _use(self._delegations, params.session_id)
            turn.context.lease.hold()
        return turn

    def _finish(self, key: tuple[str, str]) -> TurnSummary | None:
        with self._lock:
            if (turn := self._open.pop(key, None)) is None:
                return None
        with turn.context.lease:
            turn.end()
            summary = self._report(turn)
        with self._lock:
            self._ended[key] = summary
            _trim(self._ended, _ENDED_KEPT)
        return summary

    def _report(self, turn: Turn) -> TurnSummary:
        summary = turn.summary()
        turn.context.records.put(turn.position, turn.record)
        self._peer.notify(SUMMARY, summary)
        return summary

    def _expire(self) -> None:
        """End idle turns and delegations. No timer is needed, as an idle server does not grow."""
        with self._lock:
            keys = _expired(self._open)
            children = {id: self._delegations.pop(id) for id in _expired(self._delegations)}
            self._lapsed |= dict.fromkeys(map(hash, children))
            _trim(self._lapsed, _LAPSED_KEPT)
        for key in keys:
            self._finish(key)
        for delegation in children.values():
            delegation.context.lease.release()


def _cue_of(params: CompileParams, *, is_new: bool) -> Cue:
    by_default = not (params.prompt or params.files or params.follow)
    wants_handoff = is_new and (by_default if params.handoff is None else params.handoff)
    return Cue(typed_by_user(params.prompt or ""), params.files, wants_handoff)


def _trigger_of(cue: Cue) -> Trigger | None:
    if cue.prompt:
        return "prompt"
    if cue.files:
        return "file"
    return "handoff" if cue.wants_handoff else None


U = TypeVar("U", Turn, _Delegation)


def _use(held: dict[K, U], key: K) -> U | None:
    if found := held.pop(key, None):
        held[key] = found
        found.used_at = time.monotonic()
    return found


def _expired(held: dict[K, U]) -> list[K]:
    keys: list[K] = []
    now = time.monotonic()
    for key, each in held.items():
        timeout = each.context.composer.settings.turn_timeout_ms / 1_000
        if len(held) - len(keys) <= MAX_OPEN and now - each.used_at < timeout:
            break
        keys.append(key)
    return keys


def _trim(held: dict[K, V], size: int) -> None:
    while len(held) > size:
        del held[next(iter(held))]
