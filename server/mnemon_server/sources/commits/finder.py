"""Which commits a query or a prompt is given."""

import sqlite3

from mnemon_protocol.commits import CommitHit
from mnemon_server.search.arrays import NO_POSITIONS, Integers
from mnemon_server.search.fulltext.columns import integers
from mnemon_server.search.fulltext.index import FullTextMatch, Scope
from mnemon_server.sources.commits.store import CommitStore, commit_at
from mnemon_server.view.queries import queries_in

_FOUND, _RELEVANT = 0.02, 0.025
"""The scores from which a search lists a commit, and from which a prompt is given it."""
_NEAR_THE_BEST = 0.07
_SAME_SUBJECT = 0.9
_MOST_MATCHED, _CONSIDERED = 10, 60
_MOST_BARE = 5
_BODY_TERMS = 14
_EXPLAINS_CHARACTERS = 160
_BARE_WORTH = 0.1
"""A subject line says that something changed, which the code shows too. A body says why."""


class CommitFinder:
    def __init__(self, store: CommitStore) -> None:
        self._store = store
        self._reachable: tuple[object, Integers] = (None, NO_POSITIONS)

    def search(self, text: str, limit: int) -> list[CommitHit]:
        index, scope = self._store.index, self._scope()
        query = index.query(text, scope)
        with self._store.database.reading() as db:
            return [_hit(db, m) for m in index.search(query, scope, limit) if m.score >= _FOUND]

    def relevant(self, prompt: str) -> list[CommitHit]:
        """The commits on the prompt's subject, and a later one that may have changed the best."""
        index, scope = self._store.index, self._scope()
        query = index.query(prompt, scope, queries_in(prompt).whole)
        with self._store.database.reading() as db:
            # A bare subject is nearer to any prompt than a body is, and would crowd those out.
            explained = index.search(query, scope._replace(fewest_terms=_BODY_TERMS), _CONSIDERED)
            matches = {m.record: m for m in index.search(query, scope, _MOST_BARE) + explained}
            hits = [(_hit(db, m), m) for m in matches.values() if m.score >= _RELEVANT]
            ranked = sorted(hits, key=lambda each: -_worth(each[0]))
            if not ranked or _worth(ranked[0][0]) < _RELEVANT:
                return []
            (first, best), reachable = ranked[0], self._reachable[1]
            chosen = [
                hit.model_copy(update={"score": round(_worth(hit), 4)})
                for hit, _ in ranked
                if _worth(hit) >= max(_NEAR_THE_BEST * _worth(first), _RELEVANT)
            ]
            later = Scope(reachable[reachable > best.record])
            for match in index.search(index.widened(query, [best.passage]), later, 1):
                hit = _hit(db, match, follows=first.id)
                if match.score >= _SAME_SUBJECT and hit.at >= first.at:
                    chosen.insert(1, hit.model_copy(update={"score": chosen[0].score}))
        # A fix that was picked onto two branches says the same twice.
        distinct = {hit.message: hit for hit in reversed(chosen)}
        return [hit for hit in chosen if distinct[hit.message] is hit][:_MOST_MATCHED]

    def _scope(self) -> Scope:
        with self._store.database.reading() as db:
            checkout = self._store.checkout(db)
            if self._reachable[0] != (db, checkout):
                keys = integers(db, "key", "reachable WHERE checkout = ?", checkout[0])
                self._reachable = (db, checkout), keys
            return Scope(self._reachable[1])


def _worth(hit: CommitHit) -> float:
    return hit.score * min(max((len(hit.message) / _EXPLAINS_CHARACTERS) ** 2, _BARE_WORTH), 1)


def _hit(db: sqlite3.Connection, match: FullTextMatch, follows: str | None = None) -> CommitHit:
    commit = commit_at(db, match.record)
    return CommitHit(**dict(commit), score=round(match.score, 4), follows=follows)
