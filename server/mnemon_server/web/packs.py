"""Packs on their way to or from the browser. A page knows one by a handle, never by a path."""

import secrets
import shutil
from collections.abc import AsyncIterator
from pathlib import Path

from starlette.concurrency import run_in_threadpool

from mnemon_protocol.errors import NotFound, TooLarge

_KEPT = 8
_SPARE_BYTES = 256 * 1024 * 1024


class PackFiles:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._paths: dict[str, Path] = {}

    async def add(self, upload: AsyncIterator[bytes]) -> str:
        """Store an upload and return its handle. An empty one reserves a place for an export."""
        handle = secrets.token_hex(16)
        path = self._folder / handle
        room = shutil.disk_usage(self._folder).free - _SPARE_BYTES
        try:
            with path.open("xb") as file:
                async for chunk in upload:
                    if chunk and file.tell() + len(chunk) > room:
                        raise TooLarge("The temporary folder has no room for this Pack.")
                    await run_in_threadpool(file.write, chunk)
        except BaseException:
            path.unlink(missing_ok=True)
            raise
        if not path.stat().st_size:
            path.unlink()
        self._paths[handle] = path
        if len(self._paths) > _KEPT:
            self._paths.pop(next(iter(self._paths))).unlink(missing_ok=True)
        return handle

    def path_of(self, handle: object) -> Path:
        if not isinstance(handle, str) or handle not in self._paths:
            raise NotFound("A page can only use a Pack that it uploaded. Choose the file again.")
        return self._paths[handle]
