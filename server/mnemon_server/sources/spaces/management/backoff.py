"""Backs off from a space whose service kept a recall waiting.

A hook is a new process on every turn, so each pause is also saved among the derived files.
"""

import json
import time
from contextlib import suppress
from typing import NamedTuple

from mnemon_server.contracts.store import Environment
from mnemon_server.storage.backoff import Backoff
from mnemon_server.storage.files import make_folder, replace_atomically

_BACKOFF = Backoff(first=30, longest=600)
_HURRIED = ".hurried"


class _Pause(NamedTuple):
    since: float = 0
    seconds: float = 0


class ServiceBackoff:
    def __init__(self, environment: Environment) -> None:
        self._folder = environment.root.index / "backoff"
        self._writable = environment.writable
        self._unsaved: dict[str, _Pause] = {}

    def seconds_left(self, space_id: str, *, hurried: bool = False) -> float:
        return max(self._left(space_id), self._left(space_id + _HURRIED) if hurried else 0)

    def begin(self, space_id: str, *, only_if_hurried: bool = False) -> None:
        """Start a pause. With `only_if_hurried` it applies to prompts, but not to other recalls."""
        key = space_id + _HURRIED * only_if_hurried
        if not self._left(key):
            self._save(key, _Pause(time.time(), _BACKOFF.after(self._pause(key).seconds)))

    def end(self, space_id: str) -> None:
        for key in (space_id, space_id + _HURRIED):
            if self._pause(key).seconds:
                self._save(key, _Pause())

    def _left(self, key: str) -> float:
        pause = self._pause(key)
        passed = time.time() - pause.since
        return pause.seconds - passed if 0 <= passed < pause.seconds else 0

    def _pause(self, key: str) -> _Pause:
        if key in self._unsaved:
            return self._unsaved[key]
        try:
            return _Pause(*map(float, json.loads((self._folder / key).read_bytes())))
        except (OSError, ValueError, TypeError):
            return _Pause()

    def _save(self, key: str, pause: _Pause) -> None:
        self._unsaved[key] = pause
        if self._writable:
            with suppress(OSError):
                make_folder(self._folder)
                data = json.dumps(pause).encode()
                replace_atomically(self._folder / key, data, durable=False)
                self._unsaved.pop(key, None)
