"""Bundles the workbench and the DSH plugin. Without Node.js the wheel is still a working server."""

import shutil
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

BUNDLES = {
    "workbench": "server/mnemon_server/web/static",
    "dsh": "server/mnemon_server/agents/static",
}


class WorkbenchHook(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        build_data["artifacts"] += [f"/{folder}" for folder in BUNDLES.values()]
        if version == "editable" and all(Path(self.root, f).is_dir() for f in BUNDLES.values()):
            return
        try:
            self._build()
        except (OSError, subprocess.SubprocessError) as error:
            said = getattr(error, "stderr", None) or ""
            self.app.display_warning(
                f"The workbench and DSH plugin were not built: {error}\n{said}"
            )

    def _build(self) -> None:
        """In a copy, so that a developer's node_modules is left alone."""
        if (npm := shutil.which("npm")) is None:
            raise FileNotFoundError("npm is not installed.")
        with TemporaryDirectory() as scratch:
            clients = Path(scratch, "clients")
            ignore = shutil.ignore_patterns("node_modules", "dist")
            shutil.copytree(Path(self.root, "clients"), clients, ignore=ignore)
            for command in (["ci", "--prefer-offline"], ["run", "build"]):
                subprocess.run(
                    [npm, *command, *(f"--workspace={name}" for name in BUNDLES)],
                    cwd=clients,
                    check=True,
                    capture_output=True,
                    text=True,
                    timeout=300,
                )
            for folder in BUNDLES.values():
                shutil.copytree(Path(scratch, folder), Path(self.root, folder), dirs_exist_ok=True)
