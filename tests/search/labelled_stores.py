"""Small model-labelled stores, in the form of the benchmark's.

In `labelled/`, a line is a memory, then " => " and a question that it answers. A blank line
starts another sitting.
"""

import random
from datetime import UTC, datetime, timedelta
from pathlib import Path

FITTED_PROJECTS = ("warehouse", "gateway")
_SERVICES = "amber birch cobalt dune ember fjord garnet hazel indigo juniper kelp lotus".split()  # noqa: SIM905
_ROLES = "importer scheduler proxy indexer exporter notifier archiver resolver".split()  # noqa: SIM905
_FACTS = {
    "The {} listens on port {n}.": "Which port does the {} use?",
    "The {} times out after {n} ms.": "{} timeout",
    "The {} is maintained by team {n}.": "Who looks after the {}?",
    "The {} needs {n} MB of RAM.": "How much memory does the {} take?",
    "The {} was rewritten in Rust for build {n}.": "What language is the {} in?",
    "The {} keeps its files in /srv/{n}.": "Where does the {} store data?",
    "The {} crashed on malformed input in run {n}.": "Why did the {} fail?",
    "The {} runs with {n} replicas.": "How many instances of the {} are there?",
    "The {} reads from the queue jobs-{n}.": "What does the {} consume?",
    "The {} costs {n} dollars a month.": "How expensive is the {}?",
}


def read(name):
    text = (Path(__file__).parent / "labelled" / f"{name}.txt").read_text(encoding="utf-8")
    return [
        [line.partition(" => ")[::2] for line in part.splitlines()] for part in text.split("\n\n")
    ]


def store_of(name, sittings, seconds_apart):
    memories, questions = [], []
    for day, sitting in enumerate(sittings):
        for turn, (content, query) in enumerate(sitting):
            time = datetime(2025, 1, 1, tzinfo=UTC) + timedelta(day, turn * seconds_apart)
            key = f"m{len(memories)}"
            memories.append({"key": key, "content": content, "createdAt": time.isoformat()})
            if query:
                questions.append({"query": query, "evidence": [[key]]})
    return {"store": name, "memories": memories, "questions": questions}


def software(*, buried=True):
    """Facts about a project. `buried` shuffles them into 960 others, all of the same second."""
    [facts] = read("software")
    if buried:
        chance = random.Random(1)
        for subject in (f"{service} {role}" for service in _SERVICES for role in _ROLES):
            for fact, question in _FACTS.items():
                asked = question.format(subject) if chance.random() < 0.04 else ""
                facts.append((fact.format(subject, n=chance.randrange(10, 9999)), asked))
        chance.shuffle(facts)
    return store_of("software", [facts], 0)


def android():
    """No weight is fitted to it."""
    return project("android")


def project(name):
    """What an agent saved in one project, and prompts about it.

    A memory is `key | day | text`. A prompt is `kind | needed | related | outdated | text`.
    """
    memories = [
        {"key": key, "content": content, "createdAt": f"2026-{day}T10:00:00Z"}
        for key, day, content in _fields(f"{name}-memories", 3)
    ]
    questions = [
        {"kind": kind, "query": text.replace("\\n", "\n").replace("\\t", "\t")}
        | {"evidence": [[key] for key in needed.split()]}
        | {"related": related.split(), "outdated": outdated.split()}
        for kind, needed, related, outdated, text in _fields(f"{name}-prompts", 5)
    ]
    return {"store": name, "memories": memories, "questions": questions}


def _fields(name, count):
    return [[each.strip() for each in line.split("|", count - 1)] for line, _ in read(name)[0]]


def chat():
    """Short turns of a user, and long ones of an assistant that are full of the same words."""
    return store_of("chat", read("chat"), 30)


def languages():
    """Twelve languages in one store. The questions inflect the words of their answers."""
    return store_of("languages", read("languages"), 0)
