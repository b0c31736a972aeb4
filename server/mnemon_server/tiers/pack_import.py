"""Previewing and running an import across all tiers."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path

from mnemon_protocol.base import MAX_PAGE
from mnemon_protocol.history import ListHistoryParams
from mnemon_protocol.packs import Component, ImportPackParams, PackImport, RecordCounts
from mnemon_server.contracts.operations import Operation
from mnemon_server.contracts.packing import Intake, Packing
from mnemon_server.packs import backups
from mnemon_server.packs.parts import parts_of
from mnemon_server.packs.reading import Unpacked, unpack
from mnemon_server.packs.workshop import workshop
from mnemon_server.tiers import overflow, recovery, timeline
from mnemon_server.tiers.import_marker import Marker
from mnemon_server.tiers.tiers import Tiers


def preview(tiers: Tiers, path: Path, params: ImportPackParams, operation: Operation) -> PackImport:
    root = tiers.environment.root
    is_ours = tiers.environment.writable and root.state.is_dir()
    with _reading_only(tiers) as tiers, workshop(root if is_ours else None) as folder:
        pack = unpack(path, folder, params, parts_of(tiers), operation.control.progress)
        intake = _intake(tiers, pack, params, operation, dry_run=True)
        for part in _chosen(tiers, pack).values():
            part.take_in(intake)
    return _account(path, pack, params, intake).model_copy(
        update={"problems": operation.problems or None}
    )


def run(tiers: Tiers, path: Path, params: ImportPackParams, operation: Operation) -> PackImport:
    root, backup = tiers.environment.root, None
    with workshop(root) as folder:
        pack = unpack(path, folder, params, parts_of(tiers), operation.control.progress)
        parts = _chosen(tiers, pack)
        intake = _intake(tiers, pack, params, operation, dry_run=False)
        marker = Marker(
            origin=operation.origin,
            path=str(path),
            exported_at=intake.exported_at,
            components=list(parts),
        )
        with recovery.all_or_nothing(tiers, marker):
            if intake.replacing:
                backup = str(backups.save(tiers, parts, operation))
            for done, (component, part) in enumerate(parts.items()):
                intake.report(done, len(parts), f"Importing {component}")
                part.take_in(intake)
            if "runtime" in parts:
                intake.archived += [e.content for e in overflow.shed_excess(tiers, operation)]
    if not timeline.page(tiers, ListHistoryParams(operation_id=operation.origin.id)).items:
        del operation.origin  # the result must not offer an undo of nothing
    return _account(path, pack, params, intake).model_copy(update={"backup": backup})


@contextmanager
def _reading_only(tiers: Tiers) -> Iterator[Tiers]:
    settings = tiers.settings.model_copy(update={"write_enabled": False})
    with closing(Tiers(replace(tiers.environment, settings=settings))) as reading:
        yield reading


def _chosen(tiers: Tiers, pack: Unpacked) -> dict[Component, Packing]:
    parts = parts_of(tiers)
    return {each.component: parts[each.component] for each in pack.summary}


def _intake(
    tiers: Tiers, pack: Unpacked, params: ImportPackParams, operation: Operation, *, dry_run: bool
) -> Intake:
    def screen(texts: Sequence[str]) -> None:
        found = tiers.screen.report(["\n".join(texts)])
        operation.problems += [each for each in found if each not in operation.problems]

    return Intake(
        root=pack.root,
        exported_at=pack.manifest.exported_at,
        complete=pack.format == "zstd",
        replacing=params.mode == "replace",
        dry_run=dry_run,
        operation=operation,
        screen=screen,
    )


def _account(path: Path, pack: Unpacked, params: ImportPackParams, intake: Intake) -> PackImport:
    return PackImport(
        path=str(path),
        format=pack.format,
        mode=params.mode,
        exported_at=pack.manifest.exported_at,
        summary=pack.summary,
        added=RecordCounts.model_validate(intake.counts["added"]),
        skipped=RecordCounts.model_validate(intake.counts["skipped"]),
        copied=RecordCounts.model_validate(intake.counts["copied"]),
        updated=RecordCounts.model_validate(intake.counts["updated"]),
        removed=RecordCounts.model_validate(intake.counts["removed"]),
        archived=intake.archived[:MAX_PAGE],
    )
