"""Where a worker's language model comes from: the client, or an endpoint named in settings."""

from typing import Any, Protocol

from pydantic import ValidationError

from mnemon_protocol.agent import ModelKind
from mnemon_protocol.completion import COMPLETE, CompletionReply, CompletionRequest
from mnemon_protocol.errors import Unavailable
from mnemon_protocol.supervision import TaskModel
from mnemon_server.contracts.operations import Control
from mnemon_server.contracts.peer import Peer
from mnemon_server.workers.error_text import detail

NEEDS_A_MODEL = (
    "This needs a language model. Set taskAgentModel.endpoint, or use a client that answers "
    "model.complete."
)


class LanguageModel(Protocol):
    kind: ModelKind

    def complete(
        self,
        request: CompletionRequest,
        schema: dict[str, Any] | None,
        control: Control,
        seconds: float,
    ) -> CompletionReply:
        """`schema` is that of the reply's text, where it is known. Raises `Unavailable`."""


def model_for(settings: TaskModel, peer: Peer) -> LanguageModel | None:
    if settings.mode == "inherit" and peer.offers(COMPLETE):
        return ClientModel(peer)
    if settings.endpoint is None:
        return None
    from mnemon_server.workers.endpoint import EndpointModel

    return EndpointModel(settings)


class ClientModel:
    kind: ModelKind = "client"

    def __init__(self, peer: Peer) -> None:
        self._peer = peer

    def complete(
        self,
        request: CompletionRequest,
        schema: dict[str, Any] | None,
        control: Control,
        seconds: float,
    ) -> CompletionReply:
        try:
            reply = CompletionReply.model_validate(
                self._peer.request(COMPLETE, request, control, seconds)
            )
        except Unavailable as error:
            raise Unavailable(detail(error.message)) from None
        except ValidationError:
            raise Unavailable("The client's answer is no {content, toolCalls} object.") from None
        return reply
