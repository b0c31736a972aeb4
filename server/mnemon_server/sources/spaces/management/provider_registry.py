"""The Providers that may run, each built from its saved and approved settings."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, cast

from mnemon_protocol.errors import InvalidSettings
from mnemon_server.contracts import plugins
from mnemon_server.contracts.provider import PROVIDERS, About, Provider
from mnemon_server.contracts.store import Environment
from mnemon_server.sources.spaces.management.approvals import Approvals
from mnemon_server.sources.spaces.management.catalog import Catalog

if TYPE_CHECKING:
    from mnemon_server.sources.spaces.management.service_settings import Saved


class ProviderRegistry:
    def __init__(self, environment: Environment, catalog: Catalog) -> None:
        self._environment, self._catalog = environment, catalog
        self.approvals = Approvals(environment)

    def ids(self) -> list[str]:
        return list(plugins.available(PROVIDERS, self._environment.settings.plugins))

    def about(self, provider_id: str) -> About:
        return getattr(self._entry(provider_id), "about", None) or About(provider_id, "")

    def saved(self, provider_id: str) -> "Saved | None":
        """The settings to build it from; None if it needs none."""
        if not self.about(provider_id).config:
            return None
        service = self._catalog.service(provider_id)
        if not (service and service.enabled):
            raise InvalidSettings(
                f"{provider_id} is off. To enable it: "
                f"mnemon-server providers configure {provider_id}",
                provider_id=provider_id,
            )
        self.approvals.check(provider_id, "service", service.settings)
        return service.settings

    def build(self, provider_id: str, saved: "Saved | None") -> Provider:
        entry, config = self._entry(provider_id), self.about(provider_id).config
        if not config:
            return entry(self._environment)
        from mnemon_server.sources.spaces.management.service_settings import loaded

        return entry(self._environment, loaded(config, saved or {}, provider_id))

    def connection(self, provider_id: str, saved: Mapping[str, object]) -> Mapping[str, object]:
        """A space's settings, checked and with their defaults, if the Provider declares them."""
        if not (model := self.about(provider_id).connection):
            return saved
        from mnemon_server.sources.spaces.management.service_settings import loaded

        return loaded(model, saved, provider_id).model_dump(mode="json")

    def _entry(self, provider_id: str) -> Callable[..., Provider]:
        entry = plugins.load(PROVIDERS, provider_id, self._environment.settings.plugins)
        return cast(Callable[..., Provider], entry)
