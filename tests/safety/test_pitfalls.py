"""Ways in which memory servers go wrong, where no one tier's tests would show it."""

import os
import sqlite3
from contextlib import closing

import pytest

from mnemon_protocol.table import all_methods
from mnemon_server.storage import database
from tests.harness import Refused, files_holding, files_of
from tests.packs.roots import everything, fill, memories
from tests.providers.fakes.honcho import Honcho
from tests.runtime.entries import add
from tests.safety.requests import Requests
from tests.safety.test_secrets import KEY_BLOCK, NOISE
from tests.spaces.asking import create, listed, recalled, remember


def test_every_method_that_writes_is_refused_in_read_only_mode(start, root, tmp_path):
    fill(writer := start())
    writer.stop()
    server, before = start(writeEnabled=False), files_of(root)

    with closing(Honcho()) as service:
        requests = Requests(0, tmp_path, service.settings, None)
        for method in (each.name for each in all_methods() if each.writes):
            refusals = (server.refusal(method, **requests.params(method)) for _ in range(200))
            assert any(refusal.kind == "readOnly" for refusal in refusals), method
    assert (files_of(root), service.requests) == (before, [])


def test_an_empty_filter_removes_nothing(server):
    fill(server)
    before = everything(server)
    removals = {
        "forget": "id",
        "spaces.delete": "spaceId",
        "documents.delete": "id",
        "runtime.remove": "oldText",
    }
    for method, key in removals.items():
        rest = {"target": "memory"} if method == "runtime.remove" else {}
        for chosen in ({}, *({key: value} for value in (None, "", " ", "*", "%", []))):
            with pytest.raises(Refused):
                server.call(method, **rest | chosen)
    assert everything(server) == before


def test_maintenance_leaves_a_code_block_byte_for_byte(server):
    body = "# Build\n\n```make\nall:\n\tcc  -o a   a.c  \n\n\n# ---\r\n§\n```"
    made = server.call("documents.create", title="Build", content=body)
    create(server, "cold")

    for revision, method in enumerate(("documents.archive", "documents.restore"), 1):
        server.call(method, id=made["id"], revision=revision)
        server.call("doctor")
        assert server.call("documents.get", id=made["id"])["content"] == body


def test_facts_that_differ_by_a_negation_or_add_to_a_subject_all_stay(server):
    facts = ["缓存已启用", "缓存未启用", "The queue is Plover", "Plover needs TLS"]
    for fact in facts:
        remember(server, fact)
    assert listed(server) == facts[::-1]


def test_a_correction_that_fails_midway_leaves_the_old_fact_current(server, root):
    old = remember(server, "Queue is Heron")
    with closing(sqlite3.connect(root / "data/default/mnemon.db")) as db:
        db.execute(
            "CREATE TRIGGER fails BEFORE INSERT ON mnemon_server_standings"
            " BEGIN SELECT RAISE(ABORT, 'halfway'); END"
        )

    server.refusal("remember", content="Queue is Plover", supersedes=old)

    assert listed(server) == recalled(server, "queue") == ["Queue is Heron"]


def test_recalling_a_fact_makes_it_neither_newer_nor_fresher(server, workspace):
    (workspace / "app.py").write_text("PORT = 80")
    old = remember(server, "The port is 80", createdAt="2020-03-01", sourcePaths=["app.py"])
    remember(server, "The host is kiln")
    (workspace / "app.py").write_text("PORT = 8080")
    before = server.call("memories.list")["items"]

    for _ in range(20):
        assert recalled(server, "port") == ["The port is 80"]

    assert server.call("memories.list")["items"] == before
    assert (before[1]["id"], before[1]["stale"]) == (old, True)


def test_a_displaced_entry_is_kept_beside_a_memory_that_resembles_it(start):
    server = start(runtimeMemory={"memoryLimitBytes": 60})
    similar = ["Heron queues drain at midnight", "Heron queues drain at midnight UTC"]
    remember(server, similar[0])
    add(server, similar[1])

    assert add(server, "x" * 50)["archived"] == [similar[1]]
    assert sorted(recalled(server, "heron queues")) == similar


def test_a_dangling_operator_is_only_a_word(server):
    remember(server, "Use a kiln OR a loom")
    for query in ("kiln OR", "kiln AND", "NEAR(kiln", "^kiln"):
        assert recalled(server, query) == ["Use a kiln OR a loom"]


def test_a_secret_in_an_imported_file_is_redacted_and_not_echoed(server, root, workspace, capfd):
    (workspace / "facts.csv").write_text(
        f'content,tags\nA fact,\n"{KEY_BLOCK}",\nB,"{KEY_BLOCK}"\n'
    )

    report = server.call("transfer.import", path="facts.csv")

    assert (report["skipped"], [each["kind"] for each in report["problems"]]) == ([], ["redacted"])
    assert set(listed(server)) == {"A fact", "B", KEY_BLOCK.replace(NOISE, "[redacted]")}
    assert files_holding(root, NOISE) == []
    assert NOISE not in str(report) + capfd.readouterr().err


def test_a_database_on_a_network_mount_has_no_write_ahead_log(tmp_path, monkeypatch):
    for is_remote, mode in ((True, "delete"), (False, "wal")):
        monkeypatch.setattr(database, "is_on_network", lambda _, answer=is_remote: answer)
        with closing(database.connect(tmp_path / mode, writable=True, create=True)) as db:
            assert db.execute("PRAGMA journal_mode").fetchone() == (mode,)


def test_fifteen_thousand_records_survive_export_import_and_indexing(start, tmp_path):
    server, other = start(), start(dataDir=str(tmp_path / "other"))
    items = [
        {"content": f"s{n} is on", "createdAt": f"{2000 + n % 25}-05-06"} for n in range(15_000)
    ]
    for half in (items[:7_500], items[7_500:]):
        first, *_, last = server.call("memories.import", items=half)["results"]
    server.call("link", sourceId=first["id"], targetId=last["id"], type="causal")

    other.call("pack.import", path=server.call("pack.export", path=str(tmp_path))["path"])

    assert len(arrived := memories(other)) == 15_000
    assert arrived == memories(server)
    assert other.call("related", id=last["id"]) == server.call("related", id=last["id"])
    assert recalled(other, "s14999")[0] == "s14999 is on"


@pytest.mark.skipif(os.name == "nt", reason="the stand-in for git is a shell script")
def test_git_is_not_given_the_wire(start, workspace, tmp_path):
    """Only git can name the branch of a repository that keeps its refs in a table."""
    (workspace / ".git").mkdir()
    (workspace / ".git" / "HEAD").write_text("ref: refs/heads/.invalid\n")
    (tmp_path / "git").write_text("#!/bin/sh\nread line || echo no-input\n")
    (tmp_path / "git").chmod(0o700)

    server = start(env={"PATH": f"{tmp_path}{os.pathsep}{os.environ['PATH']}"})

    assert server.call("runtime.list")["branch"] == "no-input"
