"""One page from the pages of two layers. The cursor holds each layer's own."""

import json
from collections.abc import Callable
from contextlib import suppress
from heapq import merge
from itertools import islice
from typing import Any, TypeVar

from mnemon_protocol.base import PageParams
from mnemon_protocol.documents import DocumentPage
from mnemon_protocol.errors import InvalidParams
from mnemon_protocol.memories import MemoryPage
from mnemon_server.host.layers import Layer, Layers
from mnemon_server.tiers.tiers import Tiers

Query = TypeVar("Query", bound=PageParams)
Page = TypeVar("Page", MemoryPage, DocumentPage)

_START, _END = "", None


def merged_page(
    layers: Layers, fetch: Callable[[Tiers, Query], Page], params: Query, *, newest_first: bool
) -> Page:
    parts = layers.parts(params)
    if len(parts) == 1:
        return parts[0][0].run(fetch, parts[0][1])
    cursors = cursors_in(params.cursor, len(parts))

    def page_of(layer: Layer, cursor: str | None, limit: int) -> Page:
        return layer.run(
            fetch, params.model_copy(update={"cursor": cursor or None, "limit": limit})
        )

    def in_order(runs: list[list[Any]]) -> Any:
        return merge(*runs, key=lambda item: item.created_at, reverse=newest_first)

    # A layer that has ended is still asked for its total.
    pages = [
        page_of(layer, cursor, 1 if cursor is _END else params.limit)
        for (layer, _), cursor in zip(parts, cursors, strict=True)
    ]
    runs = [[] if at is _END else list(page.items) for page, at in zip(pages, cursors, strict=True)]
    taken = [item.layer for item in islice(in_order(runs), params.limit)]
    for place, ((layer, _), page) in enumerate(zip(parts, pages, strict=True)):
        if (count := taken.count(layer.name)) or not runs[place]:
            # Only a layer itself can name the place after its last item on this page.
            cut = page if count == len(runs[place]) else page_of(layer, cursors[place], count)
            runs[place], cursors[place] = (
                (list(cut.items), cut.next_cursor) if count else ([], _END)
            )
        else:
            runs[place] = []
    return pages[0].model_copy(
        update={
            "items": list(in_order(runs)),
            "total": sum(page.total for page in pages),
            "next_cursor": cursor_of(cursors),
            "problems": [problem for page in pages for problem in page.problems],
        }
    )


def cursors_in(cursor: str | None, count: int) -> list[str | None]:
    """For each layer: empty at its start, and None once it has ended."""
    if cursor is None:
        return [_START] * count
    with suppress(ValueError, RecursionError):
        match json.loads(cursor):
            case {"layers": [*each]} if len(each) == count:
                if all(isinstance(one, str | None) for one in each):
                    return each
    raise InvalidParams("cursor: must be the nextCursor of the page before")


def cursor_of(cursors: list[str | None]) -> str | None:
    is_over = all(cursor is _END for cursor in cursors)
    return None if is_over else json.dumps({"layers": cursors}, separators=(",", ":"))
