"""Whether a prompt is about anything that years of records could bear on."""

import re

from mnemon_server.view.queries import topics_in

# Words about the conversation itself, which match every past one.
_ABOUT_THE_CONVERSATION = re.compile(
    r"say|said|shorter|longer|options?|first|second|third|last|one|bit|undo|change[ds]?|go|ahead"
    r"|again|leave|wrong|window|today|tomorrow|lunch|brb|mean|meant|think|works?|worked|mind|never"
    r"|makes?|sense|run|tests?|commit|push|fix|explain|show|tell|help|sound|look|give|way|lot|much"
    r"|job|morning|night|see|later|back|things?|got|get|understand|awesome|cheers|start|exactly"
    r"|minutes?|moment|let|check|ready|agreed?|interesting|i'(?:ll|m|d)|you're"
)
_IDENTIFIER = re.compile(r"\w_\w|[a-z][A-Z]")


def has_subject(prompt: str) -> bool:
    """Whether a prompt names a subject. "Undo that last bit" would match some text by chance."""
    opening = prompt[:2_000]
    words = [word for word in topics_in(opening) if not _ABOUT_THE_CONVERSATION.fullmatch(word)]
    is_unspaced = any(len(word) > 4 and word >= "\u0e00" for word in words)
    return len(words) > 1 or is_unspaced or bool(words and _IDENTIFIER.search(opening))
