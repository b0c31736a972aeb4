"""What a long history costs: reading it, catching up, and a prompt's hook.

    uv run python -m tests.bench.past.speed DATA [--share 0.1] [--embed]

The whole is 15,000 commits and 1 GB of transcripts, a fiftieth of which is prompts and answers.
Their words come from DATA/commits-dev.jsonl. With --embed the hooks use the model, after a `learn`
that takes minutes; without it they use keywords alone.
"""

import argparse
import json
import os
import random
import subprocess
import tempfile
import time
from datetime import timedelta
from itertools import count
from pathlib import Path
from statistics import median

from tests.bench.past.quality import cases, scratch_environment, stores
from tests.harness import COMMAND
from tests.sessions.transcripts import START, Turn, claude_code, codex, git, replay

COMMITS, BYTES = 15_000, 10**9
MOST_TIMES_THE_FLOOR, MOST_MIB, MOST_TIMES_THE_HOOK = 5, 300, 2
SWITCHED_OFF = {"layers": {"sessions": {"enabled": False}, "commits": {"enabled": False}}}


def build(data, share, home, project):
    chance = random.Random(17)
    texts = [m["content"] for s in stores(data / "commits-dev.jsonl") for m in s["memories"]]

    def prose(messages):
        return ". ".join(chance.choices(texts, k=messages))

    times = (START + timedelta(hours=hour) for hour in range(int(COMMITS * share)))
    replay(project, [(prose(2), at, f"src/p{at.day}/m{at.hour}.py") for at in times])
    written, code = 0, Path(json.__file__).with_name("decoder.py").read_text() * 4
    for number in count():
        turns = [Turn(prose(2), prose(6), "src/a.py", code) for _ in range(20)]
        start = START + timedelta(hours=number)
        written += (
            (claude_code, codex)[number % 2](home, project, f"s{number}", turns, start)
            .stat()
            .st_size
        )
        if written >= BYTES * share:
            return


def floor(home, project):
    began = time.perf_counter()
    git(project, "log", "--name-only")
    for path in home.rglob("*.jsonl"):
        with path.open("rb") as file:
            for line in file:
                json.loads(line)
    return time.perf_counter() - began


def run(project, *arguments, stdin=b""):
    """The seconds that a command takes, and the MiB at its peak."""
    began = time.perf_counter()
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.DEVNULL}
    process = subprocess.Popen([*COMMAND, *arguments], cwd=project, **pipes)
    with process.stdin:
        process.stdin.write(stdin)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = status
    assert status == 0
    return time.perf_counter() - began, usage.ru_maxrss / 1024


def hooks(project, settings, embedding, *, served, prompts):
    """The median of a prompt's hook, with these Sources and without them."""
    medians = []
    for topology in ({}, SWITCHED_OFF):
        settings.write_text(json.dumps({"embedding": embedding, "memoryTopology": topology}))
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.DEVNULL}
        server = served and subprocess.Popen([*COMMAND, "mcp"], cwd=project, **pipes)
        time.sleep(5 * served)
        seconds = []
        for case in cases("tox")[:prompts]:
            event = {"hook_event_name": "UserPromptSubmit", "session_id": os.urandom(4).hex()}
            sent = json.dumps(event | {"cwd": str(project), "prompt": case["prompt"]}).encode()
            seconds.append(run(project, "hook", "claude-code", stdin=sent)[0])
            time.sleep(served)  # as a person would, so that work in the background is over
        if server:
            server.stdin.close()
            server.wait()
        medians.append(median(seconds[2:]))
    return medians


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--share", type=float, default=1)
    parser.add_argument("--prompts", type=int, default=17)
    parser.add_argument("--embed", action="store_true")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch).resolve()
        home, project = folder / "home", folder / "project"
        build(arguments.data, arguments.share, home, project)
        os.environ.update(scratch_environment(home, folder))
        settings, embedding = folder / "settings.json", {"enabled": arguments.embed}
        settings.write_text(json.dumps({"embedding": embedding}))

        least, (first, peak) = floor(home, project), run(project, "learn", "--no-embed")
        print(f"git log and parsing: {least:.2f} s")
        print(f"learn: {first:.2f} s, {first / least:.1f} times (goal {MOST_TIMES_THE_FLOOR})")
        print(f"peak: {peak:.0f} MiB (goal {MOST_MIB})")
        git(project, "commit", "-q", "--allow-empty", "-m", "One more")
        claude_code(home, project, "new", [("One more prompt", "One more answer")])
        print(f"learn after a commit and a session: {run(project, 'learn', '--no-embed')[0]:.2f} s")
        run(project, "remember", "Releases leave on Tuesdays.")
        if arguments.embed:
            print("learn, embedding: {:.0f} s, {:.0f} MiB".format(*run(project, "learn")))
        for name, served in (("alone", False), ("through the MCP server", True)):
            on, off = hooks(project, settings, embedding, served=served, prompts=arguments.prompts)
            print(f"hook {name}: {on * 1e3:.0f} ms against {off * 1e3:.0f} ms", end=", ")
            print(f"{on / off:.2f} times (goal {MOST_TIMES_THE_HOOK})")


if __name__ == "__main__":
    main()
