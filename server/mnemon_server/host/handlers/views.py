from collections.abc import Callable

from mnemon_protocol import views
from mnemon_protocol.base import Empty
from mnemon_server.contracts.operations import Operation
from mnemon_server.host.dispatch import handles
from mnemon_server.view.turn import TurnContext
from mnemon_server.view.turns import Turns


class ViewHandlers:
    def __init__(
        self, turns: Turns, turn_context: Callable[[], TurnContext], on_turn: Callable[[], None]
    ) -> None:
        self._turns, self._turn_context, self._on_turn = turns, turn_context, on_turn

    @handles(views.COMPILE)
    def compile(self, params: views.CompileParams, operation: Operation) -> views.Compiled:
        self._on_turn()
        return self._turns.compile(params, self._turn_context(), operation.caller)

    @handles(views.CALL)
    def call(self, params: views.CallParams, operation: Operation) -> views.Called:
        return self._turns.call(params, operation.control)

    @handles(views.DELEGATE)
    def delegate(self, params: views.DelegateParams, operation: Operation) -> views.ViewInfo:
        return self._turns.delegate(params)

    @handles(views.RELEASE)
    def release(self, params: views.SessionParams, operation: Operation) -> Empty:
        self._turns.release(params.session_id)
        return Empty()

    @handles(views.EXPLAIN)
    def explain(self, params: views.ExplainParams, operation: Operation) -> views.Explanation:
        return self._turns.explain(params, self._turn_context(), operation.caller)
