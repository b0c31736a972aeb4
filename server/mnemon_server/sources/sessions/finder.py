"""Which sessions a query or a prompt is given, and how much of each."""

from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

from mnemon_protocol.sessions import EvidenceParams, SearchSessionsParams, SessionHit
from mnemon_server.search.fulltext.index import FullTextMatch, FullTextQuery, Scope
from mnemon_server.sources.sessions import excerpts, tables
from mnemon_server.sources.sessions.store import SessionStore, active_in, period_of
from mnemon_server.view.cost import rooms_for
from mnemon_server.view.decisions import takes_back
from mnemon_server.view.queries import queries_in

_RELEVANT, _POSSIBLE = 0.02, 0.012
"""The lowest score accepted for the best match, and for those after it.

They are low, since a prompt that names only a symptom scores little, and a missed rule costs much.
"""
_NEAR_THE_BEST, _CLOSE_TO_THE_BEST = 0.1, 0.2
_SAME_SUBJECT, _SURELY_SAME = 0.15, 0.4
"""The scores from which a later session is on the same subject.

They are low, since without the later session an overruled rule passes for current.
"""
_MOST_MATCHED, _LATER_TRIED, _MOST_LATER, _MOST_GIVEN = 6, 5, 2, 7
_FOLLOWED, _FOLLOWED_BY_WORDS = 4, 2
"""For how many matches later sessions are sought.

Each costs a search, and by words alone a lower rank seldom holds the rule.
"""
_USEFUL_CHARACTERS, _SPARE_CHARACTERS = 300, 1_600
"""Room for each session's opening and conclusion, and extra room that the likelier ones share."""


class _Given(NamedTuple):
    match: FullTextMatch
    chance: float
    follows: int = 0
    """The key of the session that it may overrule."""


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
        return [_hit(store, m, query, params.query, room) for m in matches if m.score >= _RELEVANT]


def relevant(store: SessionStore, params: EvidenceParams, scope: Scope) -> list[SessionHit]:
    """The sessions on the prompt's subject, and later ones that may have changed the outcome."""
    query = store.index.query(params.prompt, scope, queries_in(params.prompt).whole)
    with store.database.reading():
        ranked = store.index.search(query, scope, _MOST_MATCHED)
        if not ranked or ranked[0].score < _RELEVANT:
            return []
        given = _with_later(store, ranked, query, scope)[:_MOST_GIVEN]
        rooms = rooms_for([each.chance for each in given], _USEFUL_CHARACTERS, _SPARE_CHARACTERS)
        hits: dict[int, SessionHit] = {}
        for each, room in zip(given, rooms, strict=True):
            hit = _hit(store, each.match, query, params.prompt, room)
            if earlier := hits.get(each.follows):
                # It comes right after the one that it may overrule, or neither should come.
                hit = hit.model_copy(update={"follows": earlier.id, "score": earlier.score})
            hits[each.match.record] = hit
    return [*hits.values()]


def _with_later(
    store: SessionStore, ranked: Sequence[FullTextMatch], query: FullTextQuery, scope: Scope
) -> list[_Given]:
    """The matches, with later sessions that may overrule the best one or a close runner-up."""
    given: dict[int, _Given] = {}
    best, followed = ranked[0], _FOLLOWED_BY_WORDS if query.vector is None else _FOLLOWED
    for rank, match in enumerate(ranked):
        if match.record in given or match.score < max(_NEAR_THE_BEST * best.score, _POSSIBLE):
            continue
        given[match.record] = _Given(match, match.score)
        if rank >= followed or match.score < _CLOSE_TO_THE_BEST * best.score:
            continue
        for each in _overruling(store, _later(store, match, query, scope), is_best=match is best):
            chance = match.score * each.score**0.5
            given.setdefault(each.record, _Given(each, chance, match.record))
    return [*given.values()]


def _overruling(
    store: SessionStore, later: Sequence[FullTextMatch], *, is_best: bool
) -> list[FullTextMatch]:
    """Those of the later sessions that are given. A runner-up gets at most one."""
    close = [each for each in later[:_MOST_LATER] if each.score >= later[0].score * 0.7]
    sure = [each for each in close if each.score >= _SURELY_SAME]
    if not is_best:
        return sure[:1]
    reversing = (each for each in later if _takes_back(store, each))
    return [*islice(reversing, 1), *(sure or close[:1])]


def _later(
    store: SessionStore, first: FullTextMatch, query: FullTextQuery, scope: Scope
) -> list[FullTextMatch]:
    """Later sessions on the subject, found by the earlier one's text, which is closer to theirs."""
    with store.database.reading() as db:
        after = "SELECT key FROM sessions WHERE (ended, key) > (SELECT ended, key FROM sessions "
        keys = [key for (key,) in db.execute(f"{after} WHERE key = ?)", (first.record,))]
        if not keys:
            return []
        passages = {(p.text, p.start): p for p in store.index.passages_of(first.record, query)}
        scores = {place: passage.score for place, passage in passages.items()}
        telling = excerpts.most_telling(tables.exchanges_of(db, first.record), scores)
        subject = store.index.widened(query, [passages[p] for p in telling if p in passages])
        found = store.index.search(subject, Scope(keys, scope.but), _LATER_TRIED)
    # By words alone, even the same subject shares little of so long a query.
    least = _RELEVANT / 2 if subject.vector is None else _SAME_SUBJECT
    return [match for match in found if match.score >= least]


def _takes_back(store: SessionStore, match: FullTextMatch) -> bool:
    """A session that only asks the same again matches better than one that changes the answer."""
    with store.database.reading() as db:
        rows = tables.exchanges_of(db, match.record)
    return any(takes_back(row.prompt) for row in rows if row.key == match.passage.text // 2)


def _hit(
    store: SessionStore, match: FullTextMatch, query: FullTextQuery, asked: str, room: int
) -> SessionHit:
    with store.database.reading() as db:
        session, rows = tables.described(db, match.record), tables.exchanges_of(db, match.record)
        scores = {(p.text, p.start): p.score for p in store.index.passages_of(match.record, query)}
    matched = next(row for row in rows if row.key == match.passage.text // 2)
    return SessionHit(
        **dict(session),
        excerpt=excerpts.excerpt(rows, scores, room, asked),
        score=round(match.score, 4),
        exchange_id=f"{session.id}#{matched.number}",
    )
