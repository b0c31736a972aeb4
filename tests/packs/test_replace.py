import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from tests.harness import files_holding
from tests.packs.roots import documents, everything, files_in, texts
from tests.runtime.entries import add, contents


def drift(server, ids):
    add(server, "A marmot entry")
    server.call("runtime.remove", target="user", oldText="Czech")
    server.call("forget", id=ids["tls"])
    server.call("documents.update", id=ids["runbook"], revision=2, content="Ship daily.")
    server.call("spaces.update", spaceId="default", name="Renamed")
    later = {
        "memory": server.call("remember", content="A marmot memory")["id"],
        "document": server.call("documents.create", title="marmot", content="marmot text")["id"],
    }
    space = server.call("spaces.create", name="Later", active=False)["id"]
    server.call("remember", content="In a later space", spaceId=space)
    return later


def test_replace_restores_the_pack_and_both_undo_and_its_backup_go_back(
    server, ids, start, other, save, load
):
    saved = everything(server, clocks=False)
    save()
    drift(server, ids)
    bystander = start()
    drifted = everything(bystander, clocks=False)
    result = load(server, mode="replace")

    assert everything(bystander, clocks=False) == saved
    other.call("pack.import", path=result["backup"])
    assert everything(other, clocks=False) == drifted
    bystander.call("history.undo", operationId=result["operationId"])
    assert everything(server, clocks=False) == drifted


def test_merging_the_backup_brings_back_what_replace_removed(server, ids, save, load):
    save()
    drift(server, ids)
    server.call("pack.import", path=load(server, mode="replace")["backup"])

    assert "A marmot entry" in contents(server)
    assert "A marmot memory" in texts(server)
    assert "marmot" in [document["title"] for document in documents(server)]


def test_erasing_reaches_the_backup_and_no_pack_brings_the_text_back(
    server, ids, root, save, load, tmp_path
):
    save()
    later = drift(server, ids)
    outside = server.call("pack.export", path=str(tmp_path))["path"]
    backup = Path(load(server, mode="replace")["backup"])
    server.call("runtime.remove", target="memory", oldText="A marmot entry", erase=True)
    server.call("forget", id=later["memory"], erase=True)
    server.call("documents.delete", id=later["document"], erase=True)

    assert [name for name, data in files_in(backup).items() if b"marmot" in data] == []
    assert any(b"In a later space" in data for data in files_in(backup).values())
    for mode in ("merge", "replace"):
        server.call("pack.import", path=outside, mode=mode)
        assert files_holding(root, "marmot") == []


@pytest.mark.parametrize(
    "name",
    [
        "runtime/memories.json",
        "documents/index.json",
        "data/default/mnemon.db",
        "data/.dsh-memory-bodies.json",
        "state/mnemon-server/documents.db",
    ],
)
def test_replace_mends_a_damaged_root_and_keeps_the_damaged_file(
    server, ids, start, root, save, load, name
):
    saved = everything(server, clocks=False)
    save()
    server.stop()
    (root / name).write_bytes(b"torn. Workers need TLS. " * 50)
    server = start()
    result = load(server, mode="replace")

    assert everything(server, clocks=False) == saved
    assert {problem["kind"] for problem in result["problems"]} == {"damaged"}
    assert len(files_holding(root, "torn.")) == 1
    server.call("forget", id=ids["tls"], erase=True)
    assert files_holding(root, "Workers need TLS") == []


def test_a_torn_page_is_reported_by_export_and_mended_by_replace(
    server, ids, start, other, root, save, load, tmp_path
):
    saved = everything(server)
    save()
    server.stop()
    path = root / "data" / "default" / "mnemon.db"
    with closing(sqlite3.connect(path)) as db:
        (page,) = db.execute("SELECT rootpage FROM sqlite_master WHERE name = 'oplog'").fetchone()
    with path.open("r+b") as file:
        file.seek((page - 1) * 4096)
        file.write(bytes(4096))
    server = start()
    torn = server.call("pack.export", path=str(tmp_path))

    assert [problem["kind"] for problem in torn["problems"]] == ["damaged"]
    assert other.refusal("pack.import", path=torn["path"]).kind == "invalidPack"
    assert other.call("pack.import", path=torn["path"], components=["runtime"])["added"]["entries"]
    load(server, mode="replace")
    assert everything(server) == saved
    assert server.call("doctor")["problems"] == []
