"""Measures a peer on a store that is kept between runs. It runs in the peer's own environment.

    PYTHON kept_peer.py SCRIPT PEER HOME INPUT [--fill-only]

SCRIPT has the class `Peer`, which drives a peer over stdio. A store that this run has to fill
also gives the speed of import.
"""

import json
import re
import runpy
import shutil
import sys
from pathlib import Path
from statistics import median


def main(script, name, home, path, fill_only=None):
    library, given, home = runpy.run_path(script), json.loads(Path(path).read_bytes()), Path(home)
    timed, figures, queries = library["timed"], {}, given["queries"]

    def peer_in(folder):
        return library["Peer"](name, folder.resolve(), Path(sys.prefix).parent / "model", {})

    if not (home / "filled").exists():
        shutil.rmtree(home, ignore_errors=True)
        peer = peer_in(home)
        memories = [(f"m{number}", text) for number, text in enumerate(given["texts"])]
        figures["load_per_s"] = len(memories) / peer.load(memories)
        peer.stop()
        (home / "filled").touch()
    if fill_only:
        return figures
    shutil.rmtree(copy := home.with_name("copy"), ignore_errors=True)
    peer, spawns = peer_in(shutil.copytree(home, copy, symlinks=True)), []
    for _ in range(3):
        if spawns:
            peer.stop()
        spawns.append(timed(lambda: peer.start().recall(queries[0])))
    figures["spawn_s"] = median(spawns)
    figures["recall_p50_ms"] = 1_000 * median(timed(peer.recall, query) for query in queries)
    writes = (timed(peer.write, f"new{number}", text) for number, text in enumerate(given["new"]))
    figures["write_p50_ms"] = 1_000 * median(writes)
    status = Path(f"/proc/{peer.process.pid}/status").read_text()
    figures["rss_mib"] = int(re.search(r"VmRSS:\s+(\d+)", status)[1]) / 1024
    assert peer.recall(queries[0]), "the store is empty"
    peer.stop()
    shutil.rmtree(copy)
    return figures


if __name__ == "__main__":
    print(json.dumps(main(*sys.argv[1:])))
