"""Makes an import, or an undo in several stores, all or nothing despite an error or a kill.

Each tier journals its share under the one operation, and a marker names that operation until the
last tier is done. A failed import undoes it. So does any process that finds the marker without its
importer, before it serves another request. If another program has changed an imported record by
then, nothing is undone, and the marker is kept under another name for `status` to report.
"""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial

from filelock import FileLock
from pydantic import ValidationError

from mnemon_protocol.errors import Capacity, Conflict, NotFound
from mnemon_protocol.history import UndoParams
from mnemon_protocol.packs import IMPORT
from mnemon_server.contracts.operations import Caller, Control, Operation
from mnemon_server.packs.staging import clear_abandoned
from mnemon_server.sources.spaces.packing import SpacePacking
from mnemon_server.storage.failures import FAILURES
from mnemon_server.storage.files import replace_atomically, sync_folder
from mnemon_server.storage.locks import SharedLock
from mnemon_server.storage.root import Root
from mnemon_server.tiers import timeline
from mnemon_server.tiers.import_marker import Marker, forget_partial
from mnemon_server.tiers.tiers import Tiers

_TOUCH_SECONDS = 5
# Other processes hold the importer's lock for an instant to check whether it is alive.
_PROBE_SECONDS = 0.02

log = logging.getLogger(__name__)


@contextmanager
def all_or_nothing(tiers: Tiers, marker: Marker) -> Iterator[None]:
    root = tiers.environment.root
    with root.pack_lock, kept_fresh(root):
        _roll_back(tiers)
        with _importer(root):
            replace_atomically(root.import_marker, marker.model_dump_json().encode())
            try:
                yield
            except BaseException:
                with suppress(Exception):  # the marker stays, so the next request tries again
                    _roll_back(tiers)
                raise
            _remove_marker(root)
            forget_partial(root, lambda left: left.is_finished_by(marker))


def settle_import(tiers: Tiers, control: Control, *, writing: bool) -> None:
    """Roll back a killed import. Only a write waits for an import that is still running."""
    root = tiers.environment.root
    # A read goes on if the undo fails too: `status` must be able to say what is wrong.
    with suppress(*(() if writing else FAILURES)):
        if not writing:
            with _importer(root).acquire(_PROBE_SECONDS, _PROBE_SECONDS / 4):
                pass
        waiting = partial(control.progress, 0, 1, "Waiting for an import to finish")
        with root.pack_lock.awaited(waiting), kept_fresh(root):
            _roll_back(tiers)
        clear_abandoned(root)


def _roll_back(tiers: Tiers) -> None:
    root = tiers.environment.root
    if not root.import_marker.exists():
        return
    # Under the import's own id, so that after a kill here the next undo covers just what is left.
    undoing = Operation("pack.import", Caller("recovery"))
    try:
        undoing.origin = Marker.model_validate_json(root.import_marker.read_bytes()).origin
        with suppress(NotFound):  # it had not changed anything yet
            timeline.undo([tiers], UndoParams(operation_id=undoing.origin.id), undoing)
        if undoing.origin.method == IMPORT.name:
            SpacePacking(tiers.environment, tiers.spaces).discard_set_aside(undoing.origin.id)
    except (Conflict, Capacity, ValidationError) as error:
        log.warning("What an unfinished import brought stays, and history lists it: %s", error)
        replace_atomically(root.partial_import, root.import_marker.read_bytes())
    _remove_marker(root)


def _remove_marker(root: Root) -> None:
    root.import_marker.unlink()
    sync_folder(root.import_marker.parent)


def _importer(root: Root) -> FileLock:
    return FileLock(root.state / "locks" / "importer", mode=0o600)


@contextmanager
def kept_fresh(root: Root, *others: SharedLock) -> Iterator[None]:
    """Keep touching the locks, since dsh-mnemon breaks a lock that is untouched for 30 s."""
    done = threading.Event()

    def touch() -> None:
        while not done.wait(_TOUCH_SECONDS):
            for lock in (root.pack_lock, *others):
                lock.touch()

    toucher = threading.Thread(target=touch, daemon=True)
    toucher.start()
    try:
        yield
    finally:
        done.set()
        toucher.join()
