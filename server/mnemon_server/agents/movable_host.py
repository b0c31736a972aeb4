"""The `Host` of an MCP server, which is replaced when its agent moves to another worktree."""

import threading
from pathlib import Path

from mnemon_server.host.host import Host
from mnemon_server.view.leases import Leased


class MovableHost:
    def __init__(self, options: dict[str, object], folder: Path) -> None:
        self.options = options
        self._lock = threading.Lock()
        self._folder, self._current = folder.resolve(), self._open(folder)

    @property
    def folder(self) -> Path:
        return self._folder

    def lease(self) -> Leased[Host]:
        with self._lock:
            return self._current.hold()

    def lease_in(self, folder: Path) -> Leased[Host] | None:
        """A lease on the host, or None if it serves another folder."""
        with self._lock:
            return self._current.hold() if self._folder == folder.resolve() else None

    def move(self, folder: Path) -> None:
        """Switch to another folder. Calls under way finish in the old one."""
        opened = self._open(folder)
        with self._lock:
            left, self._folder, self._current = self._current, folder.resolve(), opened
        left.release()

    def warm_up(self) -> None:
        with self.lease() as host:
            host.warm_up()

    def close(self) -> None:
        self._current.release()

    def _open(self, folder: Path) -> Leased[Host]:
        return Leased(Host("mcp", options=self.options, workspace=folder), Host.close)
