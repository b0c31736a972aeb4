"""What the server does with drafts while no page is open."""

import os
import time
from pathlib import Path

import zstandard

from mnemon_server.storage.root import global_root
from tests.harness import files_holding
from tests.projects.conftest import repository


def save(server, key, text="Typed", initial="", **original):
    draft = {"title": key, "initial": {"content": initial}, "edits": {"content": text}}
    server.call("page.saveDraft", key=key, draft=draft | {"original": original or None})


def keys(server):
    return {each["key"] for each in server.call("page.drafts")["items"]}


def test_drafts_are_private_bounded_and_no_memory(start, workspace, tmp_path):
    repository(workspace)
    server, central = start(dataDir=None), global_root()
    save(server, "form", "Half a thought")

    (file,) = files_holding(central, "Half a thought")
    assert file.is_relative_to(central / "state/mnemon-server/drafts")
    assert os.name == "nt" or file.stat().st_mode & 0o077 == 0
    assert not Path(server.call("page.describe")["root"]).exists()
    assert server.call("history.list")["items"] == []
    pack = server.call("pack.export", path=str(tmp_path / "all.tar.zst"))["path"]
    with zstandard.open(pack) as packed:
        assert b"Half a thought" not in packed.read()
    assert keys(start(repository(tmp_path / "blog"), dataDir=None)) == set()

    for text, kind in (("ghp_" + "a1B2c3D4e5F6" * 3, "secretDetected"), ("雪" * 2**21, "capacity")):
        draft = {"title": "", "initial": {}, "edits": {"content": text}}
        assert server.refusal("page.saveDraft", key="other", draft=draft).kind == kind
    assert keys(server) == {"form"}
    os.utime(file, (long_ago := time.time() - 15 * 24 * 60 * 60, long_ago))
    assert (keys(server), file.exists()) == (set(), False)


def test_an_erasure_takes_only_the_drafts_of_what_it_erases(start, workspace):
    repository(workspace)
    server, central = start(dataDir=None), global_root()
    entry = server.call("runtime.add", target="user", content="Lives by the gannets")["id"]
    save(server, "entry", initial="Lives by the gannets", id=entry)
    server.call("runtime.replace", target="user", id=entry, content="Lives inland")
    save(server, "memory", id=(memory := server.call("remember", content="Green vault")["id"]))
    for number in (1, 2):
        server.call("sessions.record", sessionId="s", prompt=f"Why {number}?", answer="Sorts.")
        save(server, f"exchange {number}", id=f"s#{number}", isExchange=True)
    save(server, "new", "Half a thought")
    assert files_holding(central, "Half a thought")

    server.call("runtime.remove", target="user", id=entry, erase=True)
    server.call("forget", id=memory, erase=True)
    server.call("sessions.erase", ids=["s#1"])
    assert keys(server) == {"exchange 2", "new"}

    server.call("projects.delete", project=str(workspace), erase=True)
    assert files_holding(central, "Half a thought") == []
