"""The labelled stores, and any number of distinct memories made from their sentences."""

import json
import random
from itertools import chain
from pathlib import Path

QUALITY_SETS = ("locomo-facts-dev", "locomo-turns-dev", "xquad-en-dev", "xquad-zh-dev")
SPEED_SETS = QUALITY_SETS[:3]
SOFTWARE_SETS = ("commits-dev", "prompts-dev")


def read_stores(path):
    """A store a line: `memories` (key, content, createdAt), `questions` (query, evidence)."""
    return [json.loads(line) for line in Path(path).read_text(encoding="utf-8").splitlines()]


def read_sets(data):
    return {
        name: read_stores(Path(data) / f"{name}.jsonl") for name in SOFTWARE_SETS + QUALITY_SETS
    }


def recall_of(keys, question):
    """The share of its evidence groups that have a key among these."""
    groups = question["evidence"]
    return sum(not set(keys).isdisjoint(group) for group in groups) / len(groups)


def speed_stores(data, names=SPEED_SETS):
    return [store for name in names for store in read_stores(Path(data) / f"{name}.jsonl")]


def texts(data, count, *, trivia=True):
    """The real texts first; then the first half of one fact spliced to the second of another.

    Without `trivia` the encyclopedia is left out, so that its questions are unrelated ones.
    """
    stores = speed_stores(data, SPEED_SETS if trivia else SPEED_SETS[:2])
    real = [memory["content"] for store in stores for memory in store["memories"]]
    found = {text.lower(): text for text in real}
    facts = read_stores(Path(data) / f"{SPEED_SETS[0]}.jsonl")
    sentences = [memory["content"].split() for store in facts for memory in store["memories"]]
    chance = random.Random(1)
    while len(found) < count:
        first, second = chance.sample(sentences, 2)
        text = " ".join(first[: len(first) // 2] + second[len(second) // 2 :])
        text += f" ({chance.randrange(10_000)})"
        found[text.lower()] = text
    return list(found.values())[:count]


def queries(data, count):
    """Each is asked once, so no cache can help."""
    asked = [each["query"] for store in speed_stores(data) for each in store["questions"]]
    return list(dict.fromkeys(asked))[:count]


def keeping(store, memories):
    """The store with only these memories, and the questions that they answer."""
    keys = {memory["key"] for memory in memories}
    questions = [each for each in store["questions"] if not keys.isdisjoint(each["evidence"][0])]
    return store | {"memories": memories, "questions": questions}


def answerable(store):
    return store | {"questions": [each for each in store["questions"] if each["evidence"]]}


def as_item(memory):
    """For `memories.import`."""
    return {field: memory[field] for field in ("content", "createdAt")}


def part_of(store, size, chance):
    """`size` memories, of which at least one answers a question."""
    answer = chance.choice(store["questions"])["evidence"][0][0]
    others = [memory["key"] for memory in store["memories"] if memory["key"] != answer]
    keys = {answer, *chance.sample(others, size - 1)}
    return keeping(store, [memory for memory in store["memories"] if memory["key"] in keys])


def halves(store):
    """Two stores of an encyclopedia's sentences, far enough apart to share no article."""
    middle = len(store["memories"]) // 2
    return keeping(store, store["memories"][:middle]), keeping(
        store, store["memories"][middle + 40 :]
    )


def print_table(header, rows):
    for row in chain([header, ["---"] * len(header)], rows):
        cells = (f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in row)
        print("|", " | ".join(cells), "|", flush=True)
    print()
