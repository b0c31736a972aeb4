from collections.abc import Callable
from typing import TYPE_CHECKING

from mnemon_protocol import turns
from mnemon_protocol.views import TurnParams
from mnemon_server.contracts.operations import Operation
from mnemon_server.host.dispatch import handles
from mnemon_server.host.paging import require_tick
from mnemon_server.view.records import TurnRecords
from mnemon_server.view.titles import with_titles
from mnemon_server.view.turn import TurnContext
from mnemon_server.view.turns import Turns

if TYPE_CHECKING:
    from mnemon_server.host.supervision import SupervisedRequests


class TurnHandlers:
    def __init__(
        self,
        open_turns: Turns,
        records: TurnRecords,
        ground: Callable[[], TurnContext],
        supervision: Callable[[], "SupervisedRequests"],
    ) -> None:
        self._turns, self._records = open_turns, records
        self._ground, self._supervision = ground, supervision

    @handles(turns.END)
    def end(self, params: turns.EndParams, operation: Operation) -> turns.TurnSummary:
        reach = self._turns.reach(params)
        summary = self._turns.end(params)
        if reach and (params.user_text or params.assistant_text or params.tool_counts):
            supervision = self._supervision()
            supervision.reviews.turn_ended(params, reach, supervision.supervisor)
        return summary

    @handles(turns.LIST)
    def list_turns(self, params: turns.ListTurnsParams, operation: Operation) -> turns.TurnPage:
        require_tick(params.cursor)
        return self._records.page(params)

    @handles(turns.GET)
    def get(self, params: TurnParams, operation: Operation) -> turns.TurnRecord:
        record = self._records.get(params)
        return with_titles(record, self._ground().composer.assembly, operation.caller)
