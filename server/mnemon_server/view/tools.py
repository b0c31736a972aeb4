"""Tool definitions, as a model receives them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, Literal

from pydantic import BaseModel, JsonValue
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema

from mnemon_protocol.base import Id, Params
from mnemon_protocol.views import ToolDefinition
from mnemon_server.contracts.source import Action, Route
from mnemon_server.storage.dsh_text import compact_json

GENERIC_ROUTE = "mnemon_view_route"
GENERIC_ACTION = "mnemon_view_action"


@dataclass(frozen=True)
class Offered:
    """A Source's tool, under the one name that it has in a generation."""

    source: str
    tool: Route | Action
    named: bool
    """False if it has no name of its own, or an earlier Source took that name."""

    @property
    def address(self) -> str:
        return f"{self.source}/{self.tool.id}"

    @property
    def name(self) -> str:
        return self.tool.name if self.named and self.tool.name else self.address

    @property
    def writes(self) -> bool:
        return isinstance(self.tool, Action)

    @cached_property
    def definition(self) -> ToolDefinition:
        return _definition(self.name, self.tool.description, self.tool.input)

    @property
    def searches_by_query(self) -> bool:
        schema: Any = self.definition.input_schema
        return (
            self.tool.capability in ("search", "recall")
            and "query" in schema.get("properties", {})
            and set(schema.get("required", ())) <= {"query"}
        )

    def fields_named_in(self, error: Exception) -> list[str]:
        """Validation begins each complaint with its field."""
        named = {re.split(r"[.:]", complaint)[0] for complaint in str(error).split("; ")}
        schema: Any = self.definition.input_schema
        return [name for name in schema.get("properties", {}) if name in named]


class GenericRoute(Params):
    route_id: Id
    input: dict[str, JsonValue]


class GenericAction(Params):
    offer_id: Id
    input: dict[str, JsonValue]


def definitions_of(tools: Sequence[Offered]) -> list[ToolDefinition]:
    """The named tools, then a generic one for the other routes and one for the other actions."""
    definitions = [offered.definition for offered in tools if offered.named]
    for name, model, writes in (
        (GENERIC_ROUTE, GenericRoute, False),
        (GENERIC_ACTION, GenericAction, True),
    ):
        if others := [o.definition for o in tools if not o.named and o.writes == writes]:
            listing = compact_json([definition.model_dump() for definition in others])
            definitions.append(_definition(name, f"Run one of these by name: {listing}", model))
    return definitions


def effects_of(tools: Sequence[Offered]) -> dict[str, Literal["adds", "overwrites"]]:
    actions = [(o, o.tool) for o in tools if isinstance(o.tool, Action)]
    return {
        offered.name if offered.named else GENERIC_ACTION: (
            "overwrites" if action.overwrites or not offered.named else "adds"
        )
        for offered, action in actions
    }


def _definition(name: str, description: str, model: type[BaseModel]) -> ToolDefinition:
    return ToolDefinition(name=name, description=description, input_schema=schema_of(model))


@cache
def schema_of(model: type[BaseModel]) -> dict[str, Any]:
    schema = model.model_json_schema(schema_generator=_LeanSchema)
    return {key: value for key, value in schema.items() if key not in ("title", "description")}


class _LeanSchema(GenerateJsonSchema):
    """Leaves out titles and nulls, which would cost tokens in every request to the model."""

    def field_title_should_be_set(self, schema: object) -> bool:
        return False

    def nullable_schema(self, schema: core_schema.NullableSchema) -> JsonSchemaValue:
        return self.generate_inner(schema["schema"])

    def default_schema(self, schema: core_schema.WithDefaultSchema) -> JsonSchemaValue:
        if schema.get("default") is None:
            return self.generate_inner(schema["schema"])
        return super().default_schema(schema)

    def sort(self, value: JsonSchemaValue, parent_key: str | None = None) -> JsonSchemaValue:
        return value
