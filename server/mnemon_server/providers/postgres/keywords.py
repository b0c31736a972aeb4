"""The memories that hold most of a text's terms, by the full-text index."""

from collections.abc import Sequence
from math import log
from typing import NamedTuple

from mnemon_protocol.memories import MemoryFilter
from mnemon_server.providers.postgres.rows import offered
from mnemon_server.providers.postgres.session import QueryValues, SpaceSql
from mnemon_server.providers.postgres.vocabulary import hashes_of, spelt_like
from mnemon_server.search.text import query_terms

_MOST_ASKED = 96
_MOST_SCORED = 32
_MOST_RESPELT = 4
_MOST_COMBINED = 6
_MATCHES = 400
"""About this many memories are scored, however large the space."""
FEW_MATCHES = 100
"""A lower limit that still finds a near-duplicate, which holds the rarest terms or most others."""


class Term(NamedTuple):
    lexeme: str
    holders: int
    weight: float


class Keywords:
    """The terms of one text, and how rare each is in the space."""

    def __init__(self, db: SpaceSql, text: str, *, respell: bool = False) -> None:
        self._db, asked = db, hashes_of(query_terms(text))
        self.version, self.size, found = db.execute(
            "SELECT version, last_arrival, ARRAY(SELECT ARRAY[term, holders] FROM space.terms"
            " WHERE term = ANY($1::bigint[]) ORDER BY holders LIMIT $2) FROM space.head",
            [[*asked], _MOST_ASKED],
        ).fetchone()
        self.frequencies = {asked[term]: holders for term, holders in found}
        unknown = [term for term in asked.values() if term not in self.frequencies]
        if respell and self.size:
            found += [like for term in unknown[:_MOST_RESPELT] for like in spelt_like(db, term)]
            found = sorted(dict(found).items(), key=lambda each: each[1])
        self._terms = [
            Term(f"{term:x}", holders, log((self.size + 8) / (holders + 0.5)))
            for term, holders in found[:_MOST_SCORED]
        ]

    def share(self, value: QueryValues) -> str:
        """SQL for the weighted share of the text's terms that the memory `m` holds."""
        total = sum(term.weight for term in self._terms)
        parts = [
            f"(m.terms @@ {value(term.lexeme)}::tsquery)::int * {value(term.weight / total)}"
            for term in self._terms
        ]
        return " + ".join(parts) or "0::float8"

    def best(
        self, limit: int, wanted: MemoryFilter | None, branch: str | None, scored: int = _MATCHES
    ) -> dict[int, float]:
        """The arrivals of the offered memories that hold most of the text, with their shares."""
        if not self._terms:
            return {}
        any_term = "|".join(term.lexeme for term in self._terms)
        every_match = sum(term.holders for term in self._terms)
        found: dict[int, float] = {}
        # The last attempt reads every match, so a filter or retired memories never cost an answer.
        attempts = {_narrowed(self._terms, self.size, scored): None, (any_term, every_match): None}
        for tsquery, matches in [*attempts, (any_term, 0)]:
            # If every term is common, only the newest memories are searched.
            after = max(0, self.size - 4 * scored * self.size // matches) if matches else 0
            found |= self._matching(tsquery, after, limit, wanted, branch)
            if len(found) >= limit or (tsquery, after) == (any_term, 0):
                break
        return dict(sorted(found.items(), key=lambda each: each[::-1], reverse=True)[:limit])

    def _matching(
        self, tsquery: str, after: int, limit: int, wanted: MemoryFilter | None, branch: str | None
    ) -> dict[int, float]:
        value = QueryValues()
        recent = f"AND arrival > {value(after)}" if after else ""
        rows = self._db.execute(
            f"SELECT arrival, {self.share(value)} AS share FROM space.memories m"
            f" WHERE terms @@ {value(tsquery)}::tsquery {recent}"
            f" AND {offered(wanted, branch, value)}"
            f" ORDER BY share DESC, arrival DESC LIMIT {value(limit)}",
            value,
        )
        return dict(rows)


def _narrowed(rarest_first: Sequence[Term], size: int, scored: int) -> tuple[str, int]:
    """A query for any rare term or enough common ones, and how many matches to expect.

    PostgreSQL must read a row to score it, and a common term alone has too many.
    """
    alone, matches = [], 0
    for term in rarest_first:
        if matches + term.holders > scored:
            break
        alone.append(term.lexeme)
        matches += term.holders
    common = rarest_first[len(alone) :][:_MOST_COMBINED]
    combinations = [(0.0, float(size))]  # the weight of each, and the memories expected to hold it
    for term in common:
        share = term.holders / size
        holding = [(weight + term.weight, count * share) for weight, count in combinations]
        combinations = holding + [(weight, count * (1 - share)) for weight, count in combinations]
    needed, expected = 0.0, 0.0
    for weight, count in sorted(combinations, reverse=True)[:-1]:
        if needed and expected + count > scored / 2:
            break
        needed, expected = weight, expected + count
    together = [_reaching(common, needed - 1e-9)] if needed else []
    return "|".join(alone + together), matches + int(expected)


def _reaching(terms: Sequence[Term], needed: float) -> str:
    """A query for any of `terms` that together weigh `needed`."""
    choices = []
    for at, term in enumerate(terms):
        rest = terms[at + 1 :]
        if term.weight >= needed:
            choices.append(term.lexeme)
        elif term.weight + sum(each.weight for each in rest) >= needed:
            choices.append(f"{term.lexeme}&({_reaching(rest, needed - term.weight)})")
    return "|".join(choices)
