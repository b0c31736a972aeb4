"""The labels of memories whose service cannot keep them, kept in the root instead."""

import json
import logging
from dataclasses import replace
from hashlib import sha256
from pathlib import Path

from mnemon_protocol.memories import RememberParams
from mnemon_server.contracts.provider import Record
from mnemon_server.providers.foreign import record
from mnemon_server.providers.remote.service import metadata_of
from mnemon_server.storage.files import make_folder, remove, replace_atomically
from mnemon_server.storage.root import Root

_log = logging.getLogger(__name__)


class LocalLabels:
    """One file for each memory, so that processes need no lock."""

    def __init__(self, root: Root, provider_id: str) -> None:
        self._folder = root.state / "labels" / provider_id

    def save(self, key: str, params: RememberParams) -> None:
        """Save the labels. A failure is only logged, since the service has stored the text."""
        try:
            make_folder(self._folder)
            replace_atomically(self._path(key), json.dumps(metadata_of(params)).encode())
        except OSError as error:
            _log.warning("A memory was stored, but its labels could not be saved: %s", error)

    def on(self, found: Record, key: str) -> Record:
        try:
            labels = json.loads(self._path(key).read_bytes())
        except (OSError, ValueError):  # it was stored from another root
            return found
        saved = record(found.id, found.content, None, labels) or found
        return replace(
            found,
            category=saved.category,
            importance=saved.importance,
            tags=saved.tags,
            entities=list(dict.fromkeys([*saved.entities, *found.entities])),
        )

    def drop(self, key: str) -> None:
        remove(self._path(key))

    def _path(self, key: str) -> Path:
        return self._folder / f"{sha256(key.encode()).hexdigest()}.json"
