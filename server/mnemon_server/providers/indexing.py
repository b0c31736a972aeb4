"""Helpers shared by the Providers that keep their own index."""

from collections.abc import Sequence

from mnemon_server.contracts.ledger import Reading
from mnemon_server.contracts.provider import Edge
from mnemon_server.search.records import SimilarPair

SHORTEST_QUOTATION = 12
"""A shorter text may occur in another record by chance, so it is not erased there."""


def unsaid_labels(content: str, *labels: Sequence[str]) -> list[str]:
    """The tags and entities that a search would not find in the text itself."""
    return [label for some in labels for label in some if label not in content]


def semantic_edges(reader: Reading, neighbours: Sequence[SimilarPair]) -> list[Edge]:
    """New links between similar memories. They derive from the vectors, so no journal has them."""
    records = reader.at([key for pair in neighbours for key in pair[:2]])
    ids = {key: record.id for key, record in records.items() if record.status.state == "current"}
    linked = {edge[:3] for edge in reader.every_edge_from([*ids.values()])}
    return [
        Edge(
            ids[new],
            ids[old],
            "semantic",
            cosine,
            {"cosine": f"{cosine:.4f}", "created_by": "auto"},
        )
        for new, old, cosine in neighbours
        if new in ids and old in ids and (ids[new], ids[old], "semantic") not in linked
    ]
