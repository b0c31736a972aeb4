"""The labelled stores in other shapes, so that a fit does not lean on how they happen to be."""

import codecs
import random
import re

from mnemon_server.search.text import terms


def shuffled(store):
    return store | {"memories": random.Random(1).sample(store["memories"], len(store["memories"]))}


def disguised(store):
    """As if in an inflected language for which we have no stemmer, stopwords or model."""
    chance = random.Random(1)

    def inflect(word):
        before = chance.choice(["", "", "", "", "ge", "al"])
        after = chance.choice(["", "", "", "un", "lar", "ului", "da", "nin", "a", "i"])
        hidden = codecs.encode(word[0].lower(), "rot13").replace("r", "ř")  # it folds back to r
        return before + hidden + after if len(hidden) > 3 else hidden

    def rewrite(items, field):
        return [each | {field: re.sub("[A-Za-z]+", inflect, each[field])} for each in items]

    memories, questions = (
        rewrite(store["memories"], "content"),
        rewrite(store["questions"], "query"),
    )
    return {"store": "disguised", "memories": memories, "questions": questions}


def joined(stores):
    """One large store, with the questions of the first."""
    memories = [
        memory | {"key": f"{number}:{memory['key']}"} if number else memory
        for number, store in enumerate(stores)
        for memory in store["memories"]
    ]
    return stores[0] | {"memories": memories}


def asked_as(store, translation):
    """With the wording of the same questions in another language."""
    pairs = zip(store["questions"], translation["questions"], strict=True)
    return store | {"questions": [own | {"query": other["query"]} for own, other in pairs]}


def terse(store):
    """Asked as an agent often asks: with a few of the question's words and no grammar."""
    questions = [
        each | {"query": " ".join([word for word in each["query"].split() if terms(word)][:4])}
        for each in store["questions"][::2]
    ]
    return store | {"questions": questions}


def passages(store, size=6):
    """Cut as a document is, for keywords alone: a memory is several sentences."""
    memories = store["memories"]
    runs = [memories[start : start + size] for start in range(0, len(memories), size)]
    home = {each["key"]: run[0]["key"] for run in runs for each in run}
    questions = [
        each | {"evidence": [[home[key] for key in group] for group in each["evidence"]]}
        for each in store["questions"]
    ]
    whole = [run[0] | {"content": " ".join(each["content"] for each in run)} for run in runs]
    return {"store": "passages", "memories": whole, "questions": questions}
