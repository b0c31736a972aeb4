"""How to reach the database."""

from typing import Literal

from pydantic import Field, SecretStr

from mnemon_protocol.base import Params
from mnemon_protocol.endpoints import is_remote_host


class PostgresSettings(Params):
    host: str = Field(
        title="Host", description="A name, an address, or the folder of a socket.", max_length=500
    )
    port: int = Field(default=5432, title="Port", description="The server's port.", ge=1, le=65535)
    database: str = Field(
        default="mnemon", title="Database", description="It must exist already.", max_length=63
    )
    user: str = Field(title="User", description="The role to connect as.", max_length=63)
    password: SecretStr = Field(
        default=SecretStr(""), title="Password", description="If empty, ~/.pgpass is read."
    )
    ssl_mode: Literal["auto", "disable", "prefer", "require", "verify-ca", "verify-full"] = Field(
        default="auto",
        title="TLS",
        description="`auto` is verify-full across a network, and prefer on this machine.",
    )
    pool_size: int = Field(
        default=4,
        title="Connections",
        description="The most that one process holds, beside the one that listens for changes.",
        ge=2,
        le=64,
    )
    timeout_ms: int = Field(
        default=30_000,
        title="Timeout (ms)",
        description="How long one statement, or the wait for another writer, may take.",
        ge=1_000,
        le=3_600_000,
    )

    @property
    def chosen_ssl_mode(self) -> str:
        """Resolve `auto`. libpq's default would trust any server with the password and memories."""
        if self.ssl_mode != "auto":
            return self.ssl_mode
        hosts = (host for host in self.host.split(",") if not host.startswith(("/", "@")))
        return "verify-full" if any(map(is_remote_host, hosts)) else "prefer"
