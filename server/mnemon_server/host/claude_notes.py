"""Imports Claude Code's own memory folder, so that every agent gets its notes."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from mnemon_protocol import memories
from mnemon_protocol.errors import DomainError, NotFound
from mnemon_server.contracts.operations import Caller, Operations
from mnemon_server.host.captured_memories import remember_captured
from mnemon_server.sources.documents.managed_file import FRONT_MATTER
from mnemon_server.sources.sessions import privacy, tables
from mnemon_server.sources.sessions.store import SessionStore
from mnemon_server.sources.sessions.transcripts.locations import claude_home, slug_of
from mnemon_server.storage.clock import time_of

_PROGRESS = "claude-code notes"
_INDEX_FILE = "MEMORY.md"
_WHOLE_CHARACTERS = 1_200
_LARGEST_FILE = 256 * 1024
_LINK_TO_A_NOTE = re.compile(r"^\s*[-*] \[[^\]\n]*\]\([^)\n]*\.md\).*$", re.MULTILINE)

_Saved = dict[str, dict[str, tuple[str, str] | None]]
"""Imported notes, by digest of path and then of text: the memory's id and space, if we made it."""


def import_notes(
    store: SessionStore, tops: Sequence[Path], operations: Operations, caller: Caller
) -> int:
    """Import the notes, and return how many are new.

    A note is saved only once, so a forgotten one stays forgotten. A note that has left its file is
    forgotten too, but nothing is forgotten when the whole folder is missing.
    """
    with store.database.reading() as db:
        before = tables.progress_of(db, _PROGRESS) or "{}"
    saved: _Saved = json.loads(before)
    count = 0
    try:
        for top in tops:
            folder = claude_home() / "projects" / slug_of(top) / "memory"
            prefix = tables.digest(folder)
            files = {prefix + tables.digest(path.name): path for path in folder.glob("*.md")}
            gone = [name for name in saved if files and name.startswith(prefix)]
            for name in dict.fromkeys([*files, *gone]):
                with suppress(OSError):
                    count += _follow(
                        files.get(name), saved.setdefault(name, {}), operations, caller
                    )
    finally:
        if (after := json.dumps(saved)) != before:
            with store.database.writing() as db:
                tables.note_progress(db, _PROGRESS, after)
    return count


def _follow(
    path: Path | None, saved: dict[str, tuple[str, str] | None], ops: Operations, caller: Caller
) -> int:
    notes = {tables.digest(note): note for note in (_notes_in(path) if path else ())}
    count = 0
    for name in [name for name in notes if path and name not in saved]:
        assert path
        written = time_of(path.stat().st_mtime)
        params = memories.RememberParams(
            content=notes[name][: memories.MAX_CONTENT], source="claude-code", created_at=written
        )
        stored = remember_captured(ops, params, caller)
        saved[name] = None if stored.action == "skipped" else (stored.id, stored.space_id)
        count += stored.action != "skipped"
    for name in saved.keys() - notes.keys():
        if made := saved[name]:
            with suppress(NotFound):
                ops.call(
                    memories.FORGET, memories.ForgetParams(id=made[0], space_id=made[1]), caller
                )
        del saved[name]
    return count


def _notes_in(path: Path) -> Iterator[str]:
    """A short topic file is one note. The index and a long file have one for each rule."""
    from mnemon_server.packs.importers.rules import cut

    with path.open(encoding="utf-8-sig", errors="replace") as file:
        text = file.read(_LARGEST_FILE)
    if front_matter := FRONT_MATTER.match(text):
        text = text[front_matter.end() :]
    text = privacy.kept_of_answer(_LINK_TO_A_NOTE.sub("", text))
    if path.name != _INDEX_FILE and len(text) <= _WHOLE_CHARACTERS:
        yield from filter(None, [text])
        return
    with suppress(DomainError):
        for rule in cut(path.name, text):
            if rule.text:
                yield ": ".join(filter(None, [" > ".join(rule.headings), rule.text]))
