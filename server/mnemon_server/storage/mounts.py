"""Places where sharing a root is unsafe: network mounts and synced folders."""

from functools import lru_cache
from pathlib import Path

_NETWORK_FILE_SYSTEMS = {"nfs", "nfs4", "cifs", "smb3", "9p", "afs", "fuse.sshfs", "fuse.rclone"}
_SYNCED_FOLDERS = ("dropbox", "onedrive", "google drive", "cloudstorage", "mobile documents")


def is_on_network(path: Path, mounts: Path = Path("/proc/self/mounts")) -> bool:
    """Whether `path` is on a network mount, by Linux's mount table or a Windows UNC path."""
    path = path.resolve()
    if path.drive.startswith("\\\\"):
        return True
    if not mounts.exists():
        return False
    kinds = _kinds_in(mounts.read_text("utf-8", "surrogateescape"))
    nearest = next((kinds[folder] for folder in (path, *path.parents) if folder in kinds), None)
    return nearest in _NETWORK_FILE_SYSTEMS


@lru_cache(maxsize=1)
def _kinds_in(table: str) -> dict[Path, str]:
    """Every database that is opened asks, and the table seldom changes."""
    rows = (line.split() for line in table.splitlines())
    return {Path(row[1].replace("\\040", " ")): row[2] for row in rows}


def is_synced(path: Path) -> bool:
    return any(part.lower().startswith(_SYNCED_FOLDERS) for part in path.resolve().parts)
