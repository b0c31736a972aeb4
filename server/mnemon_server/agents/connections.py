"""Which edits connect a host or disconnect it."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from mnemon_server.agents.catalog import Agent
from mnemon_server.agents.changes import ConfigChange, plan, read_text
from mnemon_server.agents.entries import NAME, Entry, Plugin


def plan_setup(agent: Agent, *, hooked: bool) -> list[ConfigChange]:
    edits = [(agent.server, agent.server.added)]
    if agent.hooks is None:
        return _planned(edits)
    return _planned([*edits, (agent.hooks, agent.hooks.added if hooked else agent.hooks.removed)])


def plan_removal(agent: Agent, staying: Mapping[str, Agent]) -> list[ConfigChange]:
    """The changes that disconnect an agent. Hooks that a connected host shares stay."""
    edits: list[tuple[Entry, Callable[[str], str]]] = [(agent.server, agent.server.removed)]
    sharing = [other for other in staying.values() if other.hooks is agent.hooks]
    if agent.hooks and not any(map(is_connected, sharing)):
        edits.append((agent.hooks, agent.hooks.removed))
    return _planned(edits)


def is_connected(agent: Agent) -> bool:
    """Whether the agent's config has our entry, or names us but can no longer be parsed."""
    with suppress(OSError, UnicodeError):
        if NAME in (text := read_text(agent.server.path)):
            with suppress(ValueError, RecursionError):
                return agent.server.command_in(text) is not None
            return True
    return False


def _planned(edits: Sequence[tuple[Entry, Callable[[str], str]]]) -> list[ConfigChange]:
    """Plan one change for each file, so that a file that cannot be edited stops every write."""
    by_file: dict[Path, list[Callable[[str], str]]] = {}
    for entry, edit in edits:
        by_file.setdefault(entry.path, []).append(edit)
    changes = [change for path, its in by_file.items() if (change := plan(path, its))]
    ours = [entry.path for entry, _ in edits if isinstance(entry, Plugin)]
    return [replace(c, after=c.after or None) if c.path in ours else c for c in changes]
