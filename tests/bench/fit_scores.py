"""Fit the two estimates of `search/scoring.py`, and measure each on what its fit left out.

python -m tests.bench.fit_scores DATA CACHE [--kinds KIND...] [--write]
"""

import random
from collections import Counter, defaultdict
from itertools import repeat
from statistics import fmean
from typing import NamedTuple

import numpy as np

from mnemon_server.search import ranking, scoring
from mnemon_server.search.records import EVERYTHING, NOISE, WORTH_A_LINE
from mnemon_server.search.shortlist import SEEDS
from mnemon_server.view.prefetch import MOST_DOUBTFUL, SURE
from mnemon_server.view.queries import queries_in
from tests.bench import corpus, prompts
from tests.bench.embedded import embedders
from tests.bench.fit import arguments, newton, save
from tests.bench.fit_directions import Directions, with_origins
from tests.bench.recasting import asked_as, disguised, joined, passages, shuffled, terse
from tests.search import labelled_stores

_OF_ANY = ["base", "size", "lead", "standsOut", "length"]
KNOWN_BY_MODEL = [*_OF_ANY, "cosine", "field", "software", "translated"]
KNOWN_BY_WORDS = [*_OF_ANY, "terms", "nearby", "keywords", "exact"]
_OF_ANY = ["base", "terms", "settled", "large"]
NEEDED_BY_MODEL = [*_OF_ANY, "own", "rank", "field", "specific", "translated"]
NEEDED_BY_WORDS = [*_OF_ANY, "gap", "keywords", "coverage", "focus", "lead"]

COST_OF_A_LOST_ANSWER = {"none": 3, "foreign": 5}
"""In needless answers. With a model it is 4."""
CHANCE_WORTH_A_LINE = 0.165
WORTH_OF_RELATED = 0.4
COST_IN_A_TINY_STORE = 2.5
"""It has few lines to spare, and a new user judges by the first things that come back."""
TINY_STORE_MARGIN = {"english": 2.2, "multilingual": 2.2, "fast": 1.0}
"""Added to the fit for that reason. The granite models give a short paraphrase a low cosine."""
RIDGE = 0.02


class Asked(NamedTuple):
    group: str
    """Its source, then a comma and the shape that it was given."""
    question: dict | None
    """None for one that is about something else."""
    kind: str
    evidence: dict
    keys: list
    gaps: scoring.Gaps


def ask(embedded, directions, snapshot, store, text, group, question):
    query = embedded.query(snapshot, text)
    if not (ranked := ranking.weigh(snapshot, query, snapshot.allowed(EVERYTHING), 10, SEEDS)):
        return []
    order, totals = ranked.order, ranked.totals
    evidence = scoring.evidence_of(snapshot, query, ranked.signals, order, totals, directions)
    keys = [store["memories"][at]["key"] for at in ranked.positions[order]]
    return [Asked(group, question, scoring.kind_of(query), evidence, keys, ranked.gaps(10))]


def known_cases(sets, kind):
    """Groups of stores, each store with another whose questions are on other things."""
    chance = random.Random(1)
    commits, projects, facts, turns, [english], [chinese] = sets.values()
    projects = [corpus.answerable(store) for store in projects]

    def tiny(stores, other, size=3, count=40):
        return [(corpus.part_of(chance.choice(stores), size, chance), other) for _ in range(count)]

    def both_halves(store):
        first, second = corpus.halves(store)
        return [(first, second), (second, first)]

    yield "facts", [(facts[0], english), (facts[1], projects[0])]
    yield "turns", [(turns[2], english), (turns[3], projects[1])]
    yield "encyclopedia", [(english, facts[0]), (english, turns[4])]
    yield "encyclopedia, halves", both_halves(english)
    yield "commits", [(commits[1], english), (commits[0], turns[0])]
    for project, other in zip(projects[2:], (facts[0], english), strict=True):
        yield project["store"], [(project, other)]
    for project, other in zip(projects[:2], (english, turns[0]), strict=True):
        name = project["store"]
        yield name, [(project, other)]
        yield f"{name}, 3 memories", tiny([project], other)
        yield f"{name}, 20 memories", tiny([project], facts[2], 20, 12)
        yield f"{name}, passages", [(passages(project, 4), facts[3])]
    software = labelled_stores.software()
    yield "software", [(software, english), (software, turns[1])]
    paraphrased = labelled_stores.software(buried=False)
    yield "software, 3 memories", tiny([paraphrased], english, count=80)
    yield "software, 1 memory", tiny([paraphrased], terse(facts[0]), 1, 80)
    yield "facts, 3 memories", tiny(facts, english)
    yield "turns, 40 memories", tiny(turns, english, 40, 12)
    yield "facts, search words", [(terse(facts[2]), terse(english))]
    yield "encyclopedia, search words", [(terse(english), terse(facts[4]))]
    yield "facts, asked in Chinese", [(facts[1], chinese)]
    yield f"{name}, asked in Chinese", [(project, chinese)]
    if kind == "multilingual":
        first, second = corpus.halves(asked_as(english, chinese))
        yield "encyclopedia, asked in Chinese", [(first, second), (second, first)]
    if kind in ("none", "multilingual"):
        yield "Chinese", [(chinese, facts[0])]
        yield "Chinese, halves", both_halves(chinese)
        yield "Chinese, 3 memories", tiny(corpus.halves(chinese)[:1], corpus.halves(chinese)[1])
    if kind == "none":
        yield "turns, all joined", [(joined([*facts, *turns]), english)]
        yield "disguised, halves", both_halves(disguised(english))
        yield "encyclopedia, passages", [(passages(english), facts[3])]
        yield "encyclopedia, 6 passages", tiny([passages(english)], facts[4], 6, 12)
        first, second = corpus.halves(disguised(english))
        yield "disguised, passages", [(passages(first), second), (passages(second), first)]


def known_examples(sets, embedded, directions):
    chance = random.Random(2)
    for group, pairs in known_cases(sets, embedded.kind):
        for store, other in pairs:
            snapshot = embedded.snapshot(store["memories"])
            own = store["questions"][:: len(store["questions"]) // 150 + 1]
            unrelated = chance.choices(other["questions"], k=160 // len(pairs))
            for each, question in [*zip(own, own, strict=True), *zip(unrelated, repeat(None))]:
                unseen = directions.without(each.get("origin"))
                yield from ask(embedded, unseen, snapshot, store, each["query"], group, question)


def needed_examples(sets, embedded, directions):
    """Each project as it is, in small parts, and lost among other things."""
    chance, projects = random.Random(1), sets["prompts-dev"]
    strangers = chance.sample(sets["commits-dev"][1]["memories"], 500)
    strangers += sets["locomo-facts-dev"][0]["memories"]
    for project, other in zip(projects, [*projects[1:], projects[0]], strict=True):
        memories, questions = project["memories"], project["questions"] + needless_foreign(other)
        around = [each | {"key": ""} for each in strangers + other["memories"]]
        shapes = [
            ("whole", project),
            ("mixed", shuffled(project | {"memories": memories + around})),
        ]
        for size in (3,) * 8 + (12,) * 3 + (40,) * 2:
            shape = "tiny" if size < 20 else "small"
            shapes.append((shape, project | {"memories": chance.sample(memories, size)}))
        for shape, store in shapes:
            snapshot, group = embedded.snapshot(store["memories"]), f"{project['store']}, {shape}"
            for question in questions:
                if text := queries_in(question["query"]).whole:
                    unseen = directions.without(question["origin"])
                    yield from ask(embedded, unseen, snapshot, store, text, group, question)


def needless_foreign(other):
    """Each foreign prompt of a project needs a memory, which would teach that all of them do."""
    nothing = {"evidence": [], "related": [], "outdated": [], "is_borrowed": True}
    return [each | nothing for each in other["questions"] if each["kind"] == "foreign"]


def logistic(names, rows, labels, counts):
    rows = np.array([[row[name] for name in names] for row in rows])
    labels, counts = np.array(labels, float), np.array(counts, float)

    def loss(weights):
        odds = rows @ weights
        chances = 1 / (1 + np.exp(-odds.clip(-30, 30)))
        curvature = rows.T @ (rows * (counts * chances * (1 - chances))[:, None])
        value = counts @ (np.logaddexp(0, odds) - labels * odds)
        return value, (counts * (chances - labels)) @ rows, curvature

    found = newton(loss, np.zeros(len(names)), np.ones(len(names), bool), RIDGE)
    return dict(zip(names, found.round(2).tolist(), strict=True))


def fit_known(examples, kind):
    """Every group counts alike. A question counts if its answer is among the first five."""
    used = [e for e in examples if not e.question or corpus.recall_of(e.keys[:5], e.question)]
    sizes = Counter((each.group, bool(each.question)) for each in used)
    cost = COST_OF_A_LOST_ANSWER.get(kind, 4)
    counts = [
        (cost if each.question else 1) * 100 / max(sizes[each.group, bool(each.question)], 60)
        for each in used
    ]
    names = KNOWN_BY_WORDS if kind in COST_OF_A_LOST_ANSWER else KNOWN_BY_MODEL
    weights = logistic(names, [e.evidence for e in used], [bool(e.question) for e in used], counts)
    return weights | {"tiny": TINY_STORE_MARGIN.get(kind, 0)}


def fit_needed(examples, kind):
    rows, labels, counts = [], [], []
    for group, question, _, evidence, keys, gaps in examples:
        needed = {key for group in question["evidence"] for key in group} | {*question["outdated"]}
        for key, own in zip(keys, scoring.evidence_of_each(gaps), strict=True):
            rows.append(evidence | own)
            labels.append(1 if key in needed else WORTH_OF_RELATED * (key in question["related"]))
            cost = COST_IN_A_TINY_STORE if "tiny" in group and key in needed else 1
            counts.append(cost * (1 if "whole" in group else 0.5))
    weights = logistic(NEEDED_BY_WORDS if kind == "none" else NEEDED_BY_MODEL, rows, labels, counts)
    odds = CHANCE_WORTH_A_LINE / (1 - CHANCE_WORTH_A_LINE)
    return weights | {"base": round(weights["base"] - float(np.log(odds)), 2)}


def without_each_source(examples, fit, kind):
    """Each example, with weights that were fitted without any shape of its source."""
    for source in dict.fromkeys(each.group.partition(",")[0] for each in examples):
        weights = fit([each for each in examples if not each.group.startswith(source)], kind)
        yield from ((each, weights) for each in examples if each.group.startswith(source))


def above(mark, asked, known, needed):
    scores = scoring.scores(known, needed, asked.evidence, asked.gaps)
    return [key for key, score in zip(asked.keys, scores, strict=True) if score >= mark]


def report_known(examples, kind, needed):
    fitted = fit_known(examples, kind)
    columns = [defaultdict(list) for _ in range(4)]
    for each, left_out in without_each_source(examples, fit_known, kind):
        for first, known in ((0, left_out), (2, fitted)):
            kept = above(NOISE, each, known, needed)
            if each.question:
                every, left = (corpus.recall_of(k[:5], each.question) for k in (each.keys, kept))
                columns[first][each.group].append(every - left)
            else:
                columns[first + 1][each.group].append(not kept)
    rows = [
        [group, *(fmean(each[group]) if each[group] else "" for each in columns)]
        for group in dict.fromkeys(each.group for each in examples)
    ]
    header = ["Cost in recall@5, left out", "Unrelated silent, left out", "Cost", "Silent"]
    corpus.print_table([kind, *header], rows)


def report_needed(examples, kind, known):
    """Of whole prompts only, and before newer memories are preferred. See `tests.bench.prompts`."""
    shapes = defaultdict(list)
    for each, needed in without_each_source(examples, fit_needed, kind):
        if each.question.get("is_borrowed"):
            continue
        sure, doubtful = (above(mark, each, known, needed) for mark in (SURE, WORTH_A_LINE))
        arrived = max(sure[:4], doubtful[:MOST_DOUBTFUL], key=len)
        for name in (each.group, each.group.partition(", ")[2]):
            shapes[name].append((each.question, arrived))
    shown = [*(name for name in shapes if name.endswith(", whole")), "whole", "mixed"]
    rows = [[name, *prompts.measures(shapes[name])[:3]] for name in shown]
    corpus.print_table([f"{kind}, project left out", *prompts.MEASURES[:3]], rows)


def main():
    options = arguments(__doc__).parse_args()
    sets = corpus.read_sets(options.data)
    sets["prompts-dev"] += map(labelled_stores.project, labelled_stores.FITTED_PROJECTS)
    sets = with_origins(sets)
    for kind in options.kinds:
        of_fields, of_prompts = [], []
        for embedded in embedders(kind, options.cache):
            directions = Directions(sets, embedded)
            of_fields += known_examples(sets, embedded, directions)
            of_prompts += needed_examples(sets, embedded, directions)
            embedded.save()
        of_prompts = [each for each in of_prompts if each.kind == kind]
        needed, known = fit_needed(of_prompts, kind), {}
        for judged in (kind, "foreign") if kind == "none" else (kind,):
            examples = [each for each in of_fields if each.kind == judged]
            known[judged] = fit_known(examples, judged)
            report_known(examples, judged, needed)
        report_needed(of_prompts, kind, known[kind])
        if options.write:
            save("known", known)
            save("needed", {kind: needed})
            save("directions", {kind: directions.table()})


if __name__ == "__main__":
    main()
