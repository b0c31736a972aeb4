"""The tools of a worker that writes: a View, its role's rules, and a receipt for each write."""

from collections.abc import Callable
from dataclasses import replace

from pydantic import Field

from mnemon_protocol.agent import RunReceipt, RunResult
from mnemon_protocol.base import Model
from mnemon_protocol.completion import ToolCall
from mnemon_protocol.errors import Cancelled, DomainError, InvalidParams, StorageFailed, Unavailable
from mnemon_protocol.views import CompileParams
from mnemon_server.contracts.source import Done
from mnemon_server.view.quoting import defused_line
from mnemon_server.view.session import SentLog
from mnemon_server.view.turn import Turn, TurnContext, Write
from mnemon_server.view.view import View
from mnemon_server.workers.loop import Role, Worker
from mnemon_server.workers.outcomes import outcome
from mnemon_server.workers.replies import InvalidResult

_NOTE_CHARACTERS = 1_000


class WorkerReport(Model):
    action: str = Field(description="stored, skipped or failed")
    summary: str = ""


class WritingTools:
    """Implements `ToolRunner`."""

    def __init__(
        self, worker: Worker, context: TurnContext, view: View, admit: Callable[[Write], Write]
    ) -> None:
        """`admit` may correct a write, and raises if the role may not make it."""
        self.definitions = view.definitions
        self.receipts: list[RunReceipt] = []
        self._worker, self._view, self._admit, self._perform = worker, view, admit, context.perform
        self._refusal: str | None = None
        self._disk_failure: str | None = None
        own = CompileParams(session_id=worker.run_id, turn_id=worker.run_id, metered=False)
        context = replace(context, perform=self._write)
        self.turn = Turn(view, context, worker.caller, SentLog(), own, inherited={})

    def use(self, call: ToolCall) -> str:
        control = self._worker.caller.control.for_one_step()
        try:
            return self.turn.call(call.name, call.input, control).text
        except (DomainError, InvalidParams) as refusal:
            offered = self._view.tools.get(call.name)
            if offered is None or offered.writes:
                kind = getattr(refusal, "kind", "invalidParams")
                tool = offered.name if offered else "a tool that it does not have"
                self._refusal = f"The model's call of {tool} was refused ({kind})."
                if isinstance(refusal, StorageFailed):  # other refusals may quote the conversation
                    self._disk_failure = refusal.message
            return f"Refused: {defused_line(str(refusal))}"

    def read(self, tool: str, **input: str) -> str:
        """Call a read tool for the briefing, to save the model a step. Empty if not in the View."""
        return (
            self.use(ToolCall(id="", name=tool, input={**input}))
            if tool in self._view.tools
            else ""
        )

    def work(self, role: Role[WorkerReport], briefing: str) -> RunResult:
        """Raises `Cancelled` only if nothing was written."""
        note = failure = None
        try:
            report = self._worker.work(
                role, briefing, tools=self, check=self._check, from_prose=self._from_prose
            )
        except Unavailable as error:
            failure = self._disk_failure or error.message
        except Cancelled:
            if not self.receipts:
                raise
            failure = "The run was cancelled."
        else:
            note = report.summary[:_NOTE_CHARACTERS] or None
            if not self.receipts:
                gave_up = "The model gave up." if report.action == "failed" else None
                failure = self._disk_failure or self._refusal or gave_up
        return outcome(self._worker.run_id, self.receipts, self._worker.model.kind, failure, note)

    def _check(self, report: WorkerReport) -> None:
        if report.action not in ("skipped", "failed") and not self.receipts:
            raise InvalidResult("It reports a write, but no tool made one.")

    def _from_prose(self, text: str, is_last_chance: bool) -> WorkerReport | None:
        """Accept prose, or silence after a write, since the receipts decide the outcome anyway."""
        return WorkerReport(action="skipped", summary=text) if text or self.receipts else None

    def _write(self, write: Write) -> Done:
        write = self._admit(write)
        done = self._perform(write)
        superseded = getattr(write.input, "supersedes", None)
        space_id = done.details.get("spaceId")
        receipt = RunReceipt(
            tool=write.action.name or write.action.id,
            action=str(done.details.get("action", "linked")),
            completion=done.completion,
            id=done.item.id,
            space_id=space_id if isinstance(space_id, str) else None,
            superseded=superseded if done.operation_id else None,
            operation_id=done.operation_id,
        )
        self.receipts.append(receipt)
        return done
