"""Names an imported file, so that a later import finds the records made from it."""

import os
import uuid
from pathlib import Path
from urllib.parse import quote

from mnemon_server.contracts.store import Environment


class FileNames:
    """A project's own files go by their path in it, which is the same in every checkout."""

    def __init__(self, environment: Environment, *, is_project: bool) -> None:
        self._checkout = environment.checkout if is_project else None
        self._key = environment.root.path.name

    def name(self, path: Path) -> str:
        """A file's path in the project, or else from the home folder, which varies by machine."""
        path, home = path.resolve(), Path.home().resolve()
        outer = Path("~", path.relative_to(home)) if path.is_relative_to(home) else path
        return os.fsencode(self._inner(path) or outer.as_posix()).decode(errors="replace")

    def document_id(self, path: Path) -> str:
        """A stable id for the file's document. It includes the project, as documents can move."""
        inner = self._inner(path := path.resolve())
        address = f"{self._key}/{quote(os.fsencode(inner))}" if inner else path.as_uri()
        return str(uuid.uuid5(uuid.NAMESPACE_URL, address))

    def _inner(self, path: Path) -> str | None:
        return self._checkout.path_within(path) if self._checkout else None
