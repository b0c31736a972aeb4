"""A person's statement that two memories which seem to conflict are both true.

It is kept in a link from one of the two to itself. Like any link, that is undone, synced and backed
up. Unlike a link between the two, it can name a memory of another space.
"""

from collections.abc import Sequence

from mnemon_server.contracts.ledger import Ledger, Reading
from mnemon_server.contracts.provider import Edge
from mnemon_server.sources.spaces.records.transaction import SpaceTransaction

TYPE = "semantic"
_DETAIL = "both_true"
_MOST = 100
"""How many ids one mark keeps, so that they fit in a link detail that sync accepts."""


def mark(changes: SpaceTransaction, memory_id: str, other_id: str, client: str) -> None:
    others = dict.fromkeys([*_marked(changes.editor, memory_id), other_id])
    details = {"created_by": client, _DETAIL: "\n".join([*others][-_MOST:])}
    changes.link(Edge(memory_id, memory_id, TYPE, 0.0, details))


def marked(ledger: Ledger, memory_id: str) -> Sequence[str]:
    """The ids marked as true alongside this memory. Either of a pair may carry the mark."""
    with ledger.reading() as reader:
        return _marked(reader, memory_id)


def _marked(reader: Reading, memory_id: str) -> Sequence[str]:
    edge = reader.edge(memory_id, memory_id, TYPE)
    return edge.details.get(_DETAIL, "").splitlines() if edge else ()
