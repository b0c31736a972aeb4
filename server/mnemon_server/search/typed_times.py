"""A time that a person or a model typed, in this machine's time zone, as the wire takes it."""

import re
import time
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta

from mnemon_protocol.errors import InvalidParams

_SPAN = re.compile(
    r"(?:(?P<ahead>in|next) |(?:in )?(?:the )?(?:last|past) )?(?P<count>\d{1,4}) ?"
    r"(?P<unit>min(?:ute)?s?|h(?:ours?)?|d(?:ays?)?|w(?:eeks?)?)"
    r"(?P<ago> ago)?"
)
_HOURS_IN_WORDS = re.compile(
    r"(?:\b(?!last|past)(?:a )?([a-z]+)(?: of)? |(?<=[lp]ast ))(hour|minute)"
)
_LONG_SPAN = re.compile(r"(\d{1,3}) ?(mo|y)(?:nths?|ears?|rs?)?")
_UNITS = {"m": "minutes", "h": "hours", "d": "days", "w": "weeks"}
_DATE = re.compile(r"\d{4}-?\d\d-?\d\d")
_FILLERS = re.compile(r"\b(?:in|on|the|since|over|during|la|el|le)\b|[\s.,]")
_LONGEST = 64


def moment(text: str, *, ahead: bool = False) -> str:
    """The start of what `text` names. With `ahead`, "Friday" and "3d" lie in the future."""
    return _on_wire(_period(text, ahead)[0])


def time_range(since: str | None, until: str | None) -> dict[str, str]:
    """Parse `since` and `until`.

    Each is the start of its period, but one period twice is all of it.
    """
    periods = {"since": since, "until": until}
    read = {key: _period(text, False) for key, text in periods.items() if text and text.strip()}
    edges = {key: start for key, (start, _) in read.items()}
    if len(read) == 2 and read["since"] == read["until"]:
        edges["until"] = read["until"][1]
    return {key: _on_wire(edge) for key, edge in edges.items()}


def _on_wire(moment: datetime) -> str:
    return moment.replace(tzinfo=None).isoformat(timespec="seconds") + "Z"


def _period(text: str, ahead: bool) -> tuple[datetime, datetime]:
    """The start and end of the period that `text` names, in UTC."""
    phrase = _HOURS_IN_WORDS.sub(_in_digits, " ".join(text.lower().split()))
    with suppress(ValueError, OverflowError, OSError):
        if len(phrase) <= _LONGEST:
            start, end = _exact(phrase, ahead) or _in_words(phrase, ahead)
            return start.astimezone(UTC), end.astimezone(UTC)
    raise InvalidParams(
        f"{text[:_LONGEST]!r} is no time that can be read. Write it as 2026-03-25, "
        "2026-03-25 14:30, yesterday or last 7 days, or in RFC 3339."
    )


def _in_digits(hours: re.Match[str]) -> str:
    """Write a count of hours in digits, since `dates` reads "an hour ago" only to the day."""
    from mnemon_server.search.calendar_words import COUNTS

    count = COUNTS.get(hours[1] or "one")
    return f"{count} {hours[2]}" if count else hours[0]


def _exact(text: str, ahead: bool) -> tuple[datetime, datetime] | None:
    now = datetime.fromtimestamp(int(time.time()), UTC)
    if text == "now":
        return now, now
    if span := _SPAN.fullmatch(text):
        unit = _UNITS[span["unit"][0]]
        length = timedelta(**{unit: int(span["count"])})
        if span["ahead"] or (ahead and span.start("count") == 0 and not span["ago"]):
            return now + length, now + length
        if unit in ("minutes", "hours"):
            return now - length, now
        if not span["ago"] or text[span.end("count")] != " ":
            return _days((today := _today()) - length, today)
    with suppress(ValueError):
        typed = datetime.fromisoformat(text.upper())
        return _days(typed.date(), typed.date()) if _DATE.fullmatch(text) else (typed, typed)
    return None


def _in_words(text: str, ahead: bool) -> tuple[datetime, datetime]:
    from mnemon_server.search import dates  # which brings numpy
    from mnemon_server.search.calendar_words import MONTHS, WEEKDAYS
    from mnemon_server.search.text import fold

    today, text = dates.today(), fold(text)
    if text in WEEKDAYS:
        passed = (_today().weekday() - WEEKDAYS[text]) % 7
        day = _today() + timedelta(7 - passed if ahead else -passed)
        return _days(day, day)
    if span := _LONG_SPAN.fullmatch(text):
        unit = "months" if span[2] == "mo" else "years"
        [(period, _)] = dates.mentions(f"last {span[1]} {unit}", today)
        first = dates.to_date(today + (today - period.first) * (1 if ahead else -1))
        return _days(first, first if ahead else _today())
    text = f"in {text}" if text in MONTHS else text
    found = dates.mentions(text, today)
    # A part that is not understood, such as a time of day, must not be dropped in silence.
    if not found or _FILLERS.sub("", text.replace(found[0][1], "", 1)):
        raise ValueError("not a date")
    if len(found) > 1:
        readings = " or ".join(str(dates.to_date(period.first)) for period, _ in found)
        raise InvalidParams(f"{text} could be {readings}. Write it in that form.")
    period = dates.nearest(found[0][0], today, ahead=ahead)
    return _days(dates.to_date(period.first), dates.to_date(period.last))


def _today() -> date:
    return date.fromtimestamp(time.time())  # noqa: DTZ012 - the user's own day


def _days(first: date, last: date) -> tuple[datetime, datetime]:
    midnight = datetime.min.time()  # with no zone, it is local
    return datetime.combine(first, midnight), datetime.combine(last + timedelta(1), midnight)
