from collections.abc import Iterator

from mnemon_protocol import commits, search, sessions
from mnemon_protocol.base import Problem
from mnemon_protocol.documents import SearchDocumentsParams
from mnemon_protocol.memories import RecallParams
from mnemon_protocol.search import SearchHit, SearchParams
from mnemon_server.contracts.operations import Caller, Operation, Operations
from mnemon_server.host.dispatch import handles
from mnemon_server.host.layers import Layers
from mnemon_server.host.past import Past
from mnemon_server.storage.failures import reporting_failure
from mnemon_server.tiers.tiers import Tiers

_EXCERPT = 800


class SearchHandlers:
    def __init__(self, layers: Layers, past: Past, operations: Operations) -> None:
        self._layers, self._past, self._operations = layers, past, operations

    @handles(search.SEARCH)
    def search(self, params: search.SearchParams, operation: Operation) -> search.SearchHits:
        layers = self._layers
        every = layers.every(operation.control) if params.all_projects else layers.chosen(params)
        hits: list[search.SearchHit] = []
        problems: list[Problem] = []
        for layer in every:
            failed: list[Problem] = []
            hits += map(layer.label, _hits_in(layer.tiers, params, failed))
            problems += map(layer.label, failed)
        if params.query.strip() and params.layer != "personal":
            hits += map(layers.first.label, self._past_hits(params, operation.caller, problems))
        floor = layers.settings.recall_quality.low_score_threshold
        best = sorted((hit for hit in hits if hit.score >= floor), key=lambda hit: -hit.score)
        return search.SearchHits(results=best[: params.limit], problems=problems)

    def _past_hits(
        self, params: SearchParams, caller: Caller, problems: list[Problem]
    ) -> Iterator[SearchHit]:
        query, limit, call = params.query, params.limit, self._operations.call
        topology = self._layers.settings.memory_topology
        if topology.participant("sessions", "recall") != "off":
            with reporting_failure(problems, None, "Sessions were not searched."):
                wanted = sessions.SearchSessionsParams(
                    query=query, limit=limit, excerpt_characters=_EXCERPT
                )
                for hit in call(sessions.SEARCH, wanted, caller).results:
                    yield _past_hit("session", hit.id, hit.excerpt, hit.ended_at, hit.score)
        if topology.participant("commits", "recall") != "off" and self._past.commits:
            with reporting_failure(problems, None, "Commits were not searched."):
                asked = commits.SearchCommitsParams(query=query, limit=limit)
                for commit in call(commits.SEARCH, asked, caller).results:
                    text = commit.message[:_EXCERPT]
                    yield _past_hit("commit", commit.id, text, commit.at, commit.score)


def _past_hit(kind: str, id: str, text: str, at: str, chance: float) -> "search.SearchHit":
    """A session or commit as a hit. Nobody chose to save it, so it scores below a strong memory."""
    return search.SearchHit(
        kind=kind, id=id, text=text, at=at, score=round(0.22 + 0.35 * chance, 4)
    )


def _hits_in(
    tiers: Tiers, params: "search.SearchParams", problems: list[Problem]
) -> Iterator["search.SearchHit"]:
    query, limit, topology = params.query, params.limit, tiers.settings.memory_topology

    def is_on(source: str) -> bool:
        return bool(query.strip()) and topology.participant(source, "recall") != "off"

    with reporting_failure(problems, "runtime"):
        for entry, score in tiers.runtime.search(query, limit) if is_on("runtime") else ():
            yield search.SearchHit(
                kind="entry", id=entry.id, text=entry.content, at=entry.updated_at, score=score
            )
    with reporting_failure(problems, "spaces"):
        if is_on("memory-spaces"):
            recalled = tiers.spaces.recall(
                RecallParams(query=query, limit=limit, policy="balanced-v1")
            )
            problems += recalled.problems
            for memory in recalled.results:
                fields = memory.model_dump(
                    include={"id", "score", "space_id", "stale", "older_than"}
                )
                yield search.SearchHit(
                    kind="memory", text=memory.content, at=memory.created_at, **fields
                )
    with reporting_failure(problems, "documents"):
        if is_on("documents"):
            wanted = SearchDocumentsParams(query=query, limit=limit, include_archived=True)
            found = tiers.documents.search(wanted, is_use=False)
            problems += found.problems
            for hit in found.results:
                fields = hit.model_dump(include={"id", "score", "title", "stale"})
                yield search.SearchHit(
                    kind="document", text=hit.excerpt, at=hit.updated_at, **fields
                )
