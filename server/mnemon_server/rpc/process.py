"""The server as a process: its descriptors, its signals and its end."""

import os
import signal
import sys
import threading
from queue import SimpleQueue
from typing import NoReturn

from mnemon_protocol.framing import FrameReader
from mnemon_server.host.ending import exit_at_once
from mnemon_server.host.stdio import claim_stdio
from mnemon_server.rpc.outbox import Outbox
from mnemon_server.rpc.session import RpcSession

_FLUSH_SECONDS = 1.0


def serve_stdio() -> NoReturn:
    if os.isatty(0):
        print("Serving JSON-RPC on stdio. For commands, see --help.", file=sys.stderr)
    wire_in, wire_out = claim_stdio()
    exit_codes: SimpleQueue[int] = SimpleQueue()
    outbox = Outbox(wire_out, on_broken=lambda: exit_codes.put(1))
    session = RpcSession(outbox, stop=exit_codes.put)

    def read() -> None:
        try:
            for frame in FrameReader(wire_in):
                session.receive(frame)
        finally:
            exit_codes.put(0)

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda received, _: exit_codes.put(128 + received))
    threading.Thread(target=read, name="reader", daemon=True).start()
    code = exit_codes.get()
    try:
        session.close()
        outbox.flush(_FLUSH_SECONDS)
    finally:
        exit_at_once(code)  # a normal exit would wait for every busy thread
