"""How much one turn of the Layered Strategy may read."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace

from mnemon_protocol.views import Item
from mnemon_server.contracts.source import DURABLE_EVIDENCE, NARRATIVE, Found
from mnemon_server.contracts.strategy import Read, ReadPolicy
from mnemon_server.view.cost import characters_in, cut

_RESULTS_PER_CALL = 4
_SHORTEST_CUT = 200
_SPENT = "This turn allows no further one; go on with what you have."


@dataclass(frozen=True)
class _Allowance:
    queries: int
    results: int
    characters: int
    characters_per_call: int
    characters_per_item: int


_ALLOWANCES = {
    (NARRATIVE, "search"): _Allowance(1, 4, 6_000, 6_000, 2_600),
    (DURABLE_EVIDENCE, "recall"): _Allowance(2, 6, 4_800, 3_600, 1_200),
    (DURABLE_EVIDENCE, "related"): _Allowance(1, 4, 4_000, 4_000, 1_200),
}


class RetrievalBudget(ReadPolicy):
    def __init__(self) -> None:
        self._answers: dict[tuple[str, str], dict[object, Found | None]] = {}
        """By Source and capability, then by query. None where a write outdated the answer."""

    def read(self, read: Read, run: Callable[[], Found]) -> Found:
        if (allowance := _ALLOWANCES.get((read.role, read.capability))) is None:
            return run()
        answers = self._answers.setdefault((read.source, read.capability), {})
        query = _query_of(read)
        if earlier := answers.get(query):
            return replace(earlier, replayed=True)
        if query not in answers and len(answers) >= allowance.queries:
            return _instead(read, answers)
        if read.capability == "related" and read.input.get("id") not in read.seen:
            return Found(note="Start from an id that this turn was shown.", not_run=True)
        found = self._admit(run(), read, allowance)
        left = allowance.queries - len(answers.keys() | {query})
        hint = "One more query is allowed, if this is not enough." if left else _SPENT
        note = found.note or ("" if found.items else "Nothing new was found.")
        answers[query] = admitted = replace(found, note=f"{note} {hint}".strip())
        return admitted

    def outdate(self, source: str) -> None:
        for (owner, _), answers in list(self._answers.items()):
            if owner == source:
                answers.update(dict.fromkeys(answers))

    def _admit(self, found: Found, read: Read, allowance: _Allowance) -> Found:
        spent = _items_in(self._answers[read.source, read.capability])
        count = min(_RESULTS_PER_CALL, allowance.results - len(spent))
        room = allowance.characters - sum(characters_in(item.text) for item in spent)
        room = min(room, allowance.characters_per_call)
        earlier = [item for answers in list(self._answers.values()) for item in _items_in(answers)]
        known = {_squeezed(item.text) for item in earlier}
        items: list[Item] = []
        truncated = found.truncated
        for item in found.items:
            text = cut(item.text, allowance.characters_per_item)
            if item.relevance == "low" or _squeezed(text) in known:
                continue
            known.add(_squeezed(text))
            if len(items) >= count or room < min(_SHORTEST_CUT, characters_in(text)):
                truncated = True
                continue
            text = cut(text, room)
            room -= characters_in(text)
            truncated |= text != item.text
            items.append(item.model_copy(update={"text": text}))
        repeats = "It found only what this turn has been given." if found.items and earlier else ""
        note = found.note if items or truncated else repeats or found.note
        return replace(found, items=items, truncated=truncated, note=note)


def _query_of(read: Read) -> object:
    """The key of a query. Case, punctuation, mode and limit do not make it a new one."""
    words = re.findall(r"\w+", str(read.input.get("query", read.input.get("id"))).lower())
    return tuple(words), frozenset(read.input.get("spaceIds") or ())


def _instead(read: Read, answers: dict[object, Found | None]) -> Found:
    """Answer a query over the limit with the latest result, so the model has something to use."""
    latest = next(reversed(answers.values()))
    if read.capability == "search" or latest is None:
        return Found(note=f"It was not run. {_SPENT}", not_run=True)
    spaces = read.input.get("spaceIds")
    items = [i for i in latest.items if not spaces or i.provenance.get("spaceId") in spaces]
    note = f"It was not run; this is the previous result. {_SPENT}"
    return Found(items, note, replayed=True, not_run=True)


def _items_in(answers: dict[object, Found | None]) -> list[Item]:
    return [item for found in list(answers.values()) if found for item in found.items]


def _squeezed(text: str) -> str:
    return " ".join(text.split())
