"""How the CPU time of bulk writes grows: a tenth of a space is imported, merged and moved.

    python -m tests.bench.growth DATA WORK [--sizes 10000 100000] [--rounds 3]

Embeddings are off. The time includes the keyword indexing that follows, which else would begin
before the reply to a large request and after that to a small one. The roots stay in WORK, a scratch
folder, and are filled only once. It fails if a cost grows over 1.2 times as fast as the size.
"""

import argparse
import json
import shutil
import sys
import time
from pathlib import Path

from mnemon_protocol.memories import MAX_IMPORT_ITEMS
from tests.bench.sweeping.meter import Meter
from tests.bench.sweeping.roots import Inputs
from tests.harness import Server

ALLOWANCE = 1.2
INDEX_SAVED_SECONDS = 1.5


def serve(root):
    return Server({"dataDir": str(root), "embedding": {"enabled": False}})


def call(server, method, **params):
    return server.send(method, **params).result()


def filled(data, work, size):
    root = work / f"growth-{size}"
    if not (done := work / f"growth-{size}.filled").exists():
        shutil.rmtree(root, ignore_errors=True)
        server, inputs = serve(root), Inputs(data, "old")
        for start in range(0, size, MAX_IMPORT_ITEMS):
            items = [inputs.memory() for _ in range(min(MAX_IMPORT_ITEMS, size - start))]
            call(server, "memories.import", items=items)
        call(server, "recall", query="load the index")
        server.stop()
        done.touch()
    return root


def measure(meter, data, work, size):
    shutil.rmtree(root := work / "growth-trial", ignore_errors=True)
    shutil.copytree(filled(data, work, size), root)
    server, inputs = serve(root), Inputs(data, "new")

    def timed(case, method, **params):
        def work():
            call(server, method, **params)
            call(server, "recall", query="index what is new")
            time.sleep(INDEX_SAVED_SECONDS)

        meter.time(size, case, server.process, work)

    def tenth():
        return [inputs.memory() for _ in range(size // 10)]

    try:
        first, second, third = (call(server, "spaces.create", name=name)["id"] for name in "abc")
        call(server, "recall", query="load the index")
        timed("memories.import, new space", "memories.import", spaceId=first, items=tenth())
        timed("spaces.move, new space", "spaces.move", spaceId=first, targetSpaceId=second)
        timed("spaces.merge", "spaces.merge", targetSpaceId="default", sourceSpaceIds=[second])
        timed("memories.import", "memories.import", spaceId="default", items=tenth())
        (lines := work / "tenth.jsonl").write_text("\n".join(map(json.dumps, tenth())))
        timed("transfer.import, new space", "transfer.import", spaceId=third, path=str(lines))
    finally:
        server.stop()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--sizes", type=int, nargs=2, default=[10_000, 100_000])
    parser.add_argument("--rounds", type=int, default=3)
    given, meter = parser.parse_args(), Meter()
    given.work.mkdir(parents=True, exist_ok=True)
    for size in given.sizes * given.rounds:
        measure(meter, given.data, given.work, size)
    (small, large), figures, ratios = given.sizes, meter.figures(), []
    for case in dict.fromkeys(case for _, case in figures):
        low, high = (figures[size, case][0] for size in given.sizes)
        ratios.append(high / low)
        print(f"{case:28} {low:8,.0f} ms {high:8,.0f} ms {high / low:6.1f} times")
    sys.exit(max(ratios) > ALLOWANCE * large / small)


if __name__ == "__main__":
    main()
