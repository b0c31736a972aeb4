"""Fit the ranking's weights, and give each set's recall with that whole set left out of the fit.

    python -m tests.bench.fit DATA CACHE [--kinds KIND...] [--ablate] [--write]

CACHE is a folder for the vectors. `--write` saves the weights; then run `tests.bench.fit_scores`.
"""

import argparse
import json
import re
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mnemon_server.search import ranking, weights
from mnemon_server.search.records import EVERYTHING
from mnemon_server.search.shortlist import SEEDS
from tests.bench import corpus
from tests.bench.embedded import MODELS, embedders
from tests.bench.recasting import disguised, shuffled

KINDS = ("none", *MODELS, "other")
USED = (
    ["meaning", "similarWords", "keywords", "focus", "identifiers", "date", "answerType"],
    [
        *("meaning", "distinct", "keywords", "coverage", "date", "answerType"),
        *("subject", "surroundings", "reply", "sitting", "similarWords"),
    ],
)
"""Among notes, and in a conversation."""
NAMES = [*dict.fromkeys(USED[0] + USED[1])]
WIDTH = 120
TOLERANCE = 6
"""The loss forgives an answer for having about this many other records ahead of it."""
RIDGE = 0.05


class Examples(NamedTuple):
    """The questions of one set, or of one recasting of it."""

    name: str
    importance: float
    signals: np.ndarray  # question, candidate, signal
    padding: np.ndarray  # question, candidate
    cohesion: np.ndarray
    language_fit: np.ndarray
    asked: np.ndarray  # for each evidence group, its question
    answers: np.ndarray  # group, candidate

    @property
    def source(self):
        return self.name.partition(",")[0]

    @property
    def regimes(self):
        return np.array([1 - self.cohesion, self.cohesion], np.float32).T

    def recall(self, read, unread, count):
        language_fit = self.language_fit[:, None]
        mixed = language_fit * (self.regimes @ read.T) + (1 - language_fit) * (
            self.regimes @ unread.T
        )
        scores = (self.signals @ mixed[:, :, None].astype(np.float32))[:, :, 0]
        top = np.where(self.padding, -1e3, scores).argsort(axis=1)[:, -count:]
        found = np.take_along_axis(self.answers, top[self.asked], axis=1).any(axis=1)
        return float((np.bincount(self.asked, found) / np.bincount(self.asked)).mean())


def training_sets(data, kind):
    """Name, how much the set counts, and its stores."""
    sets = corpus.read_sets(data)
    for name, stores in sets.items():
        if "zh" not in name or kind in ("none", "multilingual"):
            yield name, 0.4 if "xquad" in name and kind != "none" else 1, stores
    yield "locomo-facts-dev, shuffled", 0.3, [*map(shuffled, sets["locomo-facts-dev"])]
    if kind == "none":
        yield "xquad-en-dev, disguised", 1, [*map(disguised, sets["xquad-en-dev"])]


def gather(name, importance, stores, embedded):
    questions, groups = [], []
    for store in stores:
        snapshot = embedded.snapshot(store["memories"])
        keys = np.array([memory["key"] for memory in store["memories"]])
        for question in (each for each in store["questions"] if each["evidence"]):
            query = embedded.query(snapshot, question["query"])
            signals, found = np.zeros((WIDTH, len(NAMES)), np.float32), np.full(WIDTH, "", object)
            if ranked := ranking.weigh(snapshot, query, snapshot.allowed(EVERYTHING), WIDTH, SEEDS):
                found[: len(ranked.order)] = keys[ranked.positions[ranked.order]]
                for signal, values in ranked.signals.by_name.items():
                    signals[: len(ranked.order), NAMES.index(signal)] = values[ranked.order]
            groups += [(len(questions), np.isin(found, group)) for group in question["evidence"]]
            cohesion = ranked.cohesion if ranked else 0
            questions.append((signals, found == "", cohesion, query.language_fit))
    columns = (*zip(*questions, strict=True), *zip(*groups, strict=True))
    return Examples(name, importance, *map(np.array, columns))


class Loss:
    """log(1 + the sum over other records of exp(their score - the answer's) / TOLERANCE)."""

    def __init__(self, examples, kind):
        asked, answers = examples.asked, examples.answers
        self.examples, self.regimes = examples, examples.regimes
        self.others = np.where(examples.padding, -1e3, 0).astype(np.float32)
        np.minimum.at(self.others, asked, answers * np.float32(-1e3))
        served = (examples.language_fit > 0.5) | (kind == "none")
        counts = served * (300 * examples.importance / len(served)) / np.bincount(asked)
        self.counts = counts[asked] * answers.any(axis=1)
        self.right = examples.signals[asked, answers.argmax(axis=1)]

    def at(self, flat):
        """Its value, slope and curvature."""
        signals, asked, regimes = self.examples.signals, self.examples.asked, self.regimes
        mixed = (regimes @ flat.reshape(-1, 2).T).astype(np.float32)
        scores = (signals @ mixed[:, :, None])[:, :, 0] + self.others
        top = scores.max(axis=1, keepdims=True)
        shares = np.exp(np.maximum(scores - top, -30))
        total = shares.sum(axis=1, keepdims=True)
        shares /= total
        behind = (top + np.log(total / TOLERANCE))[asked, 0] - np.vecdot(self.right, mixed[asked])
        pull = 1 / (1 + np.exp(-behind.clip(-30, 30)))
        expected = (shares[:, None] @ signals)[:, 0]
        spread = (signals * shares[:, :, None]).mT @ signals
        spread -= expected[:, :, None] * expected[:, None]
        mass = np.bincount(asked, self.counts * pull)[:, None, None]
        both = (mass * regimes[:, :, None] * regimes[:, None]).reshape(-1, 4)
        curvature = (spread.reshape(len(both), -1).T @ both).reshape(len(NAMES), -1, 2, 2)
        curvature = curvature.transpose(0, 2, 1, 3).reshape(len(flat), -1)
        errors = (expected[asked] - self.right)[:, :, None] * regimes[asked][:, None]
        errors = errors.reshape(len(asked), -1)
        curvature += errors.T @ (errors * (self.counts * pull * (1 - pull))[:, None])
        return self.counts @ np.logaddexp(0, behind), (self.counts * pull) @ errors, curvature


def newton(function, start, free, ridge):
    """Minimises over the `free` places. `function` gives the value, slope and curvature."""

    def value_and_step(at):
        value, slope, curvature = function(at)
        step, stiff = np.zeros(len(at)), curvature[free][:, free] + ridge * np.eye(free.sum())
        step[free] = np.linalg.solve(stiff, (slope + ridge * at)[free])
        return value + ridge * at @ at / 2, step

    at = start * free
    value, step = value_and_step(at)
    for _ in range(30):
        while (tried := value_and_step(at - step))[0] > value + 1e-2:
            step = step / 2
        at, gain, (value, step) = at - step, value - tried[0], tried
        if gain < 0.05:
            break
    return at


def fit(losses, kind, start, without=(), left_out=None):
    """A signal that would count against a record is dropped, since such a weight fits one set."""
    without = [*without, *["meaning", "distinct"] * (kind == "none")]
    without += ["similarWords"] * (kind in ("none", "other"))
    free = np.array([name in used and name not in without for name in NAMES for used in USED])
    losses = [each for each in losses if each.examples.source != left_out]

    def total(at):
        return map(sum, zip(*(each.at(at) for each in losses), strict=True))

    while (found := newton(total, start.ravel(), free, RIDGE)).min() < 0:
        start, free = found.clip(0), free & (found >= 0)
    return found.reshape(-1, 2)


def save(name, tables):
    """Replace some tables of one section of the weights' file, which has a line for a signal."""
    sections = json.loads(weights.PATH.read_text(encoding="utf-8"))
    sections[name] |= tables
    text = json.dumps(sections, indent=2)
    text = re.sub(r"\[([^]]*)]", lambda numbers: f"[{' '.join(numbers[1].split())}]", text)
    weights.PATH.write_text(text + "\n", encoding="utf-8")


def arguments(usage):
    parser = argparse.ArgumentParser(usage=usage)
    parser.add_argument("data", type=Path)
    parser.add_argument("cache", type=Path)
    parser.add_argument("--kinds", nargs="+", choices=KINDS, default=KINDS)
    parser.add_argument("--write", action="store_true")
    return parser


def main():
    parser = arguments(__doc__)
    parser.add_argument("--ablate", action="store_true")
    options = parser.parse_args()
    unread = {}
    for kind in dict.fromkeys(["none", *options.kinds]):
        sets = []
        for embedded in embedders(kind, options.cache):
            sets += [gather(*each, embedded) for each in training_sets(options.data, kind)]
            embedded.save()
        losses = [Loss(each, kind) for each in sets]
        start = np.array([weights.RANKING[kind].get(name, (0, 0)) for name in NAMES], float)
        fitted = fit(losses, kind, start)
        rows = []
        for without in [None, *NAMES * (options.ablate and kind in options.kinds)]:
            sources = dict.fromkeys(each.source for each in sets)
            fits = {name: fit(losses, kind, fitted, [without], name) for name in sources}
            fits[None] = fitted
            unread = fits if kind == "none" and not without else unread
            fallback = fits if kind == "none" else unread
            for count in (10,) if without else (10, 5, 1):
                found = [e.recall(fits[e.source], fallback[e.source], count) for e in sets]
                rows.append([f"@{count}, left out" + f", no {without}" * bool(without), *found])
        rows.append(["@10, fitted", *(each.recall(fitted, unread[None], 10) for each in sets)])
        corpus.print_table([kind, *(each.name for each in sets)], rows)
        if options.write and kind in options.kinds:
            save("ranking", {kind: dict(zip(NAMES, fitted.round(2).tolist(), strict=True))})


if __name__ == "__main__":
    main()
