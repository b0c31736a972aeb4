"""The record of a Pack import or an undo that is under way, or could not be taken back."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress

from pydantic import ValidationError

from mnemon_protocol.base import Model, Problem
from mnemon_protocol.history import Origin
from mnemon_server.storage.root import Root


class Marker(Model):
    origin: Origin
    path: str = ""
    """The Pack's path. Empty for an undo."""
    exported_at: str = ""
    components: Sequence[str] = ()

    def is_finished_by(self, later: "Marker") -> bool:
        is_same_pack = bool(later.path) and later.exported_at == self.exported_at
        return is_same_pack and set(self.components) <= set(later.components)


def problems_of_imports(root: Root) -> Iterator[Problem]:
    if root.import_marker.exists():
        yield Problem(
            kind="unfinishedImport",
            message="A Pack import or an undo is not finished. If it was cut short, the next "
            "server that can write to the root takes it back.",
        )
    if root.partial_import.exists():
        message = "A Pack import or an undo stopped halfway and could not be taken back."
        if (partial := _partial(root)) and partial.path:
            message += (
                f" Import {partial.path} again to finish it, or undo the later changes to what it "
                f"brought and then undo {partial.origin.id}."
            )
        yield Problem(
            kind="unfinishedImport",
            message=f"{message} To keep the root as it is, delete {root.partial_import}.",
        )


def forget_partial(root: Root, is_settled: Callable[[Marker], bool]) -> None:
    if (partial := _partial(root)) and is_settled(partial):
        root.partial_import.unlink()


def _partial(root: Root) -> Marker | None:
    with suppress(FileNotFoundError, ValidationError):
        return Marker.model_validate_json(root.partial_import.read_bytes())
    return None
