"""A storage root: its layout, and which one the settings select."""

import hashlib
import os
import re
from collections.abc import Callable
from pathlib import Path

from platformdirs import user_config_path

from mnemon_protocol.errors import InvalidSettings, StorageFailed
from mnemon_protocol.settings import Settings
from mnemon_server.storage.clock import Clock
from mnemon_server.storage.files import describe_broken_link, is_broken_link, make_folder
from mnemon_server.storage.locks import SharedLock, shared_lock
from mnemon_server.storage.workspace import Workspace

DATA_DIR_VARIABLE = "MNEMON_DATA_DIR"
CONFIG_VARIABLE = "MNEMON_SERVER_CONFIG"
HOME_ROOT = "~/.mnemon"
DEFAULT_SPACE = "default"
SPACE_ID = re.compile("[a-zA-Z0-9][a-zA-Z0-9_-]*")


class Root:
    """Nothing is created until something is written.

    To hold several locks, take them in this order: Pack, Runtime, Documents.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self.runtime = path / "runtime"
        self.documents = path / "documents"
        self.data = path / "data"
        self.active = path / "active"
        self.state = path / "state" / "mnemon-server"
        self.index = self.state / "index"
        self.backups = self.state / "backups"
        self.deleted_spaces = self.state / "deleted-spaces"
        self.turns = self.state / "turns.db"
        self.hand_edits = self.backups / "edited"
        self.held = self.state / "held"
        self.drafts = self.state / "drafts"
        self.reviews = self.state / "reviews"
        self.sync_state = self.state / "sync.db"
        self.sync_remotes = self.state / "sync" / "remotes.json"
        self.rules_received = self.state / "rules-received"
        self.import_marker = self.state / "import-under-way"
        self.erasure_marker = self.state / "erasure-under-way"
        self.undo_marks = self.state / "undone"
        self.archiving_marker = self.state / "archiving-under-way"
        self.partial_import = self.state / "import-left-unfinished"
        self.clock = Clock(self.state / "locks" / "clock")
        self.pack_lock = self._lock(path / ".dsh-pack.lock", lambda: make_folder(path))
        self.runtime_lock = self._tier_lock(self.runtime / ".memories.lock")
        self.documents_lock = self._tier_lock(self.documents / ".index.lock")

    def _lock(self, path: Path, prepare: Callable[[], None]) -> SharedLock:
        return shared_lock(path, self.state / "locks" / path.name.lstrip("."), prepare)

    def _tier_lock(self, path: Path) -> SharedLock:
        return self._lock(path, lambda: self.make_tier_folder(path.parent))

    def named_space(self) -> str | None:
        """The store that the Go program uses when it is given none."""
        try:
            return self.active.read_text(encoding="utf-8-sig", errors="replace").strip() or None
        except OSError:
            return None

    def unreachable(self) -> StorageFailed | None:
        """An error if the root or a tier is behind a broken link, where it would read as empty."""
        inside = (self.runtime, self.documents, self.data, self.state.parent, self.state)
        link = next(filter(is_broken_link, (*self.path.parents, self.path, *inside)), None)
        return StorageFailed(describe_broken_link(link), path=str(link)) if link else None

    def make_tier_folder(self, folder: Path) -> None:
        """Create it under the Pack lock, or dsh-mnemon's import may lose the tier mid-swap."""
        if not folder.is_dir():
            with self.pack_lock:
                make_folder(folder)


def config_path() -> Path:
    named = os.environ.get(CONFIG_VARIABLE)
    return Path(named) if named else user_config_path("mnemon-server", False) / "settings.json"


def global_root() -> Path:
    named = os.environ.get(DATA_DIR_VARIABLE, "").strip()
    return Path(named or HOME_ROOT).expanduser().absolute()


def central_root(settings: Settings) -> Path:
    """The root that holds the list of projects, and their roots."""
    is_named = settings.data_dir and settings.storage_scope not in ("global", "workspace")
    return _data_dir(settings) if is_named else global_root()


def select_root(settings: Settings, workspace: Workspace | None) -> Path:
    """The root for a scope that has only one."""
    scope = settings.storage_scope
    if scope == "global":
        return global_root()
    if scope == "custom":
        return _data_dir(settings)
    if workspace is None:
        raise InvalidSettings(f"The scope {scope!r} needs a workspace. Open a folder first.")
    if scope == "workspace":
        roots = [folder / ".mnemon" for folder in workspace.lineage()]
    else:
        roots = [
            central_root(settings) / "workspaces" / workspace_hash(f) for f in workspace.lineage()
        ]
    # The nearest existing root wins, so one that dsh-mnemon made for a subfolder stays in use.
    return next((root for root in roots if root.is_dir()), roots[-1])


def _data_dir(settings: Settings) -> Path:
    path = Path(os.path.expanduser(settings.data_dir or ""))  # noqa: PTH111 - never raises
    if not path.is_absolute() or "\0" in str(path):
        raise InvalidSettings("Set dataDir to an absolute path, or to one that starts with ~.")
    return path


def workspace_hash(folder: Path) -> str:
    return hashlib.sha256(os.fsencode(folder.resolve())).hexdigest()
