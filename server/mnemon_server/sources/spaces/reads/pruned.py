"""For review: the memories that the Go program removed by itself."""

from collections.abc import Sequence

from mnemon_protocol.memories import Finding, MemoryFilter
from mnemon_server.contracts.ledger import Ledger
from mnemon_server.sources.spaces.management.catalog import CatalogRow
from mnemon_server.sources.spaces.management.directory import Directory, reported
from mnemon_server.sources.spaces.reads.browse import Listed

_REPLACED = (
    "The Go mnemon took these for the same fact, and retired the older. Restore or forget it."
)
_PRUNED = "The Go mnemon deleted it to make room. Restore or forget it."


def pruned_findings(
    directory: Directory, ledgers: Sequence[tuple[CatalogRow, Ledger]], limit: int
) -> list[Finding]:
    findings = []
    for space, ledger in ledgers:
        with reported([], space.id):  # the review's own listing reports it
            records = ledger.browse(MemoryFilter(), "pruned", None, limit).records
            with ledger.reading() as reader:
                similar = reader.get([r.status.superseded_by or "" for r in records])
            for record in records:
                other = similar.get(record.status.superseded_by or "")
                shown = [Listed(space, r).memory(directory) for r in (other, record) if r]
                reason = _REPLACED if other else _PRUNED
                findings.append(Finding(kind="pruned", reason=reason, memories=shown))
    return findings
