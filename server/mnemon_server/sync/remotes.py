"""The remotes that the user has named, and how the last exchange with each went."""

import re
from pathlib import Path

from pydantic import Field, ValidationError

from mnemon_protocol.base import Model, Problem
from mnemon_protocol.errors import Damaged
from mnemon_protocol.sync import RemoteStatus, Transfer
from mnemon_server.projects.registry import ProjectRegistry
from mnemon_server.projects.spans import ProjectKey
from mnemon_server.storage.files import make_folder, replace_atomically

_CREDENTIALS = re.compile(
    r"(?i)(?<=://)[^/\s]*:[^/\s]*@|(?<=http://)[^/\s]*@|(?<=https://)[^/\s]*@"
)


def without_credentials(text: str) -> str:
    return _CREDENTIALS.sub("", text)


class Remote(Model):
    id: str = Field(pattern="^[0-9a-f]{32}$")
    url: str
    project: ProjectKey | None = None
    """The project that it shares with a team. None for the personal remote."""
    automatic: bool = True
    key_file: str | None = None
    tip: str | None = None
    """Its commit after the last exchange."""
    last_success: str | None = None
    last_transfer: Transfer | None = None
    failure: Problem | None = None
    problems: list[Problem] = Field(default_factory=list)

    @property
    def runs_by_itself(self) -> bool:
        """A team's remote syncs automatically only after one successful manual sync."""
        return self.automatic and bool(self.last_success or not self.project)


class _File(Model):
    remotes: list[Remote]


class Remotes:
    """Only the holder of the sync lock writes."""

    def __init__(self, registry: ProjectRegistry) -> None:
        self._registry = registry
        self.folder = registry.central.sync_remotes.parent
        self._path = registry.central.sync_remotes

    def read(self) -> list[Remote]:
        """The personal one is first, so a change approved elsewhere does not wait again here."""
        try:
            remotes = _File.model_validate_json(self._path.read_bytes()).remotes
        except FileNotFoundError:
            return []
        except ValidationError:
            raise Damaged(
                f"{self._path} is damaged. It names the remotes and holds no memory. Delete it, "
                "and run `mnemon-server sync init` again.",
                path=str(self._path),
            ) from None
        return sorted(remotes, key=lambda remote: remote.project or "")

    def save(self, remote: Remote) -> None:
        self._write([*self._others(remote), remote])

    def remove(self, remote: Remote) -> None:
        if others := self._others(remote):
            self._write(others)
        else:
            self._path.unlink()

    def checkout_of(self, remote: Remote) -> Path:
        return self.folder / "checkouts" / remote.id

    def describe(self, remote: Remote) -> RemoteStatus:
        project = self._registry.read().by_key.get(remote.project or "")
        return RemoteStatus(
            url=without_credentials(remote.url),
            project=project.name if project else remote.project,
            last_transfer=remote.last_transfer,
            **remote.model_dump(
                include={"automatic", "key_file", "last_success", "failure", "problems"}
            ),
        )

    def _others(self, remote: Remote) -> list[Remote]:
        return [each for each in self.read() if each.project != remote.project]

    def _write(self, remotes: list[Remote]) -> None:
        make_folder(self.folder)
        data = _File(remotes=remotes).model_dump_json(indent=1).encode()
        replace_atomically(self._path, data)
