"""What a hook costs with the session's MCP server running, beside a lone hook and a bare Python.

    python -m tests.bench.hooks DATA WORK [--size 10000]

The store stays in WORK, a scratch folder, and is filled only once. Everything takes turns, so that
load slows all alike. It exits with 1 if a goal is missed.
"""

import argparse
import json
import os
import subprocess
import sys
from contextlib import closing
from pathlib import Path
from statistics import median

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


def measure(root, queries):
    def hook(name, session, env=None, **fields):
        command = [sys.executable, "-P", "-m", "mnemon_server", "hook", "claude-code"]
        event = {"hook_event_name": name, "session_id": f"{session}-{os.getpid()}", **fields}
        done = subprocess.run(
            [*command, "--data-dir", root],
            input=json.dumps(event).encode(),
            env=env,
            capture_output=True,
        )
        assert not done.stderr, done.stderr
        return done.stdout

    # No server runs with this settings file, which is as absent as the other.
    apart = os.environ | {"MNEMON_SERVER_CONFIG": str(root.with_name("none-either.json"))}
    said = {"served": [], "alone": []}

    def prompt(session, query, env=None):
        said[session].append(hook("UserPromptSubmit", session, env, prompt=query))

    def tool(name):
        return hook("PostToolUse", "served", tool_name=name, tool_input={"file_path": "a.py"})

    commands = {
        BARE: lambda _: subprocess.run([sys.executable, "-c", "pass"], capture_output=True),
        LONE: lambda query: prompt("alone", query, apart),
        "A prompt": lambda query: prompt("served", query),
        "A file that no memory cites": lambda _: tool("Read"),
        "A tool that is no event": lambda _: tool("Bash"),
    }
    with closing(Mcp(root)) as mcp:
        mcp.recall("warm up")
        hook("SessionStart", "served")
        hook("SessionStart", "alone", apart)
        rounds = [{n: milliseconds(run, query) for n, run in commands.items()} for query in queries]
    alike = sum(map(bytes.__eq__, *said.values()))
    adding = sum(map(bool, said["served"]))
    print(f"Of {len(queries)} prompts, {adding} got evidence, and {alike} the same both ways.")
    return {name: median(each[name] for each in rounds[WARM_UP:]) for name in commands}


def main():
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("data", type=lambda path: Path(path).absolute())
    parser.add_argument("work", type=lambda path: Path(path).absolute())
    parser.add_argument("--size", type=int, default=10_000)
    options = parser.parse_args()
    os.environ["MNEMON_SERVER_CONFIG"] = str(options.work / "no-settings.json")
    if not (root := options.work / str(options.size)).exists():
        fill(root, corpus.texts(options.data, options.size, trivia=False), with_vectors=True)
    times = measure(root, corpus.queries(options.data, ROUNDS + WARM_UP))
    rows = [[name, f"{times[name]:.1f}", "", ""] for name in (BARE, LONE)]
    rows += [
        [name, f"{times[name]:.1f}", f"{times[name] / times[base]:.2f}", f"{most} of: {base}"]
        for name, (base, most) in GOALS.items()
    ]
    corpus.print_table(["A whole process", "Median ms", "Ratio", "At most"], rows)
    print(f"Load average: {os.getloadavg()[0]:.1f}")
    sys.exit(any(times[name] > most * times[base] for name, (base, most) in GOALS.items()))


if __name__ == "__main__":
    main()
