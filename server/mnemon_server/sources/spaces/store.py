"""The Memory Spaces of one root, as the host and the other tiers use them."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from mnemon_protocol import memories, spaces
from mnemon_protocol.base import Problem
from mnemon_protocol.errors import Ambiguous, NotFound
from mnemon_protocol.history import HistoryItem, ListHistoryParams
from mnemon_protocol.projects import MoveParams
from mnemon_server.contracts.ledger import Indexing, Ledger, Scrubbing
from mnemon_server.contracts.operations import Control, Operation
from mnemon_server.contracts.provider import Archive, Diagnosing, Probing, Record
from mnemon_server.contracts.store import Environment, Presence, UndoPlan
from mnemon_server.sources.spaces.management.catalog import CatalogRow
from mnemon_server.sources.spaces.management.directory import Directory, reported
from mnemon_server.sources.spaces.management.lifecycle import Lifecycle
from mnemon_server.sources.spaces.management.watch import SpacesWatch
from mnemon_server.sources.spaces.reads import browse, review
from mnemon_server.sources.spaces.reads.recall import SpacesRecall
from mnemon_server.sources.spaces.records import transaction
from mnemon_server.sources.spaces.transfer import memory_move
from mnemon_server.sources.spaces.transfer.uploads import Uploads
from mnemon_server.sources.spaces.writes import edits, erasure, overflow_copies
from mnemon_server.sources.spaces.writes.writer import MemoryWriter
from mnemon_server.storage.root import DEFAULT_SPACE

if TYPE_CHECKING:
    from mnemon_server.sources.spaces.management.provider_setup import ProviderSetup
    from mnemon_server.sources.spaces.transfer.space_merge import SpaceMerge


class SpaceStore:
    """Implements `Store`."""

    def __init__(self, environment: Environment, archive: Archive | None = None) -> None:
        self.directory = Directory(environment, archive)
        self.lifecycle = Lifecycle(self.directory)
        self._writer = MemoryWriter(self.directory, self.lifecycle)
        self._uploads = Uploads(self.directory)
        self._recall = SpacesRecall(self.directory)

    def list_spaces(self) -> spaces.SpaceList:
        self.lifecycle.settle()
        problems = self.directory.catalog.problems()
        items = [self.directory.describe(row, problems) for row in self.directory.rows().values()]
        return spaces.SpaceList(items=items, problems=problems)

    def create_space(
        self, params: spaces.CreateSpaceParams, operation: Operation
    ) -> spaces.SavedSpace:
        return self._saved(self.lifecycle.create(params, operation), operation)

    def update_space(
        self, params: spaces.UpdateSpaceParams, operation: Operation
    ) -> spaces.SavedSpace:
        if params.active and not (row := self.directory.row(params.space_id)).active:
            from mnemon_server.sources.spaces.transfer.reactivation import take_retirements

            self.lifecycle.check_update(params)
            take_retirements(self.directory, row, operation)
        return self._saved(self.lifecycle.update(params, operation), operation)

    def delete_space(self, space_id: str, operation: Operation) -> None:
        self.lifecycle.delete(space_id, operation)

    def merge_spaces(
        self, params: spaces.MergeSpacesParams, operation: Operation
    ) -> spaces.MergeResult:
        return self._space_merge(operation).merge(params)

    def move_space(self, params: spaces.MoveSpaceParams, operation: Operation) -> spaces.MoveResult:
        return self._space_merge(operation).move(params)

    def archive_space(self, among: Collection[str] | None = None) -> str | None:
        """The active space that takes what other tiers archive, if there is one."""
        return self.directory.archive_space(among)

    def copies_of(self, entry: memories.RememberParams) -> list[memories.ForgetParams]:
        return overflow_copies.copies_of(self.directory, entry)

    def remember(
        self, params: memories.RememberParams, operation: Operation
    ) -> memories.RememberResult:
        return self._writer.remember(params, operation)

    def import_memories(
        self, params: memories.ImportParams, operation: Operation
    ) -> memories.ImportResult:
        return memories.ImportResult(results=self._writer.import_memories(params, operation))

    def forget(self, params: memories.ForgetParams, operation: Operation) -> memories.ForgetResult:
        return edits.forget(self.directory, params, operation)

    def recall(self, params: memories.RecallParams) -> memories.RecallResult:
        return self._recall.recall(params)

    def candidates(self, params: memories.RecallParams) -> memories.RecallResult:
        """Unfiltered results for a recall over several roots, which `recall.select` merges."""
        return self._recall.candidates(params)

    def conflicts(self, params: memories.RememberParams) -> list[memories.Memory]:
        """What a text that is stored in another root may contradict here."""
        return self._writer.conflicts(self.directory.selected(None), params)

    def movable(self, wanted: MoveParams) -> Iterator[tuple[str, list[Record]]]:
        return memory_move.movable(self.directory, wanted)

    def hand_over(
        self,
        space_id: str,
        records: Sequence[Record],
        taker: "SpaceStore",
        to_space_id: str | None,
        operation: Operation,
    ) -> list[Record]:
        """Move memories to `taker`, with both roots' Pack locks held. Returns those that moved."""
        is_first = to_space_id == DEFAULT_SPACE and not taker.space_ids()
        row = (
            taker.directory.row(to_space_id)
            if to_space_id and not is_first
            else taker.lifecycle.destination()
        )
        target = taker.directory.able(row, Ledger, "take exact copies")
        if archive := self.directory.archive_of("", space_id):
            taker.import_memories(memory_move.as_imported(records, row.id), operation)
            for record in records:
                archive.remove(record.id, operation, erase=False)
            return list(records)
        source = self.directory.able(self.directory.row(space_id), Ledger, "hand memories over")
        return memory_move.hand_over(source, records, target, operation)

    def cited_folders(self) -> Iterator[str]:
        """For each memory that cites files, the folder that they were in."""
        return memory_move.cited_folders(self.directory)

    def space_ids(self) -> Collection[str]:
        return self.directory.rows().keys()

    def presence(self, memory_id: str, space_id: str | None = None) -> Presence:
        """Whether this root has the memory.

        A service is not asked. Its memories count as retired, so a ledger that has the id wins.
        """
        with suppress(NotFound):
            if archive := self.directory.archive_of(memory_id, space_id):
                return Presence.CURRENT if archive.get(memory_id) else Presence.ABSENT
            if self.directory.service_of(space_id):
                return Presence.RETIRED
            with suppress(Ambiguous):
                if not transaction.is_current(self.directory.locate(memory_id, space_id).record):
                    return Presence.RETIRED
            return Presence.CURRENT
        return Presence.ABSENT

    def get(self, params: memories.MemoryParams) -> memories.Memory:
        return browse.get(self.directory, params)

    def versions(self, params: memories.MemoryParams) -> memories.Versions:
        return browse.versions(self.directory, params)

    def related(self, params: memories.RelatedParams) -> memories.RelatedResult:
        return browse.related(self.directory, params)

    def entity_counts(self, params: memories.EntitiesParams) -> tuple[Counter[str], list[Problem]]:
        return browse.entity_counts(self.directory, params)

    def graph(self, params: memories.GraphParams) -> memories.Graph:
        return browse.graph(self.directory, params)

    def review(self, params: memories.ReviewParams, control: Control) -> memories.Review:
        return review.review(self.directory, params, control)

    def link(self, params: memories.LinkParams, operation: Operation) -> memories.LinkResult:
        return edits.link(self.directory, params, operation)

    def import_links(self, params: memories.ImportLinksParams, operation: Operation) -> None:
        ledger = self.directory.able(self.directory.row(params.space_id), Ledger, "link memories")
        edits.link_all(ledger, params.items, operation)

    def confirm(self, params: memories.MemoryParams, operation: Operation) -> memories.SavedMemory:
        return edits.confirm(self.directory, params, operation)

    def keep_both(self, params: memories.KeepBothParams, operation: Operation) -> None:
        edits.keep_both(self.directory, params, operation)

    def restore(
        self, params: memories.RestoreParams, operation: Operation
    ) -> memories.RestoreResult:
        return memories.RestoreResult(results=edits.restore(self.directory, params, operation))

    def providers(self, operation: Operation) -> "ProviderSetup":
        from mnemon_server.sources.spaces.management.provider_setup import ProviderSetup

        return ProviderSetup(self.directory, operation)

    def has_provider(self, provider_id: str) -> bool:
        """Whether settings for it are saved in this root."""
        return self.directory.catalog.service(provider_id) is not None

    def check_exact(self, space_id: str) -> None:
        self.directory.check_exact(space_id)

    def list_memories(self, params: memories.ListMemoriesParams) -> memories.MemoryPage:
        return browse.page(self.directory, params)

    def warm_up(self) -> None:
        """Open the active spaces, so that the first recall need not."""
        for space, driver in self.directory.each_able(Indexing, self.directory.selected(None)):
            with reported([], space.id):  # the first request reports it
                driver.warm_up()

    def problems(self, *, thorough: bool = False) -> list[Problem]:
        problems: list[Problem] = []
        with reported(problems, None):
            problems += self.directory.catalog.problems()
            for space in self.directory.rows().values():
                with reported(problems, space.id):
                    if self.directory.can(space, Diagnosing):
                        driver = self.directory.able(space, Diagnosing, "diagnose")
                        problems += driver.problems(thorough=thorough)
                    elif thorough and space.active and self.directory.can(space, Probing):
                        self.directory.able(space, Probing, "be tested").probe()
            self.lifecycle.journal.is_settled()
            self._uploads.journal.is_settled()
        return problems

    def pending_vectors(self) -> int:
        pending = 0
        with reported([], None):
            for space, driver in self.directory.each_able(Indexing, self.directory.selected(None)):
                with reported([], space.id):
                    pending += driver.pending_vectors()
        return pending

    def history(self, query: ListHistoryParams) -> list[HistoryItem]:
        items: list[HistoryItem] = []
        self.lifecycle.settle()
        with reported([], None):  # each space has a journal of its own
            items += self.lifecycle.journal.history(query)
            items += self._uploads.journal.history(query)
        for space, ledger in self.directory.each_able(Ledger):
            with reported([], space.id), ledger.reading() as reader:
                items += reader.history(query)
        return items

    def plan_undo(self, operation_ids: Sequence[str]) -> list[UndoPlan]:
        from mnemon_server.sources.spaces.undo import plan_undo

        plans = plan_undo(self.directory, self.lifecycle, operation_ids)
        return plans + self._uploads.plan_undo(operation_ids)

    def erase_copies(self, texts: Sequence[str], operation: Operation) -> None:
        erasure.erase_copies(self.directory, texts, operation)

    def erase_traces(self, operation: Operation) -> None:
        for _, driver in self.directory.each_able(Scrubbing):
            driver.remove_traces(operation)

    def watch(self) -> Callable[[], list[str] | None]:
        return SpacesWatch(self.directory)

    def close(self) -> None:
        self.directory.close()
        self.lifecycle.journal.close()
        self._uploads.journal.close()

    def _space_merge(self, operation: Operation) -> "SpaceMerge":
        from mnemon_server.sources.spaces.transfer.space_merge import SpaceMerge

        return SpaceMerge(self.directory, self.lifecycle, self._uploads, operation)

    def _saved(self, row: CatalogRow, operation: Operation) -> spaces.SavedSpace:
        return spaces.SavedSpace(**dict(self.directory.describe(row, operation.problems)))
