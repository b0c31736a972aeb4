"""Resolves concurrent changes to one record without losing text."""

from collections.abc import Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from mnemon_protocol.documents import MAX_BODY_BYTES
from mnemon_server.merge.records import Value, digest, is_live
from mnemon_server.sources.documents import conflict_copies
from mnemon_server.sources.runtime.entries import IMPORTANCES
from mnemon_server.sources.spaces.records.transaction import with_tags
from mnemon_server.sync.values import kind_of


class Resolution(NamedTuple):
    value: Value
    copies: Sequence[tuple[str, Value]] = ()
    """New records, by key, that hold the versions which could not be merged."""


def resolve(key: str, values: Sequence[Value], base: Value | None) -> Resolution:
    """The first value is preferred. `base` is the common ancestor of two values, if known."""
    live = [value for value in values if is_live(value)]
    retired = [value for value in values if not is_live(value)]
    match kind_of(key):
        case "memory":
            return Resolution(_retired_memory(retired) if retired else _memory(live))
        case "entry":  # a rewording is another record, so a removal loses no text
            return Resolution(retired[0] if retired else _entry(live))
        case "document" if live:
            return _document(key, live, base)
    return Resolution((live or retired)[0])


def _retired_memory(values: Sequence[Value]) -> Value:
    corrected = [value for value in values if "successor" in value]
    if not corrected:
        return values[0]
    successors = {each for v in corrected for each in (v["successor"], *v.get("rivals", ()))}
    chosen = min(corrected, key=lambda value: "gone" in value)
    return chosen | {"rivals": sorted(successors)[:100]} if len(successors) > 1 else chosen


def _memory(values: Sequence[Value]) -> Value:
    """Takes all tags, the widest branch scope and the latest expiry."""
    value = {k: v for k, v in values[0].items() if k not in ("expiresAt", "branches")}
    if tags := with_tags(value.get("tags", []), [t for v in values for t in v.get("tags", ())]):
        value["tags"] = tags
    if all("expiresAt" in each for each in values):
        value["expiresAt"] = max(each["expiresAt"] for each in values)
    return value | {"branches": branches} if (branches := _branches(values)) else value


def _entry(values: Sequence[Value]) -> Value:
    """One that someone added by hand stays when it leaves the file that the other came from."""
    value = {k: v for k, v in values[0].items() if k != "importedFrom"} | {
        "importance": min((each["importance"] for each in values), key=IMPORTANCES.index),
        "pinned": any(each["pinned"] for each in values),
        "branches": _branches(values),
    }
    if all("importedFrom" in each for each in values):
        value["importedFrom"] = sorted({file for each in values for file in each["importedFrom"]})
    return value


def _branches(values: Sequence[Value]) -> list[str]:
    is_scoped = all(each.get("branches") for each in values)
    named = sorted({branch for each in values for branch in each.get("branches", ())})
    return named if is_scoped and len(named) <= 200 else []


def _document(key: str, values: Sequence[Value], base: Value | None) -> Resolution:
    first, *others = values
    if base and len(others) == 1 and (merged := _merged_document(base, first, others[0])):
        return Resolution(merged)
    differing = {
        digest(_text_fields(each)): each
        for each in others
        if _text_fields(each) != _text_fields(first)
    }
    return Resolution(first, [_copy(key, name, each) for name, each in differing.items()])


def _text_fields(value: Value) -> tuple[str, str, str]:
    return value["title"], value["description"], value["body"]


def _copy(key: str, name: str, value: Value) -> tuple[str, Value]:
    title = conflict_copies.title_of(value["title"])
    fields: Value = {"title": title, "filename": "", "summary": None, "indexedIn": []}
    return f"document/{conflict_copies.id_of(key.removeprefix('document/'), name)}", value | fields


def _merged_document(base: Value, one: Value, other: Value) -> Value | None:
    merged = dict(one)
    for fields in (["title"], ["description"], ["sourcePaths", "files"], ["summary", "indexedIn"]):
        then, first, second = ([each[name] for name in fields] for each in (base, one, other))
        if first == then:
            merged.update(zip(fields, second, strict=True))
        elif second not in (then, first) and fields[0] in ("title", "description"):
            return None
    body = merged_text(base["body"], one["body"], other["body"])
    fits = body and body.strip() and len(body.encode()) <= MAX_BODY_BYTES
    return merged | {"body": body} if fits else None


def merged_text(base: str, one: str, other: str) -> str | None:
    """None if both changed the same line, or added lines at the same place."""
    lines = base.split("\n")
    result: list[str] = []
    done, last = 0, None
    for start, end, new in sorted({*_edits(lines, one), *_edits(lines, other)}):
        if start < done or last == (start, end):
            return None
        result += [*lines[done:start], *new]
        done, last = end, (start, end)
    return "\n".join([*result, *lines[done:]])


def _edits(lines: list[str], text: str) -> list[tuple[int, int, tuple[str, ...]]]:
    changed = text.split("\n")
    return [
        (start, end, tuple(changed[first:last]))
        for action, start, end, first, last in SequenceMatcher(None, lines, changed).get_opcodes()
        if action != "equal"
    ]
