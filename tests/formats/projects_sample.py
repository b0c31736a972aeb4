"""A global root with one project and a session, its Pack, and the remote that it synced with.

    python -m tests.formats.projects_sample tests/fixtures/formats/NAME/projects

writes them with today's code. Add a sample when a format changes; never rewrite an earlier one.
"""

import json
import os
import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.sync.conftest import Machine, git

SETTINGS = {"embedding": {"enabled": False}}
ERASED = "The vault is in Trondheim."
_OF_A_MEMORY = ("id", "layer", "content", "tags", "createdAt", "expiresAt", "sourcePaths")


def fill(machine):
    machine.add("Prefers short answers.", target="user")
    machine.add("Run make check before a push.", pinned=True)
    machine.remember("I sign my commits.", everywhere=True)
    old = machine.remember("The queue is Heron.", createdAt="2025-03-01T09:30:00Z")
    new = machine.remember("The queue is Plover.", supersedes=old, tags=["queue"])
    port = machine.remember("端口是 80", sourcePaths=["app.py"], expiresAt="2100-01-01")
    machine.call("link", sourceId=new, targetId=port, type="causal", reason="It moved.")
    runbook = machine.document("Runbook", "# Restart\n\nDrain first.")
    forgotten, erased = map(machine.remember, ["The office has a fern.", ERASED])
    machine.sync()
    machine.edit(runbook, oldText="first", newText="last")
    machine.call("forget", id=forgotten)
    machine.call("forget", id=erased, erase=True)
    machine.call("sessions.record", sessionId="chat", prompt="Why Plover?", answer="It is faster.")
    machine.sync()


def portable(machine):
    """What a Pack and a sync both carry."""
    memories = machine.call("memories.list")["items"]
    entries = machine.call("runtime.list")["entries"]
    links = machine.call("memories.graph")["edges"]
    return {
        "memories": sorted([each.get(key) for key in _OF_A_MEMORY] for each in memories),
        "entries": sorted([e["content"], e["layer"], bool(e.get("pinned"))] for e in entries),
        "documents": [list(each) for each in machine.documents()],
        "links": [[e["sourceId"], e["targetId"]] for e in links if e["type"] == "causal"],
    }


def write(folder):
    with TemporaryDirectory() as scratch:
        os.environ["MNEMON_SERVER_CONFIG"] = str(Path(scratch, "settings.json"))
        machine, remote = Machine(Path(scratch, "desk"), **SETTINGS), Path(scratch, "remote.git")
        machine.join(remote)
        fill(machine)
        expected = json.dumps(portable(machine), indent=1, ensure_ascii=False)
        folder.mkdir(parents=True)
        machine.call("pack.export", path=str(folder / "pack.tar.zst"))
        machine.server.stop()
        derived = shutil.ignore_patterns("locks", "index", "checkouts", "*-shm", "*.lock")
        shutil.copytree(machine.root, folder / "root", ignore=derived)
        git(remote, "bundle", "create", folder / "remote.bundle", "--branches")
        (folder / "expected.json").write_text(expected + "\n", encoding="utf-8")


if __name__ == "__main__":
    write(Path(sys.argv[1]).absolute())
