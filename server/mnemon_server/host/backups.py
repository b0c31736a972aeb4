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
from mnemon_server.projects.identity import OpenFolder, recognise
from mnemon_server.projects.registry import Project
from mnemon_server.projects.spans import Spans
from mnemon_server.storage.failures import FAILURES
from mnemon_server.storage.root import global_root
from mnemon_server.tiers import moving, pack_import, timeline
from mnemon_server.tiers.tiers import Tiers

_MOST_PROJECTS = 10_000
_OTHER_SCOPE = (
    "The Pack's projects get roots of their own, which only the storageScope `projects` reads. "
    "To take one into this root, name it with `project` (--project)."
)


class _Listing(Model):
    version: Literal[1] = 1
    projects: list[Project] = Field(max_length=_MOST_PROJECTS)


class _RootImport(NamedTuple):
    """One root of a Pack, and the project that it belongs to."""

    project: Project | None
    """None is the personal layer, or the only root."""
    pack: Unpacked

    def answers_to(self, name: str | None) -> bool:
        return name in ((self.project.name, self.project.id) if self.project else (PERSONAL,))


def export_pack(
    layers: Layers, path: Path, params: ExportPackParams, operation: Operation
) -> ExportedPack:
    """Pack the project that is named, or else the personal layer and every project."""
    admin, report = ProjectAdmin(layers.locator), operation.control.progress
    projects = admin.with_memory() if _is_central(layers) else []
    if params.project:
        chosen = [admin.find_or_personal(params.project)]
    elif layers.locator.is_layered or projects:
        chosen = [None, *projects]
    else:  # there is only one root, so the Pack needs no list of projects
        return writing.export(layers.base.tiers, path, params, report)

    if writing.format_for(path, params) == "zip":
        return _export_zip(layers, path, params, chosen, operation)
    listing = _Listing(projects=[each for each in chosen if each]).model_dump_json().encode()
    openers = {_folder_of(each): partial(layers.opened_tiers, each) for each in chosen}
    roots = writing.PackedRoots(listing, openers)
    packed = writing.export(layers.base.tiers, path, params, report, roots)
    problems = [*packed.problems, *layers.locator.registry.problems()]
    return packed.model_copy(update={"projects": [*map(_name_of, chosen)], "problems": problems})


def _export_zip(
    layers: Layers,
    path: Path,
    params: ExportPackParams,
    chosen: list[Project | None],
    operation: Operation,
) -> ExportedPack:
    """dsh-mnemon's format holds one root: this workspace's if it was chosen, else the first."""
    own = layers.locator.location.project_key
    project = next((each for each in chosen if each and each.key == own), chosen[0])
    with layers.opened_tiers(project) as tiers:
        packed = writing.export(tiers, path, params, operation.control.progress)
    name, problems = _name_of(project), list(packed.problems)
    if len(chosen) > 1:
        message = f"A zip Pack holds one root, here {name}. The format zstd holds them all."
        problems.append(Problem(kind="leftOut", message=message))
    return packed.model_copy(update={"projects": [name], "problems": problems})


class PackImporter:
    """One import or preview. Every root of the Pack is checked before any is changed."""

    def __init__(
        self, layers: Layers, path: Path, params: ImportPackParams, operation: Operation
    ) -> None:
        self._layers, self._path, self._params, self._operation = layers, path, params, operation
        self._admin = ProjectAdmin(layers.locator)
        self._is_layered = layers.locator.is_layered

    def preview(self) -> PackImport:
        with self._unpacked(dry_run=True) as contents:
            roots, results = self._assign_projects(contents), []
            for project, pack in roots:
                with self._opened(project) as tiers:
                    results.append(
                        pack_import.preview(tiers, self._path, pack, self._params, self._operation)
                    )
        summary = self._summary(roots, results)
        # Dispatch adds the operation's problems only to the result of a write.
        return summary.model_copy(update={"problems": self._operation.problems or None})

    def run(self) -> PackImport:
        operation = self._operation
        with self._unpacked(dry_run=False) as contents:
            roots, results, is_changed = self._assign_projects(contents), [], False
            if keys := [project.key for project, _ in roots if project]:
                Spans(self._layers.locator.registry).record(operation.origin.id, keys)
            with self._undone_on_failure(roots):
                for root in roots:
                    if root.project or self._is_layered:
                        self._admin.register(root.project)
                    with self._opened(root.project) as tiers:
                        results.append(self._import_root(root, tiers, contents))
                        is_changed |= bool(timeline.selected([tiers], self._undo_params()))
        if not is_changed:
            del operation.origin  # the result must not offer an undo of nothing
        return self._summary(roots, results)

    def _assign_projects(self, contents: PackContents) -> list[_RootImport]:
        """The roots to import, each with the project on this machine that receives it."""
        wanted, roots = self._params.project, _roots_in(contents)
        lists_projects = contents.listing is not None
        if lists_projects and (named := [each for each in roots if each.answers_to(wanted)]):
            roots = named
        elif wanted:  # not a project of the Pack, so it says where the Pack's only root goes
            if len(roots) > 1:
                raise NotFound(f"The Pack holds no project {wanted[:200]!r}.")
            return [_RootImport(self._admin.find_or_personal(wanted), roots[0].pack)]

        # A single root comes to this workspace, unless both sides keep projects apart.
        if len(roots) == 1 and not (lists_projects and self._is_layered):
            return [_RootImport(self._layers.locator.project, roots[0].pack)]
        if not _is_central(self._layers):
            names = ", ".join(_name_of(project) for project, _ in roots)
            raise Unsupported(
                f"This storageScope has one root, and the Pack holds several: {names}. "
                "Name one with `project` (--project)."
            )
        projects = [project for project, _ in roots if project]
        here: dict[str, Project | None] = {**self._admin.counterparts(projects)}
        if opened := self._project_for_named_root(projects):
            here[opened.key] = None
        return [_RootImport(project and here[project.key], pack) for project, pack in roots]

    def _project_for_named_root(self, projects: list[Project]) -> Project | None:
        """The open workspace's project, if `dataDir` names a root that should take it in.

        That root then shows what this workspace had, which is what a rehearsal looks for. The
        global root never takes it, since every project would then see it.
        """
        locator = self._layers.locator
        workspace, root = locator.location.checkout.workspace, locator.location.root
        is_named = not self._is_layered and root.resolve() != global_root().resolve()
        if not (is_named and workspace and self._params.mode == "merge"):
            return None
        found = recognise(OpenFolder(workspace), projects)
        return found[0] if found else None

    def _import_root(self, root: _RootImport, tiers: Tiers, contents: PackContents) -> PackImport:
        personal = self._layers.base.tiers
        result = pack_import.run(tiers, self._path, root.pack, self._params, self._operation)
        if root.project and self._is_layered and contents.listing is None:
            _move_user_entries(tiers, personal, self._operation)
        # The Pack's history may come from a clock that is ahead.
        timeline.follow_history(tiers)
        personal.root.clock.advance()
        return result

    @contextmanager
    def _undone_on_failure(self, roots: list[_RootImport]) -> Iterator[None]:
        """A root that fails rolls itself back. This undoes the roots that were done before it."""
        try:
            yield
        except Exception:
            if len(roots) > 1:
                for project, _ in roots:
                    with suppress(*FAILURES), self._opened(project) as tiers:
                        timeline.undo([tiers], self._undo_params(), self._operation)
            raise

    def _summary(self, roots: list[_RootImport], results: list[PackImport]) -> PackImport:
        has_projects = any(project for project, _ in roots)
        if has_projects and not self._is_layered:
            self._operation.problems.append(Problem(kind="otherScope", message=_OTHER_SCOPE))
        names = [*dict.fromkeys(_name_of(project) for project, _ in roots)]
        shown = names if has_projects or self._is_layered else None
        return pack_import.summed(results).model_copy(update={"projects": shown, "problems": None})

    def _unpacked(self, *, dry_run: bool) -> AbstractContextManager[PackContents]:
        tiers, operation = self._layers.base.tiers, self._operation
        return pack_import.unpacked(tiers, self._path, self._params, operation, dry_run=dry_run)

    def _opened(self, project: Project | None) -> AbstractContextManager[Tiers]:
        """A project's tiers or, for None, our base root's, which need not be the central one."""
        layers = self._layers
        return layers.opened_tiers(project) if project else nullcontext(layers.base.tiers)

    def _undo_params(self) -> UndoParams:
        return UndoParams(operation_id=self._operation.origin.id)


def _roots_in(contents: PackContents) -> list[_RootImport]:
    """Each root of the Pack, with its project on the machine that made the Pack."""
    if contents.listing is None:
        return [_RootImport(None, pack) for pack in contents.roots.values()]
    try:
        listed = _Listing.model_validate_json(contents.listing).projects
    except ValidationError:
        raise invalid("its list of projects is not valid") from None
    projects = {_folder_of(each): each for each in (None, *listed)}
    if contents.roots.keys() - projects.keys():
        raise invalid("it holds a project that it does not list")
    return [_RootImport(projects[folder], pack) for folder, pack in contents.roots.items()]


def _move_user_entries(project: Tiers, personal: Tiers, operation: Operation) -> None:
    """Move `user` entries to the personal layer. A Pack of one root mixes them with the rest."""
    for entry in project.runtime.list_entries().entries:
        if entry.target == "user":
            with suppress(*FAILURES):  # it stays in the project, where turns see it too
                moving.move_entry(project, personal, entry, operation)


def _is_central(layers: Layers) -> bool:
    """Whether our base root is the one that holds the projects' roots."""
    return layers.base.tiers.root.path == layers.locator.registry.central.path


def _name_of(project: Project | None) -> str:
    return project.name if project else PERSONAL


def _folder_of(project: Project | None) -> str:
    return project_folder(project.key) if project else PERSONAL_FOLDER
