"""A file that other processes change, parsed again only when its bytes differ."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Generic, NamedTuple, TypeVar

from mnemon_server.storage.files import Stamp, stamp
from mnemon_server.storage.systems import retry_if_in_use

T = TypeVar("T")

# File times advance in ticks and inodes are reused, so two quick writes can leave the same stamp.
_TICK_NS = 50_000_000


class _Reading(NamedTuple, Generic[T]):
    stamp: Stamp | None
    trusted: bool
    data: bytes | None
    value: T


class CachedFile(Generic[T]):
    """`parse` gets None for a missing file. Unchanged bytes give the very same object."""

    def __init__(self, path: Path, parse: Callable[[bytes | None], T]) -> None:
        self.path = path
        self._parse = parse
        self._last: _Reading[T] | None = None

    def read(self) -> T:
        last, found = self._last, stamp(self.path)
        if last and last.trusted and last.stamp == found:
            return last.value
        trusted = found is None or abs(time.time_ns() - found.changed_ns) > _TICK_NS
        try:
            data = retry_if_in_use(self.path.read_bytes) if found else None
        except FileNotFoundError:
            data, trusted = None, False
        value = last.value if last and last.data == data else self._parse(data)
        self._last = _Reading(found, trusted, data, value)
        return value
