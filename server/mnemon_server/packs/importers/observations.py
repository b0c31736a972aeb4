"""The exports of engram and claude-mem, whose memories are in a list `observations`."""

import json
from contextlib import suppress
from typing import Any

_TEXTS = ("subtitle", "content", "narrative", "text")
_SUMMARY = ("request", "investigated", "learned", "completed", "next_steps", "notes")


def observation(item: Any) -> Any:
    """An observation as a plain record, without the tool's own ids, counters and hashes."""
    if not isinstance(item, dict):
        return item
    parts = [item.get(key) for key in _TEXTS] + _listed(item.get("facts"))
    text = "\n".join(
        dict.fromkeys(part for part in parts if isinstance(part, str) and part.strip())
    )
    return _record(item) | {
        "title": item.get("title") if text else None,
        "content": text or item.get("title"),
        "type": item.get("type"),
        "importance": item.get("importance"),
        "tags": _listed(item.get("concepts")) + _listed(item.get("tags")),
        "state": "deleted" if item.get("deleted_at") else None,
    }


def summary(item: Any) -> Any:
    """What claude-mem wrote at the end of a session."""
    if not isinstance(item, dict):
        return item
    parts = (
        f"{key.replace('_', ' ').capitalize()}: {item[key]}" for key in _SUMMARY if item.get(key)
    )
    return _record(item) | {"content": "\n".join(parts), "tags": ["summary"]}


def _record(item: dict[str, Any]) -> dict[str, Any]:
    return {
        "createdAt": item.get("created_at") or item.get("created_at_epoch"),
        "metadata": {key: item[key] for key in ("project", "topic_key") if item.get(key)},
    }


def _listed(value: object) -> list[Any]:
    """A value as a list. claude-mem keeps lists as JSON in a text column."""
    if isinstance(value, str):
        with suppress(ValueError, RecursionError):
            value = json.loads(value)
    return value if isinstance(value, list) else [value] if value else []
