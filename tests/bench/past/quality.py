"""How often a rule from a commit or an earlier conversation reaches the agent.

    uv run python -m tests.bench.past.quality DATA [--set urllib3] [--keep FOLDER] [--wordy]

DATA holds commits-dev.jsonl and prompts-dev.jsonl. A set is a history from the first, with the
cases in the file of its name. The hundred unrelated conversations discuss commits of that history.
Scores are fitted to tox and pytest, and urllib3 validates them. With --keep, a second run finds
the vectors made; each set, with --wordy or without, needs a folder of its own.
"""

import argparse
import json
import os
import random
import re
import tempfile
from collections import defaultdict
from datetime import datetime, timedelta
from pathlib import Path
from statistics import mean, median

from tests.harness import Server
from tests.sessions.transcripts import START, claude_code, codex, replay, variables_for

HOOK_BUDGET = {"maxProjectionCharacters": 10_000}
UNRELATED = 100
OPENINGS = ("Walk me through this change: {}", "Is this still needed? {}", "Review please: {}")


def paragraphs(name):
    text = re.sub(r"(?m)^#.*\n", "", Path(__file__).with_name(name).read_text())
    return [paragraph.splitlines() for paragraph in text.strip().split("\n\n")]


def cases(name, *, with_rule=True):
    every = [dict(line.split(": ", 1) for line in lines) for lines in paragraphs(f"{name}.txt")]
    return [case for case in every if ("rule" in case) == with_rule]


def wanted_in(case):
    return re.findall(r"\[\[(.*?)\]\]", " ".join(case.values()))[-1]


def kind_of(case):
    return "amended" if "amended" in case else "commit" if "subject" in case else "conversation"


def said(text):
    return text.replace("[[", "").replace("]]", "")


def stores(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def build(data, name, home, project, *, wordy=False):
    chance, asides = random.Random(17), paragraphs("asides.txt")
    (store,) = (each for each in stores(data / "commits-dev.jsonl") if each["store"] == name)
    commits = [(m["content"], datetime.fromisoformat(m["createdAt"])) for m in store["memories"]]
    told = [message for message, _ in commits if len(message) > 120]
    real = [message for message in told if 200 < len(message) < 500]
    conversations, wording = [], random.Random(18)

    def amid(rule):
        return f"{wording.choice(real)}\n\n{rule}\n\n{wording.choice(real)}" if wordy else rule

    def spoken(rule, reply):
        if wordy and wording.random() < 0.5:
            return "What did the review come to?", amid(f"{rule} {reply}")
        return amid(rule), reply

    def converse(opening, ending, days, length):
        padding = chance.sample(asides[:-1], length)
        if wordy:
            padding[::2] = [(prompt, wording.choice(real)) for prompt, _ in padding[::2]]
        closing = [padding.pop() for _ in range(chance.randrange(4))] + asides[-1:]
        conversations.append(([opening, *padding, ending, *closing], START + timedelta(days=days)))

    for case in cases(name):
        day, agreed = chance.uniform(0, 100), "Understood. I have changed it and adjusted the test."
        if "subject" in case:
            message = f"{case['subject']}\n\n{amid(said(case['rule']))}"
            commits.append((message, chance.choice(commits)[1]))
            continue
        ruling = spoken(said(case["rule"]), said(case.get("reply", agreed)))
        converse((case["opening"], case["guess"]), ruling, day, 14)
        if "amended" in case:
            opening = case["reopening"], "I see the problem. How would you like it to behave?"
            converse(opening, spoken(said(case["amended"]), agreed), day + chance.uniform(3, 60), 5)
    for _ in range(UNRELATED):
        first, second = (
            (chance.choice(OPENINGS).format(m[:70]), m) for m in chance.sample(told, 2)
        )
        converse(first, second, chance.uniform(0, 160), chance.randrange(3, 7))
    commits.sort(key=lambda commit: commit[1])
    replay(project, [(message, at, f"src/m{len(message) % 40}.py") for message, at in commits])
    for number, (turns, start) in enumerate(conversations):
        (claude_code, codex)[number % 2](home, project, f"session-{number}", turns, start)


def wake(server, prompt):
    turn = {"sessionId": os.urandom(8).hex(), "turnId": "1"}
    compiled = server.call("view.compile", **turn, prompt=prompt, budget=HOOK_BUDGET)
    server.call("view.release", sessionId=turn["sessionId"])
    return " ".join(compiled["wake"]["text"].split())


def past_in(text):
    return sum(map(len, re.findall(r'<mnemon-data source="(?:sessions|commits)">.*?</mn', text)))


def report_noise(kind, sizes):
    print(f"{kind} prompts given some of the past: {sum(map(bool, sizes))} of {len(sizes)}", end="")
    print(f", {mean(sizes):.0f} characters on average, {median(sizes):.0f} at the median")


def rules(server, name):
    arrived, sizes = defaultdict(list), []
    for case in cases(name):
        wanted, text = wanted_in(case), wake(server, case["prompt"])
        arrived[kind_of(case)].append(wanted in text)
        sizes.append(len(text))
        if wanted not in text:
            print(f"  missed ({kind_of(case)}): {case['prompt']}")
    for kind, results in [*arrived.items(), ("all", sum(arrived.values(), []))]:  # noqa: RUF017
        print(f"{kind}: {sum(results)} of {len(results)}")
    print(f"characters: {mean(sizes):.0f} on average, {max(sizes)} at most")
    needless = cases(name, with_rule=False)
    report_noise("needless", [past_in(wake(server, case["prompt"])) for case in needless])


def beside_memories(start, data):
    """The memories of prompts-dev, with the sessions and commits and without them."""
    off = {"layers": {"sessions": {"enabled": False}, "commits": {"enabled": False}}}
    delivered, noise = defaultdict(list), defaultdict(list)
    servers = {"with": start(), "without": start(memoryTopology=off)}
    first = servers["with"]
    for store in stores(data / "prompts-dev.jsonl"):
        space = first.call("spaces.create", name=os.urandom(4).hex(), description="Memories")["id"]
        items = [{key: m[key] for key in ("content", "createdAt")} for m in store["memories"]]
        first.call("memories.import", items=items, spaceId=space)
        while first.call("status")["embedding"]["pending"]:
            first.call("recall", query="wait")
        openings = {m["key"]: " ".join(m["content"][:80].split()) for m in store["memories"]}
        for question in store["questions"]:
            for name, server in servers.items():
                text = wake(server, question["query"])
                if groups := question["evidence"]:
                    held = [any(openings[key] in text for key in group) for group in groups]
                    delivered[name].append(mean(held))
                elif name == "with":
                    noise[question["kind"]].append(past_in(text))
        first.call("spaces.update", spaceId=space, active=False)
    for name, shares in delivered.items():
        print(f"prompts-dev delivered, {name} the past: {mean(shares):.3f}")
    for kind, sizes in noise.items():
        report_noise(f"prompts-dev {kind}", sizes)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--set", choices=("tox", "pytest", "urllib3"), default="tox")
    parser.add_argument("--keep", type=Path)
    parser.add_argument("--keywords", action="store_true", help="with no embedder")
    parser.add_argument("--wordy", action="store_true", help="with real text around each rule")
    parser.add_argument("--rules-only", action="store_true")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = (arguments.keep or Path(scratch)).resolve()
        home, project, servers = folder / "home", folder / "project", []
        if not project.exists():
            build(arguments.data, arguments.set, home, project, wordy=arguments.wordy)
        env = scratch_environment(home, folder)

        def start(**options):
            embedding = {"enabled": not arguments.keywords}
            servers.append(Server({"embedding": embedding, **options}, project, env=env))
            return servers[-1]

        try:
            print(start().send("learn").result())
            rules(servers[0], arguments.set)
            if not arguments.rules_only:
                beside_memories(start, arguments.data)
        finally:
            for server in servers:
                server.stop()


def scratch_environment(home, folder):
    """The user's own models, and none of their transcripts, memory or settings."""
    return {
        "HF_HOME": os.environ.get("HF_HOME", str(Path.home() / ".cache" / "huggingface")),
        "XDG_CACHE_HOME": os.environ.get("XDG_CACHE_HOME", str(Path.home() / ".cache")),
        "MNEMON_DATA_DIR": str(folder / "root"),
        "MNEMON_SERVER_CONFIG": str(folder / "settings.json"),
    } | variables_for(home)


if __name__ == "__main__":
    main()
