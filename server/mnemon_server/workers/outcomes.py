"""Builds a run's result from the receipts of its writes, never from what the model claims."""

from collections import Counter
from collections.abc import Sequence

from mnemon_protocol.agent import ModelKind, RunAction, RunReceipt, RunResult

_WITHOUT_A_WRITE: dict[str, RunAction] = {"candidate": "candidate", "accepted": "accepted"}


def outcome(
    run_id: str,
    receipts: Sequence[RunReceipt],
    model: ModelKind | None = None,
    failure: str | None = None,
    note: str | None = None,
) -> RunResult:
    counts = Counter(f"{receipt.tool}: {receipt.action}" for receipt in receipts)
    done = "; ".join(what if n == 1 else f"{what} ({n} times)" for what, n in counts.items())
    wrote = any(receipt.completion != "unknown" for receipt in receipts)
    sentences = ["" if wrote else "Nothing was written.", done and f"{done}.", failure]
    return RunResult(
        run_id=run_id,
        action=_action_of(receipts, failed=failure is not None),
        summary=" ".join(filter(None, sentences)),
        receipts=list(receipts),
        note=note,
        failure=failure,
        model=model,
    )


def _action_of(receipts: Sequence[RunReceipt], *, failed: bool) -> RunAction:
    preparing = ("mnemon_space_create", "mnemon_link")
    main = [receipt for receipt in receipts if receipt.tool not in preparing]
    if written := [
        receipt for receipt in main if receipt.operation_id or receipt.completion == "committed"
    ]:
        changed = any(r.superseded or r.action in ("replaced", "updated") for r in written)
        return "updated" if changed else "stored"
    for receipt in (*main, *receipts):
        if action := _WITHOUT_A_WRITE.get(receipt.completion):
            return action
    if any(receipt.completion == "committed" for receipt in receipts):
        return "partial"
    return "failed" if failed and not main else "skipped"
