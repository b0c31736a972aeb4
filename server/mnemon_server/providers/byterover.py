"""ByteRover: a tree of Markdown knowledge in a folder, which its program `brv` keeps."""

import json
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from mnemon_protocol.base import Params
from mnemon_protocol.errors import DomainError, OutcomeUnknown, ReadOnly, Rejected, Unavailable
from mnemon_protocol.memories import RememberParams, Stored
from mnemon_server.contracts.provider import About, Match, Namespace, Search
from mnemon_server.contracts.store import Environment
from mnemon_server.providers import program
from mnemon_server.providers.foreign import candidates, record
from mnemon_server.storage.files import make_folder

_MOST_RESULTS = 50
_NO_UPDATES = {"BRV_DISABLE_AUTOUPDATE": "1", "NO_UPDATE_NOTIFIER": "1"}
"""Turns off the program's updates, since a recall must not set off a download."""
_STARTING_SECONDS = 60
"""Allows for the first command, which starts the program's daemon."""

_Path = Annotated[str, Field(pattern=r"^[^\x00]*$", json_schema_extra={"format": "path"})]


class Config(Params):
    cli_path: _Path = Field(default="brv", title="Program", description="Signed in by yourself.")
    default_directory: _Path = Field(
        default="state/byterover/default",
        title="Folder",
        description="Absolute, or relative to the storage root.",
    )


class Connection(Params):
    working_directory: _Path = Field(default="", title="Folder", description="If not the default.")


class Tree:
    """Implements `Driver`, `Remembering` and `Probing`."""

    def __init__(
        self, environment: Environment, cli_path: str, folder: Path, space_id: str
    ) -> None:
        self._environment, self._cli_path = environment, cli_path
        self._folder, self._space_id = folder, space_id

    def search(self, search: Search) -> list[Match]:
        arguments = "--limit", str(min(search.limit, _MOST_RESULTS)), "--", search.text
        seconds = self._environment.settings.timeout_ms / 1000
        found = self._run("search", *arguments, seconds=seconds).get("results")
        if not (isinstance(found, list) and all(isinstance(row, dict) for row in found)):
            raise Unavailable("ByteRover gave no list of results.")
        return candidates(
            (record(r.get("path"), r.get("excerpt"), None), r.get("score")) for r in found
        )

    def remember(self, params: RememberParams) -> Stored:
        """Queue the text. A model rewrites it, and the result may wait for a person's review."""
        task = self._run("curate", "--detach", "--", params.content, failure=OutcomeUnknown)
        if not task.get("taskId"):
            raise OutcomeUnknown("ByteRover named no task. See `brv curate view`.")
        return Stored(id=str(task["taskId"]), space_id=self._space_id, action="queued")

    def probe(self) -> None:
        self._run("search", "--limit", "1", "--", "probe")

    def count(self) -> None:
        """ByteRover has no quick way to tell."""

    def close(self) -> None:
        """Its daemon stops by itself."""

    def _run(
        self,
        command: str,
        *arguments: str,
        seconds: float = _STARTING_SECONDS,
        failure: type[DomainError] = Unavailable,
    ) -> dict[str, Any]:
        """Run `brv` and parse its last line, since it exits with 0 after most failures."""
        # A relative path would find a program in the folder, which may have come with a clone.
        if not ((found := shutil.which(self._cli_path)) and Path(found).is_absolute()):
            raise Unavailable(f"{self._cli_path} is not installed. Set cliPath to its full path.")
        if self._environment.writable:
            make_folder(self._folder)
        elif self._folder.is_relative_to(self._environment.root.path):
            raise ReadOnly(
                "ByteRover writes to its folder even to search, and that is in the root."
            )
        try:
            printed = program.run(
                [found, command, "--format", "json", *arguments], self._folder, _NO_UPDATES, seconds
            )
            last = json.loads(printed.strip().rpartition("\n")[2])
            data = dict(last["data"])
            if last["success"] is True:
                return data
        except program.Unfinished as error:
            raise failure(str(error)) from None
        except (ValueError, LookupError, TypeError):
            raise failure(f"`{self._cli_path} {command}` gave no result in JSON.") from None
        raise Rejected(f"ByteRover: {str(data.get('error') or data.get('message'))[:300]}")


class ByteRover:
    about = About(
        "ByteRover", "A tree of knowledge that the program `brv` curates.", Tree, Config, Connection
    )

    def __init__(self, environment: Environment, config: Config) -> None:
        self._environment, self._config = environment, config

    def open(self, space_id: str, connection: Mapping[str, object]) -> Tree:
        folder = self._folder(Connection.model_validate(connection).working_directory)
        return Tree(self._environment, self._config.cli_path, folder, space_id)

    def namespaces(self) -> list[Namespace]:
        self.open("", {}).probe()
        return [Namespace(str(self._folder("")), "ByteRover")]

    def close(self) -> None:
        """Nothing stays open."""

    def _folder(self, own: str) -> Path:
        return self._environment.root.path / (own or self._config.default_directory)
