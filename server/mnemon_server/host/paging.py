"""Merges the pages of two layers into one. Its cursor holds the cursor of each layer."""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from heapq import merge
from typing import Any, TypeVar

from mnemon_protocol.base import PageParams
from mnemon_protocol.documents import DocumentPage
from mnemon_protocol.errors import InvalidParams
from mnemon_protocol.memories import MemoryPage, Review, ReviewParams
from mnemon_server.host.layers import LayerRoot, Layers
from mnemon_server.storage.clock import TICK_DIGITS
from mnemon_server.tiers.tiers import Tiers

Query = TypeVar("Query", bound=PageParams)
Page = TypeVar("Page", MemoryPage, DocumentPage)
Part = TypeVar("Part", MemoryPage, DocumentPage, Review)

_START, _END = "", None


def merged_page(
    layers: Layers, fetch: Callable[[Tiers, Query], Page], params: Query, *, newest_first: bool
) -> Page:
    parts = layers.parts(params)
    if len(parts) == 1:
        return parts[0][0].run(fetch, parts[0][1])

    def in_order(pages: Iterable[Page]) -> list[Any]:
        runs: list[Any] = [page.items for page in pages]
        return list(merge(*runs, key=lambda item: item.created_at, reverse=newest_first))

    cursors = _cursors_in(params.cursor, len(parts))
    whole = [
        _page_of(layer, fetch, params, cursor, params.limit)
        for (layer, _), cursor in zip(parts, cursors, strict=True)
    ]
    taken = Counter(item.layer for item in in_order(whole)[: params.limit])
    # Only a layer can make the cursor after its last item shown, so fetch again with that limit.
    pages = [
        page
        if taken[layer.name] == len(page.items)
        else _page_of(layer, fetch, params, cursor, taken[layer.name])
        for (layer, _), cursor, page in zip(parts, cursors, whole, strict=True)
    ]
    return pages[0].model_copy(update={"items": in_order(pages), **_sums(pages)})


def reviewed_in_turn(
    layers: Layers, examine: Callable[[Tiers, ReviewParams], Review], params: ReviewParams
) -> Review:
    """The project's memories first, then the personal ones, as far as the limit goes."""
    parts = layers.parts(params)
    if len(parts) == 1:
        return parts[0][0].run(examine, parts[0][1])
    if params.ids:
        pages = [layer.run(examine, share) for layer, share in parts]
        items = [item for page in pages for item in page.items]
        return Review(items=items, examined=sum(page.examined for page in pages), **_sums(pages))
    pages = []
    examined = 0
    for (layer, _), cursor in zip(parts, _cursors_in(params.cursor, len(parts)), strict=True):
        left = 0 if cursor is _END else params.limit - examined
        pages.append(_page_of(layer, examine, params, cursor, left))
        examined += min(pages[-1].examined, left)
    items = [item for page in pages for item in page.items]
    return Review(items=items, examined=examined, **_sums(pages))


def _page_of(
    layer: LayerRoot,
    fetch: Callable[[Tiers, Query], Part],
    params: Query,
    at: str | None,
    limit: int,
) -> Part:
    """One layer's page. A layer that has ended or has no quota is still asked for its total."""
    limit = 0 if at is _END else limit
    page = layer.run(fetch, params.model_copy(update={"cursor": at or None, "limit": limit or 1}))
    stays: dict[str, Any] = {"items": [], "next_cursor": at if page.total else _END}
    return page if limit else page.model_copy(update=stays)


def _sums(pages: Sequence[MemoryPage | DocumentPage | Review]) -> dict[str, Any]:
    return {
        "total": sum(page.total for page in pages),
        "next_cursor": _cursor_of([page.next_cursor for page in pages]),
        "problems": [problem for page in pages for problem in page.problems],
    }


def require_tick(cursor: str | None) -> None:
    """Refuse a cursor that does not start with a tick, as the ids of history and turns do.

    Any other text would sort somewhere among them and give a wrong page.
    """
    if cursor is not None and not re.match(f"[0-9a-f]{{{TICK_DIGITS}}}", cursor):
        raise InvalidParams("cursor: must be the nextCursor of the page before")


def _cursors_in(cursor: str | None, count: int) -> list[str | None]:
    """Each layer's cursor: empty at its start, and None once it has ended."""
    if cursor is None:
        return [_START] * count
    with suppress(ValueError, RecursionError):
        match json.loads(cursor):
            case {"layers": [*each]} if len(each) == count:
                if all(isinstance(one, str | None) for one in each):
                    return each
    raise InvalidParams("cursor: must be the nextCursor of the page before")


def _cursor_of(cursors: list[str | None]) -> str | None:
    is_over = all(cursor is _END for cursor in cursors)
    return None if is_over else json.dumps({"layers": cursors}, separators=(",", ":"))
