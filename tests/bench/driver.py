"""What the recall benchmarks share: a bare client, filled roots, and the peers."""

import json
import os
import re
import subprocess
import time
from pathlib import Path

from tests.harness import COMMAND, frame, read_frame

PEERS = ("mem0", "mcp-memory-service")
_PAGE = 10_000


class Raw:
    """The least that any client must do."""

    def __init__(self, root, workspace=None, **options):
        # No settings file of the user's may change a figure.
        env = os.environ | {"MNEMON_SERVER_CONFIG": f"{root}-settings.json"}
        pipe = subprocess.PIPE
        self.process = subprocess.Popen(COMMAND, stdin=pipe, stdout=pipe, env=env)
        self.call(
            "initialize",
            rootUri=workspace and workspace.as_uri(),
            initializationOptions={"dataDir": str(root), **options},
        )

    def send(self, **message):
        self.process.stdin.write(frame({"jsonrpc": "2.0", **message}))
        self.process.stdin.flush()

    def call(self, method, **params):
        self.send(id=1, method=method, params=params)
        reply = read_frame(self.process.stdout)
        assert "result" in reply, reply
        return reply["result"]

    def close(self):
        self.process.communicate()

    def store(self, items):
        """Their ids, in order."""
        pages = (items[start : start + _PAGE] for start in range(0, len(items), _PAGE))
        replies = [self.call("memories.import", items=page) for page in pages]
        return [each["id"] for reply in replies for each in reply["results"]]

    def wait_for_vectors(self):
        while (status := self.call("status")["embedding"])["pending"] or status["state"] != "ready":
            assert status["state"] in ("ready", "loading"), status
            time.sleep(min(0.02 + status["pending"] / 10_000, 1))

    def resident_mib(self):
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(re.search(r"VmRSS:\s+(\d+)", status)[1]) / 1024


def milliseconds(work, *arguments, **keywords):
    began = time.perf_counter()
    work(*arguments, **keywords)
    return 1_000 * (time.perf_counter() - began)


def add_peer_options(parser):
    parser.add_argument("--peers", type=Path, nargs=2, metavar=("SCRIPT", "VENVS"))


def run_peer(options, peer, *arguments):
    """SCRIPT drives a peer over stdio. VENVS has a virtual environment named for each peer."""
    script, venvs = options.peers
    command = [venvs / peer / "bin/python", script, peer, *map(str, arguments)]
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
