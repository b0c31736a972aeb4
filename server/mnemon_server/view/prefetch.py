"""Evidence for a turn's prompt, fetched before the model has to ask for it."""

from collections.abc import Callable, Container, Iterator
from dataclasses import replace
from functools import partial
from itertools import zip_longest

from mnemon_protocol.base import Problem
from mnemon_protocol.views import Item
from mnemon_server.contracts.operations import Control
from mnemon_server.contracts.source import Route
from mnemon_server.view.cost import cost_of, cut
from mnemon_server.view.queries import Queries, queries_in
from mnemon_server.view.quoting import block_of, line_of
from mnemon_server.view.session import fingerprint
from mnemon_server.view.turn import Turn
from mnemon_server.view.wake import EVIDENCE_HEADING, Layout

_ITEM_CHARACTERS = 700


def prefetch(
    turn: Turn, prompt: str, sent: Container[int], wake: str, control: Control
) -> tuple[dict[str, list[Item]], list[Problem]]:
    """By Source, what is relevant, is new to the session, and fits in what `wake` leaves."""
    view, queries = turn.view, queries_in(prompt)
    if not queries:
        return {}, []
    questions: dict[str, Callable[[], list[Item]]] = {
        part.source: partial(_search, turn, part.source, routes, queries, control)
        for part in view.parts
        if part.share.prefetch
        if (routes := [o.tool for o in part.tools if isinstance(o.tool, Route) and o.tool.prefetch])
    }
    found, problems = turn.ground.composer.prefetching.ask(questions, control, is_last=True)
    rest = Layout(view.layout.room)
    if wake is not view.text:  # only its changes are sent
        rest.room += cost_of(view.text) - cost_of(wake)
    if not any(found.values()) or not rest.take(EVIDENCE_HEADING):
        return {}, problems
    known = {entry.text for entries in view.shown.values() for entry in entries.values()}
    admitted: dict[str, list[Item]] = {}
    for source, item in _in_rounds(found):
        if item.text in known or fingerprint(source, item) in sent:
            continue
        known.add(item.text)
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
        results = [
            [i for i in route.run(access, route.input(query=query)).items if i.relevance in grades]
            for query, grades in queries.items()
        ]
        relevant = {item.id: item for rank in zip_longest(*results) for item in rank if item}
        items += [*relevant.values()][: min(route.prefetch, access.budget.max_evidence_results)]
    size = min(_ITEM_CHARACTERS, access.budget.max_evidence_characters)
    return [item.model_copy(update={"text": cut(item.text, size)}) for item in items]


def _in_rounds(found: dict[str, list[Item]]) -> Iterator[tuple[str, Item]]:
    """Every Source's best before any Source's second, in case the room runs out."""
    for items in zip_longest(*found.values()):
        yield from ((source, item) for source, item in zip(found, items, strict=True) if item)
