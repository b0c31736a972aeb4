"""Writes that a read defers until after its reply: recording use, and adopting an editor's save."""

import logging
import threading
import time
from collections.abc import Callable, Iterable

from mnemon_server.sources.documents.folder import DocumentFolder
from mnemon_server.sources.documents.revision_log import DocumentJournal
from mnemon_server.storage.clock import timestamp
from mnemon_server.storage.failures import FAILURES

_QUIET_SECONDS = 0.3
"""How long a saved file must stay unchanged before we rewrite it.

An editor may write it in several steps, and replacing it in between would lose the rest.
"""
_CLOSING_SECONDS = 1.0

_log = logging.getLogger(__name__)


class BackgroundWrites:
    """Runs the deferred writes on a thread that lives only while there is work."""

    def __init__(
        self, folder: DocumentFolder, journal: DocumentJournal, adopt: Callable[[str], None]
    ) -> None:
        self._folder = folder
        self._journal = journal
        self._adopt = adopt
        self._lock = threading.Lock()
        self._used: dict[str, str] = {}
        self._edited: set[str] = set()
        self._closing = threading.Event()
        self._thread: threading.Thread | None = None

    def note_use(self, document_ids: Iterable[str]) -> None:
        with self._lock:
            self._used |= dict.fromkeys(document_ids, timestamp())
            self._start()

    def note_edit(self, document_id: str) -> None:
        with self._lock:
            self._edited.add(document_id)
            self._start()

    def uses(self) -> dict[str, str]:
        """When any of our processes last read or found each document."""
        with self._lock:
            unsaved = dict(self._used)
        with self._journal.revision_log() as log:
            return log.uses() | unsaved

    def close(self) -> None:
        """Stop the thread. The next read finds any unfinished work again."""
        self._closing.set()
        if thread := self._thread:
            thread.join(_CLOSING_SECONDS)

    def _start(self) -> None:
        if self._thread is None and (self._used or self._edited) and not self._closing.is_set():
            self._thread = threading.Thread(target=self._run, name="documents", daemon=True)
            self._thread.start()

    def _run(self) -> None:
        while True:
            self._closing.wait(_QUIET_SECONDS)
            with self._lock:
                edited = list(self._edited)
            _attempt(self._save_uses)
            for document_id in edited:
                _attempt(self._adopt_once_quiet, document_id)
            with self._lock:
                if not (self._used or self._edited):
                    self._thread = None
                    return

    def _save_uses(self) -> None:
        with self._lock:
            used = dict(self._used)
        try:
            if used:
                with self._journal.revision_log(write=True) as log:
                    log.add_uses(used)
        finally:
            with self._lock:
                self._used = dict(self._used.items() - used.items())

    def _adopt_once_quiet(self, document_id: str) -> None:
        still_saving = False
        try:
            found = self._folder.stamp_of(self._folder.index().record(document_id))
            age = abs(time.time() - found.changed_ns / 1e9) if found else _QUIET_SECONDS
            still_saving = age < _QUIET_SECONDS and not self._closing.is_set()
            if not still_saving:
                self._adopt(document_id)
        finally:
            if not still_saving:
                with self._lock:
                    self._edited.discard(document_id)


def _attempt(task: Callable[..., None], *arguments: str) -> None:
    try:
        task(*arguments)
    except FAILURES as error:
        _log.info("Left for a later read: %s", error)
