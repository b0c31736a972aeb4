"""What `initialize` tells each side about the other."""

from pathlib import Path
from typing import Any

from mnemon_protocol import __version__
from mnemon_server.rpc.commands import COMMANDS
from mnemon_server.rpc.messages import INVALID_PARAMS, Json, RpcError

NAME = "mnemon-server"

CAPABILITIES: Json = {
    "positionEncoding": "utf-16",
    "textDocumentSync": {"openClose": True, "change": 2, "save": True},
    "hoverProvider": True,
    "codeLensProvider": {"resolveProvider": False},
    "codeActionProvider": True,
    "workspaceSymbolProvider": {"resolveProvider": False},
    "executeCommandProvider": {"commands": list(COMMANDS)},
    "workspace": {
        "workspaceFolders": {"supported": True, "changeNotifications": True},
        "fileOperations": {},
    },
}
"""What `editor` registers with pygls, spelt out so that it can be sent before pygls loads."""

INITIALIZE_RESULT = {
    "capabilities": CAPABILITIES,
    "serverInfo": {"name": NAME, "version": __version__},
}


class Handshake:
    """The parts of `initialize` that we use. A part of the wrong type is refused."""

    def __init__(self, params: Json) -> None:
        self.params = params
        self.options: object = params.get("initializationOptions")
        self.process_id: int | None = _member(params, int, "processId")
        name: str = _member(params, str, "clientInfo", "name") or "unknown"
        self.client = name[:200].encode(errors="replace").decode()
        self.offers: Json = _member(params, dict, "capabilities", "experimental", "mnemon") or {}
        abilities = params.get("capabilities")
        self.shows_documents = _member(abilities, bool, "window", "showDocument", "support")
        self.refreshes_lenses = _member(abilities, bool, "workspace", "codeLens", "refreshSupport")
        folders = _member(params, list, "workspaceFolders") or []
        self.folder_uris: list[str] = [
            uri for folder in folders if (uri := _member(folder, str, "uri"))
        ]
        if not self.folder_uris and (root_uri := _member(params, str, "rootUri")):
            self.folder_uris = [root_uri]
        root_path = _member(params, str, "rootPath")
        if not self.folder_uris and root_path and Path(root_path).is_absolute():
            self.folder_uris = [Path(root_path).as_uri()]


def _member(value: Any, kind: type, *path: str) -> Any:
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    if value is None or value == []:
        return None
    if type(value) is not kind:
        raise RpcError(INVALID_PARAMS, f"{'.'.join(path)} has the wrong type.")
    return value
