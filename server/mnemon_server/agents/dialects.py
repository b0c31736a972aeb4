"""What each host calls its hook events and its file tools, and where it reads added context."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

Kind = Literal["start", "prompt", "subagent", "read", "edit", "move", "answer", "compaction", "end"]
"""`move`: the agent entered or left a worktree. `compaction`: its context is about to be cut."""


class Dialect(NamedTuple):
    events: Mapping[str, Kind]
    """The kind of each event, by the host's name for it.

    `setup` registers these and `after_tool`.
    """
    after_tool: str
    tools: Mapping[str, Kind]
    """The tools whose use is an event."""
    nested: bool = True
    """Whether the host reads `hookSpecificOutput.additionalContext`."""
    top_level: str | None = None
    """The top-level key of the output that the host reads, if any."""
    matchers: Mapping[str, str] = {}
    """Matchers for the events that should fire only in some cases."""
    resumes_with_context: bool = True
    """Whether a resumed session still holds what hooks added to it."""
    starts_after_compaction: bool = False

    @property
    def registered(self) -> dict[str, str | None]:
        """Each event, with its matcher."""
        names = {name: self.matchers.get(name) for name in self.events}
        return names | {self.after_tool: "|".join(self.tools)}


def _tools(*, read: str = "", edit: str = "", move: str = "") -> dict[str, Kind]:
    kinds: dict[Kind, str] = {"read": read, "edit": edit, "move": move}
    return {name: kind for kind, names in kinds.items() for name in names.split()}


_COMMON: dict[str, Kind] = {
    "SessionStart": "start",
    "UserPromptSubmit": "prompt",
    "SubagentStart": "subagent",
    "Stop": "answer",
    "SessionEnd": "end",
}

# Copilot CLI and both harnesses of VS Code read one folder of hooks. The older harness has the
# lower-case tools and reads the nested key.
_COPILOT = Dialect(
    _COMMON | {"PreCompact": "compaction"},
    "PostToolUse",
    _tools(
        read="Read read_file",
        edit="Edit Write apply_patch create_file editFiles insert_edit_into_file "
        "replace_string_in_file multi_replace_string_in_file",
    ),
    top_level="additionalContext",
    resumes_with_context=False,
)

DIALECTS = {
    "claude-code": Dialect(
        _COMMON,
        "PostToolUse",
        _tools(read="Read", edit="Edit Write NotebookEdit", move="EnterWorktree ExitWorktree"),
        starts_after_compaction=True,
    ),
    "codex": Dialect(
        _COMMON, "PostToolUse", _tools(edit="apply_patch"), starts_after_compaction=True
    ),
    "cursor": Dialect(
        {
            "sessionStart": "start",
            "beforeSubmitPrompt": "prompt",
            "afterAgentResponse": "answer",
            "preCompact": "compaction",
            "sessionEnd": "end",
        },
        "postToolUse",
        _tools(read="Read", edit="Write Edit StrReplace"),
        nested=False,
        top_level="additional_context",
    ),
    "vscode": _COPILOT,
    "copilot": _COPILOT,
    "gemini": Dialect(
        {
            "SessionStart": "start",
            "BeforeAgent": "prompt",
            "AfterAgent": "answer",
            "PreCompress": "compaction",
            "SessionEnd": "end",
        },
        "AfterTool",
        _tools(read="read_file", edit="write_file replace"),
        matchers={"PreCompress": "manual"},  # `auto` fires before every request, cut or not
        resumes_with_context=False,
    ),
    # The events are those that our plugin, opencode.js, sends.
    "opencode": Dialect(
        {"SessionStart": "start", "UserPromptSubmit": "prompt", "Stop": "answer"},
        "PostToolUse",
        _tools(read="read", edit="edit write apply_patch"),
        starts_after_compaction=True,
    ),
}
