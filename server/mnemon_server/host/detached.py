"""Starting a module of ours as a background process that outlives the one that starts it."""

import os
import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING

from mnemon_server.storage.files import stamp

if TYPE_CHECKING:
    from subprocess import Popen

_NICENESS = 10


def start(
    module: str, *arguments: str, cwd: Path | None = None, pipe_stdin: bool = False
) -> "Popen[bytes]":
    import subprocess

    return subprocess.Popen(
        [sys.executable, "-P", "-m", module, *arguments],  # -P imports nothing from the workspace
        cwd=cwd,
        stdin=subprocess.PIPE if pipe_stdin else subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
        creationflags=getattr(subprocess, "DETACHED_PROCESS", 0),
    )


def lower_priority() -> None:
    if sys.platform != "win32":
        os.nice(_NICENESS)


def is_recent(marker: Path, seconds: float) -> bool:
    """Whether the file was touched that recently. Markers limit how often a process starts."""
    found = stamp(marker)
    return found is not None and abs(time.time() - found.modified_ns / 1e9) < seconds
