"""The files that a request names."""

import os
from pathlib import Path

from mnemon_protocol.errors import InvalidParams
from mnemon_server.contracts.store import Environment


def located(environment: Environment, given: str) -> Path:
    workspace = environment.workspace
    path = os.path.expanduser(given)  # noqa: PTH111 - never raises
    return (workspace.path if workspace else Path.cwd()) / path


def export_target(environment: Environment, given: str) -> Path:
    path, root = located(environment, given), environment.root
    own = (root.runtime, root.documents, root.data, root.state.parent, root.path / "workspaces")
    if any(path.resolve().is_relative_to(folder.resolve()) for folder in own):
        raise InvalidParams("path: must not be among the files that are being exported")
    return path
