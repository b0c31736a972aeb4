"""The end of a process that must not wait for its threads. A hook loads this, so it is light."""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import NoReturn


def exit_at_once(code: int) -> "NoReturn":
    """On Windows, `os._exit` kills the other threads and then runs each library's clean-up, which
    can wait for ever on a lock that one of them held."""
    if sys.platform == "win32":
        import _winapi

        _winapi.TerminateProcess(_winapi.GetCurrentProcess(), code)
    os._exit(code)
