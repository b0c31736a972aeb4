"""Hindsight: a bank of facts that a model extracts from what it is given, with links among them."""

import re
import uuid
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, Literal

from pydantic import Field

from mnemon_protocol.base import Params
from mnemon_protocol.errors import NotFound, Unsupported
from mnemon_protocol.memories import RememberParams, Stored
from mnemon_server.contracts.provider import (
    About,
    Edge,
    Match,
    Namespace,
    Neighbour,
    Record,
    Search,
    no_such_memory,
)
from mnemon_server.providers.foreign import candidates, record, text_of
from mnemon_server.providers.remote.http import Http, segment
from mnemon_server.providers.remote.listing import at_most_listed, paged, rows
from mnemon_server.providers.remote.service import RemoteService, RemoteSpace
from mnemon_server.providers.remote.settings import NO_KEY, ApiKey, Endpoint, Name

_BANKS = "/v1/default/banks"
_PAGE = 100
_GRAPH_NODES = 1_000
_TOKENS_PER_RESULT = 400
_MOST_TOKENS = 8_000


class Config(Params):
    endpoint: Endpoint = "https://api.hindsight.vectorize.io"
    api_key: ApiKey = NO_KEY


class Connection(Params):
    bank_id: Name = Field(default="dsh", title="Bank")
    budget: Literal["low", "mid", "high"] = Field(default="mid", title="Recall budget")


class Bank(RemoteSpace):
    """Implements `Remembering`, `Forgetting` and `Relating`. A bank is a 404 until written."""

    def __init__(self, http: Http, space_id: str, connection: Connection) -> None:
        super().__init__(http, space_id)
        self._path, self._budget = f"{_BANKS}/{segment(connection.bank_id)}", connection.budget

    def _search(self, query: str, limit: int, search: Search) -> list[Match]:
        if not re.search(r"\w", query):  # Hindsight refuses a query with no word
            return []
        request = {
            "query": query,
            "budget": self._budget,
            "max_tokens": min(_TOKENS_PER_RESULT * limit, _MOST_TOKENS),
            "types": ["world", "experience", "observation"],
            "prefer_observations": True,
        }
        path = f"{self._path}/memories/recall"
        with suppress(NotFound), self.http.read("POST", path, json=request) as found:
            return candidates((_record(row), _score(row)) for row in rows(found["results"]))[:limit]
        return []

    def _records(self) -> Iterator[Record]:
        with suppress(NotFound):
            found = _listed(self.http, f"{self._path}/memories/list", "items", "id", state="valid")
            yield from filter(None, map(_record, found))

    def remember(self, params: RememberParams) -> Stored:
        item = {
            "content": params.content,
            "context": params.category,
            "metadata": {"importance": str(params.importance)},
            "tags": params.tags,
            "entities": [{"text": entity} for entity in params.entities],
            "timestamp": params.created_at,
        }
        request = {"items": [item], "async": True, "operation_id": str(uuid.uuid4())}
        with self.http.write("POST", f"{self._path}/memories", json=request) as made:
            return self._receipt(made["success"] and made["operation_id"], "queued")

    def forget(self, memory_id: str) -> None:
        try:
            path = f"{self._path}/memories/{uuid.UUID(memory_id)}"
        except ValueError:
            raise no_such_memory(memory_id) from None
        with self.http.read("GET", path) as row:
            if row.get("type") == "observation":
                facts = ", ".join(row.get("source_memory_ids") or ())
                raise Unsupported(
                    "Hindsight derives this observation from other facts, and cannot forget it by "
                    f"itself. Forget those facts: {facts}",
                    id=memory_id,
                )
        self.http.send("PATCH", path, json={"state": "invalidated", "reason": "Forgotten"})

    def neighbours(self, memory_id: str, depth: int, type: str | None) -> list[Neighbour]:
        records = {each.id: each for each in self._listing()}
        if records.pop(memory_id, None) is None:
            raise no_such_memory(memory_id)
        edges, frontier = self.edges((), type), {memory_id}
        found: list[Neighbour] = []
        for distance in range(1, depth + 1):
            reached = [
                Neighbour(records.pop(far), distance, edge.type)
                for edge in edges
                for near, far in (edge[:2], edge[1::-1])
                if near in frontier and far in records
            ]
            found += reached
            frontier = {each.record.id for each in reached}
        return found

    def edges(self, ids: Sequence[str], type: str | None = None) -> list[Edge]:
        path, query = f"{self._path}/graph", {"limit": _GRAPH_NODES}
        with suppress(NotFound), self.http.read("GET", path, params=query) as graph:
            edges = [_edge(row["data"]) for row in rows(graph["edges"])]
            wanted = (edge for edge in edges if type in (None, edge.type))
            return sorted(wanted, key=lambda edge: (edge.type == "temporal", -edge.weight))
        return []

    def entity_counts(self) -> Counter[str]:
        counts: Counter[str] = Counter()
        with suppress(NotFound):
            found = _listed(self.http, f"{self._path}/entities", "items", "canonical_name")
            for row in at_most_listed(found):
                if isinstance(mentions := row.get("mention_count"), int):
                    counts[text_of(row["canonical_name"])] += mentions
        return counts


class Hindsight(RemoteService):
    about = About(
        "Hindsight", "Banks of facts that a model extracts and links.", Bank, Config, Connection
    )

    def open(self, space_id: str, connection: Mapping[str, object]) -> Bank:
        return Bank(self.http, space_id, Connection.model_validate(connection))

    def namespaces(self) -> list[Namespace]:
        return [
            Namespace(
                bank, str(row.get("name") or bank), str(row.get("mission") or ""), {"bankId": bank}
            )
            for row in at_most_listed(_listed(self.http, _BANKS, "banks", "bank_id"))
            for bank in [row["bank_id"]]
        ]


def _listed(http: Http, path: str, key: str, id_key: str, **query: str) -> Iterator[Any]:
    def fetch(page: int) -> tuple[list[Any], bool]:
        window = {"limit": _PAGE, "offset": (page - 1) * _PAGE}
        with http.read("GET", path, params=window | query) as found:
            return rows(found[key], id_key), page * _PAGE < found.get("total", 0)

    return paged(fetch)


def _score(row: dict[str, Any]) -> object:
    """The row's score, or None without a reranker, when it says only where the row ranked."""
    scores = row.get("scores") or {}
    return None if scores.get("reranker") is None else scores["final"]


def _edge(data: dict[str, Any]) -> Edge:
    kind = data["linkType"] if data["linkType"] in ("temporal", "semantic", "entity") else "causal"
    return Edge(str(data["source"]), str(data["target"]), kind, float(data.get("weight") or 1), {})


def _record(row: dict[str, Any]) -> Record | None:
    entities, metadata = row.get("entities"), row.get("metadata")
    if isinstance(entities, str):  # listings give them as one string
        entities = [each for each in entities.split(", ") if each]
    labels = {
        "category": row.get("context"),
        "importance": metadata.get("importance") if isinstance(metadata, dict) else None,
        "tags": row.get("tags"),
        "entities": entities,
    }
    return record(
        row.get("id"), row.get("text"), row.get("mentioned_at") or row.get("date"), labels
    )
