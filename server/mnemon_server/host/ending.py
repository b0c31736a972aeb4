"""Ends a process without waiting for its threads. Hooks import this, so it imports little."""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import NoReturn


def exit_at_once(code: int) -> "NoReturn":
    """Exit without any clean-up.

    On Windows, `os._exit` kills the other threads and then runs each library's clean-up, which can
    wait for ever on a lock that one of them held.
    """
    if sys.platform == "win32":
        import _winapi

        _winapi.TerminateProcess(_winapi.GetCurrentProcess(), code)
    os._exit(code)
