"""What an agent's hook adds to a session: the Wake at its start, and evidence with each prompt."""

import json
import os
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mnemon_protocol.views import COMPILE, Budget, CompileParams
from mnemon_server.host.host import Host

EVENTS = ("SessionStart", "UserPromptSubmit")
CURSOR_EVENTS = ("sessionStart", "beforeSubmitPrompt")
DEADLINE_SECONDS = 5

# Claude Code and Cursor replace anything longer with the name of a file.
_MOST_CHARACTERS = 10_000


@dataclass(frozen=True)
class _Event:
    name: str
    session_id: str | None
    prompt: str | None
    folder: str | None
    fresh: bool
    """The model's context holds nothing that was sent before."""

    @classmethod
    def of(cls, agent: str, fields: dict[str, Any]) -> "_Event":
        def first(*keys: str) -> Any:
            return next((fields[key] for key in keys if fields.get(key)), None)

        name, prompt = first("hook_event_name", "hookEventName"), first("prompt")
        # `cwd` follows the agent's shell about.
        project = os.environ.get("CLAUDE_PROJECT_DIR") if agent == "claude-code" else None
        return cls(
            name=name,
            session_id=first("conversation_id", "session_id", "sessionId"),
            prompt=prompt and prompt.encode(errors="replace").decode(),
            folder=project or (first("workspace_roots") or [first("cwd")])[0],
            fresh=name in (EVENTS[0], CURSOR_EVENTS[0]) and first("source") != "resume",
        )


def answer(agent: str, sent: bytes, options: object, say: Callable[[object], None]) -> None:
    """`say` takes the hook's output, and is not called if there is nothing to add."""
    fields = json.loads(sent)
    event = _Event.of(agent, fields)
    if "cursor_version" in fields and agent != "cursor":
        return  # Cursor runs Claude Code's hooks as well as its own
    if event.name not in (*EVENTS, *CURSOR_EVENTS):
        return
    with closing(Host(agent, options=options, workspace=Path(event.folder or "."))) as host:
        if text := _wake(host, event):
            say(_output(event, text))


def _wake(host: Host, event: _Event) -> str:
    session_id = event.session_id or os.urandom(8).hex()

    def turn(prompt: str | None) -> str:
        params = CompileParams(
            session_id=session_id,
            turn_id=os.urandom(8).hex(),
            prompt=prompt,
            budget=Budget(max_projection_characters=_MOST_CHARACTERS),
            wake="full" if event.fresh else "changes",
            persist_session=True,
        )
        return host.call(COMPILE, params).wake.text

    if event.prompt:
        if not host.has_memory():
            return ""
        host.embedding.start()
        if not (host.settings.write_enabled and event.session_id):
            turn(None)  # nothing records the session's start, so take the Wake as sent
    return turn(event.prompt)


def _output(event: _Event, text: str) -> object:
    if event.name in CURSOR_EVENTS:
        return {"continue": True, "additional_context": text}
    return {"hookSpecificOutput": {"hookEventName": event.name, "additionalContext": text}}
