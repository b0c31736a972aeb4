"""Formats stored text for a label or a message."""

import re
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from mnemon_protocol.base import LayerName

_LINK_TARGET = re.compile(r"\](?=\(\s*<?[\w+.-]{0,40}(?::|//))")


def unlinked(text: str) -> str:
    """Break Markdown links and images, which some editors render even in plain text."""
    return _LINK_TARGET.sub("] ", text)


def opening(text: str, limit: int) -> str:
    line = " ".join(text.split())
    return line if len(line) <= limit else f"{line[: limit - 1]}…"


def marked(text: str, stale: bool | None, older_than: str | None = None) -> str:
    return "[stale] " * bool(stale) + "[older] " * bool(older_than) + text


def in_layer(layer: "LayerName | None") -> str:
    """The words that end a message about a write, to say which layer it went to."""
    return {None: "", "project": ", for this project", "personal": ", for all your projects"}[layer]


def fenced(text: str) -> str:
    """A Markdown code block that nothing in the text can close."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}text\n{text}\n{fence}"
