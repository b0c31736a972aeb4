"""The one path to the tiers, where every request is permitted, screened and journalled."""

import math
import os
import threading
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, Protocol

from mnemon_protocol.base import Method, P, Problem, R
from mnemon_protocol.errors import Cancelled
from mnemon_protocol.history import Origin
from mnemon_server.storage.clock import TICK_DIGITS, Clock, format_tick, tick, tick_in, timestamp

CANCELLATION_CHECK_SECONDS = 0.05
_RANDOM_BYTES = 4

ProgressReporter = Callable[[int, int, str], None]
"""Takes the amount done, the total, and a few words on the current step."""
Rights = Literal["owner", "manager", "visitor"]
"""A page of the workbench is a manager, or a visitor who may only read."""


class Control:
    """A request's cancellation and progress.

    Cancellation is cooperative, so a reply is always true: a request either stops at a check before
    it has changed anything, or finishes and reports what it did.
    """

    def __init__(self, on_progress: ProgressReporter | None = None) -> None:
        self.withdrawn = threading.Event()
        self.step_aside: Callable[[], None] = lambda: None
        """Call it before a long wait, so that the front lets later requests overtake this one."""
        self._committing = False
        self._on_progress = on_progress

    def cancel(self) -> None:
        self.withdrawn.set()

    def for_one_step(self) -> "Control":
        """A control for one write of many. It can be cancelled after earlier writes committed."""
        step = Control()
        step.withdrawn = self.withdrawn
        return step

    def check(self) -> None:
        if self.withdrawn.is_set() and not self._committing:
            raise Cancelled("The request was cancelled. Nothing was changed.")

    def begin_commit(self) -> None:
        """Check for cancellation one last time. Call it just before the first change."""
        self.check()
        self._committing = True

    def wait(self, is_done: Callable[[float], object], deadline: float = math.inf) -> bool:
        """Wait for `is_done`, which may block for the seconds that it is given, or a cancellation.

        Returns False once `time.monotonic` has passed the deadline.
        """
        while (left := deadline - time.monotonic()) > 0:
            if is_done(min(left, CANCELLATION_CHECK_SECONDS)):
                return True
            self.check()
        return False

    def progress(self, done: int, total: int, message: str) -> None:
        self.check()
        if self._on_progress:
            self._on_progress(done, total, message)


@dataclass(frozen=True)
class Caller:
    """Who a request runs for. History records it."""

    client: str
    session_id: str | None = None
    turn_id: str | None = None
    run_id: str | None = None
    control: Control = field(default_factory=Control)
    is_worker: bool = False
    """The request comes from a worker, and so may not start another worker."""
    rights: Rights = "owner"
    turn_start: int | None = None
    """The tick at which its turn began, which tells apart turns that reuse their ids."""


class Operations(Protocol):
    def call(self, method: Method[P, R], params: P, caller: Caller) -> R:
        """Run any method of the table, exactly as if a client had sent it."""


class Operation:
    """One request as a store sees it. All that it changes, in any tier, is undone together."""

    def __init__(self, method: str, caller: Caller, clock: Clock | None = None) -> None:
        self.clock = clock
        """The clock of the root that is written to."""
        self.method = method
        self.caller = caller
        self.control = caller.control
        self.problems: list[Problem] = []
        """Problems to add to the request's result."""
        self.moved_texts: list[str] = []
        """Stored text that was moved or restored. A secret in it is reported, not refused."""
        self.erased_texts: list[str] = []
        """Text that was erased. The host removes the copies that other parts keep."""
        self.erased_ids: set[str] = set()
        """The memories and documents that were erased. A copy may have the same id."""
        self.erased_hashes: set[str] = set()
        """Hashes of an erased document's bodies, which may be too many to hold as text."""
        self.has_erased_project = False
        self.spares_current = False
        """Keep current records. Set in another project's root, since only it may erase them."""
        self.on_erasing: Callable[[], None] = lambda: None

    def begin_erasing(self, texts: Iterable[str]) -> None:
        """Record `texts` before erasing them, so that their copies are erased even after a kill."""
        self.control.begin_commit()
        if new := [text for text in texts if text not in self.erased_texts]:
            self.erased_texts += new
            self.on_erasing()

    @cached_property
    def origin(self) -> Origin:
        """The journal's header for this operation. Once it is read, the result carries its id."""
        now, start = self.clock.advance() if self.clock else tick(), self.caller.turn_start
        return Origin(
            id=format_tick(now)
            + os.urandom(_RANDOM_BYTES).hex()
            + (format_tick(start) if start else ""),
            method=self.method,
            at=timestamp(),
            client=self.caller.client,
            session_id=self.caller.session_id,
            turn_id=self.caller.turn_id,
            run_id=self.caller.run_id,
        )

    @property
    def journalled(self) -> bool:
        return "origin" in vars(self)


def turn_start_in(operation_id: str) -> int:
    """The tick at which the operation's turn began, or 0 if no turn's tool made it.

    The id carries it, since the journals' columns are shared with older servers.
    """
    return tick_in(operation_id[TICK_DIGITS + 2 * _RANDOM_BYTES :])
