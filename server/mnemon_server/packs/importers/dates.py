"""Parses dates as people and spreadsheets write them. An ambiguous one is never guessed."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta
from typing import get_args

from mnemon_protocol.errors import Ambiguous, InvalidParams
from mnemon_protocol.transfer import DateOrder
from mnemon_server.packs.importers.rows import ImportRow

DATE_FIELDS = ("createdAt", "updatedAt", "expiresAt")

_NUMERIC = re.compile(
    r"(\d{1,4}) ?[-/.年] ?(\d{1,2}) ?[-/.月] ?(\d{1,4})(?!\d)[日.,]?(.*)", re.ASCII
)
_NUMBER = re.compile(r"\d+([.,]\d+)?", re.ASCII)
_TIMED = re.compile(r":|\dT\d|\d{9}")
_SPREADSHEET_EPOCH = datetime(1899, 12, 30, tzinfo=UTC)
_SPREADSHEET_DAYS = range(20_000, 80_000)
_FIRST_YEAR_OF_LAST_CENTURY = 69
_LONGEST = 64


class Dates:
    """Reads one file's dates. Others such as 25/04/2026 decide the order for 03/04/2026."""

    def __init__(self, rows: Iterable[ImportRow], order: DateOrder | None) -> None:
        self._orders: set[str] = {order} if order else set(get_args(DateOrder))
        if order is None:
            spelt = [
                (row.where, value.strip(), readings)
                for row in rows
                for field in DATE_FIELDS
                if isinstance(value := row.fields.get(field), str)
                and (readings := _readings(value.strip()))
            ]
            self._settle(spelt)

    def read(self, field: str, value: object) -> str:
        """The value as RFC 3339. A time with no zone is UTC, but a bare day is local."""
        text = " ".join(str(value).split())
        with suppress(ValueError, OverflowError, OSError):
            if len(text) <= _LONGEST:
                moment = self._moment(text)
                if moment.time() == time.min and not _TIMED.search(text):
                    moment = moment.replace(tzinfo=None).astimezone(UTC)
                return moment.isoformat()
        raise InvalidParams(f"{field} is no whole date that can be read. Write it as 2026-03-25.")

    def _settle(self, spelt: list[tuple[str, str, dict[str, date]]]) -> None:
        proven = self._orders.intersection(*(readings for _, _, readings in spelt))
        self._orders = proven or self._orders  # a file that mixes orders proves none
        for where, text, readings in spelt:
            if len(days := self._days(readings)) > 1:
                choices = [f"{readings[o]} ({o})" for o in sorted(self._orders & readings.keys())]
                raise Ambiguous(
                    f"{where}: the date {text.split()[0][:10]} could be {' or '.join(choices)}. "
                    "Nothing was imported. Give the order (--date-order on the command line).",
                    where=where,
                    dates=sorted(map(str, days)),
                )

    def _days(self, readings: dict[str, date]) -> set[date]:
        return {day for order, day in readings.items() if order in self._orders}

    def _moment(self, text: str) -> datetime:
        if _NUMBER.fullmatch(text) and not re.fullmatch(r"(19|20)\d{6}", text):
            return _from_number(float(text.replace(",", ".")))
        if numeric := _NUMERIC.fullmatch(text):
            year_first = len(numeric[1]) == 4
            (day,) = [_day(numeric, "ymd")] if year_first else self._days(_readings(text))
            text = f"{day}{numeric[4]}"
        with suppress(ValueError):
            return datetime.fromisoformat(text)
        return _from_words(text, has_day=bool(numeric))


def _readings(text: str) -> dict[str, date]:
    """The date that `text` means in each order of day and month. Empty if the year is first."""
    readings: dict[str, date] = {}
    if (numeric := _NUMERIC.fullmatch(text)) and len(numeric[1]) <= 2:
        for order in get_args(DateOrder):
            with suppress(ValueError):
                readings[order] = _day(numeric, order)
    return readings


def _day(numeric: re.Match[str], order: str) -> date:
    parts = dict(zip(order, numeric.groups(), strict=False))
    year = int(parts["y"])
    if len(parts["y"]) == 2:
        year += 1900 if year >= _FIRST_YEAR_OF_LAST_CENTURY else 2000
    elif len(parts["y"]) != 4:
        raise ValueError("no year")
    return date(year, int(parts["m"]), int(parts["d"]))


def _from_number(number: float) -> datetime:
    """A spreadsheet's day, or Unix time in seconds, milliseconds or microseconds."""
    if int(number) in _SPREADSHEET_DAYS:
        return _SPREADSHEET_EPOCH + timedelta(seconds=round(number * 86_400))
    for unit in (1, 1e3, 1e6):
        if 1e8 <= number / unit < 1e10:
            return datetime.fromtimestamp(number / unit, UTC)
    raise ValueError("no date")


def _from_words(text: str, *, has_day: bool) -> datetime:
    from dateutil.parser import parse

    if not (has_day or re.search(r"[A-Za-z]{3}", text)):
        raise ValueError("no month")
    # The parser fills in missing parts, so parsing with two defaults shows whether any is missing.
    text = re.sub(r"\b(GMT|UTC)(?=[+-])", "", text)  # it reads GMT+2 as two hours behind
    first, second = (
        parse(text, default=datetime(2000 + n, n, n, tzinfo=UTC), tzinfos=_zone) for n in (4, 8)
    )
    if first != second:
        raise ValueError("part of the date is missing")
    return first


def _zone(name: str | None, offset: int | None) -> int:
    if name and offset is None:
        raise ValueError("CST and IST each name several zones")
    return offset or 0
