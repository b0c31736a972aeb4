"""The tiers of one root, as import and export use them."""

from typing import Protocol

from mnemon_server.contracts.store import Environment
from mnemon_server.sources.documents.store import DocumentStore
from mnemon_server.sources.runtime.store import RuntimeStore
from mnemon_server.sources.spaces.store import SpaceStore


class Stores(Protocol):
    environment: Environment

    @property
    def runtime(self) -> RuntimeStore: ...

    @property
    def documents(self) -> DocumentStore: ...

    @property
    def spaces(self) -> SpaceStore: ...
