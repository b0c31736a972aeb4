"""Searches a space of many owners, in a service that searches only one owner at a time."""

import logging
import time
from collections import Counter
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from itertools import zip_longest

from mnemon_protocol.errors import DomainError
from mnemon_server.contracts.provider import Match

Owner = dict[str, str]
"""The fields of a request that say whose memories it is about."""

_LISTING_SECONDS = 60
_MOST_OTHER_OWNERS = 8

_log = logging.getLogger(__name__)


class AnyOwner:
    def __init__(self, own: list[Owner], latest: Callable[[], Iterable[Owner]]) -> None:
        """`own` are always searched. `latest` gives the owner of each of the latest memories."""
        self._own, self._latest = own, latest
        self._others: tuple[float, list[Owner]] = 0, []

    def search(self, ask: Callable[[Owner], list[Match]]) -> list[Match]:
        """Search each owner and interleave the results, since there are no scores to compare."""
        found = [ask(owner) for owner in self._own]
        with ThreadPoolExecutor(_MOST_OTHER_OWNERS) as threads:
            found += threads.map(ask, self._other_owners())
        in_turns = (match for rank in zip_longest(*found) for match in rank if match)
        return list({match.record.id: match for match in in_turns}.values())

    def _other_owners(self) -> list[Owner]:
        fresh_until, others = self._others
        if time.monotonic() >= fresh_until:
            try:
                counts = Counter(tuple(o.items()) for o in self._latest() if o not in self._own)
            except DomainError as error:  # a key may be allowed to search and not to list
                _log.warning("The owners in a space could not be listed: %s", error.message)
                return others
            others = [dict(owner) for owner, _ in counts.most_common(_MOST_OTHER_OWNERS)]
            self._others = time.monotonic() + _LISTING_SECONDS, others
        return others
