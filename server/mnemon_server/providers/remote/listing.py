"""The lists in a service's replies: checked, read page by page, and bounded."""

from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any

from mnemon_protocol.errors import TooLarge

MOST_LISTED = 20_000


def paged(fetch: Callable[[int], tuple[list[Any], bool]]) -> Iterator[Any]:
    """Yield the items of every page. `fetch(n)` gives page n, from 1, and whether more follow.

    A `next` URL in a reply is not followed, since it could send the key to another host.
    """
    for number in range(1, MOST_LISTED // 10):
        items, has_more = fetch(number)
        yield from items
        if not has_more:
            return
    raise TooLarge("The service's list does not end.")


def at_most_listed(items: Iterator[Any]) -> list[Any]:
    if len(found := list(islice(items, MOST_LISTED + 1))) > MOST_LISTED:
        message = f"The service holds more than the {MOST_LISTED} items that can be listed."
        raise TooLarge(message, limit=MOST_LISTED)
    return found


def rows(found: object, *text_keys: str) -> list[dict[str, Any]]:
    """Inside an `Http` block, require a list of objects that have text under `text_keys`."""
    if not (isinstance(found, list) and all(isinstance(row, dict) for row in found)):
        raise TypeError
    for key in text_keys:
        if not all(isinstance(row[key], str) for row in found):
            raise KeyError(key)
    return found
