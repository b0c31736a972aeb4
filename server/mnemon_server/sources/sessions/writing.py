"""Adds to sessions and erases from them. Each function runs inside a transaction.

An exchange may arrive in parts, several times, and from both a hook and a transcript.
"""

import json
import sqlite3
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from mnemon_protocol.sessions import MAX_FILES, MAX_TEXT
from mnemon_server.search.fulltext.tables import add_text, purge, remove_texts
from mnemon_server.sources.sessions import erasures
from mnemon_server.sources.sessions.privacy import shortened
from mnemon_server.sources.sessions.tables import answer_id, digest, prompt_id

_FILES_SEARCHED = 12
_HOOK_SECONDS = 2
"""How far a hook's time for a prompt may be from the transcript's."""


@dataclass(frozen=True)
class ExchangePart:
    """An exchange or part of one, already filtered by `privacy`."""

    session_id: str
    host: str
    at: int
    prompt: str | None
    """None if this goes on with an earlier part. Empty if the exchange is not to be kept."""
    answer: str = ""
    files: Sequence[str] = ()
    branch: str | None = None
    turn: str | None = None
    mark: str | None = None
    """Its place in a transcript. None if it comes from a hook."""


class Added(NamedTuple):
    key: int
    number: int
    is_new: bool


def add(db: sqlite3.Connection, part: ExchangePart) -> Added | None:
    """Store a part. Returns None if nothing of it is kept."""
    if _is_erased(db, digest(part.session_id), part.mark):
        return None
    session, latest = _session(db, part)
    said = part.prompt and digest(part.prompt)
    if said and _is_erased(db, digest(part.session_id, said), part.mark and digest(said, part.at)):
        key, is_new = None, False
    elif is_new := (key := _known(db, session, latest, part)) is None and bool(part.prompt):
        key = _insert(db, session, part)
    if key is not None and (part.answer or part.files):
        kept = _extend(db, key, part)
        key, is_new = kept, is_new and kept == key
    if part.mark is None:
        db.execute("UPDATE sessions SET latest = ? WHERE key = ?", (key, session))
    if key is None:
        return None
    _note_times(db, session)
    (number,) = db.execute("SELECT number FROM exchanges WHERE key = ?", (key,)).fetchone()
    return Added(key, number, is_new)


def leave_to_memory(db: sqlite3.Connection, key: int, *, wholly: bool) -> None:
    """Keep what was saved as a memory out of evidence, or forgetting it would not remove it."""
    db.execute("UPDATE exchanges SET is_memory = ? WHERE key = ?", (1 if wholly else 2, key))
    if wholly:
        remove_texts(db, (prompt_id(key), answer_id(key)))


def erase(db: sqlite3.Connection, named: Iterable[tuple[int, int | None]]) -> int:
    """Erase (session, exchange) keys, where None is every exchange. Returns the count."""
    count = 0
    for session, exchange in named:
        (id,) = db.execute("SELECT id FROM sessions WHERE key = ?", (session,)).fetchone()
        rows = db.execute(
            "SELECT key, digest, mark, at FROM exchanges WHERE session=? AND key=coalesce(?, key)",
            (session, exchange),
        ).fetchall()
        # A fork of a session has copies of its exchanges, under the same marks.
        tombstones = [mark for _, _, mark, _ in rows if mark]
        tombstones += [  # one that only a hook has seen has no mark yet
            digest(said, at + off)
            for _, said, mark, at in rows
            for off in range(-_HOOK_SECONDS, _HOOK_SECONDS + 1)
            if not mark
        ]
        tombstones += [digest(id, row[1]) for row in rows] if exchange else [digest(id)]
        db.executemany("INSERT OR IGNORE INTO tombstones VALUES (?)", [(t,) for t in tombstones])
        _delete(db, [row[0] for row in rows])
        _note_times(db, session)
        erasures.note(db, id)
        count += len(rows)
    db.execute("DELETE FROM sessions WHERE ended IS NULL AND numbered > 0")
    purge(db)
    return count


def _is_erased(db: sqlite3.Connection, one: str, other: str | None = None) -> bool:
    select = "SELECT 1 FROM tombstones WHERE digest IN (?, ?)"
    return db.execute(select, (one, other)).fetchone() is not None


def _session(db: sqlite3.Connection, part: ExchangePart) -> tuple[int, int | None]:
    now, select = int(time.time()), "SELECT key, latest FROM sessions WHERE id = ?"
    if not db.execute("UPDATE sessions SET stored=? WHERE id=?", (now, part.session_id)).rowcount:
        insert = "INSERT INTO sessions (id, host, stored) VALUES (?, ?, ?)"
        db.execute(insert, (part.session_id, part.host, now))
    key, latest = db.execute(select, (part.session_id,)).fetchone()
    return key, latest


def _known(
    db: sqlite3.Connection, session: int, latest: int | None, part: ExchangePart
) -> int | None:
    """The stored exchange that this is a part of."""

    def first(condition: str, *arguments: object) -> int | None:
        row = db.execute(f"SELECT key FROM exchanges WHERE {condition}", arguments).fetchone()
        return int(row[0]) if row else None

    if part.prompt == "":
        return None
    same = "session = ? AND digest = ?", session, digest(part.prompt)
    if part.mark:
        if (key := first("mark = ?", part.mark)) is None and part.prompt:
            # A hook may have seen it first, even in the session that this one is a fork of.
            near = f"session = ?1 OR abs(at - ?3) <= {_HOOK_SECONDS}"
            seen = f"({near}) AND digest = ?2 AND mark IS NULL"
            key = first(f"{seen} ORDER BY session != ?1, abs(at - ?3)", *same[1:], part.at)
            if key is not None:
                update = "UPDATE exchanges SET mark = ?, at = ? WHERE key = ?"
                db.execute(update, (part.mark, part.at, key))
        return key
    if part.prompt is None:
        of_turn = "session = ? AND turn = ? ORDER BY key DESC"
        return (first(of_turn, session, part.turn) if part.turn else None) or latest
    is_open = "answer = '' AND number = (SELECT numbered FROM sessions WHERE key = session)"
    return first(f"{same[0]} AND (turn = ? OR {is_open})", *same[1:], part.turn)


def _insert(db: sqlite3.Connection, session: int, part: ExchangePart) -> int:
    assert part.prompt
    db.execute("UPDATE sessions SET numbered = numbered + 1 WHERE key = ?", (session,))
    # INSERT ... SELECT would open a savepoint, at which FTS5 writes out all that it has buffered.
    key = db.execute(
        "INSERT INTO exchanges (session, number, at, digest, turn, mark, branch, prompt) "
        "VALUES (?1, (SELECT numbered FROM sessions WHERE key = ?1), ?, ?, ?, ?, ?, ?)",
        (session, part.at, digest(part.prompt), part.turn, part.mark, part.branch, part.prompt),
    ).lastrowid
    assert key
    add_text(db, session, prompt_id(key), part.prompt, part.at)
    return key


def _extend(db: sqlite3.Connection, key: int, part: ExchangePart) -> int:
    """Add the answer and files, and return the exchange's key. An exact repeat is merged."""
    session, at, prompt, is_memory, before, listed = db.execute(
        "SELECT session, at, digest, is_memory = 1, answer, files FROM exchanges WHERE key = ?",
        (key,),
    ).fetchone()
    files = [*dict.fromkeys([*json.loads(listed), *part.files])][:MAX_FILES]
    db.execute("UPDATE exchanges SET files = ? WHERE key = ?", (json.dumps(files), key))
    if part.answer in before:
        return key
    # An agent answers again after a background task, or when a hook makes it go on.
    answer = part.answer if before in part.answer else f"{before}\n\n{part.answer}"
    answer = shortened(answer, MAX_TEXT)
    twin = "SELECT key FROM exchanges WHERE session = ? AND digest = ? AND answer = ?"
    if row := db.execute(twin, (session, prompt, answer)).fetchone():
        if row[0] != key:
            _delete(db, [key])
        return int(row[0])
    db.execute("UPDATE exchanges SET answer = ? WHERE key = ?", (answer, key))
    if before:
        remove_texts(db, [answer_id(key)])
    if not is_memory:
        add_text(db, session, answer_id(key), answer, at, files[:_FILES_SEARCHED])
    return key


def _delete(db: sqlite3.Connection, keys: Sequence[int]) -> None:
    remove_texts(db, [id for key in keys for id in (prompt_id(key), answer_id(key))])
    for key in keys:
        of_session = "key = (SELECT session FROM exchanges WHERE key = ?1) AND latest = ?1"
        db.execute(f"UPDATE sessions SET latest = NULL WHERE {of_session}", (key,))
        db.execute("DELETE FROM exchanges WHERE key = ?", (key,))


def _note_times(db: sqlite3.Connection, session: int) -> None:
    own = "FROM exchanges WHERE session = ?1"
    times = f"started = (SELECT min(at) {own}), ended = (SELECT max(at) {own})"
    db.execute(f"UPDATE sessions SET {times} WHERE key = ?1", (session,))
