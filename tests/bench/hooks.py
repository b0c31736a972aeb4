"""What a hook costs with the session's MCP server running, beside a lone hook and a bare Python.

    python -m tests.bench.hooks DATA WORK [--size 10000]

The store stays in WORK, a scratch folder, and is filled only once. Everything takes turns, so that
load slows all alike. It exits with 1 if a goal is missed, or a served answer is not the lone one.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
from contextlib import chdir, closing
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from tests.bench import corpus
from tests.bench.agents import Mcp
from tests.bench.driver import milliseconds
from tests.bench.speed import fill

ROUNDS, WARM_UP = 21, 3
BARE, LONE = "A bare Python", "A prompt, alone"
GOALS = {
    "A prompt": (LONE, 0.15),
    "A file that no memory cites": (BARE, 3),
    "A tool that is no event": (BARE, 3),
}


def measure(store, scratch, queries):
    """The medians, and how many answers differed."""
    # On one root, each session would be captured and come back as evidence for the other.
    roots = {way: shutil.copytree(store, scratch / way) for way in ("served", "alone")}

    def hook(name, way, **fields):
        command = [sys.executable, "-P", "-m", "mnemon_server", "hook", "claude-code"]
        event = {"hook_event_name": name, "session_id": "bench", **fields}
        done = subprocess.run(
            [*command, "--data-dir", roots[way]],
            input=json.dumps(event).encode(),
            capture_output=True,
        )
        assert not done.stderr, done.stderr
        return done.stdout

    said = {"served": [], "alone": []}

    def prompt(way, query):
        said[way].append(hook("UserPromptSubmit", way, prompt=query))

    def tool(name):
        return hook("PostToolUse", "served", tool_name=name, tool_input={"file_path": "a.py"})

    commands = {
        BARE: lambda _: subprocess.run([sys.executable, "-c", "pass"], capture_output=True),
        LONE: lambda query: prompt("alone", query),
        "A prompt": lambda query: prompt("served", query),
        "A file that no memory cites": lambda _: tool("Read"),
        "A tool that is no event": lambda _: tool("Bash"),
    }
    (workspace := scratch / "workspace").mkdir()  # with no commits, which are indexed meanwhile
    with chdir(workspace), closing(Mcp(roots["served"])) as mcp:
        mcp.recall("warm up")
        hook("SessionStart", "served")
        hook("SessionStart", "alone")
        rounds = [{n: milliseconds(run, query) for n, run in commands.items()} for query in queries]
    alike = sum(map(bytes.__eq__, *said.values()))
    adding = sum(map(bool, said["served"]))
    print(f"Of {len(queries)} prompts, {adding} got evidence, and {alike} the same both ways.")
    times = {name: median(each[name] for each in rounds[WARM_UP:]) for name in commands}
    return times, len(queries) - alike


def main():
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("data", type=lambda path: Path(path).absolute())
    parser.add_argument("work", type=lambda path: Path(path).absolute())
    parser.add_argument("--size", type=int, default=10_000)
    options = parser.parse_args()
    os.environ["MNEMON_SERVER_CONFIG"] = str(options.work / "no-settings.json")
    if not (root := options.work / str(options.size)).exists():
        fill(root, corpus.texts(options.data, options.size, trivia=False), with_vectors=True)
    queries = corpus.queries(options.data, ROUNDS + WARM_UP)
    with TemporaryDirectory(dir=options.work, ignore_cleanup_errors=True) as scratch:
        times, differing = measure(root, Path(scratch), queries)
    rows = [[name, f"{times[name]:.1f}", "", ""] for name in (BARE, LONE)]
    rows += [
        [name, f"{times[name]:.1f}", f"{times[name] / times[base]:.2f}", f"{most} of: {base}"]
        for name, (base, most) in GOALS.items()
    ]
    corpus.print_table(["A whole process", "Median ms", "Ratio", "At most"], rows)
    print(f"Load average: {os.getloadavg()[0]:.1f}")
    is_slow = any(times[name] > most * times[base] for name, (base, most) in GOALS.items())
    sys.exit(is_slow or differing > 0)


if __name__ == "__main__":
    main()
