"""The method table. Dispatch, `schemas/`, the reference and the clients all come from it.

Each family is a module of this package that declares its rows as constants. A family loads when
one of its methods is first used, which keeps start-up short.
"""

from functools import cache
from importlib import import_module
from typing import Any

from mnemon_protocol.base import Method, ServerMessage
from mnemon_protocol.errors import UnknownMethod

FAMILIES: dict[str, tuple[str, ...]] = {
    "status": ("status", "doctor"),
    "memories": ("remember", "recall", "forget", "related", "link", "memories"),
    "search": ("search",),
    "projects": ("projects",),
    "spaces": ("spaces",),
    "providers": ("providers",),
    "runtime": ("runtime",),
    "documents": ("documents",),
    "sessions": ("sessions", "learn"),
    "commits": ("commits",),
    "history": ("history",),
    "transfer": ("transfer",),
    "packs": ("pack",),
    "sync": ("sync",),
    "page": ("page",),
    "changes": ("memory",),
    "completion": (),
    "views": ("view",),
    "sources": ("sources",),
    "turns": ("turn", "turns"),
    "agent": ("agent",),
    "commands": ("command",),
    "settings": ("settings",),
    "embedding": ("embedding",),
}
"""Each family, with the first words of its methods' names."""

_FAMILY_OF_WORD = {word: family for family, words in FAMILIES.items() for word in words}


def family_of(name: str) -> str | None:
    return _FAMILY_OF_WORD.get(name.partition(".")[0])


def _constants(family: str) -> list[object]:
    return list(vars(import_module(f"mnemon_protocol.{family}")).values())


@cache
def methods_of(family: str) -> dict[str, Method[Any, Any]]:
    return {row.name: row for row in _constants(family) if isinstance(row, Method)}


def find_method(name: str) -> Method[Any, Any]:
    family = family_of(name)
    if family is None or name not in methods_of(family):
        raise UnknownMethod(f"There is no method {name[:200]!r}.")
    return methods_of(family)[name]


def all_methods() -> list[Method[Any, Any]]:
    return [method for family in FAMILIES for method in methods_of(family).values()]


def all_server_messages() -> list[ServerMessage[Any]]:
    return [
        row for family in FAMILIES for row in _constants(family) if isinstance(row, ServerMessage)
    ]
