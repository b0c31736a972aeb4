import itertools
import json
import os
import shutil
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.dying import move_to
from tests.harness import COMMAND, files_holding, files_of
from tests.packs.roots import NOTHING, SMALL, everything, files_in, texts
from tests.runtime.entries import add, contents
from tests.spaces.asking import recalled
from tests.views.turn import Turn


@pytest.mark.parametrize("format", ["zstd", "zip"])
def test_a_round_trip_keeps_ids_dates_links_and_bytes(server, ids, other, save, load, root, format):
    summary = save(format=format)["summary"]
    result = load(other)

    assert [each["items"] for each in summary] == [3, 1, 1]
    assert result["summary"] == summary
    assert everything(other) == everything(server)
    for path in (*root.glob("runtime/*.*"), *root.glob("documents/**/*.*")):
        assert (root.with_name("other") / path.relative_to(root)).read_bytes() == path.read_bytes()
    assert recalled(other, "which queue") == ["Queue is Plover"]
    assert other.call("doctor")["problems"] == []


def test_history_source_hashes_and_the_local_archive_travel(start, other, save, load, workspace):
    server = start(runtimeMemory=SMALL)
    for text in ("Heron queues drain at midnight", "x" * 90):
        add(server, text)
    (workspace / "app.py").write_text("one")
    document = server.call("documents.create", title="App", content="v1", sourcePaths=["app.py"])
    update = server.call("documents.update", id=document["id"], revision=1, content="v2")
    save(server)
    load(other)
    (workspace / "app.py").write_text("two")

    assert recalled(other, "heron queues") == ["Heron queues drain at midnight"]
    assert other.call("documents.get", id=document["id"])["stale"]
    assert other.call("documents.history", id=document["id"])["items"][1]["revision"] == 1
    assert other.call("history.list")["items"][1:] == server.call("history.list")["items"]
    other.call("history.undo", operationId=update["operationId"])
    assert other.call("documents.get", id=document["id"])["content"] == "v1"


def test_a_zip_export_says_what_it_cannot_carry(ids, save):
    assert save()["problems"] == []
    said = " ".join(problem["message"] for problem in save(format="zip")["problems"])
    assert "branch scopes of 1 entries" in said
    assert "history" in said


def test_a_pack_made_during_overflow_holds_every_earlier_write(start, server, pack, save):
    writer, acknowledged, done = start(runtimeMemory=SMALL), [], threading.Event()
    writer.call("remember", content="There is a space")

    def write():
        for number in itertools.takewhile(lambda _: not done.is_set(), itertools.count()):
            add(writer, text := f"Fact {number:04} about the gannet service")
            acknowledged.append(text)

    with ThreadPoolExecutor() as threads:
        writing, packs = threads.submit(write), {}
        while len(packs) < 3 or len(acknowledged) < 20:
            earlier = list(acknowledged)
            save()
            packs[len(earlier)] = earlier, pack.read_bytes()
            assert not writing.done()
        done.set()
    for count, (earlier, data) in sorted(packs.items())[-3:]:
        pack.write_bytes(data)
        move_to(restored := server, pack.with_name(f"restored-{count}"))
        restored.call("pack.import", path=str(pack))
        held = contents(restored) + texts(restored)
        assert set(earlier) <= set(held)
        assert len(held) == len(set(held))


def test_no_credential_and_no_held_or_erased_text_is_in_a_pack(start, dsh_root, pack, save):
    server = start(supervision={"requireApproval": True})
    providers = dsh_root / "state" / "memory-providers.json"
    stored = json.loads(providers.read_bytes())
    stored["services"]["mem0"] = {"apiKey": "marmot credential"}
    providers.write_text(json.dumps(stored))
    add(server, "marmot entry")
    server.call("runtime.remove", target="memory", oldText="marmot entry", erase=True)
    space_id = server.call("spaces.create", name="Native")["id"]
    memory = server.call("remember", content="marmot memory", spaceId=space_id)
    server.call("forget", id=memory["id"], erase=True)
    document = server.call("documents.create", title="marmot", content="marmot document")
    server.call("documents.delete", id=document["id"], erase=True)
    Turn(server).call("remember", content="marmot proposal", spaceId=space_id)
    assert files_holding(dsh_root, "marmot proposal")
    save(server)

    assert [name for name, data in files_in(pack).items() if b"marmot" in data] == []


def test_export_overwrites_nothing_unasked(server, ids, pack, root, tmp_path):
    pack.write_text("precious")

    assert server.refusal("pack.export", path=str(pack)).kind == "conflict"
    own = root / "runtime" / "memories.json"
    assert server.refusal("pack.export", path=str(own), overwrite=True).code == -32602
    assert pack.read_text() == "precious"
    dated = server.call("pack.export", path=str(tmp_path))["path"]
    assert dated.startswith(str(tmp_path / "mnemon-backup-"))
    assert os.stat(dated).st_mode & 0o077 == 0  # noqa: PTH116


def test_a_read_only_server_exports_and_previews_but_does_not_import(
    start, dsh_root, go_root, pack
):
    before, server = files_of(dsh_root), start(writeEnabled=False)
    server.call("pack.export", path=str(pack))
    preview = server.call("pack.preview", path=str(pack))

    assert preview["added"] == NOTHING
    assert preview["skipped"]["documents"] == 5
    assert server.refusal("pack.import", path=str(pack)).kind == "readOnly"
    assert files_of(dsh_root) == before


def test_a_damaged_space_is_reported_and_the_rest_is_saved(server, go_root, save):
    (go_root / "data" / "lantern-app" / "mnemon.db").write_bytes(b"junk" * 1000)
    result = save()

    assert [(p["kind"], p["spaceId"]) for p in result["problems"]] == [("damaged", "lantern-app")]
    assert result["summary"][2]["items"] == 1


def test_a_passphrase_makes_a_standard_age_file(server, ids, other, pack, save, load):
    save(passphrase="correct horse")

    assert pack.read_bytes().startswith(b"age-encryption.org/v1\n-> scrypt ")
    for given in ({}, {"passphrase": "wrong"}):
        assert other.refusal("pack.import", path=str(pack), **given).kind == "invalidPack"
    load(other, passphrase="correct horse")
    assert everything(other) == everything(server)


@pytest.mark.skipif(not shutil.which("age"), reason="needs the age program")
def test_the_age_program_opens_an_encrypted_pack(server, ids, pack, save):
    save(passphrase="correct horse")
    plain = pack.with_name("plain")
    # It takes a passphrase only from a terminal.
    keyboard, terminal = os.openpty()
    os.write(keyboard, b"correct horse\n")
    subprocess.run(
        ["age", "--decrypt", "-o", plain, pack], stdin=terminal, start_new_session=True, check=True
    )
    os.close(keyboard)
    os.close(terminal)

    assert server.call("pack.preview", path=str(plain))["skipped"]["entries"] == 3


def test_the_commands_back_up_rehearse_and_restore(server, ids, other, root, pack):
    def run(*arguments, root=root):
        command = [*COMMAND, "pack", *arguments, str(pack), "--data-dir", str(root)]
        return subprocess.run(command, check=True, capture_output=True, text=True).stdout

    assert f"Saved {pack}" in run("export")
    assert "Nothing was changed" in run("preview", root=root.with_name("other"))
    assert (
        json.loads(run("import", "--json", root=root.with_name("other")))["added"]["entries"] == 3
    )
    assert everything(other) == everything(server)
