"""An export that is stopped leaves no copy of the memory, beside its target or elsewhere."""

import os
import signal
import subprocess
import sys

import pytest

from tests.harness import PATIENCE, eventually, files_holding, frame, save_settings

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs signals and nameless files")

FACT = "The kiln code is plover"

# The real program, which says so and hangs once all is written, just before the export is named.
HANGING = """
import os, sys, time
from mnemon_server.__main__ import main

def hang(event, arguments):
    if event in ("os.link", "os.rename") and str(arguments[1]).startswith(os.environ["OUT"]):
        print("written", file=sys.stderr, flush=True)
        time.sleep(600)
if os.environ.get("NAMED_DRAFTS"):
    os.O_TMPFILE = os.O_DIRECTORY
sys.addaudithook(hang)
main()
"""


@pytest.fixture
def stopped(server, root, tmp_path):
    """Gives the folder that holds the target and the temporary files."""
    server.call("remember", content=FACT)
    (out := tmp_path / "out").mkdir()

    def stop(number, *arguments, input=b"", **env):
        command, pipe = [sys.executable, "-c", HANGING, *arguments], subprocess.PIPE
        env = os.environ | {"OUT": str(out), "TMPDIR": str(out), "MNEMON_DATA_DIR": str(root)} | env
        with subprocess.Popen(command, env=env, cwd=out, stdin=pipe, stderr=pipe) as process:
            process.stdin.write(input)
            process.stdin.flush()
            assert process.stderr.readline() == b"written\n"
            process.send_signal(number)
            assert process.wait(PATIENCE) != 0
        return out

    return stop


@pytest.mark.parametrize(
    "command",
    [["export", "a.jsonl"], ["export", "a.csv"], ["export", "notes"], ["pack", "export", "a.zip"]],
)
def test_sigterm_leaves_nothing_even_where_a_draft_needs_a_name(command, stopped):
    save_settings(writeEnabled=False)  # so that a Pack is put together among the temporary files
    assert list(stopped(signal.SIGTERM, *command, NAMED_DRAFTS="1").iterdir()) == []


def test_a_kill_leaves_nothing_of_a_file_and_soon_nothing_of_a_folder(stopped):
    save_settings(writeEnabled=False)
    assert list(stopped(signal.SIGKILL, "export", "a.jsonl").iterdir()) == []
    for command in (["export", "notes"], ["pack", "export", "a.tar.zst"]):
        out = stopped(signal.SIGKILL, *command)
        eventually(lambda out=out: not list(out.iterdir()))


def test_a_server_that_ends_during_an_export_leaves_nothing(stopped, tmp_path):
    save_settings()
    requests = [("initialize", {}), ("transfer.export", {"path": str(tmp_path / "out/notes")})]
    sent = [frame({"jsonrpc": "2.0", "id": 1, "method": m, "params": p}) for m, p in requests]
    out = stopped(signal.SIGTERM, input=b"".join(sent))
    eventually(lambda: not list(out.iterdir()))


def test_overwriting_leaves_only_the_new_export(server, tmp_path):
    (out := tmp_path / "out").mkdir()
    server.call("transfer.export", path=str(out / "a.csv"))
    server.call("remember", content=FACT)
    server.call("transfer.export", path=str(out / "a.csv"), overwrite=True)
    assert list(out.iterdir()) == files_holding(out, FACT) == [out / "a.csv"]
    assert (out / "a.csv").stat().st_mode & 0o777 == 0o600
