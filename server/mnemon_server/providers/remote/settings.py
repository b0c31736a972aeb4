"""The settings that the HTTP services have in common."""

import re
from typing import Annotated, Protocol

from pydantic import AfterValidator, Field, SecretStr

from mnemon_protocol import endpoints

ANY = "*"
"""In place of a user or an agent: read all, and write as the default one."""
DEFAULT_USER, DEFAULT_AGENT = "dsh-user", "dsh"
"""dsh-mnemon's defaults, so that both programs find each other's memories."""


def _key(given: SecretStr) -> SecretStr:
    key = re.sub(r"(?i)^(bearer|token)\s+", "", given.get_secret_value().strip())
    if not re.fullmatch(r"[!-~]*", key):
        raise ValueError("must be ASCII, with no space or line break")
    return SecretStr(key)


Endpoint = Annotated[
    endpoints.Endpoint,
    Field(title="Endpoint", description="The API's base URL.", json_schema_extra={"format": "uri"}),
]
ApiKey = Annotated[SecretStr, Field(title="API key"), AfterValidator(_key)]
Name = Annotated[str, Field(max_length=512)]
NO_KEY = SecretStr("")


class ServiceConfig(Protocol):
    @property
    def endpoint(self) -> str: ...

    @property
    def api_key(self) -> SecretStr: ...


def or_default(name: str, default: str) -> str:
    return default if name == ANY else name
