"""The copies that a move made in a service, which keeps no history, so that an undo finds them."""

import json
from collections.abc import Sequence
from contextlib import suppress

from mnemon_protocol.errors import Conflict, NotFound
from mnemon_server.contracts.operations import Operation
from mnemon_server.contracts.provider import Forgetting
from mnemon_server.contracts.store import UndoPlan
from mnemon_server.sources.spaces.management.directory import Directory
from mnemon_server.storage import journal
from mnemon_server.storage.dsh_text import compact_json
from mnemon_server.storage.file_journal import FileJournal
from mnemon_server.storage.journal import Step


class Uploads:
    """A journal of the uploaded copies. It holds ids and no text."""

    def __init__(self, directory: Directory) -> None:
        self._directory, environment = directory, directory.environment
        self.journal = FileJournal(
            environment.root.state, "spaces", writable=environment.writable, name="uploads"
        )

    def note(self, space_id: str, memory_id: str, operation: Operation) -> None:
        self._record(Step(memory_id, "stored", "", None, compact_json([space_id])), operation)

    def plan_undo(self, operation_ids: Sequence[str]) -> list[UndoPlan]:
        if (reversal := self.journal.reversal(operation_ids)) is None:
            return []
        steps = [step for step in reversal.steps if step.before != step.after]
        if any(step.after for step in steps):
            raise Conflict("The service has deleted those copies. Run the move again instead.")
        rows = self._directory.rows()

        def apply(operation: Operation) -> None:
            for step in steps:
                if space := rows.get(json.loads(step.before or "")[0]):
                    with suppress(NotFound):
                        self._directory.able(space, Forgetting, "forget").forget(step.subject)
                self._record(step, operation)

        # Last, since a move may make copies even after its switch.
        return [UndoPlan(0, apply)]

    def _record(self, step: Step, operation: Operation) -> None:
        with self.journal.writing() as db:
            journal.record(db, operation.origin, "spaces", [step])
