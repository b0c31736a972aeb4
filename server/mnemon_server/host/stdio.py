"""What the fronts that serve on stdin and stdout have in common."""

import os
import sys
from contextlib import suppress
from importlib import import_module


def claim_stdio() -> tuple[int, int]:
    """Move the wire to private descriptors. A stray print then goes to stderr, and a child such as
    git inherits no part of the wire."""
    nothing = os.open(os.devnull, os.O_RDWR)  # first, so that it fills the gap of a closed stderr
    wire = os.dup(0), os.dup(1)
    os.dup2(nothing, 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    if sys.platform == "win32":
        import msvcrt

        for descriptor in wire:
            msvcrt.setmode(descriptor, os.O_BINARY)
    return wire


def load_native_modules() -> None:
    """On Windows, loading these hangs while another thread is blocked reading stdin."""
    if sys.platform == "win32":
        import_module("mnemon_server.search")  # which turns off onnxruntime's telemetry
        import_module("numpy")
        with suppress(ImportError):  # the embedder reports it
            import_module("onnxruntime")
