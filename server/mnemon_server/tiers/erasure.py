"""Removing from one root the copies of a text that has been erased."""

from contextlib import closing

from mnemon_server.contracts.operations import Operation
from mnemon_server.packs.staging import clear_abandoned
from mnemon_server.storage.failures import reporting_failure
from mnemon_server.tiers.tiers import Tiers


def erase_copies(tiers: Tiers, operation: Operation) -> None:
    texts = list(operation.erased_texts)
    for tier, store in tiers.every_store().items():
        with reporting_failure(operation.problems, tier, f"Copies may remain in {tier}."):
            store.erase_copies(texts, operation)
    _erase_from_packs(tiers, list(operation.erased_texts), operation)


def erase_traces(tiers: Tiers, operation: Operation) -> None:
    for tier, store in tiers.every_store().items():
        with reporting_failure(operation.problems, tier, f"Erased text may remain in {tier}."):
            store.erase_traces(operation)


def _erase_from_packs(tiers: Tiers, texts: list[str], operation: Operation) -> None:
    for root in {tiers.root, tiers.environment.user_root}:
        clear_abandoned(root)
        if root.backups.exists():
            from mnemon_server.packs import backups

            backups.erase(tiers, root, texts, operation, lambda at: closing(Tiers(at)))
