"""JSON-RPC messages to and from bytes, and the errors of malformed traffic."""

import json
import math
import os
import re
import sys
from typing import Any

from mnemon_protocol.errors import InvalidParams, UnknownMethod
from mnemon_protocol.framing import MAX_FRAME_BYTES, BadHeader, Oversized

PARSE_ERROR = -32700
INVALID_REQUEST = -32600
METHOD_NOT_FOUND = UnknownMethod.code
INVALID_PARAMS = InvalidParams.code
INTERNAL_ERROR = -32603
NOT_INITIALIZED = -32002

MAX_DEPTH = 64
MAX_VALUES = 1_000_000
DEBUG_VARIABLE = "MNEMON_SERVER_DEBUG"

Id = int | float | str
Json = dict[str, Any]

_STRING = rb'"[^"\\]*+(?:\\.[^"\\]*+)*+"?'
_SCALAR = rb'(?:"[^"\\]*"|-?\d{1,99})'
_MEMBER = rb'\s*"\w+"\s*:\s*' + _SCALAR + rb"\s*"
_ID = rb'\s*"id"\s*:\s*(' + _SCALAR + rb")\s*"
_ID_AT_START = rb"\s*\{(?:" + _MEMBER + rb",)*?" + _ID + rb","
_ID_AT_END = rb"," + _ID + rb"(?:," + _MEMBER + rb")*\}\s*\Z"


class RpcError(Exception):
    """An error reply. `id` is set when the message was refused before it became a request."""

    def __init__(self, code: int, message: str, data: object = None, id: Id | None = None) -> None:
        super().__init__(message)
        self.id = id
        self.error = {"code": code, "message": message} | ({"data": data} if data else {})


def decode(frame: bytes | BadHeader | Oversized) -> Json:
    """A request, a notification or a response, with its envelope checked."""
    if isinstance(frame, BadHeader):
        raise RpcError(PARSE_ERROR, "A message must follow a `Content-Length: <bytes>` header.")
    if isinstance(frame, Oversized):
        raise refusal_of(frame)
    message = _parse(frame)
    if not isinstance(message, dict):
        raise RpcError(INVALID_REQUEST, "A message is one JSON object. Batches are not supported.")
    if "method" not in message and ("result" in message or "error" in message):
        return message
    id = message.get("id")
    if "id" in message and not is_id(id):
        raise RpcError(INVALID_REQUEST, "An id is a number or a string.")
    if message.get("jsonrpc") != "2.0" or not isinstance(message.get("method"), str):
        raise RpcError(INVALID_REQUEST, 'A request needs "jsonrpc": "2.0" and a method.', id=id)
    return message


def refusal_of(frame: Oversized) -> RpcError:
    advice = "A message may hold at most 64 MiB. Send it in parts."
    return _too_large(advice, MAX_FRAME_BYTES, _salvage_id(frame.head, frame.tail))


def is_id(value: object) -> bool:
    return type(value) in (int, str) or (type(value) is float and math.isfinite(value))


def params_of(message: Json) -> Json:
    params = message.get("params")
    if params is None or params == []:  # Lua cannot tell an empty object from an empty list
        return {}
    if not isinstance(params, dict):
        raise RpcError(INVALID_PARAMS, "params must be an object.")
    return params


def _refuse_constant(name: str) -> None:
    raise ValueError(f"{name} is not a JSON value")


_decoder = json.JSONDecoder(parse_constant=_refuse_constant)


def _parse(body: bytes) -> object:
    if len(body) > MAX_VALUES and _has_too_many_values(body):
        advice = f"A message may hold at most {MAX_VALUES:,} values. Send it in parts."
        raise _too_large(advice, MAX_VALUES, _salvage_id(body[:1024], body[-1024:]))
    try:
        message = _decoder.decode(body.decode().removeprefix("\ufeff"))
        if body.count(b"{") + body.count(b"[") <= MAX_DEPTH or not _is_too_deep(message):
            return message
    except UnicodeDecodeError as error:
        raise RpcError(PARSE_ERROR, f"The message is not UTF-8 at byte {error.start}.") from None
    except ValueError as error:
        raise RpcError(PARSE_ERROR, f"The message is not JSON: {error}.") from None
    except RecursionError:
        pass
    advice = f"JSON may be nested at most {MAX_DEPTH} levels deep."
    raise _too_large(advice, MAX_DEPTH, _salvage_id(body[:1024], body[-1024:]))


def _has_too_many_values(body: bytes) -> bool:
    """Count values before parsing, since `[],` is three bytes on the wire and seventy in memory."""

    def values_in(text: bytes) -> int:
        return text.count(b",") + text.count(b"[") + text.count(b"{")

    if values_in(body) <= MAX_VALUES:
        return False
    return values_in(re.sub(_STRING, b"", body, count=2 * MAX_VALUES)) > MAX_VALUES


def _is_too_deep(message: object) -> bool:
    level: list[Any] = [[message]]
    for _ in range(MAX_DEPTH + 1):
        level = [
            child
            for parent in level
            for child in (parent.values() if type(parent) is dict else parent)
            if type(child) in (dict, list)
        ]
    return bool(level)


def _too_large(message: str, limit: int, id: Id | None) -> RpcError:
    return RpcError(INVALID_REQUEST, message, {"kind": "tooLarge", "limit": limit}, id)


def _salvage_id(head: bytes, tail: bytes) -> Id | None:
    """The id of a message that cannot be parsed. It lies either before or after the params."""
    found = re.match(_ID_AT_START, head) or re.search(_ID_AT_END, tail)
    if not found:
        return None
    return found[1][1:-1].decode(errors="replace") if found[1].endswith(b'"') else int(found[1])


def encode(value: object) -> bytes:
    return json.dumps(value, default=str).encode()


def result_reply(id: Id, result: bytes) -> bytes:
    return b'{"jsonrpc":"2.0","id":%b,"result":%b}' % (_encode_id(id), result)


def error_reply(id: Id | None, failure: RpcError) -> bytes:
    return encode({"jsonrpc": "2.0", "id": id, "error": failure.error})


def outgoing(method: str, params: bytes, id: Id | None = None) -> bytes:
    """A notification or, with an id, a request."""
    id_member = b"" if id is None else b'"id":%b,' % _encode_id(id)
    return b'{"jsonrpc":"2.0",%b"method":"%b","params":%b}' % (id_member, method.encode(), params)


def _encode_id(id: Id) -> bytes:
    return b"%d" % id if type(id) is int else encode(id)


def internal_error(error: BaseException) -> RpcError:
    """Log a bug's traceback. The exception's text may quote a memory, so logging it is opt-in."""
    from traceback import format_exception, format_tb

    name = type(error).__name__
    if os.environ.get(DEBUG_VARIABLE):
        trace = format_exception(error)
    else:
        trace = [*format_tb(error.__traceback__), f"{name} ({DEBUG_VARIABLE}=1 shows its text)\n"]
    sys.stderr.write("".join(["mnemon-server: internal error\n", *trace]))
    return RpcError(INTERNAL_ERROR, f"Internal error ({name}). The server's stderr has the trace.")
