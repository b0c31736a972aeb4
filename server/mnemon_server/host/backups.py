"""Packs of several roots: which layers and projects go in, and where each comes out."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Literal

from pydantic import Field, ValidationError

from mnemon_protocol.base import Model, Problem
from mnemon_protocol.errors import NotFound
from mnemon_protocol.history import UndoParams
from mnemon_protocol.packs import ExportedPack, ExportPackParams, ImportPackParams, PackImport
from mnemon_protocol.projects import PERSONAL
from mnemon_server.contracts.operations import Operation
from mnemon_server.host.layers import Layers
from mnemon_server.packs import writing
from mnemon_server.packs.layout import PERSONAL_FOLDER, invalid, project_folder
from mnemon_server.packs.reading import Contents, Unpacked
from mnemon_server.projects.administration import Administration
from mnemon_server.projects.registry import Project
from mnemon_server.projects.spans import Spans
from mnemon_server.storage.failures import FAILURES
from mnemon_server.tiers import moving, pack_import, timeline
from mnemon_server.tiers.tiers import Tiers

_MOST_PROJECTS = 10_000


class _Listing(Model):
    version: Literal[1] = 1
    projects: list[Project] = Field(max_length=_MOST_PROJECTS)


class Backups:
    def __init__(self, layers: Layers) -> None:
        self._layers = layers
        self._registry = layers.locator.registry
        self._projects = Administration(layers.locator)

    def export(self, path: Path, params: ExportPackParams, operation: Operation) -> ExportedPack:
        layers, report = self._layers, operation.control.progress
        is_central = layers.base.tiers.root.path == self._registry.central.path
        every = self._projects.with_memory() if is_central else []
        if not (layers.locator.is_layered or every or params.project):
            return writing.export(layers.base.tiers, path, params, report)
        chosen = [self._named(params.project)] if params.project else [None, *every]
        if writing.format_for(path, params) == "zip":
            return self._export_one(path, params, chosen, operation)
        roots = {_folder_of(each): partial(self._opened, each) for each in chosen}
        listing = _Listing(projects=[each for each in chosen if each]).model_dump_json().encode()
        packed = writing.export(
            layers.base.tiers, path, params, report, writing.Roots(listing, roots)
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
        with pack_import.unpacked(
            self._layers.base.tiers, path, params, operation, dry_run=dry_run
        ) as contents:
            places = self._places(contents, params)
            keys = [project.key for project, _ in places if project]
            if not dry_run and self._is_layered(contents):
                Spans(self._registry).record(operation.origin.id, keys)
            accounts = []
            with self._taken_back_on_failure(places, operation, dry_run=dry_run):
                for project, pack in places:
                    if self._is_layered(contents) and not dry_run:
                        self._projects.register(project)
                    with self._opened(project, contents) as tiers:
                        take = pack_import.preview if dry_run else pack_import.run
                        accounts.append(take(tiers, path, pack, params, operation))
                        if not dry_run:
                            self._settle(tiers, project, contents, operation)
                            accounts[-1] = self._noting_changes(accounts[-1], tiers, operation)
        if not dry_run and not any(each.operation_id for each in accounts):
            del operation.origin  # the result must not offer an undo of nothing
        names = [each.name if each else PERSONAL for each, _ in places]
        return pack_import.summed(accounts).model_copy(
            update={
                "operation_id": None,
                "projects": names if self._is_layered(contents) else None,
                "problems": operation.problems or None if dry_run else None,
            }
        )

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

    def _places(
        self, contents: Contents, params: ImportPackParams
    ) -> list[tuple[Project | None, Unpacked]]:
        """Each root of the Pack, with the project that takes it. None is the central root."""
        if len(contents.roots) == 1 and (params.project or contents.listing is None):
            own = self._layers.locator.project
            (only,) = contents.roots.values()
            return [(self._named(params.project) if params.project else own, only)]
        try:
            listed = _Listing.model_validate_json(contents.listing or b"").projects
        except ValidationError:
            raise invalid("its list of projects is not valid") from None
        packed = {_folder_of(each): each for each in (None, *listed)}
        if contents.roots.keys() - packed.keys():
            raise invalid("it holds a project that it does not list")
        places = [(packed[folder], pack) for folder, pack in contents.roots.items()]
        if wanted := params.project:
            places = [
                (p, pack) for p, pack in places if wanted in ((p.name, p.id) if p else (PERSONAL,))
            ]
            if not places:
                raise NotFound(f"The Pack holds no project {wanted[:200]!r}.")
        counterparts = self._projects.counterparts([project for project, _ in places if project])
        return [(project and counterparts[project.key], pack) for project, pack in places]

    def _settle(
        self, tiers: Tiers, project: Project | None, contents: Contents, operation: Operation
    ) -> None:
        base = self._layers.base.tiers
        if project and contents.listing is None and self._layers.locator.is_layered:
            # A Pack of a single root has who the user is beside the project's facts.
            for entry in tiers.runtime.list_entries().entries:
                if entry.target == "user":
                    with suppress(*FAILURES):  # it stays in the project, where turns see it too
                        moving.move_entry(tiers, base, entry, operation)
        timeline.follow_history(tiers)  # the Pack's history may come from a clock that is ahead
        base.root.clock.advance()

    def _noting_changes(
        self, account: PackImport, tiers: Tiers, operation: Operation
    ) -> PackImport:
        is_changed = timeline.selected([tiers], UndoParams(operation_id=operation.origin.id))
        return account.model_copy(
            update={"operation_id": operation.origin.id if is_changed else None}
        )

    @contextmanager
    def _taken_back_on_failure(
        self, places: list[tuple[Project | None, Unpacked]], operation: Operation, *, dry_run: bool
    ) -> Iterator[None]:
        """A root takes back its own share. This does so for the roots before it."""
        try:
            yield
        except Exception:
            for project, _ in places if len(places) > 1 and not dry_run else ():
                with suppress(*FAILURES), self._opened(project) as tiers:
                    timeline.undo([tiers], UndoParams(operation_id=operation.origin.id), operation)
            raise

    def _is_layered(self, contents: Contents) -> bool:
        return self._layers.locator.is_layered or contents.listing is not None

    def _named(self, name: str) -> Project | None:
        return None if name == PERSONAL else self._projects.find(name)

    @contextmanager
    def _opened(self, project: Project | None, contents: Contents | None = None) -> Iterator[Tiers]:
        if contents and project is None and not self._is_layered(contents):
            yield self._layers.base.tiers
            return
        with self._layers.opened(project) as layer:
            yield layer.tiers


def _folder_of(project: Project | None) -> str:
    return project_folder(project.key) if project else PERSONAL_FOLDER
