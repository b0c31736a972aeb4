"""Edits to JSON with comments and trailing commas, which leave every other byte in place."""

import json
import re
from typing import Any, NamedTuple

Key = str | int

# What is never closed is passed over in one step, and left for the JSON parser to refuse.
_STRING = r'"[^"\\]*+(?:\\.[^"\\]*+)*+"?'
_COMMENT = re.compile(rf"({_STRING}|/\*(?!.*?\*/).*)|//[^\r\n]*|/\*.*?\*/", re.DOTALL)
_TRAILING_COMMA = re.compile(rf"({_STRING})|,(?=\s*[]}}])")
_SEPARATORS = re.compile(r"[\s,:]*")
_INDENT = re.compile(r"[ \t]*")
_FIRST_INDENT = re.compile(r'^[ \t]+(?=")', re.MULTILINE)

_decode_at = json.JSONDecoder().raw_decode


class _Member(NamedTuple):
    """A property or an item, by its offsets."""

    start: int
    value: int
    end: int


class Jsonc:
    """Raises `ValueError` for text that is not JSON, or whose shape has no room for an edit."""

    def __init__(self, text: str) -> None:
        self._newline = "\r\n" if "\r\n" in text else "\n"
        if not _blanked(_COMMENT, text).strip():
            text += f"{self._newline if text.strip() else ''}{{}}{self._newline}"
        self._load(text)
        indent = _FIRST_INDENT.search(self._plain)
        self._step = indent[0] if indent else "  "

    def get(self, *path: Key) -> Any:
        """The value at that path, or None if it is not there."""
        value = self._value
        for key in path:
            try:
                value = value[key]
            except (LookupError, TypeError):
                return None
        return value

    def set(self, *path: Key, to: object) -> None:
        """Set a value, creating missing objects. The index past a list's end appends."""
        *parents, key = path
        if self.get(*path) == to:
            return
        parent = self.get(*parents)
        if parent is None and parents:
            self.set(*parents, to={key: to} if isinstance(key, str) else [to])
        elif not isinstance(parent, dict if isinstance(key, str) else list):
            shape = "an object" if isinstance(key, str) else "a list"
            raise ValueError(f"{'.'.join(map(str, parents)) or 'the whole'} should be {shape}")
        elif member := self._members(self._find(parents)).get(key):
            self._splice(member.value, member.end, self._laid_out(to, self._indent(member.start)))
        else:
            self._add(self._find(parents), key, to)

    def remove(self, *path: Key) -> None:
        """Remove a member with its comma and its line, but no comment outside it."""
        if self.get(*path) is None:
            return
        container = self._find(list(path[:-1]))
        members = self._members(container)
        member, text = members[path[-1]], self.text
        comma = self._comma_after(member)
        if comma is None and len(members) > 1:
            comma = self._comma_after(max(m for m in members.values() if m.end <= member.start))
        if comma is not None:
            text = text[:comma] + text[comma + 1 :]
        shift = 1 if comma is not None and comma < member.start else 0
        before, after = text[: member.start - shift], text[member.end - shift :]
        if after.lstrip(" \t").startswith(self._newline):
            before = before.rstrip(" \t").removesuffix(self._newline)
        if len(members) == 1 and len(before.rstrip()) == container.value + 1:
            before, after = before.rstrip(), re.sub(r"^\s+(?=[]}])", "", after)
        self._load(before + after)

    def _load(self, text: str) -> None:
        self.text = text
        self._uncommented = _blanked(_COMMENT, text)
        self._plain = _blanked(_TRAILING_COMMA, self._uncommented)
        self._value = json.loads(self._plain)

    def _splice(self, start: int, end: int, text: str) -> None:
        self._load(self.text[:start] + text + self.text[end:])

    def _find(self, path: list[Key]) -> _Member:
        start = self._skip(0)
        member = _Member(start, start, len(self._plain.rstrip()))
        for key in path:
            member = self._members(member)[key]
        return member

    def _members(self, container: _Member) -> dict[Key, _Member]:
        members: dict[Key, _Member] = {}
        start = self._skip(container.value + 1)
        while start < container.end - 1:
            key, value = len(members), start
            if self._plain[container.value] == "{":
                key, after_key = _decode_at(self._plain, start)
                value = self._skip(after_key)
            members[key] = _Member(start, value, _decode_at(self._plain, value)[1])
            start = self._skip(members[key].end)
        return members

    def _add(self, container: _Member, key: Key, value: object) -> None:
        last = max(self._members(container).values(), default=None)
        outer = self._indent(container.value)
        multiline = last and "\n" in self.text[container.value : last.start]
        indent = self._indent(last.start) if last and multiline else outer + self._step
        name = f"{json.dumps(key)}: " if isinstance(key, str) else ""
        added = f"{self._newline}{indent}{name}{self._laid_out(value, indent)}"
        # After any comments, which belong to the member before.
        end = len(self.text[: container.end - 1].rstrip())
        closing = "" if last or "\n" in self.text[end : container.end] else self._newline + outer
        if last is None:
            self._splice(end, end, added + closing)
        elif self._comma_after(last) is None:
            self._splice(last.end, end, f",{self.text[last.end : end]}{added}")
        else:
            self._splice(end, end, f"{added},")

    def _comma_after(self, member: _Member) -> int | None:
        rest = self._uncommented[member.end :].lstrip()
        return len(self.text) - len(rest) if rest.startswith(",") else None

    def _laid_out(self, value: object, indent: str) -> str:
        text = json.dumps(value, ensure_ascii=False, indent=self._step)
        return text.replace("\n", self._newline + indent)

    def _indent(self, offset: int) -> str:
        line = self.text.rfind("\n", 0, offset) + 1
        return self.text[line : _end_of(_INDENT, self.text, line)]

    def _skip(self, offset: int) -> int:
        return _end_of(_SEPARATORS, self._plain, offset)


def _end_of(pattern: re.Pattern[str], text: str, offset: int) -> int:
    found = pattern.match(text, offset)
    return found.end() if found else offset


def _blanked(pattern: re.Pattern[str], text: str) -> str:
    """Replace matches outside strings with spaces, so that offsets and line numbers hold."""
    return pattern.sub(lambda found: found[1] or re.sub(".", " ", found[0]), text)
