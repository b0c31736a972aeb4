from mnemon_protocol import settings
from mnemon_protocol.base import Params
from mnemon_server.contracts.operations import Operation
from mnemon_server.host.dispatch import handles
from mnemon_server.host.settings import LiveSettings
from mnemon_server.host.settings_state import current_settings, update_settings


class SettingsHandlers:
    def __init__(self, live: LiveSettings) -> None:
        self._live = live

    @handles(settings.GET)
    def get(self, params: Params, operation: Operation) -> settings.SettingsState:
        return current_settings(self._live)

    @handles(settings.UPDATE)
    def update(
        self, params: settings.UpdateSettingsParams, operation: Operation
    ) -> settings.SettingsState:
        return update_settings(self._live, params)
