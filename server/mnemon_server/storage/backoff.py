"""Exponential backoff, for everything that tries again after a failure."""

from collections.abc import Iterator
from typing import NamedTuple


class Backoff(NamedTuple):
    """All times are in seconds."""

    first: float
    longest: float
    factor: float = 2

    def after(self, previous: float) -> float:
        """The pause that follows one of `previous` seconds, which is 0 at the first failure."""
        return min(previous * self.factor or self.first, self.longest)

    def pauses(self) -> Iterator[float]:
        """Each pause up to the longest, for a caller that then gives up."""
        pause = 0.0
        while pause < self.longest:
            yield (pause := self.after(pause))
