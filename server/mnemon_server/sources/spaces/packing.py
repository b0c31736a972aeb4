"""Native spaces in a Pack. A space that is new here is adopted by moving its file in."""

import json
import shutil
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import cast

from mnemon_protocol.base import Problem
from mnemon_protocol.errors import Damaged, Unsupported
from mnemon_protocol.spaces import NATIVE
from mnemon_server.contracts.ledger import FileHosting, FileLedger
from mnemon_server.contracts.operations import Caller, Operation
from mnemon_server.contracts.packing import Draft, IncomingPack, on_payload
from mnemon_server.contracts.provider import Diagnosing
from mnemon_server.contracts.store import Environment
from mnemon_server.sources.spaces.management.catalog import Catalog, CatalogRow
from mnemon_server.sources.spaces.management.directory import Directory, reported
from mnemon_server.sources.spaces.management.lifecycle import Deleted, set_aside_by
from mnemon_server.sources.spaces.records.transaction import changing
from mnemon_server.sources.spaces.store import SpaceStore
from mnemon_server.sources.spaces.transfer.pack_receiver import PackReceiver
from mnemon_server.sources.spaces.writes import erasure
from mnemon_server.storage.carried_history import DROPPED, IMPORTED
from mnemon_server.storage.database import files_if_damaged
from mnemon_server.storage.files import make_folder, sync_file, sync_folder
from mnemon_server.storage.root import Root


class SpacePacking:
    """Implements `Packing`."""

    def __init__(self, environment: Environment, store: SpaceStore) -> None:
        self._environment, self._store = environment, store
        self._directory, self._lifecycle = store.directory, store.lifecycle
        self._files = _files_of(store.directory)

    def export(self, draft: Draft) -> int:
        """A damaged space is left out and reported, so that it does not cost the others too."""
        draft.problems += self._directory.catalog.problems()
        drafted, rows = self._files_in(draft.root), []
        for row in self._directory.rows().values():
            if row.provider_id != NATIVE:
                message = f"The space {row.name!r} is kept by {row.provider_id}, not in the Pack."
                problem = Problem(kind=Unsupported.kind, message=message, tier="spaces")
                draft.problems.append(problem)
                continue
            with reported(draft.problems, row.id):
                diagnosed = self._directory.able(row, Diagnosing, "diagnose")
                found = diagnosed.problems(thorough=False)
                draft.problems += [problem for problem in found if problem.kind == "replaced"]
                if (path := self._files.path_of(row.id)).exists():
                    draft.copy_database(path, drafted.path_of(row.id))
                else:
                    drafted.create(row.id)
                rows.append(row)
        Catalog(draft.root).start_with(rows, dated_by=self._directory.catalog)
        named = self._environment.root.named_space()
        if draft.complete and any(row.id == named for row in rows):
            draft.root.active.write_bytes(f"{named}\n".encode())
        return len(rows)

    def check(self, packed: Root) -> int:
        catalog, files = Catalog(packed), self._files_in(packed)
        if json.loads(catalog.path.read_bytes())["version"] != 1 or catalog.problems():
            raise ValueError("the catalog of spaces is not valid")
        rows = catalog.rows()
        ids = sorted(row.id for row in rows)
        if ids != files.discover() or any(row.provider_id != NATIVE for row in rows):
            raise ValueError("its spaces and its databases do not match")
        for row in rows:
            files.vet(row.id)
        return len(rows)

    def damaged(self) -> list[Path]:
        paths = [self._directory.catalog.path] * self._directory.catalog.is_damaged()
        for row in self._native_rows().values():
            path = self._files.path_of(row.id)
            try:
                self._directory.file_ledger(row).count()
                found = files_if_damaged(path)
            except Damaged:
                found = list(path.parent.glob(f"{path.name}*"))
            if found:
                self._directory.release(row.id)
            paths += found
        return paths + files_if_damaged(self._lifecycle.journal.path)

    def take_in(self, incoming: IncomingPack) -> None:
        arriving = {row.id: _within_limits(row) for row in Catalog(incoming.root).rows()}
        erased, held = self._erased_ids(), self._native_rows()
        missing = {key for key in held if not self._files.path_of(key).exists()}
        for row in held.values():
            if incoming.replacing and row.id not in arriving:
                count = 0 if row.id in missing else self._directory.file_ledger(row).count()
                incoming.counts["removed"].update(spaces=1, memories=count)
                self._commit(DROPPED, row, None, incoming)
        for row in arriving.values():
            with self._packed(incoming.root, row) as packed:
                incoming.counts["skipped"]["memories"] += _purge(packed, erased)
                if row.id in missing and not incoming.dry_run:
                    self._files.announce(row.id)
                    self._files.create(row.id)
                    missing.remove(row.id)
                if row.id in held and row.id not in missing:
                    self._merge(held[row.id], row, packed, incoming)
                    continue
                count = packed.count()
            if self._was_deleted_since(row, incoming):
                incoming.counts["skipped"].update(spaces=1, memories=count)
            else:
                self._adopt(row, count, incoming)
        if not incoming.dry_run:
            self._directory.catalog.adopt_unknown_fields(Catalog(incoming.root))

    def erase(self, texts: Sequence[str], operation: Operation) -> bool:
        ledgers = map(self._directory.file_ledger, self._native_rows().values())
        held = [erasure.erase_holders(ledger, texts, operation) for ledger in ledgers]
        return any(held)

    def discard_set_aside(self, operation_id: str) -> None:
        """Delete the spaces of a failed import. They may fill the disk, and the Pack has them."""
        for key in self._files.keys_set_aside():
            if key.endswith(f".{operation_id}"):
                shutil.rmtree(self._files.folder_set_aside(key))

    def _merge(
        self, ours: CatalogRow, theirs: CatalogRow, packed: FileLedger, incoming: IncomingPack
    ) -> None:
        is_restated = incoming.replacing and ours[:4] != theirs[:4]
        incoming.counts["updated" if is_restated else "skipped"]["spaces"] += 1
        if is_restated:
            restated = theirs._replace(rest={**ours.rest, **theirs.rest})
            self._commit(IMPORTED, ours, restated, incoming)
        elif theirs.active and not ours.active:
            message = f"The space {ours.name!r} is inactive here, so recall leaves it out."
            problem = Problem(kind="hidden", message=message, tier="spaces", space_id=ours.id)
            incoming.operation.problems.append(problem)
        PackReceiver(packed, self._directory.file_ledger(ours), incoming).run()

    def _adopt(self, row: CatalogRow, count: int, incoming: IncomingPack) -> None:
        """Add a new space in the way a deleted one is restored, which is safe against a crash."""
        files = self._files_in(incoming.root)
        path = files.path_of(row.id)
        incoming.counts["added"].update(spaces=1, memories=count, links=files.link_count(row.id))
        for texts in files.current_texts(row.id):
            incoming.screen(texts)
        if incoming.dry_run:
            return
        kept = set_aside_by(row.id, incoming.operation)._replace(
            arrived_with=count, last_arrival=files.last_arrival(row.id)
        )
        folder = self._files.folder_set_aside(kept.key)
        make_folder(folder)
        named = [incoming.root.active] if incoming.root.named_space() == row.id else []
        for each in (path, *named):
            sync_file(each)
            each.rename(folder / each.name)
        sync_folder(folder)
        self._commit(IMPORTED, kept, row._replace(name=self._lifecycle.free_name(row)), incoming)

    def _was_deleted_since(self, row: CatalogRow, incoming: IncomingPack) -> bool:
        deleted_at = self._lifecycle.deleted_at(row.id)
        if incoming.replacing or deleted_at is None or deleted_at < incoming.exported_at:
            return False
        message = (
            f"The space {row.name!r} was deleted here after the Pack was made, and stays deleted. "
            "history.undo of that deletion brings it back."
        )
        problem = Problem(kind="skipped", message=message, tier="spaces", space_id=row.id)
        incoming.operation.problems.append(problem)
        return True

    def _commit(
        self,
        action: str,
        before: CatalogRow | Deleted,
        to: CatalogRow | None,
        incoming: IncomingPack,
    ) -> None:
        if not incoming.dry_run:
            space_id = cast(CatalogRow, to or before).id
            after = to or set_aside_by(space_id, incoming.operation)
            with self._lifecycle.locked():
                self._lifecycle.commit(action, before, after, incoming.operation)

    def _erased_ids(self) -> list[str]:
        """The ids erased in any space, including deleted ones, since ids outlast a merge."""
        ids: list[str] = []
        for key in self._files.keys_set_aside():
            deleted = self._files.open_set_aside(key)
            with suppress(Damaged), closing(deleted), deleted.reading() as reader:
                ids += reader.every_erased()
        for row in self._native_rows().values():
            with suppress(Damaged), self._directory.file_ledger(row).reading() as reader:
                ids += reader.every_erased()
        return ids

    def _files_in(self, root: Root) -> FileHosting:
        return _files_of(Directory(on_payload(self._environment, root)))

    def _native_rows(self) -> dict[str, CatalogRow]:
        return {key: r for key, r in self._directory.rows().items() if r.provider_id == NATIVE}

    @contextmanager
    def _packed(self, root: Root, row: CatalogRow) -> Iterator[FileLedger]:
        with closing(Directory(on_payload(self._environment, root))) as directory:
            yield directory.file_ledger(row)


def _files_of(directory: Directory) -> FileHosting:
    return cast(FileHosting, directory.native)


def _within_limits(row: CatalogRow) -> CatalogRow:
    return row._replace(name=row.name[:100], description=row.description[:1_000])


def _purge(packed: FileLedger, erased: Sequence[str]) -> int:
    """Erase in the unpacked copy what was erased here, so that no later step can bring it back."""
    with packed.reading() as reader:
        records = list(reader.get(erased).values())
    if records:
        with changing(packed, Operation("forget", Caller("pack.import"))) as changes:
            changes.erase(records)
    return len(records)
