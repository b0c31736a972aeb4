"""Before SQLite 3.51.3, a checkpoint that races another connection's write can corrupt a file."""

import subprocess
import sys
from contextlib import closing

import pytest

from mnemon_server.storage.database import connect, transaction
from tests.harness import PATIENCE, eventually

OTHER = """
import pathlib, sys
from mnemon_server.storage import database
db = database.connect(pathlib.Path(sys.argv[1]), writable=True)
db.set_trace_callback(lambda sql: sql.startswith(("PRAGMA wal_", "VACUUM")) and print(flush=True))
print("ready", flush=True)
getattr(database, sys.argv[2])(db)
"""


@pytest.mark.parametrize("work", ["checkpoint", "truncate_log", "vacuum"])
def test_no_checkpoint_begins_while_another_process_writes(tmp_path, work):
    with closing(connect(path := tmp_path / "any.db", writable=True, create=True)) as db:
        with transaction(db):
            db.execute("CREATE TABLE notes (text)")
            began = tmp_path / "began"
            with began.open("wb") as output:
                other = subprocess.Popen([sys.executable, "-c", OTHER, path, work], stdout=output)
            eventually(began.read_text)
            with pytest.raises(subprocess.TimeoutExpired):
                other.wait(0.3)
            assert began.read_text() == "ready\n"
        assert other.wait(PATIENCE) == 0 and began.read_text() == "ready\n\n"
