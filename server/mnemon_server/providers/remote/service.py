"""The bases of every HTTP service's Provider and driver."""

import time
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from typing import Any, ClassVar, Literal

from mnemon_protocol.memories import MemoryFilter, RememberParams, Stored
from mnemon_server.contracts.provider import (
    About,
    ListScope,
    Match,
    Page,
    Position,
    Record,
    Search,
)
from mnemon_server.contracts.store import Environment
from mnemon_server.providers.foreign import page_of
from mnemon_server.providers.remote.http import Http
from mnemon_server.providers.remote.listing import at_most_listed
from mnemon_server.providers.remote.settings import ServiceConfig

_MOST_QUERY = 2_000
_MOST_RESULTS = 50
_LISTING_SECONDS = 60


class RemoteService:
    """The base of a `Provider`. Its spaces share one connection pool."""

    about: ClassVar[About]

    def __init__(
        self,
        environment: Environment,
        config: ServiceConfig,
        authorization: Mapping[str, str] = {"Authorization": "Bearer "},
    ) -> None:
        """`authorization` gives each header that carries the key, with the text before it."""
        endpoint, key = config.endpoint, config.api_key.get_secret_value()
        headers = {name: prefix + key for name, prefix in authorization.items() if key}
        self.http = Http(self.about.title, endpoint, key, headers, environment.settings.timeout_ms)

    def close(self) -> None:
        self.http.close()


class RemoteSpace(ABC):
    """The base of a `Driver` that is `Browsing` and `Probing`."""

    def __init__(self, http: Http, space_id: str) -> None:
        self.http, self._space_id = http, space_id
        self._count: int | None = None
        self._last_listing: tuple[float, list[Record]] = 0, []

    @abstractmethod
    def _search(self, query: str, limit: int, search: Search) -> list[Match]: ...

    @abstractmethod
    def _records(self) -> Iterator[Record]:
        """Every record, in any order. A page is fetched only when it is reached."""

    def search(self, search: Search) -> list[Match]:
        found = self._search(search.text[:_MOST_QUERY], min(search.limit, _MOST_RESULTS), search)
        if search.mode == "basic":
            return [each for each in found if search.text.lower() in each.record.content.lower()]
        return found

    def browse(
        self, wanted: MemoryFilter, scope: ListScope, before: Position | None, limit: int
    ) -> Page:
        """No service knows our filters or our order, so the first page reads the whole space."""
        fresh_until, records = self._last_listing
        if before is None or time.monotonic() >= fresh_until:
            records = self._listing()
        return page_of(records, wanted, scope, before, limit)

    def count(self) -> int | None:
        return self._count

    def probe(self) -> None:
        next(self._records(), None)

    def close(self) -> None:
        self._last_listing = 0, []

    def _listing(self) -> list[Record]:
        records = at_most_listed(self._records())
        records = list({record.id: record for record in records}.values())  # pages may have shifted
        self._count = len(records)
        self._last_listing = time.monotonic() + _LISTING_SECONDS, records
        return records

    def _receipt(self, memory_id: object, action: Literal["stored", "queued"]) -> Stored:
        """Call it inside an `Http` block, which reports a missing id as the service's fault."""
        if not (memory_id and isinstance(memory_id, str)):
            raise KeyError("id")
        if self._count is not None:
            self._count += action == "stored"
        return Stored(id=memory_id, space_id=self._space_id, action=action)


def metadata_of(params: RememberParams) -> dict[str, Any]:
    """The labels that `foreign.record` reads back."""
    return params.model_dump(include={"category", "importance", "tags", "entities"})
