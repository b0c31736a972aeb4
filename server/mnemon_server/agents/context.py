"""What a hook's event adds to the model's context.

It runs in the session's MCP server or in the hook's own process, one event here and the next
there, so whatever must last from one event to the next is kept in the root.
"""

import os
from typing import Literal

from mnemon_protocol.views import COMPILE, RELEASE, Budget, CompileParams, SessionParams
from mnemon_server.agents.channel import DEADLINE_SECONDS
from mnemon_server.agents.dialects import DIALECTS
from mnemon_server.agents.events import Event
from mnemon_server.contracts.deadline import due_by
from mnemon_server.contracts.operations import Control
from mnemon_server.host.host import Host

MOST_CHARACTERS = 10_000
"""Claude Code and Cursor replace anything longer with the name of a file."""
_DELIVERY_SECONDS = 0.6


def context_for(event: Event, host: Host, control: Control, began: float) -> str:
    """What is ready before the deadline of a hook that `began` then. It may be empty."""
    with due_by(began + DEADLINE_SECONDS - _DELIVERY_SECONDS):
        return _text_for(event, _Context(event, host, control))


def _text_for(event: Event, context: "_Context") -> str:
    match event.kind:
        case "start" | "subagent":
            return context.wake()
        case "prompt":
            return context.evidence()
        case "move":
            return context.changes()
        case "read" | "edit":
            # With no event after compaction, this may be the first chance to send the Wake again.
            return "" if DIALECTS[event.host].starts_after_compaction else context.changes()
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

    def wake(self) -> str:
        mode: Literal["full", "changes"] = "full" if self._event.fresh else "changes"
        text = self._compile(self._id, mode)
        if text and self._prompts_id != self._id:
            self._compile(self._prompts_id, mode)
        return text

    def changes(self) -> str:
        return self.wake() if self._is_recorded() else ""

    def evidence(self) -> str:
        if not (self._event.fresh or self._host.has_memory()):
            return ""
        self._host.embedding.start()
        if self._event.fresh:
            return self._compile(self._prompts_id, "full", self._event.prompt)
        if not self._is_recorded():  # so take the Wake as sent
            self._compile(self._prompts_id, "full", release=False)
        return self._compile(self._prompts_id, "changes", self._event.prompt)

    def forget(self) -> None:
        """Records an empty Wake as all that was sent, so that the next one is whole."""
        for id in {self._id, self._prompts_id}:
            self._compile(id, "full", characters=0)

    def _is_recorded(self) -> bool:
        writable = self._host.settings.write_enabled
        return writable and bool(self._event.session_id) and self._host.has_memory()

    def _compile(
        self,
        id: str,
        mode: Literal["full", "changes"],
        prompt: str | None = None,
        *,
        characters: int = MOST_CHARACTERS,
        release: bool = True,
    ) -> str:
        params = CompileParams(
            session_id=id,
            turn_id=os.urandom(8).hex(),
            prompt=prompt,
            budget=Budget(max_projection_characters=characters),
            wake=mode,
            persist_session=True,
        )
        try:
            return self._host.call(COMPILE, params, self._control).wake.text
        finally:
            if release:
                self._host.call(RELEASE, SessionParams(session_id=id))
