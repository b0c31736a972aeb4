from mnemon_protocol import agent, spaces
from mnemon_protocol.base import Empty, Params
from mnemon_protocol.views import SessionParams
from mnemon_server.contracts.operations import Operation, Operations
from mnemon_server.host.dispatch import handles
from mnemon_server.host.layers import LayerRoot
from mnemon_server.host.supervision import SupervisedRequests


class AgentHandlers:
    def __init__(
        self, supervision: SupervisedRequests, operations: Operations, personal: LayerRoot
    ) -> None:
        self._personal = personal
        self._supervision, self._operations = supervision, operations
        self._supervisor = supervision.supervisor

    @handles(agent.REMEMBER)
    def remember(self, params: agent.SaveParams, operation: Operation) -> agent.RunResult:
        return self._supervisor.remember(params, operation.caller)

    @handles(agent.ASK)
    def ask(self, params: agent.AskParams, operation: Operation) -> agent.Answer:
        return self._supervisor.ask(params, operation.caller)

    @handles(agent.HELD)
    def held(self, params: Params, operation: Operation) -> agent.HeldWrites:
        return self._supervisor.held.listed(operation.caller)

    @handles(agent.APPROVE)
    def approve(self, params: agent.HeldParams, operation: Operation) -> agent.Approved:
        return self._supervisor.held.approve(params.id, operation.caller, self._personal.aimed)

    @handles(agent.REJECT)
    def reject(self, params: agent.HeldParams, operation: Operation) -> Empty:
        self._supervisor.held.reject(params.id)
        return Empty()

    @handles(agent.STATUS)
    def status(self, params: Params, operation: Operation) -> agent.AgentStatus:
        return self._supervision.status()

    @handles(agent.REVIEW)
    def review(self, params: SessionParams, operation: Operation) -> agent.RunResult:
        reviews = self._supervision.reviews
        return reviews.retry(params.session_id, self._supervisor, operation.control)

    @handles(agent.TIDY)
    def tidy(self, params: agent.TidyParams, operation: Operation) -> agent.RunResult:
        return self._supervisor.tidy(params, operation.caller)

    @handles(agent.CREATE_SPACE)
    def create_space(self, params: agent.PlaceParams, operation: Operation) -> agent.PlacedSpace:
        placed = self._supervisor.placed(spaces.CreateSpaceParams(**dict(params)), operation.caller)
        space = self._operations.call(spaces.CREATE, placed, operation.caller)
        return agent.PlacedSpace(**dict(space), placement=placed.placement)
