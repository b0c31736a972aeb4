"""The commands of `workspace/executeCommand`.

Each calls a protocol method with its one argument as the params. It then shows the result, since
editors do not.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from mnemon_server.rpc.labels import in_layer
from mnemon_server.rpc.messages import INVALID_PARAMS, Json, RpcError

if TYPE_CHECKING:
    from mnemon_protocol.documents import Document
    from mnemon_protocol.memories import Memory, RememberResult

REMEMBER = "mnemon.remember"
CREATE_DOCUMENT = "mnemon.createDocument"
SHOW_MEMORY = "mnemon.showMemory"
OPEN_DOCUMENT = "mnemon.openDocument"
SLASH_COMMAND = "mnemon.command"


class Display(Protocol):
    def say(self, text: str) -> None: ...

    def open(self, document: "Document") -> None: ...


class Command(NamedTuple):
    method: str
    show: Callable[[Display, Any], None]


def _remembered(window: Display, result: "RememberResult") -> None:
    said = "Already remembered" if result.action == "skipped" else "Remembered"
    doubts = "".join(f" It may contradict: {memory.content}" for memory in result.conflicts[:1])
    window.say(f"{said} in {result.space_id}{in_layer(result.layer)}.{doubts}")


def _created(window: Display, document: "Document") -> None:
    window.say(f"Saved the document {document.title}{in_layer(document.layer)}.")


def _show_memory(window: Display, memory: "Memory") -> None:
    window.say(f"{memory.content} ({memory.space_id}{in_layer(memory.layer)}, {memory.id})")


COMMANDS = {
    SLASH_COMMAND: Command("command.run", lambda window, result: window.say(result.text)),
    REMEMBER: Command("remember", _remembered),
    CREATE_DOCUMENT: Command("documents.create", _created),
    SHOW_MEMORY: Command("memories.get", _show_memory),
    OPEN_DOCUMENT: Command("documents.get", lambda window, document: window.open(document)),
}


def find_command(params: Json) -> tuple[Command, Json]:
    """The command that `params` names, and the params for its method."""
    match params:
        case {"command": str(name), "arguments": [dict(argument)]} if name in COMMANDS:
            return COMMANDS[name], argument
    raise RpcError(INVALID_PARAMS, f"Give one of {', '.join(COMMANDS)}, with one object argument.")
