"""What a hook's event adds to the model's context.

It runs in the session's MCP server or in the hook's own process, one event here and the next
there, so whatever must last from one event to the next is kept in the root.
"""

import os
import threading
import time
from collections.abc import Sequence
from concurrent.futures import Future
from contextlib import suppress
from contextvars import copy_context
from dataclasses import replace
from typing import Literal

from mnemon_protocol import documents, memories
from mnemon_protocol.errors import Cancelled, DomainError
from mnemon_protocol.views import COMPILE, RELEASE, Budget, CompileParams, SessionParams
from mnemon_server.agents.capture import RECEIPT_CHARACTERS, capture, may_get_a_receipt
from mnemon_server.agents.channel import DEADLINE_SECONDS
from mnemon_server.agents.dialects import DIALECTS
from mnemon_server.agents.events import Event
from mnemon_server.agents.sync_notice import sync_notice
from mnemon_server.contracts.deadline import due_by
from mnemon_server.contracts.operations import Control
from mnemon_server.host.host import Host
from mnemon_server.view.quoting import paragraphs

MOST_CHARACTERS = 10_000
"""Claude Code and Cursor replace anything longer with the name of a file."""
_SOURCES_SECONDS = 4.4
_SOURCES_DUE_SECONDS = 6.0
"""The Sources' deadline, from the hook's start. Only essential Sources are waited for longer."""
_DELIVERY_SECONDS = 0.6
_LATE_SEARCHES = ("sourcePrefetchTimeout", "sourceEvidenceTimeout")
_LATE_NOTICE = "Memory was not fully searched in time for this request. Its tools can search it."


def context_for(event: Event, host: Host, began: float) -> str:
    """The text that is ready before the deadline of a hook that started at `began`, if any."""
    if event.kind == "prompt" and not event.turn_id:  # the id ties the turn to its exchange
        event = replace(event, turn_id=os.urandom(8).hex())
    control, cutoff = Control(), began + DEADLINE_SECONDS - _DELIVERY_SECONDS
    # After the cutoff the hook cannot deliver text, so none may be recorded as sent.
    timer = threading.Timer(cutoff - time.monotonic(), control.cancel)
    timer.start()
    with due_by(min(time.monotonic() + _SOURCES_SECONDS, began + _SOURCES_DUE_SECONDS)):
        try:
            text = _text_for(event, _Context(event, host, control))
        except Cancelled:
            raise TimeoutError("It took too long.") from None
        finally:
            timer.cancel()
            # Record the event only now, so that a prompt is not found as evidence for itself.
            receipt = _receipt_by(cutoff, event, host)
    return paragraphs(text, receipt)


def _receipt_by(cutoff: float, event: Event, host: Host) -> str:
    """Capture the event, and return its receipt if it is ready by `cutoff`.

    The context is already recorded as sent, so a slow capture must not hold it back.
    """
    receipt: Future[str] = Future()

    def record() -> None:
        try:
            receipt.set_result(capture(event, host))
        except Exception as error:
            receipt.set_exception(error)

    threading.Thread(target=copy_context().run, args=[record], name="capture", daemon=True).start()
    try:
        return receipt.result(cutoff - time.monotonic())
    except TimeoutError:
        return ""


def _text_for(event: Event, context: "_Context") -> str:
    match event.kind:
        case "start":
            return context.start()
        case "subagent":
            return context.wake()
        case "prompt":
            return context.evidence()
        case "move":
            return context.changes()
        case "read" | "edit":
            return context.about_files()
        case "compaction":
            context.forget()
            return ""
        case "answer" | "end":
            return ""


class _Context:
    """One model's context, and the record of what it has been sent."""

    def __init__(self, event: Event, host: Host, control: Control) -> None:
        self._event, self._host, self._control = event, host, control
        self._id = event.context_id or os.urandom(8).hex()
        # What may not have arrived is recorded apart, so that a later event still sends the Wake.
        self._prompts_id = f"{self._id}/prompts" if event.may_drop_prompt_context else self._id
        self._reserved = RECEIPT_CHARACTERS * may_get_a_receipt(event)

    def start(self) -> str:
        notice = sync_notice(self._host)
        self._reserved += len(f"\n\n{notice}") if notice else 0
        text = self.wake()
        return paragraphs(text, notice) if text else ""

    def wake(self, files: Sequence[str] = ()) -> str:
        mode: Literal["full", "changes"] = "full" if self._event.fresh else "changes"
        text = self._compile(self._id, mode, files=files)
        if text and self._prompts_id != self._id:
            self._compile(self._prompts_id, mode)
        return text

    def changes(self) -> str:
        return self.wake() if self._is_recorded() else ""

    def about_files(self) -> str:
        """What cites the touched files. It needs a record of what was sent, or it would repeat."""
        if not self._is_recorded():
            return ""
        cited = [path for path in map(str, self._event.files) if self._is_cited(path)]
        # With no event after compaction, this may be the first chance to send the Wake again.
        may_lack_wake = not DIALECTS[self._event.host].starts_after_compaction
        return self.wake(cited) if cited or may_lack_wake else ""

    def evidence(self) -> str:
        if not (self._event.fresh or self._host.has_memory() or self._host.has_commits()):
            return ""
        self._host.embedding.start()
        if self._event.fresh:
            return self._compile(self._prompts_id, "full", self._event.prompt)
        if not self._is_recorded():  # with no record, assume that the Wake was sent
            self._compile(self._prompts_id, "full", release=False)
        return self._compile(self._prompts_id, "changes", self._event.prompt)

    def forget(self) -> None:
        """Records an empty Wake as all that was sent, so that the next one is whole."""
        for id in {self._id, self._prompts_id}:
            self._compile(id, "full", characters=0)

    def _is_cited(self, path: str) -> bool:
        with suppress(DomainError, ValueError):
            of_memories = memories.ListMemoriesParams(source_path=path, limit=1)
            if self._host.call(memories.LIST, of_memories, self._control).items:
                return True
        with suppress(DomainError, ValueError):
            of_documents = documents.ListDocumentsParams(source_path=path, limit=1)
            return bool(self._host.call(documents.LIST, of_documents, self._control).items)
        return False

    def _is_recorded(self) -> bool:
        writable = self._host.settings.write_enabled
        return writable and bool(self._event.session_id) and self._host.has_memory()

    def _compile(
        self,
        id: str,
        mode: Literal["full", "changes"],
        prompt: str | None = None,
        *,
        files: Sequence[str] = (),
        characters: int = MOST_CHARACTERS,
        release: bool = True,
    ) -> str:
        event, turn_id = self._event, os.urandom(8).hex()
        if prompt and event.turn_id and not event.agent_id:
            turn_id = f"{event.turn_id[:200]}/{turn_id}"
        params = CompileParams(
            session_id=id,
            turn_id=turn_id,
            prompt=prompt,
            files=list(files),
            # A prompt gets no handoff: if the host has no start event, the session may be well
            # under way.
            handoff=not (self._event.agent_id or self._event.kind == "prompt"),
            budget=Budget(max_projection_characters=max(0, characters - self._reserved)),
            wake=mode,
            persist_session=True,
        )
        try:
            compiled = self._host.call(COMPILE, params, self._control)
        finally:
            if release:
                self._host.call(RELEASE, SessionParams(session_id=id))
        text = compiled.wake.text
        # Say that a search was late, or the model would take silence to mean that nothing is known.
        is_late = prompt and any(each.kind in _LATE_SEARCHES for each in compiled.view.problems)
        noted = paragraphs(text, _LATE_NOTICE)
        return noted if is_late and len(noted) <= characters - self._reserved else text
