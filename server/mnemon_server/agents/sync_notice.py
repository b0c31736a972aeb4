"""Tells a new session that sync needs a person, since nobody sees it fail in the background."""

import time
from typing import TYPE_CHECKING

from mnemon_protocol.errors import Busy, Unavailable
from mnemon_server.host.host import Host
from mnemon_server.storage.clock import seconds_of

if TYPE_CHECKING:
    from mnemon_protocol.sync import RemoteStatus

_OFFLINE_SECONDS = 3 * 86_400
"""A remote that is unreachable for longer is more likely an expired login than a journey."""
# The failure's own message is left out, since it can quote the remote.
_NOTICE = (
    "Memory's sync has stopped, so other machines may know what this one does not. "
    "Tell the user once that `mnemon-server sync status` says why."
)


def sync_notice(host: Host) -> str:
    return _NOTICE if any(map(_needs_a_person, host.remotes())) else ""


def _needs_a_person(remote: "RemoteStatus") -> bool:
    if not (remote.automatic and remote.failure):
        return False
    if remote.failure.kind not in (Unavailable.kind, Busy.kind) or not remote.last_success:
        return True
    return time.time() - seconds_of(remote.last_success) > _OFFLINE_SECONDS
