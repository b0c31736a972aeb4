from tests.conftest import FIXTURES
from tests.packs.roots import NOTHING, everything, files_in, fill


def test_dsh_mnemon_imports_our_zip_beside_a_running_server(server, start, start_dsh, tmp_path):
    ids, pack, there = fill(server), tmp_path / "pack.zip", tmp_path / "there"
    server.call(
        "documents.archive",
        id=server.call("documents.create", title="设计", content="旧")["id"],
        revision=1,
    )
    edited = server.call("documents.get", id=ids["runbook"])["path"]
    with (tmp_path / "root" / edited).open("a") as file:
        file.write("A line from an editor.\n")
    server.call("pack.export", path=str(pack), format="zip")
    running, dsh = start(dataDir=str(there)), start_dsh(there)
    assert everything(running)["spaces"] == []
    dsh.call("importPack", path=str(pack))

    ours, theirs = everything(server, clocks=False), everything(running, clocks=False)
    del ours["entries"][1]["branches"]  # as the export said
    del ours["entries"][1]["version"], theirs["entries"][1]["version"]  # it covers the branches
    assert theirs == ours
    assert len(dsh.read("documents", "snapshot")["documents"]) == 2


def test_we_import_what_dsh_mnemon_exports(start, dsh_root, go_root, dsh, tmp_path):
    (dsh_root / "state" / "memory-providers.json").unlink()
    dsh.call("exportPack", path=str(tmp_path / "pack.zip"))
    restored = start(dataDir=str(tmp_path / "restored"))
    result = restored.call("pack.import", path=str(tmp_path / "pack.zip"))

    ours, theirs = everything(restored), everything(start())
    assert result["added"]["spaces"] == 2
    assert ours["documents"] == theirs["documents"]
    assert ours["memories"] == theirs["memories"]
    assert [e["id"] for e in ours["entries"]] == [e["id"] for e in theirs["entries"]]


def test_the_pack_of_the_fixtures_arrives_byte_for_byte(server, root):
    pack = FIXTURES / "dsh-pack.zip"
    first, second = (server.call("pack.import", path=str(pack)) for _ in range(2))

    assert first["added"]["documents"] == 5
    assert second["added"] == second["copied"] == NOTHING
    for name, data in files_in(pack).items():
        if name.endswith(".md"):
            assert (root / name.removeprefix("payload/")).read_bytes() == data
