"""What a session is told about earlier ones without asking."""

import json
import sqlite3
import time

from mnemon_protocol.sessions import EvidenceParams, SessionHit
from mnemon_server.sources.sessions import excerpts, tables
from mnemon_server.sources.sessions.resuming import Resuming, resuming
from mnemon_server.sources.sessions.store import SessionStore, active_in
from mnemon_server.view.subjects import has_subject

_HANDOFF_CHARACTERS, _RESUMING_CHARACTERS, _PERIOD_CHARACTERS = 800, 2_500, 4_600
_MOST_IN_A_PERIOD = 8
_CONSIDERED = 10
_LAST_EXCHANGES = 30
_RECENT_SECONDS = 7 * 86_400


def evidence(store: SessionStore, params: EvidenceParams) -> list[SessionHit]:
    if not store.has_sessions():
        return []
    with store.database.reading() as db:
        # A host's subagents and its prompts may have ids of their own under the session's.
        asker = params.session_id or ""
        select = "SELECT key FROM sessions WHERE id IN (?, ?) AND ended IS NOT NULL"
        own = [key for (key,) in db.execute(select, (asker, asker.partition("/")[0]))]
        if not params.prompt:  # after a compaction, the session is told where it stopped itself
            return _endings(db, own or _last(store, db, []), _HANDOFF_CHARACTERS)
        request = resuming(params.prompt)
        if request and not request.subject:
            return _resumed(store, db, request, own)
    if not (request or has_subject(params.prompt)):
        return []

    from mnemon_server.search.fulltext.index import Scope
    from mnemon_server.sources.sessions.finder import relevant

    found = relevant(store, params, Scope(but=own))
    if found or not request or request.is_bare:
        return found
    with store.database.reading() as db:
        return _resumed(store, db, request, own)


def _resumed(
    store: SessionStore, db: sqlite3.Connection, request: Resuming, own: list[int]
) -> list[SessionHit]:
    if request.period:
        keys = [key for _, key in active_in(db, *request.period) if key not in own]
        return _endings(db, keys[:_MOST_IN_A_PERIOD], _PERIOD_CHARACTERS, request.period[1])
    last = _last(store, db, own if request.names_a_session else [*own, *_beside(db, own)])
    if request.is_bare:  # a bare "continue" counts only in a new session after recent work
        recent = [key for _, key in active_in(db, int(time.time()) - _RECENT_SECONDS)]
        last = [key for key in last if key in recent and not own]
    return _endings(db, last, _RESUMING_CHARACTERS)


def _beside(db: sqlite3.Connection, own: list[int]) -> list[int]:
    """The sessions that went on after this one began, whose work is not this one's."""
    select = "SELECT key FROM sessions WHERE ended > (SELECT started FROM sessions WHERE key = ?)"
    return [key for each in own for (key,) in db.execute(select, (each,))]


def _last(store: SessionStore, db: sqlite3.Connection, but: list[int]) -> list[int]:
    """The latest session, or a recent one on the open branch: worktrees go on side by side."""
    answered = (
        "SELECT 1 FROM exchanges WHERE session = sessions.key AND is_memory != 1 AND answer>''"
    )
    latest = f"SELECT key, ended, EXISTS ({answered}) FROM sessions WHERE ended IS NOT NULL"
    rows = db.execute(f"{latest} ORDER BY ended DESC, key DESC LIMIT ?", (_CONSIDERED,)).fetchall()
    rows = [row for row in rows if row[0] not in but]
    rows = [row for row in rows if row[2]] or rows
    branch = store.environment.branch()
    for key, ended, _ in rows:
        is_recent = rows[0][1] - ended < _RECENT_SECONDS
        if is_recent and tables.exchanges_of(db, key, 1)[0].branch in (branch, None):
            return [key]
    return [row[0] for row in rows[:1]]


def _endings(
    db: sqlite3.Connection, keys: list[int], room: int, until: int | None = None
) -> list[SessionHit]:
    hits = []
    for key in keys:
        session = tables.described(db, key)
        rows = tables.exchanges_of(db, key, -1 if until else _LAST_EXCHANGES)
        rows = [row for row in rows if not row.is_memory and (not until or row.at < until)]
        if not rows:
            continue
        files = dict.fromkeys(path for row in reversed(rows) for path in json.loads(row.files))
        text = excerpts.ending(rows, [*files], min(room // len(keys), _RESUMING_CHARACTERS))
        if session.title.rstrip("…") not in text:
            text = f"It began: {session.title}\n{excerpts.GAP}\n{text}"
        last = f"{session.id}#{rows[-1].number}"
        hits.append(SessionHit(**dict(session), excerpt=text, score=1, exchange_id=last))
    return hits
