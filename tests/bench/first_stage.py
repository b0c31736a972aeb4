"""What the approximate first stage costs in recall@10, in a root that `tests.bench.speed` left.

    python -m tests.bench.first_stage DATA ROOT

The exact one compares whole vectors, not their signs, and passes on over 1,000 records.
"""

import sys
from functools import cached_property
from pathlib import Path
from statistics import fmean

import numpy as np

from mnemon_protocol.embedding import EmbeddingSettings
from mnemon_server.search import ranking
from mnemon_server.search.analysis import digest
from mnemon_server.search.embedding import Embedding
from mnemon_server.search.query import Query
from mnemon_server.search.records import EVERYTHING
from mnemon_server.search.shortlist import SEEDS
from mnemon_server.search.snapshot import Snapshot
from tests.bench import corpus
from tests.bench.speed import index_folder


class Exact(Snapshot):
    @cached_property
    def matrix(self):
        return np.concatenate([run.vectors(np.arange(run.size)) for run in self.vectors])

    def distances(self, vector, start=0):
        cosines = self.matrix @ (vector / np.linalg.norm(vector))
        return np.arccos(cosines.clip(-1, 1)) * (len(vector) / np.pi)


def main(data, root):
    embedding, stored = Embedding(EmbeddingSettings()), index_folder(root).read()
    parts = stored.terms, stored.vectors[embedding.identity]
    snapshots = {SEEDS: Snapshot(*parts), 1_000: Exact(*parts)}
    for snapshot in snapshots.values():
        snapshot.table.extend(np.concatenate([run.arrays["rows"] for run in stored.terms]))
    scores = []
    for store in corpus.speed_stores(data, corpus.SPEED_SETS[:2]):
        keys = {digest(memory["content"]): memory["key"] for memory in store["memories"]}
        for question in store["questions"][1::2]:
            encoded = embedding.encode_query(question["query"])
            scores.append([])
            for seeds, snapshot in snapshots.items():
                query = Query(snapshot, question["query"], encoded)
                ranked = ranking.weigh(snapshot, query, snapshot.allowed(EVERYTHING), 10, seeds)
                digests = snapshot.rows["digest"][ranked.positions[ranked.order]].tolist()
                scores[-1].append(corpus.recall_of([*map(keys.get, digests)], question))
    row = [snapshot.size, len(scores), *map(fmean, zip(*scores, strict=True))]
    corpus.print_table(["Memories", "Questions", "Approximate", "Exact"], [row])


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
