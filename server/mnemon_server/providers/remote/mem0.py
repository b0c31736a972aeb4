"""Mem0, as the hosted platform or as its self-hosted REST server, whose routes differ."""

from collections.abc import Iterator, Mapping
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from mnemon_protocol.base import Params
from mnemon_protocol.errors import TooLarge
from mnemon_protocol.memories import RememberParams, Stored
from mnemon_server.contracts.provider import About, Match, Namespace, Record, Search, no_such_memory
from mnemon_server.contracts.store import Environment
from mnemon_server.providers.foreign import candidates, record
from mnemon_server.providers.remote.http import Http, id_segment
from mnemon_server.providers.remote.listing import at_most_listed, paged, rows
from mnemon_server.providers.remote.service import RemoteService, RemoteSpace, metadata_of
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

_PLATFORM = "https://api.mem0.ai"
_PAGE = 200
_MOST_SELF_HOSTED = 1_000
"""The self-hosted server has no paging."""


class Config(Params):
    endpoint: Endpoint = _PLATFORM
    api_key: ApiKey = NO_KEY
    mode: Literal["platform", "self-hosted"] = Field(default="platform", title="Mode")

    @model_validator(mode="after")
    def _own_server_is_named(self) -> Self:
        if self.mode == "self-hosted" and self.endpoint == _PLATFORM:
            raise ValueError("a self-hosted Mem0 needs its endpoint")
        return self


class Connection(Params):
    user_id: Name = Field(default=DEFAULT_USER, title="User", description="`*` for any.")
    agent_id: Name = Field(default=DEFAULT_AGENT, title="Agent", description="`*` for any.")
    rerank: bool = Field(default=False, title="Rerank", description="On the platform only.")

    @model_validator(mode="after")
    def _one_is_named(self) -> Self:
        if self.user_id == self.agent_id == ANY:
            raise ValueError("Mem0 needs a userId or an agentId")
        return self


class Mem0Space(RemoteSpace):
    """Implements `Remembering` and `Forgetting`."""

    def __init__(
        self, http: Http, space_id: str, connection: Connection, is_platform: bool
    ) -> None:
        super().__init__(http, space_id)
        self._connection, self._is_platform = connection, is_platform
        owners = {"user_id": connection.user_id, "agent_id": connection.agent_id}
        self._owners = {key: name for key, name in owners.items() if name != ANY}
        # The platform files what it extracts under the user or under the agent, never both.
        either = {"OR": [{key: name} for key, name in self._owners.items()]}
        self._filters = either if is_platform and len(self._owners) > 1 else self._owners

    def _search(self, query: str, limit: int, search: Search) -> list[Match]:
        request: dict[str, object] = {"query": query, "filters": self._filters, "top_k": limit}
        if self._is_platform and self._connection.rerank:
            request["rerank"] = True
        path = "/v3/memories/search/" if self._is_platform else "/search"
        with self.http.read("POST", path, json=request) as found:
            ours = filter(self._is_ours, rows(found["results"]))
            return candidates((_record(row), row.get("score")) for row in ours)

    def _records(self) -> Iterator[Record]:
        if self._is_platform:
            found = _results(self.http, "POST", "/v3/memories/", json={"filters": self._filters})
        else:
            found = self._self_hosted_rows()
        return filter(None, map(_record, filter(self._is_ours, found)))

    def remember(self, params: RememberParams) -> Stored:
        request = {
            "messages": [{"role": "user", "content": params.content}],
            "user_id": or_default(self._connection.user_id, DEFAULT_USER),
            "agent_id": or_default(self._connection.agent_id, DEFAULT_AGENT),
            "metadata": metadata_of(params),
            "infer": False,  # extraction rewrites the text, and drops one of the two owners
        }
        path = "/v3/memories/add/" if self._is_platform else "/memories"
        with self.http.write("POST", path, json=request) as made:
            if not made.get("results"):
                return self._receipt(made["event_id"], "queued")
            row = made["results"][0]
            is_same = (row.get("data") or row).get("memory") == params.content
            return self._receipt(row["id"], "stored" if is_same else "queued")

    def forget(self, memory_id: str) -> None:
        """Check the owner first, since Mem0 deletes by id alone."""
        step = id_segment(memory_id)
        path = f"/v1/memories/{step}/" if self._is_platform else f"/memories/{step}"
        with self.http.read("GET", path) as row:
            if not (row and self._owners.items() & _owners_of(row).items() and self._is_ours(row)):
                raise no_such_memory(memory_id)
        self.http.send("DELETE", path)

    def _is_ours(self, row: dict[str, Any]) -> bool:
        """Whether the row is this space's. `OR` also finds what our agent knows of other users."""
        return all(self._owners.get(key, name) == name for key, name in _owners_of(row).items())

    def _self_hosted_rows(self) -> Iterator[dict[str, Any]]:
        query = {**self._owners, "top_k": _MOST_SELF_HOSTED}
        with self.http.read("GET", "/memories", params=query) as found:
            listed = rows(found["results"])
        yield from listed
        if len(listed) >= _MOST_SELF_HOSTED:
            message = f"A self-hosted Mem0 lists only spaces of under {_MOST_SELF_HOSTED} memories."
            raise TooLarge(message, limit=_MOST_SELF_HOSTED)


class Mem0(RemoteService):
    about = About(
        "Mem0", "The Mem0 platform, or a self-hosted server.", Mem0Space, Config, Connection
    )

    def __init__(self, environment: Environment, config: Config) -> None:
        self._is_platform = config.mode == "platform"
        authorization = {"Authorization": "Token "} if self._is_platform else {"X-API-Key": ""}
        super().__init__(environment, config, authorization)

    def open(self, space_id: str, connection: Mapping[str, object]) -> Mem0Space:
        return Mem0Space(
            self.http, space_id, Connection.model_validate(connection), self._is_platform
        )

    def namespaces(self) -> list[Namespace]:
        if self._is_platform:
            found = at_most_listed(_results(self.http, "GET", "/v1/entities/", "name"))
        else:
            with self.http.read("GET", "/entities") as listed:
                found = rows(listed, "id")
        named = [(row.get("type"), row["name" if self._is_platform else "id"]) for row in found]
        return [
            Namespace(
                f"{kind}:{name}",
                name,
                f"Mem0 {kind}",
                {"userId": ANY, "agentId": ANY, f"{kind}Id": name},
            )
            for kind, name in named
            if kind in ("user", "agent") and name != ANY
        ]


def _results(http: Http, method: str, path: str, *keys: str, **request: Any) -> Iterator[Any]:
    def fetch(page: int) -> tuple[list[Any], bool]:
        query = {"page": page, "page_size": _PAGE}
        with http.read(method, path, params=query, **request) as found:
            return rows(found["results"], *keys), bool(found.get("next"))

    return paged(fetch)


def _owners_of(row: dict[str, Any]) -> dict[str, str]:
    return {key: str(row[key]) for key in ("user_id", "agent_id") if row.get(key)}


def _record(row: dict[str, Any]) -> Record | None:
    return record(row.get("id"), row.get("memory"), row.get("created_at"), row.get("metadata"))
