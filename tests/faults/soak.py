"""Mixed requests from several servers on one root, watching their memory and descriptors (Linux).

    python -m tests.faults.soak 1000000 --processes 4 --embedding 1

About one request in 50 is a write. With `--write-share 0.97` half are, which ages the root in
minutes. `--embedding` is how many of the servers use the default model.
"""

import argparse
import os
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from tests.faults.workload import SETTINGS, Agent, stored
from tests.harness import Server


class Usage(NamedTuple):
    mebibytes: float
    descriptors: int
    threads: int
    cpu_seconds: float


def usage_of(pid):
    process = Path(f"/proc/{pid}")
    fields = (process / "stat").read_text().rpartition(")")[2].split()
    return Usage(
        round(int(fields[21]) * os.sysconf("SC_PAGE_SIZE") / 2**20, 1),
        len(list((process / "fd").iterdir())),
        int(fields[17]),
        (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK"),
    )


def soak(servers, requests, rounds, *, seed=1, memories=250, write_share=0.3):
    """After each round, checks the root and yields the agents with each server's usage."""
    agents = [Agent(f"a{number}", seed, memories) for number in range(len(servers))]
    for agent, server in zip(agents, servers, strict=True):
        agent.server = server
    servers[0].call("remember", content="The first memory makes the space that takes overflow.")
    servers[0].call("memory.subscribe")

    def work(agent, until):
        while sum(each.requests for each in agents) < until:
            with agent.noting_failure():
                (agent.write if agent.chance.random() < write_share else agent.read)()

    with ThreadPoolExecutor(len(agents)) as pool:
        for done in range(1, rounds + 1):
            list(pool.map(work, agents, [requests * done // rounds] * len(agents)))
            found = stored(servers[done % len(servers)])
            for agent in agents:
                with agent.noting_failure():
                    agent.check(found)
                agent.server.notifications.clear()
            yield agents, [usage_of(server.process.pid) for server in servers]
    assert [failure for agent in agents for failure in agent.failures] == []
    assert servers[0].call("doctor")["problems"] == []


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("requests", type=int)
    parser.add_argument("--processes", type=int, default=4)
    parser.add_argument("--embedding", type=int, default=0)
    parser.add_argument("--rounds", type=int, default=100)
    parser.add_argument("--write-share", type=float, default=0.3)
    parser.add_argument("--seed", type=int, default=1)
    given, began = parser.parse_args(), time.monotonic()
    with TemporaryDirectory() as scratch:
        os.environ["MNEMON_SERVER_CONFIG"] = f"{scratch}/settings.json"
        options = SETTINGS | {"dataDir": f"{scratch}/root"}
        servers = [
            Server(options | {"embedding": {"enabled": number < given.embedding}})
            for number in range(given.processes)
        ]
        try:
            mix = {"seed": given.seed, "write_share": given.write_share}
            for agents, usages in soak(servers, given.requests, given.rounds, **mix):
                columns = zip(Usage._fields, zip(*usages, strict=True), strict=True)
                print(
                    f"{time.monotonic() - began:.0f} s:",
                    f"{sum(a.requests for a in agents)} requests,",
                    f"{sum(a.writes for a in agents)} writes,",
                    *(f"{name} {values}" for name, values in columns),
                    flush=True,
                )
        finally:
            for server in servers:
                server.stop()
    print("Nothing was lost, and doctor finds nothing.")


if __name__ == "__main__":
    main()
