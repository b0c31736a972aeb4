"""Erasing a memory, and the copies of an erased text that any space keeps."""

from collections.abc import Callable, Sequence
from contextlib import closing

from mnemon_protocol.base import Problem
from mnemon_server.contracts.ledger import Ledger
from mnemon_server.contracts.operations import Operation
from mnemon_server.contracts.provider import Record
from mnemon_server.sources.spaces.management.directory import Directory, reported
from mnemon_server.sources.spaces.records.transaction import changing, earlier_versions, is_current


def erase(directory: Directory, ledger: Ledger, record: Record, operation: Operation) -> None:
    """Erase a memory and its earlier versions. The host then runs `erase_copies` in every tier."""
    versions = {record.id: record.content}
    for space, each in directory.each_able(Ledger):  # older merges left the versions behind
        with reported([], space.id, unless=each is ledger), each.reading() as reader:
            for generation in earlier_versions(reader, [*versions]):
                versions |= {earlier.id: earlier.content for earlier in generation}
    operation.erased_ids.update(versions)
    operation.begin_erasing(texts := [*dict.fromkeys(versions.values())])
    _erase(ledger, texts, lambda r: r.id in versions or not is_current(r), operation)


def erase_copies(directory: Directory, texts: Sequence[str], operation: Operation) -> None:
    """Erase the copies of these texts: those that are retired, merged or in a deleted space.

    Any other memory with the same text was stored on purpose, so it stays and is reported.
    """
    if not directory.environment.root.path.exists():
        return
    while True:  # again if a space was deleted or brought back meanwhile, and so may be missed
        rows, reported_before = directory.catalog.rows(), len(operation.problems)
        _erase_copies(directory, texts, operation)
        with directory.environment.root.pack_lock:
            if directory.catalog.rows() == rows:
                return
        del operation.problems[reported_before:]


def _erase_copies(directory: Directory, texts: Sequence[str], operation: Operation) -> None:
    def is_copy(record: Record) -> bool:
        is_same = record.id in operation.erased_ids and not operation.spares_current
        return is_same or not is_current(record)

    for space, ledger in directory.each_able(Ledger):
        with reported(operation.problems, space.id):
            operation.problems += [
                Problem(
                    kind="copyRemains",
                    message=f"The memory {record.id} has the same text. Erase it too.",
                    tier="spaces",
                    space_id=space.id,
                    id=record.id,
                )
                for record in _erase(ledger, texts, is_copy, operation)
            ]
    for host in directory.hosts():
        with reported(operation.problems, None):
            for key in host.keys_set_aside():
                with reported(operation.problems, key), closing(host.open_set_aside(key)) as gone:
                    erase_holders(gone, texts, operation)


def erase_holders(ledger: Ledger, texts: Sequence[str], operation: Operation) -> bool:
    """Erase `texts` from a store that is itself a copy. Returns whether it held any."""
    with ledger.reading() as reader:
        is_held = bool(reader.holding(texts))
    _erase(ledger, texts, lambda _: True, operation)
    return is_held


def _erase(
    ledger: Ledger, texts: Sequence[str], goes: Callable[[Record], bool], operation: Operation
) -> list[Record]:
    """Erase the holders of `texts` for which `goes` is true, and return the others.

    A store with nothing to erase is not written to.
    """
    with ledger.reading() as reader:
        holders = reader.holding(texts)
    if any(map(goes, holders)):
        with changing(ledger, operation) as changes:
            holders = changes.editor.holding(texts)
            changes.erase([record for record in holders if goes(record)])
    return [record for record in holders if not goes(record)]
