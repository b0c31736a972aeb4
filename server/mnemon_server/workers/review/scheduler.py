"""Schedules each session's review. The text of its turns stays in memory and is never saved."""

import logging
import threading
import time
from collections.abc import Callable, Collection, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

from mnemon_protocol.agent import REVIEWED, Reviewed, RunResult, SessionReview
from mnemon_protocol.composition import LAYERED
from mnemon_protocol.errors import Busy, Cancelled, DomainError, NotFound, Unavailable
from mnemon_protocol.settings import Settings
from mnemon_protocol.turns import EndParams
from mnemon_protocol.views import Item
from mnemon_server.contracts.operations import Caller, Control
from mnemon_server.contracts.peer import Peer
from mnemon_server.storage.clock import timestamp
from mnemon_server.storage.root import Root
from mnemon_server.view.quoting import mentions
from mnemon_server.workers.loop import new_run_id
from mnemon_server.workers.models import NEEDS_A_MODEL
from mnemon_server.workers.outcomes import outcome
from mnemon_server.workers.review import activity, progress
from mnemon_server.workers.review.progress import Progress
from mnemon_server.workers.review.reviewer import REVIEW_TOOLS, review, tools_within
from mnemon_server.workers.review.transcript import RecentMessages
from mnemon_server.workers.supervisor import Supervisor

_SESSIONS_KEPT = 200
_TURNS_COUNTED = 128
_CLOSING_SECONDS = 1.0

_log = logging.getLogger(__name__)


@dataclass
class _Session:
    root: Root
    progress: Progress
    transcript: RecentMessages = field(default_factory=RecentMessages)
    reach: Collection[str] = ()
    taken: set[str] = field(default_factory=set)
    """The ids of the turns that `catch_up` has already added in this process."""
    timer: threading.Timer | None = None
    due_at: str | None = None
    running: Control | None = None
    is_idle: bool = False
    """The latest turn has ended, and the user did not ask to keep it out of memory."""

    def note(self, **changes: object) -> None:
        self.progress = self.progress.model_copy(update=changes)
        progress.save(self.root, self.progress)

    def unschedule(self) -> None:
        if self.timer:
            self.timer.cancel()
        self.timer = self.due_at = None

    def interrupt(self) -> None:
        self.is_idle = False
        self.unschedule()
        if self.running:
            self.running.cancel()


class Reviews:
    def __init__(
        self, client: str, peer: Peer, serving: Callable[[], AbstractContextManager[Supervisor]]
    ) -> None:
        """`serving` leases the current supervisor, since settings may change before a review."""
        self._client, self._peer, self._serving = client, peer, serving
        self._state = threading.Condition()
        self._sessions: dict[str, _Session] = {}

    def turn_began(self, session_id: str) -> None:
        with self._state:
            if session := self._sessions.get(session_id):
                session.interrupt()

    def turn_ended(self, turn: EndParams, reach: Collection[str], supervisor: Supervisor) -> None:
        settings = supervisor.settings
        if not (
            supervisor.model and _is_on(settings) and tools_within(reach, settings.idle_review)
        ):
            return
        declined = activity.declines(turn.user_text)
        counted = (
            activity.TurnActivity(turn_id=turn.turn_id) if declined else activity.activity_of(turn)
        )
        with self._state:
            session = self._session(turn.session_id, supervisor.environment.root)
            session.interrupt()
            if declined:
                session.transcript.drop_last_turn()  # "don't remember that" may mean the last turn
            else:
                session.transcript.add(turn, settings.idle_review, supervisor.screen)
            session.reach, session.is_idle = reach, not declined
            earlier = [each for each in session.progress.unreviewed if each.turn_id != turn.turn_id]
            session.note(unreviewed=(*earlier, counted)[-_TURNS_COUNTED:])
            self._schedule(session, settings)

    def catch_up(self, said: Sequence[EndParams], supervisor: Supervisor) -> None:
        """Add the turns of a captured session, except those that any process has reviewed."""
        session_id, root = said[0].session_id, supervisor.environment.root
        ids = [turn.turn_id for turn in said]
        so_far = progress.load(root, session_id) or Progress(session_id=session_id)
        if {so_far.watermark, *(turn.turn_id for turn in so_far.unreviewed)} - {None, *ids}:
            return  # its harness also sends the text with `turn.end`, under other ids
        with self._state:  # held throughout, or a review could start before the last turn is in
            taken = self._session(session_id, root).taken
            for turn in said[ids.index(so_far.watermark) + 1 if so_far.watermark else 0 :]:
                if turn.turn_id not in taken:
                    taken.add(turn.turn_id)
                    self.turn_ended(turn, REVIEW_TOOLS, supervisor)

    def wait(self) -> None:
        """Block until no review is scheduled or running, for a process that is about to exit."""
        with self._state:
            while any(each.timer or each.running for each in self._sessions.values()):
                self._state.wait(_CLOSING_SECONDS)

    def retry(self, session_id: str, supervisor: Supervisor, control: Control) -> RunResult:
        with self._state:
            session = self._sessions.get(session_id)
            if not (session and session.transcript and _serves(supervisor, session)):
                return _reopen(session_id, supervisor)
            if supervisor.model is None:
                raise Unavailable(NEEDS_A_MODEL)
            if session.running:
                raise Busy("That session is being reviewed now.")
            session.unschedule()
            session.running = control
        return self._attempt(session, supervisor, control)

    def described(self, supervisor: Supervisor) -> list[SessionReview]:
        rules, root = supervisor.settings.idle_review, supervisor.environment.root
        with self._state:
            reviews = {each.session_id: each.described(rules) for each in progress.recent(root)}
            for id, session in self._sessions.items():
                if _serves(supervisor, session) and (session.transcript or id in reviews):
                    live = reviews.get(id) or session.progress.described(rules)
                    state = "running" if session.running else session.timer and "scheduled"
                    can_retry = live.can_retry or bool(session.transcript)
                    known = {"due_at": session.due_at, "can_retry": can_retry}
                    reviews[id] = live.model_copy(update=known | {"state": state or live.state})
        return list(reviews.values())

    def erase(self, texts: Sequence[str]) -> None:
        with self._state:
            for session in self._sessions.values():
                session.transcript.drop(lambda item: mentions(item.text, texts))

    def forget(self, root: Root, session_ids: Collection[str]) -> None:
        """Drop erased sessions. Other processes notice that their progress files are gone."""
        with self._state:
            for id in session_ids:
                if session := self._sessions.pop(id, None):
                    session.interrupt()
                progress.remove(root, id)
            self._state.notify_all()

    def close(self) -> None:
        with self._state:
            sessions = list(self._sessions.values())
            for session in sessions:
                session.interrupt()
            self._state.wait_for(lambda: not any(s.running for s in sessions), _CLOSING_SECONDS)

    def _session(self, id: str, root: Root) -> _Session:
        session = self._sessions.pop(id, None)
        if session and session.root.path != root.path:
            session.interrupt()
            session = None
        if len(self._sessions) >= _SESSIONS_KEPT:
            self._sessions.pop(next(iter(self._sessions))).interrupt()
        session = self._sessions[id] = session or _Session(root, Progress(session_id=id))
        session.progress = progress.load(root, id) or session.progress  # a retry may have reset it
        return session

    def _schedule(self, session: _Session, settings: Settings) -> None:
        rules, so_far = settings.idle_review, session.progress
        if session.running or not (session.is_idle and session.transcript):
            return
        if so_far.is_stopped(rules) or not activity.is_worth_reviewing(so_far.unreviewed):
            return
        seconds = max(settings.idle_review_ms / 1_000, so_far.seconds_to_wait(rules))
        due = datetime.now(UTC) + timedelta(seconds=seconds)
        session.due_at = f"{due:%Y-%m-%dT%H:%M:%SZ}"
        session.timer = threading.Timer(seconds, self._on_time, [session])
        session.timer.daemon = True
        session.timer.start()

    def _on_time(self, session: _Session) -> None:
        with self._serving() as supervisor:
            with self._state:
                if session.timer is not threading.current_thread():  # a turn began just now
                    return
                session.unschedule()
                is_wanted = supervisor.model and _is_on(supervisor.settings) and session.transcript
                if not (is_wanted and _serves(supervisor, session)):
                    return
                saved = progress.load(session.root, session.progress.session_id)
                if session.taken and (not saved or saved.attempts > session.progress.attempts):
                    session.transcript = RecentMessages()  # erased, or another process was quicker
                    session.taken.clear()
                    return
                control = session.running = Control()
            self._attempt(session, supervisor, control)

    def _attempt(self, session: _Session, supervisor: Supervisor, control: Control) -> RunResult:
        with self._state:
            before, said = session.progress, session.transcript.items()
            session.note(
                attempts=before.attempts + 1, attempted=time.time(), last_attempt_at=timestamp()
            )
        caller = Caller(self._client, before.session_id, control=control)
        result = _outcome_of(lambda: review(supervisor, caller, said, session.reach))
        with self._state:
            session.running = None
            self._settle(session, before, said, result, was_cancelled=control.withdrawn.is_set())
            # A review that wrote something is not run again, unless a turn has ended since.
            if not result.receipts or session.progress.unreviewed != before.unreviewed:
                self._schedule(session, supervisor.settings)
            self._state.notify_all()
        self._peer.notify(REVIEWED, Reviewed(session_id=before.session_id, **dict(result)))
        return result

    def _settle(
        self,
        session: _Session,
        before: Progress,
        said: Sequence[Item],
        result: RunResult,
        *,
        was_cancelled: bool,
    ) -> None:
        last = progress.without_quotations(result)
        if result.failure:
            session.note(last=last, failures=before.failures + (not was_cancelled))
            return
        session.transcript.drop(lambda item: any(item is each for each in said))
        later = [turn for turn in session.progress.unreviewed if turn not in before.unreviewed]
        watermark = before.unreviewed[-1].turn_id if before.unreviewed else before.watermark
        session.note(last=last, failures=0, unreviewed=tuple(later), watermark=watermark)


def _reopen(session_id: str, supervisor: Supervisor) -> RunResult:
    """Reset the counters of a stopped or failed review whose text this process lacks."""
    root = supervisor.environment.root
    saved = progress.load(root, session_id)
    if not (saved and saved.needs_retry(supervisor.settings.idle_review)):
        raise NotFound("That session has no unreviewed text here, and no failed review.")
    progress.save(root, saved.model_copy(update={"failures": 0, "attempts": 0, "attempted": 0}))
    summary = "This process lacks the session's text. It is reviewed again after its next turn."
    return RunResult(run_id=new_run_id(), action="skipped", summary=summary, receipts=[])


def _outcome_of(run: Callable[[], RunResult]) -> RunResult:
    """Turn any exception into a failed result, since nobody would catch it on a timer's thread."""
    try:
        return run()
    except Cancelled:
        failure = "The review was cancelled."
    except DomainError as error:
        failure = error.message
    except Exception:
        _log.exception("A review failed")
        failure = "The review failed inside the server. See its log."
    return outcome(new_run_id(), [], failure=failure)


def _serves(supervisor: Supervisor, session: _Session) -> bool:
    return supervisor.environment.root.path == session.root.path


def _is_on(settings: Settings) -> bool:
    return (
        settings.idle_review.enabled
        and settings.lifecycle_enabled
        and settings.write_enabled
        and settings.writeback_mode == "guided"
        and settings.strategy_id == LAYERED
    )
