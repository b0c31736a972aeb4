"""Choosing the two ends of a move between layers, projects and spaces."""

from contextlib import ExitStack
from pathlib import Path

from mnemon_protocol.base import MAX_PAGE
from mnemon_protocol.errors import InvalidParams, NotFound, Unsupported
from mnemon_protocol.projects import PERSONAL, Moved, MovedRecord, MoveParams
from mnemon_server.contracts.operations import Operation
from mnemon_server.host.layers import LayerRoot, Layers
from mnemon_server.projects.administration import ProjectAdmin
from mnemon_server.projects.registry import Project
from mnemon_server.projects.spans import Spans
from mnemon_server.storage.checkout import Checkout
from mnemon_server.storage.workspace import Workspace
from mnemon_server.tiers import moving


def move(layers: Layers, params: MoveParams, operation: Operation) -> Moved:
    locator, projects = layers.locator, ProjectAdmin(layers.locator)
    if not locator.is_layered and (params.to or params.origin):
        raise Unsupported("This storageScope has one root, so records move only between spaces.")

    def named(name: str) -> Project | None:
        return None if name == PERSONAL else projects.find(name)

    with ExitStack() as stack:

        def opened(project: Project | None) -> LayerRoot:
            return (
                stack.enter_context(layers.opened(project)) if locator.is_layered else layers.base
            )

        to = named(params.to) if params.to else _project_of(layers, params.to_space_id)
        origins = (
            [named(params.origin)] if params.origin else [*filter(None, [locator.project]), None]
        )
        if params.space_id and not params.origin:
            origins = [_project_of(layers, params.space_id)]
        target = opened(to)
        is_open = [(each, opened(each)) for each in origins]
        sources = [
            (project, layer)
            for project, layer in is_open
            if layer.exists()
            and (params.to_space_id or layer.tiers.root.path != target.tiers.root.path)
        ]
        if not params.to_space_id and all(each == to for each in origins):
            raise InvalidParams(
                "The records are there already. Name another project, `personal` or a space."
            )
        local = layers.base.local(params)
        wanted = moving.MoveSelection(
            local, _checkout_of(layers, to) if params.suggested else None, to_project=to is not None
        )
        if params.ids:
            found = {
                each.id
                for _, layer in sources
                for each in moving.chosen(layer.tiers, target.tiers, wanted)
            }
            if missing := next((id for id in params.ids if id not in found), None):
                raise NotFound(
                    f"Nothing was moved: {missing} is not among what could move there.", id=missing
                )
        if not params.dry_run and sources and locator.is_layered:
            projects.register(to)
            keys = [project.key for project in (to, *(p for p, _ in sources)) if project]
            Spans(locator.registry).record(operation.origin.id, keys, is_move=True)
        records: list[MovedRecord] = []
        for _, source in sources:
            if params.dry_run:
                moved = moving.chosen(source.tiers, target.tiers, wanted)
            else:
                moved = moving.move(source.tiers, target.tiers, wanted, operation)
            records += (each.model_copy(update={"layer": source.name}) for each in moved)
    if not records and operation.journalled:
        del operation.origin  # the result must not offer an undo of nothing
    tiers = [record.tier for record in records]
    return Moved(
        to=to.name if to else PERSONAL if locator.is_layered else params.to_space_id or "",
        entries=tiers.count("runtime"),
        documents=tiers.count("documents"),
        memories=tiers.count("spaces"),
        records=records[:MAX_PAGE],
    )


def _project_of(layers: Layers, space_id: str | None) -> Project | None:
    """The workspace's, unless the space is a personal one."""
    is_personal = space_id is not None and layers.owner_of(space_id) is layers.base
    return None if is_personal else layers.locator.project


def _checkout_of(layers: Layers, project: Project | None) -> Checkout:
    """It only tells whose folder a record names. No file is read through it."""
    if project is None:
        raise InvalidParams("suggested: records are suggested for a project, so name one.")
    if project.key == layers.locator.location.project_key:
        here = layers.locator.location.checkout
        return Checkout(here.workspace, here.project_top, here.other_tops)
    first, *others = map(Path, project.paths() or [str(layers.locator.registry.roots)])
    return Checkout(Workspace.at(first), first, tuple(others))
