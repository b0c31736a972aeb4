"""Asking for a sync in the background, at the cost of a `stat` where none is set up.

One detached process, `sync_process`, serves all the requests that come while it runs.
"""

import os
import threading
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from mnemon_protocol.settings import Settings
from mnemon_server.host import detached
from mnemon_server.projects.registry import ProjectRegistry
from mnemon_server.storage.root import Root

if TYPE_CHECKING:
    from mnemon_protocol.sync import RemoteStatus

_FRESH_SECONDS = 30
_START_SECONDS = 60
_SETTINGS = {"runtime_memory", "screen_secrets"}


def request_marker(central: Root) -> Path:
    return central.sync_remotes.with_name("requested")


def served_marker(central: Root) -> Path:
    return central.sync_remotes.with_name("served")


def process_lock(central: Root) -> Path:
    return central.state / "locks" / "sync-process"


def remotes_of(registry: ProjectRegistry) -> list["RemoteStatus"]:
    if not registry.central.sync_remotes.exists():
        return []
    from mnemon_server.sync.remotes import Remotes

    remotes = Remotes(registry)
    return [remotes.describe(remote) for remote in remotes.read()]


class AutoSync:
    def __init__(self, central: Root, settings: Settings) -> None:
        self._central, self._settings = central, settings
        self._remotes = str(central.sync_remotes)
        self._session_id: str | None = None

    def was_ever_set_up(self) -> bool:
        return self._central.sync_remotes.parent.is_dir()

    def after_write(self) -> None:
        if os.access(self._remotes, os.F_OK):
            # After a failure, the next write tries again.
            with suppress(OSError, ValueError, LookupError, TypeError):
                self._request()

    def after_turn_start(self, session_id: str) -> None:
        """Sync at the start of a session, unless a sync has just run.

        In a hook's process every turn looks like the start of a session.
        """
        is_new, self._session_id = session_id != self._session_id, session_id
        is_due = is_new and self._settings.write_enabled
        if is_due and not detached.is_recent(served_marker(self._central), _FRESH_SECONDS):
            self.after_write()

    def _request(self) -> None:
        import json

        from filelock import FileLock

        marker = request_marker(self._central)
        if detached.is_recent(marker, _START_SECONDS):
            return
        if not any(r["automatic"] for r in json.loads(Path(self._remotes).read_bytes())["remotes"]):
            return
        marker.touch(0o600)
        with FileLock(process_lock(self._central), timeout=0, mode=0o600):
            pass  # if this times out, one is running and will find the marker
        options = self._settings.model_dump(mode="json", include=_SETTINGS)
        options |= {
            "dataDir": str(self._central.path),
            "storageScope": "projects",
            "embedding": {"enabled": False},
        }
        module = "mnemon_server.host.sync_process"
        process = detached.start(module, json.dumps(options), cwd=self._central.path)
        threading.Thread(target=process.wait, daemon=True).start()
