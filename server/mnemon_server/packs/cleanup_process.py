"""Removes a file or a folder once stdin ends, which is when the parent process has died."""

import shutil
import sys
from contextlib import suppress
from pathlib import Path


def remove(path: Path) -> None:
    shutil.rmtree(path, ignore_errors=True)
    with suppress(OSError):
        path.unlink()


if __name__ == "__main__":
    sys.stdin.buffer.read()
    remove(Path(sys.argv[1]))
