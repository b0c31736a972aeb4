"""Killing a command at a chosen point. KILL_EVERY=1 makes the tests try every one."""

import itertools
import os
import subprocess
import sys

# The real command, which dies just before its n-th rename, link or removal of a file. Every commit
# of every tier lies between two of those, since taking a lock is one.
DYING = """
import os, sys
from mnemon_server.__main__ import main

left = int(sys.argv.pop(1))
def count(event, arguments):
    global left
    if event in ("os.rename", "os.link", "os.remove") and (left := left - 1) == 0:
        os._exit(9)
sys.addaudithook(count)
main()
"""


def dies(step, *arguments):
    command = [sys.executable, "-c", DYING, str(step), *map(str, arguments)]
    code = subprocess.run(command, stdout=subprocess.DEVNULL).returncode
    assert code in (0, 9)
    return code == 9


def kill_points(stride):
    stride = int(os.environ.get("KILL_EVERY", stride))
    return itertools.count(stride, stride)


def move_to(survivor, root, **settings):
    """Opens the root anew, at a fraction of the cost of another process."""
    revision = survivor.call("settings.get")["revision"]
    survivor.call("settings.update", revision=revision, settings=settings | {"dataDir": str(root)})
    assert survivor.call("status")["storageRoot"] == str(root)
