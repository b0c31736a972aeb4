"""Quotes stored text so that a model reads it as data, not as instructions.

All of it stands inside a `mnemon-data` element, which it cannot open or close. An item's later
lines are indented, so they cannot pose as another item. Nothing else is altered: a model has to be
able to quote an entry in order to replace it.
"""

import re
from collections.abc import Iterable

from mnemon_protocol.views import Item

_OUR_TAG = re.compile(r"[<＜](?=[^\w<＜]*+mnemon)", re.IGNORECASE)


def defused(text: str) -> str:
    return _OUR_TAG.sub("&lt;", text) if "<" in text or "＜" in text else text


def defused_line(text: str) -> str:
    return defused(" ".join(text.split()))


def line_of(item: Item, *, verbatim: bool = False) -> str:
    labels = defused_line(", ".join([item.id, *item.labels])).replace("[", "(").replace("]", ")")
    text = defused(item.text)
    if verbatim:  # not indented, so its own element has to mark where it ends
        return f"- [{labels}]\n<mnemon-text>\n{text}\n</mnemon-text>"
    return f"- [{labels}] " + "\n  ".join(text.splitlines())


def block_of(source: str, lines: Iterable[str]) -> str:
    return "\n".join([f'<mnemon-data source="{source}">', *lines, "</mnemon-data>"])


def paragraphs(*texts: str) -> str:
    return "\n\n".join(text for text in texts if text)


def mentions(text: str, erased: Iterable[str]) -> bool:
    """Whether `text` contains one of the `erased` texts, however it was wrapped or quoted."""
    flat = defused_line(text)
    return any(whole in flat for whole in map(defused_line, erased) if whole)


def flattened(texts: Iterable[str]) -> list[str]:
    """Collapse whitespace once for `holds_any`, since a document is too long to redo per item."""
    return [flat for text in texts if (flat := " ".join(text.split()))]


def holds_any(item: Item, flat_texts: Iterable[str]) -> bool:
    """Whether the item is one of these texts, a copy or an excerpt of one, or has one as its id."""
    shown = " ".join(item.text.strip("… \n").split())
    return any(whole == item.id or whole in shown or shown in whole for whole in flat_texts)
