"""The rules that the user dictated, which a session gets whatever its topic."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress

from mnemon_protocol import memories
from mnemon_protocol.errors import DomainError, NotFound
from mnemon_protocol.views import Item
from mnemon_server.contracts.source import Access
from mnemon_server.sources.spaces.records.conflicts import may_reverse
from mnemon_server.sources.spaces.tools import SpacesGrant, item_of

MOST_RULES, _LONGEST_RULE, _ROOM_FOR_RULES = 16, 500, 2_000
"""The sizes are in characters. The room leaves most of a Wake's evidence to the first prompt."""


def latest(access: Access[SpacesGrant], rules: Sequence[memories.Memory]) -> Iterator[Item]:
    """Those that fit, newest first. One that a later rule seems to reverse is marked."""
    given: list[memories.Memory] = []
    room = _ROOM_FOR_RULES
    for rule in sorted(rules, key=lambda each: each.created_at, reverse=True):
        if len(given) == MOST_RULES or len(rule.content) > min(room, _LONGEST_RULE):
            continue
        item = item_of(access, rule)
        if any(n.layer == rule.layer and may_reverse(n.content, rule.content) for n in given):
            item = item.model_copy(update={"labels": [*item.labels, "older"]})
        given.append(rule)
        room -= len(rule.content)
        yield item


def withdrawn(
    access: Access[SpacesGrant], given: Collection[str], rules: Sequence[memories.Memory]
) -> Iterator[Item]:
    """A notice for each given rule that was forgotten, corrected, undone or erased."""
    texts = {rule.content for rule in rules}
    for id in sorted({*given} - {rule.id for rule in rules}):
        with suppress(DomainError):  # a space that cannot be read withdraws nothing
            if not _holds(access, id, texts):
                yield Item(id=id, text=f"The rule {id} no longer holds.", identity="withdrawn")


def _holds(access: Access[SpacesGrant], id: str, texts: Collection[str]) -> bool:
    """A rule that was said again has a new id."""
    with suppress(NotFound):
        versions = access.call(memories.VERSIONS, memories.MemoryParams(id=id)).items
        return any(v.id == id and (v.state is None or v.content in texts) for v in versions)
    return False
