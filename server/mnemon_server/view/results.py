"""Fits a tool's answer to the budget, and formats it for the model and the client."""

from dataclasses import replace
from typing import Literal

from mnemon_protocol.views import Budget, Called, Completion, Evidence, Item, Receipt
from mnemon_server.contracts.source import Done, Found
from mnemon_server.storage.clock import timestamp
from mnemon_server.storage.dsh_text import compact_json
from mnemon_server.view.cost import characters_in, cut
from mnemon_server.view.quoting import block_of, defused_line, line_of, paragraphs
from mnemon_server.view.wake import NOTICE

_STATUS: dict[Completion, Literal["succeeded", "partial", "failed"]] = {
    "committed": "succeeded",
    "accepted": "succeeded",
    "candidate": "succeeded",
    "partial": "partial",
    "unknown": "partial",
    "failed": "failed",
}


def bounded(found: Found, budget: Budget) -> Found:
    """Keep the items that fit the budget whole. The best one is shortened rather than dropped."""
    items: list[Item] = []
    room = budget.max_evidence_characters
    for item in found.items[: budget.max_evidence_results]:
        if not items:
            item = item.model_copy(update={"text": cut(item.text, room)})
        if (size := characters_in(item.text)) <= room:
            items.append(item)
            room -= size
    return found if items == list(found.items) else replace(found, items=items, truncated=True)


def evidence_of(found: Found, source: str, view_id: str, *, verbatim: bool) -> Called:
    evidence = Evidence(
        view_id=view_id,
        source=source,
        items=list(found.items),
        truncated=found.truncated,
        replayed=found.replayed or None,
        not_run=found.not_run or None,
        problems=list(found.problems) or None,
    )
    return Called(text=_text_of(found, source, verbatim) or "Nothing found.", evidence=evidence)


def receipt_of(done: Done, source: str, view_id: str) -> Called:
    receipt = Receipt(
        view_id=view_id,
        source=source,
        status=_STATUS[done.completion],
        completion=done.completion,
        committed_at=timestamp() if done.completion == "committed" else None,
        operation_id=done.operation_id,
        details=dict(done.details),
    )
    outcome = defused_line(compact_json({**done.details, "completion": done.completion}))
    return Called(text=paragraphs(outcome, _text_of(done.found, source, False)), receipt=receipt)


def _text_of(found: Found, source: str, verbatim: bool) -> str:
    lines = [line_of(item, verbatim=verbatim and len(found.items) == 1) for item in found.items]
    remarks = [
        "Some results were left out or cut." if found.truncated else "",
        "Part of this memory could not be read." if found.problems else "",
        defused_line(found.note),
    ]
    quoted = f"{NOTICE}\n{block_of(source, lines)}" if lines else ""
    return paragraphs(quoted, " ".join(filter(None, remarks)))
