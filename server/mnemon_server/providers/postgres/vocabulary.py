"""The terms of a space, and how many memories hold each.

The full-text index holds hashes of our own terms, so it handles every script as a native space
does, and no query text is read as syntax.
"""

from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

from mnemon_server.contracts.provider import Record
from mnemon_server.providers.indexing import unsaid_labels
from mnemon_server.providers.postgres.rows import digest
from mnemon_server.providers.postgres.session import SpaceSql
from mnemon_server.search.text import pieces, terms, words

_TERM_MASK, _PIECE_MASK = (1 << 40) - 1, (1 << 31) - 1
_LEAST_SHARED_PIECES = 0.4
_MOST_LIKE = 2


@lru_cache(maxsize=1 << 14)
def _hash(term: str) -> int:
    return digest(term) & _TERM_MASK


def hashes_of(found: Sequence[str]) -> dict[int, str]:
    return {_hash(term): term for term in found}


def enter(db: SpaceSql, records: Sequence[Record], first_arrival: int) -> list[str]:
    """Add the records' terms to the counts, and return each record's `tsvector`."""
    texts = [" ".join([r.content, *unsaid_labels(r.content, r.tags, r.entities)]) for r in records]
    held = [hashes_of(terms(text) or words(text)) for text in texts]
    spellings = {key: term for each in held for key, term in each.items()}
    latest = {key: arrival for arrival, own in enumerate(held, first_arrival) for key in own}
    holders = Counter(key for own in held for key in own)
    rows = [(key, count, latest[key], _pieces_of(spellings[key])) for key, count in holders.items()]
    if rows:
        db.executemany(
            "INSERT INTO space.terms AS t SELECT term, holders, arrival, pieces::integer[] FROM"
            " unnest($1::bigint[], $2::bigint[], $3::bigint[], $4::text[])"
            " n(term, holders, arrival, pieces) ON CONFLICT (term) DO UPDATE"
            " SET holders = t.holders + excluded.holders, last_arrival = excluded.last_arrival",
            [[*zip(*rows, strict=True)]],
        )
    return [" ".join(f"{key:x}" for key in own) for own in held]


def withdraw(db: SpaceSql, lexemes: Sequence[str]) -> None:
    """Subtract the terms of a memory that is erased, or is about to be indexed again."""
    among, hashes = "term = ANY($1::bigint[])", [[int(each, 16) for each in lexemes]]
    db.execute(f"DELETE FROM space.terms WHERE {among} AND holders = 1", hashes)
    db.execute(f"UPDATE space.terms SET holders = holders - 1 WHERE {among}", hashes)


def spelt_like(db: SpaceSql, term: str) -> list[tuple[int, int]]:
    """For a typo or an inflection: the nearest terms of the space, and how many hold each."""
    if not (count := len(set(pieces(term)))):
        return []
    return db.execute(
        """SELECT term, holders FROM space.terms, LATERAL (
            SELECT count(*) AS shared FROM unnest(pieces) piece WHERE piece = ANY($1::integer[])) s
        WHERE pieces && $1::integer[] AND shared >= $2
        ORDER BY shared DESC, cardinality(pieces) LIMIT $3""",
        [_pieces_of(term), _LEAST_SHARED_PIECES * count, _MOST_LIKE],
    ).fetchall()


@lru_cache(maxsize=1 << 12)
def _pieces_of(term: str) -> str:
    return f"{{{','.join(str(digest(piece) & _PIECE_MASK) for piece in set(pieces(term)))}}}"
