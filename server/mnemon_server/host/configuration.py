"""Where settings come from: the user's file, then the environment, then the client.

Never from the workspace, which is untrusted.
"""

import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from pydantic import ValidationError

from mnemon_protocol.endpoints import origin_of
from mnemon_protocol.errors import InvalidParams, InvalidSettings, TooLarge
from mnemon_protocol.settings import Settings
from mnemon_protocol.validation import parse
from mnemon_server.storage.files import replace_atomically, shared_json
from mnemon_server.storage.root import DATA_DIR_VARIABLE, config_path
from mnemon_server.storage.systems import retry_if_in_use

Layer = dict[str, Any]

_UPDATE = "the new settings"
_CLIENT = "the client's settings"
_KEYED = ("embedding", "taskAgentModel")
# A profile copied from dsh-mnemon holds these; they concern its CLI and its pages.
_DSH_ONLY_KEYS = {"cliPath", "displayMode", "tabEnabled", "conversationInteraction"}


@dataclass(frozen=True)
class Configuration:
    saved: Layer
    """The user's file."""
    options: Layer
    """What the client gave."""
    settings: Settings

    @classmethod
    def load(cls, options: object) -> Self:
        path = config_path()
        return cls._of(_object(_read(path), str(path)), _object(options, _CLIENT))

    @classmethod
    def _of(cls, saved: Layer, options: Layer, origin: str | None = None) -> Self:
        under = _layer(saved, origin or str(config_path()))
        if os.environ.get(DATA_DIR_VARIABLE, "").strip():
            under.pop("dataDir", None)
            if under.get("storageScope") == "custom":
                del under["storageScope"]
        over = _layer(_without_unset(options), origin or _CLIENT)
        strayed = _keys_sent_elsewhere(under, over, origin or "the settings")
        merged = _merge(_merge(under, {section: {"apiKey": None} for section in strayed}), over)
        return cls(saved, options, _validate(merged, origin or "the settings"))

    @property
    def revision(self) -> str:
        from hashlib import sha256

        layers = json.dumps([self.saved, self.options], sort_keys=True)
        return sha256(layers.encode()).hexdigest()[:16]

    def patched(self, patch: Layer) -> Self:
        """Apply a patch. What it sets takes effect even where the client had set something else."""
        _refuse_unknown_keys(patch)
        saved = _merge(self.saved, patch)
        # The environment's root would otherwise outrank the one that was just chosen.
        place: Layer = {key: patch[key] for key in ("dataDir", "storageScope") if key in patch}
        if "storageScope" not in place and place.get("dataDir") and "storageScope" in saved:
            place["storageScope"] = saved["storageScope"]
        options = _merge(_without(self.options, patch), place)
        patched = self._of(saved, options, _UPDATE)
        self._refuse_straying_keys(patch, patched)
        return patched

    def _refuse_straying_keys(self, patch: Layer, patched: Self) -> None:
        for before in (_layer(self.saved, _UPDATE), self.settings.model_dump(mode="json")):
            for section in _keys_sent_elsewhere(before, patch, _UPDATE):
                raise InvalidSettings(
                    f"{section}.apiKey was saved for another endpoint, and goes nowhere else. "
                    "Give a key together with the new endpoint, or unset the old key first."
                )
        for section in _KEYED:
            key = (patch.get(section) or {}).get("apiKey")
            if key and key != patched.settings.model_dump()[section].get("apiKey"):
                raise InvalidSettings(
                    f"The saved {section}.endpoint is not the one that this client gave. "
                    "Give the endpoint together with its key."
                )

    def save(self) -> None:
        # A settings file is often a link into a repository of dotfiles.
        replace_atomically(config_path().resolve(), shared_json(self.saved))


def _read(path: Path) -> object:
    try:
        return json.loads(retry_if_in_use(path.read_bytes).strip() or b"{}")
    except FileNotFoundError:
        return {}
    except (OSError, ValueError, RecursionError) as error:
        raise InvalidSettings(f"{path} cannot be read: {error}", path=str(path)) from None


def _object(value: object, origin: str) -> Layer:
    if value in (None, []):
        return {}
    if not isinstance(value, dict):
        raise InvalidSettings(f"Expected a JSON object in {origin}.")
    return value


def _layer(given: Layer, origin: str) -> Layer:
    layer = {key: item for key, item in given.items() if key not in _DSH_ONLY_KEYS}
    _validate(layer, origin)
    return {"storageScope": "custom"} | layer if layer.get("dataDir") else layer


def _keys_sent_elsewhere(under: Layer, over: Layer, origin: str) -> list[str]:
    """The sections that have an API key in `under`, and that `over` points at another origin."""
    keyed = [
        section
        for section in _KEYED
        if (under.get(section) or {}).get("apiKey")
        and over.get(section)
        and "apiKey" not in over[section]
    ]
    if not keyed:
        return []
    before, after = (_origins(layer, origin) for layer in (under, _merge(under, over)))
    return [section for section in keyed if before[section] not in (None, after[section])]


def _origins(layer: Layer, origin: str) -> dict[str, str | None]:
    settings = _validate({section: layer.get(section) for section in _KEYED}, origin)
    urls = settings.embedding.base_url, settings.task_agent_model.endpoint
    return {section: url and origin_of(url) for section, url in zip(_KEYED, urls, strict=True)}


def _merge(under: object, over: Layer) -> Layer:
    """A JSON merge patch: objects merge, and null removes a key."""
    merged = dict(under) if isinstance(under, dict) else {}
    for key, value in over.items():
        if value is None:
            merged.pop(key, None)
        else:
            merged[key] = _merge(merged.get(key), value) if isinstance(value, dict) else value
    return merged


def _without_unset(options: Layer) -> Layer:
    """Null, and an empty `dataDir`, are how editors say "not set"."""
    given = _merge({}, options)
    return {key: value for key, value in given.items() if value or key != "dataDir"}


def _without(layer: Layer, patch: Layer) -> Layer:
    nested = {k for k, v in patch.items() if isinstance(v, dict) and isinstance(layer.get(k), dict)}
    kept = {key: value for key, value in layer.items() if key not in patch}
    return kept | {key: _without(layer[key], patch[key]) for key in nested}


def _refuse_unknown_keys(patch: Layer) -> None:
    """Refuse misspelt keys. One set to null would vanish in the merge and seem to have worked."""
    try:
        Settings.model_validate(patch, by_name=False)
    except ValidationError as failure:
        if any(error["type"] == "extra_forbidden" for error in failure.errors()):
            _validate(patch, _UPDATE)


def _validate(layer: Layer, origin: str) -> Settings:
    try:
        return parse(Settings, layer)
    except (InvalidParams, TooLarge) as error:
        raise InvalidSettings(f"In {origin}, {error}") from None
