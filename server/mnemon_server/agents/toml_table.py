"""Edits to one table of a TOML file, which leave every other line in place.

tomlkit would take the comments above the next table for part of this one, and can put a new table
in front of keys that then fall under it.
"""

import json
import re
import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

_ENCLOSING = (("[", "]"), ("{", "}"), ('"""', '"""'), ("'''", "'''"))


@dataclass
class _Statement:
    """A header, a key with its value, or a line that holds neither."""

    text: str
    table: tuple[str, ...]
    key: str | None


class TomlTable:
    """Raises `ValueError` for text that is not TOML 1.0, and for edits to an inline table."""

    def __init__(self, text: str, section: str, name: str) -> None:
        self._path = section, name
        self._newline = "\r\n" if "\r\n" in text else "\n"
        self._text = text
        self._not_a_table = (
            f"it has {section} or {name} inline or in dotted keys, not under a header"
        )
        servers = tomllib.loads(text).get(section, {})
        if not isinstance(servers, dict):
            raise ValueError(f"{section} should be a table")
        self.values: dict[str, Any] = servers.get(name, {})
        self._statements = list(_statements(text))
        if not isinstance(self.values, dict):
            raise ValueError(f"{section}.{name} should be a table")

    def with_values(self, values: Mapping[str, object]) -> str:
        lines = {
            key: f"{key} = {_formatted(value)}{self._newline}"
            for key, value in values.items()
            if self.values.get(key) != value
        }
        if not lines:
            return self._text
        texts = [
            lines.pop(s.key, s.text) if s.key and s.table == self._path else s.text
            for s in self._statements
        ]
        header = next((n for n, s in enumerate(self._statements) if s.table == self._path), None)
        if header is None:
            gap = self._newline * (1 if self._text.endswith("\n") else 2) if self._text else ""
            texts += [f"{gap}[{'.'.join(self._path)}]{self._newline}", *lines.values()]
        elif lines:
            texts[header] = texts[header].rstrip() + self._newline + "".join(lines.values())
        text = "".join(texts)
        try:
            tomllib.loads(text)
        except tomllib.TOMLDecodeError:  # an inline table admits no header
            raise ValueError(self._not_a_table) from None
        return text

    def without(self) -> str:
        kept: list[str] = []
        for statement in self._statements:
            is_header = statement.text.lstrip().startswith("[")
            if statement.table[:2] != self._path or not (is_header or statement.key):
                kept.append(statement.text)
            elif is_header and kept and not kept[-1].strip():
                kept.pop()
        text = "".join(kept)
        if TomlTable(text, *self._path).values:
            raise ValueError(self._not_a_table)
        return text


def _formatted(value: object) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_formatted, value))}]"
    if isinstance(value, dict):
        return f"{{{', '.join(f'{_formatted(k)} = {_formatted(v)}' for k, v in value.items())}}}"
    return json.dumps(value, ensure_ascii=False)


def _statements(text: str) -> Iterator[_Statement]:
    table: tuple[str, ...] = ()
    pending, closers = "", []
    for line in re.findall(r"[^\n]*\n|[^\n]+", text):
        if not pending:
            closers = [closer for opener, closer in _ENCLOSING if opener in line]
        elif not any(closer in line for closer in closers):
            pending += line
            continue
        pending += line
        try:
            parsed = tomllib.loads(pending)
        except tomllib.TOMLDecodeError:
            continue  # a value of several lines
        is_header = pending.lstrip().startswith("[")
        table = tuple(_keys_down(parsed)) if is_header else table
        yield _Statement(pending, table, None if is_header else next(iter(parsed), None))
        pending = ""


def _keys_down(value: object) -> Iterator[str]:
    while isinstance(value, dict) and value:
        [(key, value)] = value.items()
        yield key
