"""Prompts that ask to pick up earlier work."""

import re
from datetime import date, datetime, time, timedelta
from typing import NamedTuple

from mnemon_server.search.stopwords import STOPWORDS

_LONGEST_RESUMING = 200
_RESUMES = re.compile(
    r"\b(?:(?:left|leave) off|where (?:were|was|did) (?:we|i)|(?:pick|catch) (?:\w+ )?up"
    r"|what (?:were|was) (?:we|i) (?:doing|working)|what (?:did|have|had) (?:we|i|you)"
    r"|(?:last|previous|earlier) (?:time|session|conversation|chat)|recap|what happened"
    r"|summar(?:y|i[sz]e)|stand-?up)\b|^\W*(?:\w+,? ){0,2}(?:continue|resume|carry on)\b"
    r"|继续|上次|接着|(?:做|干)了(?:些)?什么",
    re.IGNORECASE,
)
_GOES_ON = re.compile(r"continue|resume|carry on|继续|接着", re.IGNORECASE)
_POINTS_BACK = re.compile(
    r"\b(?:left off|leave off|where|were|was|last|previous|earlier|pick|catch|recap)\b|上次",
    re.IGNORECASE,
)
_ANOTHER_SESSION = re.compile(
    r"\b(?:(?:left|leave) off|(?:last|previous|earlier|other) (?:time|session|conversation|chat))\b"
    r"|上次",
    re.IGNORECASE,
)
_WORDS_OF_RESUMING = re.compile(
    r"off|up|continue|resume|carry|left|leave|pick|catch|work\w*|do|doing|done|last|previous|earlier|time"
    r"|sessions?|conversations?|chats?|recap|happened|summar\w+|stand|standup|stop\w*|get|got|ok"
    r"|okay|hi|hey|please|let's|lets|remind|tell|give|finish\w*|task|things?|project|repo|talk\w*"
    r"|discuss\w*|start\w*|back|good|morning|afternoon|evening|today|quick|again|far|go|going"
    r"|yesterday|night|week|month|days?|weeks|ago|\w+day|\d+|accomplish\w*|change\w*|progress"
    r"|(?:继续|上次|接着|昨天|今天|前天|上周|我们|我|的|工作|做了|干了|些|什么|吧|请)+"
)
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")


class Resuming(NamedTuple):
    period: tuple[int, int] | None
    """The days that it names, as seconds: from, and until."""
    subject: str
    """Its other words, as in "continue the work on invoices"."""
    is_bare: bool
    """Whether nothing in it points back, so that it may only mean "go on"."""
    names_a_session: bool
    """Whether it cannot be about the session that it is said in, as "where were we?" can."""


def resuming(prompt: str) -> Resuming | None:
    if len(prompt) > _LONGEST_RESUMING or not _RESUMES.search(prompt):
        return None
    period, named = _period(prompt)
    words = re.findall(r"\w+(?:'\w+)?", named.replace("’", "'"))
    subject = " ".join(w for w in words if not (w in STOPWORDS or _WORDS_OF_RESUMING.fullmatch(w)))
    points_back = bool(period or _POINTS_BACK.search(prompt))
    if not (points_back or _GOES_ON.search(prompt)):
        return None
    return Resuming(period, subject, not points_back, bool(_ANOTHER_SESSION.search(prompt)))


def _period(prompt: str) -> tuple[tuple[int, int] | None, str]:
    """The period that the prompt names, in the user's time zone, and the rest of the prompt."""
    from mnemon_server.search.dates import mentions

    today, epoch, text = date.today(), date(1970, 1, 1), prompt.lower()  # noqa: DTZ011
    weekday = next((number for number, name in enumerate(_WEEKDAYS) if name in text), None)
    if weekday is not None:
        first = last = today - timedelta(days=(today.weekday() - weekday - 1) % 7 + 1)
    elif found := mentions(prompt, (today - epoch).days):
        period, words = found[0]
        first, last = (epoch + timedelta(days=day) for day in period[:2])
        text = text.replace(words, " ")
    elif re.search(r"\b(?:today|this (?:morning|afternoon))\b|今天", text):
        first = last = today
    else:
        return None, text
    start, stop = (datetime.combine(day, time()) for day in (first, last + timedelta(days=1)))
    return (int(start.timestamp()), int(stop.timestamp())), text
