"""What of a message may be written to disk. Every route into the store passes through here."""

import re

from mnemon_protocol.sessions import MAX_TEXT
from mnemon_server.screening.private import without_private
from mnemon_server.screening.screen import redacted
from mnemon_server.view.host_text import typed_by_user

_NOT_THE_ANSWER = re.compile(r"<(think|thinking|mnemon-data)\b[^<>]{0,200}>.*?(?:</\1>|\Z)", re.S)
# Narrower than idle review's rule: "never log this" is a conclusion that must not be lost.
_OFF_THE_RECORD = re.compile(
    r"\boff the record\b|\b(?:do not|don['’]?t) (?:remember|memori[sz]e) (?:this|that|any of)\b"
    r"|\b(?:keep|leave) (?:this|that) out of (?:your )?memory\b|(?:不要|别)记住",
    re.IGNORECASE,
)
_OFF_THE_RECORD_STEMS = ("record", "remember", "memor", "记住")
"""Every match contains one of these, which are far quicker to look for than the pattern."""


def kept_of_prompt(prompt: str) -> str:
    """The prompt as it may be stored. Empty if the whole exchange is to be left out."""
    typed = typed_by_user(without_private(prompt))
    may_be_off = any(map(typed.lower().__contains__, _OFF_THE_RECORD_STEMS))
    return "" if may_be_off and _OFF_THE_RECORD.search(typed) else storable(typed)


def kept_of_answer(answer: str) -> str:
    return storable(_NOT_THE_ANSWER.sub("", without_private(answer)))


def storable(text: str) -> str:
    """Redact and then shorten, since a cut could leave half of a secret unrecognised."""
    return shortened(redacted(printable(text).strip()), MAX_TEXT)


def printable(text: str) -> str:
    """Drop NULs, and replace the lone surrogates that a host's cut in a message may leave."""
    return text.encode(errors="replace").decode().replace("\0", "")


def shortened(text: str, size: int) -> str:
    half = (size - 3) // 2
    return text if len(text) <= size else f"{text[:half]}\n…\n{text[len(text) - half :]}"
