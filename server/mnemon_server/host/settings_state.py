"""Showing the settings without their secrets, and saving a change to them."""

import re
from collections.abc import Sequence

from filelock import FileLock, Timeout
from pydantic import JsonValue

from mnemon_protocol.base import Problem
from mnemon_protocol.errors import Busy, InvalidSettings, RevisionConflict
from mnemon_protocol.settings import SettingsState, UpdateSettingsParams
from mnemon_server.host.configuration import Configuration, Layer
from mnemon_server.host.settings import LiveSettings
from mnemon_server.storage.files import make_folder
from mnemon_server.storage.root import config_path
from mnemon_server.view.assembly import describe_parts

_LOCK_SECONDS = 10
# Secrets are recognised by their key's name, since a plugin's settings are free-form.
_SECRET_KEY = re.compile(r"(api[-_]?key|token|password|passphrase|secret)$", re.IGNORECASE)


def current_settings(live: LiveSettings) -> SettingsState:
    """The settings, reloaded first so that the revision matches what is shown."""
    with live.changing:
        try:
            live.reload()
        except InvalidSettings as error:
            return _state(live, [Problem.of(error, "The earlier settings stay in force.")])
        return _state(live)


def update_settings(live: LiveSettings, params: UpdateSettingsParams) -> SettingsState:
    path = config_path()
    make_folder(path.parent)
    try:
        with live.changing, FileLock(f"{path}.lock", timeout=_LOCK_SECONDS):
            latest = Configuration.load(live.configuration.options)
            if latest.revision != params.revision:
                raise RevisionConflict(
                    "The settings changed after they were read. Call settings.get and try again.",
                    expected=params.revision,
                    current=latest.revision,
                )
            live.adopt(latest.patched(params.settings), save=True)
            return _state(live)
    except Timeout:
        raise Busy("Another program is saving the settings. Try again.") from None


def _state(live: LiveSettings, problems: Sequence[Problem] = ()) -> SettingsState:
    settings = live.configuration.settings
    secrets: list[str] = []
    return SettingsState(
        revision=live.configuration.revision,
        settings=_without_secrets(settings.model_dump(mode="json"), "", secrets),
        secrets=secrets,
        path=str(config_path()),
        parts=describe_parts(settings),
        problems=list(problems),
    )


def _without_secrets(layer: Layer, prefix: str, secrets: list[str]) -> Layer:
    shown: Layer = {}
    for key, value in layer.items():
        if isinstance(value, dict) or not _SECRET_KEY.search(key):
            shown[key] = _shown(value, prefix + key, secrets)
        elif value:
            secrets.append(prefix + key)
    return shown


def _shown(value: JsonValue, key: str, secrets: list[str]) -> JsonValue:
    if isinstance(value, list):
        return [_shown(item, f"{key}.{index}", secrets) for index, item in enumerate(value)]
    return _without_secrets(value, f"{key}.", secrets) if isinstance(value, dict) else value
