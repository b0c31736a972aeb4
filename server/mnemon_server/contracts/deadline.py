"""The deadline of the hook or the Source that runs on this thread.

Everything that it calls can see the deadline, so a slow part loses only its own results.
"""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_deadline = ContextVar("deadline", default=math.inf)


@contextmanager
def due_by(deadline: float) -> Iterator[None]:
    """Set this thread's deadline, as a `time.monotonic` value."""
    token = _deadline.set(deadline)
    try:
        yield
    finally:
        _deadline.reset(token)


def is_hurried() -> bool:
    return _deadline.get() < math.inf


def seconds_left() -> float:
    return max(0.0, _deadline.get() - time.monotonic())
