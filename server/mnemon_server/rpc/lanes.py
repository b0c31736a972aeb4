"""Which thread runs a request, which earlier requests it waits for, and how many may wait."""

import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from queue import SimpleQueue
from typing import Literal

from mnemon_server.contracts.operations import Control
from mnemon_server.rpc.messages import Id
from mnemon_server.rpc.request import RpcRequest

Lane = Literal["status", "read", "write", "turn", "slow", "editor", "settings"]

MAX_BACKLOG_BYTES = 64 * 1024 * 1024
_BYTES_PER_REQUEST = 1024
"""Roughly the memory that a waiting request takes, besides its message."""

_THREADS: dict[Lane, int] = {
    "status": 1,
    "read": 4,
    "write": 1,
    "turn": 16,
    "slow": 16,
    "editor": 1,
    "settings": 1,
}
_WRITE_HEAD_START_SECONDS = 1.0
"""How long a read waits for an earlier write, which may be stuck on another process's lock."""
_STUCK_SECONDS = 1.0


@dataclass(slots=True, eq=False)
class _Job:
    """A queued request. It has no future or event, which would dominate a backlog's memory."""

    request: RpcRequest
    work: Callable[[Control], bytes]
    lane: Lane
    session_id: str | None
    earlier: "tuple[_Job, ...]" = ()
    write: "_Job | None" = None
    write_deadline: float | None = None
    is_done: bool = False
    has_left_lane: bool = False
    """It has ended, or it is a write that stepped aside to wait for a model."""


@dataclass
class _Queue:
    jobs: SimpleQueue[_Job] = field(default_factory=SimpleQueue)
    last: _Job | None = None
    count: int = 0
    size: int = 0
    threads: int = 0
    moved_at: float = 0.0


class Lanes:
    """Runs requests on pools of threads, one pool for each lane.

    A request waits only for earlier ones, and every lane is first in, first out, so the oldest
    request can always run.
    """

    def __init__(self) -> None:
        self._changed = threading.Condition(threading.Lock())
        self._queues = {lane: _Queue() for lane in _THREADS}
        self._in_flight: dict[Id | None, dict[_Job, None]] = {}
        self._last_of_session: dict[str, _Job] = {}
        self._write_deadline = 0.0

    def wait_for_room(self, lane: Lane, *, patiently: bool) -> bool:
        """Wait until the lane has room. False if it is full and stuck, unless `patiently`.

        If the reader thread went on waiting, it would never read the cancellation that frees the
        lane.
        """
        queue = self._queues[lane]
        with self._changed:
            while queue.size >= MAX_BACKLOG_BYTES:
                left = queue.moved_at + _STUCK_SECONDS - time.monotonic()
                if left <= 0 and not patiently:
                    return False
                self._changed.wait(None if patiently else left)
        return True

    def submit(
        self,
        request: RpcRequest,
        work: Callable[[Control], bytes],
        lane: Lane,
        session_id: str | None = None,
    ) -> None:
        """Requests of one session run in order, whatever their lanes."""
        job, queue = _Job(request, work, lane, session_id), self._queues[lane]
        with self._changed:
            before = (self._queues["settings"].last, self._last_of_session.get(session_id or ""))
            job.earlier = tuple(filter(None, before))
            if lane == "write":
                self._write_deadline = time.monotonic() + _WRITE_HEAD_START_SECONDS
            elif lane != "status":
                job.write = self._queues["write"].last
                job.write_deadline = None if lane == "settings" else self._write_deadline
            if session_id:
                self._last_of_session[session_id] = job
            self._in_flight.setdefault(request.id, {})[job] = None
            if not queue.count:
                queue.moved_at = time.monotonic()
            queue.last = job
            queue.count += 1
            queue.size += request.size + _BYTES_PER_REQUEST
            self._add_thread(lane)
        queue.jobs.put(job)

    def with_id(self, id: Id) -> list[RpcRequest]:
        with self._changed:
            return [job.request for job in self._in_flight.get(id, ())]

    def requests(self, lanes: Sequence[Lane] = tuple(_THREADS)) -> list[RpcRequest]:
        with self._changed:
            return [
                job.request
                for jobs in self._in_flight.values()
                for job in jobs
                if ("slow" if job.has_left_lane else job.lane) in lanes
            ]

    def wait(self, timeout: float | None = None) -> None:
        with self._changed:
            self._changed.wait_for(lambda: not self._in_flight, timeout)

    def _add_thread(self, lane: Lane) -> None:
        queue = self._queues[lane]
        if queue.threads < min(queue.count, _THREADS[lane]):
            queue.threads += 1
            threading.Thread(target=self._serve, args=[queue], name=lane, daemon=True).start()

    def _serve(self, queue: _Queue) -> None:
        while self._run(queue.jobs.get()):
            pass

    def _run(self, job: _Job) -> bool:
        """Run the job. False if it stepped aside, so that another thread now serves the lane."""
        self._wait_for_earlier(job)
        try:
            job.request.run(job.work, step_aside=lambda: self._step_aside(job))
        finally:
            with self._changed:
                stepped_aside = job.has_left_lane
                self._finish(job)
        return not stepped_aside

    def _wait_for_earlier(self, job: _Job) -> None:
        earlier, write, deadline = job.earlier, job.write, job.write_deadline
        job.earlier, job.write = (), None  # else the last job would keep all before it alive
        with self._changed:
            self._changed.wait_for(lambda: all(each.is_done for each in earlier))
            if write:
                left = deadline and deadline - time.monotonic()
                self._changed.wait_for(lambda: write.has_left_lane, left)

    def _step_aside(self, job: _Job) -> None:
        with self._changed:
            if job.lane == "write" and not job.has_left_lane:
                self._leave_lane(job)
                self._queues[job.lane].threads -= 1
                self._add_thread(job.lane)

    def _finish(self, job: _Job) -> None:
        job.is_done = True
        if not job.has_left_lane:
            self._leave_lane(job)
        if job.session_id and self._last_of_session[job.session_id] is job:
            del self._last_of_session[job.session_id]
        del self._in_flight[job.request.id][job]
        if not self._in_flight[job.request.id]:
            del self._in_flight[job.request.id]
        self._changed.notify_all()

    def _leave_lane(self, job: _Job) -> None:
        job.has_left_lane = True
        queue = self._queues[job.lane]
        queue.count -= 1
        queue.size -= job.request.size + _BYTES_PER_REQUEST
        queue.moved_at = time.monotonic()
        if queue.last is job:
            queue.last = None
        self._changed.notify_all()
