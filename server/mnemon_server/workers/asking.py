"""Answers a question from recalled memories. The model has no tools, and can cite only those."""

import re
from collections.abc import Sequence

from pydantic import Field

from mnemon_protocol.agent import Citation
from mnemon_protocol.base import Model
from mnemon_protocol.memories import Recalled
from mnemon_protocol.views import Item
from mnemon_server.storage.clock import local_day
from mnemon_server.view.quoting import paragraphs
from mnemon_server.workers.loop import Role, Worker, data

_EVIDENCE = 12
_ANSWER_CHARACTERS = 8_000
_SHORTEST_ID_IN_PROSE = 8
"""Some Providers use short numbers as ids, and a number in a sentence is no citation."""


class _Reply(Model):
    answer: str = Field(min_length=1)
    citations: list[str | Citation]


_ANSWERER = Role(
    "answer",
    "Answer the question briefly, in its language, from the evidence alone. If the evidence is not "
    "enough, say so. As citations, give the ids of the items that the answer rests on, exactly as "
    "they begin their brackets.",
    _Reply,
    max_tokens=2_048,
)


def answer(worker: Worker, query: str, results: Sequence[Recalled]) -> tuple[str, list[Citation]]:
    evidence = {f"{memory.space_id}/{memory.id}": memory for memory in results[:_EVIDENCE]}
    items = [
        Item(id=id, text=m.content, labels=[local_day(m.created_at), *["stale"] * bool(m.stale)])
        for id, m in evidence.items()
    ]

    def from_prose(text: str, is_last_chance: bool) -> _Reply | None:
        cited: list[str | Citation] = [
            id
            for id, memory in evidence.items()
            if _names(text, id)
            or (len(memory.id) >= _SHORTEST_ID_IN_PROSE and _names(text, memory.id))
        ]
        return _Reply(answer=text, citations=cited) if cited or (text and is_last_chance) else None

    briefing = paragraphs(
        "The evidence:",
        data("evidence", items),
        "The question:",
        data("question", [Item(id="question", text=query)]),
    )
    reply = worker.work(_ANSWERER, briefing, from_prose=from_prose)
    named = " ".join(c if isinstance(c, str) else f"{c.space_id}/{c.id}" for c in reply.citations)
    citations = [
        Citation(space_id=memory.space_id, id=memory.id)
        for id, memory in evidence.items()
        if _names(named, id) or _names(named, memory.id)
    ]
    return reply.answer[:_ANSWER_CHARACTERS], citations


def _names(text: str, id: str) -> bool:
    """Whether `text` holds the whole `id`, not as part of a longer id or of another space's."""
    return re.search(rf"(?<![\w/-]){re.escape(id)}(?![\w/-])", text, re.ASCII) is not None
