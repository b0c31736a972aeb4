"""Calling the client back over the wire."""

import json
import time
from itertools import count
from queue import Empty, SimpleQueue
from typing import Any

from pydantic import BaseModel
from pydantic_core import PydanticSerializationError

from mnemon_protocol.base import R, ServerMessage
from mnemon_protocol.errors import Unavailable
from mnemon_server.contracts.operations import CANCELLATION_CHECK_SECONDS, Control
from mnemon_server.rpc import messages
from mnemon_server.rpc.messages import Id, Json
from mnemon_server.rpc.outbox import Outbox


def serialize(model: BaseModel) -> bytes:
    try:
        return model.__pydantic_serializer__.to_json(model)
    except PydanticSerializationError:  # a path that is not UTF-8 holds surrogates: escape them
        return json.dumps(model.model_dump()).encode()


class WirePeer:
    """Implements `Peer`."""

    def __init__(self, outbox: Outbox, offers: Json) -> None:
        self._outbox = outbox
        self._offers = offers
        self._numbers = count(1)
        self._waiting: dict[Id | None, SimpleQueue[Json]] = {}

    def notify(self, message: ServerMessage[R], params: R) -> None:
        self._notify(message.name, serialize(params))

    def notify_json(self, method: str, params: Json) -> None:
        self._notify(method, messages.encode(params))

    def request_json(self, method: str, params: Json | None) -> None:
        """Send a request and ignore its answer."""
        request = {"jsonrpc": "2.0", "id": f"mnemon-{next(self._numbers)}", "method": method}
        self._outbox.send(messages.encode(request | ({"params": params} if params else {})))

    def offers(self, message: ServerMessage[Any]) -> bool:
        return self._offers.get(message.capability) is True

    def request(
        self, message: ServerMessage[R], params: R, control: Control, timeout: float
    ) -> object:
        id = f"mnemon-{next(self._numbers)}"
        answers = self._waiting[id] = SimpleQueue[Json]()
        try:
            self._outbox.send(messages.outgoing(message.name, serialize(params), id))
            answer = _wait_for(answers, control, timeout)
        finally:
            del self._waiting[id]
        if answer is None:
            self.notify_json("$/cancelRequest", {"id": id})
            control.check()
            raise Unavailable(f"The client did not answer {message.name} in time.")
        if (error := answer.get("error")) is not None:
            reason = error.get("message") if isinstance(error, dict) else error
            raise Unavailable(f"The client's {message.name} failed: {str(reason)[:500]}")
        return answer.get("result")

    def receive(self, response: Json) -> bool:
        """Hand a response to its waiting request. False if it came too late and was dropped."""
        id = response.get("id")
        answers = self._waiting.get(id) if messages.is_id(id) else None
        if answers:
            answers.put(response)
        return answers is not None

    def fail(self, id: Id | None, reason: str) -> bool:
        return self.receive({"id": id, "error": reason})

    def fail_all(self, reason: str) -> None:
        for id in list(self._waiting):
            self.fail(id, reason)

    def _notify(self, method: str, params: bytes) -> None:
        if not self._outbox.is_full:  # drop notifications while the client is not reading
            self._outbox.send(messages.outgoing(method, params))


def _wait_for(answers: SimpleQueue[Json], control: Control, timeout: float) -> Json | None:
    deadline = time.monotonic() + timeout
    while not control.withdrawn.is_set() and (left := deadline - time.monotonic()) > 0:
        try:
            return answers.get(timeout=min(left, CANCELLATION_CHECK_SECONDS))
        except Empty:
            continue
    return None
