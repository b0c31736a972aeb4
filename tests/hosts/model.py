"""A scripted stand-in for a language model, on loopback, in the four APIs that the hosts speak."""

import json
import threading
import uuid
from collections import deque
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Call:
    """A step that calls a tool. Hosts put prefixes on MCP tools, so the name's end is enough."""

    def __init__(self, name, /, **arguments):
        self.name, self.arguments = name, arguments


class Request:
    """One request of a host: `text` is every string in it apart from the tools' definitions."""

    def __init__(self, body):
        self.body = body
        self.text = "\n".join(_strings({k: v for k, v in body.items() if k != "tools"}))
        self.tools = dict(_tools(body.get("tools") or []))
        """Each tool that the model may call now, with its namespace if it has one."""

    def tool(self, name):
        return name if name in self.tools else next(t for t in self.tools if t.endswith(name))


class Model:
    """Each request that offers tools takes the next of `steps`: a `Call`, or a final answer.

    A step may also be a function of the `Request` that gives one. Requests without tools are a
    host's own errands, such as naming the session, and are kept apart in `errands`.
    """

    def __init__(self):
        self.steps, self.requests, self.errands, self.failures = deque(), [], [], []
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.model = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, daemon=True).start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    def reply_to(self, request):
        if not request.tools:
            self.errands.append(request)
            return "A summary."
        self.requests.append(request)
        step = self.steps.popleft() if self.steps else "Done."
        step = step(request) if callable(step) else step
        if isinstance(step, str):
            return step
        if not any(tool.endswith(step.name) for tool in request.tools):
            self.failures.append(f"{step.name} is not among {list(request.tools)}")
            return "That tool is missing."
        return Call(request.tool(step.name), **step.arguments)


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *arguments):
        pass

    def do_GET(self):
        self.send_error(404)

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        path = self.path.partition("?")[0]
        spell = next((spell for end, spell in _APIS.items() if path.endswith(end)), None)
        if spell is None:
            self.send_error(404)
            return
        request = Request(body)
        events = spell(self.server.model.reply_to(request), request)
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for event in events:
            name = f"event: {event['type']}\n" if "type" in event else ""
            data = event if isinstance(event, str) else json.dumps(event)
            self.wfile.write(f"{name}data: {data}\n\n".encode())


def _strings(value):
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _strings(each)


def _tools(tools, namespace=None):
    for tool in tools:
        if inner := tool.get("tools") or tool.get("functionDeclarations"):
            yield from _tools(inner, tool.get("name"))
        elif name := (tool.get("function") or tool.get("custom") or tool).get("name"):
            yield name, namespace


def _id(prefix):
    return f"{prefix}_{uuid.uuid4().hex}"


def _anthropic(reply, request):
    if isinstance(reply, Call):
        block = {"type": "tool_use", "id": _id("toolu"), "name": reply.name, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(reply.arguments)}
    else:
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": reply}
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": _id("msg"), "type": "message", "role": "assistant", "content": []}
    stop = {"stop_reason": "tool_use" if isinstance(reply, Call) else "end_turn"}
    return [
        {"type": "message_start", "message": message | {"model": "stand-in", "usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": stop, "usage": usage},
        {"type": "message_stop"},
    ]


def _responses(reply, request):
    if isinstance(reply, Call):
        item = {"call_id": _id("call"), "name": reply.name}
        if namespace := request.tools[reply.name]:
            item["namespace"] = namespace
        if reply.name == "apply_patch":  # it takes free text
            item |= {"type": "custom_tool_call", "input": reply.arguments["input"]}
        else:
            item |= {"type": "function_call", "arguments": json.dumps(reply.arguments)}
    else:
        content = [{"type": "output_text", "text": reply}]
        item = {"type": "message", "id": _id("msg"), "role": "assistant", "content": content}
    response = {"id": _id("resp")}
    usage = {"input_tokens": 1, "output_tokens": 1, "total_tokens": 2}
    return [
        {"type": "response.created", "response": response},
        {"type": "response.output_item.done", "output_index": 0, "item": item},
        {"type": "response.completed", "response": response | {"usage": usage}},
    ]


def _chat(reply, request):
    if isinstance(reply, Call):
        function = {"name": reply.name, "arguments": json.dumps(reply.arguments)}
        call = {"index": 0, "id": _id("call"), "type": "function", "function": function}
        delta, reason = {"tool_calls": [call]}, "tool_calls"
    else:
        delta, reason = {"content": reply}, "stop"
    chunk = {
        "id": _id("chat"),
        "object": "chat.completion.chunk",
        "created": 0,
        "model": "stand-in",
    }
    usage = {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2}
    return [
        chunk | {"choices": [{"index": 0, "delta": {"role": "assistant"} | delta}]},
        chunk | {"choices": [{"index": 0, "delta": {}, "finish_reason": reason}], "usage": usage},
        "[DONE]",
    ]


def _gemini(reply, request):
    if isinstance(reply, Call):
        part = {"functionCall": {"name": reply.name, "args": reply.arguments}}
    else:
        part = {"text": reply}
    candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
    return [{"candidates": [candidate], "usageMetadata": {"totalTokenCount": 2}}]


_APIS = {
    "/messages": _anthropic,
    "/responses": _responses,
    "/chat/completions": _chat,
    ":streamGenerateContent": _gemini,
}
