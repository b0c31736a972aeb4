"""Which projects an operation wrote to, if it reached beyond the layers of one workspace.

Each root journals its own share. Undoing one share of a move alone would lose the record, and
erasing in one root alone would leave its text in the history of another.
"""

from collections.abc import Iterable
from contextlib import suppress
from typing import Annotated

from pydantic import Field, ValidationError

from mnemon_protocol.base import Model
from mnemon_protocol.errors import Damaged
from mnemon_server.projects.registry import PROJECT_KEY, ProjectRegistry
from mnemon_server.storage.files import make_folder, replace_atomically

ProjectKey = Annotated[str, Field(pattern=PROJECT_KEY)]


class _Span(Model):
    projects: set[ProjectKey]
    is_move: bool


class Spans:
    def __init__(self, registry: ProjectRegistry) -> None:
        self._folder = registry.central.state / "spans"

    def record(self, operation_id: str, keys: Iterable[str], *, is_move: bool = False) -> None:
        """Save the span. Call it before the operation's first change."""
        make_folder(self._folder)
        span = _Span(projects=set(keys), is_move=is_move)
        replace_atomically(self._folder / f"{operation_id}.json", span.model_dump_json().encode())

    def projects_of(self, operation_ids: Iterable[str]) -> set[str]:
        keys: set[str] = set()
        for name in {f"{id}.json" for id in operation_ids if id.isalnum()}:
            try:
                keys |= _Span.model_validate_json((self._folder / name).read_bytes()).projects
            except FileNotFoundError:
                continue
            except ValidationError:
                message = f"{self._folder / name} is damaged, so that operation cannot be undone."
                raise Damaged(message, path=str(self._folder / name)) from None
        return keys

    def moved_among(self) -> set[str]:
        keys: set[str] = set()
        for path in self._folder.glob("*.json"):
            with suppress(ValidationError):
                span = _Span.model_validate_json(path.read_bytes())
                keys |= span.projects if span.is_move else set()
        return keys
