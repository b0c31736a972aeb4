"""Who may reach the workbench, and with which rights."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from starlette.requests import HTTPConnection

from mnemon_protocol.errors import InvalidParams

_PROXY_HEADERS = ("forwarded", "x-forwarded-for", "x-forwarded-host", "x-real-ip")


class AccessDenied(Exception):
    """The request is refused, with this HTTP status and this text."""

    def __init__(self, status: int, reason: str) -> None:
        super().__init__(reason)
        self.status = status


def _secret() -> str:
    return secrets.token_urlsafe(32)


@dataclass(frozen=True)
class Pass:
    """A launch token, and the secrets that it is exchanged for.

    Browsers send a cookie to every port of a host, so any other local server that the user visits
    learns it. Memory therefore also takes `key`, which the page keeps in storage of its own origin.
    A page never sends `proof`. It asks for it, to know that no other program has taken the port.
    """

    remote: bool
    token: str = field(default_factory=_secret)
    cookie: str = field(default_factory=_secret)
    key: str = field(default_factory=_secret)
    proof: str = field(default_factory=_secret)


class Gate:
    """Remote pages have a pass of their own, so forging a header cannot make one local."""

    def __init__(self, port: int, trusted_hosts: Sequence[str]) -> None:
        self.cookie_name = f"mnemon-{port}"
        self.local, self.remote = Pass(remote=False), Pass(remote=True)
        self._loopback = {f"{name}:{port}" for name in ("127.0.0.1", "localhost")}
        self._trusted = {_authority(host) for host in trusted_hosts}
        self._one_time_token: str | None = None

    def one_time_token(self) -> str:
        """A token for starting a browser, whose command line other local users can read."""
        self._one_time_token = _secret()
        return self._one_time_token

    def is_remote(self, request: HTTPConnection) -> bool:
        """Checks Host and Origin. A proxy may have rewritten Host, but never Origin."""
        headers = request.headers
        host = headers.get("host", "").lower()
        if host not in self._loopback | self._trusted:
            raise AccessDenied(
                403, "This Host is not admitted. Behind a proxy, use --trusted-host."
            )
        origin = headers.get("origin", "").lower()
        scheme, _, authority = origin.partition("://")
        trusted = scheme in ("http", "https") and authority in self._trusted
        reads_a_file = request.scope.get("method") in ("GET", "HEAD")
        if not (trusted or origin == f"http://{host}" or (reads_a_file and not origin)):
            raise AccessDenied(403, "This Origin is not admitted.")
        return trusted or host in self._trusted or any(name in headers for name in _PROXY_HEADERS)

    def exchange(self, token: str, *, remote: bool) -> Pass:
        if self._one_time_token and _same(token, self._one_time_token) and not remote:
            self._one_time_token = None
            return self.local
        if _same(token, self.local.token):
            return self.remote if remote else self.local
        if _same(token, self.remote.token):
            return self.remote
        raise _unknown_visitor()

    def pass_of(self, request: HTTPConnection, *, needs_key: bool) -> Pass:
        cookie = request.cookies.get(self.cookie_name, "")
        key = request.query_params.get("key", "")
        for held in (self.local, self.remote):
            if _same(cookie, held.cookie) and (not needs_key or _same(key, held.key)):
                return held
        raise _unknown_visitor()


def _unknown_visitor() -> AccessDenied:
    return AccessDenied(
        401, "Open the link that `mnemon-server ui` printed. It changes at each start."
    )


def _same(given: str, secret: str) -> bool:
    return secrets.compare_digest(given.encode(errors="replace"), secret.encode())


def _authority(text: str) -> str:
    try:
        parts = urlsplit(f"//{text}")
        plain = parts.netloc == text and parts.hostname and parts.port != 0
    except ValueError:
        plain = False
    if not plain or any(mark in text for mark in "@* "):
        raise InvalidParams(
            f"--trusted-host takes a name with an optional port, such as memory.example.com:8443, "
            f"not {text!r}."
        )
    return text.lower()
