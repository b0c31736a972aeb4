"""A Source owns some data and offers it to turns: as entries in the Wake, and through tools.

Its entry point, in the group `mnemon_server.sources`, names a `Source` subclass.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, Generic, Literal, TypeVar

from pydantic import JsonValue

from mnemon_protocol.base import LayerName, Method, P, Params, Problem, R
from mnemon_protocol.settings import Settings
from mnemon_protocol.turns import Activity
from mnemon_protocol.views import Budget, Completion, Item
from mnemon_server.contracts.operations import Caller, Operations

SOURCES = "mnemon_server.sources"

WORKING_CONTEXT, NARRATIVE, DURABLE_EVIDENCE, CONVERSATIONS, CODE_HISTORY = ROLES = (
    "working-context",
    "narrative",
    "durable-evidence",
    "conversations",
    "code-history",
)

G = TypeVar("G")
"""A grant: whatever a Source needs to keep a turn within what it pinned."""

Reading = Literal["recall", "related", "search", "read", "browse", "graph", "status", "export"]
Writing = Literal["write", "link", "forget", "archive", "import", "maintain"]


@dataclass(frozen=True)
class Facts(Generic[G]):
    """A Source's state at the start of a turn."""

    revision: str
    """Changes whenever the grant or the projection would. While it stays, the View is reused."""
    grant: G
    """Passed back to the Source in `project` and with every call. No one else sees it."""
    withheld: Mapping[str, str] = field(default_factory=dict)
    """The ids of the tools that cannot work now, each with the reason."""
    unavailable: str | None = None
    """Why the Source has nothing to offer at all."""


@dataclass(frozen=True)
class Projection:
    entries: Sequence[Item] = ()
    """In a stable order, new ones last, so that a write leaves the start of the Wake alone."""
    cover: str = ""
    """One line of counters, in the Source's own words. Never stored text."""
    hidden: Mapping[str, str] = field(default_factory=dict)
    """For `view.explain`: the ids of the entries that are not for this turn, with the reason."""


@dataclass(frozen=True)
class Access(Generic[G]):
    """What one call of a tool may use."""

    grant: G
    caller: Caller
    operations: Operations
    budget: Budget
    seen: Mapping[str, Item]
    """By id, what this Source has shown to the turn or written for it."""
    created: set[str]
    """The Source adds the ids of what the turn creates, which then count as granted."""
    delegated: bool
    """The caller is a child agent."""
    make_room: bool
    """The Strategy lets a full Source move older records elsewhere."""
    writable_roles: Collection[str]
    """The roles of the Sources that this View may write to, and so move records into."""
    prefetching: bool = False
    """The query is the turn's prompt, and only a few short, relevant results will be used."""

    def call(self, method: Method[P, R], params: P) -> R:
        """Any method of the protocol, journalled under this turn."""
        return self.operations.call(method, params, self.caller)


DICTATED = "dictated"
"""The key in an item's provenance that marks a rule from a "Remember: …"."""


@dataclass(frozen=True)
class Cue:
    """What a turn begins with."""

    prompt: str = ""
    """What the user typed, whole."""
    files: Sequence[str] = ()
    """What the agent has just read or edited."""
    wants_handoff: bool = False
    """The model's context is new, or has been compacted."""
    wants_rules: bool = False
    """The rules that the user dictated may have changed since this context began or last asked."""
    rules_given: Sequence[str] = ()
    """The ids of those that it was given."""


@dataclass(frozen=True)
class Found:
    """A route's answer, best first. It is cut to the budget afterwards."""

    items: Sequence[Item] = ()
    note: str = ""
    """For the model, in the Source's own words. Never stored text."""
    problems: Sequence[Problem] = ()
    truncated: bool = False
    replayed: bool = False
    not_run: bool = False


@dataclass(frozen=True)
class Done:
    """An action's answer. A refusal is raised instead, as a `DomainError`."""

    item: Item
    """The record concerned."""
    details: Mapping[str, JsonValue]
    """What the model is told. Ids and outcomes, not stored text."""
    completion: Completion = "committed"
    operation_id: str | None = None
    found: Found = Found()
    """Stored text that the model should see as well, such as what the write may contradict."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Tool:
    id: str
    name: str | None = None
    """What the model calls it. Without one, it is reached through a generic tool."""
    description: str
    input: type[Any]
    """A `Params` model. It gives the schema, and validates every call."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Route(Tool):
    """A tool that reads."""

    capability: Reading
    run: Callable[[Access[Any], Any], Found]
    max_calls: int = 4
    """The most calls that one turn may make."""
    prefetch: int = 0
    """Call it with the turn's prompt as `query`, and put this many results in the Wake."""
    verbatim: bool = False
    """It gives one item, which is shown unindented so that the model can quote it exactly."""
    continues: bool = False
    """It gives the entries that the budget left out of the Wake."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Action(Tool):
    """A tool that writes. Read-only mode refuses it, and its input is screened for secrets."""

    capability: Writing
    run: Callable[[Access[Any], Any], Done]
    unscreened: Collection[str] = ()
    """Fields that are not stored, or that go through `Access.call` and are screened there."""
    overwrites: bool = False
    """It may replace or remove a record."""
    authority: str | None = None
    """Whose approval it needs. No View offers such an action."""


def layer_labels(layer: LayerName | None) -> list[str]:
    """Only personal items get a label: the guidance says that the rest are the project's."""
    return ["personal"] * (layer == "personal")


def layer_provenance(layer: LayerName | None) -> dict[str, JsonValue]:
    return {"layer": layer} if layer else {}


@dataclass(frozen=True)
class SourceContext:
    operations: Operations
    settings: Settings
    workspace: Path | None
    config: Any
    """`memoryView.entries.<id>.config`, as an instance of the part's `Config`."""


class Source(ABC, Generic[G]):
    """Built once for each set of settings, and called from several threads."""

    Config: ClassVar[type[Params]] = Params
    role: str
    """Strategies choose by it: one of `ROLES`, or its own."""
    tools: Sequence[Route | Action] = ()
    """The most useful first, since a small budget takes them in order."""
    essential: ClassVar[bool] = False
    """A hook that is short of time still waits for its entries, so it must be quick and local."""

    def __init__(self, context: SourceContext) -> None:
        self.context = context

    @abstractmethod
    def facts(self, caller: Caller) -> Facts[G]:
        """Asked on every turn, so it must be quick. It changes nothing."""

    def project(self, grant: G) -> Projection:
        """Asked only when a View has to be composed anew."""
        return Projection()

    def evidence(self, access: Access[G], cue: Cue) -> Sequence[Item]:
        """Items for the Wake that the Source picks for this cue. They follow prefetched results."""
        return ()

    def citing(self, access: Access[G], path: str) -> Sequence[Item]:
        """The records that cite a file which the agent has just read or edited."""
        return ()

    def text_of(self, activity: Activity, caller: Caller) -> str | None:
        """The text of a record that a past turn used, since turns are stored without any text."""
        return None

    def close(self) -> None:
        """Called when the last turn that could use this Source has ended."""
