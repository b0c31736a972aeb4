"""What a request costs the process that serves it. Linux only."""

import os
import resource
import time
from collections import defaultdict
from contextlib import suppress
from pathlib import Path
from statistics import median


class Meter:
    def __init__(self):
        self._samples = defaultdict(list)

    def time(self, front, case, process, work):
        """The CPU time includes what follows the reply at once, and Git's. The wait does not."""
        settle(process)
        used, began = _cpu_seconds(process), time.perf_counter()
        result = work()
        waited = time.perf_counter() - began
        settle(process)
        self._note(front, case, _cpu_seconds(process) - used, waited)
        return result

    def time_children(self, front, case, work):
        """For work that starts a process, and waits for its end."""
        used, began = _cpu_seconds_of_children(), time.perf_counter()
        result = work()
        self._note(front, case, _cpu_seconds_of_children() - used, time.perf_counter() - began)
        return result

    def _note(self, front, case, cpu_seconds, seconds):
        self._samples[front, case].append((1_000 * cpu_seconds, 1_000 * seconds))

    def figures(self):
        """The least CPU time, since background work falls on some, and the median wait. In ms."""
        return {
            key: (min(cpu for cpu, _ in samples), median(wait for _, wait in samples))
            for key, samples in self._samples.items()
        }


def settle(process):
    """Until no thread runs or waits for the disk, twice in a row."""
    idle, began = 0, time.monotonic()
    while idle < 2:
        time.sleep(0.0005 if idle else 0.0005 + min(0.05, (time.monotonic() - began) / 10))
        idle = 0 if _is_busy(process) else idle + 1


def _cpu_seconds(process):
    """With those of its children that have ended, which the kernel counts only in whole ticks."""
    clock = ~process.pid << 3 | 2  # as clock_getcpuclockid(3) gives it
    fields = Path(f"/proc/{process.pid}/stat").read_text().rpartition(") ")[2].split()
    return time.clock_gettime(clock) + sum(map(int, fields[13:15])) / os.sysconf("SC_CLK_TCK")


def _cpu_seconds_of_children():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _is_busy(process):
    with suppress(FileNotFoundError, ProcessLookupError):  # a thread has just ended
        states = Path(f"/proc/{process.pid}/task").glob("*/stat")
        return any(state.read_text().rpartition(") ")[2][0] in "RD" for state in states)
    return True
