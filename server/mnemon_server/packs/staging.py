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
def staging_folder(root: Root | None) -> Iterator[Path]:
    """Made in `root`, so that files can be renamed into place. With None, in the temp folder."""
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
    """Removes the folders of dead processes: those with a payload whose lock is free."""
    for payload in root.state.glob(f"{_PREFIX}*/{PAYLOAD}"):
        with suppress(OSError):  # a timeout is one
            _owner(payload.parent).acquire(blocking=False).lock.release()
            shutil.rmtree(payload.parent)


def _owner(folder: Path) -> FileLock:
    return FileLock(folder / "owner.lock", mode=0o600)
