"""What MCP and the clients add to a recall, and the one-shot commands beside mem0.

    python -m tests.bench.agents DATA WORK [--size 10000] [--peers SCRIPT VENVS]

The stores stay in WORK, a scratch folder, and are filled only once. It needs
`npm run build -w typescript` in clients/. Everything takes turns, so that load slows all alike.
"""

import argparse
import json
import os
import random
import resource
import shutil
import subprocess
import time
from contextlib import ExitStack, closing
from functools import partial
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from statistics import median, quantiles

from mnemon_client import Client
from tests.bench import corpus
from tests.bench.driver import Raw, add_peer_options, milliseconds
from tests.bench.speed import fill
from tests.harness import COMMAND

QUERIES, WARM_UP, SPAWNS = 600, 30, 11


def spawn(*command):
    """In a session of its own, as the clients do: a busy Linux shares CPU time out by session."""
    pipe = subprocess.PIPE
    return subprocess.Popen(command, stdin=pipe, stdout=pipe, start_new_session=True)


class Protocol(Raw):
    def __init__(self, root):
        self.process = spawn(*COMMAND)
        self.call("initialize", initializationOptions={"dataDir": str(root)})


class Lines:
    """A process that answers each line of JSON with one."""

    def __init__(self, *command):
        self.process = spawn(*command)

    def send(self, value):
        self.process.stdin.write(json.dumps(value).encode() + b"\n")
        self.process.stdin.flush()

    def ask(self, value):
        self.send(value)
        return json.loads(self.process.stdout.readline())

    def close(self):
        self.process.communicate()


class Mcp(Lines):
    """As bare as `Raw`: a real client's own cost is its agent's."""

    def __init__(self, root=None):
        super().__init__(*COMMAND, "mcp", *(["--data-dir", root] if root else []))
        client = {"name": "bench", "version": "1"}
        self.call("initialize", protocolVersion="2025-11-25", capabilities={}, clientInfo=client)
        self.send({"jsonrpc": "2.0", "method": "notifications/initialized"})

    def call(self, method, **params):
        result = self.ask({"jsonrpc": "2.0", "id": 1, "method": method, "params": params})["result"]
        assert not result.get("isError"), result
        return result

    def recall(self, query):
        self.call("tools/call", name="mnemon_recall", arguments={"query": query})


def overheads(root, queries):
    order = random.Random(1)
    with ExitStack() as running:
        raw, mcp = (running.enter_context(closing(front(root))) for front in (Protocol, Mcp))
        script = Path(__file__).with_name("timed_client.mjs")
        node = running.enter_context(closing(Lines("node", script, root, *COMMAND)))
        python = running.enter_context(Client(data_dir=root))
        fronts = {
            "Raw protocol": lambda query: milliseconds(raw.call, "recall", query=query),
            "Python client": lambda query: milliseconds(python.recall, query=query),
            "TypeScript client": node.ask,
            "MCP": partial(milliseconds, mcp.recall),
        }
        rounds = [
            {name: fronts[name](query) for name in order.sample([*fronts], len(fronts))}
            for query in queries
        ][WARM_UP:]
    rows = []
    for name in fronts:
        times = [each[name] for each in rounds]
        added = median(each[name] - each["Raw protocol"] for each in rounds)
        rows.append(
            [name, *(f"{ms:.2f}" for ms in (quantiles(times, n=10)[0], median(times), added))]
        )
    corpus.print_table(["A recall, ms", "Fastest tenth", "Median", "Added, median"], rows)


def filled_mem0(options, texts):
    script, venvs = options.peers
    spec = spec_from_file_location("peers", script.absolute())
    spec.loader.exec_module(peers := module_from_spec(spec))
    peers.VENV = venvs.absolute() / "mem0"
    home = options.work / f"mem0-{len(texts)}"
    if not (filled := (home / "filled").exists()):
        shutil.rmtree(home, ignore_errors=True)
    mem0 = peers.Peer("mem0", home, venvs / "model", {})
    if not filled:
        mem0.load([(f"m{number}", text) for number, text in enumerate(texts)])
        mem0.stop()
        (home / "filled").touch()
    return mem0


def processes(root, queries, mem0):
    def run(*arguments, **event):
        command = [*COMMAND, *arguments, "--data-dir", root]
        sent = json.dumps(event | {"session_id": "bench"}).encode()
        done = subprocess.run(command, input=sent, capture_output=True, check=True)
        assert done.stderr in (b"", b"No memory matches.\n"), done.stderr

    def first_answer_of_mem0(query):
        mem0.start().recall(query)
        mem0.process.kill()  # its time to exit does not count
        mem0.stop()

    def first_answer_over_mcp(query):
        with closing(Mcp(root)) as mcp:
            mcp.recall(query)

    hook = partial(run, "hook", "claude-code")
    commands = {
        "Hook at a session's start": lambda query: hook(hook_event_name="SessionStart"),
        "Hook for a prompt": lambda query: hook(hook_event_name="UserPromptSubmit", prompt=query),
        "`mnemon-server recall`": partial(run, "recall"),
        "`mnemon-server mcp`, one recall": first_answer_over_mcp,
    } | ({"mem0, spawn to first answer": first_answer_of_mem0} if mem0 else {})
    rounds = [[seconds(command, query) for command in commands.values()] for query in queries]
    medians = [[*map(median, zip(*times, strict=True))] for times in zip(*rounds, strict=True)]
    corpus.print_table(
        ["A whole process", "Seconds", "CPU seconds", "Of mem0's seconds"],
        [
            [name, f"{wall:.2f}", f"{cpu:.2f}", f"{wall / medians[-1][0]:.2f}" if mem0 else ""]
            for name, (wall, cpu) in zip(commands, medians, strict=True)
        ],
    )


def seconds(command, query):
    """On the clock, and of CPU."""

    def now():
        used = resource.getrusage(resource.RUSAGE_CHILDREN)
        return time.perf_counter(), used.ru_utime + used.ru_stime

    before = now()
    command(query)
    return [after - began for began, after in zip(before, now(), strict=True)]


def main():
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=lambda path: Path(path).absolute())
    parser.add_argument("--size", type=int, default=10_000)
    add_peer_options(parser)
    options = parser.parse_args()
    os.environ["MNEMON_SERVER_CONFIG"] = str(options.work / "no-settings.json")
    texts = corpus.texts(options.data, options.size, trivia=False)
    mem0 = filled_mem0(options, texts) if options.peers else None
    if not (root := options.work / str(options.size)).exists():
        fill(root, texts, with_vectors=True)
    queries = corpus.queries(options.data, QUERIES + WARM_UP + SPAWNS)
    overheads(root, queries[SPAWNS:])
    processes(root, queries[:SPAWNS], mem0)
    print(f"Load average: {os.getloadavg()[0]:.1f}")


if __name__ == "__main__":
    main()
