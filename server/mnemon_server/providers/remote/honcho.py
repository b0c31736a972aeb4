"""Honcho: a memory is a conclusion that one peer, the agent, holds about another, the user."""

import json
from base64 import urlsafe_b64decode
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from itertools import islice
from typing import Annotated, Any

from pydantic import Field

from mnemon_protocol.base import Params
from mnemon_protocol.errors import NotFound, OutcomeUnknown, Rejected
from mnemon_protocol.memories import RememberParams, Stored
from mnemon_server.contracts.provider import About, Match, Namespace, Record, Search, no_such_memory
from mnemon_server.contracts.store import Environment
from mnemon_server.providers.foreign import candidates, record
from mnemon_server.providers.remote.http import Http, id_segment, segment
from mnemon_server.providers.remote.labels import LocalLabels
from mnemon_server.providers.remote.listing import at_most_listed, paged, rows
from mnemon_server.providers.remote.owners import AnyOwner, Owner
from mnemon_server.providers.remote.service import RemoteService, RemoteSpace
from mnemon_server.providers.remote.settings import (
    ANY,
    DEFAULT_AGENT,
    DEFAULT_USER,
    NO_KEY,
    ApiKey,
    Endpoint,
    Name,
    or_default,
)

_Peer = Annotated[str, Field(pattern=r"^(\*|[A-Za-z0-9_-]{1,512})$")]
_PAGE = 100


class Config(Params):
    endpoint: Endpoint = "https://api.honcho.dev"
    api_key: ApiKey = NO_KEY


class Connection(Params):
    workspace: Name = Field(default="dsh", title="Workspace")
    user_id: _Peer = Field(default=DEFAULT_USER, title="User peer", description="`*` lists all.")
    agent_id: _Peer = Field(default=DEFAULT_AGENT, title="Agent peer", description="`*` lists all.")


class Conclusions(RemoteSpace):
    """Implements `ExactRemembering`. Honcho keeps no labels, so they are kept in the root."""

    def __init__(
        self, http: Http, space_id: str, connection: Connection, labels: LocalLabels
    ) -> None:
        super().__init__(http, space_id)
        self._labels = labels
        self._workspace = connection.workspace
        self._path = f"/v3/workspaces/{segment(connection.workspace)}"
        peers = {"observer_id": connection.agent_id, "observed_id": connection.user_id}
        self._filters = {key: peer for key, peer in peers.items() if peer != ANY}
        self._pair = {
            "observer_id": or_default(connection.agent_id, DEFAULT_AGENT),
            "observed_id": or_default(connection.user_id, DEFAULT_USER),
        }
        is_one_pair = self._filters == self._pair
        self._pairs = AnyOwner([self._pair], list if is_one_pair else self._latest_pairs)

    def _search(self, query: str, limit: int, search: Search) -> list[Match]:
        return self._pairs.search(partial(self._query, query, limit))[:limit]

    def _query(self, query: str, limit: int, pair: Owner) -> list[Match]:
        request = {"query": query, "top_k": limit, "filters": pair}
        with (
            suppress(NotFound),  # until the first write makes the workspace
            self.http.read("POST", f"{self._path}/conclusions/query", json=request) as found,
        ):
            return candidates((self._record(row), None) for row in rows(found))
        return []

    def _latest_pairs(self) -> Iterator[Owner]:
        with suppress(NotFound):
            path = f"{self._path}/conclusions/list"
            for row in islice(_items(self.http, path, {"filters": self._filters}), _PAGE):
                if all(isinstance(row.get(key), str) for key in self._pair):
                    yield {key: row[key] for key in self._pair}

    def _records(self) -> Iterator[Record]:
        return self._matching(self._filters)

    def remember_exactly(self, items: Sequence[RememberParams]) -> Iterator[Stored]:
        return map(self._remember, items)

    def _remember(self, params: RememberParams) -> Stored:
        if "\0" in params.content:
            raise Rejected("Honcho would drop the NUL characters of this text. Remove them.")
        try:
            stored = self._conclude(params.content)
        except NotFound:
            with suppress(Rejected):  # a key scoped to the workspace may not create it
                self.http.send("POST", "/v3/workspaces", json={"id": self._workspace})
            for peer in self._pair.values():
                self.http.send("POST", f"{self._path}/peers", json={"id": peer})
            stored = self._conclude(params.content)
        self._labels.save(stored.id, params)
        return stored

    def forget(self, memory_id: str) -> None:
        path = f"{self._path}/conclusions/{id_segment(memory_id)}"
        held = self._matching({**self._filters, "id": {"in": [memory_id]}})
        if not any(each.id == memory_id for each in held):
            raise no_such_memory(memory_id)
        self.http.send("DELETE", path)
        self._labels.drop(memory_id)

    def _conclude(self, content: str) -> Stored:
        request = {"conclusions": [{"content": content, **self._pair, "session_id": None}]}
        with self.http.write("POST", f"{self._path}/conclusions", json=request) as made:
            (row,) = rows(made)
            if row["content"] != content:
                raise OutcomeUnknown(f"Honcho kept another text as {row['id']}.", id=row["id"])
            return self._receipt(row["id"], "stored")

    def _matching(self, filters: Mapping[str, object]) -> Iterator[Record]:
        with suppress(NotFound):
            found = _items(self.http, f"{self._path}/conclusions/list", {"filters": filters})
            yield from filter(None, map(self._record, found))

    def _record(self, row: dict[str, Any]) -> Record | None:
        peers = {"entities": [row.get("observed_id"), row.get("observer_id")]}
        found = record(row.get("id"), row.get("content"), row.get("created_at"), peers)
        return found and self._labels.on(found, found.id)


class Honcho(RemoteService):
    about = About(
        "Honcho", "Conclusions that an agent holds about a user.", Conclusions, Config, Connection
    )

    def __init__(self, environment: Environment, config: Config) -> None:
        super().__init__(environment, config)
        self._key = config.api_key
        self._labels = LocalLabels(environment.root, "honcho")

    def open(self, space_id: str, connection: Mapping[str, object]) -> Conclusions:
        return Conclusions(self.http, space_id, Connection.model_validate(connection), self._labels)

    def namespaces(self) -> list[Namespace]:
        """List the workspaces with an admin key. Any other key is a JWT that names its own."""
        if scoped := _workspace_of(self._key.get_secret_value()):
            next(_items(self.http, f"/v3/workspaces/{segment(scoped)}/conclusions/list", {}), None)
            names = [scoped]
        else:
            names = [r["id"] for r in at_most_listed(_items(self.http, "/v3/workspaces/list", {}))]
        everyone = {"userId": ANY, "agentId": ANY}
        return [Namespace(name, name, "", {"workspace": name, **everyone}) for name in names]


def _workspace_of(key: str) -> str | None:
    with suppress(ValueError, IndexError, AttributeError):
        claims = json.loads(urlsafe_b64decode(key.split(".")[1] + "=="))
        return None if claims.get("ad") or not claims.get("w") else str(claims["w"])
    return None


def _items(http: Http, path: str, request: object) -> Iterator[dict[str, Any]]:
    def fetch(page: int) -> tuple[list[Any], bool]:
        with http.read("POST", path, params={"page": page, "size": _PAGE}, json=request) as found:
            return rows(found["items"], "id"), page < found["pages"]

    return paged(fetch)
