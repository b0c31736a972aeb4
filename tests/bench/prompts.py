"""What prompts bring into the Wake, through stdio with default settings.

python -m tests.bench.prompts DATA [--model NAME]
"""

import argparse
import tempfile
import uuid
from pathlib import Path
from statistics import fmean

from tests.bench import corpus
from tests.bench.driver import Raw
from tests.search import labelled_stores

MEASURES = ("Delivered", "Wanted", "Quiet", "Fresh")
OPENING = 80
"""A memory has arrived if this many of its first characters have."""


def arrivals(server, store):
    """Each prompt, in a new session, with the keys of the memories that it brought, in order."""
    for question in store["questions"]:
        turn = {"sessionId": uuid.uuid4().hex, "turnId": "1"}
        wake = server.call("view.compile", **turn, prompt=question["query"])["wake"]["text"]
        places = {each["key"]: wake.find(each["content"][:OPENING]) for each in store["memories"]}
        yield question, sorted((key for key in places if places[key] >= 0), key=places.get)


def measures(arrived):
    delivered, wanted, quiet, fresh = shares = [], [], [], []
    for question, keys in arrived:
        needed = {key for group in question["evidence"] for key in group}
        welcome = [key in needed or key in question["related"] for key in keys]
        wanted += welcome
        if needed:
            delivered.append(corpus.recall_of(keys, question))
        else:
            quiet.append(all(welcome))
        versions = [key for key in keys if key in needed or key in question["outdated"]]
        if question["outdated"] and versions:
            fresh.append(versions[0] in needed)
    return [fmean(each or [0]) for each in shares]


def main():
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--model", default="english")
    options = parser.parse_args()
    sets = {
        "prompts-dev": corpus.read_stores(options.data / "prompts-dev.jsonl"),
        "warehouse, gateway": [*map(labelled_stores.project, labelled_stores.FITTED_PROJECTS)],
        "android": [labelled_stores.android()],
    }
    rows = []
    for name, stores in sets.items():
        arrived = []
        for store in stores:
            with tempfile.TemporaryDirectory() as scratch:
                server = Raw(Path(scratch) / "root", embedding={"model": options.model})
                server.store([corpus.as_item(each) for each in store["memories"]])
                server.wait_for_vectors()
                arrived += arrivals(server, store)
                server.close()
        rows.append([name, len(arrived), *measures(arrived)])
    corpus.print_table(["Set", "Prompts", *MEASURES], rows)


if __name__ == "__main__":
    main()
