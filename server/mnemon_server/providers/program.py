"""Running a Provider's program: no shell, a deadline, and a cap on what it prints."""

import os
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryFile
from time import monotonic

from mnemon_protocol.errors import Unavailable

_MOST_BYTES = 1 << 20
_GRACE_SECONDS = 1.5
_CHECK_SECONDS = 0.05


class Unfinished(Exception):
    """The program started, and was stopped for taking too long or printing too much."""


def run(command: Sequence[str], folder: Path, env: Mapping[str, str], seconds: float) -> str:
    """Run it and return its output, through a file: a daemon that it starts may hold a pipe."""
    if Path(command[0]).suffix.lower() in (".bat", ".cmd"):
        raise Unavailable(
            f"{command[0]} is a batch file, and Windows would run the text that it is given as "
            "commands. Name an .exe instead."
        )
    with TemporaryFile() as output:
        try:
            process = subprocess.Popen(
                command,
                cwd=folder,
                env={**os.environ, **env},
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.DEVNULL,
            )
        except (OSError, ValueError) as error:
            raise Unavailable(f"{command[0]} cannot be started: {error}") from None
        deadline = monotonic() + seconds
        try:
            while not _ends(process, _CHECK_SECONDS) and output.tell() <= _MOST_BYTES:
                if monotonic() > deadline:
                    raise Unfinished(f"{command[0]} did not finish within {seconds:g} s.")
        finally:
            process.terminate()
            if not _ends(process, _GRACE_SECONDS):
                process.kill()
                process.wait()
        output.seek(0)
        if len(printed := output.read(_MOST_BYTES + 1)) > _MOST_BYTES:
            raise Unfinished(f"{command[0]} printed more than {_MOST_BYTES >> 20} MiB.")
        return printed.decode(errors="replace")


def _ends(process: subprocess.Popen[bytes], seconds: float) -> bool:
    with suppress(subprocess.TimeoutExpired):
        process.wait(seconds)
    return process.returncode is not None
