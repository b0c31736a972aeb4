"""Which Provider settings the user has approved, in a root that may have come with a clone.

An approval is an empty file beside the user's config file, where no repository can put one. Its
name is a hash of the root and the settings, so any change to either needs a new one.
"""

import json
import os
from collections.abc import Mapping
from functools import cached_property
from hashlib import sha256
from pathlib import Path

from mnemon_protocol.errors import NotApproved
from mnemon_server.contracts.store import Environment
from mnemon_server.storage.files import make_folder, replace_atomically
from mnemon_server.storage.root import HOME_ROOT, config_path

Settings = Mapping[str, object]


class Approvals:
    def __init__(self, environment: Environment) -> None:
        self._environment = environment

    def covers(self, provider_id: str, kind: str, settings: Settings) -> bool:
        """Whether the settings are approved, or need no approval.

        `kind` is "service" or "space".
        """
        if kind == "space" and not settings:
            return True
        return not self.are_needed or self._mark(provider_id, kind, settings).exists()

    def check(self, provider_id: str, kind: str, settings: Settings) -> None:
        if not self.covers(provider_id, kind, settings):
            raise NotApproved(
                f"The settings of {provider_id} lie in a project folder and may have come with it, "
                f"so they are not used. Review them: mnemon-server providers approve {provider_id}",
                provider_id=provider_id,
            )

    def grant(self, provider_id: str, kind: str, settings: Settings) -> None:
        if not self.covers(provider_id, kind, settings):
            mark = self._mark(provider_id, kind, settings)
            make_folder(mark.parent)
            replace_atomically(mark, b"")

    def _mark(self, provider_id: str, kind: str, settings: Settings) -> Path:
        root = str(self._environment.root.path.resolve())
        return config_path().with_name("approved") / digest([root, provider_id, kind, settings])

    @cached_property
    def are_needed(self) -> bool:
        """Whether approvals are needed, which is when the root lies in a project's folder."""
        root, workspace = self._environment.root.path.resolve(), self._environment.workspace
        if root.is_relative_to(Path(HOME_ROOT).expanduser().resolve()):
            return False
        return (
            self._environment.settings.storage_scope == "workspace"
            or (workspace is not None and root.is_relative_to(workspace.path.resolve()))
            or any(os.access(folder / ".git", os.F_OK) for folder in (root, *root.parents))
        )


def digest(value: object) -> str:
    return sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()
