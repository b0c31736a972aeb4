"""One result for callers that ask the same thing."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

T = TypeVar("T")

_KEPT = 32


class _Answer(Generic[T]):
    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.value: T | None = None


class SharedWork(Generic[T]):
    """It keeps the latest few answers: a prompt has several queries, each put to every index."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._answers: OrderedDict[Hashable, _Answer[T]] = OrderedDict()

    def answer(self, question: Hashable, work: Callable[[], T]) -> T:
        with self._lock:
            answer = self._answers.setdefault(question, _Answer())
            self._answers.move_to_end(question)
            if len(self._answers) > _KEPT:
                self._answers.popitem(last=False)
        with answer.lock:
            if answer.value is None:
                answer.value = work()
            return answer.value
