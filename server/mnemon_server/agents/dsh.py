"""Our plugin's row in the patch file that DeepSeek Harness applies to every profile."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from mnemon_protocol.errors import Unavailable

_ID = "mnemon-server"
_SCRIPT = Path(__file__).with_name("static") / "dsh.mjs"


@dataclass(frozen=True)
class DshPlugin:
    """The file is a YAML list. One item is ours, and every other byte stays."""

    path: Path
    command: list[str]
    options: list[str]
    """The command-line options, as the MCP server would take them."""
    hooked: bool

    def added(self, text: str) -> str:
        if not self.hooked:
            raise Unavailable("dsh has a plugin and no MCP server, so --no-hooks does not apply.")
        if not _SCRIPT.is_file():
            raise Unavailable(
                "This installation was built without the plugin for dsh. "
                "Install Node.js 20.19 or newer, then install mnemon-server again."
            )
        if span := _our_span(text):
            return text[: span[0]] + self._item() + text[span[1] :]
        patches, indent = _patches(text), ""
        if patches and patches.flow_style:
            if patches.value:
                raise ValueError("its list is written in [brackets]")
            after = text[patches.end_mark.index :].lstrip()
            text = text[: patches.start_mark.index] + after
        elif patches:
            indent = " " * patches.start_mark.column
        newline = "\r\n" if "\r\n" in text else "\n"
        if text and not text.endswith("\n"):
            text += newline
        text += f"{indent}- {self._item()}{newline}"
        _patches(text)  # it may have ended with `...`
        return text

    def removed(self, text: str) -> str:
        while _ID in text and (span := _our_span(text)):
            dash = text.rfind("-", 0, span[0])
            line = text.rfind("\n", 0, dash) + 1
            text = text[:line] + text[span[1] :].partition("\n")[2]
            if _patches(text) is None:
                text += "[]\n"  # DSH does not start with an empty file
        return text

    def command_in(self, text: str, *options: str) -> list[str] | None:
        config = row_in(text).get("config")
        if not isinstance(config, dict) or "command" not in config:
            return None
        root = ["--data-dir", config["dataDir"]] if "dataDir" in config else []
        return [*config["command"], *options, *root]

    def _item(self) -> str:
        config: dict[str, object] = {"command": self.command}
        if "--data-dir" in self.options:
            config["dataDir"] = self.options[self.options.index("--data-dir") + 1]
        if "--read-only" in self.options:
            config["settings"] = {"writeEnabled": False}
        url = json.dumps(_SCRIPT.as_uri())
        # DSH does not start if a plugin's file is missing, as it is after we are uninstalled.
        is_gone = json.dumps(f"!process.getBuiltinModule('fs').existsSync(new URL({url}))")
        settings = json.dumps(config, ensure_ascii=False)
        row = f"id: {_ID}, name: {url}, config: {settings}, disabled: !!js {is_gone}"
        return f"{{insert: [{{{row}}}]}}"


def row_in(text: str) -> dict[str, Any]:
    """Our row in the file, or {} if there is none. Every scalar is read as a string."""
    item = _our_item(text)
    return dict(_plain(item)["insert"][0]) if item else {}


def _patches(text: str) -> yaml.SequenceNode | None:
    try:
        node = yaml.compose(text, yaml.BaseLoader)
    except yaml.YAMLError as error:
        raise ValueError(f"it is not one YAML document ({getattr(error, 'problem', '')})") from None
    if node is not None and not isinstance(node, yaml.SequenceNode):
        raise ValueError("it is not a list")
    return node


def _plain(node: yaml.Node) -> Any:
    try:
        return yaml.BaseLoader("").construct_document(node)
    except yaml.YAMLError:
        return None


def _our_item(text: str) -> yaml.Node | None:
    patches = _patches(text)
    items: list[yaml.Node] = patches.value if patches else []
    for item in items:
        match _plain(item):
            case {"insert": [*rows]} if any(_is_ours(row) for row in rows):
                if len(rows) > 1 or (patches and patches.flow_style):
                    raise ValueError(f"{_ID} is not in a `- insert` item of its own")
                return item
    return None


def _is_ours(row: object) -> bool:
    return isinstance(row, dict) and row.get("id") == _ID


def _our_span(text: str) -> tuple[int, int] | None:
    if (item := _our_item(text)) is None:
        return None
    last = item  # a block's own end lies past the comments that follow it
    while isinstance(last, yaml.CollectionNode) and not last.flow_style:
        last = last.value[-1][1] if isinstance(last, yaml.MappingNode) else last.value[-1]
    return item.start_mark.index, last.end_mark.index
