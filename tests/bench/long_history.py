"""The cost of a long document's history: its size, and the time and memory of erasing it.

python -m tests.bench.long_history 500
"""

import argparse
import os
import random
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.harness import Server, files_holding

LINES = 3_700
"""About 195 KB."""


def measure(root, revisions, *, in_a_turn):
    chance = random.Random(1)
    lines = [f"Step {n}: run job {chance.getrandbits(128):032x}" for n in range(LINES)]
    server = Server({"dataDir": str(root), "embedding": {"enabled": False}})
    try:
        for number in range(60):
            server.call("runtime.add", target="memory", content=f"Rule {number} holds.")
        document = server.call("documents.create", title="Long", content="\n".join(lines))
        for revision in range(1, revisions):
            old = lines[at := chance.randrange(LINES)]
            lines[at] = f"Edit {revision} of the quokka, {chance.getrandbits(64):016x}"
            edit = {"oldText": old, "newText": lines[at]}
            server.call("documents.update", id=document["id"], revision=revision, **edit)
        history = (root / "state/mnemon-server/documents.db").stat().st_size
        if in_a_turn:
            turn = {"sessionId": "s", "turnId": "t"}
            server.call("view.compile", **turn)
            server.call("view.call", **turn, tool="mnemon_document_search", input={"query": "job"})
        began = time.perf_counter()
        server.call("documents.delete", id=document["id"], erase=True)
        waited = time.perf_counter() - began
        status = Path(f"/proc/{server.process.pid}/status").read_text()
        peak = int(status.split("VmHWM:")[1].split()[0]) * 1_024
    finally:
        server.stop()
    assert files_holding(root, "quokka") == []
    print(
        f"{'With a' if in_a_turn else 'With no'} turn open: history {history / 1e6:.1f} MB, erased "
        f"in {waited:.2f} s, peak memory {peak / 1e6:.0f} MB"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("revisions", type=int)
    revisions = parser.parse_args().revisions
    with TemporaryDirectory() as scratch:
        os.environ["MNEMON_SERVER_CONFIG"] = f"{scratch}/settings.json"
        for in_a_turn in (False, True):
            measure(Path(scratch, str(in_a_turn)), revisions, in_a_turn=in_a_turn)


if __name__ == "__main__":
    main()
