"""RetainDB, as its server and as its single-process Local edition, whose replies differ."""

import uuid
from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

from pydantic import Field

from mnemon_protocol.base import Params
from mnemon_protocol.errors import Rejected, TooLarge
from mnemon_protocol.memories import RememberParams, Stored
from mnemon_server.contracts.provider import About, Match, Namespace, Record, Search, no_such_memory
from mnemon_server.contracts.store import Environment
from mnemon_server.providers.foreign import candidates, record
from mnemon_server.providers.remote.http import Http, id_segment
from mnemon_server.providers.remote.labels import LocalLabels
from mnemon_server.providers.remote.listing import rows
from mnemon_server.providers.remote.owners import AnyOwner, Owner
from mnemon_server.providers.remote.service import RemoteService, RemoteSpace
from mnemon_server.providers.remote.settings import (
    ANY,
    DEFAULT_USER,
    ApiKey,
    Endpoint,
    Name,
    or_default,
)
from mnemon_server.storage.clock import timestamp

_MOST_LISTED = 200
"""RetainDB has no paging."""
_OWN_TYPES = ("preference", "decision")


class Config(Params):
    endpoint: Endpoint = "https://api.retaindb.com"
    api_key: ApiKey


class Connection(Params):
    project: Name = Field(default="dsh", title="Project")
    user_id: Name = Field(default=DEFAULT_USER, title="User", description="`*` for any.")


class RetainDBSpace(RemoteSpace):
    """Implements `Remembering` and `Forgetting`. Local rewrites text, so no write is exact."""

    def __init__(
        self, http: Http, space_id: str, connection: Connection, labels: LocalLabels
    ) -> None:
        super().__init__(http, space_id)
        self._owner = {
            "project": connection.project,
            "user_id": or_default(connection.user_id, DEFAULT_USER),
        }
        self._scope = {"project": connection.project} if connection.user_id == ANY else self._owner
        self._labels = labels
        self._found: dict[str, str] = {}
        """Maps the id of each memory known to be in this space to the key of its labels."""
        # With no user, a search leaves out every memory that has one, and so all of ours.
        self._users = (
            AnyOwner([self._owner], list)
            if self._scope is self._owner
            else AnyOwner([self._owner, self._scope], self._latest_users)
        )

    def _search(self, query: str, limit: int, search: Search) -> list[Match]:
        return self._users.search(partial(self._query, query, limit))[:limit]

    def _query(self, query: str, limit: int, user: Owner) -> list[Match]:
        """Search without scores, which Local does not bound, or pending rows, which cannot be
        forgotten.
        """
        request = {**user, "query": query, "top_k": limit, "include_pending": False}
        with self.http.read("POST", "/v1/memory/search", json=request) as found:
            return candidates(
                (self._record(r | (r.get("memory") or {})), None) for r in rows(found["results"])
            )

    def _latest_users(self) -> list[Owner]:
        users = (row.get("user_id") or row.get("userId") for row in self._rows(self._scope))
        return [self._scope | {"user_id": user} for user in users if isinstance(user, str)]

    def _records(self) -> Iterator[Record]:
        listed = self._latest(self._scope)
        if self._scope is not self._owner:  # Local takes no user to mean `local-user`
            listed += self._latest(self._owner)
        yield from listed
        if len({each.id for each in listed}) >= _MOST_LISTED:
            message = f"RetainDB lists only spaces of under {_MOST_LISTED} memories. Use recall."
            raise TooLarge(message, limit=_MOST_LISTED)

    def remember(self, params: RememberParams) -> Stored:
        try:
            return self._write(params, "sync")
        except Rejected as refusal:
            if refusal.facts.get("status") != 403:  # the server allows `sync` only for some tenants
                raise
        return self._write(params, "async")

    def _write(self, params: RememberParams, mode: str) -> Stored:
        request = {
            **self._owner,
            "content": params.content,
            "memory_type": params.category if params.category in _OWN_TYPES else "factual",
            "importance": params.importance / 5,
            "write_mode": mode,
        }
        once = {"Idempotency-Key": str(uuid.uuid4())}
        with self.http.write("POST", "/v1/memory", json=request, headers=once) as made:
            memory_id = made.get("memory_id") or made.get("job_id") or made["id"]
            if memory_id.startswith("skip_"):
                raise Rejected("RetainDB judged the text too slight to keep.")
            self._found[memory_id] = self._labels_key(params.content)
            self._labels.save(self._found[memory_id], params)
            is_same = (made.get("memory") or {}).get("content") == params.content
            is_new = made.get("write_outcome") == "created"
            return self._receipt(memory_id, "stored" if is_same and is_new else "queued")

    def forget(self, memory_id: str) -> None:
        """Check that the id is this space's first, since RetainDB deletes in any project."""
        path = f"/v1/memory/{id_segment(memory_id)}"
        if memory_id not in self._found and all(each.id != memory_id for each in self._records()):
            raise no_such_memory(memory_id)
        with self.http.write("DELETE", path) as done:
            if not (done.get("success") or done["deleted"]):
                raise no_such_memory(memory_id)
        self._labels.drop(self._found[memory_id])

    def _record(self, row: dict[str, Any]) -> Record | None:
        if (found := _record(row)) is None:
            return None
        key = self._found[found.id] = self._labels_key(found.content)
        return self._labels.on(found, key)

    def _labels_key(self, content: str) -> str:
        """Labels are keyed by text, since a queued write does not tell the memory's id."""
        return f"{self._owner['project']}\n{content.strip()}"

    def _latest(self, scope: Mapping[str, str]) -> list[Record]:
        return list(filter(None, map(self._record, self._rows(scope))))

    def _rows(self, scope: Mapping[str, str]) -> list[dict[str, Any]]:
        with self.http.read(
            "GET", "/v1/memories", params={**scope, "limit": _MOST_LISTED}
        ) as found:
            now = timestamp()  # the server deletes a memory by letting it expire
            return [r for r in rows(found["memories"]) if (r.get("expiresAt") or now) >= now]


class RetainDB(RemoteService):
    about = About("RetainDB", "Typed memories in projects.", RetainDBSpace, Config, Connection)

    def __init__(self, environment: Environment, config: Config) -> None:
        authorization = {"Authorization": "Bearer ", "X-API-Key": ""}
        super().__init__(environment, config, authorization)
        self._labels = LocalLabels(environment.root, "retaindb")

    def open(self, space_id: str, connection: Mapping[str, object]) -> RetainDBSpace:
        return RetainDBSpace(
            self.http, space_id, Connection.model_validate(connection), self._labels
        )

    def namespaces(self) -> list[Namespace]:
        with self.http.read("GET", "/v1/projects") as found:
            return [
                Namespace(
                    row["id"],
                    row["name"],
                    "",
                    {"project": row.get("slug") or row["name"], "userId": ANY},
                )
                for row in rows(found["projects"], "id", "name")
            ]


def _record(row: dict[str, Any]) -> Record | None:
    kind = row.get("memory_type") or row.get("memoryType") or row.get("type")
    date = (
        row.get("created_at")
        or row.get("createdAt")
        or (row.get("temporal") or {}).get("valid_from")
    )
    labels = {"category": "fact" if kind == "factual" else kind, "entities": row.get("entities")}
    return record(row.get("id"), row.get("content"), date, labels)
