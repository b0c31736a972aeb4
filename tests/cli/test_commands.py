"""A person's way through each tier."""

import json
from pathlib import Path

import pytest

from tests.harness import HOST_VARIABLES
from tests.projects.conftest import repository


def test_a_memory_is_stored_found_corrected_and_forgotten(cli, workspace):
    (workspace / "retry.py").write_text("TRIES = 3")
    old = cli.json("remember", "Retries stop after 3 tries.", "--cite", "retry.py", "--tag", "net")
    (workspace / "retry.py").write_text("TRIES = 5")
    header, row = cli("recall", "retries", "stop").splitlines()
    assert row.startswith(old["id"]) and row[header.index("MEMORY") :].startswith("[stale] Retries")
    assert old["id"] in cli("review")
    assert "Confirmed" in cli("memories", "confirm", old["id"])
    new = cli.json("remember", "-", "--supersedes", old["id"], input=b"Retries stop after 5.\n")
    assert [hit["id"] for hit in cli.json("recall", "retries")["results"]] == [new["id"]]
    assert "after 3 tries" in cli("memories", "show", new["id"])
    assert cli.json("forget", new["id"])["action"] == "forgotten"
    assert cli("memories", "list") == ""
    assert "Restored" in cli("memories", "restore", new["id"])


def test_forgetting_another_kind_of_record_names_its_command(cli):
    entry = cli.json("runtime", "add", "Run make check.")["id"]

    refused = cli.run("forget", entry)

    assert refused.returncode == 1 and b"`mnemon-server runtime remove`" in refused.stderr
    assert "make check" in cli("runtime", "list")


def test_links_and_entities_are_shown(cli, server):
    cause = server.call("remember", content="The disk filled up.", entities=["Kiln"])["id"]
    effect = server.call("remember", content="Builds failed.")["id"]
    cli("link", cause, effect, "--type", "causal")
    assert "Builds failed." in cli("related", cause, "--edge", "causal")
    assert "Kiln" in cli("memories", "entities")


def test_spaces_are_created_merged_and_deleted(cli, server):
    red, blue = (cli.json("spaces", "create", name)["id"] for name in ("Red", "Blue"))
    server.call("remember", content="Cherries are ripe.", spaceId=red)
    assert "Copied 1 memories" in cli("spaces", "merge", red, "--into", blue)
    cli("spaces", "update", blue, "--name", "Navy")
    undo = cli("spaces", "delete", red).split()[-2:]
    assert "Red" not in cli("spaces", "list")
    cli(*undo)
    spaces = {space["name"]: space["active"] for space in cli.json("status")["spaces"]}
    assert spaces == {"Red": False, "Navy": True}


def test_runtime_entries_are_edited_and_an_edit_is_undone(cli):
    cli("runtime", "add", "--target", "user", "Likes tea.")
    cli("runtime", "replace", "--target", "user", "tea", "Likes coffee.")
    cli("runtime", "pin", "--target", "user", "coffee")
    cli("runtime", "remove", "--target", "user", "coffee")
    removal = cli("history", "-n", "1").splitlines()[1]
    assert "runtime.remove" in removal
    assert cli.run("undo").returncode == 2
    cli("undo", removal.split()[0])
    assert "Likes coffee." in cli("runtime", "list")


def test_a_document_goes_from_a_file_through_revisions_to_the_archive(cli, workspace):
    (workspace / "notes.md").write_bytes(b"\xef\xbb\xbf# Ship\r\n\r\nOn Fridays.\r\n")
    id = cli.json("documents", "create", "Releases", "notes.md")["id"]
    cli("documents", "update", id, "--replace", "Fridays", "Tuesdays")
    stale = cli.run("documents", "update", id, "--revision", "1", "--title", "Lost")
    assert stale.returncode == 1 and b"revision 2" in stale.stderr
    assert cli("documents", "show", id, "--raw").split() == ["#", "Ship", "On", "Tuesdays."]
    assert "+On Tuesdays." in cli("documents", "history", id)
    assert "Releases > Ship" in cli("documents", "search", "tuesdays")
    assert "is archived" in cli("documents", "archive", id)
    assert "is active" in cli("documents", "restore", id)
    assert "Releases" in cli("documents", "list")
    assert "Deleted" in cli("documents", "delete", id)


def test_settings_are_saved_and_the_root_of_one_command_is_not(cli, config, tmp_path):
    before = json.loads(config.read_text())
    cli("settings", "set", "runtimeMemory.userLimitBytes", "99", "--data-dir", tmp_path / "other")
    assert cli.run("settings", "set", "storageScope", "galaxy").returncode == 1
    assert cli.run("settings", "set", "timeoutMs", "9000", "storageScope").returncode == 2
    assert json.loads(config.read_text()) == before | {"runtimeMemory": {"userLimitBytes": 99}}
    assert ["runtimeMemory.userLimitBytes", "99"] in map(
        str.split, cli("settings", "list").split("\n")
    )
    cli("settings", "unset", "runtimeMemory")
    assert cli.json("call", "runtime.list")["usage"]["user"]["limit"] == 4096


def test_data_dir_wins_over_the_environment_and_may_be_relative(cli, root, workspace):
    assert cli.json("status")["storageRoot"] == str(root)
    assert cli.json("status", "--data-dir", "here")["storageRoot"] == str(workspace / "here")


def test_doctor_explains_damage_and_leaves_it_alone(cli, dsh_root, tmp_path, monkeypatch):
    for variable in ("HOME", "USERPROFILE", *HOST_VARIABLES):
        monkeypatch.setenv(variable, str(tmp_path / "home"))
    index = dsh_root / "documents" / "index.json"
    index.write_text("{ cut off")
    done = cli.run("doctor")
    assert done.returncode == 1 and b"index.json" in done.stdout
    assert index.read_text() == "{ cut off"


def test_the_demo_plays_a_turn_and_touches_no_real_root(cli, config, root):
    config.write_text('{"embedding": {"enabled": false}, "runtimeUserScope": "global"}')
    shown = cli("demo")
    for part in ("Prefers short answers", "lasts 10 minutes", "make rollback", "turn.end"):
        assert part in shown
    assert shown.split()[-4:] == ["Writes", "1", "Failures", "0"]
    assert not root.exists()


def test_commands_alone_find_by_meaning_with_no_server_to_embed_for_them(cli, config):
    config.write_text("{}")
    if (download := cli.run("model", "download")).returncode:
        pytest.skip(download.stderr.decode())
    cli("remember", "The kitten sleeps on the sofa.")
    assert "kitten" in cli("recall", "cat napping couch")
    items = [{"content": f"Pier {number} is open."} for number in range(200)]
    cli("call", "memories.import", json.dumps({"items": items}))
    cli("model", "index")
    assert cli.json("status")["embedding"]["pending"] == 0


def test_a_file_cited_from_a_subfolder_is_known_at_the_top(cli, server, workspace):
    cli.workspace = workspace / "src"
    cli.workspace.mkdir()
    (cli.workspace / "retry.py").touch()
    assert b"nearest is 'retry.py'" in cli.run("remember", "No.", "--cite", "retyr.py").stderr
    cli("remember", "Retries stop after 3 tries.", "--cite", "retry.py")
    cli("documents", "create", "Retries", "-", "--cite", "retry.py", input=b"Three tries.")
    (workspace / "src" / "retry.py").write_text("TRIES = 5")
    for method in ("memories.list", "documents.list"):
        (citing,) = server.call(method, sourcePath="src/retry.py")["items"]
        assert citing["stale"]
        assert server.call(method, sourcePath="retry.py")["items"] == []


def test_a_pack_with_no_path_stays_out_of_a_repository(cli, workspace, tmp_path):
    (home := tmp_path / "home").mkdir()
    cli("remember", "The queue is Heron")

    assert (
        Path(cli.json("pack", "export", HOME=str(home), USERPROFILE=str(home))["path"]).parent
        == workspace
    )
    repository(workspace)
    assert (
        Path(cli.json("pack", "export", HOME=str(home), USERPROFILE=str(home))["path"]).parent
        == home
    )


def test_an_export_is_what_its_path_says(cli, workspace):
    cli("remember", "The queue is Heron")

    assert b"no folder" in cli.run("pack", "export", "new/").stderr
    assert b"names a folder" in cli.run("export", "new/", "--format", "csv").stderr
    assert not (workspace / "new").exists()
    cli("export", "v1.2/")
    assert (workspace / "v1.2" / "spaces").is_dir()
    cli("pack", "export", "for-dsh.zip")
    assert (workspace / "for-dsh.zip").read_bytes().startswith(b"PK")
