"""Packs of several roots: which layers and projects go in, and where each comes out."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from functools import partial
from pathlib import Path
from typing import Literal, NamedTuple

from pydantic import Field, ValidationError

from mnemon_protocol.base import Model, Problem
from mnemon_protocol.errors import NotFound, Unsupported
from mnemon_protocol.history import UndoParams
from mnemon_protocol.packs import ExportedPack, ExportPackParams, ImportPackParams, PackImport
from mnemon_protocol.projects import PERSONAL
from mnemon_server.contracts.operations import Operation
from mnemon_server.host.layers import Layers
from mnemon_server.packs import writing
from mnemon_server.packs.layout import PERSONAL_FOLDER, invalid, project_folder
from mnemon_server.packs.reading import PackContents, Unpacked
from mnemon_server.projects.administration import ProjectAdmin
from mnemon_server.projects.registry import Project
from mnemon_server.projects.spans import Spans
from mnemon_server.storage.failures import FAILURES
from mnemon_server.tiers import moving, pack_import, timeline
from mnemon_server.tiers.tiers import Tiers

_MOST_PROJECTS = 10_000
_UNSEEN = (
    "The Pack's projects get roots of their own, which only the storageScope `projects` reads. "
    "To take one into this root, name it with `project` (--project)."
)


class _Listing(Model):
    version: Literal[1] = 1
    projects: list[Project] = Field(max_length=_MOST_PROJECTS)


class _Place(NamedTuple):
    project: Project | None
    """None is the personal layer, or the only root."""
    pack: Unpacked

    def names(self) -> tuple[str, ...]:
        return (self.project.name, self.project.id) if self.project else (PERSONAL,)


class Backups:
    def __init__(self, layers: Layers) -> None:
        self._layers = layers
        self._registry = layers.locator.registry
        self._projects = ProjectAdmin(layers.locator)
        self._is_central = layers.base.tiers.root.path == self._registry.central.path

    def export(self, path: Path, params: ExportPackParams, operation: Operation) -> ExportedPack:
        layers, report = self._layers, operation.control.progress
        every = self._projects.with_memory() if self._is_central else []
        if not (layers.locator.is_layered or every or params.project):
            return writing.export(layers.base.tiers, path, params, report)
        chosen = [self._named(params.project)] if params.project else [None, *every]
        if writing.format_for(path, params) == "zip":
            return self._export_one(path, params, chosen, operation)
        roots = {_folder_of(each): partial(self._opened, each) for each in chosen}
        listing = _Listing(projects=[each for each in chosen if each]).model_dump_json().encode()
        packed = writing.export(
            layers.base.tiers, path, params, report, writing.PackedRoots(listing, roots)
        )
        return packed.model_copy(
            update={
                "projects": [each.name if each else PERSONAL for each in chosen],
                "problems": [*packed.problems, *self._registry.problems()],
            }
        )

    def bring_in(
        self, path: Path, params: ImportPackParams, operation: Operation, *, dry_run: bool
    ) -> PackImport:
        """Every root of the Pack is checked before any is changed."""
        layers = self._layers
        with pack_import.unpacked(
            layers.base.tiers, path, params, operation, dry_run=dry_run
        ) as contents:
            places = self._places(contents, params)
            if dry_run:
                accounts = [self._preview(place, path, params, operation) for place in places]
            else:
                accounts = self._import(
                    places, path, params, operation, is_unlisted=contents.listing is None
                )
        names = [project.name if project else PERSONAL for project, _ in places]
        has_projects = any(project for project, _ in places)
        if has_projects and not layers.locator.is_layered:
            operation.problems.append(Problem(kind="otherScope", message=_UNSEEN))
        return pack_import.summed(accounts).model_copy(
            update={
                "projects": names if has_projects or layers.locator.is_layered else None,
                "problems": operation.problems or None if dry_run else None,
            }
        )

    def _preview(
        self, place: _Place, path: Path, params: ImportPackParams, operation: Operation
    ) -> PackImport:
        with self._taking(place.project) as tiers:
            return pack_import.preview(tiers, path, place.pack, params, operation)

    def _import(
        self,
        places: list[_Place],
        path: Path,
        params: ImportPackParams,
        operation: Operation,
        *,
        is_unlisted: bool,
    ) -> list[PackImport]:
        base, is_layered = self._layers.base.tiers, self._layers.locator.is_layered
        if keys := [project.key for project, _ in places if project]:
            Spans(self._registry).record(operation.origin.id, keys)
        accounts, is_changed = [], False
        with self._taken_back_on_failure(places, operation):
            for project, pack in places:
                if project or is_layered:
                    self._projects.register(project)
                with self._taking(project) as tiers:
                    accounts.append(pack_import.run(tiers, path, pack, params, operation))
                    if project and is_layered and is_unlisted:
                        _lift_user_entries(tiers, base, operation)
                    # The Pack's history may come from a clock that is ahead.
                    timeline.follow_history(tiers)
                    base.root.clock.advance()
                    is_changed |= bool(timeline.selected([tiers], _undoing(operation)))
        if not is_changed:
            del operation.origin  # the result must not offer an undo of nothing
        return accounts

    def _export_one(
        self,
        path: Path,
        params: ExportPackParams,
        chosen: list[Project | None],
        operation: Operation,
    ) -> ExportedPack:
        """dsh-mnemon's format holds one root."""
        own = self._layers.locator.location.project_key
        project = next((each for each in chosen if each and each.key == own), chosen[0])
        with self._opened(project) as tiers:
            packed = writing.export(tiers, path, params, operation.control.progress)
        name = project.name if project else PERSONAL
        message = f"A zip Pack holds one root, here {name}. The format zstd holds them all."
        lacking = [Problem(kind="leftOut", message=message)] * (len(chosen) > 1)
        return packed.model_copy(update={"projects": [name], "problems": packed.problems + lacking})

    def _places(self, contents: PackContents, params: ImportPackParams) -> list[_Place]:
        locator, wanted = self._layers.locator, params.project
        packed = _packed(contents)
        named = [each for each in packed if contents.listing and wanted in each.names()]
        if wanted and not named:
            if len(packed) > 1:
                raise NotFound(f"The Pack holds no project {wanted[:200]!r}.")
            return [_Place(self._named(wanted), packed[0].pack)]
        packed = named or packed
        if len(packed) == 1 and not (contents.listing and locator.is_layered):
            return [_Place(locator.project, packed[0].pack)]
        if not self._is_central:
            names = ", ".join(each.names()[0] for each in packed)
            raise Unsupported(
                f"This storageScope has one root, and the Pack holds several: {names}. "
                "Name one with `project` (--project)."
            )
        counterparts = self._projects.counterparts([project for project, _ in packed if project])
        return [_Place(project and counterparts[project.key], pack) for project, pack in packed]

    @contextmanager
    def _taken_back_on_failure(self, places: list[_Place], operation: Operation) -> Iterator[None]:
        """A root takes back its own share. This does so for the roots before it."""
        try:
            yield
        except Exception:
            for project, _ in places if len(places) > 1 else ():
                with suppress(*FAILURES), self._taking(project) as tiers:
                    timeline.undo([tiers], _undoing(operation), operation)
            raise

    def _named(self, name: str) -> Project | None:
        return None if name == PERSONAL else self._projects.find(name)

    def _taking(self, project: Project | None) -> AbstractContextManager[Tiers]:
        return self._opened(project) if project else nullcontext(self._layers.base.tiers)

    @contextmanager
    def _opened(self, project: Project | None) -> Iterator[Tiers]:
        with self._layers.opened(project) as layer:
            yield layer.tiers


def _packed(contents: PackContents) -> list[_Place]:
    """Each root of the Pack, with the project that it was on the machine that made it."""
    if contents.listing is None:
        return [_Place(None, pack) for pack in contents.roots.values()]
    try:
        listed = _Listing.model_validate_json(contents.listing).projects
    except ValidationError:
        raise invalid("its list of projects is not valid") from None
    projects = {_folder_of(each): each for each in (None, *listed)}
    if contents.roots.keys() - projects.keys():
        raise invalid("it holds a project that it does not list")
    return [_Place(projects[folder], pack) for folder, pack in contents.roots.items()]


def _lift_user_entries(project: Tiers, personal: Tiers, operation: Operation) -> None:
    """A root that was the only one has who the user is beside the project's facts."""
    for entry in project.runtime.list_entries().entries:
        if entry.target == "user":
            with suppress(*FAILURES):  # it stays in the project, where turns see it too
                moving.move_entry(project, personal, entry, operation)


def _undoing(operation: Operation) -> UndoParams:
    return UndoParams(operation_id=operation.origin.id)


def _folder_of(project: Project | None) -> str:
    return project_folder(project.key) if project else PERSONAL_FOLDER
