"""The stores of one root under one set of settings, each built on first use."""

from typing import TYPE_CHECKING

from mnemon_protocol.base import Tier
from mnemon_server.contracts.store import Environment, Store
from mnemon_server.storage.lazy import Owner, lazy

if TYPE_CHECKING:
    from mnemon_server.screening.screen import Screen
    from mnemon_server.sources.documents.store import DocumentStore
    from mnemon_server.sources.runtime.store import RuntimeStore
    from mnemon_server.sources.spaces.store import SpaceStore


class Tiers(Owner):
    def __init__(self, environment: Environment) -> None:
        super().__init__()
        self.environment = environment
        self.settings = environment.settings
        self.root = environment.root

    @lazy
    def runtime(self) -> "RuntimeStore":
        from mnemon_server.sources.runtime.store import RuntimeStore

        return self.owned(RuntimeStore(self.environment))

    @lazy
    def documents(self) -> "DocumentStore":
        from mnemon_server.sources.documents.store import DocumentStore

        return self.owned(DocumentStore(self.environment))

    @lazy
    def spaces(self) -> "SpaceStore":
        from mnemon_server.sources.spaces.store import SpaceStore

        return self.owned(SpaceStore(self.environment, self.runtime.archived))

    @lazy
    def screen(self) -> "Screen":
        """The secret screen. It is built lazily, so that only a write compiles its patterns."""
        from mnemon_server.screening.screen import Screen

        return Screen(self.settings)

    def every_store(self) -> dict[Tier, Store]:
        return {"runtime": self.runtime, "documents": self.documents, "spaces": self.spaces}
