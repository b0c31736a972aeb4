"""Supermemory: it takes documents, and extracts memories from them.

Its v5 API is used where the server has it, and v3 and v4 elsewhere.
"""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from typing import Any, Literal

from pydantic import Field

from mnemon_protocol.base import Params
from mnemon_protocol.errors import NotFound, Rejected, Unsupported
from mnemon_protocol.memories import RememberParams, Stored
from mnemon_server.contracts.provider import About, Match, Namespace, Record, Search, no_such_memory
from mnemon_server.providers.foreign import candidates, record
from mnemon_server.providers.remote.http import id_segment, segment
from mnemon_server.providers.remote.listing import at_most_listed, paged, rows
from mnemon_server.providers.remote.service import RemoteService, RemoteSpace, metadata_of
from mnemon_server.providers.remote.settings import (
    ApiKey,
    Endpoint,
)

_PAGE = 100
_QUERY_CHARACTERS = 500


class Config(Params):
    endpoint: Endpoint = "https://api.supermemory.ai"
    api_key: ApiKey


class Connection(Params):
    container_tag: str = Field(default="dsh", title="Namespace", pattern=r"^[A-Za-z0-9_:-]{1,100}$")
    search_mode: Literal["hybrid", "memories", "documents"] = Field(
        default="hybrid", title="Search"
    )


class Container(RemoteSpace):
    """Implements `Remembering` and `Forgetting`. A chunk goes by the id of its document."""

    def __init__(self, service: "Supermemory", space_id: str, connection: Connection) -> None:
        super().__init__(service.http, space_id)
        self._service = service
        self._tag, self._mode = connection.container_tag, connection.search_mode
        self._path = f"/ns/{segment(self._tag)}"
        self._recalled: dict[str, int] = {}
        """The `_digest` of the text that a search last gave for each id."""

    def _search(self, query: str, limit: int, search: Search) -> list[Match]:
        return self._found(query, limit, self._mode)

    def _found(self, query: str, limit: int, mode: str) -> list[Match]:
        request: dict[str, object] = {"limit": limit, "include": {"documents": True}}
        if self._service.has_v5:
            path, mode = f"{self._path}/search", mode.replace("documents", "chunks")
            request |= {"query": query, "searchMode": mode}
        else:
            path = "/v4/search"
            request |= {"q": query, "searchMode": mode, "containerTag": self._tag}
        with suppress(NotFound), self.http.read("POST", path, json=request) as found:
            hits = candidates((_hit(row), row["similarity"]) for row in rows(found["results"]))
            self._recalled |= {hit.record.id: _digest(hit.record.content) for hit in hits}
            return hits
        return []  # the first document creates the namespace

    def _records(self) -> Iterator[Record]:
        with suppress(NotFound):
            for kind in ("memories", "documents"):
                current = (
                    row
                    for row in self._listed(kind)
                    if row.get("isLatest") is not False and not row.get("isForgotten")
                )
                yield from filter(None, map(_record, current))

    def remember(self, params: RememberParams) -> Stored:
        if re.fullmatch(r"https?://\S+", params.content.strip(), re.IGNORECASE):
            raise Rejected("Supermemory would fetch this address, not keep it. Add a few words.")
        request = {"content": params.content, "taskType": "memory", "metadata": metadata_of(params)}
        if self._service.has_v5:
            path = f"{self._path}/document"
        else:
            path, request["containerTag"] = "/v3/documents", self._tag
        with self.http.write("POST", path, json=request) as made:
            return self._receipt(made["id"], "queued")

    def forget(self, memory_id: str) -> None:
        """Forgetting a document deletes it for good, with the memories drawn from it."""
        step, has_v5 = id_segment(memory_id), self._service.has_v5
        if not (self._forget_v5(memory_id) if has_v5 else self._forget_v4(memory_id, step)):
            raise no_such_memory(memory_id)

    def _forget_v5(self, memory_id: str) -> bool:
        if self._delete_v5("memories", memory_id):
            return True
        with suppress(NotFound):
            for document in self._listed("documents"):
                if document.get("id") == memory_id:
                    self._refuse_if_a_part(memory_id, document)
                    return self._delete_v5("document", memory_id)
        return False

    def _delete_v5(self, kind: str, memory_id: str) -> bool:
        path, request = f"{self._path}/{kind}", {"ids": [memory_id]}
        with suppress(NotFound), self.http.write("DELETE", path, json=request) as done:
            if done["count"]:
                return True
            for failure in rows(done["errors"], "error"):
                if not re.search(r"(?i)not.?found", failure["error"]):
                    raise Rejected(f"Supermemory did not forget it: {failure['error'][:300]}")
        return False

    def _forget_v4(self, memory_id: str, step: str) -> bool:
        request = {"id": memory_id, "containerTag": self._tag, "reason": "Forgotten"}
        with suppress(NotFound), self.http.write("DELETE", "/v4/memories", json=request) as done:
            return bool(done["forgotten"])
        with self.http.read("GET", f"/v3/documents/{step}") as document:
            # v3 would delete another namespace's document too
            if document.get("containerTags") != [self._tag]:
                return False
        self._refuse_if_a_part(memory_id, document)
        self.http.send("DELETE", f"/v3/documents/{step}")
        return True

    def _refuse_if_a_part(self, memory_id: str, document: dict[str, Any]) -> None:
        """Refuse to delete a document if recall showed only one chunk of it.

        Another process may have recalled it, so one of ours is searched for again here. If no
        search finds it yet, it was never shown in chunks.
        """
        content, metadata = str(document.get("content")), document.get("metadata")
        is_ours = isinstance(metadata, dict) and metadata.keys() >= {"category", "importance"}
        if is_ours and memory_id not in self._recalled:
            self._found(content[:_QUERY_CHARACTERS], _PAGE, "documents")
        seen = self._recalled.get(memory_id)
        if not (is_ours if seen is None else seen == _digest(content)):
            raise Unsupported(
                "Supermemory cannot forget a part of a document, and this document may hold more "
                "than was recalled. Nothing was deleted. Edit or delete it in Supermemory.",
                id=memory_id,
            )

    def _listed(self, kind: str) -> Iterator[dict[str, Any]]:
        """v5 takes the page in its query, and the earlier versions in the body."""
        tags = {"containerTags": [self._tag]}
        body: dict[str, object]
        if has_v5 := self._service.has_v5:
            path, key = f"{self._path}/list/{kind}", kind
            body = {"include": {"content": True}} if kind == "documents" else {}
        elif kind == "memories":
            path, key, body = "/v4/memories/list", "memoryEntries", {**tags}
        else:
            path, key, body = "/v3/documents/list", "memories", {**tags, "includeContent": True}

        def fetch(page: int) -> tuple[list[Any], bool]:
            window = {"page": page, "limit": _PAGE}
            request = {"params": window, "json": body} if has_v5 else {"json": window | body}
            with self.http.read("POST", path, **request) as found:
                return rows(found[key]), _has_more(found, page)

        return paged(fetch)


class Supermemory(RemoteService):
    about = About(
        "Supermemory",
        "Documents, and memories that a model draws from them.",
        Container,
        Config,
        Connection,
    )

    def open(self, space_id: str, connection: Mapping[str, object]) -> Container:
        return Container(self, space_id, Connection.model_validate(connection))

    @cached_property
    def has_v5(self) -> bool:
        with suppress(NotFound), self.http.read("GET", "/ns", params={"limit": 1}):
            return True
        return False

    def namespaces(self) -> list[Namespace]:
        def fetch(page: int) -> tuple[list[Any], bool]:
            with self.http.read("GET", "/ns", params={"page": page, "limit": _PAGE}) as found:
                return rows(found["namespaces"], "namespace"), _has_more(found, page)

        if self.has_v5:
            return [_namespace(row["namespace"], row) for row in at_most_listed(paged(fetch))]
        with self.http.read("GET", "/v3/container-tags/list") as found:
            return [_namespace(row["containerTag"], row) for row in rows(found, "containerTag")]


def _digest(text: str) -> int:
    return hash(tuple(text.split()))


def _has_more(found: dict[str, Any], page: int) -> bool:
    return bool(page < found["pagination"]["totalPages"])


def _namespace(tag: str, row: dict[str, Any]) -> Namespace:
    name, description = str(row.get("name") or tag), str(row.get("description") or "")
    return Namespace(str(row.get("id") or tag), name, description, {"containerTag": tag})


def _hit(row: dict[str, Any]) -> Record | None:
    if row.get("memory"):
        return _record(row)
    document = (row.get("included") or {}).get("document") or (row.get("documents") or [row])[0]
    return _record(document | {"content": row.get("chunk")})


def _record(row: dict[str, Any]) -> Record | None:
    dates = row["system"] if isinstance(row.get("system"), dict) else row
    text = row.get("memory") or row.get("content") or row.get("summary")
    return record(
        row.get("id"), text, dates.get("createdAt") or dates.get("updatedAt"), row.get("metadata")
    )
