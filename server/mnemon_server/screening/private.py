"""Text that its writer has marked as not to be kept."""

import re

_TAG = re.compile(r"<(/?)private(?:\s[^<>]{0,200})?>", re.IGNORECASE)


def without_private(text: str) -> str:
    """Remove what `<private>` tags enclose. They may nest, and an unclosed one hides the rest."""
    kept, start, depth = [], 0, 0
    for tag in _TAG.finditer(text):
        if not depth:
            kept.append(text[start : tag.start()])
        depth, start = max(0, depth - 1) if tag[1] else depth + 1, tag.end()
    return "".join([*kept, "" if depth else text[start:]])
