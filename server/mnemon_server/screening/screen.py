"""Keeps credentials out of memory. A finding names the kind and the field, never the value."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from mnemon_protocol.base import Problem
from mnemon_protocol.errors import SecretDetected
from mnemon_protocol.settings import Settings
from mnemon_server.screening import named_values, shapes
from mnemon_server.screening.shapes import SecretSpan

REDACTED = "[redacted]"


def _findings(text: str) -> Iterator[SecretSpan]:
    """Matches of a vendor's format come first, since they name the kind best."""
    yield from shapes.findings(text)
    yield from named_values.findings(text)


def _replaced(text: str, mark: Callable[[str], str]) -> str:
    """Overlapping findings become one mark."""
    parts: list[str] = []
    done = 0
    for start, end, kind in sorted(_findings(text), key=lambda finding: finding.start):
        if start >= done:
            parts += text[done:start], mark(kind)
        done = max(done, end)
    return "".join(parts) + text[done:]


def redacted(text: str) -> str:
    """The text with `[redacted]` for the value of each credential. It passes screening."""
    # Repeat, since removing one value can put a name next to another value.
    while (cleaner := _replaced(text, lambda _: REDACTED)) != text:
        text = cleaner
    return text


def _kinds(text: str) -> list[str]:
    """The kind of each secret, once, even if both its format and its name match."""
    return list({each.end: each.kind for each in reversed(list(_findings(text)))}.values())


def _strings(value: object, path: str = "") -> Iterator[tuple[str, str]]:
    if isinstance(value, str):
        yield path.lstrip("."), value
    elif isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _strings(item, f"{path}.{key}")


class Screen:
    """Checks text for secrets, unless the setting `screenSecrets` is off."""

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
        known = {stored[start:end] for start, end, _ in _findings(stored)}
        for field, text in strings:
            for start, end, kind in _findings(text):
                if text[start:end] not in known:
                    raise SecretDetected(
                        f"{field} holds a secret ({kind}), so nothing was stored. "
                        "Store where the secret is kept instead of its value.",
                        secret_kind=kind,
                        field=field,
                    )

    def report(self, stored_texts: Sequence[str]) -> list[Problem]:
        """Report secrets in text that is moved or restored, since refusing it would lose it."""
        texts = stored_texts if self._is_on else ()
        kinds = dict.fromkeys(kind for text in texts for kind in _kinds(text))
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
        # An error quotes only the start of a long value, which may not have its whole shape.
        error = re.sub(rf"(?s)(-----BEGIN{shapes.PRIVATE_KEY_HEADER}).*", "[private key]", error)
        error = re.sub(r"eyJ[\w.-]{30,}", "[JSON Web Token]", error)
        return _replaced(error, "[{}]".format)
    return error
