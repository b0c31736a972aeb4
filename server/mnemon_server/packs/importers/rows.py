"""The rows that every reader yields, and the log of what an import added and skipped."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple, TypeVar, cast

from mnemon_protocol.base import MAX_PAGE, Problem
from mnemon_protocol.errors import DomainError, InvalidParams, SecretDetected
from mnemon_protocol.transfer import ImportReport, Skipped
from mnemon_server.packs.exporters.records import counted
from mnemon_server.screening.screen import redacted

T = TypeVar("T")
Screen = Callable[[object], None]
"""Raises if a string in a JSON value holds a secret."""
_PLACES_SHOWN = 5


class ImportRow(NamedTuple):
    """One record as a file has it. Without the key `record`, it is a memory."""

    where: str
    fields: dict[str, Any]


class ImportLog:
    def __init__(self, screen: Screen) -> None:
        self._screen = screen
        self.added: Counter[str] = Counter()
        self.existing: Counter[str] = Counter()
        self._skipped: list[Skipped] = []
        self.revised = self.retired = self.skipped_total = 0
        self._problems: dict[str, Problem] = {}
        self._places: dict[tuple[str, str], dict[str, None]] = {}

    def skip(self, where: str, kind: str, message: str, count: int = 1) -> None:
        self.skipped_total += count
        if len(self._skipped) < MAX_PAGE:
            self._skipped.append(Skipped(where=where, kind=kind, message=message))

    @contextmanager
    def skipping(self, where: str) -> Iterator[None]:
        """Record a refusal in the block as one skipped item, so that the import goes on."""
        try:
            yield
        except DomainError as refusal:
            self.skip(where, refusal.kind, refusal.message)
        except InvalidParams as fault:
            self.skip(where, "invalidParams", str(fault))

    def note(self, kind: str, message: str) -> None:
        """Note that something was imported, but not exactly as it was."""
        if message not in self._problems and len(self._problems) < MAX_PAGE:
            self._problems[message] = Problem(kind=kind, message=message)

    def note_at(self, where: str, kind: str, message: str) -> None:
        """Add a place to a note that many items may share. The note names the first few."""
        self._places.setdefault((kind, message), {})[where] = None

    def redacted(self, where: str, value: T) -> T:
        """A text or JSON value with its secrets redacted, so that the rest can be imported."""
        try:
            self._screen(value)
        except SecretDetected:
            self.note_at(where, "redacted", "A secret was replaced by [redacted]")
            return cast(T, _redacted(value))
        return value

    def result(self) -> ImportReport:
        for (kind, message), places in self._places.items():
            more = len(places) - _PLACES_SHOWN
            shown = "; ".join(list(places)[:_PLACES_SHOWN])
            self.note(kind, f"{message}: {shown}{f' and {more:,} more' if more > 0 else ''}.")
        return ImportReport(
            added=counted(self.added),
            existing=counted(self.existing),
            revised=self.revised,
            retired=self.retired,
            skipped=self._skipped,
            skipped_total=self.skipped_total,
            problems=list(self._problems.values()) or None,
        )


def _redacted(value: object) -> object:
    if isinstance(value, dict):
        return {key: _redacted(each) for key, each in value.items()}
    if isinstance(value, list):
        return list(map(_redacted, value))
    return redacted(value) if isinstance(value, str) else value
