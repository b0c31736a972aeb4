"""An OpenAI-compatible endpoint on loopback, which speaks for a scripted model."""

import json
from contextlib import closing, contextmanager

from tests.providers.stand_in import Reply, StandIn


def _completion(reply):
    calls = [
        {"id": c["id"], "function": {"name": c["name"], "arguments": json.dumps(c["input"])}}
        for c in reply.get("toolCalls", ())
    ]
    message = {"content": reply.get("content"), "tool_calls": calls}
    return 200, json.dumps({"choices": [{"message": message}]})


@contextmanager
def serving(model):
    """Yields its URL. A step may also be a status, a body and headers.

    Requests gain their `headers`.
    """

    def answer(request):
        reply = model(request.body | {"headers": request.headers, "path": request.path})
        status, body, *headers = reply if isinstance(reply, tuple) else _completion(reply)
        return Reply(status, body.encode(), [("Location", "/elsewhere"), *headers])

    with closing(StandIn()) as service:
        service.interfere = answer
        yield f"{service.endpoint}/v1"
