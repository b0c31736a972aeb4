"""A Strategy proposes how Sources take part in a View. It sees no data, and is not trusted.

Entry points in the groups `mnemon_server.strategies` and `mnemon_server.enhancements` name a
subclass of `Strategy` or of `Enhancement`. Both must be pure: the same request, the same proposal.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

from pydantic import ConfigDict, Field

from mnemon_protocol.base import Model, Params
from mnemon_protocol.errors import InvalidSettings
from mnemon_protocol.views import Budget
from mnemon_server.contracts.source import Found

STRATEGIES = "mnemon_server.strategies"
ENHANCEMENTS = "mnemon_server.enhancements"

MAX_SOURCES = 32


@dataclass(frozen=True)
class Offer:
    """A tool that a Source can give this turn, and that the settings permit."""

    id: str
    name: str
    capability: str


@dataclass(frozen=True)
class Candidate:
    """A Source that is available to this turn."""

    id: str
    role: str
    routes: tuple[Offer, ...]
    actions: tuple[Offer, ...]


@dataclass(frozen=True)
class Request:
    candidates: tuple[Candidate, ...]
    budget: Budget
    chosen: bool = False
    """A person picked the candidates and their order, so the Strategy should take them all."""


class _Proposed(Model):
    model_config = ConfigDict(revalidate_instances="always")


class Share(_Proposed):
    """One Source's part in a proposal."""

    source: str
    tools: tuple[str, ...] = ()
    """The ids of its offers."""
    weight: int = Field(default=0, ge=0, le=1_000)
    """Its claim on the Wake's budget. With none, the Wake holds its cover and no entries."""
    prefetch: bool = True
    required: bool = False
    """Fail the turn rather than go on without it."""


class Advice(_Proposed):
    """A line of guidance. It is trusted, so it never holds stored text."""

    text: str = Field(max_length=16_384)
    kind: Literal["system", "routing", "read-reminder", "write-reminder", "layers"] = "system"
    """`layers` is given only in the scope `projects`."""
    needs: str | None = None
    """The name of a tool. In a View without that tool the line is left out."""


class Proposal(_Proposed):
    shares: tuple[Share, ...] = Field(max_length=MAX_SOURCES)
    explanation: str = Field(min_length=1, max_length=4_000)
    guidance: tuple[Advice, ...] = Field(default=(), max_length=100)
    max_characters: int | None = Field(default=None, ge=0)
    """Lowers the Wake's budget. It cannot raise it."""
    make_room: bool = False
    """Let a full Source move older records elsewhere, rather than refuse the write."""


@dataclass(frozen=True)
class Read:
    """A call of a route, after its input was validated."""

    source: str
    role: str
    capability: str
    input: Mapping[str, Any]
    seen: Collection[str]
    """The ids that this Source has shown to the turn or written for it."""


class ReadPolicy:
    """Intercepts one turn's route calls. It can filter, replay or refuse, but not widen them."""

    def read(self, read: Read, run: Callable[[], Found]) -> Found:
        return run()

    def outdate(self, source: str) -> None:
        """The Source has changed, so nothing that it gave earlier may be replayed."""


@dataclass(frozen=True)
class StrategyContext:
    config: Any
    """`memoryView.entries.<id>.config`, as an instance of the part's `Config`."""
    roles: Mapping[str, str | None]
    """The role of each installed Source, by id; None for one that is switched off."""

    def require_sources(self, ids: Iterable[str]) -> None:
        for id in (id for id in ids if id not in self.roles):
            raise InvalidSettings(f"There is no Source {id!r}; there are {', '.join(self.roles)}.")


class Strategy(ABC):
    Config: ClassVar[type[Params]] = Params

    def __init__(self, context: StrategyContext) -> None:
        self.context = context

    @abstractmethod
    def propose(self, request: Request) -> Proposal: ...

    def read_policy(self) -> ReadPolicy:
        """A new one for each turn."""
        return ReadPolicy()


Propose = Callable[[Request], Proposal]


class Enhancement(ABC):
    """Wraps any Strategy, to change the request going in or the proposal coming out."""

    Config: ClassVar[type[Params]] = Params
    slot: str
    """The aspect of a View that it decides. Two enhancements cannot share a slot."""

    def __init__(self, context: StrategyContext) -> None:
        self.context = context

    @abstractmethod
    def propose(self, request: Request, inner: Propose) -> Proposal: ...
