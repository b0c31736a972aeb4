"""Speed and memory through stdio, with default settings, beside the peers.

    python -m tests.bench.speed DATA WORK [--sizes 1000 10000 100000 1000000]
        [--embed-up-to 100000] [--peers SCRIPT VENVS] [--plot FILE.svg]
    python -m tests.bench.speed DATA WORK --peers SCRIPT VENVS --goals [--sizes 1000 10000 100000]
    python -m tests.bench.speed DATA WORK --peers SCRIPT VENVS --prepare

`--goals` measures only what the goals need. The slowest peer's store is filled once and kept;
`--prepare` does just that. The largest store has vectors lent by the middle one.

The roots stay in WORK, a scratch folder. Those above 10,000 memories are filled only once,
and only that run shows how fast they import. Those above `--embed-up-to`, which must be one of the
sizes, have vectors lent by the root of that size.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import time
import uuid
from itertools import cycle
from pathlib import Path
from statistics import median, quantiles

import numpy as np

from mnemon_server.search.folder import IndexFolder
from mnemon_server.search.runs import VectorRun, end_of
from tests.bench import corpus
from tests.bench.driver import PEERS, Raw, add_peer_options, milliseconds

PEERS_UP_TO = 10_000
QUERIES, WRITES, SPAWNS, IMPORTED = 600, 100, 5, 5_000
PEER_QUERIES, PEER_WRITES = 50, 30
SLOW_TO_FILL = "mcp-memory-service"
MEASURES = {
    "recall_p50_ms": "Recall, median, ms",
    "recall_p99_ms": "Recall, p99, ms",
    "after_write_ms": "Recall after a write, ms",
    "after_other_ms": "Recall after another process's write, ms",
    "importing_ms": "Recall during an import, ms",
    "write_p50_ms": "`remember`, median, ms",
    "load_per_s": "Import with vectors, a second",
    "keywords_per_s": "Import until keywords find it, a second",
    "initialize_s": "Spawn to `initialize`, s",
    "spawn_s": "Spawn to first recall, s",
    "rss_mib": "Resident memory, MiB",
}


def items(texts):
    return [{"content": text} for text in texts]


def index_folder(root):
    return IndexFolder(root / "state/mnemon-server/index/spaces/default")


def fill(root, texts, with_vectors, model=None):
    shutil.rmtree(root, ignore_errors=True)
    server = Raw(root, embedding={"enabled": with_vectors, "model": model})
    if with_vectors:
        server.wait_for_vectors()  # as for the peers, loading the model does not count
    began = time.perf_counter()
    server.store(items(texts))
    server.call("recall", query=texts[-1], mode="keyword")
    figures = {"keywords_per_s": len(texts) / (time.perf_counter() - began)}
    if with_vectors:
        server.wait_for_vectors()
        figures["load_per_s"] = len(texts) / (time.perf_counter() - began)
    while end_of(index_folder(root).read().terms) < len(texts):
        time.sleep(0.2)
    server.close()
    return figures


def lend_vectors(root, lender):
    """Real vectors of other texts, drawn at random: a search does the same work on them."""
    [(model, runs)] = index_folder(lender).read().vectors.items()
    real, folder, chance = VectorRun.joined(runs), index_folder(root), np.random.default_rng(1)
    size = end_of((stored := folder.read()).terms)
    lent = [
        real.take(chance.integers(real.size, size=min(real.largest, size - start)), start)
        for start in range(0, size, real.largest)
    ]
    folder.write(stored._replace(vectors={model: tuple(lent)}))


def spawn(root, query, model):
    began = time.perf_counter()
    server = Raw(root, embedding={"model": model})
    initialized = time.perf_counter()
    server.call("recall", query=query)
    seconds = initialized - began, time.perf_counter() - began
    server.close()
    return seconds


def measure(root, queries, fresh, model=None, goals_only=False):
    """Every query is asked once. `fresh` yields texts that the store does not hold."""

    def recall():
        return milliseconds(server.call, "recall", query=next(queries))

    def after_a_write_by(writer):
        writer.call("remember", content=next(fresh))
        return recall()

    spawns = [spawn(root, next(queries), model) for _ in range(SPAWNS)]
    figures = dict(
        zip(("initialize_s", "spawn_s"), map(median, zip(*spawns, strict=True)), strict=True)
    )
    server = Raw(root, embedding={"model": model})
    recall()
    server.wait_for_vectors()
    time.sleep(1)
    times = [recall() for _ in range(QUERIES)]
    figures |= {"recall_p50_ms": median(times), "recall_p99_ms": quantiles(times, n=100)[-1]}
    writes = [milliseconds(server.call, "remember", content=next(fresh)) for _ in range(WRITES)]
    figures |= {"write_p50_ms": median(writes), "rss_mib": server.resident_mib()}
    if goals_only:
        server.close()
        return figures
    server.wait_for_vectors()
    figures["after_write_ms"] = median(after_a_write_by(server) for _ in range(WRITES))
    other = Raw(root)
    other.wait_for_vectors()
    figures["after_other_ms"] = median(after_a_write_by(other) for _ in range(WRITES))
    other.close()
    server.store(items(next(fresh) for _ in range(IMPORTED)))
    figures["importing_ms"] = median(recall() for _ in range(WRITES))
    server.wait_for_vectors()
    server.close()
    return figures


def unseen(texts):
    return (f"{text} Noted {n} times." for n, text in enumerate(cycle(texts)))


def ours(options, size, texts):
    root, filled, loading = options.work / str(size), options.work / f"{size}.filled", {}
    if size <= PEERS_UP_TO or not filled.exists():
        loading = fill(root, texts, with_vectors=size <= options.embed_up_to)
        if size > options.embed_up_to:
            lend_vectors(root, options.work / str(options.embed_up_to))
        filled.touch()
    copy = shutil.copytree(root, options.work / uuid.uuid4().hex)
    os.sync()
    figures = measure(copy, iter(corpus.queries(options.data, 10_000)), unseen(texts))
    shutil.rmtree(copy)
    return loading | figures


def theirs(options, peer, size, *flags):
    """A kept store gives no speed of import. The peer that has one is far the slower at that."""
    (script, venvs), home = options.peers, options.work / peer / str(size)
    if peer != SLOW_TO_FILL or size <= options.sizes[0] or not (options.goals or options.prepare):
        shutil.rmtree(home, ignore_errors=True)
    texts = corpus.texts(options.data, size + PEER_WRITES, trivia=False)
    queries = corpus.queries(options.data, PEER_QUERIES)
    given = {"texts": texts[:size], "new": texts[size:], "queries": queries}
    (path := options.work / f"{peer}-{size}.json").write_text(json.dumps(given))
    driver = [venvs / peer / "bin/python", "-P", Path(__file__).with_name("kept_peer.py")]
    command = [*driver, script, peer, home, path, *flags]
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)


def for_goals(options):
    small, middle, large = options.sizes
    results = {}

    def own(model, size, lender=None):
        root = options.work / f"{model}-{size}"
        texts = corpus.texts(options.data, size, trivia=False)
        loading = fill(root, texts, not lender, model)
        if lender:
            lend_vectors(root, options.work / f"{model}-{lender}")
        os.sync()
        queries = iter(corpus.queries(options.data, 10_000))
        results[model, size] = loading | measure(root, queries, unseen(texts), model, True)

    # Each of our runs is next in time to the one that it is compared with.
    results[PEERS[0], middle] = theirs(options, PEERS[0], middle)
    own("english", middle)
    results[PEERS[1], middle] = theirs(options, PEERS[1], middle)
    own("fast", middle)
    own("english", large, lender=middle)
    own("fast", small)
    return results | {(peer, small): theirs(options, peer, small) for peer in PEERS}


def print_goals(results, small, middle, large):
    def lead(model, size, key):
        peers = [results[peer, size][key] for peer in PEERS if key in results[peer, size]]
        own = results[model, size][key]
        return own / max(peers) if key == "load_per_s" else min(peers) / own

    recall = "recall_p50_ms"
    at_least = [
        (f"Recall at {middle:,}", lead("english", middle, recall), 5),
        ("`remember`", lead("english", middle, "write_p50_ms"), 2),
        ("Import", lead("english", middle, "load_per_s"), 2),
        ("Spawn to first recall", lead("english", middle, "spawn_s"), 2),
        (f"Recall with `fast` at {middle:,}", lead("fast", middle, recall), 10),
        (f"Recall with `fast` at {small:,}", lead("fast", small, recall), 5),
    ]
    growth = results["english", large][recall] / results["english", middle][recall]
    at_most = [
        ("Memory, of the better peer's", 1 / lead("english", middle, "rss_mib"), 0.7),
        (f"Recall at {large:,}, of that at {middle:,}", growth, 2),
    ]
    rows = [(f"{what}, times faster", got, goal, got >= goal) for what, got, goal in at_least]
    rows += [(what, got, goal, got <= goal) for what, got, goal in at_most]
    corpus.print_table(
        ["Measure", "Measured", "Goal", ""],
        [(what, f"{got:.2f}", str(goal), "" if met else "Missed") for what, got, goal, met in rows],
    )


def in_full(options):
    results = {}
    for size in options.sizes:
        texts = corpus.texts(options.data, size, trivia=False)
        results["mnemon-server", size] = ours(options, size, texts)
        for peer in PEERS if options.peers and size <= PEERS_UP_TO else ():
            results[peer, size] = theirs(options, peer, size)
        print({name: each for (name, at), each in results.items() if at == size}, file=sys.stderr)
    return results


def plot(path, results):
    """Needs matplotlib: `uv run --with matplotlib`."""
    from matplotlib import pyplot

    pyplot.rcParams["svg.fonttype"] = "none"
    figure, axes = pyplot.subplots(figsize=(6.4, 3.6), layout="constrained")
    for name in dict.fromkeys(name for name, _ in results):
        line = {size: each["recall_p50_ms"] for (who, size), each in results.items() if who == name}
        axes.loglog([*line], [*line.values()], marker="o", label=name)
    axes.set(xlabel="Memories", ylabel="Median recall through stdio, ms", ylim=(1, None))
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter("{x:,.0f}")
    axes.grid(alpha=0.3)
    axes.legend()
    figure.savefig(path, metadata={"Date": None})


def main():
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--sizes", type=int, nargs="+")
    parser.add_argument("--embed-up-to", type=int, default=100_000)
    parser.add_argument("--goals", action="store_true")
    parser.add_argument("--prepare", action="store_true")
    parser.add_argument("--plot", type=Path)
    add_peer_options(parser)
    options = parser.parse_args()
    options.work.mkdir(parents=True, exist_ok=True)
    options.sizes = options.sizes or [1_000, 10_000, *[100_000] * options.goals]
    if options.prepare:
        theirs(options, SLOW_TO_FILL, options.sizes[1], "--fill-only")
        return
    results = for_goals(options) if options.goals else in_full(options)

    def cell(value):
        return "" if value is None else f"{value:,.0f}" if value >= 100 else f"{value:.3g}"

    corpus.print_table(
        ["Measure", *(f"{name}, {size:,}" for name, size in results)],
        [
            [label, *(cell(figures.get(key)) for figures in results.values())]
            for key, label in MEASURES.items()
            if any(key in figures for figures in results.values())
        ],
    )
    if options.goals:
        print_goals(results, *options.sizes)
    print(f"Load average: {os.getloadavg()[0]:.1f}")
    if options.plot:
        plot(options.plot, results)


if __name__ == "__main__":
    main()
