"""The entities and links that a new memory gets by itself.

Each link is stored once: readers, the Go program included, follow links both ways. Semantic links
come later, from the index, when the memory has its vector.
"""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import islice

from mnemon_server.contracts.ledger import Reading
from mnemon_server.contracts.provider import Edge, Record
from mnemon_server.search.text import terms
from mnemon_server.sources.spaces.records.entities import MOST_ENTITIES, names_in

_RECENT = 5
_LINKS_PER_ENTITY = 2
_MOST_ENTITY_LINKS = 6
_LEAST_CAUSAL_OVERLAP = 0.15
_CAUSAL_CUE = re.compile(
    "because|therefore|due to|caused by|as a result|decided to|so that|in order to|leads to"
    "|results in|因为|所以|由于|导致|因此|决定|为了|以便"
)
_BACKBONE = {"direction": "precedes", "sub_type": "backbone"}


class _Text:
    def __init__(self, memory_id: str, content: str) -> None:
        self.id, self._content = memory_id, content
        self.gives_reason = _CAUSAL_CUE.search(content.lower()) is not None

    @cached_property
    def terms(self) -> set[str]:
        return set(terms(self._content))


class Linker:
    """Links the records that are about to be added in one transaction."""

    def __init__(self, reader: Reading) -> None:
        self._reader = reader
        self._mentions: dict[str, list[str]] = {}

    def connect(self, records: Sequence[Record]) -> list[Edge]:
        """Completes each record's entities, and gives the links to earlier memories."""
        if not records:
            return []
        in_order = sorted(records, key=lambda record: record.created_at)
        earlier = self._reader.preceding(in_order[0].created_at, _RECENT)
        recent = [_Text(*each) for each in earlier.items()]
        edges: list[Edge] = []
        for record in in_order:
            self._complete_entities(record)
            edges += self._by_entity(record)
            if recent:
                edges.append(Edge(recent[0].id, record.id, "temporal", 1.0, _BACKBONE))
            text = _Text(record.id, record.content)
            edges += _by_cause(text, recent)
            recent = [text, *recent[: _RECENT - 1]]
        return edges

    def _complete_entities(self, record: Record) -> None:
        names, doubtful = names_in(record.content)
        known = [name for name in doubtful if self._mentioning(name)]
        record.entities = list(dict.fromkeys(record.entities + known + names))[:MOST_ENTITIES]

    def _by_entity(self, record: Record) -> Iterator[Edge]:
        shared: dict[str, str] = {}
        for entity in record.entities:
            latest = self._mentioning(entity)
            for memory_id in latest:
                shared.setdefault(memory_id, entity)
            self._mentions[entity] = [record.id, *latest[: _LINKS_PER_ENTITY - 1]]
        for memory_id, entity in islice(shared.items(), _MOST_ENTITY_LINKS):
            yield Edge(record.id, memory_id, "entity", 1.0, {"entity": entity})

    def _mentioning(self, entity: str) -> list[str]:
        if entity not in self._mentions:
            self._mentions[entity] = self._reader.mentioning(entity, _LINKS_PER_ENTITY)
        return self._mentions[entity]


def _by_cause(text: _Text, recent: Sequence[_Text]) -> Iterator[Edge]:
    """Causal links to recent texts.

    Each points at the one that gives a reason, as in the Go program.
    """
    others = [other for other in recent if text.gives_reason or other.gives_reason]
    own = text.terms if others else set()
    for other in others if own else ():
        theirs = other.terms
        if (overlap := len(own & theirs) / max(len(own), len(theirs))) >= _LEAST_CAUSAL_OVERLAP:
            ends = (other.id, text.id) if text.gives_reason else (text.id, other.id)
            details = {"overlap": f"{overlap:.4f}", "sub_type": "causes"}
            yield Edge(*ends, "causal", overlap, details)
