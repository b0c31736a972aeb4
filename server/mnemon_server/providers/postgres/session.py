"""One space's SQL on one connection, with the `sqlite3` interface that the journal expects."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import count
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from psycopg import Connection, Cursor

Row = tuple[Any, ...]

# PostgreSQL's text cannot hold a NUL, so a noncharacter stands in for it.
_ESCAPES = {"\0": "\uffff\ufffe", "\uffff": "\uffff\uffff"}
_ESCAPING = str.maketrans(_ESCAPES)
_TEXT_TYPES = frozenset({25, 1009})
_ESCAPED = re.compile("\uffff(.)")


class Rows:
    def __init__(self, rows: list[Row]) -> None:
        self._rows = rows

    def __iter__(self) -> Iterator[Row]:
        return iter(self._rows)

    def fetchall(self) -> list[Row]:
        return self._rows

    def fetchone(self) -> Any:
        return self._rows[0] if self._rows else None

    def column(self) -> list[Any]:
        return [row[0] for row in self._rows]


class SpaceSql:
    """In a query, `space.` is this space's schema, and a value is `$1` or `?`."""

    def __init__(self, connection: "Connection[Row]", schema: str) -> None:
        self.connection, self.schema = connection, schema

    def execute(self, query: str, values: Sequence[object] = (), /) -> Rows:
        return _rows_of(self._send(query, values))

    def executemany(self, query: str, rows: Iterable[Sequence[object]], /) -> None:
        escaped = [[*map(_escaped, row)] for row in rows]
        if len(escaped) == 1:  # spares the round trip that ends a pipeline
            self.connection.execute(_translated(query, self.schema), escaped[0])
        elif escaped:
            self.connection.cursor().executemany(_translated(query, self.schema), escaped)

    def _send(self, query: str, values: Sequence[object]) -> "Cursor[Row]":
        return self.connection.execute(
            _translated(query, self.schema), [*map(_escaped, values)], binary=True
        )


class PipelinedSql(SpaceSql):
    """Holds back each `executemany` until the next `execute`, so that they share a round trip."""

    def __init__(self, db: SpaceSql) -> None:
        super().__init__(db.connection, db.schema)
        self._waiting: list[tuple[str, list[Sequence[object]]]] = []

    def execute(self, query: str, values: Sequence[object] = (), /) -> Rows:
        if not self._waiting:
            return super().execute(query, values)
        waiting, self._waiting = self._waiting, []
        with self.connection.pipeline():
            for statement in waiting:
                super().executemany(*statement)
            cursor = self._send(query, values)
        return _rows_of(cursor)

    def executemany(self, query: str, rows: Iterable[Sequence[object]], /) -> None:
        if listed := list(rows):
            self._waiting.append((query, listed))

    @property
    def is_waiting(self) -> bool:
        return bool(self._waiting)


class QueryValues(list[object]):
    """Collects a query's values as it is built. Calling it adds one and gives its placeholder."""

    def __call__(self, value: object) -> str:
        self.append(value)
        return f"${len(self)}"


def _rows_of(cursor: "Cursor[Row]") -> Rows:
    if not ((result := cursor.pgresult) and result.nfields):
        return Rows([])
    if _TEXT_TYPES.isdisjoint(map(result.ftype, range(result.nfields))):
        return Rows(cursor.fetchall())
    return Rows([(*map(_unescaped, row),) for row in cursor.fetchall()])


@lru_cache(maxsize=1 << 10)
def _translated(query: str, schema: str) -> bytes:
    numbers = count(1)
    numbered = re.sub(r"\?", lambda _: f"${next(numbers)}", query)
    return re.sub(r"\bspace\.|\bmnemon_server_", f"{schema}.", numbered).encode()


def _escaped(value: Any) -> object:
    if isinstance(value, str):
        return value.translate(_ESCAPING) if "\0" in value or "\uffff" in value else value
    if not isinstance(value, list | tuple):
        return value
    if value and type(value[0]) is int:  # several times quicker than psycopg's own adapter
        return f"{{{','.join(map(str, value))}}}"
    return [*map(_escaped, value)]


def _unescaped(value: Any) -> object:
    if type(value) is str and "\uffff" in value:
        return _ESCAPED.sub(lambda found: "\uffff" if found[1] == "\uffff" else "\0", value)
    return [*map(_unescaped, value)] if type(value) is list else value
