"""Validates a new remote, so that nothing personal can reach a team, and stores its key."""

import re
import uuid
from pathlib import Path

from mnemon_protocol.errors import InvalidParams, NotPermitted
from mnemon_protocol.sync import InitSyncParams
from mnemon_server.projects.identity import remote_address
from mnemon_server.storage.files import make_folder, replace_atomically
from mnemon_server.sync.clone import make_repository
from mnemon_server.sync.layout import new_key, read_key
from mnemon_server.sync.remotes import Remote
from mnemon_server.sync.roots import SyncedRoots

_NOT_A_FOLDER = re.compile(r"[^/\\]{2,}:")


def planned(roots: SyncedRoots, params: InitSyncParams, project: str | None, here: Path) -> Remote:
    """Returns the remote without saving it. A known URL keeps its id and, by default, its key."""
    url = params.url.strip()
    if not url or url.startswith(("-", "ext::", "fd::")):
        raise InvalidParams("url: must be the address or the folder of a Git repository")
    if is_folder := not _NOT_A_FOLDER.match(url):
        url = str((here / _expanded(url)).resolve())
    address, remotes = remote_address(url, here), roots.remotes.read()
    alike = [each for each in remotes if remote_address(each.url, here) == address]
    if any(each.project != project for each in alike):
        raise NotPermitted("That remote already holds other memory. Each needs one of its own.")
    for each in roots.projects.projects() if project is None else ():
        if any(address in folder.remotes for folder in each.folders):
            raise NotPermitted(
                f"That is the repository of {each.name}, so its readers would get all your memory. "
                "Name a private one, or add --project to share this project alone."
            )
    remote = alike[0] if alike else Remote(id=uuid.uuid4().hex, url=url, project=project)
    key_file, key = remote.key_file, None
    if params.key_file:
        key = str(read_key(here / _expanded(params.key_file)))
    elif params.encrypt and not key_file:
        key = new_key()
    if key:
        make_folder(keys := roots.remotes.folder / "keys")
        replace_atomically(path := keys / f"{uuid.uuid4().hex}.txt", f"{key}\n".encode())
        key_file = str(path)
    folder = Path(url)
    if is_folder and folder.parent.is_dir() and not (folder.is_file() or any(folder.glob("*"))):
        make_repository(folder)
    return remote.model_copy(
        update={"url": url, "automatic": params.automatic, "key_file": key_file}
    )


def _expanded(path: str) -> Path:
    try:
        return Path(path).expanduser()
    except RuntimeError:  # no such user
        return Path(path)
