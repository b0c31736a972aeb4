"""A space in PostgreSQL beside the native space that it was moved from, through stdio.

    python -m tests.bench.postgres DATA WORK [--large ROOT] [--parts sets large writers sizes]
    python -m tests.bench.postgres DATA WORK --parts throughput

It needs `postgres`, with pgvector, on the PATH. ROOT is a store that `tests.bench.speed` left
behind; all parts but `sets` and `throughput` need it. WORK keeps the cluster and the roots, so a
rerun is quick. Nothing is embedded twice: PostgreSQL is given the vectors of the native space.
"""

import argparse
import json
import os
import shutil
import threading
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from pathlib import Path
from statistics import mean, median, quantiles

import numpy as np

from mnemon_server.providers.postgres.schema import schema_of
from mnemon_server.providers.postgres.session import SpaceSql
from mnemon_server.providers.postgres.vectors import Vectors, signs_of
from mnemon_server.search.folder import IndexFolder
from tests.bench import corpus
from tests.bench.driver import Raw, milliseconds
from tests.bench.speed import unseen
from tests.faults.soak import usage_of
from tests.harness import Refused, Server
from tests.postgres.cluster import Cluster

WRITERS, WRITES_EACH, WRITES, WARM_UP = 16, 100, 100, 10
NO_VECTORS = {"embedding": {"enabled": False}}


def connected(cluster, root, **options):
    server = Raw(root, **options)
    settings = cluster.settings() | {"timeoutMs": 300_000}
    server.call("providers.configure", id="postgres", settings=settings)
    return server


def moved(cluster, root, space_ids):
    """For each native space, its copy."""
    server, copies = connected(cluster, root, **NO_VECTORS), {}
    for space_id in space_ids:
        copy = server.call("spaces.create", name=f"Copy of {space_id}", providerId="postgres")["id"]
        began = time.perf_counter()
        reply = server.call("spaces.move", spaceId=space_id, targetSpaceId=copy)
        print(f"Moved {reply['verified']:,} memories in {time.perf_counter() - began:.0f} s")
        lend_vectors(cluster, root / "state/mnemon-server/index/spaces" / space_id, copy)
        copies[space_id] = copy
    server.close()
    return copies


def lend_vectors(cluster, index, space_id):
    """A move keeps the order of arrival, which is also that of the native index."""
    [(model, runs)] = IndexFolder(index).read().vectors.items()
    vectors, name = Vectors(model), schema_of(space_id)
    table = vectors.table.replace("space", name, 1)
    with cluster.connect(raw=True) as db:
        vectors.create(SpaceSql(db, name), runs[0].arrays["values"].shape[1])
        query = "SELECT indexname, indexdef FROM pg_indexes WHERE schemaname = $1 AND indexdef ~ $2"
        hnsw, definition = db.execute(query, [name, "hnsw"]).fetchone()
        db.execute(f"DROP INDEX {name}.{hnsw}")
        with db.cursor().copy(f"COPY {table} FROM STDIN") as copy:
            for run in runs:
                for place, values in enumerate(run.arrays["values"]):
                    packed = run.take(np.array([place]), 0).packed()
                    copy.write_row((run.start + place + 1, signs_of(values), packed))
        db.execute(definition)
        db.execute("VACUUM ANALYZE")


def compare(server, pairs, questions):
    """Each question has a `space`, and `evidence` that is texts. The two sides take turns."""
    scores, times = defaultdict(list), defaultdict(list)
    for number, question in enumerate(questions):
        sides = [*enumerate((question["space"], pairs[question["space"]]))]
        for side, space_id in sides[:: 1 if number % 2 else -1]:
            params = {"spaceIds": [space_id], "policy": "exhaustive-v1"}
            # With its own trailing space, neither side is given the other's encoding of the query.
            query, began = question["query"] + " " * side, time.perf_counter()
            reply = server.call("recall", query=query, **params)
            times[side].append(1_000 * (time.perf_counter() - began))
            assert not reply["problems"], reply["problems"]
            found = [each["content"] for each in reply["results"]]
            scores[side].append(corpus.recall_of(found, question))
    recalls, medians = [mean(scores[0]), mean(scores[1])], [median(times[0]), median(times[1])]
    tails = (quantiles(times[side], n=100)[-1] for side in (0, 1))
    speeds = (f"{each:.1f}" for each in (*medians, medians[1] / medians[0], *tails))
    return [len(questions), *recalls, recalls[1] - recalls[0], *speeds]


def questions_of(store, space_id):
    texts = {memory["key"]: memory["content"] for memory in store["memories"]}
    return [
        each | {"space": space_id, "evidence": [[*map(texts.get, g)] for g in each["evidence"]]}
        for each in store["questions"]
    ]


def print_comparison(options, cluster, root, pairs, questions):
    server = connected(cluster, root)
    server.wait_for_vectors()
    compare(server, pairs, [each[0] for each in questions.values()] * 5)
    rows = [[name, *compare(server, pairs, q[:: options.every])] for name, q in questions.items()]
    server.close()
    recall = ["Native @10", "PostgreSQL @10", "Difference"]
    speed = ["Native, ms", "PostgreSQL, ms", "Ratio", "Native p99", "PostgreSQL p99"]
    corpus.print_table(["Set", "Questions", *recall, *speed], rows)


def sets(options, cluster):
    root, note = options.work / "sets", options.work / "sets.json"
    if not note.exists():
        shutil.rmtree(root, ignore_errors=True)
        server, questions = Raw(root), defaultdict(list)
        for name in corpus.QUALITY_SETS:
            for store in corpus.speed_stores(options.data, [name]):
                space_id = server.call("spaces.create", name=name)["id"]
                fields = (
                    {key: m[key] for key in ("content", "createdAt")} for m in store["memories"]
                )
                server.store([each | {"spaceId": space_id} for each in fields])
                questions[name] += questions_of(store, space_id)
        server.wait_for_vectors()
        server.close()
        space_ids = {each["space"] for some in questions.values() for each in some}
        note.write_text(json.dumps([moved(cluster, root, space_ids), questions]))
    print_comparison(options, cluster, root, *json.loads(note.read_text()))


def large_space(options, cluster):
    root, note = options.work / "large", options.work / "large.json"
    if not note.exists():
        shutil.rmtree(root, ignore_errors=True)
        shutil.copytree(options.large, root)
        note.write_text(json.dumps(moved(cluster, root, ["default"])))
    return root, json.loads(note.read_text())["default"]


def large(options, cluster):
    root, space_id = large_space(options, cluster)
    questions = {
        name: [
            q for s in corpus.speed_stores(options.data, [name]) for q in questions_of(s, "default")
        ]
        for name in corpus.QUALITY_SETS[:2]
    }
    print_comparison(options, cluster, root, {"default": space_id}, questions)


def sizes(options, cluster):
    name = schema_of(large_space(options, cluster)[1])
    with cluster.connect() as db:
        (count,) = db.execute(f"SELECT count(*) FROM {name}.memories").fetchone()
        rows = db.execute(
            "SELECT relname, pg_table_size(oid) / %s FROM pg_class"
            " WHERE relnamespace = %s::regnamespace AND relkind IN ('r', 'i') ORDER BY 2 DESC",
            [count, name],
        ).fetchall()
    rows = [row for row in rows if row[1]]
    corpus.print_table(["Relation", "Bytes a memory"], [*rows, ["All", sum(r[1] for r in rows)]])


def writers(options, cluster):
    """Into a copy of the large space, so that the kept one stays as it is."""
    root, space_id = large_space(options, cluster)
    with cluster.connect("template1") as db:
        db.execute("DROP DATABASE IF EXISTS writers")
        db.execute("CREATE DATABASE writers TEMPLATE postgres STRATEGY file_copy")
    shutil.rmtree(root := options.work / "writers", ignore_errors=True)
    os.environ["MNEMON_SERVER_CONFIG"] = f"{root}-settings.json"
    servers = [Server({"dataDir": str(root), **NO_VECTORS}) for _ in range(WRITERS)]
    first = servers[0]
    first.call("providers.configure", id="postgres", settings=cluster.settings("writers"))
    texts = [f"{t} Noted {n} times." for n, t in enumerate(corpus.texts(options.data, 3_000))]

    def remember(server, text):
        return server.call("remember", content=text, spaceId=space_id)["id"]

    def count():
        return first.call("memories.list", spaceId=space_id, limit=1)["total"]

    alone = median(milliseconds(remember, first, texts.pop()) for _ in range(WRITES))
    before, acknowledged, refusals, halfway = count(), {}, [], threading.Event()

    def write(number):
        for text in texts[number * WRITES_EACH :][:WRITES_EACH]:
            while text not in acknowledged:
                try:
                    acknowledged[text] = remember(servers[number], text), time.perf_counter()
                except Refused as refusal:
                    assert refusal.kind in ("unavailable", "outcomeUnknown"), refusal
                    refusals.append(refusal.kind)
                    time.sleep(0.5)
            if len(acknowledged) >= WRITERS * WRITES_EACH // 2:
                halfway.set()

    with ThreadPoolExecutor(WRITERS) as threads:
        done = threads.map(write, range(WRITERS))
        halfway.wait()
        steady = [at for _, at in acknowledged.copy().values()][2 * WRITERS :]
        cluster.stop("immediate")
        cluster.start()
        list(done)
    found = {
        text: first.call("memories.get", id=memory_id, spaceId=space_id)["content"]
        for text, (memory_id, _) in acknowledged.items()
    }
    figures = {
        "`remember` by one process, median, ms": f"{alone:.1f}",
        f"Writes a second by {WRITERS} processes": round(len(steady) / (steady[-1] - steady[0])),
        "Acknowledged": len(acknowledged),
        "Refused during the outage, and sent again": len(refusals),
        "Of those, outcome unknown": refusals.count("outcomeUnknown"),
        "Lost": sum(text != content for text, content in found.items()),
        "Stored twice": count() - before - len(acknowledged),
    }
    for server in servers:
        server.stop()
    corpus.print_table(["Measure", "Result"], figures.items())


def throughput(options, cluster):
    """Writers that share one new space, with no outage."""
    with cluster.connect("template1") as db:
        db.execute("DROP DATABASE IF EXISTS throughput")
        db.execute("CREATE DATABASE throughput")
    shutil.rmtree(root := options.work / "throughput", ignore_errors=True)
    servers = [Raw(root, **NO_VECTORS) for _ in range(options.writers)]
    first, texts = servers[0], corpus.texts(options.data, options.memories, trivia=False)
    first.call("providers.configure", id="postgres", settings=cluster.settings("throughput"))
    space_id = first.call("spaces.create", name="Shared", providerId="postgres")["id"]
    first.store([{"content": text, "spaceId": space_id} for text in texts])
    with cluster.connect("throughput") as db:
        db.execute("VACUUM ANALYZE")  # or autovacuum would do so during the writes
    fresh = unseen(texts)

    def write(server, some):
        for text in some:
            server.call("remember", content=text, spaceId=space_id)

    def seconds_for(count):
        shares = [[*islice(fresh, count)] for _ in servers]
        began = time.perf_counter()
        with ThreadPoolExecutor(len(servers)) as threads:
            list(threads.map(write, servers, shares))
        return time.perf_counter() - began

    def cpu_seconds():
        with cluster.connect() as db:
            query = "SELECT pid FROM pg_stat_activity WHERE datname = 'throughput'"
            backends = [pid for (pid,) in db.execute(query)]
        groups = [server.process.pid for server in servers], backends
        return np.array([sum(usage_of(pid).cpu_seconds for pid in pids) for pids in groups])

    seconds_for(WARM_UP)
    before, seconds, count = cpu_seconds(), seconds_for(WRITES_EACH), len(servers) * WRITES_EACH
    ours, theirs = (cpu_seconds() - before) * 1_000 / count
    total = first.call("memories.list", spaceId=space_id, limit=1)["total"]
    assert total == len(texts) + len(servers) * WARM_UP + count
    for server in servers:
        server.close()
    figures = {
        f"Writes a second by {len(servers)} processes (goal 200)": round(count / seconds),
        "CPU ms a write, in the servers": f"{ours:.2f}",
        "CPU ms a write, in PostgreSQL's backends": f"{theirs:.2f}",
    }
    corpus.print_table(["Measure", "Result"], figures.items())


def main():
    parts = {part.__name__: part for part in (sets, large, sizes, writers, throughput)}
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--large", type=Path)
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    parser.add_argument("--every", type=int, default=1, help="Ask only every Nth question.")
    parser.add_argument("--writers", type=int, default=WRITERS, help="For `throughput`.")
    parser.add_argument("--memories", type=int, default=10_000, help="For `throughput`.")
    options = parser.parse_args()
    options.work.mkdir(parents=True, exist_ok=True)
    memory = {"shared_buffers": "1GB", "maintenance_work_mem": "512MB"}
    cluster = Cluster(options.work / "cluster", **memory)
    try:
        for name in options.parts:
            parts[name](options, cluster)
    finally:
        cluster.stop()
    print(f"Load average: {os.getloadavg()[0]:.1f}")


if __name__ == "__main__":
    main()
