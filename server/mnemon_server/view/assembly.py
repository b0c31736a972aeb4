"""Starts the Sources, the Strategy and the enhancements that the settings name."""

import logging
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Literal, TypeVar

from mnemon_protocol.errors import DomainError, InvalidParams, InvalidSettings
from mnemon_protocol.settings import PartInfo, Settings
from mnemon_protocol.validation import parse
from mnemon_server.contracts import plugins
from mnemon_server.contracts.operations import Operations
from mnemon_server.contracts.source import SOURCES, Source, SourceContext
from mnemon_server.contracts.strategy import (
    ENHANCEMENTS,
    STRATEGIES,
    Enhancement,
    Proposal,
    Propose,
    Request,
    Strategy,
    StrategyContext,
)
from mnemon_server.view.deadlines import cause_of
from mnemon_server.view.tools import GENERIC_ACTION, GENERIC_ROUTE, Offered, schema_of

T = TypeVar("T")

_GROUPS: dict[Literal["source", "strategy", "enhancement"], str] = {
    "source": SOURCES,
    "strategy": STRATEGIES,
    "enhancement": ENHANCEMENTS,
}
_ID = re.compile(r"[a-z][a-z0-9-]{0,127}")
_TOOL_NAME = re.compile(r"[A-Za-z][\w-]{0,63}", re.ASCII)

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Assembly:
    sources: Mapping[str, Source[Any]]
    strategy_id: str
    strategy: Strategy
    enhancements: Mapping[str, Enhancement] = field(default_factory=dict)
    switched_off: Collection[str] = ()

    @cached_property
    def tools(self) -> dict[str, list[Offered]]:
        """The tools by Source.

        A name goes to the first Source that asks, and built-in ones are first.
        """
        taken = {None, GENERIC_ROUTE, GENERIC_ACTION}
        tools: dict[str, list[Offered]] = {id: [] for id in self.sources}
        for id, source in self.sources.items():
            for tool in source.tools:
                tools[id].append(Offered(id, tool, named=tool.name not in taken))
                taken.add(tool.name)
        return tools

    def propose(self, request: Request) -> Proposal:
        propose: Propose = self.strategy.propose
        for enhancement in self.enhancements.values():
            propose = partial(_enhanced, enhancement, propose)
        return propose(request)

    def close(self) -> None:
        _close(self.sources)


def _enhanced(enhancement: Enhancement, inner: Propose, request: Request) -> Proposal:
    return enhancement.propose(request, inner)


def describe_parts(settings: Settings) -> list[PartInfo]:
    parts = []
    for kind, group in _GROUPS.items():
        for id in plugins.available(group, settings.plugins):
            # skip a broken part, which may be switched off
            with suppress(InvalidSettings), _starting(id):
                part: Any = plugins.load(group, id, settings.plugins)
                summary, schema = (part.__doc__ or "").partition("\n")[0], schema_of(part.Config)
                parts.append(PartInfo(id=id, kind=kind, description=summary, config_schema=schema))
    return parts


def assemble(
    settings: Settings, operations: Operations, workspace: Path | None, *, with_sources: bool = True
) -> Assembly:
    """Start the parts. On failure, close those that started and raise `InvalidSettings`."""
    available = {kind: list(plugins.available(g, settings.plugins)) for kind, g in _GROUPS.items()}
    entries = settings.memory_view.entries
    strategy_id = settings.strategy_id
    _require([strategy_id], available["strategy"], "Strategy")
    _require(settings.memory_topology.layers, available["source"], "Source")
    _require(entries, [id for ids in available.values() for id in ids], "part")

    def start(group: str, id: str, kind: type[T], context: Callable[[Any], object]) -> T:
        with _starting(id):
            build: Any = plugins.load(group, id, settings.plugins)
            config = parse(build.Config, entries[id].config if id in entries else {})
            if not isinstance(part := build(context(config)), kind):
                raise InvalidSettings(f"It is no {kind.__name__}.")
        return part

    off = {id for id, layer in settings.memory_topology.layers.items() if not layer.enabled}
    off |= {id for id, entry in entries.items() if not entry.enabled}
    off |= set() if with_sources else set(available["source"])
    sources: dict[str, Source[Any]] = {}
    try:
        for id in (id for id in available["source"] if id not in off):
            in_workspace = partial(SourceContext, operations, settings, workspace)
            sources[id] = start(SOURCES, id, Source, in_workspace)  # type: ignore[type-abstract]
            with _starting(id):
                check_source(id, sources[id])
        roles = {id: sources[id].role if id in sources else None for id in available["source"]}
        among_sources = partial(StrategyContext, roles=roles)
        strategy = start(STRATEGIES, strategy_id, Strategy, among_sources)  # type: ignore[type-abstract]
        enhancements = {
            id: start(ENHANCEMENTS, id, Enhancement, among_sources)  # type: ignore[type-abstract]
            for id in sorted((entries.keys() - off) & set(available["enhancement"]))
        }
        _check_slots(enhancements)
    except BaseException:
        _close(sources)
        raise
    return Assembly(sources, strategy_id, strategy, enhancements, sorted(off & roles.keys()))


def check_source(id: str, source: Source[Any]) -> None:
    ids = [tool.id for tool in source.tools]
    if not all(_ID.fullmatch(name) for name in (id, source.role, *ids)):
        raise InvalidSettings("Its id, its role and its tools' ids must look like `git-log`.")
    if len(set(ids)) < len(ids):
        raise InvalidSettings("Two of its tools share an id.")
    if not all(tool.name is None or _TOOL_NAME.fullmatch(tool.name) for tool in source.tools):
        raise InvalidSettings("A tool's name may hold up to 64 letters, digits, `_` and `-`.")


def _check_slots(enhancements: Mapping[str, Enhancement]) -> None:
    holders: dict[str, str] = {}
    for id, enhancement in enhancements.items():
        with _starting(id):
            if (holder := holders.setdefault(enhancement.slot, id)) != id:
                raise InvalidSettings(f"{holder} already holds the slot {enhancement.slot!r}.")


def _require(names: Collection[str], known: list[str], kind: str) -> None:
    for name in (name for name in names if name not in known):
        from difflib import get_close_matches

        nearest = get_close_matches(name, known, n=1, cutoff=0)[0]
        raise InvalidSettings(
            f"There is no {kind} {name!r} (the nearest valid one is {nearest}). "
            "A plugin's parts are available once the setting `plugins` names it."
        )


@contextmanager
def _starting(id: str) -> Iterator[None]:
    try:
        yield
    except (InvalidParams, DomainError) as error:
        raise InvalidSettings(f"{id} cannot start: {error}", part=id) from None
    except Exception as error:
        raise InvalidSettings(f"{id} cannot start. {cause_of(error, id)}", part=id) from None


def _close(sources: Mapping[str, Source[Any]]) -> None:
    for id in reversed(list(sources)):
        try:
            sources[id].close()
        except Exception:
            _log.exception("The Source %s did not close", id)
