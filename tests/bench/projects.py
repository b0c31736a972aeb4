"""What two layers cost beside one root, and 200 projects beside one.

    python -m tests.bench.projects DATA WORK [--size 10000]

The project holds `size` memories in each set-up, and the personal layer 200 more. Everything takes
turns, so that load slows all alike. It exits with 1 if a goal is missed.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
from contextlib import closing
from pathlib import Path
from statistics import median

from mnemon_protocol.runtime import ADD, AddEntryParams
from mnemon_server.host.host import Host
from tests.bench import corpus
from tests.bench.driver import Raw, milliseconds
from tests.bench.speed import fill
from tests.harness import COMMAND
from tests.projects.conftest import repository

RECALLS, HOOKS, WARM_UP, PERSONAL, PROJECTS = 300, 25, 5, 200, 200
SINGLE, LAYERED, MANY = "One root", "Two layers", f"{PROJECTS} projects"
GOALS = {LAYERED: (SINGLE, 1.25), MANY: (LAYERED, 1.1)}


def add_entry(central, folder, scope):
    options = {"dataDir": str(central), "storageScope": scope, "embedding": {"enabled": False}}
    with closing(Host("bench", options=options, workspace=folder)) as host:
        host.call(ADD, AddEntryParams(target="memory", content="Tests run with pytest."))
        return host.root_of("project")


def prepare(work, texts):
    fill(work / "single", texts[PERSONAL:], with_vectors=True)
    fill(work / "layered", texts[:PERSONAL], with_vectors=True)
    folder = repository(work / "open", "git@example.com:team/open.git")
    shutil.copytree(work / "layered", work / "many")
    for number in range(PROJECTS - 1):
        other = repository(work / "others" / str(number), f"git@example.com:team/{number}.git")
        add_entry(work / "many", other, "projects")
    for central in (work / "layered", work / "many"):
        shutil.copytree(work / "single", add_entry(central, folder, "projects"), dirs_exist_ok=True)
    add_entry(work / "single", folder, "custom")


def measure(work, queries):
    folder = work / "open"
    places = {
        SINGLE: ("single", "global"),
        LAYERED: ("layered", "projects"),
        MANY: ("many", "projects"),
    }
    for name, scope in places.values():
        (work / f"{name}.json").write_text(json.dumps({"storageScope": scope}))

    def hook(name, query):
        event = {"hook_event_name": "UserPromptSubmit", "session_id": "bench", "prompt": query}
        env = {"MNEMON_DATA_DIR": f"{work}/{name}", "MNEMON_SERVER_CONFIG": f"{work}/{name}.json"}
        sent = json.dumps(event).encode()
        command = [*COMMAND, "hook", "claude-code"]
        done = subprocess.run(
            command, input=sent, cwd=folder, env=os.environ | env, capture_output=True
        )
        assert not done.stderr, done.stderr

    servers = {
        label: Raw(work / name, folder, storageScope=scope.replace("global", "custom"))
        for label, (name, scope) in places.items()
    }
    for server in servers.values():
        server.wait_for_vectors()
    recalls = []
    for turn, query in enumerate(queries):  # each goes first equally often
        order = [*servers][turn % 3 :] + [*servers][: turn % 3]
        recalls.append({k: milliseconds(servers[k].call, "recall", query=query) for k in order})
    for server in servers.values():
        server.close()
    hooks = [
        {label: milliseconds(hook, name, query) for label, (name, _) in places.items()}
        for query in queries[:HOOKS]
    ]
    return {
        what: {label: median(each[label] for each in rounds[WARM_UP:]) for label in places}
        for what, rounds in (("recall", recalls), ("lone hook", hooks))
    }


def main():
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("data", type=lambda path: Path(path).absolute())
    parser.add_argument("work", type=lambda path: Path(path).absolute())
    parser.add_argument("--size", type=int, default=10_000)
    options = parser.parse_args()
    os.environ["MNEMON_SERVER_CONFIG"] = str(options.work / "no-settings.json")
    if not (work := options.work / f"projects-{options.size}").exists():
        prepare(work, corpus.texts(options.data, options.size + PERSONAL))
    rows = [
        [what, label, times[label], times[base], times[label] / times[base], most]
        for what, times in measure(work, corpus.queries(options.data, RECALLS)).items()
        for label, (base, most) in GOALS.items()
    ]
    corpus.print_table(["Call", "With", "Median ms", "Beside", "Ratio", "At most"], rows)
    sys.exit(any(ratio > most for *_, ratio, most in rows))


if __name__ == "__main__":
    main()
