"""For review: the memories that the Go program removed by itself."""

from mnemon_protocol.memories import Finding
from mnemon_server.contracts.ledger import Ledger
from mnemon_server.sources.spaces.management.directory import Directory
from mnemon_server.sources.spaces.reads.browse import Listed

_REPLACED = (
    "The Go mnemon took these for the same fact, and retired the older. Restore or forget it."
)
_PRUNED = "The Go mnemon deleted it to make room. Restore or forget it."


def pruned_finding(directory: Directory, item: Listed) -> Finding:
    space, record = item
    with directory.able(space, Ledger, "look up a memory").reading() as reader:
        similar = reader.get([record.status.superseded_by or ""])
    shown = [Listed(space, each).memory(directory) for each in (*similar.values(), record)]
    return Finding(kind="pruned", reason=_REPLACED if similar else _PRUNED, memories=shown)
