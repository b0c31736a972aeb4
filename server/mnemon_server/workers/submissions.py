"""A request that is sent again under its idempotency key gets the first one's result."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from hashlib import sha256

from mnemon_protocol.agent import RunResult, SaveParams
from mnemon_server.contracts.operations import Control

_KEYS_KEPT = 256


class Submissions:
    """The results of the latest requests with an idempotency key, by a hash of the request."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._results: dict[bytes, Future[RunResult]] = {}

    def once(
        self, root: str, params: SaveParams, control: Control, run: Callable[[], RunResult]
    ) -> RunResult:
        if params.idempotency_key is None:
            return run()
        key = sha256(f"{root!r}{params.model_dump_json()}".encode()).digest()
        own = Future[RunResult]()
        while (first := self._claim(key, own)) is not own:
            control.wait(lambda seconds: wait([first], seconds).done)
            if not first.exception():
                return first.result()
        try:
            result = run()
        except BaseException as error:
            self._free(key)
            own.set_exception(error)
            raise
        if result.action == "failed":
            self._free(key)
        own.set_result(result)
        return result

    def clear(self) -> None:
        """Drop the finished results, since a model's note may quote text that is now erased."""
        with self._lock:
            self._results = {key: each for key, each in self._results.items() if not each.done()}

    def _claim(self, key: bytes, own: Future[RunResult]) -> Future[RunResult]:
        with self._lock:
            if key not in self._results and len(self._results) >= _KEYS_KEPT:
                del self._results[next(iter(self._results))]
            return self._results.setdefault(key, own)

    def _free(self, key: bytes) -> None:
        with self._lock:
            self._results.pop(key, None)
