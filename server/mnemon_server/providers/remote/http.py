"""The HTTP client for services: a deadline, a size cap, no redirects, retries for reads only."""

import json
import re
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from typing import TYPE_CHECKING, Any, NamedTuple
from urllib.parse import quote

from mnemon_protocol import __version__
from mnemon_protocol.endpoints import is_remote, naming_a_bad_proxy
from mnemon_protocol.errors import DomainError, NotFound, OutcomeUnknown, Rejected, Unavailable
from mnemon_protocol.retry_after import seconds_to_wait
from mnemon_server.contracts.provider import no_such_memory
from mnemon_server.storage.backoff import Backoff

if TYPE_CHECKING:
    import httpx

_MOST_BYTES = 32 << 20
_BACKOFF = Backoff(first=0.1, longest=0.3, factor=3)
_RETRIED_STATUSES = (429, 502, 503, 504)
_SHAPE_ERRORS = (LookupError, TypeError, ValueError, AttributeError, OverflowError, RecursionError)
_PLAIN_ID = re.compile(r"\w[\w.:@=+-]*")


class _Reply(NamedTuple):
    status: int
    body: bytes
    retry_after: str = ""


class _NoReply(Exception):
    def __init__(self, cause: str, *, was_sent: bool = True, is_transient: bool = False) -> None:
        super().__init__(cause)
        self.was_sent, self.is_transient = was_sent, is_transient


class Http:
    """A client whose `read` and `write` are context managers that yield the reply's JSON.

    If the block fails on JSON of an unexpected shape, that is reported as the service's fault, and
    never taken for an empty answer.
    """

    def __init__(
        self, title: str, endpoint: str, key: str, headers: Mapping[str, str], timeout_ms: int
    ) -> None:
        self._name = f"{title} at {endpoint}"
        self._endpoint, self._key, self._timeout_ms = endpoint, key, timeout_ms
        self._headers = {
            "User-Agent": f"mnemon-server/{__version__}",
            "Accept": "application/json",
            "Accept-Encoding": "identity",  # so that the cap holds before anything is unpacked
            **headers,
        }
        self._lock = threading.Lock()
        self._client: httpx.Client | None = None

    def read(self, method: str, path: str, **request: Any) -> AbstractContextManager[Any]:
        deadline = time.monotonic() + self._timeout_ms / 1000
        pauses = _BACKOFF.pauses()
        while True:
            pause = next(pauses, float("inf"))
            try:
                reply = self._exchange(method, path, request, deadline)
            except _NoReply as failure:
                if not failure.is_transient or time.monotonic() + pause >= deadline:
                    raise Unavailable(f"{self._name} {failure}.") from None
            else:
                pause = max(pause, seconds_to_wait(reply.retry_after))
                if reply.status not in _RETRIED_STATUSES or time.monotonic() + pause >= deadline:
                    return self._parsed(reply, Unavailable, "")
            time.sleep(pause)

    def write(self, method: str, path: str, **request: Any) -> AbstractContextManager[Any]:
        advice = " The change may or may not have been made, so look before you send it again."
        try:
            reply = self._exchange(method, path, request, time.monotonic() + self._timeout_ms / 1e3)
        except _NoReply as failure:
            if failure.was_sent:
                raise OutcomeUnknown(f"{self._name} {failure}.{advice}") from None
            raise Unavailable(f"{self._name} {failure}. Nothing was sent.") from None
        return self._parsed(reply, OutcomeUnknown, advice)

    def send(self, method: str, path: str, **request: Any) -> None:
        """A write whose reply says no more than its status."""
        with self.write(method, path, **request):
            pass

    def close(self) -> None:
        with self._lock:
            client, self._client = self._client, None
        if client:
            client.close()

    @contextmanager
    def _parsed(self, reply: _Reply, failure: type[DomainError], advice: str) -> Iterator[Any]:
        status = reply.status
        if 300 <= status < 400:
            message = (
                f"{self._name} redirects elsewhere ({status}). Set the endpoint that it means."
            )
            raise Rejected(message, status=status)
        if status >= 400:
            message = f"{self._name} answered {status}: {self._complaint(reply.body)}"
            if status >= 500 or status in (408, 409):
                raise failure(message + advice, status=status)
            raise (NotFound if status == 404 else Rejected)(message, status=status)
        try:
            yield json.loads(reply.body) if reply.body else None
        except _SHAPE_ERRORS as error:
            cause = f"no {error}" if isinstance(error, KeyError) else type(error).__name__
            message = f"{self._name} gave an answer that its API does not describe ({cause})."
            raise failure(message + advice) from None

    def _complaint(self, body: bytes) -> str:
        try:
            found = json.loads(body)
        except (ValueError, RecursionError):
            found = None
        while isinstance(found, dict | list):
            keys = ("message", "error", "detail", "msg")
            inner = (found.get(key) for key in keys) if isinstance(found, dict) else found
            found = next(filter(None, inner), None)
        text = str(found or "it gave no reason")
        text = text.replace(self._key, "[secret]") if self._key else text
        return " ".join(text.split())[:300].rstrip(".") + "."

    def _exchange(self, method: str, path: str, request: dict[str, Any], deadline: float) -> _Reply:
        import httpx

        late = f"did not answer within {self._timeout_ms} ms"
        try:
            timeout, body = max(deadline - time.monotonic(), 0.001), bytearray()
            url = self._endpoint + path
            with self._opened().stream(method, url, timeout=timeout, **request) as reply:
                for chunk in reply.iter_raw():
                    body += chunk
                    if len(body) > _MOST_BYTES:
                        raise _NoReply(f"sent more than {_MOST_BYTES >> 20} MiB")
                    if time.monotonic() > deadline:
                        raise _NoReply(late)
                return _Reply(reply.status_code, bytes(body), reply.headers.get("retry-after", ""))
        except (httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout) as error:
            raise _NoReply(
                f"cannot be reached ({error})", was_sent=False, is_transient=True
            ) from None
        except (httpx.InvalidURL, httpx.ProxyError, UnicodeError) as error:
            raise _NoReply(f"cannot be asked ({type(error).__name__})", was_sent=False) from None
        except httpx.TimeoutException:
            raise _NoReply(late) from None
        except httpx.HTTPError as error:  # its text may quote a header
            raise _NoReply(f"broke off ({type(error).__name__})", is_transient=True) from None

    def _opened(self) -> "httpx.Client":
        import httpx

        with self._lock:
            if self._client is None:
                proxied = is_remote(self._endpoint)
                with naming_a_bad_proxy(self._name):
                    self._client = httpx.Client(headers=self._headers, trust_env=proxied)
            return self._client


def segment(name: str) -> str:
    """Escape a setting as one segment of a URL path."""
    return quote(name, safe="") if name.strip(".") else "%2E" * len(name)


def id_segment(memory_id: str) -> str:
    """An id as a path segment. Odd ids are refused, since proxies unescape before routing."""
    if not _PLAIN_ID.fullmatch(memory_id):
        raise no_such_memory(memory_id)
    return quote(memory_id, safe="")
