"""Any host's hook payload as one `Event`, and added context in the form that the host reads."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mnemon_server.agents.dialects import DIALECTS, Kind
from mnemon_server.storage.workspace import Workspace
from mnemon_server.view.patches import files_in_patch

_PATH_KEYS = ("file_path", "filePath", "path", "notebook_path")
# Gemini CLI puts what a session's first hook added in front of the prompt.
_ADDED_BEFORE = re.compile(r"\A<hook_context>[^<]*</hook_context>\s*")


@dataclass(frozen=True)
class Event:
    kind: Kind
    host: str
    name: str
    """The host's own name for the event."""
    folder: Path
    """The workspace: the project's folder, or the worktree that the agent is in."""
    working: Path
    """Where the agent's shell is now."""
    session_id: str | None
    """The session's id. Inside a subagent, it is the parent's."""
    agent_id: str | None
    """Set only inside a subagent."""
    turn_id: str | None
    """None if the host does not number its prompts."""
    transcript: Path | None
    prompt: str | None
    """Set in a `prompt` event. Gemini CLI repeats it in the `answer` event."""
    typed: bool
    """Whether a person wrote the prompt, rather than the host or a parent agent."""
    answer: str | None
    """Set in an `answer` event, except by Copilot and VS Code, which give only the transcript."""
    files: tuple[Path, ...]
    """Set in `read` and `edit` events. The paths are absolute, and may be outside the workspace."""
    fresh: bool
    """Whether the model's context holds nothing that was sent before."""
    may_drop_prompt_context: bool
    """Whether this host may discard what a hook adds to a prompt."""

    @property
    def context_id(self) -> str | None:
        """Names the model's context. A subagent has one of its own."""
        if self.session_id and self.agent_id:
            return f"{self.session_id}/{self.agent_id}"
        return self.session_id


def parse_event(host: str, sent: bytes, cwd: str, variables: Mapping[str, str]) -> Event | None:
    """Parse a hook's payload. Returns None for an event that we do not use.

    `cwd` and `variables` are those of the hook's process. Raises `ValueError` for a payload that no
    host would send.
    """
    if host not in DIALECTS:
        raise ValueError(f"The hosts with hooks are {', '.join(DIALECTS)}, not {host!r}.")
    dialect, fields = DIALECTS[host], json.loads(sent)
    if not isinstance(fields, dict):
        raise ValueError("The event should be a JSON object.")
    if "cursor_version" in fields and host != "cursor":
        return None  # Cursor runs Claude Code's hooks as well as its own

    name = _text(fields, "hook_event_name", "hookEventName") or ""
    if name == dialect.after_tool:
        kind = dialect.tools.get(_text(fields, "tool_name") or "")
    else:
        kind = dialect.events.get(name)
    if kind is None:
        return None

    roots = fields.get("workspace_roots") or [None]
    working = Path(cwd, _text(fields, "cwd") or roots[0] or ".").absolute()
    project = variables.get("CLAUDE_PROJECT_DIR") if host == "claude-code" else None
    prompt, transcript = _text(fields, "prompt"), _text(fields, "transcript_path")
    agent_id, source = _text(fields, "agent_id"), _text(fields, "source")
    # Copilot gives a subagent's first event no name, so that its prompt is the first that counts.
    parent_id = _text(fields, "parent_agent_id")
    resumed = source == "resume" and dialect.resumes_with_context
    touched = _paths(fields.get("tool_input")) if kind in ("read", "edit") else ()
    return Event(
        kind=kind,
        host=host,
        name=name,
        folder=_checkout_in_use(Path(project), working) if project else Path(roots[0] or working),
        working=working,
        session_id=parent_id or _text(fields, "conversation_id", "session_id", "sessionId"),
        agent_id=agent_id,
        turn_id=_text(fields, "turn_id", "prompt_id", "generation_id"),
        transcript=Path(transcript) if transcript else None,
        prompt=prompt and _ADDED_BEFORE.sub("", prompt),
        typed=not agent_id and source != "system",
        answer=_text(fields, "last_assistant_message", "prompt_response", "text"),
        files=tuple(dict.fromkeys(working / path for path in touched)),
        fresh=kind == "subagent"
        or (kind == "start" and not resumed)
        or (kind == "prompt" and bool(parent_id)),
        # Of the hosts that read Copilot's hooks, only VS Code's older harness lacks the variable.
        may_drop_prompt_context=host == "cursor"
        or (host in ("vscode", "copilot") and not variables.get("COPILOT_PROJECT_DIR")),
    )


def output_for(event: Event, text: str) -> bytes:
    """What the hook prints. It is ASCII, which survives any shell's code page."""
    if not text:
        return b""
    dialect = DIALECTS[event.host]
    said: dict[str, object] = {}
    if dialect.nested:
        said["hookSpecificOutput"] = {"hookEventName": event.name, "additionalContext": text}
    if dialect.top_level:
        said |= {"continue": True, dialect.top_level: text}
    return json.dumps(said).encode() + b"\n"


def are_worktrees(one: Path, other: Path) -> bool:
    """Whether the folders are in different checkouts of one repository."""
    first, second = Workspace.at(one.resolve()), Workspace.at(other.resolve())
    return first.top() != second.top() and first.common_git_folder() == second.common_git_folder()


def _checkout_in_use(project: Path, working: Path) -> Path:
    """The project's folder, unless the agent's shell has moved to another worktree."""
    if not are_worktrees(project, working):
        return project
    return Workspace.at(working).top() or project


def _text(fields: Mapping[str, Any], *keys: str) -> str | None:
    """The first of those fields that is set. A host may have cut a surrogate pair in two."""
    for key in keys:
        if value := fields.get(key):
            if not isinstance(value, str):
                raise ValueError(f"The event's {key} should be text.")
            return value.encode(errors="replace").decode()
    return None


def _paths(arguments: object) -> Iterator[str]:
    """The files that a tool's arguments name, directly, in a list of edits or in a patch."""
    if isinstance(arguments, str):
        yield from files_in_patch(arguments)
    elif isinstance(arguments, dict):
        if path := _text(arguments, *_PATH_KEYS):
            yield path
            return
        for key in ("command", "input", "patchText"):
            yield from _paths(arguments.get(key))
        for each in arguments.get("files") or arguments.get("replacements") or ():
            yield from [each] if isinstance(each, str) else _paths(each)
