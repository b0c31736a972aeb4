"""The stores of one root under one set of settings, each built on first use."""

from functools import cached_property
from typing import TYPE_CHECKING

from mnemon_protocol.base import Tier
from mnemon_server.contracts.store import Environment, Store
from mnemon_server.host.services import Services

if TYPE_CHECKING:
    from mnemon_server.screening.screen import Screen
    from mnemon_server.sources.documents.store import DocumentStore
    from mnemon_server.sources.runtime.store import RuntimeStore
    from mnemon_server.sources.spaces.store import SpaceStore


class Tiers:
    def __init__(self, environment: Environment) -> None:
        self.environment = environment
        self.settings = environment.settings
        self._stores = Services(environment)

    @property
    def runtime(self) -> "RuntimeStore":
        from mnemon_server.sources.runtime.store import RuntimeStore

        return self._stores(RuntimeStore)

    @property
    def documents(self) -> "DocumentStore":
        from mnemon_server.sources.documents.store import DocumentStore

        return self._stores(DocumentStore)

    @property
    def spaces(self) -> "SpaceStore":
        from mnemon_server.sources.spaces.store import SpaceStore

        return self._stores(SpaceStore)

    @cached_property
    def screen(self) -> "Screen":
        """Only a write pays for compiling its patterns."""
        from mnemon_server.screening.screen import Screen

        return Screen(self.settings)

    def every_store(self) -> dict[Tier, Store]:
        return {"runtime": self.runtime, "documents": self.documents, "spaces": self.spaces}

    def close(self) -> None:
        self._stores.close()
