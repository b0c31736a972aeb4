from collections.abc import Callable

from mnemon_protocol import providers
from mnemon_protocol.base import Params, R
from mnemon_server.contracts.operations import Operation
from mnemon_server.host.dispatch import handles
from mnemon_server.host.layers import Layers
from mnemon_server.sources.spaces.management.provider_setup import ProviderSetup


class ProviderHandlers:
    def __init__(self, layers: Layers) -> None:
        self._layers = layers

    @handles(providers.LIST)
    def list_providers(self, params: Params, operation: Operation) -> providers.ProviderList:
        """List each Provider as the project has it, or as the personal layer if only that does."""
        items: dict[str, providers.ProviderInfo] = {}
        problems = []
        for layer in self._layers.all:
            store = layer.tiers.spaces
            listed = layer.label(store.providers(operation).list_providers())
            problems += [each for each in listed.problems if each not in problems]
            for each in listed.items:
                if each.id not in items or (
                    store.has_provider(each.id)
                    and not self._layers.first.tiers.spaces.has_provider(each.id)
                ):
                    items[each.id] = each
        return providers.ProviderList(items=list(items.values()), problems=problems)

    @handles(providers.CONFIGURE)
    def configure(
        self, params: providers.ConfigureProviderParams, operation: Operation
    ) -> providers.SavedProvider:
        return self._on(params, operation, lambda each: each.configure(params), is_new=True)

    @handles(providers.TEST)
    def test(
        self, params: providers.ConfigureProviderParams, operation: Operation
    ) -> providers.ProviderHealth:
        return self._on(params, operation, lambda each: each.test(params))

    @handles(providers.DISCOVER)
    def discover(
        self, params: providers.ProviderParams, operation: Operation
    ) -> providers.SavedProvider:
        return self._on(params, operation, lambda each: each.discover(params.id))

    @handles(providers.RECONNECT)
    def reconnect(
        self, params: providers.ProviderParams, operation: Operation
    ) -> providers.ProviderHealth:
        return self._on(params, operation, lambda each: each.reconnect(params.id))

    @handles(providers.DISABLE)
    def disable(
        self, params: providers.ProviderParams, operation: Operation
    ) -> providers.SavedProvider:
        return self._on(params, operation, lambda each: each.disable(params.id))

    @handles(providers.APPROVE)
    def approve(
        self, params: providers.ApproveProviderParams, operation: Operation
    ) -> providers.SavedProvider:
        return self._on(params, operation, lambda each: each.approve(params))

    def _on(
        self,
        params: providers.ProviderParams,
        operation: Operation,
        action: Callable[[ProviderSetup], R],
        *,
        is_new: bool = False,
    ) -> R:
        layers = self._layers.chosen(params)
        layer = next((each for each in layers if each.tiers.spaces.has_provider(params.id)), None)
        layer = layer or (self._layers.destination(params) if is_new else layers[0])
        return layer.label(action(layer.tiers.spaces.providers(operation)))
