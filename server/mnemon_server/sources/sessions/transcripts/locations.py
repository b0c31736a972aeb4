"""Where each host keeps its transcripts, and their lines from a given position on."""

import io
import json
import os
import re
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO, cast

from mnemon_server.sources.sessions.transcripts import formats
from mnemon_server.storage.database import connect_to_read

_LONG_LINE, _LONGEST_LINE = 2_000, 16 << 20
_BUFFER = 1 << 20
_TOOL_OUTPUT = re.compile(
    rb'"type": ?"(?:tool_result|(?:function|custom_tool)_call_output|tool\.execution_complete)"'
)
SAYS_NOTHING = object()

Lines = Iterator[tuple[object, int]]
"""Each line, None if it is no JSON, or `SAYS_NOTHING`; with the position after it."""


@dataclass(frozen=True)
class Transcript:
    host: str
    name: str
    """A name that stays the same for as long as the transcript exists."""
    session_id: str
    """The session's id, unless its lines say otherwise. The same goes for `folder`."""
    folder: str | None
    modified: float
    size: int
    lines_from: Callable[[int], Lines]
    read_line: formats.LineReader
    is_compressed: bool = False
    """A compressed transcript cannot be read from the middle."""


def claude_home() -> Path:
    return Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude")


def slug_of(folder: Path) -> str:
    return re.sub("[^A-Za-z0-9]", "-", str(folder))


def _claude_code(tops: Sequence[Path]) -> Iterator[Transcript]:
    paths = claude_home().glob("projects/*/*.jsonl")
    return _files("claude-code", paths, formats.claude_code)


def _codex(tops: Sequence[Path]) -> Iterator[Transcript]:
    home = Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex")
    for folder in ("sessions", "archived_sessions"):
        for pattern in ("rollout-*.jsonl", "rollout-*.jsonl.zst"):
            yield from _files("codex", (home / folder).rglob(pattern), formats.codex)


def _gemini(tops: Sequence[Path]) -> Iterator[Transcript]:
    home = Path(os.environ.get("GEMINI_CLI_HOME") or Path.home(), ".gemini")
    with suppress(OSError, ValueError, AttributeError):
        listed = json.loads((home / "projects.json").read_bytes())
        for folder, slug in listed.get("projects", listed).items():
            paths = (home / "tmp" / str(slug) / "chats").glob("session-*.jsonl")
            yield from _files("gemini", paths, formats.gemini, folder)


def _copilot(tops: Sequence[Path]) -> Iterator[Transcript]:
    home = Path(os.environ.get("COPILOT_HOME") or Path.home() / ".copilot")
    return _files("copilot", home.glob("session-state/*/events.jsonl"), formats.copilot)


def _cursor(tops: Sequence[Path]) -> Iterator[Transcript]:
    """Cursor's transcripts. Only the name of their folder shows the project."""

    def plain(name: str) -> str:
        return re.sub("-+", "-", name).strip("-")

    ours = {plain(slug_of(top)): top for top in tops}
    for project in Path.home().glob(".cursor/projects/*"):
        if top := ours.get(plain(slug_of(Path(project.name)))):
            for pattern in ("agent-transcripts/*/*.jsonl", "agent-transcripts/*.jsonl"):
                yield from _files("cursor", project.glob(pattern), formats.cursor, str(top))


def _opencode(tops: Sequence[Path]) -> Iterator[Transcript]:
    data = Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local" / "share")
    path, rows = data / "opencode" / "opencode.db", []
    with suppress(sqlite3.Error), closing(connect_to_read(path)) as db:
        rows = db.execute(
            "SELECT session.id, directory, max(message.time_created), count(*) FROM session "
            "JOIN message ON session_id = session.id WHERE parent_id IS NULL GROUP BY 1"
        ).fetchall()
    for id, folder, created, count in rows:
        lines = partial(_messages, path, id)
        yield Transcript("opencode", id, id, folder, created / 1e3, count, lines, formats.opencode)


HOSTS: dict[str, Callable[[Sequence[Path]], Iterator[Transcript]]] = {
    "claude-code": _claude_code,
    "codex": _codex,
    "gemini": _gemini,
    "copilot": _copilot,
    "opencode": _opencode,
    "cursor": _cursor,
}
"""What lists each host's transcripts, given the project's folders. It may list others' too."""


def _files(
    host: str, paths: Iterable[Path], read_line: formats.LineReader, folder: str | None = None
) -> Iterator[Transcript]:
    for path in paths:
        with suppress(OSError):  # the host may have just deleted it
            found, stem = path.stat(), Path(path.name.removesuffix(".zst")).stem
            id, is_compressed = (
                path.parent.name if stem == "events" else stem,
                path.suffix == ".zst",
            )
            lines = partial(_compressed_lines if is_compressed else _plain_lines, path)
            times = found.st_mtime, found.st_size
            yield Transcript(host, str(path), id, folder, *times, lines, read_line, is_compressed)


def _plain_lines(path: Path, position: int) -> Lines:
    with path.open("rb", buffering=_BUFFER) as file:
        file.seek(position)
        yield from _lines(file)


def _compressed_lines(path: Path, position: int) -> Lines:
    """The lines, always from the start. Only the last one's position is the file's size."""
    import zstandard

    with path.open("rb") as file:
        size, last = os.fstat(file.fileno()).st_size, SAYS_NOTHING
        expanded = zstandard.ZstdDecompressor().stream_reader(file, read_across_frames=True)
        try:
            for line, _ in _lines(io.BufferedReader(cast(io.RawIOBase, expanded))):
                yield line, min(file.tell(), size - 1)
        except zstandard.ZstdError:
            last = None
        yield last, size


def _lines(file: IO[bytes]) -> Lines:
    while line := file.readline(_LONGEST_LINE):
        parsed = None
        if len(line) == _LONGEST_LINE:
            while line and not line.endswith(b"\n"):
                line = file.readline(_BUFFER)
        elif line.isspace():
            continue
        elif len(line) > _LONG_LINE and line.endswith(b"\n") and _is_tool_output(line):
            parsed = SAYS_NOTHING
        else:
            with suppress(ValueError, RecursionError):
                parsed = json.loads(line)
        if parsed is None and not line.endswith(b"\n"):
            return  # the host is still writing it
        yield parsed, file.tell()


def _is_tool_output(line: bytes) -> bool:
    """Whether the line is a tool's output, as most are, and so needs no parsing.

    A message that quotes the pattern does not match, since its quotes are escaped.
    """
    return _TOOL_OUTPUT.search(line, 0, _LONG_LINE) is not None


def _messages(path: Path, session_id: str, position: int) -> Lines:
    """OpenCode's messages from a given count on. The last is left out while it may still grow."""
    with closing(connect_to_read(path)) as db:
        rows = db.execute(
            "SELECT id, data FROM message WHERE session_id=? ORDER BY time_created, id LIMIT -1 "
            "OFFSET ?",
            (session_id, position),
        ).fetchall()
        for number, (id, data) in enumerate(rows, 1):
            message, parts = None, []
            with suppress(ValueError, TypeError):
                select = "SELECT data FROM part WHERE message_id = ? ORDER BY id"
                parts = [json.loads(part) for (part,) in db.execute(select, (id,))]
                message = json.loads(data) | {"id": id, "parts": parts}
            is_over = any(isinstance(p, dict) and p.get("type") == "step-finish" for p in parts)
            if is_over or number < len(rows):
                yield message, position + number
