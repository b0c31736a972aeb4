"""Keeps credentials out of memory. A finding names the kind and the field, never the value."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from mnemon_protocol.base import Problem
from mnemon_protocol.errors import SecretDetected
from mnemon_protocol.settings import Settings


def _token(prefix: str, rest: str) -> str:
    """The literal comes first, so that the search skips ahead to it; then the word boundary,
    which in a pasted log or URL may be an escape such as `\\n` or `%3D`."""
    own = f".{{{len(prefix)}}}"
    boundary = rf"(?<![A-Za-z0-9]{own})|(?<=\\[nrt]{own})|(?<=%[0-9A-F]{{2}}{own})"
    return f"{re.escape(prefix)}(?:{boundary}){rest}"


# Random keys mix digits in; `sk-learn-compatible-estimator-api` does not.
_RANDOM = r"(?=[\w-]{0,200}?\d)(?=[\w-]{0,200}?[A-Za-z0-9]{12})"
# `postgres://app:${PASSWORD}@db` and `user:password@host` show the shape and hold no secret.
_PLACEHOLDER = (
    r"(?:\$\{?[A-Z_a-z]\w*\}?|<[^>]{0,99}>|\{[^}]{0,99}\}+|%\w+%|[*x.…]+|(?i:password|pass|pwd))"
)
_PLAIN = r"[\w!#$%&*+/@^~-]"

_PATTERNS = {
    "private key": [
        r"-----BEGIN\s[A-Z0-9\s]{0,30}PRIVATE\s{1,9}KEY(?:\sBLOCK)?-----",
        r"PuTTY-User-Key-File-\d:",
        r"AGE-SECRET-KEY-1[A-Z0-9]{50}",
    ],
    "AWS access key": [
        _token("AKIA", r"[A-Z0-9]{16}(?![A-Za-z0-9])"),
        _token("ASIA", r"[A-Z0-9]{16}(?![A-Za-z0-9])"),
        r"""(?:secret_access_key|SECRET_ACCESS_KEY|SecretAccessKey)["']?\s{0,3}[:=]\s{0,3}["']?"""
        r"[A-Za-z0-9/+]{40}",
    ],
    "Google credential": [
        _token("AIza", r"[\w-]{35}"),
        _token("ya29.", r"[\w-]{30,}"),
        _token("GOCSPX-", r"[\w-]{24,}"),
    ],
    "Azure key": [r"AccountKey=[A-Za-z0-9/+]{40,}", r"SharedAccessKey=[A-Za-z0-9/+]{40,}"],
    "GitHub token": [_token("gh", r"[pousr]_[A-Za-z0-9]{30,}"), _token("github_pat_", r"\w{30,}")],
    "GitLab token": [_token("glpat-", r"[\w-]{20,}")],
    "Slack token": [
        _token("xox", r"[abeprs]-\d[A-Za-z0-9-]{15,}"),
        _token("xapp-", r"\d[A-Za-z0-9-]{15,}"),
        r"hooks\.slack\.com/services/T\w{6,20}/B\w{6,20}/\w{20,}",
    ],
    "Stripe key": [r"k_(?<=[sr]k_)(?:live|test)_[A-Za-z0-9]{20,}", _token("whsec_", r"\w{24,}")],
    "API key": [
        _token("sk-", rf"(?:{_RANDOM}[\w-]{{20,}}|(?:(?:proj|ant)-[\w-]{{32,}}|[A-Za-z]{{32,}}))"),
        _token("hf_", r"[A-Za-z0-9]{30,}"),
        _token("gsk_", r"[A-Za-z0-9]{40,}"),
        _token("SG.", r"[\w-]{20,30}\.[\w-]{40,}"),
        _token("dop_v1_", r"[a-f0-9]{64}"),
    ],
    "package registry token": [
        _token("npm_", r"[A-Za-z0-9]{36}"),
        _token("pypi-Ag", r"[\w-]{40,}"),
    ],
    "JSON Web Token": [r"eyJ(?<![\w-]eyJ)[\w-]{8,}+\.eyJ[\w-]{8,}+\.[\w-]{16,}"],
    "bearer token": [rf"earer(?<=[Bb]earer)\s{{1,9}}{_RANDOM}[\w.~+/-]{{24,}}"],
    "password in a header": [r"uthorization: Basic (?=[a-z0-9]{0,99}[A-Z])[A-Za-z0-9+/]{16,}"],
    # As in a pasted .env file. Code and prose have spaces, or no such mixture of characters.
    "password in a setting": [
        rf"""{word}=(?<![?&]password=)["']?(?={_PLAIN}{{0,99}}?\d)(?={_PLAIN}{{0,99}}?[a-z])(?={_PLAIN}{{0,99}}?[A-Z])"""
        rf"""(?![$%]){_PLAIN}{{10,200}}+(?![(\[.]\S)"""
        for word in ("password", "PASSWORD")
    ],
    "password in a URL": [
        # Digits before a `/`, `?` or `#` are a port, and `@sha256:` pins an image.
        rf"://[^\s:/@]{{0,128}}:(?!{_PLACEHOLDER}@|\d*[/?#])[^\s/@]{{1,256}}@(?!sha256:)[\w\[]",
        rf"password=(?<=[?&]password=)(?!{_PLACEHOLDER}(?![\w-]))[\w%!*+~-]{{4,}}",
    ],
}
_SECRETS = [
    (kind, re.compile(pattern, re.ASCII))
    for kind, patterns in _PATTERNS.items()
    for pattern in patterns
]
_CUT_SHORT = "JSON Web Token", re.compile(r"eyJ[\w.-]{30,}")
"""An error quotes only the start of a long value."""


def _findings(text: str) -> Iterator[tuple[str, re.Match[str]]]:
    return ((kind, match) for kind, pattern in _SECRETS for match in pattern.finditer(text))


def _strings(value: object, path: str = "") -> Iterator[tuple[str, str]]:
    if isinstance(value, str):
        yield path.lstrip("."), value
    elif isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _strings(item, f"{path}.{key}")


class Screen:
    """It lets everything pass if the setting `screenSecrets` is off."""

    def __init__(self, settings: Settings) -> None:
        self._is_on = settings.screen_secrets

    def refuse(self, value: object, stored_text: Callable[[], str] = str) -> None:
        """Raise if any string in the JSON `value` holds a credential that is not already stored."""
        if not self._is_on:
            return
        strings = list(_strings(value))
        if next(_findings("\n".join(text for _, text in strings)), None) is None:
            return
        stored = stored_text()
        for field, text in strings:
            for kind, match in _findings(text):
                # A key block is known by its header alone, so compare what follows as well.
                end = match.end() + (200 if kind == "private key" else 0)
                if text[match.start() : end].partition("-----END")[0] not in stored:
                    raise SecretDetected(
                        f"{field} holds a secret ({kind}), so nothing was stored. "
                        "Store where the secret is kept instead of its value.",
                        secret_kind=kind,
                        field=field,
                    )

    def report(self, stored_texts: Sequence[str]) -> list[Problem]:
        """For text that is moved or restored, which it would be a loss to refuse."""
        texts = stored_texts if self._is_on else ()
        kinds = dict.fromkeys(kind for text in texts for kind, _ in _findings(text))
        return [
            Problem(
                kind=SecretDetected.kind,
                message=f"Text that was already stored holds a secret ({kind}). "
                "Revoke the secret and erase the record.",
            )
            for kind in kinds
        ]


def masked(error: Any) -> Any:
    """A JSON value without its credentials. An error may quote its request, and clients log it."""
    if isinstance(error, dict):
        return {key: masked(item) for key, item in error.items()}
    if isinstance(error, list):
        return [masked(item) for item in error]
    if isinstance(error, str):
        for kind, pattern in (*_SECRETS, _CUT_SHORT):
            if kind == "private key" and (header := pattern.search(error)):
                error = error[: header.end()]  # the key itself has no shape to know it by
            error = pattern.sub(f"[{kind}]", error)
    return error
