"""Providers: what keeps the memories of a space. A service is off until it is configured."""

from typing import Annotated

from pydantic import Field, JsonValue

from mnemon_protocol.base import (
    Id,
    LayerName,
    Method,
    Model,
    Params,
    Problem,
    Written,
    everywhere_field,
    layer_field,
    optional,
)
from mnemon_protocol.spaces import Scalar, Space


class FromEnvironment(Params):
    env: Annotated[str, Field(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$", max_length=200)] = Field(
        description="The environment variable that holds the secret. Only its name is saved."
    )


class SecretState(Model):
    is_set: bool = Field(description="False too if its variable is missing or empty.")
    env: str | None = optional("The environment variable that it is read from.")


class ProviderInfo(Model):
    id: str
    title: str
    description: str
    capabilities: list[str] = Field(description="Those of each of its spaces.")
    configured: bool = Field(description="Its settings are saved, or it needs none.")
    enabled: bool
    approved: bool = Field(description="False while settings from a workspace await approval.")
    revision: str = Field(description="Changes with its settings and those of its spaces.")
    settings: dict[str, Scalar] = Field(description="Those that are saved, without any secret.")
    secrets: dict[str, SecretState]
    connections: dict[str, dict[str, JsonValue]] = Field(description="Of its spaces, by id.")
    settings_schema: dict[str, JsonValue] | None = Field(
        description="A flat JSON Schema in which a secret is `writeOnly`; null if it needs none."
    )
    connection_schema: dict[str, JsonValue] | None = Field(
        description="The same for the `connection` of `spaces.create`."
    )
    layer: LayerName | None = layer_field()


class ProviderList(Model):
    items: list[ProviderInfo]
    problems: list[Problem]


LIST = Method("providers.list", Params, ProviderList, "List the Providers. Contacts none.")


class ProviderParams(Params):
    id: Id


class ConfigureProviderParams(ProviderParams):
    settings: dict[str, Scalar | FromEnvironment | None] = Field(
        default_factory=dict,
        max_length=100,
        description='Laid over the saved ones. `null` or `""` clears one; a secret may be `{env}`.',
    )
    everywhere: bool | None = everywhere_field()


class SavedProvider(Written):
    provider: ProviderInfo
    spaces: list[Space]


CONFIGURE = Method(
    "providers.configure",
    ConfigureProviderParams,
    SavedProvider,
    "Enable a Provider and discover its spaces. If that fails, the old settings stay.",
    writes=True,
    slow=True,
    unscreened=frozenset({"settings"}),
)


class ProviderHealth(Model):
    healthy: bool
    found: list[str] = Field(description="The names of the spaces that the service holds.")
    problems: list[Problem]


TEST = Method(
    "providers.test",
    ConfigureProviderParams,
    ProviderHealth,
    "Try a Provider's settings, or changes to them. Saves nothing.",
    slow=True,
)

DISCOVER = Method(
    "providers.discover",
    ProviderParams,
    SavedProvider,
    "Bring a Provider's spaces into line with what its service holds.",
    writes=True,
    slow=True,
)

RECONNECT = Method(
    "providers.reconnect",
    ProviderParams,
    ProviderHealth,
    "Drop a Provider's connections, stop backing off from it, and test it.",
    slow=True,
)

DISABLE = Method(
    "providers.disable",
    ProviderParams,
    SavedProvider,
    "Hide a Provider's spaces. Its settings, and the memories in the service, are kept.",
    writes=True,
)


class ApproveProviderParams(ProviderParams):
    revision: Id = Field(description="That of the settings which the user was shown.")


APPROVE = Method(
    "providers.approve",
    ApproveProviderParams,
    SavedProvider,
    "Trust the Provider settings that came with a workspace, until they change.",
)
