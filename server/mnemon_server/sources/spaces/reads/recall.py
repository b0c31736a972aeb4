"""Recall across spaces: ask each, drop what is not on offer, and apply the policy."""

import threading
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future
from dataclasses import replace
from math import ceil, isfinite
from typing import Literal

from mnemon_protocol.base import Problem
from mnemon_protocol.errors import DomainError, Unavailable
from mnemon_protocol.memories import Recalled, RecallParams, RecallResult
from mnemon_protocol.settings import RecallPolicy, RecallQuality, Settings
from mnemon_protocol.spaces import NATIVE
from mnemon_server.contracts import deadline
from mnemon_server.contracts.ledger import Ledger
from mnemon_server.contracts.provider import Driver, Match, Search
from mnemon_server.search.records import NOISE
from mnemon_server.sources.spaces.management.catalog import CatalogRow
from mnemon_server.sources.spaces.management.directory import Directory, reported
from mnemon_server.sources.spaces.reads.newer import CANDIDATES, RankedMemory, newer_first
from mnemon_server.storage.clock import timestamp

Relevance = Literal["high", "medium", "low", "unknown"]

_ORDER: dict[Relevance, int] = {"high": 0, "medium": 1, "unknown": 2, "low": 3}
_SLOW_FAILURE_SECONDS = 0.3
_USUAL_IMPORTANCE, _IMPORTANCE_STEP = 3, 0.08


class _FailedSlowly(Exception):
    """A failure that took long. We back off, or it would cost every turn that time again."""

    def __init__(self, error: DomainError) -> None:
        self.error = error


class SpacesRecall:
    def __init__(self, directory: Directory) -> None:
        self._directory = directory
        self._settings = directory.environment.settings

    def recall(self, params: RecallParams) -> RecallResult:
        return select([self.candidates(params)], params, self._settings)

    def candidates(self, params: RecallParams) -> RecallResult:
        """What the spaces offer, best first, before the policy and the limit."""
        search = Search(
            params.query,
            max(params.limit or self._settings.default_recall_limit, CANDIDATES),
            params.mode,
            params if params.narrows else None,
            self._directory.environment.branch(),
            params.explain,
        )
        spaces = self._directory.searched(params.space_ids)
        problems = self._directory.catalog.problems()
        found: list[tuple[int, Recalled]] = []
        if params.query.strip():
            for space, candidates in self._ask(spaces, search, problems):
                found += enumerate(self._offered(space, candidates, search))
        # Where there are no scores to compare, the spaces take turns.
        found.sort(key=lambda each: (*_rank(each[1]), each[0]))
        return RecallResult(results=[memory for _, memory in found], problems=problems)

    def _ask(
        self, spaces: Sequence[CatalogRow], search: Search, problems: list[Problem]
    ) -> Iterator[tuple[CatalogRow, list[Match]]]:
        """Services are asked at once, under one deadline. Local indexes need no thread."""
        directory = self._directory
        # Half of what a prompt has left, since its other queries and layers are still to come.
        seconds = min(self._settings.timeout_ms / 1000, deadline.seconds_left() / 2)
        began = time.monotonic()
        local, asked = [], []
        for space in spaces:
            with reported(problems, space.id):
                if space.provider_id == NATIVE:
                    local.append(space)
                else:
                    asked.append((space, self._start(space, search)))
        for space in local:
            with reported(problems, space.id):
                if not deadline.seconds_left():
                    raise Unavailable(f"No time was left to search {space.name}.")
                candidates = directory.driver(space).search(search)
                problems += directory.skipped(space)
                yield space, candidates
        for space, answer in asked:
            with reported(problems, space.id):
                yield space, self._wait(space, answer, began, seconds)

    def _start(self, space: CatalogRow, search: Search) -> Future[list[Match]]:
        if left := self._directory.backoff.seconds_left(space.id, hurried=deadline.is_hurried()):
            raise Unavailable(
                f"{space.name} did not answer a moment ago, so it was not asked. It will be in "
                f"{ceil(left)} s, or after providers.reconnect."
            )
        if not self._directory.can(space, Ledger):
            # A service knows neither our filters nor our policy, so ask for more than we will keep.
            multiplier = self._settings.recall_quality.candidate_multiplier
            search = replace(search, limit=search.limit * multiplier)
        answer: Future[list[Match]] = Future()
        arguments = self._directory.driver(space), search, answer
        threading.Thread(target=_search, args=arguments, daemon=True).start()
        return answer

    def _wait(
        self, space: CatalogRow, answer: Future[list[Match]], began: float, seconds: float
    ) -> list[Match]:
        backoff = self._directory.backoff
        try:
            candidates = answer.result(max(0, began + seconds - time.monotonic()))
        except TimeoutError:
            backoff.begin(space.id, only_if_hurried=deadline.is_hurried())
            raise Unavailable(
                f"{space.name} did not answer within {seconds * 1e3:.0f} ms."
            ) from None
        except _FailedSlowly as failure:
            backoff.begin(space.id)
            raise failure.error from None
        backoff.end(space.id)
        return candidates

    def _offered(
        self, space: CatalogRow, candidates: Iterable[Match], search: Search
    ) -> Iterator[Recalled]:
        now, driver = timestamp("seconds"), self._directory.driver(space)
        for record, score, explain, vector in candidates:
            if record.status.is_offered(now, search.branch) and isfinite(score or 0):
                if score and 0 < score < 1:
                    score, explain = _with_importance(score, explain, record.importance)
                relevance = self._relevance(score)
                memory = self._directory.present(
                    RankedMemory,
                    record,
                    space.id,
                    score=0.0 if score is None or relevance == "unknown" else max(score, 0.0),
                    relevance=relevance,
                    explain=explain,
                    vector=vector,
                    driver=driver,
                    arrival=record.arrival,
                )
                if search.filter is None or search.filter.admits(memory):
                    yield memory

    def _relevance(self, score: float | None) -> Relevance:
        if score is None or score > 1:
            return "unknown"
        return self._settings.recall_quality.relevance_of(score)


def select(found: Sequence[RecallResult], params: RecallParams, settings: Settings) -> RecallResult:
    """Merge the roots' candidates into one answer. If two have a text, the first root's is kept."""
    ranked: list[Recalled] = []
    for each in found:
        known = {memory.content for memory in ranked}
        ranked += [memory for memory in each.results if memory.content not in known]
    ranked.sort(key=_rank)
    if params.mode != "basic":
        ranked = newer_first(ranked, params.query)
    quality = settings.recall_quality
    selected = _select(ranked, params.policy or quality.policy, quality)
    return RecallResult(
        results=selected[: params.limit or settings.default_recall_limit],
        problems=[problem for each in found for problem in each.problems],
    )


def _with_importance(
    score: float, explain: dict[str, float] | None, importance: int
) -> tuple[float, dict[str, float] | None]:
    """Adjust a score by importance, enough to break near ties but never across the noise floor."""
    if score < NOISE or not (steps := min(max(importance, 1), 5) - _USUAL_IMPORTANCE):
        return score, explain
    gain = _IMPORTANCE_STEP * steps * min(score - NOISE, 1 - score)
    return score + gain, explain and explain | {"importance": gain}


def _rank(memory: Recalled) -> tuple[int, float]:
    return _ORDER[memory.relevance], -memory.score


def _select(
    ranked: Iterable[Recalled], policy: RecallPolicy, quality: RecallQuality
) -> list[Recalled]:
    caps = {
        "low": 0,
        "medium": quality.max_medium_results,
        "unknown": quality.max_unknown_results,
    }
    taken: Counter[str] = Counter()
    selected: dict[tuple[str, str], Recalled] = {}
    for memory in ranked:
        if (key := (memory.id, memory.content)) in selected:  # a merge left it in both spaces
            continue
        relevance = memory.relevance
        if policy == "strict-v1" and relevance in caps and taken[relevance] >= caps[relevance]:
            continue
        if policy == "balanced-v1" and relevance == "low" and not memory.score:
            continue
        taken[relevance] += 1
        selected[key] = memory
    return list(selected.values())


def _search(driver: Driver, search: Search, answer: Future[list[Match]]) -> None:
    began = time.monotonic()
    try:
        answer.set_result(driver.search(search))
    except DomainError as error:
        took = time.monotonic() - began
        is_slow = isinstance(error, Unavailable) and took > _SLOW_FAILURE_SECONDS
        answer.set_exception(_FailedSlowly(error) if is_slow else error)
    except Exception as error:  # a plugin's own bug must not cost the other spaces' answers
        answer.set_exception(Unavailable(f"Its Provider failed with {type(error).__name__}."))
