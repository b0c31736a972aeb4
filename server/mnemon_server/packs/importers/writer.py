"""The writes of one import."""

from typing import Protocol

from mnemon_protocol.base import Method, P, R
from mnemon_server.contracts.operations import Control


class Dispatch(Protocol):
    def __call__(self, method: Method[P, R], params: P, /) -> R:
        """Run a method of the table as part of the import's one operation."""


class ImportWriter:
    """Runs the writes to one root. `done` and `total` count the items of the whole import."""

    def __init__(self, dispatch: Dispatch, control: Control, done: int, total: int) -> None:
        self._dispatch, self._control, self._total = dispatch, control, total
        self.done = done

    def call(self, method: Method[P, R], params: P, items: int = 0) -> R:
        result = self._dispatch(method, params)
        self.done += items
        self._control.progress(self.done, self._total, "Storing")
        return result
