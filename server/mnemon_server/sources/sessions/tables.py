"""The database of one project's sessions, and its rows as the protocol shows them."""

import json
import sqlite3
from hashlib import blake2b
from typing import NamedTuple

from mnemon_protocol.errors import NotFound
from mnemon_protocol.sessions import Exchange, Session
from mnemon_server.search.fulltext import tables as index_tables
from mnemon_server.sources.sessions.dictation import without_dictations
from mnemon_server.storage.clock import time_of

VERSION = 1
SCHEMA = f"""{index_tables.SCHEMA}
CREATE TABLE IF NOT EXISTS sessions (
    key INTEGER PRIMARY KEY AUTOINCREMENT,
    id TEXT NOT NULL UNIQUE,
    host TEXT NOT NULL,
    started INTEGER,            -- null while it has no exchange
    ended INTEGER,
    stored INTEGER NOT NULL,    -- when it was last added to, which retention counts from
    latest INTEGER,             -- the exchange that an answer would belong to
    numbered INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX IF NOT EXISTS sessions_by_end ON sessions (ended);
CREATE TABLE IF NOT EXISTS exchanges (
    key INTEGER PRIMARY KEY AUTOINCREMENT,
    session INTEGER NOT NULL REFERENCES sessions,
    number INTEGER NOT NULL,
    at INTEGER NOT NULL,
    digest TEXT NOT NULL,       -- of the prompt
    turn TEXT,                  -- what a hook or a harness calls it
    mark TEXT UNIQUE,           -- its place in a transcript
    is_memory INTEGER NOT NULL DEFAULT 0,  -- 1 if all of the prompt was saved, 2 if a part
    branch TEXT,
    files TEXT NOT NULL DEFAULT '[]',
    prompt TEXT NOT NULL,
    answer TEXT NOT NULL DEFAULT ''
);
CREATE INDEX IF NOT EXISTS exchanges_in_order ON exchanges (session, at, number);
CREATE INDEX IF NOT EXISTS exchanges_by_prompt ON exchanges (digest, session);
CREATE TABLE IF NOT EXISTS tombstones (digest TEXT PRIMARY KEY) WITHOUT ROWID;
-- How far each transcript has been read, and other progress. Names and values hold no text.
CREATE TABLE IF NOT EXISTS progress (name TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID
"""

_TITLE_CHARACTERS = 120


class ExchangeRow(NamedTuple):
    key: int
    number: int
    at: int
    is_memory: bool
    """Whether the prompt was only a "Remember: …".

    The memory, which can be forgotten, replaces it.
    """
    is_partly_memory: bool
    branch: str | None
    files: str
    prompt: str
    answer: str

    def unsaved_prompt(self, start: int = 0, stop: int | None = None) -> str:
        """That part of the prompt, less what a memory replaces."""
        if self.is_partly_memory:
            return without_dictations(self.prompt, start, stop)
        return self.prompt[start:stop]

    def shown(self, session_id: str) -> Exchange:
        return Exchange(
            id=f"{session_id}#{self.number}",
            at=time_of(self.at),
            prompt=self.prompt,
            answer=self.answer,
            files=json.loads(self.files),
            branch=self.branch,
        )


def digest(*parts: object) -> str:
    joined = "\0".join(map(str, parts)).encode(errors="replace")
    return blake2b(joined, digest_size=12).hexdigest()


def prompt_id(exchange: int) -> int:
    """The index's name for an exchange's prompt."""
    return 2 * exchange


def answer_id(exchange: int) -> int:
    return 2 * exchange + 1


def text_of(db: sqlite3.Connection, text_id: int) -> str:
    select = f"SELECT {'answer' if text_id % 2 else 'prompt'} FROM exchanges WHERE key = ?"
    return str(db.execute(select, (text_id // 2,)).fetchone()[0])


def exchanges_of(db: sqlite3.Connection, session: int, last: int = -1) -> list[ExchangeRow]:
    """The session's exchanges in order: all of them, or the last few."""
    columns = "key, number, at, is_memory = 1, is_memory = 2, branch, files, prompt, answer"
    select = (
        f"SELECT {columns} FROM exchanges WHERE session=? ORDER BY at DESC, number DESC LIMIT ?"
    )
    return [ExchangeRow(*row) for row in db.execute(select, (session, last))][::-1]


def described(db: sqlite3.Connection, session: int) -> Session:
    own = "FROM exchanges WHERE session = ?1"
    id, host, started, ended, count, branch = db.execute(
        f"""SELECT id, host, started, ended, (SELECT count(*) {own}),
        (SELECT branch {own} ORDER BY at DESC, number DESC LIMIT 1) FROM sessions WHERE key = ?1""",
        (session,),
    ).fetchone()
    first = f"SELECT prompt, is_memory = 2 {own} ORDER BY is_memory = 1, at, number LIMIT 1"
    opening, is_partly_memory = db.execute(first, (session,)).fetchone()
    title = " ".join((without_dictations(opening) if is_partly_memory else opening)[:400].split())
    return Session(
        id=id,
        host=host,
        title=title if len(title) <= _TITLE_CHARACTERS else f"{title[: _TITLE_CHARACTERS - 1]}…",
        started_at=time_of(started),
        ended_at=time_of(ended),
        branch=branch,
        exchange_count=count,
    )


def located(db: sqlite3.Connection, id: str) -> tuple[int, int | None]:
    """The key of the session that an id names, and of the exchange if it names one."""
    select = "SELECT key, NULL FROM sessions WHERE id = ? AND ended IS NOT NULL"
    session_id, _, number = id.rpartition("#")
    row = db.execute(select, (id,)).fetchone() or (
        db.execute(
            "SELECT session, exchanges.key FROM sessions JOIN exchanges ON session = sessions.key "
            "WHERE id = ? AND number = ?",
            (session_id, number),
        ).fetchone()
    )
    if row is None:
        message = "There is no such session or exchange here. Take an id from a list or a search."
        raise NotFound(message, id=id[:200])
    return row[0], row[1]


def progress_of(db: sqlite3.Connection, name: str) -> str | None:
    row = db.execute("SELECT value FROM progress WHERE name = ?", (name,)).fetchone()
    return str(row[0]) if row else None


def note_progress(db: sqlite3.Connection, name: str, value: object) -> None:
    db.execute("REPLACE INTO progress VALUES (?, ?)", (name, str(value)))
