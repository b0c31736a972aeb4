"""Cycles on one root: start a server, check the root, write, and SIGKILL it in mid-write.

    python -m tests.faults.kills 1000 --seed 1

The seed fixes the writes and the delays. Where a delay lands is up to the scheduler, so this
reaches places that the counted steps of `test_commit_steps.py` do not, such as inside SQLite.
"""

import argparse
import os
import threading
from collections import Counter
from contextlib import suppress
from tempfile import TemporaryDirectory

from tests.faults.workload import SETTINGS, Agent, stored
from tests.harness import Server

FIRST = "The first memory makes the space that takes overflow."


def kill_cycles(root, cycles, seed=1):
    """Yields the agent after each kill."""
    options, agent = SETTINGS | {"dataDir": str(root)}, Agent("a", seed)
    survivor = Server(options)
    try:
        survivor.call("remember", content=FIRST)
        for cycle in range(cycles):
            if cycle % 2:  # a process that was there all along recovers, else the new one does
                _check(agent, survivor)
            agent.server = Server(options)
            try:
                if not cycle % 2:
                    _check(agent, agent.server)
                with agent.noting_failure():
                    _write_until_killed(agent)
            finally:
                agent.server.stop()
            yield agent
        _check(agent, survivor)
        assert agent.failures == []
    finally:
        survivor.stop()


def _check(agent, server):
    with agent.noting_failure():
        if any(each["kind"] == "unfinishedErasure" for each in server.call("doctor")["problems"]):
            server.call("remember", content=FIRST)  # any write finishes it
        agent.check(stored(server))
        assert (problems := server.call("doctor")["problems"]) == [], problems


def _write_until_killed(agent):
    for _ in range(agent.chance.randrange(2, 10)):  # or most kills would land in an import
        agent.write()
    agent.read(5)
    killer = threading.Timer(agent.chance.uniform(0, 0.05), agent.server.kill)
    killer.start()
    with suppress(ConnectionError):
        while True:
            agent.write()
    killer.join()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cycles", type=int)
    parser.add_argument("--seed", type=int, default=1)
    given, cut = parser.parse_args(), Counter()
    with TemporaryDirectory() as scratch:
        os.environ["MNEMON_SERVER_CONFIG"] = f"{scratch}/settings.json"
        for done, agent in enumerate(kill_cycles(f"{scratch}/root", given.cycles, given.seed), 1):
            cut[agent.method] += 1
            if done % 10 == 0:
                print(f"{done} kills, {agent.writes} acknowledged writes", flush=True)
    print(f"Nothing was lost, and doctor finds nothing. Cut short: {dict(cut.most_common())}")


if __name__ == "__main__":
    main()
