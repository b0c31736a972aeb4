"""Has a model choose a listed space for entries and documents that leave their tier."""

from collections.abc import Sequence
from typing import Annotated

from pydantic import Field

from mnemon_protocol.base import Model, NotBlank
from mnemon_protocol.documents import MAX_SUMMARY
from mnemon_protocol.runtime import Entry
from mnemon_protocol.spaces import Space
from mnemon_protocol.views import Item
from mnemon_server.view.cost import cut
from mnemon_server.view.quoting import paragraphs
from mnemon_server.workers.loop import MAINTENANCE_LIMIT, Role, Worker, data
from mnemon_server.workers.replies import InvalidResult, require_each_once

_ROUTED_AT_MOST = 50
_ENTRY_CHARACTERS = 384
_DESCRIPTION_CHARACTERS = 300
_DOCUMENT_CHARACTERS = 60_000
_ROUTING = (
    "These entries leave working memory, and are kept word for word. Send each one, by its number "
    "and exactly once, to the narrowest listed space that fits it."
)


class _Route(Model):
    source_indexes: list[int]
    space_id: str


class _Routes(Model):
    routes: list[_Route]


class ColdIndex(Model):
    summary: Annotated[str, Field(max_length=MAX_SUMMARY), NotBlank]
    space_id: str


_ARCHIVIST = Role(
    "document-archive",
    "This document is being archived. Summarise it in its own language, so that a later search "
    "finds it: its subject, decisions and names, and nothing that it does not say. Choose the "
    "narrowest listed space that fits it.",
    ColdIndex,
    max_tokens=2_048,
)


def routes_for(
    worker: Worker, entries: Sequence[Entry], spaces: Sequence[Space], max_tokens: int
) -> dict[str, str]:
    """Map each entry's id to the id of the space that the model chose for it."""
    numbered = dict(enumerate(entries[:_ROUTED_AT_MOST], 1))

    def check(proposal: _Routes) -> None:
        require_each_once((n for r in proposal.routes for n in r.source_indexes), len(numbered))
        _require_listed([route.space_id for route in proposal.routes], spaces)

    items = (Item(id=str(n), text=cut(e.content, _ENTRY_CHARACTERS)) for n, e in numbered.items())
    briefing = paragraphs(_listing(spaces), data("entries", items))
    role = Role("migration", _ROUTING, _Routes, max_tokens, MAINTENANCE_LIMIT)
    proposal = worker.work(role, briefing, check=check)
    return {numbered[n].id: r.space_id for r in proposal.routes for n in r.source_indexes}


def cold_index_for(worker: Worker, title: str, body: str, spaces: Sequence[Space]) -> ColdIndex:
    document = Item(id="document", labels=[title], text=cut(body, _DOCUMENT_CHARACTERS))
    return worker.work(
        _ARCHIVIST,
        paragraphs(_listing(spaces), data("document", [document])),
        check=lambda proposal: _require_listed([proposal.space_id], spaces),
    )


def _require_listed(ids: Sequence[str], spaces: Sequence[Space]) -> None:
    if not {space.id for space in spaces}.issuperset(ids):
        raise InvalidResult("A spaceId must be that of a listed space.")


def _listing(spaces: Sequence[Space]) -> str:
    items = (
        Item(id=space.id, text=f"{space.name}: {cut(space.description, _DESCRIPTION_CHARACTERS)}")
        for space in spaces
    )
    return data("spaces", items)
