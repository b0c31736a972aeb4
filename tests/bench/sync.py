"""What a sync costs, beside a bare `git fetch` and a Pack.

    python -m tests.bench.sync DATA WORK [--size 100000]

The remote is a folder, and embeddings are off. It exits with 1 if a goal is missed.
"""

import argparse
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path
from statistics import median

from tests.bench import corpus
from tests.harness import Server

ROUNDS, SMALL, BATCH, PATIENCE = 15, 1_000, 10_000, 3_600


def git(folder, *arguments):
    return subprocess.run(["git", "-C", folder, *arguments], check=True, capture_output=True).stdout


def seconds(action, *arguments, **params):
    began = time.perf_counter()
    action(*arguments, **params)
    return time.perf_counter() - began


class Machine:
    def __init__(self, root):
        self.server = Server({"dataDir": str(root), "embedding": {"enabled": False}})

    def call(self, method, **params):
        return self.server.send(method, **params).result(PATIENCE)

    def sync(self):
        (remote,) = self.call("sync.run")["remotes"]
        assert "failure" not in remote, remote
        return remote

    def peak_mib(self):
        status = Path(f"/proc/{self.server.process.pid}/status").read_text()
        return int(status.partition("VmHWM:")[2].split()[0]) / 1024


def filled(folder, texts):
    machine = Machine(folder / "root")
    for start in range(0, len(texts), BATCH):
        machine.call(
            "memories.import", items=[{"content": t} for t in texts[start : start + BATCH]]
        )
    machine.call("recall", query="wait for the index")
    machine.server.stop()
    machine = Machine(folder / "root")
    git(folder, "init", "--bare", "remote.git")
    git(folder / "remote.git", "config", "receive.unpackLimit", "1")
    git(folder / "remote.git", "config", "receive.autogc", "false")
    machine.call("sync.init", url=str(folder / "remote.git"), automatic=False)
    return machine


def stored_bytes(remote):
    """More than was pushed: the remote adds the bases of the deltas to each pack."""
    return sum(path.stat().st_size for path in (remote / "objects/pack").glob("*.pack"))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--size", type=int, default=100_000)
    options = parser.parse_args()
    work, texts = options.work.absolute() / "sync", corpus.texts(options.data, options.size)
    shutil.rmtree(work, ignore_errors=True)
    for name in ("large", "small"):
        (work / name).mkdir(parents=True)
    os.environ["MNEMON_SERVER_CONFIG"] = str(work / "settings.json")
    remote = work / "large/remote.git"
    large, small = filled(work / "large", texts), filled(work / "small", texts[:SMALL])
    second, unpacker = Machine(work / "second"), Machine(work / "unpacked")
    try:
        second.call("sync.init", url=str(remote), automatic=False)
        first_push, first_pull = seconds(large.sync), seconds(second.sync)
        peaks = large.peak_mib(), second.peak_mib()
        assert second.call("memories.list")["total"] == large.call("memories.list")["total"]
        second.server.stop()
        pack = str(work / "all.pack")
        packing = seconds(large.call, "pack.export", path=pack)
        packing += seconds(unpacker.call, "pack.import", path=pack)
        unpacker.server.stop()
        small.sync()
        git(work, "clone", "--quiet", "--mirror", remote, "mirror.git")
        idle = [
            (seconds(large.sync), seconds(git, work / "mirror.git", "fetch")) for _ in range(ROUNDS)
        ]
        times, pushed = {large: [], small: []}, []
        for number in range(ROUNDS):
            before = stored_bytes(remote)
            for machine, taken in times.items():
                machine.call("remember", content=f"One more memory, number {number}.")
                taken.append(seconds(machine.sync))
            pushed.append(stored_bytes(remote) - before)
    finally:
        for machine in (large, small, second, unpacker):
            machine.server.stop()
    syncing, fetching = (median(each) * 1000 for each in zip(*idle, strict=True))
    one_more, at_first = (median(each) * 1000 for each in times.values())
    figures = [
        (f"Nothing new: {syncing:.0f} ms; git fetch: {fetching:.0f} ms", syncing / fetching, 3),
        ("One new memory, KB pushed at most", max(pushed) / 1000, 50),
        (
            f"One new memory: {one_more:.0f} ms; at {SMALL:,}: {at_first:.0f} ms",
            one_more / at_first,
            2,
        ),
        (
            f"First sync: {first_push:.1f} s out, {first_pull:.1f} s in; Pack: {packing:.1f} s",
            (first_push + first_pull) / packing,
            3,
        ),
    ]
    for title, figure, goal in figures:
        print(f"{title}: {figure:.2f} (goal {goal}){' MISSED' * (figure > goal)}")
    print(f"Peak memory: {peaks[0]:.0f} MiB sending, {peaks[1]:.0f} MiB receiving")
    return any(figure > goal for _, figure, goal in figures)


if __name__ == "__main__":
    sys.exit(main())
