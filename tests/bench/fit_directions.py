"""The two directions among a model's vectors that `search/scoring.py` measures queries along."""

from collections import defaultdict

import numpy as np

from mnemon_server.view.queries import queries_in


def with_origins(sets):
    """Each question names its project, or the data set that it was made from."""

    def marked(name, store):
        origin = store["store"] if name == "prompts-dev" else name.partition("-")[0]
        return store | {"questions": [each | {"origin": origin} for each in store["questions"]]}

    return {name: [marked(name, store) for store in stores] for name, stores in sets.items()}


class Directions:
    """Each is the difference between the means of two kinds of query."""

    def __init__(self, sets, embedded):
        self._vectors = defaultdict(list)
        self._known = {}
        if embedded.kind in ("none", "other"):
            return
        for name, stores in sets.items():
            for question in (each for store in stores for each in store["questions"]):
                text, kind = question["query"], name
                if name == "prompts-dev":
                    text, kind = queries_in(text).whole, bool(question["evidence"])
                if text and name != "commits-dev":
                    self._vectors[kind, question["origin"]].append(embedded.encoded(text).vector)

    def without(self, origin):
        """A query is measured along directions that no query of its origin went into."""
        if self._vectors and origin not in self._known:
            means = defaultdict(list)
            for (kind, own), vectors in self._vectors.items():
                if own != origin:
                    means[kind].append(np.mean(vectors, axis=0))
            needing, needless = (np.mean(means.pop(kind), axis=0) for kind in (True, False))
            others = np.mean([mean for [mean] in means.values()], axis=0)
            found = {"software": needing - others, "specific": needing - needless}
            self._known[origin] = {name: v / np.linalg.norm(v) for name, v in found.items()}
        return self._known.get(origin, {})

    def table(self):
        return {
            name: np.rint(1000 * vector).astype(int).tolist()
            for name, vector in self.without(None).items()
        }
