"""A Provider's settings: as they are saved, as it is given them, and as a client sees them."""

import os
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, TypeVar

from mnemon_protocol.base import Params
from mnemon_protocol.endpoints import origin_of
from mnemon_protocol.errors import InvalidParams, InvalidSettings, TooLarge
from mnemon_protocol.providers import FromEnvironment, SecretState
from mnemon_protocol.validation import parse

P = TypeVar("P", bound=Params)
Saved = Mapping[str, Any]

# dsh-mnemon refuses a key that it does not know, so the name stands where the secret would.
_VARIABLE = re.compile(r"\$\{(\w+)\}")


def keys_of(model: type[Params]) -> list[str]:
    return [field.alias or name for name, field in model.model_fields.items()]


def secret_keys(model: type[Params]) -> list[str]:
    fields = model.model_json_schema()["properties"]
    return [key for key, field in fields.items() if field.get("writeOnly")]


def checked(model: type[P], given: Saved, provider_id: str) -> P:
    """Validate settings. Empty text counts as unset, which is how dsh-mnemon saves that."""
    try:
        return parse(model, {key: value for key, value in given.items() if value != ""})
    except (InvalidParams, TooLarge) as error:
        raise InvalidSettings(f"{provider_id}: {error}", provider_id=provider_id) from None


def loaded(model: type[P], saved: Saved, provider_id: str) -> P:
    """Validate saved settings, filling in secrets and ignoring keys that we do not know."""
    given = {key: saved[key] for key in keys_of(model) if key in saved}
    for key in secret_keys(model):
        if variable := _variable(given.get(key)):
            if not (secret := os.environ.get(variable, "").strip()):
                raise InvalidSettings(
                    f"{provider_id} reads {key} from the environment variable {variable}, "
                    "which is not set for this server.",
                    provider_id=provider_id,
                )
            given[key] = secret
    return checked(model, given, provider_id)


def patched(model: type[Params], saved: Saved, patch: Saved, provider_id: str) -> dict[str, Any]:
    keys, secrets, result = keys_of(model), secret_keys(model), dict(saved)
    for key, value in patch.items():
        if key not in keys:
            known = ", ".join(keys)
            raise InvalidSettings(f"{provider_id} has no setting {key[:80]!r}. It has {known}.")
        if isinstance(value, FromEnvironment):
            if key not in secrets:
                raise InvalidSettings(f"{key}: only a secret can be read from the environment.")
            value = f"${{{value.env}}}"
        result[key] = value.strip() if isinstance(value, str) else value
    result = {key: value for key, value in result.items() if value not in (None, "")}
    carried = [key for key in secrets if key in result and key not in patch]
    if carried and _destination(model, saved) != _destination(model, result):
        raise InvalidSettings(
            f"The {carried[0]} of {provider_id} was saved for another address, and goes nowhere "
            f"else. Give {carried[0]} together with the new address, or clear it.",
            provider_id=provider_id,
        )
    return result


def _destination(model: type[Params], saved: Saved) -> list[str]:
    """Where its secrets are sent: its `host` and `port`, and the origin of each URL."""
    found = []
    for key, field in model.model_json_schema()["properties"].items():
        value = str(saved.get(key) or field.get("default", ""))
        if key in ("host", "port"):
            found.append(value)
        elif key == "endpoint" or field.get("format") == "uri":
            with suppress(ValueError):  # checking the settings names the fault
                value = origin_of(value)
            found.append(value)
    return found


def shown(model: type[Params], saved: Saved) -> tuple[dict[str, Any], dict[str, SecretState]]:
    secrets = {key: _state(saved.get(key)) for key in secret_keys(model)}
    open_keys = (key for key in keys_of(model) if key not in secrets)
    return {key: saved[key] for key in open_keys if _is_set(saved.get(key))}, secrets


def holds_secret(model: type[Params], saved: Saved) -> bool:
    return any(saved.get(key) and not _variable(saved[key]) for key in secret_keys(model))


def _is_set(value: object) -> bool:
    return isinstance(value, str | int | float) and value != ""


def _state(saved: object) -> SecretState:
    variable = _variable(saved)
    return SecretState(is_set=bool(os.environ.get(variable) if variable else saved), env=variable)


def _variable(saved: object) -> str | None:
    found = _VARIABLE.fullmatch(saved) if isinstance(saved, str) else None
    return found[1] if found else None
