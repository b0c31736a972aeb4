"""The URL of a service that the settings name: a model, an embedder or a Provider."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from ipaddress import ip_address
from typing import Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator

from mnemon_protocol.errors import Unavailable


def _plain_url(text: str) -> str:
    try:
        url = urlsplit(text)
        is_sound = url.scheme in ("http", "https") and url.hostname and url.port != 0
    except ValueError:
        is_sound = False
    if not is_sound or re.search(r"[\s?#]", text) or "@" in url.netloc:
        raise ValueError("must be an http or https URL, with no credentials, query or fragment")
    return text.rstrip("/")


Endpoint = Annotated[str, AfterValidator(_plain_url)]


def is_remote(url: str) -> bool:
    """Only a remote service may be reached through the environment's proxy. That could not reach
    one on this machine, and would be handed text that was never meant to leave it."""
    return is_remote_host(urlsplit(url).hostname or "")


def is_remote_host(host: str) -> bool:
    try:
        address = ip_address(host)
    except ValueError:
        return host.rstrip(".").rpartition(".")[2] != "localhost"
    return not (address.is_loopback or address.is_unspecified)


def origin_of(url: str) -> str:
    """A secret that was saved for one origin goes to no other. Raises `ValueError`."""
    parts = urlsplit(url)
    usual_port = 443 if parts.scheme == "https" else 80
    return f"{parts.scheme}://{parts.hostname}:{parts.port or usual_port}"


@contextmanager
def naming_a_bad_proxy(service: str) -> Iterator[None]:
    """Around the making of an httpx client, which is when it reads the environment's proxies."""
    try:
        yield
    except (ImportError, ValueError) as error:  # its text may quote the proxy's password
        raise Unavailable(
            f"{service} was not asked, because a proxy that the environment names cannot be used "
            f"({type(error).__name__}). Give all_proxy, https_proxy and http_proxy as http or "
            "socks5 URLs."
        ) from None
