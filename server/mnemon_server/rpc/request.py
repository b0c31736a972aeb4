"""One request in flight: its single reply, its progress and its cancellation."""

import threading
import time
from collections.abc import Callable

from mnemon_protocol import errors
from mnemon_server.contracts.operations import Control
from mnemon_server.rpc import messages
from mnemon_server.rpc.messages import Id, Json, RpcError
from mnemon_server.rpc.outbox import Outbox

_PROGRESS_INTERVAL_SECONDS = 0.1


class RpcRequest:
    """A request, or with no id a notification, which runs the same way but gets no reply."""

    __slots__ = (
        "_claim",
        "_control",
        "_outbox",
        "_progress_token",
        "_reply",
        "_reported_at",
        "id",
        "method",
        "size",
    )

    def __init__(
        self,
        outbox: Outbox,
        id: Id | None,
        method: str,
        size: int,
        progress_token: Id | None = None,
    ) -> None:
        self.id = id
        self.method = method
        self.size = size
        """The size of its message, in bytes."""
        self._control: Control | None = None
        """Created only when the request starts, since it is larger than most requests."""
        self._outbox = outbox
        self._progress_token = progress_token
        self._reported_at = 0.0
        # Each is taken once and never released: whoever takes it has won the race.
        self._claim = threading.Lock()
        self._reply = threading.Lock()

    def run(self, work: Callable[[Control], bytes], step_aside: Callable[[], None]) -> None:
        self._outbox.wait_for_room()
        control = self._control = Control(None if self._progress_token is None else self._report)
        control.step_aside = step_aside
        if not self._claim.acquire(blocking=False):
            return
        if self._progress_token is not None:
            self._progress(kind="begin", title=self.method, cancellable=False, percentage=0)
        outcome: bytes | RpcError
        try:
            outcome = work(control)
        except BaseException as error:  # even a plugin's sys.exit() must be answered
            outcome = as_rpc_error(error)
        if self._progress_token is not None:
            self._progress(kind="end")
        self.answer(outcome)
        self._control = None  # break the reference cycle

    def cancel(self) -> None:
        """Answer at once if the request has not begun. Otherwise it stops at its next check."""
        if self._claim.acquire(blocking=False):
            self.answer(
                as_rpc_error(errors.Cancelled("The request was cancelled before it began."))
            )
        elif control := self._control:
            control.cancel()

    def answer(self, outcome: bytes | RpcError) -> None:
        if self.id is None or not self._reply.acquire(blocking=False):
            return
        if isinstance(outcome, RpcError):
            self._outbox.send(messages.error_reply(self.id, outcome))
        else:
            self._outbox.send(messages.result_reply(self.id, outcome))

    def _report(self, done: int, total: int, message: str) -> None:
        now = time.monotonic()
        if done >= total or now - self._reported_at >= _PROGRESS_INTERVAL_SECONDS:
            self._reported_at = now
            percentage = min(100, 100 * done // total) if total else 0
            self._progress(kind="report", message=message, percentage=percentage)

    def _progress(self, **value: object) -> None:
        params: Json = {"token": self._progress_token, "value": value}
        self._outbox.send(messages.outgoing("$/progress", messages.encode(params)))


def as_rpc_error(error: BaseException) -> RpcError:
    from mnemon_server.screening.screen import masked

    match error:
        case RpcError():
            return error
        case errors.DomainError():
            return RpcError(errors.REFUSED, masked(error.message), masked(error.data))
        case errors.InvalidParams() | errors.UnknownMethod() | errors.Cancelled():
            return RpcError(error.code, masked(str(error)))
    return messages.internal_error(error)
