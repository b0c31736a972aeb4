"""Parts that are built on first use, once, and closed with their owner."""

from collections.abc import Callable
from contextlib import ExitStack
from threading import RLock
from typing import Generic, Protocol, TypeVar, cast


class Closable(Protocol):
    def close(self) -> None: ...


C = TypeVar("C", bound=Closable)
T = TypeVar("T")


class Owner:
    def __init__(self) -> None:
        self._building = RLock()
        self._closing = ExitStack()

    def owned(self, part: C) -> C:
        self._closing.callback(part.close)
        return part

    def close(self) -> None:
        """Close the parts, latest first. One that fails does not stop the rest."""
        self._closing.close()


Holder = TypeVar("Holder", bound=Owner)


class lazy(Generic[Holder, T]):
    """`cached_property`, except that two threads cannot both build the value."""

    def __init__(self, build: Callable[[Holder], T]) -> None:
        self._build = build

    def __get__(self, owner: Holder, _class: type) -> T:
        name, built = self._build.__name__, vars(owner)
        with owner._building:
            if name not in built:
                built[name] = self._build(owner)
            return cast(T, built[name])
