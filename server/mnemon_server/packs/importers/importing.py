"""An import is planned whole before its first write, so a dry run is the plan alone."""

from collections import defaultdict, deque
from collections.abc import Callable, Sequence
from pathlib import Path

from mnemon_protocol.runtime import LOCAL_ARCHIVE
from mnemon_protocol.transfer import ImportFileParams
from mnemon_server.contracts.operations import Control
from mnemon_server.packs.importers.dates import Dates
from mnemon_server.packs.importers.document_plan import DocumentPlan
from mnemon_server.packs.importers.entry_plan import EntryPlan, LeftOut
from mnemon_server.packs.importers.file_names import FileNames
from mnemon_server.packs.importers.memory_plan import MemoryPlan
from mnemon_server.packs.importers.reading import read
from mnemon_server.packs.importers.rows import ImportLog, ImportRow, Screen
from mnemon_server.packs.importers.values import Values
from mnemon_server.packs.importers.writer import Dispatch, ImportWriter
from mnemon_server.packs.stores import Stores

_PARTS = {
    "space": "spaces",
    "memory": "memories",
    "link": "links",
    "entry": "entries",
    "block": "entries",
    "source": "entries",
    "document": "documents",
    "note": "documents",
    "instructions": "instructions",
}
"""The part of the plan that takes each kind of record.

An instruction file yields a `source` that names it, a `block` for each piece of code, and itself
whole as `instructions`, which is kept if its entries cannot hold all of it.
"""
_ROWS_A_STEP = 1_000


class Import:
    """Plans and writes one import. Tiers that it does not need are not read, and may be damaged."""

    def __init__(
        self,
        stores: Stores,
        path: Path,
        params: ImportFileParams,
        screen: Screen,
        control: Control,
        files: FileNames,
        personal: Stores | None = None,
    ) -> None:
        """If `stores` is a project's, `personal` takes the records marked as personal."""
        self.report = ImportLog(screen)
        self._stores, self._control = stores, control
        self._plans: list[MemoryPlan | EntryPlan | DocumentPlan] = []
        self._planned: list[tuple[Stores, list[MemoryPlan | EntryPlan | DocumentPlan]]] = []
        self._total = 0
        control.progress(0, 0, "Reading")
        rows = list(read(path, params, files, self.report, control))
        if not (rows or self.report.skipped_total):
            self.report.note("empty", "It holds no records.")
        self._values = Values(Dates(rows, params.date_order), self.report)
        parts = self._parts([row for row in rows if not (personal and _is_personal(row))])
        rest = self._parts([row for row in rows if personal and _is_personal(row)])
        del rows  # each is freed once it is planned
        self._plan(stores, parts, params.space_id)
        if personal and rest:
            self._plan(personal, rest, None)

    def _plan(
        self, stores: Stores, parts: dict[str, list[ImportRow]], space_id: str | None
    ) -> None:
        self._stores, self._plans = stores, []
        self._planned.append((stores, self._plans))
        self._leave_out_own_archive(parts)
        if parts["spaces"] or parts["memories"] or parts["links"] or space_id:
            self._plan_memories(parts, space_id)
        left_out = self._plan_entries(parts["entries"]) if parts["entries"] else {}
        if parts["documents"] or parts["instructions"]:
            self._plan_documents(parts["documents"], parts["instructions"], left_out)
        for refusals in left_out.values():
            for where, refusal in refusals:
                self.report.skip(where, refusal.kind, refusal.message)

    def write(self, dispatch_to: Callable[[Stores], Dispatch]) -> None:
        done = 0
        for stores, plans in self._planned:
            writer = ImportWriter(dispatch_to(stores), self._control, done, self._total)
            for plan in plans:
                plan.write(writer)
            done = writer.done

    def _parts(self, rows: Sequence[ImportRow]) -> defaultdict[str, list[ImportRow]]:
        parts = defaultdict(list)
        for row in rows:
            if part := _PARTS.get(str(row.fields.get("record", "memory"))):
                parts[part].append(row)
            else:
                message = "Its `record` is none of memory, link, document, entry and space."
                self.report.skip(row.where, "invalidParams", message)
        return parts

    def _leave_out_own_archive(self, parts: dict[str, list[ImportRow]]) -> None:
        """Skip the exported local archive's memories that this root's own archive already has."""

        def is_archived(row: ImportRow) -> bool:
            return row.fields.get("spaceId") == LOCAL_ARCHIVE

        def is_held(row: ImportRow) -> bool:
            return bool(self._stores.runtime.archived.get(str(row.fields.get("id"))))

        rest = [row for row in parts["memories"] if not (is_archived(row) and is_held(row))]
        self.report.existing["memory"] += len(parts["memories"]) - len(rest)
        parts["memories"] = rest
        if not any(map(is_archived, rest)):
            parts["spaces"] = [row for row in parts["spaces"] if not is_archived(row)]

    def _plan_memories(self, parts: dict[str, list[ImportRow]], space_id: str | None) -> None:
        plan = MemoryPlan(self._stores, space_id, self._values, self.report)
        for row in parts["spaces"]:
            plan.add_space(row)
        waiting = deque(parts.pop("memories"))
        for done in range(total := len(waiting)):
            if done % _ROWS_A_STEP == 0:
                self._control.progress(done, total, "Checking memories")
            plan.add_memory(waiting.popleft())
        for row in parts["links"]:
            plan.add_link(row)
        self._total += plan.settle()
        self._plans.append(plan)

    def _plan_entries(self, rows: Sequence[ImportRow]) -> LeftOut:
        plan = EntryPlan(self._stores, self._values, self.report)
        for row in rows:
            plan.add(row)
        self._total += plan.settle()
        self._plans.append(plan)
        return plan.left_out

    def _plan_documents(
        self, rows: Sequence[ImportRow], instructions: Sequence[ImportRow], left_out: LeftOut
    ) -> None:
        """Plan the documents, and remove from `left_out` the files that are kept whole as one."""
        plan = DocumentPlan(self._stores, self._values, self.report)
        planned = set()
        for done, row in enumerate(rows):
            self._control.progress(done, len(rows), "Checking documents")
            if plan.add(row) and instructions:
                planned.add(str(row.fields.get("id")))
        for row in instructions:
            if row.fields["id"] in planned:  # an included file that the folder holds too
                left_out.pop(row.where, None)
                continue
            # Also update the document of an earlier import, or it would keep the file's old text.
            is_needed = row.where in left_out or plan.has(row)
            if not (is_needed and plan.add(row)):
                continue
            planned.add(row.fields["id"])
            if refusals := left_out.pop(row.where, None):
                where, refusal = refusals[0]
                self.report.note(
                    "keptWhole",
                    f"Runtime memory cannot hold {len(refusals):,} parts of {row.where} in full, "
                    f"so the whole file is a document too. {where}: {refusal.message}",
                )
        self._total += plan.settle()
        self._plans.append(plan)


def _is_personal(row: ImportRow) -> bool:
    fields = row.fields
    return "record" in fields and (
        fields.get("layer") == "personal" or fields.get("target") == "user"
    )
