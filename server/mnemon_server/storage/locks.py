"""dsh-mnemon's lock files, held so that our processes never wait for one that crashed.

For dsh-mnemon a lock is held while its file exists, and is abandoned after 30 s. Our processes
first queue on a kernel lock, which ends with its holder. Whoever has that one and still finds our
mark in the shared file knows that a dead process left it.
"""

import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from mnemon_protocol.errors import Busy
from mnemon_server.storage.files import Stamp, make_folder, open_private, replace_atomically, stamp
from mnemon_server.storage.systems import retry_if_in_use

ABANDONED_AFTER_SECONDS = 30
PATIENCE_SECONDS = ABANDONED_AFTER_SECONDS + 5
_POLL_SECONDS = 0.002
_CHECK_SECONDS = 0.25
_MARK = b"mnemon-server\n"
_LOCK_FLAGS = os.O_RDWR | os.O_CREAT | getattr(os, "O_NOFOLLOW", 0)


@contextmanager
def kernel_lock(path: Path, meanwhile: Callable[[], None]) -> Iterator[None]:
    """Hold an OS lock on `path`. `meanwhile` is called during a wait, and may raise.

    It excludes a `FileLock` on the same path at a tenth of the cost, which matters because every
    write takes two.
    """
    from filelock import lock_descriptor, unlock_descriptor

    try:
        descriptor = open_private(path, _LOCK_FLAGS)
    except FileNotFoundError:
        make_folder(path.parent)
        descriptor = open_private(path, _LOCK_FLAGS)
    try:
        checked_at = time.monotonic()
        while not lock_descriptor(descriptor, blocking=False):
            time.sleep(_POLL_SECONDS)
            if time.monotonic() - checked_at > _CHECK_SECONDS:
                meanwhile()
                checked_at = time.monotonic()
        try:
            yield
        finally:
            unlock_descriptor(descriptor)
    finally:
        os.close(descriptor)


class _WaitLimit:
    """Ends a wait for a lock with `Busy`, unless the lock file is being touched or replaced."""

    def __init__(self, path: Path, meanwhile: Callable[[], None]) -> None:
        self._path, self._meanwhile = path, meanwhile
        self._seen: Stamp | None = None
        self._seen_at = time.monotonic()

    def check(self) -> None:
        self._meanwhile()
        if (found := stamp(self._path)) != self._seen:
            self._seen, self._seen_at = found, time.monotonic()
        elif time.monotonic() - self._seen_at > PATIENCE_SECONDS:
            raise Busy(
                f"Another program has held {self._path} for {PATIENCE_SECONDS} s with no sign of "
                "work. Nothing was changed; try again.",
                path=str(self._path),
            )


class SharedLock:
    """A re-entrant context manager. dsh-mnemon freezes while it waits, so hold it briefly."""

    def __init__(self, path: Path, private_path: Path, prepare: Callable[[], None]) -> None:
        self.path = path
        self._private_path = private_path
        self._mark_path = private_path.with_suffix(".mark")
        self._prepare = prepare
        self._threads = threading.RLock()
        self._depth = 0
        self._held = ExitStack()

    def __enter__(self) -> None:
        self._take(_WaitLimit(self.path, lambda: None))

    @contextmanager
    def awaited(self, meanwhile: Callable[[], None]) -> Iterator[None]:
        """Holds the lock. `meanwhile` is called during the wait, and may raise to end it."""
        self._take(_WaitLimit(self.path, meanwhile))
        try:
            yield
        finally:
            self.__exit__()

    def _take(self, limit: _WaitLimit) -> None:
        self._prepare()
        while not self._threads.acquire(timeout=_CHECK_SECONDS):
            limit.check()
        try:
            if self._depth == 0:
                self._acquire(limit)
        except BaseException:
            self._threads.release()
            raise
        self._depth += 1

    def __exit__(self, *_: object) -> None:
        self._depth -= 1
        try:
            if self._depth == 0:
                self._held.close()
        finally:
            self._threads.release()

    def touch(self) -> None:
        """Call every few seconds of a long hold, or dsh-mnemon takes the lock for abandoned."""
        os.utime(self.path)

    def _acquire(self, limit: _WaitLimit) -> None:
        with ExitStack() as held:
            held.enter_context(kernel_lock(self._private_path, limit.check))
            while not retry_if_in_use(self._create):
                limit.check()
                if not self._remove_if_abandoned():
                    time.sleep(_POLL_SECONDS)
            held.callback(self._remove, self.path.stat().st_ino)
            self._held = held.pop_all()

    def _create(self) -> bool:
        """Create the lock file as a hard link, so that no crash can leave it without our mark."""
        if (mark := stamp(self._mark_path)) is None or mark.size != len(_MARK):
            replace_atomically(self._mark_path, _MARK, durable=False)
        os.utime(self._mark_path)
        try:
            try:
                os.link(self._mark_path, self.path)
            except (FileExistsError, FileNotFoundError):
                raise
            except OSError:  # a file system without hard links
                with open(self.path, "xb", opener=open_private) as file:
                    file.write(_MARK)
        except (FileExistsError, FileNotFoundError):  # not found: a Pack import is mid-swap
            return False
        return True

    def _remove_if_abandoned(self) -> bool:
        with suppress(FileNotFoundError), retry_if_in_use(lambda: self.path.open("rb")) as file:
            found, ours = os.fstat(file.fileno()), file.read(len(_MARK)) == _MARK
            file.close()  # Windows cannot remove an open file
            if ours or abs(time.time() - found.st_mtime) > ABANDONED_AFTER_SECONDS:
                self._remove(found.st_ino)
                return True
        return False

    def _remove(self, inode: int) -> None:
        """Remove the lock file if it is still `inode`, as another waiter may have replaced it."""
        with suppress(FileNotFoundError):
            if self.path.stat().st_ino == inode:
                retry_if_in_use(self.path.unlink)


_locks: dict[Path, SharedLock] = {}


def shared_lock(path: Path, private_path: Path, prepare: Callable[[], None]) -> SharedLock:
    """One object for each lock file in this process, which re-entrancy needs."""
    return _locks.setdefault(path, SharedLock(path, private_path, prepare))
