"""A plugin's Source with a tool that writes, and settings of every kind."""

from typing import Literal

from mnemon_protocol import memories
from mnemon_server.sdk import Action, Done, Facts, Item, Params, Source


class Definition(Params):
    term: str
    translations: dict[str, str] | None = None


def define(access, input):
    content = f"{input.term}: {' / '.join((input.translations or {}).values())}"
    saved = access.call(memories.REMEMBER, memories.RememberParams(content=content))
    return Done(Item(id=saved.id, text=content), {"id": saved.id}, operation_id=saved.operation_id)


class Glossary(Source):
    """The team's words."""

    class Config(Params):
        order: Literal["name", "age"] = "name"
        program: str = "dict"

    role = "reference"
    tools = (
        Action(
            id="define", description="Add a word.", input=Definition, capability="write", run=define
        ),
    )

    def facts(self, caller):
        return Facts("1", None)
