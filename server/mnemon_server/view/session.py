"""What a session has been sent, so that it is not sent again. It keeps no text."""

import json
from collections.abc import Iterable, Mapping, Sequence
from hashlib import blake2b
from typing import Literal, NamedTuple, Self
from weakref import WeakKeyDictionary

from mnemon_protocol.views import Item, Wake
from mnemon_server.contracts.source import DICTATED
from mnemon_server.view.cost import cost_of, tokens_in
from mnemon_server.view.quoting import block_of, defused_line, line_of, paragraphs
from mnemon_server.view.view import View
from mnemon_server.view.wake import EVIDENCE_HEADING

_EVIDENCE_REMEMBERED, _RULES_REMEMBERED = 1_000, 64

_Mode = Literal["current", "changes", "full"]


def fingerprint(source: str, item: Item) -> int:
    """A hash of an item that survives shortening its text, but changes when it goes stale."""
    identity = [item.identity] if item.identity else [item.text[:100], *item.labels]
    return _hash("\0".join([source, item.id, *identity]))


def _hash(text: str) -> int:
    """A hash that is the same in every process, unlike `hash`."""
    return int.from_bytes(blake2b(text.encode(), digest_size=8).digest())


class _Outline(NamedTuple):
    """Enough of a Wake to tell how a later one differs."""

    whole: int
    guidance: int
    notes: int
    lines: dict[str, dict[str, int]]

    @classmethod
    def of(cls, view: View) -> Self:
        layout = view.layout
        lines = {
            source: {id: _hash(line) for id, line in of_source.items()}
            for source, of_source in layout.lines.items()
        }
        return cls(_hash(view.text), _hash(layout.guidance), _hash("".join(layout.notes)), lines)


_outlines: WeakKeyDictionary[View, _Outline] = WeakKeyDictionary()


def _outline_of(view: View) -> _Outline:
    return _outlines.get(view) or _outlines.setdefault(view, _Outline.of(view))


class SentLog:
    def __init__(self) -> None:
        self.evidence: dict[int, None] = {}
        """Fingerprints, oldest first."""
        self.rules_received = 0
        """The value of `TurnRecords.rules_received` when it last had the dictated rules."""
        self.rules: dict[str, int] = {}
        """By id, the fingerprint of what it was last told about each dictated rule."""
        self._last: _Outline | None = None

    @classmethod
    def load(cls, saved: str) -> Self:
        session, (evidence, last, *rest) = cls(), json.loads(saved)
        session.evidence, session._last = dict.fromkeys(evidence), _Outline(*last)
        session.rules_received, session.rules = rest if len(rest) == 2 else (0, {})
        return session

    @property
    def is_new(self) -> bool:
        """Whether it has been sent no Wake, or only an empty one."""
        return self._last is None or self._last.whole == _hash("")

    def dump(self) -> str:
        return json.dumps([list(self.evidence), self._last, self.rules_received, self.rules])

    def note(self, source: str, items: Iterable[Item]) -> None:
        for item in items:
            sent = fingerprint(source, item)
            if item.id in self.rules or DICTATED in item.provenance:
                # What it was told before is news again if the rule is withdrawn and restored.
                self.evidence.pop(self.rules.pop(item.id, sent), None)
                self.rules[item.id] = sent
            self.evidence[sent] = None
        for id in list(self.rules)[:-_RULES_REMEMBERED]:
            self.rules.pop(id, None)
        for oldest in list(self.evidence)[:-_EVIDENCE_REMEMBERED]:
            self.evidence.pop(oldest, None)

    def text_of(self, view: View, mode: _Mode) -> str:
        """The next Wake, without evidence."""
        last, now = self._last, _outline_of(view)
        if mode != "changes" or last is None or last.guidance != now.guidance:
            return view.text
        if last.whole == now.whole:
            return ""
        changes = _changes(last, now, view)
        # The whole Wake is known to fit the budget, so whatever is no larger fits too.
        return changes if cost_of(changes).fits(cost_of(view.text)) else view.text

    def wake(self, view: View, evidence: Mapping[str, Sequence[Item]], mode: _Mode) -> Wake:
        text, last = self.text_of(view, mode), self._last
        self._last = _outline_of(view)
        same = last is not None and last.whole == self._last.whole
        blocks = [block_of(source, map(line_of, items)) for source, items in evidence.items()]
        added = paragraphs(EVIDENCE_HEADING, *blocks) if blocks else ""
        for source, items in evidence.items():
            self.note(source, items)
        tokens = view.tokens if text is view.text else tokens_in(text)
        return Wake(
            text=paragraphs(text, added),
            guidance=view.layout.guidance,
            changed=bool(added) or not same,
            tokens=tokens + (tokens_in(f"\n\n{added}") if added else 0),
            omitted=sum(source.omitted for source in view.info.sources),
        )


def _changes(before: _Outline, after: _Outline, view: View) -> str:
    texts = ["Memory has changed."]
    for source in {**before.lines, **after.lines}:
        old, new = before.lines.get(source, {}), after.lines.get(source, {})
        if gone := [id for id in old if id not in new]:
            texts.append(f"No longer shown from {source}: {defused_line(', '.join(gone))}.")
        if added := [id for id in new if new[id] != old.get(id)]:
            texts.append(block_of(source, (view.layout.lines[source][id] for id in added)))
    return paragraphs(*texts, "\n".join(view.layout.notes) if before.notes != after.notes else "")
