"""Stdin and stdout for the SDK, whose own make three trips to a thread for each request."""

import asyncio
import threading
from collections.abc import AsyncIterator, Callable

from anyio import AsyncFile

from mnemon_protocol.framing import MAX_FRAME_BYTES, Oversized
from mnemon_server.rpc import messages

_EDGE, _CHUNK = 1024, 64 * 1024


class RequestReader(AsyncFile[str]):
    """One thread reads ahead, so a client can always write, even while it is slow to read."""

    def __init__(self, descriptor: int, send: Callable[[str], object]) -> None:
        self._send = send
        super().__init__(open(descriptor, encoding="utf-8", errors="replace"))  # noqa: SIM115

    async def __aiter__(self) -> AsyncIterator[str]:
        loop, lines = asyncio.get_running_loop(), asyncio.Queue[str]()

        def read() -> None:
            try:
                while line := self.wrapped.readline(MAX_FRAME_BYTES + 1):
                    if len(line) > MAX_FRAME_BYTES:
                        self._refuse(line)
                    else:
                        loop.call_soon_threadsafe(lines.put_nowait, line)
            finally:
                loop.call_soon_threadsafe(lines.put_nowait, "")

        threading.Thread(target=read, name="reader", daemon=True).start()
        while line := await lines.get():
            yield line

    def _refuse(self, start: str) -> None:
        """Answer an oversized line with an error. Only its two ends are kept, to find its id."""
        tail = start[-_EDGE:]
        while not tail.endswith("\n") and (more := self.wrapped.readline(_CHUNK)):
            tail = (tail + more)[-_EDGE:]
        failure = messages.refusal_of(Oversized(start[:_EDGE].encode(), tail.encode()))
        self._send(messages.error_reply(failure.id, failure).decode() + "\n")


class ReplyWriter(AsyncFile[str]):
    def __init__(self, descriptor: int) -> None:
        super().__init__(open(descriptor, "w", encoding="utf-8", newline="\n"))  # noqa: SIM115
        self._sending = threading.Lock()

    def send(self, line: str) -> int:
        with self._sending:
            written = self.wrapped.write(line)
            self.wrapped.flush()
        return written

    async def write(self, text: str) -> int:
        return self.send(text)

    async def flush(self) -> None:
        """Each line is flushed as it is sent."""
