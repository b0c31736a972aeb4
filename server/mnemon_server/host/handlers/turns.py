from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING

from mnemon_protocol import turns
from mnemon_protocol.views import TurnParams
from mnemon_server.contracts.operations import Operation
from mnemon_server.host.dispatch import handles
from mnemon_server.host.paging import require_tick
from mnemon_server.storage.failures import FAILURES
from mnemon_server.view.records import TurnRecords
from mnemon_server.view.titles import with_titles
from mnemon_server.view.turn import TurnContext
from mnemon_server.view.turns import Turns

if TYPE_CHECKING:
    from mnemon_server.host.supervision import SupervisedRequests
    from mnemon_server.sources.sessions.store import SessionStore


class TurnHandlers:
    def __init__(
        self,
        open_turns: Turns,
        records: TurnRecords,
        turn_context: Callable[[], TurnContext],
        supervision: Callable[[], "SupervisedRequests"],
        sessions: Callable[[], "SessionStore"],
    ) -> None:
        self._turns, self._records, self._sessions = open_turns, records, sessions
        self._turn_context, self._supervision = turn_context, supervision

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
        page = self._records.page(params)
        return page.model_copy(update={"items": [*map(self._with_prompt, page.items)]})

    @handles(turns.GET)
    def get(self, params: TurnParams, operation: Operation) -> turns.TurnRecord:
        record = self._with_prompt(self._records.get(params))
        return with_titles(record, self._turn_context().composer.assembly, operation.caller)

    def _with_prompt(self, record: turns.TurnRecord) -> turns.TurnRecord:
        sessions = self._sessions()
        topology = sessions.environment.settings.memory_topology
        if record.trigger == "prompt" and topology.participant("sessions", "recall") != "off":
            with suppress(*FAILURES):  # a request to sessions reports it
                if found := sessions.prompt_of(record.session_id, record.turn_id):
                    return record.model_copy(update={"exchange_id": found[0], "prompt": found[1]})
        return record
