"""When results are about the same thing, the later one comes first and the earlier is marked.

A project's memory outranks a personal one whatever their ages, and says nothing of another project.
"""

import re
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import timedelta
from itertools import combinations
from typing import Any

from pydantic import Field

from mnemon_protocol.errors import DomainError
from mnemon_protocol.memories import Recalled
from mnemon_server.contracts.ledger import Ledger
from mnemon_server.search.text import query_terms, terms
from mnemon_server.sources.spaces.records.both_true import marked
from mnemon_server.sources.spaces.records.conflicts import (
    FINISHES,
    compare,
    may_update,
    tells_of_a_change,
    time_between,
)

CANDIDATES = 10
"""The newer fact is often in other words than the query, so this many are fetched."""
_LEADERS, _LAST_CHANGE = 5, 8
"""Pairs are sought among this many results, or the larger count if the later mentions a change."""
_ALIKE = 0.4
"""Two versions of a fact have at least this cosine, and are each other's nearest."""
_MORE_ALIKE = 0.15
"""How much more alike than usual they must be, since all texts on one topic are close."""
_OWN_WORDS, _MUCH_LATER = 1 / 3, timedelta(days=14)
"""A memory that alone has words of the query yields only to a much later one.

Memories saved on one topic within days mostly add to each other. If the two conflict, the older
yields even though it alone has a few of the words.
"""
_SAME_WORDING = 0.5
_QUESTION_WORDS = 16
_NUMBERED = re.compile(r"[-.]\d")
_OF_THE_PAST = re.compile(
    r"^when (?:did|was|were)\b|\b(?:used to|previously|originally|formerly|at first|history of)\b",
    re.IGNORECASE,
)


class RankedMemory(Recalled):
    vector: Any = Field(default=None, exclude=True)
    driver: Any = Field(default=None, exclude=True)
    arrival: int = Field(default=0, exclude=True)


def newer_first(ranked: Sequence[Recalled], query: str) -> list[Recalled]:
    """`ranked` is best first, from any spaces and roots. A newer one takes its older one's rank."""
    compared = [each for each in ranked[: 2 * CANDIDATES] if isinstance(each, RankedMemory)]
    pairs = sorted(_pairs(compared, query), key=lambda pair: _precedence(pair[1]))
    if not pairs or _is_about_the_past(query):
        return list(ranked)
    successors = {id(older): newer for older, newer in pairs}
    placed: dict[int, Recalled] = {}
    for memory in ranked:
        latest = memory
        while id(latest) in successors:
            latest = successors[id(latest)]
        if latest is memory:
            placed.setdefault(id(memory), memory)
        else:
            placed.setdefault(id(latest), _in_place_of(memory, latest))
            is_older = latest.layer == memory.layer or latest.created_at > memory.created_at
            placed[id(memory)] = memory.model_copy(
                update={"older_than": latest.id if is_older else None}
            )
    return list(placed.values())


def _is_about_the_past(query: str) -> bool:
    """A date in a long prompt is seldom what it asks about."""
    from mnemon_server.search.dates import DAY
    from mnemon_server.search.query import dates_in

    dates = dates_in(query) if len(query.split()) <= _QUESTION_WORDS else []
    is_over = any((period.last + 1) * DAY <= time.time() for period, _ in dates)
    return is_over or bool(_OF_THE_PAST.search(query))


def _pairs(ranked: list[RankedMemory], query: str) -> Iterator[tuple[RankedMemory, RankedMemory]]:
    """Pairs of a memory that yields and the one that takes its rank."""
    if len(ranked) < 2 or ranked[0].relevance == "low":
        return
    cosines = _cosines(ranked)
    nearest = [max(row) for row in cosines]
    others = [cosine for row in cosines[_LEADERS:] for cosine in row if cosine]
    least = max(_ALIKE, sum(others) / (len(others) or 1) + _MORE_ALIKE)
    further = range(_LEADERS, min(len(ranked), _LAST_CHANGE))
    changes = {at for at in further if tells_of_a_change(ranked[at].content)}
    for first, second in combinations(range(min(len(ranked), _LAST_CHANGE)), 2):
        if ranked[first].relevance == "low":
            break
        if second >= _LEADERS and second not in changes:
            continue
        cosine, pair = cosines[first][second], (ranked[first], ranked[second])
        is_alike = cosine >= max(nearest[first], nearest[second], least)
        if cosine >= least or pair[0].vector is None or pair[1].vector is None:
            weaker, stronger = sorted(pair, key=_precedence)
            if _outranks(stronger, weaker, query, is_alike) and not _are_both_true(*pair):
                yield weaker, stronger


def _are_both_true(one: RankedMemory, other: RankedMemory) -> bool:
    """Whether a person has marked both as true. This costs a query, so it is asked last."""
    with suppress(DomainError):
        return any(
            isinstance(memory.driver, Ledger) and beside.id in marked(memory.driver, memory.id)
            for memory, beside in ((one, other), (other, one))
        )
    return False


def _outranks(stronger: RankedMemory, weaker: RankedMemory, query: str, is_alike: bool) -> bool:
    if stronger.layer != weaker.layer:
        orders = (stronger, weaker), (weaker, stronger)
        return any(_may_replace(*order, query, is_alike) for order in orders)
    is_later = stronger.project == weaker.project and _age(stronger) != _age(weaker)
    return is_later and _may_replace(stronger, weaker, query, is_alike)


def _may_replace(newer: RankedMemory, older: RankedMemory, query: str, is_alike: bool) -> bool:
    if older.content == newer.content:
        return False
    verdict = compare(older.content, newer.content)
    if verdict == FINISHES:
        return True
    is_conflict = verdict is not None and verdict.kind == "conflict"
    is_update = is_alike and may_update(newer.content, newer.created_at, older.created_at)
    if not (is_conflict or is_update):
        return False
    old, new, asked = set(terms(older.content)), set(terms(newer.content)), {*query_terms(query)}
    own = asked & old - new
    if any(_NUMBERED.search(term) for term in own):  # it names a version or a ticket
        return False
    if tells_of_a_change(newer.content):
        return True
    # Facts about two things are often worded alike, and then one word tells which is meant.
    if len(old & new) >= _SAME_WORDING * max(len(old), len(new)):
        return not own
    is_much_later = time_between(older.created_at, newer.created_at) >= _MUCH_LATER
    return is_much_later or len(own) <= (max(_OWN_WORDS * len(asked), 1) if is_conflict else 0)


def _cosines(ranked: list[RankedMemory]) -> list[list[float]]:
    """The cosine of each pair: 0 for a memory with itself, and where one has no vector."""
    known = [each.vector for each in ranked if each.vector is not None]
    if not known:
        return [[0.0] * len(ranked)] * len(ranked)
    import numpy as np

    none = np.zeros_like(known[0])
    vectors = np.array([none if each.vector is None else each.vector for each in ranked])
    cosines = vectors @ vectors.T
    np.fill_diagonal(cosines, 0)
    rows: list[list[float]] = cosines.tolist()
    return rows


def _age(memory: RankedMemory) -> tuple[str, int]:
    return memory.created_at, memory.arrival


def _precedence(memory: RankedMemory) -> tuple[bool, str, int]:
    return memory.layer == "project", *_age(memory)


def _in_place_of(older: Recalled, newer: Recalled) -> Recalled:
    explain = newer.explain and newer.explain | {"newer": older.score - newer.score}
    return newer.model_copy(
        update={"score": older.score, "relevance": older.relevance, "explain": explain}
    )
