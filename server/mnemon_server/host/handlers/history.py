from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack, closing
from typing import TYPE_CHECKING

from mnemon_protocol import history
from mnemon_protocol.errors import Conflict
from mnemon_server.contracts.operations import Operation
from mnemon_server.host.dispatch import handles
from mnemon_server.host.layers import Layers
from mnemon_server.host.paging import require_tick
from mnemon_server.projects.spans import Spans
from mnemon_server.storage.root import Root
from mnemon_server.tiers import timeline
from mnemon_server.tiers.import_marker import Marker
from mnemon_server.tiers.tiers import Tiers
from mnemon_server.tiers.undo_marks import is_undone

if TYPE_CHECKING:
    from mnemon_server.view.records import TurnRecords


class HistoryHandlers:
    def __init__(self, layers: Layers, turns: Callable[[], "TurnRecords"]) -> None:
        self._layers, self._turns = layers, turns

    @handles(history.LIST)
    def list_history(
        self, params: history.ListHistoryParams, operation: Operation
    ) -> history.HistoryPage:
        require_tick(params.cursor)
        shares = (
            layer.label(share)
            for layer in self._layers.chosen(params)
            for share in timeline.operations_in(layer.tiers, params)
        )
        page = timeline.page_of(shares, params.limit)
        roots = [layer.tiers.root for layer in self._layers.all]
        items = [
            item.model_copy(update={"undone": True}) if is_undone(roots, item.id) else item
            for item in page.items
        ]
        return page.model_copy(update={"items": items})

    @handles(history.UNDO)
    def undo(self, params: history.UndoParams, operation: Operation) -> history.UndoResult:
        def as_one(tiers: Tiers) -> AbstractContextManager[None]:
            from mnemon_server.tiers.recovery import all_or_nothing

            return all_or_nothing(tiers, Marker(origin=operation.origin))

        registry = self._layers.locator.registry
        roots = {layer.tiers.root.path: layer.tiers for layer in self._layers.all}
        ids = (
            [params.operation_id]
            if params.operation_id
            else [item.id for item in timeline.selected(list(roots.values()), params)]
        )
        session_id, turn_id = params.session_id, params.turn_id
        starts = self._turns().starts(session_id, turn_id) if session_id and turn_id else {}
        with ExitStack() as opened:
            if keys := Spans(registry).projects_of(ids):
                Spans(registry).record(operation.origin.id, keys)
                for path in {
                    registry.central.path,
                    *(registry.roots / key for key in keys),
                } - roots.keys():
                    if not path.is_dir():
                        raise Conflict(
                            "That operation also changed a project that has since been deleted."
                        )
                    roots[path] = opened.enter_context(closing(self._layers.tiers_at(Root(path))))
            return timeline.undo(list(roots.values()), params, operation, as_one, starts)
