"""A disk that cannot be written costs the writes, and nothing else."""

from contextlib import contextmanager

import pytest

from tests.faults.writes import SETTINGS, facts
from tests.harness import files_of
from tests.spaces.asking import recalled


@contextmanager
def read_only(disk):
    disk.remount("ro")
    yield
    disk.remount("rw")


@pytest.mark.parametrize("fault", [read_only, lambda disk: disk.full()], ids=["read-only", "full"])
def test_a_new_server_reads_everything_and_writes_again_once_it_can(
    trials, disk, start, fault, tmp_path, capfd
):
    root = trials.copy(disk.path)
    for log in [*root.rglob("*-shm"), *root.rglob("*-wal")]:
        log.unlink()
    files = files_of(root)
    del files[root / "state/mnemon-server/locks/clock"]  # a write takes its tick before it fails

    with fault(disk):
        server = start(trials.workspace, **SETTINGS, dataDir=str(root))
        assert facts(server) == trials.before
        assert recalled(server, "heron queue")[0] == "Queue is Heron"
        assert server.call("documents.search", query="drain")["results"]
        assert server.call("history.list")["items"]
        assert "Sign each" in server.call("view.compile", sessionId="s", turnId="2")["wake"]["text"]
        for name in ("correct", "add entry", "update document", "erase memory", "undo turn"):
            write = trials.writes[name]
            assert server.refusal(write.method, **write.params).kind == "storageFailed", name
        assert files.items() <= files_of(root).items()
        reader = start(dataDir=str(root), writeEnabled=False)
        assert reader.call("pack.export", path=str(tmp_path / "rescue.tar.zst")).get(
            "problems"
        ) in (None, [])

    server.call("remember", content="There is room again")
    server.call("runtime.add", target="user", content="Patient")
    assert recalled(reader, "room again")[0] == "There is room again"
    assert reader.call("history.list")["items"][0]["method"] == "runtime.add"
    assert server.call("doctor")["problems"] == []
    assert "Traceback" not in capfd.readouterr().err
