"""Refusing a person's request to a tier that the settings switch off."""

from typing import Any

from mnemon_protocol.base import Method
from mnemon_protocol.errors import Unavailable
from mnemon_protocol.settings import Settings
from mnemon_protocol.table import family_of

_SOURCE_OF_FAMILY: dict[str | None, str] = {
    "runtime": "runtime",
    "documents": "documents",
    "memories": "memory-spaces",
    "spaces": "memory-spaces",
    "sessions": "sessions",
    "commits": "commits",
}
_WORK_ON_SPACES = ("agent.remember", "agent.ask", "agent.tidy", "agent.createSpace")
_ALWAYS_OPEN = ("learn", "sessions.record", "sessions.erase")
"""The first two serve several Sources. And nobody should have to switch a Source on to erase it."""


def refuse_if_switched_off(method: Method[Any, Any], settings: Settings) -> None:
    """Refuse a request to a Source that is `off`.

    A `manual` Source stays open, since people use this path. Views do their own filtering.
    """
    if method.name in _ALWAYS_OPEN:
        return
    family = "spaces" if method.name in _WORK_ON_SPACES else family_of(method.name)
    source = _SOURCE_OF_FAMILY.get(family, "")
    if (
        settings.memory_topology.participant(source, "write" if method.writes else "recall")
        == "off"
    ):
        raise Unavailable(
            f"{method.name} is switched off by the setting memoryTopology.layers.{source}. "
            "The data is kept."
        )
