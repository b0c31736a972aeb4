"""The spaces whose service kept a recall waiting, and is left alone for a while.

A hook is a new process on every turn, so a rest is also noted among the derived files.
"""

import json
import time
from contextlib import suppress
from typing import NamedTuple

from mnemon_server.contracts.store import Environment
from mnemon_server.storage.files import make_folder, replace_atomically

_FIRST_SECONDS = 30
_LONGEST_SECONDS = 600
_HURRIED = ".hurried"


class _Rest(NamedTuple):
    since: float = 0
    seconds: float = 0


class ServiceBackoff:
    def __init__(self, environment: Environment) -> None:
        self._folder = environment.root.index / "resting"
        self._writable = environment.writable
        self._unsaved: dict[str, _Rest] = {}

    def seconds_left(self, space_id: str, *, hurried: bool = False) -> float:
        return max(self._left(space_id), self._left(space_id + _HURRIED) if hurried else 0)

    def begin(self, space_id: str, *, only_if_hurried: bool = False) -> None:
        """Each rest in a row is twice as long as the one before. A service that was only too slow
        for a prompt's evidence is still asked by a recall that can wait."""
        key = space_id + _HURRIED * only_if_hurried
        if not self._left(key):
            seconds = min(self._rest(key).seconds * 2 or _FIRST_SECONDS, _LONGEST_SECONDS)
            self._note(key, _Rest(time.time(), seconds))

    def end(self, space_id: str) -> None:
        for key in (space_id, space_id + _HURRIED):
            if self._rest(key).seconds:
                self._note(key, _Rest())

    def _left(self, key: str) -> float:
        rest = self._rest(key)
        passed = time.time() - rest.since
        return rest.seconds - passed if 0 <= passed < rest.seconds else 0

    def _rest(self, key: str) -> _Rest:
        if key in self._unsaved:
            return self._unsaved[key]
        try:
            return _Rest(*map(float, json.loads((self._folder / key).read_bytes())))
        except (OSError, ValueError, TypeError):
            return _Rest()

    def _note(self, key: str, rest: _Rest) -> None:
        self._unsaved[key] = rest
        if self._writable:
            with suppress(OSError):
                make_folder(self._folder)
                data = json.dumps(rest).encode()
                replace_atomically(self._folder / key, data, durable=False)
                self._unsaved.pop(key, None)
