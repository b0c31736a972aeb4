"""JSON and JSON Lines: plain records, and what other memory tools export."""

import json
import re
from collections.abc import Iterator
from typing import Any

from mnemon_protocol.errors import InvalidParams, Unsupported
from mnemon_server.packs.importers.knowledge_graph import graph_rows
from mnemon_server.packs.importers.observations import observation, summary
from mnemon_server.packs.importers.rows import ImportLog, ImportRow
from mnemon_server.packs.importers.text_files import with_plain_line_ends

_LISTS = ("results", "memories", "items", "data")
_OPENERS = ("{", "[")
_Item = tuple[str, Any]


def read(text: str, report: ImportLog) -> Iterator[ImportRow]:
    for where, item in _items(text, report):
        if isinstance(item, str):
            yield ImportRow(where, {"content": item})
        elif not isinstance(item, dict):
            report.skip(where, "invalidParams", "It is neither an object nor a text.")
        elif "entityType" in item or "relationType" in item:
            with report.skipping(where):
                yield from graph_rows(where, item)
        else:
            yield ImportRow(where, item)


def parsed(text: str) -> Any:
    try:
        return json.loads(text, strict=False, parse_constant=_no_number)
    except json.JSONDecodeError as fault:
        line = f"line {fault.lineno}, " if "\n" in text else ""
        raise InvalidParams(f"It is not JSON at {line}column {fault.colno}: {fault.msg}.") from None
    except (ValueError, RecursionError):
        raise InvalidParams("Its JSON is nested too deeply, or has too long a number.") from None


def _no_number(_: str) -> None:
    """Read NaN as no value, since pandas writes it for an empty cell."""


def _items(text: str, report: ImportLog) -> Iterator[_Item]:
    try:
        whole = parsed(text)
    except InvalidParams:
        text = with_plain_line_ends(text)
        _, first = next(_lines(text), (0, ""))
        # A value that spans lines must parse whole, since its inner lines are not records.
        if first.endswith(_OPENERS) or any(line in _OPENERS for _, line in _lines(text)):
            raise
        for number, line in _lines(text):
            with report.skipping(f"line {number}"):
                yield f"line {number}", parsed(line)
    else:
        yield from _unwrapped(whole)


def _lines(text: str) -> Iterator[tuple[int, str]]:
    """Yield the non-blank lines lazily, since a list would be a second copy of the file."""
    for number, found in enumerate(re.finditer("^.*", text, re.MULTILINE), 1):
        if line := found[0].strip():
            yield number, line


def _unwrapped(whole: Any) -> Iterator[_Item]:
    match whole:
        case list():
            yield from _numbered("item", whole)
        case {"content": str()}:
            yield "line 1", whole
        case {"insights": list()}:
            yield from _draft(whole)
        case {"entities": list(entities), "relations": list(relations)}:
            yield from _numbered("entity", entities)
            yield from _numbered("relation", relations)
        case {"observations": list(observations)} if "entityType" not in whole:
            yield from _numbered("observation", list(map(observation, observations)))
            if isinstance(summaries := whole.get("summaries"), list):
                yield from _numbered("summary", list(map(summary, summaries)))
        case dict() if key := next((k for k in _LISTS if isinstance(whole.get(k), list)), None):
            yield from _numbered("item", whole[key])
        case _:
            yield "line 1", whole


def _numbered(noun: str, items: list[Any]) -> Iterator[_Item]:
    return ((f"{noun} {number}", item) for number, item in enumerate(items, 1))


def _draft(draft: dict[str, Any]) -> Iterator[_Item]:
    if str(draft.get("schema_version", "1")) != "1":
        raise Unsupported("Only schema_version 1 of mnemon's import draft can be read.")
    for index, (where, insight) in enumerate(_numbered("insight", draft["insights"])):
        defaults = {"source": draft.get("source")}
        yield where, defaults | insight | {"id": index} if isinstance(insight, dict) else insight
    edges = draft.get("edges") or []
    for where, edge in _numbered("edge", edges if isinstance(edges, list) else [edges]):
        given = edge if isinstance(edge, dict) else {}
        link = {
            "record": "link",
            "sourceId": given.get("source_index"),
            "targetId": given.get("target_index"),
            "type": given.get("edge_type"),
            "weight": given.get("weight") or None,  # the Go program reads 0 as not given
            "reason": given.get("reason"),
        }
        yield where, link
