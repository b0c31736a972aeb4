"""Evidence for a turn's prompt, fetched before the model has to ask for it."""

from collections.abc import Callable, Container, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import zip_longest

from mnemon_protocol.base import Problem
from mnemon_protocol.views import Item
from mnemon_server.contracts.operations import Control
from mnemon_server.contracts.source import Route
from mnemon_server.search.records import WORTH_A_LINE
from mnemon_server.view.cost import cut
from mnemon_server.view.queries import Queries, queries_in
from mnemon_server.view.quoting import block_of, line_of
from mnemon_server.view.session import fingerprint
from mnemon_server.view.turn import Turn
from mnemon_server.view.wake import EVIDENCE_HEADING

_ITEM_CHARACTERS, _LINE_CHARACTERS = 700, 240
SURE, _DOUBT_OF_A_PART = 0.6, 0.1
MOST_DOUBTFUL = 2
"""A result of medium relevance is used only if it is among this many at the top."""


def prefetch(
    turn: Turn, prompt: str, sent: Container[int], wake: str, control: Control
) -> tuple[dict[str, list[Item]], list[Problem]]:
    """The relevant items by Source that are new to the session and fit beside `wake`."""
    view, queries = turn.view, queries_in(prompt)
    if not queries.whole:
        return {}, []
    questions: dict[str, Callable[[], list[Item]]] = {
        part.source: partial(_search, turn, part.source, routes, queries, control)
        for part in view.parts
        if part.share.prefetch
        if (routes := [o.tool for o in part.tools if isinstance(o.tool, Route) and o.tool.prefetch])
    }
    found, problems = turn.context.composer.prefetching.ask(questions, control, is_last=True)
    rest = view.room_after(wake)
    if not any(found.values()) or not rest.take(EVIDENCE_HEADING):
        return {}, problems
    known = view.shown_texts()
    admitted: dict[str, list[Item]] = {}
    for source, whole in _in_rounds(found):
        item = _shortened(whole)
        if whole.text in known or any(fingerprint(source, each) in sent for each in (whole, item)):
            continue
        known.add(whole.text)
        line = line_of(item)
        if rest.take(line if source in admitted else block_of(source, [line])):
            admitted.setdefault(source, []).append(item)
    return admitted, problems


def _search(
    turn: Turn, source: str, routes: list[Route], queries: Queries, control: Control
) -> list[Item]:
    access = replace(turn.access(source, control), prefetching=True)
    items: list[Item] = []
    for route in routes:
        found = {
            query: route.run(access, route.input(query=query)).items
            for query in (queries.whole, *queries.parts)
        }
        most = min(route.prefetch, access.budget.max_evidence_results)
        items += _needed(found, queries.whole)[:most]
    size = min(_ITEM_CHARACTERS, access.budget.max_evidence_characters)
    return [item.model_copy(update={"text": cut(item.text, size)}) for item in items]


def _needed(found: dict[str, Sequence[Item]], whole: str) -> list[Item]:
    """The relevant items, best first. A part of a prompt matches by chance, so it counts less."""
    weighed = [
        (_worth(item, query == whole), rank, item)
        for query, items in found.items()
        for rank, item in enumerate(items)
        if item.relevance == "high" or (item.relevance == "medium" and rank < MOST_DOUBTFUL)
    ]
    needed: dict[str, Item] = {}
    for worth, _, item in sorted(weighed, key=lambda each: (-each[0], each[1])):
        if worth >= WORTH_A_LINE:
            needed.setdefault(item.id, item)
    return list(needed.values())


def _worth(item: Item, is_for_whole: bool) -> float:
    graded = SURE if item.relevance == "high" else WORTH_A_LINE
    return (graded if item.score is None else item.score) - (
        0 if is_for_whole else _DOUBT_OF_A_PART
    )


def _shortened(item: Item) -> Item:
    """Cut a doubtful item to one line. It is not dropped, since a missed rule costs more."""
    if item.score is None or item.relevance == "high" or len(item.text) <= _LINE_CHARACTERS:
        return item
    line = cut(" ".join(item.text.split()), _LINE_CHARACTERS)
    # It may still come whole with a later prompt.
    return item.model_copy(update={"text": line, "identity": f"{item.identity} shortened"})


def _in_rounds(found: dict[str, list[Item]]) -> Iterator[tuple[str, Item]]:
    """Interleave the Sources' items, so that each one's best gets in if the room runs out."""
    for items in zip_longest(*found.values()):
        yield from ((source, item) for source, item in zip(found, items, strict=True) if item)
