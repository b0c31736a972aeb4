"""A private folder in which a payload is put together or taken apart."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

from mnemon_server.storage.files import make_folder
from mnemon_server.storage.root import Root

PAYLOAD = "payload"
_PREFIX = "mnemon-pack-work-"


@contextmanager
def workshop(root: Root | None) -> Iterator[Path]:
    """In `root`, from where a file can be renamed into place; else with the temporary files."""
    if root:
        make_folder(root.state)
        clear_abandoned(root)
    folder = Path(tempfile.mkdtemp(prefix=_PREFIX, dir=root.state if root else None))
    try:
        with _owner(folder):
            (folder / PAYLOAD).mkdir(mode=0o700)
            yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def clear_abandoned(root: Root) -> None:
    """A folder with a payload has had an owner. If its lock is free, that process is dead."""
    for payload in root.state.glob(f"{_PREFIX}*/{PAYLOAD}"):
        with suppress(OSError):  # a timeout is one
            _owner(payload.parent).acquire(blocking=False).lock.release()
            shutil.rmtree(payload.parent)


def _owner(folder: Path) -> FileLock:
    return FileLock(folder / "owner.lock", mode=0o600)
