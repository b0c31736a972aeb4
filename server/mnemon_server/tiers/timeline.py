"""One history, and one undo, over the journals of all tiers."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress

from mnemon_protocol.base import MAX_PAGE, Tier
from mnemon_protocol.errors import Conflict, Damaged, NotFound
from mnemon_protocol.history import (
    HistoryItem,
    HistoryPage,
    ListHistoryParams,
    UndoParams,
    UndoResult,
)
from mnemon_protocol.table import family_of
from mnemon_server.contracts.operations import Operation, turn_start_in
from mnemon_server.contracts.store import Store, UndoPlan
from mnemon_server.storage.clock import tick, tick_in
from mnemon_server.storage.failures import reporting_failure
from mnemon_server.tiers.import_marker import forget_partial
from mnemon_server.tiers.tiers import Tiers
from mnemon_server.tiers.undo_marks import mark_undone

_REACH: dict[str | None, set[Tier]] = {
    "memories": {"spaces"},
    "spaces": {"spaces"},
    "runtime": {"runtime", "spaces"},
    "documents": {"documents", "spaces"},
}
"""The tiers to which a method of each family may have sent text."""


def page(tiers: Tiers, query: ListHistoryParams) -> HistoryPage:
    return page_of(operations_in(tiers, query), query.limit)


def operations_in(tiers: Tiers, query: ListHistoryParams) -> list[HistoryItem]:
    """Each store's share of the newest operations."""
    shares: list[HistoryItem] = []
    for tier, store in tiers.every_store().items():
        if query.tier in (None, tier):
            with reporting_failure([], tier):  # `status` reports it, and the other tiers go on
                shares += store.history(query)
    return shares


def page_of(shares: Iterable[HistoryItem], limit: int) -> HistoryPage:
    merged: dict[str, HistoryItem] = {}
    for item in shares:
        merged[item.id] = _joined(merged[item.id], item) if item.id in merged else item
    newest = sorted(merged, reverse=True)
    return HistoryPage(
        items=[merged[operation_id] for operation_id in newest[:limit]],
        next_cursor=newest[limit - 1] if len(newest) > limit else None,
    )


def follow_history(tiers: Tiers) -> None:
    """Make this process's next writes sort after history that this root's clock did not stamp."""
    if tiers.root.state.is_dir():
        for item in page(tiers, ListHistoryParams(limit=1)).items:
            tick(tick_in(item.id))


def _joined(first: HistoryItem, second: HistoryItem) -> HistoryItem:
    count = first.change_count + second.change_count
    return first.model_copy(
        update={
            "changes": first.changes + second.changes,
            "change_count": count,
            "user": first.user or second.user,
        }
    )


def undo(
    roots: Sequence[Tiers],
    params: UndoParams,
    operation: Operation,
    as_one: Callable[[Tiers], AbstractContextManager[None]] = lambda tiers: nullcontext(),
    turn_starts: Mapping[int, str] = {},
) -> UndoResult:
    """Undo the selected operations in every root that has a share of them.

    `as_one` wraps a root's changes if they take more than one commit.

    `turn_starts` maps the first tick to the `startedAt` of each known turn with the params' ids.
    """
    items = selected(roots, params)
    if params.turn_id and not params.operation_id:
        items = _of_one_turn(items, turn_starts, params.turn_started_at)
    if not items:
        for tiers in roots:  # Raise any disk error, which must not pass for an empty history.
            with suppress(Damaged):
                _involved(tiers, params, None)
        raise NotFound("No recorded operation matches. history.list shows what can be undone.")
    reach = _REACH.get(family_of(items[0].method)) if params.operation_id else None
    operation_ids = [item.id for item in items]
    # With their locks held, no tier can refuse after another has already been changed.
    with _naming_records(roots), ExitStack() as held:
        shares: list[tuple[Tiers, list[UndoPlan]]] = []
        for tiers in sorted(roots, key=lambda tiers: tiers.root.path):
            if not (stores := _involved(tiers, params, reach)):
                continue
            root = tiers.root
            held.enter_context(root.pack_lock)
            for tier, lock in (("runtime", root.runtime_lock), ("documents", root.documents_lock)):
                if tier in stores:
                    held.enter_context(lock)
            plans = [plan for store in stores.values() for plan in store.plan_undo(operation_ids)]
            shares.append((tiers, sorted(plans, key=_written, reverse=True)))
        operation.control.begin_commit()
        # The root that was written last goes first, so a moved record is never in neither.
        shares.sort(key=lambda share: max(map(_written, share[1]), default=0), reverse=True)
        for tiers, plans in shares:
            with as_one(tiers) if len(plans) > 1 else nullcontext():
                for plan in plans:
                    plan.apply(operation)
            forget_partial(tiers.root, lambda partial: partial.origin.id in operation_ids)
            mark_undone(tiers.root, operation_ids, operation.origin.id)
    return UndoResult(undone=operation_ids)


@contextmanager
def _naming_records(roots: Sequence[Tiers]) -> Iterator[None]:
    """In a conflict's message, replace the record's id with its text, which people recognise."""
    try:
        yield
    except Conflict as conflict:
        id = conflict.facts.get("id")
        if not (id and conflict.message.startswith(id)):
            raise
        query = ListHistoryParams(id=id, limit=1, change_limit=1)
        items = (item for tiers in roots for item in operations_in(tiers, query))
        summary = next((change.summary for item in items for change in item.changes), "")
        name = f'"{summary}"' if summary else "One of its records"
        raise Conflict(name + conflict.message.removeprefix(id), **conflict.facts) from None


def _of_one_turn(
    items: list[HistoryItem], known: Mapping[int, str], started_at: str | None
) -> list[HistoryItem]:
    """The items of the turn that began at `started_at`, or else of the latest turn.

    Hosts reuse turn ids. A write that does not name its turn belongs to the last one begun.
    """
    starts = sorted({0, *known, *(turn_start_in(item.id) for item in items)})
    named = [start for start in known if known[start] == started_at] if started_at else starts
    wanted = max(named, default=None)

    def start_of(operation_id: str) -> int:
        before = starts[bisect_right(starts, tick_in(operation_id)) - 1]
        return turn_start_in(operation_id) or before

    return [item for item in items if start_of(item.id) == wanted]


def _written(plan: UndoPlan) -> int:
    return plan.written_ns


def _query(params: UndoParams, limit: int, cursor: str | None = None) -> ListHistoryParams:
    return ListHistoryParams.model_validate(
        params.model_dump(exclude={"turn_started_at"}) | {"limit": limit, "cursor": cursor}
    )


def selected(roots: Sequence[Tiers], params: UndoParams) -> list[HistoryItem]:
    items: list[HistoryItem] = []
    cursor = None
    while True:
        query = _query(params, MAX_PAGE, cursor)
        found = page_of((item for tiers in roots for item in operations_in(tiers, query)), MAX_PAGE)
        items += found.items
        if (cursor := found.next_cursor) is None:
            return items


def _involved(tiers: Tiers, params: UndoParams, reach: set[Tier] | None) -> dict[Tier, Store]:
    """The stores that have a share of the operations.

    Raises if a damaged journal may hold one, since half an undo could remove an only copy.
    """
    stores = {}
    for tier, store in tiers.every_store().items():
        with reporting_failure([], tier, unless=reach is None or tier in reach):
            if store.history(_query(params, 1)):
                stores[tier] = store
    return stores
