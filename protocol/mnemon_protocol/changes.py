"""Hearing of changes that any process makes to the root."""

from pydantic import Field

from mnemon_protocol.base import (
    Empty,
    LayerName,
    Method,
    Model,
    Params,
    ServerMessage,
    Tier,
    layer_field,
)


class MemoryChanged(Model):
    tier: Tier
    ids: list[str] = Field(description="What changed; empty if too much did to list.")
    layer: LayerName | None = layer_field()


SUBSCRIBE = Method("memory.subscribe", Params, Empty, "Start sending `memory.changed`.")
UNSUBSCRIBE = Method("memory.unsubscribe", Params, Empty, "Stop sending `memory.changed`.")
CHANGED = ServerMessage("memory.changed", MemoryChanged, "This or another process changed a tier.")
