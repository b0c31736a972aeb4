"""Extra methods that misbehave on demand, added to a real server through the method table."""

import os
import subprocess
import sys
import threading
from types import ModuleType, SimpleNamespace
from typing import Any

from mnemon_protocol import table
from mnemon_protocol.base import Method, Model, Params, ServerMessage
from mnemon_protocol.completion import COMPLETE, CompletionRequest, Message
from mnemon_server.host.dispatch import handles
from mnemon_server.host.generation import Generation


class Anything(Params):
    value: Any = None
    session_id: str | None = None


class Value(Model):
    value: Any = None


ASK = ServerMessage("probe.question", Value, "Ask the client.", result=Value)
BEGAN = ServerMessage("probe.began", Value, "A request is running.")

family = sys.modules["mnemon_protocol.probe"] = ModuleType("probe")
table._FAMILY_OF_WORD["probe"] = "probe"
released = threading.Event()
built_in = Generation._handlers_of
Generation._handlers_of = lambda self, name: (
    self._client.peer if name == "probe" else built_in(self, name)
)


def method(**traits):
    def register(run):
        row = Method(f"probe.{run.__name__}", Anything, Value, "", **traits)
        setattr(family, run.__name__, row)
        handles(row)(
            lambda peer, params, operation: Value(
                value=run(SimpleNamespace(peer=peer, operation=operation), params.value)
            )
        )

    return register


def hold(call):
    call.peer.notify(BEGAN, Value())
    released.wait()


@method()
def echo(call, value):
    return value


@method()
def release(call, value):
    released.set()


@method()
def linger(call, value):
    hold(call)


@method(slow=True)
def stall(call, value):
    hold(call)


@method(slow=True)
def cooperate(call, value):
    call.peer.notify(BEGAN, Value())
    call.operation.control.withdrawn.wait()
    call.operation.control.check()


@method(writes=True)
def commit(call, value):
    call.operation.control.begin_commit()
    hold(call)
    call.operation.control.check()
    return "saved"


@method(slow=True)
def count(call, value):
    for done in range(1, value + 1):
        call.operation.control.progress(done, value, "Counting")


@method(slow=True)
def ask(call, timeout):
    peer = call.peer
    if peer.offers(ASK):
        return peer.request(ASK, Value(value="ping"), call.operation.control, timeout)
    return "not offered"


@method(slow=True)
def consult(call, text):
    question = CompletionRequest(purpose="test", messages=[Message(role="user", content=text)])
    peer = call.peer
    return peer.offers(COMPLETE) and peer.request(COMPLETE, question, call.operation.control, 60)


@method()
def babble(call, value):
    print("from print", end="", flush=True)
    os.write(1, b"from descriptor 1")
    child = "import sys; print('from a child'); sys.exit(len(sys.stdin.read()))"
    return subprocess.run([sys.executable, "-c", child]).returncode


@method()
def crash(call, value):
    raise (SystemExit if value == "exit" else RuntimeError)(value)


@method()
def unserialisable(call, value):
    return object()


@method()
def loaded(call, modules):
    return [name for name in modules if name in sys.modules]


@method()
def capabilities(call, value):
    from lsprotocol.converters import get_converter

    from mnemon_server.rpc.editor import Editor
    from mnemon_server.rpc.handshake import Handshake

    editor = Editor(Handshake({}), holder=None, outbox=None, window=None)
    return get_converter().unstructure(editor.server_capabilities)
