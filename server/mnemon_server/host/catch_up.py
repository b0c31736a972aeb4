"""A detached process that finishes the slow work of a hook or a command.

Those end too soon to download a model, read a history or embed many texts.
"""

import json
import sys
import time
from contextlib import closing, suppress
from pathlib import Path

from mnemon_protocol.base import Params
from mnemon_protocol.status import STATUS
from mnemon_server.host import detached
from mnemon_server.host.host import Host
from mnemon_server.storage.files import make_folder
from mnemon_server.storage.root import Root

_RETRY_SECONDS = 300
_POLL_SECONDS = 1.0
_STALLED_SECONDS = 600


def close_and_catch_up(host: Host) -> None:
    """Close the host of a short-lived process, and start the rest of its work if there is any."""
    has_work = host.settings.write_enabled and host.has_memory()
    with host.lease() as generation:
        is_past_behind = generation.is_past_behind()
    host.close()
    if not (is_past_behind or (has_work and host.embedding.is_behind)):
        return
    with suppress(OSError):  # the next one tries again
        marker = _marker(host)
        if not detached.is_recent(marker, _RETRY_SECONDS):
            make_folder(marker.parent)
            marker.touch(0o600)
            _start(host)


def _marker(host: Host) -> Path:
    """The file that limits retries.

    It stays after a failure, so that a machine with no network does not try at every prompt.
    """
    root = project if (project := host.root_of("project")).is_dir() else host.root_of("personal")
    return Root(root).index / "catch-up"


def _start(host: Host) -> None:
    workspace = host.workspace and str(host.workspace.path)
    process = detached.start(__name__, pipe_stdin=True)
    assert process.stdin
    with process.stdin as pipe:
        pipe.write(json.dumps([host.client, host.options, workspace]).encode())


def _catch_up(host: Host) -> bool:
    """Do the work. Returns False if the model is unavailable or progress stalls."""
    host.follow_transcripts()  # keywords need not wait for a download
    host.embedding.download()
    with host.lease() as generation:
        generation.past_follower.wait()
        generation.past_follower.wake()
        generation.past_follower.wait()
        generation.finish_reviews()
    pending, changed_at = None, time.monotonic()
    while time.monotonic() < changed_at + _STALLED_SECONDS:
        status = host.call(STATUS, Params()).embedding  # this also starts every index
        if status.state != "ready" or not status.pending:
            return status.state in ("ready", "off")
        if status.pending != pending:
            pending, changed_at = status.pending, time.monotonic()
        time.sleep(_POLL_SECONDS)
    return False


def _main() -> None:
    from filelock import FileLock

    detached.lower_priority()
    client, options, workspace = json.load(sys.stdin)
    host = Host(client, options=options, workspace=Path(workspace) if workspace else None)
    marker = _marker(host)
    with FileLock(marker.with_suffix(".lock"), timeout=0, mode=0o600):
        with closing(host):
            is_done = _catch_up(host)
        if is_done:
            marker.unlink(missing_ok=True)


if __name__ == "__main__":
    _main()
