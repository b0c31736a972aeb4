"""Hands captured sessions to idle review."""

import time

from mnemon_protocol.turns import EndParams
from mnemon_server.host.supervision import SupervisedRequests
from mnemon_server.sources.sessions import tables
from mnemon_server.sources.sessions.store import SessionStore, active_in

_RECENT_SECONDS = 86_400
"""Only sessions this recent are reviewed. Model calls cost money, and `learn` may read years."""
_MOST_SESSIONS, _MOST_EXCHANGES = 5, 200


def review_recent(store: SessionStore, supervision: SupervisedRequests) -> None:
    if supervision.supervisor.model is None:
        return
    with store.database.reading() as db:
        keys = [key for _, key in active_in(db, int(time.time()) - _RECENT_SECONDS)]
        sessions = {
            tables.described(db, key).id: tables.exchanges_of(db, key, _MOST_EXCHANGES)
            for key in keys[:_MOST_SESSIONS]
        }
    for id, rows in sessions.items():
        turns = [
            EndParams(
                session_id=id,
                turn_id=row.shown(id).id,
                user_text=row.unsaved_prompt(),
                assistant_text=row.answer,
                tool_counts={"edit": len(row.shown(id).files)},
            )
            for row in rows
            if row.answer and not row.is_memory
        ]
        if turns and rows[-1].answer:  # else the agent is at work
            supervision.reviews.catch_up(turns, supervision.supervisor)
