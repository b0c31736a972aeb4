"""Evidence that a Source chooses by itself. It gets the room that `prefetch` leaves."""

from collections.abc import Callable, Container, Mapping, Sequence
from functools import partial
from typing import Any

from mnemon_protocol.base import Problem
from mnemon_protocol.turns import Trigger
from mnemon_protocol.views import Item
from mnemon_server.contracts.operations import Control
from mnemon_server.contracts.source import Access, Cue, Source
from mnemon_server.view.cost import cut_in_the_middle
from mnemon_server.view.quoting import block_of, line_of, paragraphs
from mnemon_server.view.session import fingerprint
from mnemon_server.view.turn import Turn
from mnemon_server.view.wake import EVIDENCE_HEADING, WakeLayout

_MOST_CHARACTERS = 5_200
"""Labels included."""
_FEWEST_CHARACTERS, _FULL_ROOM_FROM = 1_000, 0.12
"""Below a best score of `_FULL_ROOM_FROM`, the room shrinks towards `_FEWEST_CHARACTERS`."""
_NEAR_THE_BEST = 0.1
_SHORTEST_CUT = 400
_MOST_FILES = 20


def supplements(
    turn: Turn,
    cue: Cue,
    prefetched: Mapping[str, Sequence[Item]],
    sent: Container[int],
    wake: str,
    control: Control,
) -> tuple[dict[str, list[Item]], list[Problem]]:
    """By Source, `prefetched` followed by further items that fit and are new to the session."""
    view, composer = turn.view, turn.context.composer

    def is_sent(source: str, item: Item) -> bool:
        return fingerprint(source, item) in sent

    questions: dict[str, Callable[[], list[Item]]] = {
        part.source: partial(
            _ask, asked, turn.access(part.source, control), cue, partial(is_sent, part.source)
        )
        for part in view.parts
        if part.share.prefetch and any(not offered.writes for offered in part.tools)
        if _handles(asked := composer.assembly.sources[part.source], cue)
    }
    found, problems = composer.supplementing.ask(questions, control, is_last=True)
    admitted = {source: list(items) for source, items in prefetched.items()}
    if not any(found.values()):
        return admitted, problems
    rest = view.room_after(wake)
    blocks = [block_of(source, map(line_of, items)) for source, items in admitted.items()]
    if not rest.take(paragraphs(EVIDENCE_HEADING, *blocks)):
        return admitted, problems
    known = view.shown_texts()
    known |= {item.text for items in admitted.values() for item in items}
    ranked = _best_first(found)
    left = min(_room_for(ranked[0][1]), view.budget.max_evidence_characters)
    for source, whole in ranked:
        if whole.text in known or is_sent(source, whole):
            continue
        known.add(whole.text)
        if item := _fitted(whole, None if source in admitted else source, rest, left):
            admitted.setdefault(source, []).append(item)
            left -= len(line_of(item))
    return admitted, problems


def _best_first(found: Mapping[str, Sequence[Item]]) -> list[tuple[str, Item]]:
    """Sort by score, dropping items far behind the best. One with no score counts as certain."""
    items = [(source, item) for source, of_source in found.items() for item in of_source]
    least = _NEAR_THE_BEST * max(item.score or 0 for _, item in items)
    items = [each for each in items if each[1].score is None or each[1].score >= least]
    return sorted(items, key=lambda each: -(1 if each[1].score is None else each[1].score))


def _room_for(best: Item) -> int:
    share = 1 if best.score is None else min(best.score / _FULL_ROOM_FROM, 1)
    return _FEWEST_CHARACTERS + int((_MOST_CHARACTERS - _FEWEST_CHARACTERS) * share)


def _handles(source: Source[Any], cue: Cue) -> bool:
    kind = type(source)
    is_asked = bool(cue.prompt or cue.wants_handoff) and kind.evidence is not Source.evidence
    return is_asked or (bool(cue.files) and kind.citing is not Source.citing)


def _ask(
    source: Source[Any], access: Access[Any], cue: Cue, is_sent: Callable[[Item], bool]
) -> list[Item]:
    citing = [item for path in cue.files[:_MOST_FILES] for item in source.citing(access, path)]
    items = [_with_trigger("file", item) for item in citing]
    trigger: Trigger = "prompt" if cue.prompt else "handoff"
    items += (_with_trigger(trigger, item) for item in source.evidence(access, cue))
    # Those already sent still set the bar for the rest, but must not take their places.
    return sorted(items, key=is_sent)[: access.budget.max_evidence_results]


def _with_trigger(trigger: Trigger, item: Item) -> Item:
    """Note the trigger in the item's provenance, for the turn's record."""
    item = Item.model_validate(item)
    return item.model_copy(update={"provenance": item.provenance | {"trigger": trigger}})


def _fitted(item: Item, opens_block: str | None, rest: WakeLayout, most: int) -> Item | None:
    """Take room for `item` from `rest`, shortening it if need be. None if it cannot fit."""
    size = min(len(item.text), most, int(rest.room.characters))
    while size >= min(len(item.text), _SHORTEST_CUT) and size > 0:
        cut = item.model_copy(update={"text": cut_in_the_middle(item.text, size)})
        if rest.take(block_of(opens_block, [line_of(cut)]) if opens_block else line_of(cut)):
            return cut
        size = size * 9 // 10
    return None
