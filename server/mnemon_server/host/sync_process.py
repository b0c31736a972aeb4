"""The detached process that syncs while requests keep coming, and then ends."""

import json
import sys
import time
from contextlib import closing, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from mnemon_protocol.errors import DomainError, Rejected, Unavailable
from mnemon_protocol.sync import RUN, RunSyncParams
from mnemon_server.host import detached
from mnemon_server.host.auto_sync import process_lock, request_marker, served_marker
from mnemon_server.host.host import Host
from mnemon_server.storage.backoff import Backoff
from mnemon_server.storage.root import Root

_QUIET_SECONDS = 2
"""How long to wait before syncing, since a turn's writes mostly come together."""
_BACKOFF = Backoff(first=30, longest=480, factor=4)


def _is_worth_retrying(options: object) -> bool:
    with suppress(DomainError), closing(Host("sync", options=options)) as host:
        failures = [each.failure for each in host.call(RUN, RunSyncParams(background=True)).remotes]
        return any(each and each.kind in (Unavailable.kind, Rejected.kind) for each in failures)
    return False


def _serve(central: Root, options: object) -> None:
    marker, pauses = request_marker(central), _BACKOFF.pauses()
    while True:
        time.sleep(_QUIET_SECONDS)
        with suppress(FileNotFoundError):
            marker.replace(served_marker(central))
        if not (central.sync_remotes.exists() and _is_worth_retrying(options)):
            return
        if (pause := next(pauses, None)) is None:
            return
        deadline = time.monotonic() + pause
        while time.monotonic() < deadline and central.sync_remotes.exists() and not marker.exists():
            time.sleep(_QUIET_SECONDS)


def _main() -> None:
    detached.lower_priority()
    options = json.loads(sys.argv[1])
    central = Root(Path(options["dataDir"]))
    with suppress(Timeout):
        while request_marker(central).exists():
            with FileLock(process_lock(central), timeout=_QUIET_SECONDS, mode=0o600):
                _serve(central, options)


if __name__ == "__main__":
    _main()
