"""Our entries in an agent's config files.

Each kind turns a file's text into its new text, and tells what command the file now holds.
"""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from importlib.resources import files
from pathlib import Path

from mnemon_server.agents.dsh import DshPlugin
from mnemon_server.agents.jsonc import Jsonc, Key
from mnemon_server.agents.toml_table import TomlTable
from mnemon_server.host.shell import command_line, through_shell

NAME = "mnemon-server"

_OUR_HOOK = re.compile(r"""(-m mnemon_server|mnemon-server(\.exe)?['"]?) hook """)


@dataclass(frozen=True)
class JsonServer:
    """An MCP server in a JSON config. Keys that the user added, such as `env`, stay."""

    path: Path
    section: str
    command: list[str]
    type: str | None = "stdio"
    """A `local` server has its arguments in `command`."""

    def added(self, text: str) -> str:
        document = Jsonc(text)
        _refuse_if_remote(document.get(self.section, NAME))
        fields: dict[str, object] = {"type": self.type} if self.type else {}
        if self.type == "local":
            fields["command"] = self.command
        else:
            fields |= {"command": self.command[0], "args": self.command[1:]}
        for key, value in fields.items():
            document.set(self.section, NAME, key, to=value)
        return document.text

    def removed(self, text: str) -> str:
        document = Jsonc(text)
        while document.get(self.section, NAME) is not None:  # a key may be there twice
            document.remove(self.section, NAME)
            text = document.text
        return text

    def command_in(self, text: str, *options: str) -> list[str] | None:
        return _command_of(Jsonc(text).get(self.section, NAME), *options)

    def is_switched_off(self, text: str) -> bool:
        return _is_switched_off(Jsonc(text).get(self.section, NAME))


@dataclass(frozen=True)
class TomlServer:
    path: Path
    section: str
    command: list[str]
    variables: list[str]
    """Variables to pass on from the agent's environment, which its servers do not inherit."""

    def added(self, text: str) -> str:
        table = TomlTable(text, self.section, NAME)
        _refuse_if_remote(table.values)
        given = table.values.get("env_vars", [])
        if not isinstance(given, list):
            raise ValueError("env_vars should be a list")
        variables = [*given, *(name for name in self.variables if name not in given)]
        return table.with_values(
            {"command": self.command[0], "args": self.command[1:], "env_vars": variables}
        )

    def removed(self, text: str) -> str:
        return TomlTable(text, self.section, NAME).without() if NAME in text else text

    def command_in(self, text: str, *options: str) -> list[str] | None:
        return _command_of(TomlTable(text, self.section, NAME).values, *options)

    def is_switched_off(self, text: str) -> bool:
        return _is_switched_off(TomlTable(text, self.section, NAME).values)


@dataclass(frozen=True)
class Hooks:
    """Our hooks in a JSON config. An existing one keeps its place and keys such as `timeout`."""

    path: Path
    events: Mapping[str, str | None]
    """The events to register, each with its matcher."""
    command: list[str]
    grouped: bool
    """Whether handlers are inside `{"hooks": [...]}` groups, not directly in the event's list."""
    keys: Mapping[str, object] = field(default_factory=dict)
    """A new handler's other keys."""
    preamble: Mapping[str, object] = field(default_factory=dict)
    """Keys that the file needs."""
    shell: bool = True

    def added(self, text: str) -> str:
        document = Jsonc(text)
        for key, value in self.preamble.items():
            if document.get(key) is None:
                document.set(key, to=value)
        command_keys: dict[str, object] = {"command": command_line(self.command)}
        if not self.shell:
            command_keys = {"command": self.command[0], "args": self.command[1:]}
        for event, matcher in self.events.items():
            if ours := next(_our_hooks(document, ("hooks", event)), None):
                if self.shell:
                    document.remove(*ours, "args")
                for key, value in command_keys.items():
                    document.set(*ours, key, to=value)
            else:
                handler = {"type": "command", **command_keys, **self.keys}
                item: dict[str, object] = {"matcher": matcher} if matcher else {}
                item |= {"hooks": [handler]} if self.grouped else handler
                others = document.get("hooks", event)
                end = len(others) if isinstance(others, list) else 0
                document.set("hooks", event, end, to=item)
        return document.text

    def removed(self, text: str) -> str:
        document = Jsonc(text)
        for event in self.events:
            while ours := next(_our_hooks(document, ("hooks", event)), None):
                # A group or an event that held nothing else goes with it.
                while len(ours) > 2 and len(document.get(*ours[:-1])) == 1:
                    ours = ours[:-2] if len(ours) > 3 else ours[:-1]
                document.remove(*ours)
                text = document.text
        return text

    def command_in(self, text: str, *options: str) -> list[str] | None:
        """The command of the first event's hook, as the host would run it."""
        document = Jsonc(text)
        if ours := next(_our_hooks(document, ("hooks", next(iter(self.events)))), None):
            handler = document.get(*ours)
            if "args" in handler:
                return _command_of(handler, *options)
            return through_shell(" ".join([handler["command"], *options]))
        return None

    def missing_from(self, text: str) -> list[str]:
        document = Jsonc(text)
        return [name for name in self.events if not any(_our_hooks(document, ("hooks", name)))]

    def is_switched_off(self, text: str) -> bool:
        document = Jsonc(text)
        is_off_in_gemini = _is_switched_off(document.get("hooksConfig"))
        return is_off_in_gemini or document.get("disableAllHooks") is True


@dataclass(frozen=True)
class Plugin:
    """A script of this package, with the hook's command filled in. The whole file is ours."""

    path: Path
    script: str
    command: list[str]
    tools: list[str]

    def added(self, text: str) -> str:
        script = files("mnemon_server.agents").joinpath(self.script).read_text(encoding="utf-8")
        for name, value in (("FILE_TOOLS", self.tools), ("HOOK", self.command)):
            script = script.replace(f"const {name} = [];", f"const {name} = {json.dumps(value)};")
        return script

    def removed(self, text: str) -> str:
        return ""

    def command_in(self, text: str, *options: str) -> list[str] | None:
        found = re.search(r"^const HOOK = (.+);", text, re.MULTILINE)
        return [*json.loads(found[1]), *options] if found else None

    def missing_from(self, text: str) -> list[str]:
        return []

    def is_switched_off(self, text: str) -> bool:
        return False


Entry = JsonServer | TomlServer | Hooks | Plugin | DshPlugin


def _refuse_if_remote(entry: object) -> None:
    """Refuse an entry with a URL. Given a command too, the host would ignore it or the file."""
    if isinstance(entry, dict) and not entry.keys().isdisjoint(("url", "httpUrl", "serverUrl")):
        raise ValueError(f"it has a remote server named {NAME} already")


def _is_switched_off(entry: object) -> bool:
    if not isinstance(entry, dict):
        return False
    return entry.get("enabled") is False or entry.get("disabled") is True


def _command_of(entry: object, *options: str) -> list[str] | None:
    if not isinstance(entry, dict) or not (command := entry.get("command")):
        return None
    words = [command, entry.get("args") or [], list(options)]
    return [str(word) for each in words for word in (each if isinstance(each, list) else [each])]


def _our_hooks(document: Jsonc, path: tuple[Key, ...]) -> Iterator[tuple[Key, ...]]:
    items = document.get(*path)
    for index, item in enumerate(items if isinstance(items, list) else ()):
        if _OUR_HOOK.search(" ".join(_command_of(item) or ())):
            yield (*path, index)
        yield from _our_hooks(document, (*path, index, "hooks"))
