"""Keeps a project's sessions and commits up to date, in the pauses between an agent's turns."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from mnemon_protocol.errors import Cancelled
from mnemon_server.contracts.operations import Caller, Control
from mnemon_server.host.past import LearnCounts, Past
from mnemon_server.storage.failures import FAILURES

_QUIET_SECONDS, _LONGEST_PAUSE_SECONDS = 0.5, 3.0
_RESCAN_SECONDS = 60
_BATCH = 16
_CLOSING_SECONDS = 5

_log = logging.getLogger(__name__)


class PastFollower:
    """Does the work on a thread that lives only while there is some."""

    def __init__(self, past: Past, client: str, review: Callable[[], None]) -> None:
        """`review` hands the latest sessions to idle review."""
        self._past, self._review = past, review
        self._caller = Caller(client, control=Control(), is_worker=True)
        self._state = threading.Condition()
        self._is_wanted = self._is_running = self._is_working = self._is_rescan_due = False
        self._quiet_at = self._scan_at = 0.0

    def wake(self, *, rescan: bool = False, is_turn: bool = True) -> None:
        """Ask for a round of work.

        Set `rescan` if a transcript has something that no hook was told. With `is_turn`, the work
        waits for a pause.
        """
        if not self._past.writes_unasked:
            return
        with self._state:
            self._is_wanted = True
            if is_turn:
                self._quiet_at = time.monotonic() + _QUIET_SECONDS
            self._is_rescan_due |= rescan
            if not self._is_running:
                self._is_running = True
                threading.Thread(target=self._run, name="past", daemon=True).start()

    def is_behind(self) -> bool:
        """Whether work is left. Asked before a process ends."""
        with suppress(*FAILURES):
            return self._is_running and self._past.is_behind(rescan=self._is_rescan_due)
        return False

    def wait(self) -> None:
        with self._state:
            self._state.wait_for(lambda: not self._is_running)

    def close(self) -> None:
        self._caller.control.cancel()
        with self._state:
            self._state.wait_for(lambda: not self._is_working, _CLOSING_SECONDS)

    def _run(self) -> None:
        try:
            while self._take_turn():
                self._work()
        except Exception as error:
            if not isinstance(error, Cancelled):
                _log.exception("Sessions and commits could not be brought up to date.")
            with self._state:
                self._is_running = self._is_working = False
                self._state.notify_all()

    def _take_turn(self) -> bool:
        if self._is_wanted:
            self._give_way()
        with self._state:
            self._caller.control.check()
            self._is_running = self._is_working = self._is_wanted
            self._is_wanted = False
            self._state.notify_all()
            return self._is_running

    def _work(self) -> None:
        past, counts, report = self._past, LearnCounts(), self._give_way
        steps: list[Callable[[], None]] = [past.sessions.expire]
        steps.append(partial(past.read_commits, counts, report))
        if self._is_rescan_due or time.monotonic() >= self._scan_at:
            self._is_rescan_due, self._scan_at = False, time.monotonic() + _RESCAN_SECONDS
            steps.append(partial(past.read_transcripts, counts, report, self._caller))
        steps.append(lambda: self._review() if past.sessions.has_sessions() else None)
        steps.append(partial(past.embed, counts, report, batch=_BATCH, threads=1))
        for step in steps:
            self._caller.control.check()
            try:
                step()
            except FAILURES as error:  # a request to that part reports it
                _log.info("Sessions or commits stay behind: %s", error)

    def _give_way(self, *_progress: object) -> None:
        """Wait for a pause between turns, but not for ever, since a harness may never pause."""
        control, latest = self._caller.control, time.monotonic() + _LONGEST_PAUSE_SECONDS
        while (left := min(self._quiet_at, latest) - time.monotonic()) > 0:
            if control.withdrawn.wait(left):
                break
        control.check()
