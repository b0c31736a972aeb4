"""The days that a text speaks of: "8 May 2023", "2023年5月", "in June", "the last 7 days".

A day is one of this machine's time zone.
"""

import re
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import date
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np

from mnemon_server.search.arrays import Array, Floats
from mnemon_server.search.calendar_words import (
    COUNTS,
    MONTHS,
    RECENT,
    SEASONS,
    STEPS,
    UNITS,
    UNSPACED_RECENT,
    WEEKDAYS,
)
from mnemon_server.search.text import fold

DAY = 86_400
_YEAR_DAYS = 365.25
_EPOCH = date(1970, 1, 1).toordinal()
_YEAR = r"(?:19|20)\d\d"
_UNITS = ("day", "week", "month", "year")
_UNIT_DAYS = {"hour": 1 / 24, "day": 1, "week": 7, "month": _YEAR_DAYS / 12, "year": _YEAR_DAYS}
_DIRECTIONS = {"last": -1, "past": -1, "previous": -1, "this": 0, "next": 1}
_CUE_WORDS = {"ago", "since", *_DIRECTIONS, *RECENT, *MONTHS, *SEASONS}
_CUE_WORDS |= {phrase.split()[-1] for phrase in STEPS}
_UNSPACED_STEPS = [phrase for phrase in STEPS if phrase >= "\u0e00"]
_CUE = re.compile("|".join([_YEAR, r"\d[月월]", *_UNSPACED_STEPS, *UNSPACED_RECENT]))


class DayRange(NamedTuple):
    """The first and last day, both included, counted from 1970."""

    first: int
    last: int
    yearly: bool = False
    """Whether no year was named, so that the same days of any year will do."""


def today() -> int:
    now = int(time.time())
    return (now + time.localtime(now).tm_gmtoff) // DAY


def _zone_offset(day: int) -> int:
    """The time zone's offset at noon, in seconds. Windows knows no time before 1970."""
    return time.localtime(max(day, 1) * DAY + DAY // 2).tm_gmtoff


def to_date(day: int) -> date:
    return date.fromordinal(day + _EPOCH)


def nearest(period: DayRange, today: int, *, ahead: bool = False) -> DayRange:
    """Give a period without a year the last that has begun or, with `ahead`, the next to end."""
    if not period.yearly or (period.last >= today if ahead else period.first <= today):
        return period
    first = to_date(period.first)
    year = first.year + (1 if ahead else -1)
    is_day = period.first == period.last
    return _days(first.replace(year=year)) if is_day else _months(year, first.month)


@lru_cache(maxsize=1 << 10)
def is_cue(chunk: str) -> bool:
    """Whether a text with this word can name a period. Most texts are spared the search."""
    folded = fold(chunk)
    return folded.strip(".,;:!?()\"'") in _CUE_WORDS or bool(_CUE.search(folded))


def periods(text: str, today: int) -> list[DayRange]:
    """The periods in a stored text written on `today`. There, "since May" means just May."""
    return [period for period, _ in mentions(text, today, reads_since=False)]


def mentions(text: str, today: int, *, reads_since: bool = True) -> list[tuple[DayRange, str]]:
    """Each period, with the words that name it."""
    found: list[tuple[DayRange, str]] = []
    for match in _pattern().finditer(fold(text)):
        parts = {name.rstrip("_"): part for name, part in match.groupdict().items() if part}
        with suppress(ValueError, OverflowError):  # 31 February, or a version such as 20.30.2024
            for period in _read(parts, to_date(today)):
                if reads_since and "since" in parts:
                    period = DayRange(min(nearest(period, today).first, today), today)
                found.append((period, match[0]))
    return found


def nearness(named: Sequence[DayRange], rows: Array | Mapping[str, Array]) -> Floats:
    """From 0 to 1: how near to one of these periods each record was written, or speaks of.

    People tell of a thing for some days after it, and seldom before.
    """
    first_days, last_days = (
        rows["first_day"].astype(np.float32),
        rows["last_day"].astype(np.float32),
    )
    near: Floats = np.zeros(len(first_days), np.float32)
    for first, last, yearly in named:
        days = ((rows["time"] + _zone_offset(last)) // DAY).astype(np.float32)
        shift = np.rint((days - (first + last) / 2) / _YEAR_DAYS) * _YEAR_DAYS if yearly else 0.0
        late = days - shift - last
        distance = np.maximum(np.maximum(first - last - late, late / 3), 0)
        overlaps = (first_days - shift <= last + 1) & (last_days - shift >= first - 1)
        about = overlaps & (last_days - first_days <= last - first + 40)
        np.maximum(near, np.maximum(np.exp(distance.clip(max=60) / -3), about * 0.7), out=near)
    return near


@cache
def _pattern() -> re.Pattern[str]:
    def any_of(words: Iterable[str]) -> str:
        return "|".join(sorted(words, key=len, reverse=True))

    word, day, glue = r"[^\s\d.,]{1,12}", r"\d\d?", r"(?:st|nd|rd|th|er)?[.,]? (?:of |de )?"
    month = any_of(MONTHS)
    count, recent = rf"\d{{1,3}}|{any_of(COUNTS)}", any_of(RECENT)
    spaced = [
        rf"(?:{recent}) (?P<span>{count})(?: of)? ?(?P<measure>{any_of(UNITS)})",
        rf"(?P<span_>{count}) (?:{recent}) (?P<measure_>{any_of(UNITS)})",
        rf"(?:the last(?! day)|past) (?P<measure__>hour|{any_of(_UNITS)})(?! of)",
        rf"(?<=since )(?P<weekday>{any_of(WEEKDAYS)})",
        rf"(?P<span__>{count})(?: of)? (?P<measure___>hour)s? ago",
        rf"(?P<one>{day})[./-](?P<other>{day})[./-](?P<year>{_YEAR})",
        rf"(?P<day>{day}){glue}(?P<name>{month})(?:{glue}(?P<year_>{_YEAR}))?",
        rf"(?P<name_>{month})\.? (?P<day_>{day})(?:st|nd|rd|th)?(?:,? ?(?P<year__>{_YEAR}))?",
        rf"(?P<name__>{month}|{any_of(SEASONS)}){glue}(?P<year___>{_YEAR})",
        rf"(?:(?<=since )|(?:in|of|during|early|late|mid|im|en|em|в)[ -])"
        rf"(?P<name___>{month})(?![.,]? \d)",
        rf"(?P<count>\d{{1,3}}|{word})(?: of)? (?P<unit>{any_of(_UNITS)})s? ago",
        rf"(?P<phrase>{any_of(STEPS)})",
        rf"(?P<direction>{any_of(_DIRECTIONS)}) "
        rf"(?P<unit_>{any_of([*_UNITS[1:], *WEEKDAYS, *SEASONS])})(?! of)",
    ]
    numeric = (
        rf"(?<![\d.])(?P<year____>{_YEAR})"
        rf"(?:[-/.年년] ?(?P<month>{day})(?:[-/.月월] ?(?P<day__>{day}))?)?(?!\d)"
    )
    eastern = rf"(?P<month_>{day})[月월] ?(?:(?P<day___>{day})[日号일])?"
    unspaced = rf"(?P<phrase_>{any_of(_UNSPACED_STEPS)})"
    unspaced += (
        rf"|(?:{any_of(UNSPACED_RECENT)}) ?(?P<span___>\d{{1,3}}) ?(?P<measure____>{any_of(UNITS)})"
    )
    forms = rf"(?<!\w)(?:{'|'.join(spaced)})(?!\w)|{numeric}|{eastern}|{unspaced}"
    return re.compile(rf"(?P<since>\bsince )?(?:{forms})")


def _read(parts: dict[str, str], today: date) -> Iterator[DayRange]:
    year, name = int(parts.get("year", today.year)), parts.get("name", "")
    if measure := parts.get("measure"):
        span = parts.get("span", "1")
        length = int((COUNTS.get(span) or int(span)) * _UNIT_DAYS[UNITS[measure]])
        yield _days(today, -length, length + 1)
    elif "weekday" in parts:
        yield _days(today, -((today.weekday() - WEEKDAYS[parts["weekday"]]) % 7))
    elif "phrase" in parts:
        yield _stepped(today, *STEPS[parts["phrase"]])
    elif "direction" in parts:
        yield _stepped(today, parts["unit"], _DIRECTIONS[parts["direction"]])
    elif count := parts.get("count"):
        yield _stepped(today, parts["unit"], -(COUNTS.get(count) or int(count)))
    elif "one" in parts:  # day first or month first: whichever is a date
        one, other = int(parts["one"]), int(parts["other"])
        orders = {(one, other), (other, one)}
        yield from (_days(date(year, month, day)) for month, day in sorted(orders) if month <= 12)
    elif name in SEASONS:
        yield _months(year, SEASONS[name], 3)
    elif month := MONTHS.get(name) or int(parts.get("month", 0)):
        first = date(year, month, int(parts.get("day", 1)))
        named = _days(first) if "day" in parts else _months(year, month)
        yield named._replace(yearly="year" not in parts)
    else:
        yield _months(year, 1, 12)


def _stepped(today: date, unit: str, steps: int) -> DayRange:
    if unit == "day":
        return _days(today, steps)
    if unit == "week":
        return _days(today, 7 * steps - today.weekday(), 7)
    if unit == "month":
        return _months(today.year, today.month + steps)
    if unit == "year":
        return _months(today.year + steps, 1, 12)
    if unit in SEASONS:
        is_over = SEASONS[unit] + 3 <= today.month
        year = today.year + {-1: is_over - 1, 0: 0, 1: is_over}[steps]
        return _months(year, SEASONS[unit], 3)
    ahead = (WEEKDAYS[unit] - today.weekday()) % 7
    return _days(today, ahead - 7 if steps < 0 else ahead, 2 if unit == "weekend" else 1)


def _days(day: date, offset: int = 0, count: int = 1) -> DayRange:
    first = day.toordinal() - _EPOCH + offset
    return DayRange(first, first + count - 1)


def _months(year: int, month: int, count: int = 1) -> DayRange:
    first, after = (divmod(12 * year + each - 1, 12) for each in (month, month + count))
    start, stop = (_days(date(year, month + 1, 1)).first for year, month in (first, after))
    return DayRange(start, stop - 1)
