"""Previewing and running an import across all tiers."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import get_args

from mnemon_protocol.base import MAX_PAGE
from mnemon_protocol.packs import Component, ImportPackParams, PackImport, RecordCounts
from mnemon_server.contracts.operations import Operation
from mnemon_server.contracts.packing import IncomingPack, Outcome, Packing
from mnemon_server.packs import backups, layout
from mnemon_server.packs.parts import parts_of
from mnemon_server.packs.reading import PackContents, Unpacked, unpack
from mnemon_server.packs.staging import staging_folder
from mnemon_server.tiers import overflow, recovery
from mnemon_server.tiers.import_marker import Marker
from mnemon_server.tiers.tiers import Tiers


@contextmanager
def unpacked(
    tiers: Tiers, path: Path, params: ImportPackParams, operation: Operation, *, dry_run: bool
) -> Iterator[PackContents]:
    """Unpack and check the Pack in a temporary folder, which is deleted when the block ends."""
    root = tiers.root
    is_ours = not dry_run or (tiers.environment.writable and root.state.is_dir())
    with _reading_only(tiers) as reading, staging_folder(root if is_ours else None) as folder:
        yield unpack(path, folder, params, parts_of(reading), operation.control.progress)


def preview(
    tiers: Tiers, path: Path, pack: Unpacked, params: ImportPackParams, operation: Operation
) -> PackImport:
    with _reading_only(tiers) as tiers:
        incoming = _incoming(tiers, pack, params, operation, dry_run=True)
        for part in _chosen(tiers, pack).values():
            part.take_in(incoming)
    return _result(path, pack, params, incoming)


def run(
    tiers: Tiers, path: Path, pack: Unpacked, params: ImportPackParams, operation: Operation
) -> PackImport:
    parts, backup = _chosen(tiers, pack), None
    incoming = _incoming(tiers, pack, params, operation, dry_run=False)
    marker = Marker(
        origin=operation.origin,
        path=str(path),
        exported_at=incoming.exported_at,
        components=list(parts),
    )
    with recovery.all_or_nothing(tiers, marker):
        if incoming.replacing:
            backup = str(backups.save(tiers, parts, operation))
        for done, (component, part) in enumerate(parts.items()):
            incoming.report(done, len(parts), f"Importing {component}")
            part.take_in(incoming)
        if "runtime" in parts:
            incoming.archived += [e.content for e in overflow.shed_excess(tiers, operation)]
    return _result(path, pack, params, incoming).model_copy(update={"backup": backup})


def summed(results: Sequence[PackImport]) -> PackImport:
    """Add up the results of several roots. Each keeps its own backup, and the first is named."""
    totals: dict[str, object] = {
        outcome: RecordCounts(
            **sum((Counter(dict(getattr(each, outcome))) for each in results), Counter())
        )
        for outcome in get_args(Outcome)
    }
    totals["summary"] = layout.summed(part for each in results for part in each.summary)
    totals["archived"] = [text for each in results for text in each.archived][:MAX_PAGE]
    return results[0].model_copy(update=totals)


@contextmanager
def _reading_only(tiers: Tiers) -> Iterator[Tiers]:
    settings = tiers.settings.model_copy(update={"write_enabled": False})
    with closing(Tiers(replace(tiers.environment, settings=settings))) as reading:
        yield reading


def _chosen(tiers: Tiers, pack: Unpacked) -> dict[Component, Packing]:
    parts = parts_of(tiers)
    return {each.component: parts[each.component] for each in pack.summary}


def _incoming(
    tiers: Tiers, pack: Unpacked, params: ImportPackParams, operation: Operation, *, dry_run: bool
) -> IncomingPack:
    def screen(texts: Sequence[str]) -> None:
        found = tiers.screen.report(["\n".join(texts)])
        operation.problems += [each for each in found if each not in operation.problems]

    return IncomingPack(
        root=pack.root,
        exported_at=pack.manifest.exported_at,
        complete=pack.format == "zstd",
        replacing=params.mode == "replace",
        dry_run=dry_run,
        operation=operation,
        screen=screen,
    )


def _result(
    path: Path, pack: Unpacked, params: ImportPackParams, incoming: IncomingPack
) -> PackImport:
    return PackImport(
        path=str(path),
        format=pack.format,
        mode=params.mode,
        exported_at=pack.manifest.exported_at,
        summary=pack.summary,
        added=RecordCounts.model_validate(incoming.counts["added"]),
        skipped=RecordCounts.model_validate(incoming.counts["skipped"]),
        copied=RecordCounts.model_validate(incoming.counts["copied"]),
        updated=RecordCounts.model_validate(incoming.counts["updated"]),
        removed=RecordCounts.model_validate(incoming.counts["removed"]),
        archived=incoming.archived[:MAX_PAGE],
    )
