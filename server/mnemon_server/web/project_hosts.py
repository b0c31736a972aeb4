"""A page on another project gets a host of its own, so a switch leaves other tabs alone."""

import threading
from pathlib import Path

from mnemon_protocol.errors import NotFound
from mnemon_server.contracts.peer import Peer
from mnemon_server.host.host import Host
from mnemon_server.projects.administration import ProjectAdmin


def host_for(project_id: str, launched: Host, peer: Peer) -> Host:
    """The host for a project: `launched` itself, or a new one that the caller closes.

    A page gives a project's id, never a path.
    """
    with launched.lease() as generation:
        locator = generation.locator
        if locator.project and locator.project.id == project_id:
            return launched
        admin = ProjectAdmin(locator)
        listed = admin.projects() if locator.is_layered else []
        folders = (Path(path) for each in listed if each.id == project_id for path in each.paths())
        for folder in filter(Path.is_dir, folders):
            # Another repository may have taken that path since.
            if (there := admin.locator_of(folder).project) and there.id == project_id:
                host = Host(launched.client, options=launched.options, workspace=folder, peer=peer)
                threading.Thread(target=host.warm_up, name="warm-up", daemon=True).start()
                return host
    raise NotFound("That project has no folder on this machine.")
