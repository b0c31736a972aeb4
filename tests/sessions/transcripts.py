"""Transcripts as each host writes them, and repositories with a given history."""

import json
import re
import sqlite3
import subprocess
import uuid
from contextlib import closing
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

NOISE = "TOOL-OUTPUT-AND-REASONING"
"""Stands wherever a host writes something that must not be kept."""
START = datetime(2026, 3, 2, 9, tzinfo=UTC)


class Turn(NamedTuple):
    prompt: str
    answer: str
    edited: str | None = None
    output: str = NOISE


def _id(*parts):
    return str(uuid.uuid5(uuid.NAMESPACE_OID, repr(parts)))


def _timed(turns, start):
    for number, turn in enumerate(turns):
        at = start + timedelta(minutes=number)
        yield number, Turn(*turn), at.isoformat().replace("+00:00", "Z")


def _write(path, lines):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(line) + "\n" for line in lines))
    return path


def slug(folder):
    return re.sub("[^A-Za-z0-9]", "-", str(folder))


def claude_code(home, cwd, session, turns, start=START):
    lines = [{"type": "queue-operation", "content": NOISE}]
    for number, turn, at in _timed(turns, start):
        common = {"cwd": str(cwd), "gitBranch": "main", "timestamp": at, "sessionId": session}

        def line(kind, content, stop=None, common=common, **more):
            message = {"role": kind, "content": content, "stop_reason": stop}
            return {"type": kind, "isSidechain": False, "message": message, **common, **more}

        name, path = ("Edit", turn.edited) if turn.edited else ("Read", "README.md")
        call = {
            "type": "tool_use",
            "id": "t",
            "name": name,
            "input": {"file_path": f"{cwd}/{path}"},
        }
        prompt = f"{turn.prompt}\n<system-reminder>{NOISE}</system-reminder>"
        lines += [
            line("user", prompt, uuid=_id(session, number)),
            {"type": "attachment", "attachment": {"content": [NOISE]}, **common},
            line("user", NOISE, isMeta=True),
            line("assistant", [{"type": "thinking", "thinking": NOISE}]),
            line("assistant", [{"type": "text", "text": NOISE}]),
            line("assistant", [call], "tool_use"),
            line("user", [{"type": "tool_result", "content": turn.output}], toolUseResult={}),
            line("assistant", [{"type": "text", "text": NOISE}], "end_turn", isSidechain=True),
            line("assistant", [{"type": "text", "text": turn.answer}], "end_turn"),
        ]
    return _write(home / ".claude" / "projects" / slug(cwd) / f"{session}.jsonl", lines)


def codex(home, cwd, session, turns, start=START):
    meta = {"id": session, "cwd": str(cwd), "git": {"branch": "main"}, "instructions": NOISE}
    lines = [{"type": "session_meta", "payload": meta}]
    for _, turn, at in _timed(turns, start):
        typed = {"type": "UserMessage", "content": [{"type": "text", "text": turn.prompt}]}
        changed = {"type": "FileChange", "changes": {f"{cwd}/{turn.edited}": {"diff": NOISE}}}
        payloads = [
            ("response_item", {"type": "message", "role": "user", "content": [{"text": NOISE}]}),
            ("event_msg", {"type": "item_completed", "item": typed}),
            ("response_item", {"type": "function_call_output", "output": turn.output}),
            *[("event_msg", {"type": "item_completed", "item": changed})] * bool(turn.edited),
            ("event_msg", {"type": "task_complete", "last_agent_message": turn.answer}),
        ]
        lines += [{"timestamp": at, "type": kind, "payload": each} for kind, each in payloads]
    return _write(home / f".codex/sessions/2026/03/02/rollout-2026-03-02-{session}.jsonl", lines)


def gemini(home, cwd, session, turns, start=START):
    context = [{"text": f"<session_context>{NOISE}</session_context>"}]
    lines = [{"sessionId": session}, {"id": "0", "type": "user", "content": context}]
    for number, turn, at in _timed(turns, start):
        call = {
            "name": "replace" if turn.edited else "read_file",
            "args": {"file_path": turn.edited},
        }
        working = {"id": f"{number}b", "type": "gemini", "content": NOISE}
        result = [{"functionResponse": {"response": turn.output}}]
        lines += [
            {
                "id": f"{number}a",
                "timestamp": at,
                "type": "user",
                "content": [{"text": turn.prompt}],
            },
            working,
            working | {"toolCalls": [call]},
            {"id": f"{number}c", "type": "user", "content": result},
            {"id": f"{number}d", "type": "gemini", "content": turn.answer, "thoughts": [NOISE]},
            {"$set": {"lastUpdated": at}},
        ]
    _write(home / ".gemini" / "projects.json", [{"projects": {str(cwd): cwd.name}}])
    return _write(home / ".gemini" / "tmp" / cwd.name / "chats" / f"session-{session}.jsonl", lines)


def copilot(home, cwd, session, turns, start=START):
    lines = [{"type": "session.start", "data": {"context": {"cwd": str(cwd), "branch": "main"}}}]
    for _, turn, at in _timed(turns, start):
        call = {"name": "edit" if turn.edited else "view", "arguments": {"path": turn.edited}}
        events = [
            ("user.message", {"content": turn.prompt, "transformedContent": NOISE}),
            ("assistant.message", {"content": NOISE, "toolRequests": [call]}),
            ("tool.execution_complete", {"result": turn.output}),
            ("assistant.message", {"content": turn.answer, "toolRequests": []}),
        ]
        lines += [{"type": kind, "data": data, "timestamp": at} for kind, data in events]
    return _write(home / ".copilot" / "session-state" / session / "events.jsonl", lines)


def cursor(home, cwd, session, turns, start=START):
    lines = []
    for _, turn, _ in _timed(turns, start):
        name = "StrReplace" if turn.edited else "Read"
        call = {"type": "tool_use", "name": name, "input": {"path": turn.edited}}
        messages = [
            ("user", [{"type": "text", "text": f"<user_query>\n{turn.prompt}\n</user_query>"}]),
            ("assistant", [{"type": "text", "text": NOISE}, call]),
            ("assistant", [{"type": "text", "text": turn.answer}]),
        ]
        lines += [{"role": role, "message": {"content": content}} for role, content in messages]
    folder = home / ".cursor" / "projects" / slug(cwd).strip("-") / "agent-transcripts"
    return _write(folder / session / f"{session}.jsonl", lines)


def opencode(home, cwd, session, turns, start=START):
    path = home / ".local" / "share" / "opencode" / "opencode.db"
    path.parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(path)) as db, db:
        db.executescript(
            "CREATE TABLE IF NOT EXISTS session (id PRIMARY KEY, directory, parent_id);"
            "CREATE TABLE IF NOT EXISTS message (id PRIMARY KEY, session_id, time_created, data);"
            "CREATE TABLE IF NOT EXISTS part (id PRIMARY KEY, message_id, data)"
        )
        db.execute("REPLACE INTO session VALUES (?, ?, NULL)", (session, str(cwd)))
        for number, turn, at in _timed(turns, start):
            patch = [{"type": "patch", "files": [f"{cwd}/{turn.edited}"]}] * bool(turn.edited)
            injected = {"type": "text", "text": NOISE, "synthetic": True}
            working = [{"type": "text", "text": NOISE}, *patch]
            final = [{"type": "reasoning", "text": NOISE}, {"type": "text", "text": turn.answer}]
            messages = [
                ("user", [{"type": "text", "text": turn.prompt}, injected]),
                ("assistant", [*working, {"type": "step-finish", "reason": "tool-calls"}]),
                ("assistant", [*final, {"type": "step-finish", "reason": "stop"}]),
            ]
            for step, (role, parts) in enumerate(messages):
                id = f"{session}-{number}-{step}"
                created = int(datetime.fromisoformat(at).timestamp() * 1_000) + step
                data = json.dumps({"role": role, "time": {"created": created}})
                db.execute("REPLACE INTO message VALUES (?, ?, ?, ?)", (id, session, created, data))
                rows = [(f"{id}-{n}", id, json.dumps(part)) for n, part in enumerate(parts)]
                db.executemany("REPLACE INTO part VALUES (?, ?, ?)", rows)
    return path


WRITERS = {
    "claude-code": claude_code,
    "codex": codex,
    "gemini": gemini,
    "copilot": copilot,
    "cursor": cursor,
    "opencode": opencode,
}


def git(folder, *arguments, stdin=None):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
    command = ["git", "-C", folder, *identity, *arguments]
    return subprocess.run(command, input=stdin, check=True, capture_output=True).stdout.decode()


def replay(folder, commits):
    """Makes a repository of (message, time, path), oldest first."""
    folder.mkdir(parents=True, exist_ok=True)
    git(folder, "init", "-q", "-b", "main")
    stream = [
        b"commit refs/heads/main\ncommitter Test <test@example.invalid> %d +0000\ndata %d\n%b\n"
        b"M 644 inline %b\ndata 8\n%08d\n"
        % (at.timestamp(), len(message.encode()), message.encode(), path.encode(), number)
        for number, (message, at, path) in enumerate(commits)
    ]
    git(folder, "fast-import", "--quiet", stdin=b"".join(stream))
    git(folder, "reset", "-q", "--hard")
    return folder


def variables_for(home):
    """With these, every host's folder is under `home`."""
    moved = ("CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME", "COPILOT_HOME", "XDG_DATA_HOME")
    return {"HOME": str(home), "USERPROFILE": str(home)} | dict.fromkeys(moved, "")
