"""Which sessions a query or a prompt is given, and how much of each."""

from collections.abc import Sequence

from mnemon_protocol.sessions import EvidenceParams, SearchSessionsParams, SessionHit
from mnemon_server.search.fulltext.index import Match, Query, Scope
from mnemon_server.sources.sessions import excerpts, tables
from mnemon_server.sources.sessions.store import SessionStore, active_in, period_of
from mnemon_server.view.queries import queries_in

_RELEVANT = 0.02
"""Low, since a prompt that names only a symptom scores little, and a missed rule costs much."""
_NEAR_THE_BEST = 0.15
_SAME_SUBJECT = 0.1
_MOST_MATCHED, _MOST_LATER, _MOST_GIVEN = 3, 2, 4
_EVIDENCE_CHARACTERS = 4_400


def search(store: SessionStore, params: SearchSessionsParams) -> list[SessionHit]:
    if not store.has_sessions():
        return []
    scope = Scope()
    if params.since or params.until:
        with store.database.reading() as db:
            scope = Scope([key for _, key in active_in(db, *period_of(params))])
    query = store.index.query(params.query, scope)
    with store.database.reading():
        matches = store.index.search(query, scope, params.limit)
        room = params.excerpt_characters
        return [_hit(store, match, query, room) for match in matches if match.score >= _RELEVANT]


def relevant(store: SessionStore, params: EvidenceParams, scope: Scope) -> list[SessionHit]:
    """The sessions on the prompt's subject, and later ones that may have changed the outcome."""
    query = store.index.query(params.prompt, scope, queries_in(params.prompt).whole)
    with store.database.reading() as db:
        ranked = store.index.search(query, scope, _MOST_MATCHED)
        if not ranked or ranked[0].score < _RELEVANT:
            return []
        first, *others = [m for m in ranked if m.score >= _NEAR_THE_BEST * ranked[0].score]
        later = _later(store, first, query, scope)
        others = [m for m in others if all(m.record != each.record for each in later)]
        matches = [first, *later, *others][:_MOST_GIVEN]
        sizes = [_size(tables.exchanges_of(db, match.record)) for match in matches]
        scores = [
            first.score,
            *(first.score * m.score**0.5 for m in later),
            *(m.score for m in others),
        ]
        claims = [score**0.4 for score in scores[: len(matches)]]
        # A doubtful match gets less of the model's attention.
        rooms = _shares(int(_EVIDENCE_CHARACTERS * min(1, 0.35 + claims[0])), claims, sizes)
        hits = [_hit(store, match, query, room) for match, room in zip(matches, rooms, strict=True)]
    for place in range(1, 1 + len(later)):
        # It comes right after the one that it may overrule, or neither should come.
        hits[place] = hits[place].model_copy(update={"follows": hits[0].id, "score": hits[0].score})
    return hits


def _later(store: SessionStore, first: Match, query: Query, scope: Scope) -> list[Match]:
    """They are sought by what the earlier one said, which they resemble more than the prompt."""
    with store.database.reading() as db:
        after = "SELECT key FROM sessions WHERE (ended, key) > (SELECT ended, key FROM sessions "
        keys = [key for (key,) in db.execute(f"{after} WHERE key = ?)", (first.record,))]
        if not keys:
            return []
        passages = {(p.text, p.start): p for p in store.index.passages_of(first.record, query)}
        scores = {place: passage.score for place, passage in passages.items()}
        telling = excerpts.most_telling(tables.exchanges_of(db, first.record), scores)
        subject = store.index.widened(query, [passages[p] for p in telling if p in passages])
        found = store.index.search(subject, Scope(keys, scope.but), _MOST_LATER)
    # By words alone, even the same subject shares little of so long a query.
    least = _RELEVANT / 2 if subject.vector is None else _SAME_SUBJECT
    return [match for match in found if match.score >= max(least, found[0].score * 0.7)]


def _size(rows: Sequence[tables.ExchangeRow]) -> int:
    """With room to spare for the names of the speakers."""
    return sum(len(row.prompt) + len(row.answer) for row in rows) * 21 // 20 + 40 * len(rows)


def _shares(room: int, claims: Sequence[float], sizes: Sequence[int]) -> list[int]:
    """In proportion to the claims. What a short session leaves goes to the others."""
    shares, claimed = [0] * len(sizes), sum(claims)
    for place in sorted(range(len(sizes)), key=lambda place: sizes[place] / claims[place]):
        shares[place] = min(sizes[place], int(room * claims[place] / claimed))
        room, claimed = room - shares[place], claimed - claims[place]
    return shares


def _hit(store: SessionStore, match: Match, query: Query, room: int) -> SessionHit:
    with store.database.reading() as db:
        session, rows = tables.described(db, match.record), tables.exchanges_of(db, match.record)
        scores = {(p.text, p.start): p.score for p in store.index.passages_of(match.record, query)}
    matched = next(row for row in rows if row.key == match.passage.text // 2)
    return SessionHit(
        **dict(session),
        excerpt=excerpts.excerpt(rows, scores, room),
        score=round(match.score, 4),
        exchange_id=f"{session.id}#{matched.number}",
    )
