"""Runs Sources side by side, and stops waiting for one that is late."""

import logging
import threading
import time
from collections.abc import Callable, Container, Mapping
from functools import partial
from queue import SimpleQueue
from typing import Any, Generic, TypeVar

from mnemon_protocol.base import Problem
from mnemon_protocol.errors import DomainError
from mnemon_server.contracts.deadline import due_by, is_hurried, seconds_left
from mnemon_server.contracts.operations import Control

T = TypeVar("T")

_STAGES_SHARE = 2 / 3
"""A stage gets this share of the request's remaining time, so that later stages have some."""
_SOURCES_SHARE = 0.85
"""A Source's deadline is this share of its stage's, so that it can return partial results."""

_log = logging.getLogger(__name__)


class _Job(Generic[T]):
    result: T

    def __init__(self, work: Callable[[], T]) -> None:
        self.work = work
        self.error: BaseException | None = None
        self.running = threading.Lock()
        self.running.acquire()

    def wait(self, deadline: float, control: Control) -> bool:
        ended = control.wait(lambda seconds: self.running.acquire(timeout=seconds), deadline)
        return ended or not self.running.locked()


class _Threads:
    """A pool of daemon threads. With `ThreadPoolExecutor`, a hung Source would block exit."""

    def __init__(self) -> None:
        self._idle: list[SimpleQueue[_Job[Any]]] = []

    def start(self, work: Callable[[], T]) -> _Job[T]:
        try:
            inbox = self._idle.pop()
        except IndexError:
            inbox = SimpleQueue()
            threading.Thread(target=self._serve, args=[inbox], name="source", daemon=True).start()
        inbox.put(job := _Job(work))
        return job

    def _serve(self, inbox: SimpleQueue[_Job[Any]]) -> None:
        while True:
            self._run(inbox.get(), inbox)

    def _run(self, job: _Job[Any], inbox: SimpleQueue[_Job[Any]]) -> None:
        try:
            job.result = job.work()
        except BaseException as error:
            job.error = error
        self._idle.append(inbox)
        job.running.release()


_threads = _Threads()


class Stage:
    """One kind of question that every Source is asked, such as `facts`."""

    def __init__(self, name: str, timeout_ms: int, essential: Container[str] = ()) -> None:
        """The `essential` Sources get the whole timeout, however soon the request is due."""
        self._essential = essential
        self._name = name
        self._timeout_ms = timeout_ms
        self._overdue: dict[str, _Job[Any]] = {}

    def ask(
        self, questions: Mapping[str, Callable[[], T]], control: Control, *, is_last: bool = False
    ) -> tuple[dict[str, T], list[Problem]]:
        """The answers by Source, and a problem for each Source that gave none.

        A Source that is still busy with a question that it missed is not asked again, so a hang
        costs one wait and one thread, not one for every turn.
        """
        whole = self._timeout_ms / 1_000
        # Essential Sources run first, since in a new process the others' imports would slow them.
        first = {id: questions[id] for id in questions if id in self._essential and is_hurried()}
        answers, problems = self._ask(first, whole, control)
        rest = {id: work for id, work in questions.items() if id not in first}
        ours = seconds_left() * (1 if is_last else _STAGES_SHARE)
        further_answers, further_problems = self._ask(rest, min(whole, ours), control)
        answers |= further_answers
        return {id: answers[id] for id in questions if id in answers}, problems + further_problems

    def _ask(
        self, questions: Mapping[str, Callable[[], T]], seconds: float, control: Control
    ) -> tuple[dict[str, T], list[Problem]]:
        now = time.monotonic()
        deadline, due = now + seconds, now + seconds * _SOURCES_SHARE
        jobs = {
            id: _threads.start(partial(_answer, work, due))
            for id, work in questions.items()
            if seconds and not self._hangs(id)
        }
        answers: dict[str, T] = {}
        problems: list[Problem] = []
        for source in questions:
            job = jobs.get(source)
            if job is None or not job.wait(deadline, control):
                if job:
                    self._overdue[source] = job
                problems.append(self._problem(source, "timeout", f"{seconds * 1e3:.0f} ms passed."))
            elif job.error is None:
                answers[source] = job.result
            else:
                control.check()  # a cancellation is not the Source's failure
                problems.append(self._problem(source, "failed", cause_of(job.error, source)))
        return answers, problems

    def _hangs(self, source: str) -> bool:
        return (job := self._overdue.get(source)) is not None and job.running.locked()

    def _problem(self, source: str, outcome: str, cause: str) -> Problem:
        return Problem(
            kind=f"source{self._name.title()}{outcome.title()}",
            message=f"The Source {source} gave no {self._name}. {cause}",
            id=source,
        )


def _answer(work: Callable[[], T], due: float) -> T:
    with due_by(due):
        return work()


def cause_of(error: BaseException, part: str) -> str:
    """Describe an error. Only a `DomainError`'s text is safe to show, so others are logged."""
    if isinstance(error, DomainError):
        return error.message
    _log.error("%s failed", part, exc_info=error)
    return f"It raised {type(error).__name__}; the server's log has the details."
