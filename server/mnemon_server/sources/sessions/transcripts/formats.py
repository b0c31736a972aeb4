"""What a line means, for each host that writes lines of JSON. Other kinds of line say nothing."""

import re
from collections.abc import Callable
from typing import Any

from mnemon_server.sources.sessions.transcripts.conversation import (
    Conversation,
    NotUnderstood,
    string,
    text_in,
)
from mnemon_server.view.patches import files_in_patch

Line = dict[str, Any]
LineReader = Callable[[Line, Conversation], None]

_EDITS = re.compile("(?i)write|edit|replace|create|patch|delete")
_PATH_KEYS = ("file_path", "path", "notebook_path", "target_file", "filePath")
_NOT_TYPED = ("isMeta", "isCompactSummary", "isVisibleInTranscriptOnly")


def _tool_call(name: object, arguments: object, said: Conversation) -> None:
    said.draft("")
    if not _EDITS.search(str(name)):
        return
    if isinstance(arguments, dict):
        said.edited(next((arguments[key] for key in _PATH_KEYS if key in arguments), None))
    elif isinstance(arguments, str):
        for path in files_in_patch(arguments):
            said.edited(path)


def _blocks(content: object, kind: str) -> list[Line]:
    return [b for b in content if b.get("type") == kind] if isinstance(content, list) else []


def claude_code(line: Line, said: Conversation) -> None:
    if line["type"] not in ("user", "assistant") or line.get("isSidechain"):
        return
    said.folder = said.folder or string(line.get("cwd"))
    said.branch = string(line.get("gitBranch"))
    message = line["message"]
    content = message["content"]
    if line["type"] == "user":
        is_result = "toolUseResult" in line or _blocks(content, "tool_result")
        if not (
            is_result or line.get("promptSource") == "system" or any(map(line.get, _NOT_TYPED))
        ):
            said.prompt(text_in(content), line.get("timestamp"), line.get("uuid"), line.get("cwd"))
    elif calls := _blocks(content, "tool_use"):
        for call in calls:
            _tool_call(call.get("name"), call.get("input"), said)
    elif (text := text_in(content)) and not line.get("isApiErrorMessage"):
        if message.get("stop_reason") == "end_turn":
            said.answer(text)
        elif message.get("stop_reason") is None:  # some versions write a block before it is known
            said.draft(text, may_be_last="stop_reason" not in message)


def codex(line: Line, said: Conversation) -> None:
    """`response_item` lines repeat the messages, mixed with text that Codex injected."""
    payload, time = line["payload"], line.get("timestamp")
    item = payload.get("item") or {}
    match line["type"], payload.get("type"), item.get("type"):
        case "session_meta", _, _ if said.folder is None:
            said.session_id = string(payload.get("id")) or said.session_id
            said.folder = string(payload["cwd"])
            said.branch = string((payload.get("git") or {}).get("branch"))
            source = payload.get("source")
            said.is_subagent = isinstance(source, dict) and "subagent" in source
        case "event_msg", "item_completed", "UserMessage":
            said.prompt(text_in(item["content"]), time, item.get("id"))
        case "event_msg", "user_message", _:
            said.prompt(text_in(payload["message"]), time)
        case "event_msg", "agent_message", _:
            said.draft(text_in(payload["message"]), may_be_last=False)
        case "event_msg", "task_complete", _:
            said.answer(text_in(payload.get("last_agent_message") or ""))
        case "event_msg", "item_completed", "FileChange":
            for change in item.get("changes") or ():
                said.edited(change.get("path") if isinstance(change, dict) else change)
        case "response_item", "custom_tool_call" | "function_call", _:
            _tool_call(payload.get("name"), payload.get("input"), said)


def gemini(line: Line, said: Conversation) -> None:
    if "sessionId" in line:
        said.session_id = string(line["sessionId"]) or said.session_id
        said.is_subagent = line.get("kind") == "subagent"
    elif "$set" in line or "$rewindTo" in line:
        return
    elif line["type"] == "user":
        said.prompt(text_in(line["content"]), line.get("timestamp"), line.get("id"))
    elif line["type"] == "gemini":
        # A record is written again once it has tool calls, and is then no answer.
        said.draft(text_in(line.get("content") or ""))
        for call in line.get("toolCalls") or ():
            _tool_call(call.get("name"), call.get("args"), said)


def copilot(line: Line, said: Conversation) -> None:
    data = line.get("data") or {}
    if line.get("agentId") or data.get("parentToolCallId"):
        return
    match line["type"]:
        case "session.start":
            said.session_id = string(data.get("sessionId")) or said.session_id
            said.folder = string(data["context"]["cwd"])
            said.branch = string(data["context"].get("branch"))
        case "user.message" if data.get("source") in (None, "user"):
            said.prompt(text_in(data["content"]), line.get("timestamp"), line.get("id"))
        case "assistant.message" if not data.get("toolRequests"):
            said.answer(text_in(data["content"]))
        case "assistant.message":
            for call in data["toolRequests"]:
                _tool_call(call.get("name"), call.get("arguments"), said)


def cursor(line: Line, said: Conversation) -> None:
    """Read a line of Cursor's. Its thinking is mixed in, so only a turn's last text is kept."""
    if "role" not in line and "type" in line:
        return
    content = line["message"]["content"]
    if line["role"] == "user":
        said.prompt(text_in(content), None)
    elif line["role"] == "assistant":
        said.draft(text_in(content))
        for call in _blocks(content, "tool_use"):
            _tool_call(call.get("name"), call.get("input"), said)
    elif line["role"] not in ("system", "tool"):
        raise NotUnderstood


def opencode(line: Line, said: Conversation) -> None:
    """A row of its table `message`, with the rows of `part` under `parts`."""
    parts = line["parts"]
    if line["role"] == "user":
        said.prompt(text_in(parts), line["time"]["created"] // 1_000, line["id"])
        return
    for part in _blocks(parts, "tool"):
        _tool_call(part.get("tool"), (part.get("state") or {}).get("input"), said)
    for part in _blocks(parts, "patch"):
        for path in part["files"]:
            said.edited(path)
    is_final = any(part.get("reason") == "stop" for part in _blocks(parts, "step-finish"))
    if is_final and not line.get("summary"):
        said.answer(text_in(parts))
