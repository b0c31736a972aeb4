"""Places where sharing a root is unsafe: network mounts and synced folders."""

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
    rows = (line.split() for line in mounts.read_text("utf-8", "surrogateescape").splitlines())
    kinds = {Path(row[1].replace("\\040", " ")): row[2] for row in rows}
    nearest = next((kinds[folder] for folder in (path, *path.parents) if folder in kinds), None)
    return nearest in _NETWORK_FILE_SYSTEMS


def is_synced(path: Path) -> bool:
    return any(part.lower().startswith(_SYNCED_FOLDERS) for part in path.resolve().parts)
