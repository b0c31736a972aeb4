"""Recall and silence through stdio, with default settings.

    python -m tests.bench.quality DATA [--model NAME] [--large ROOT] [--peers SCRIPT VENVS]

ROOT is a large store that `tests.bench.speed` left behind. It is only read.
"""

import argparse
import random
import tempfile
import uuid
from collections import defaultdict
from pathlib import Path
from statistics import fmean

from tests.bench import corpus
from tests.bench.driver import PEERS, Raw, add_peer_options, run_peer
from tests.search import labelled_stores

TINY_STORES = 25
STRANGERS = 200


class Space:
    """One labelled store, in a space of its own."""

    def __init__(self, server, store):
        self.server, self.store = server, store
        self.id = server.call("spaces.create", name=uuid.uuid4().hex, description="One store")["id"]
        items = [corpus.as_item(each) | {"spaceId": self.id} for each in store["memories"]]
        self.keys = defaultdict(list)  # a repeated text is stored once
        for memory_id, memory in zip(server.store(items), store["memories"], strict=True):
            self.keys[memory_id].append(memory["key"])
        server.wait_for_vectors()

    def recall(self, query, **params):
        return self.server.call("recall", query=query, spaceIds=[self.id], **params)["results"]

    def scores(self, question):
        """Recall@10 and @5 of all results, and @5 of those that the default policy keeps."""
        every, kept = (
            [self.keys[each["id"]] for each in self.recall(question["query"], **params)]
            for params in ({"policy": "exhaustive-v1"}, {})
        )
        tops = every, every[:5], kept[:5]
        return [corpus.recall_of([key for keys in top for key in keys], question) for top in tops]


def measure(model, stores, strangers):
    scores, silent = [], []
    with tempfile.TemporaryDirectory() as scratch:
        server = Raw(Path(scratch) / "root", embedding={"model": model})
        for number, store in enumerate(stores):
            space = Space(server, store)
            scores += map(space.scores, store["questions"])
            silent += [not space.recall(query) for query in strangers[number :: len(stores)]]
        server.close()
    return [len(scores), *map(fmean, zip(*scores, strict=True)), fmean(silent)]


def asked_of(stores):
    queries = [each["query"] for store in stores for each in store["questions"]]
    return random.Random(1).sample(queries, min(STRANGERS, len(queries)))


def main():
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--model", default="english")
    parser.add_argument("--large", type=Path)
    add_peer_options(parser)
    options = parser.parse_args()
    sets = {
        name: [*map(corpus.answerable, stores)]
        for name, stores in corpus.read_sets(options.data).items()
    }
    files = {name: options.data / f"{name}.jsonl" for name in sets}
    _, _, facts, turns, english, chinese = sets.values()
    trivia, gossip, chance = asked_of(english), asked_of(facts), random.Random(2)
    cases = [(name, stores, gossip if "xquad" in name else trivia) for name, stores in sets.items()]
    tiny = [corpus.part_of(chance.choice(facts + turns), 3, chance) for _ in range(TINY_STORES)]
    cases.append(("3 memories", tiny, trivia))
    first, second = corpus.halves(chinese[0])
    cases.append(("half of xquad-zh-dev", [first], asked_of([second])))
    android = corpus.answerable(labelled_stores.android())
    for store in (
        android,
        labelled_stores.software(),
        labelled_stores.chat(),
        labelled_stores.languages(),
    ):
        cases.append((f"{store['store']} (model-labelled)", [store], trivia))
    rows = ([name, *measure(options.model, *case)] for name, *case in cases)
    header = ["Set", "Questions", "@10", "@5", "@5, default policy", "Unrelated queries silent"]
    corpus.print_table(header, rows)

    if options.large:
        server = Raw(options.large, writeEnabled=False)
        count = server.call("memories.list", limit=1)["total"]
        shares = [
            fmean(not server.call("recall", query=query)["results"] for query in queries)
            for queries in (trivia, gossip)
        ]
        server.close()
        corpus.print_table(["Memories", "Unrelated silent", "Related silent"], [[count, *shares]])
    if options.peers:
        rows = [
            [peer, *(run_peer(options, peer, "quality", f)["recall_at_10"] for f in files.values())]
            for peer in PEERS
        ]
        corpus.print_table(["Recall@10", *files], rows)


if __name__ == "__main__":
    main()
