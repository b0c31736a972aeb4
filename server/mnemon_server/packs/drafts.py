"""Writes an export atomically, and leaves no temporary file even if the process is killed."""

import os
import signal
import subprocess
import sys
import threading
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO

from mnemon_protocol.errors import Conflict
from mnemon_server.packs import cleanup_process
from mnemon_server.storage.files import open_private, sync_folder
from mnemon_server.storage.systems import flush_to_disk

_OWN_FILES = Path("/proc/self/fd")


@contextmanager
def published(path: Path, *, overwrite: bool) -> Iterator[IO[bytes]]:
    """On Linux the file has no name until it is complete, so even a power cut leaves nothing."""
    descriptor = _open_unnamed(path.parent)
    with ExitStack() as stack:
        draft = draft_beside(path)
        if descriptor is None:
            stack.enter_context(temporary(draft))
        with open(draft if descriptor is None else descriptor, "xb", opener=open_private) as file:
            yield file
            file.flush()
            flush_to_disk(file.fileno())
            if descriptor is not None:
                with suppress(FileExistsError):
                    _link_to(descriptor, path)
                    sync_folder(path.parent)
                    return
                _link_to(descriptor, stack.enter_context(temporary(draft)))  # a link cannot replace
        if not overwrite and os.path.lexists(path):
            raise exists(path)
        draft.replace(path)
    sync_folder(path.parent)


@contextmanager
def temporary(path: Path) -> Iterator[Path]:
    """Removes a file or a folder when the block ends. After a kill, a child process removes it."""
    command = [sys.executable, "-I", "-S", cleanup_process.__file__, str(path)]
    with (
        subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True) as child,
        _removed_on_sigterm(path),
    ):
        try:
            yield path
        finally:
            cleanup_process.remove(path)
            child.kill()


def draft_beside(path: Path) -> Path:
    return path.with_name(f".{uuid.uuid4().hex}.tmp")


def exists(path: Path) -> Conflict:
    return Conflict(f"{path} exists. Choose another path, or ask to overwrite it.", path=str(path))


def _open_unnamed(folder: Path) -> int | None:
    if sys.platform == "linux" and _OWN_FILES.is_dir():
        with suppress(OSError):  # not every file system has such files
            return open_private(folder, os.O_TMPFILE | os.O_WRONLY)
    return None


def _link_to(descriptor: int, path: Path) -> None:
    """Without a `src_dir_fd`, Python would link to the symbolic link, not to its file."""
    own_files = os.open(_OWN_FILES, os.O_RDONLY)
    try:
        os.link(str(descriptor), path, src_dir_fd=own_files)
    finally:
        os.close(own_files)


@contextmanager
def _removed_on_sigterm(path: Path) -> Iterator[None]:
    """Removes the draft before a command exits on SIGTERM. A server cancels the request instead."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return

    def remove_and_pass_on(number: int, frame: object) -> None:
        cleanup_process.remove(path)
        signal.signal(number, before)
        signal.raise_signal(number)

    before = signal.getsignal(signal.SIGTERM)
    signal.signal(signal.SIGTERM, remove_and_pass_on)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)
