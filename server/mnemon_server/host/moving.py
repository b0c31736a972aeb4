"""Choosing the two ends of a move between layers, projects and spaces."""

from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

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


class _End(NamedTuple):
    """One end of a move, with its root open."""

    project: Project | None
    """None is the personal layer, or the only root."""
    layer: LayerRoot


def move(layers: Layers, params: MoveParams, operation: Operation) -> Moved:
    is_layered = layers.locator.is_layered
    if not is_layered and (params.to or params.origin):
        raise Unsupported("This storageScope has one root, so records move only between spaces.")
    to, origins = _target_project(layers, params), _source_projects(layers, params)
    if not params.to_space_id and all(each == to for each in origins):
        raise InvalidParams(
            "The records are there already. Name another project, `personal` or a space."
        )
    citing = _checkout_of(layers, to) if params.suggested else None
    wanted = moving.MoveSelection(layers.base.local(params), citing, to_project=to is not None)

    with ExitStack() as stack:
        target = _open(layers, to, stack)
        sources = [_open(layers, each, stack) for each in origins]
        sources = [each for each in sources if _can_move(each, target, params)]
        if params.ids:
            _require_all(params.ids, _select(sources, target, wanted))
        if params.dry_run:
            records = _select(sources, target, wanted)
        else:
            if sources and is_layered:
                _register(layers, sources, target, operation)
            records = _move(sources, target, wanted, operation)

    if not records and operation.journalled:
        del operation.origin  # the result must not offer an undo of nothing
    name_without_project = PERSONAL if is_layered else params.to_space_id or ""
    counts = Counter(record.tier for record in records)
    return Moved(
        to=to.name if to else name_without_project,
        entries=counts["runtime"],
        documents=counts["documents"],
        memories=counts["spaces"],
        records=records[:MAX_PAGE],
    )


def _target_project(layers: Layers, params: MoveParams) -> Project | None:
    if params.to:
        return ProjectAdmin(layers.locator).find_or_personal(params.to)
    return _project_of_space(layers, params.to_space_id)


def _source_projects(layers: Layers, params: MoveParams) -> list[Project | None]:
    if params.origin:
        return [ProjectAdmin(layers.locator).find_or_personal(params.origin)]
    if params.space_id:
        return [_project_of_space(layers, params.space_id)]
    own = layers.locator.project
    return [own, None] if own else [None]


def _project_of_space(layers: Layers, space_id: str | None) -> Project | None:
    """The workspace's project, or None if the space is a personal one."""
    is_personal = space_id is not None and layers.owner_of(space_id) is layers.base
    return None if is_personal else layers.locator.project


def _open(layers: Layers, project: Project | None, stack: ExitStack) -> _End:
    if not layers.locator.is_layered:
        return _End(project, layers.base)
    return _End(project, stack.enter_context(layers.opened(project)))


def _can_move(source: _End, target: _End, params: MoveParams) -> bool:
    """Within one root, records can move only to another space."""
    is_same_root = source.layer.tiers.root.path == target.layer.tiers.root.path
    return source.layer.exists() and (bool(params.to_space_id) or not is_same_root)


def _require_all(ids: Sequence[str], selected: Sequence[MovedRecord]) -> None:
    found = {record.id for record in selected}
    if missing := next((id for id in ids if id not in found), None):
        raise NotFound(
            f"Nothing was moved: {missing} is not among what could move there.", id=missing
        )


def _register(layers: Layers, sources: Sequence[_End], target: _End, operation: Operation) -> None:
    """List the target project, and record the projects that an undo or an erasure must reach."""
    ProjectAdmin(layers.locator).register(target.project)
    keys = [end.project.key for end in (target, *sources) if end.project]
    Spans(layers.locator.registry).record(operation.origin.id, keys, is_move=True)


def _select(
    sources: Sequence[_End], target: _End, wanted: moving.MoveSelection
) -> list[MovedRecord]:
    """The records that would move."""
    return [
        record.model_copy(update={"layer": source.layer.name})
        for source in sources
        for record in moving.chosen(source.layer.tiers, target.layer.tiers, wanted)
    ]


def _move(
    sources: Sequence[_End], target: _End, wanted: moving.MoveSelection, operation: Operation
) -> list[MovedRecord]:
    records: list[MovedRecord] = []
    for _, source in sources:
        moved = moving.move(source.tiers, target.layer.tiers, wanted, operation)
        records += (record.model_copy(update={"layer": source.name}) for record in moved)
    return records


def _checkout_of(layers: Layers, project: Project | None) -> Checkout:
    """A checkout that tells which records cite the project's files. It reads no file."""
    if project is None:
        raise InvalidParams("suggested: records are suggested for a project, so name one.")
    if project.key == layers.locator.location.project_key:
        here = layers.locator.location.checkout
        return Checkout(here.workspace, here.project_top, here.other_tops)
    first, *others = map(Path, project.paths() or [str(layers.locator.registry.roots)])
    return Checkout(Workspace.at(first), first, tuple(others))
