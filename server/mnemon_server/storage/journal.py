"""The journal: each change to a record, with its state before and after, under its operation.

The same two tables stand in every `mnemon.db`, where they commit with the change itself, and in the
journals of the file tiers. A PostgreSQL space has them too, so the SQL here suits both databases.
These functions run inside the caller's transaction.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple, Protocol

from mnemon_protocol.base import Tier
from mnemon_protocol.errors import Conflict
from mnemon_protocol.history import Change, HistoryItem, ListHistoryParams, Origin
from mnemon_server.storage.clock import tick

SUMMARY_CHARACTERS = 160
ERASED = "erased"

TABLES = (
    """CREATE TABLE IF NOT EXISTS mnemon_server_operations (
        id TEXT PRIMARY KEY, method TEXT NOT NULL, at TEXT NOT NULL, client TEXT NOT NULL,
        session_id TEXT, turn_id TEXT, run_id TEXT) WITHOUT ROWID""",
    """CREATE TABLE IF NOT EXISTS mnemon_server_changes (
        seq INTEGER PRIMARY KEY AUTOINCREMENT, operation_id TEXT NOT NULL, tier TEXT NOT NULL,
        written_ns INTEGER NOT NULL, erased INTEGER NOT NULL DEFAULT 0,
        subject TEXT NOT NULL, action TEXT NOT NULL, summary TEXT NOT NULL,
        before TEXT, after TEXT)""",
    "CREATE INDEX IF NOT EXISTS mnemon_server_changes_operation"
    " ON mnemon_server_changes (operation_id)",
    "CREATE INDEX IF NOT EXISTS mnemon_server_changes_subject ON mnemon_server_changes (subject)",
)

_ORIGIN = ("id", "method", "at", "client", "session_id", "turn_id", "run_id")
OPERATION_COLUMNS = ", ".join(_ORIGIN)
CHANGE_COLUMNS = "operation_id, tier, written_ns, erased, subject, action, summary, before, after"
_ROWS = (
    f"SELECT seq, {OPERATION_COLUMNS}, {CHANGE_COLUMNS} FROM mnemon_server_changes"
    " JOIN mnemon_server_operations ON id = operation_id"
)
ADD_OPERATION = (
    f"INSERT INTO mnemon_server_operations ({OPERATION_COLUMNS}) VALUES (?{', ?' * 6})"
    " ON CONFLICT DO NOTHING"
)
ADD_CHANGE = f"INSERT INTO mnemon_server_changes ({CHANGE_COLUMNS}) VALUES (?{', ?' * 8})"
_VALUES_PER_QUERY = 500


class Sql(Protocol):
    """A connection with the interface of `sqlite3`."""

    def execute(self, query: str, values: Sequence[Any] = ..., /) -> Any: ...

    def executemany(self, query: str, rows: Iterable[Sequence[Any]], /) -> object: ...


class Step(NamedTuple):
    """One record's change of state. The tier encodes the states, and None means absent."""

    subject: str
    action: str
    summary: str
    before: str | None
    after: str | None


class Reversal(NamedTuple):
    """The steps that would take some operations back, one for each record, latest first."""

    steps: list[Step]
    written_ns: int


class JournalRow(NamedTuple):
    """A step as a journal holds it, to be carried into another."""

    operation: tuple[str | None, ...]
    operation_id: str
    tier: str
    written_ns: int
    erased: int
    subject: str
    action: str
    summary: str
    before: str | None
    after: str | None

    @property
    def key(self) -> tuple[str, int, str]:
        return self.operation_id, self.written_ns, self.subject


def record(db: Sql, origin: Origin, tier: Tier, steps: Iterable[Step]) -> None:
    db.executemany(ADD_OPERATION, [[getattr(origin, column) for column in _ORIGIN]])
    now = tick()
    db.executemany(
        ADD_CHANGE,
        (
            (origin.id, tier, now, 0, subject, action, summary[:SUMMARY_CHARACTERS], before, after)
            for subject, action, summary, before, after in steps
        ),
    )


def history(
    db: Sql, tier: Tier, query: ListHistoryParams, space_id: str | None = None
) -> list[HistoryItem]:
    """Newest first. One item more than `query.limit` shows that more follow."""
    changes = "SELECT operation_id FROM mnemon_server_changes"
    conditions = {
        "method LIKE ?": query.family and f"{query.family}.%",
        f"EXISTS ({changes} WHERE operation_id = o.id AND tier = ?)": tier,
        f"id IN ({changes} WHERE subject = ?)": query.id,
        "id = ?": query.operation_id,
        "id < ?": query.cursor,
        "session_id = ?": query.session_id,
        "turn_id = ?": query.turn_id,
        "run_id = ?": query.run_id,
    }
    given = {condition: value for condition, value in conditions.items() if value is not None}
    rows = db.execute(
        f"SELECT {OPERATION_COLUMNS} FROM mnemon_server_operations o"
        f" WHERE {' AND '.join(given)} ORDER BY id DESC LIMIT ?",
        [*given.values(), query.limit + 1],
    )
    return [_item(db, tier, space_id, tuple(row), query) for row in rows.fetchall()]


def _item(
    db: Sql, tier: Tier, space_id: str | None, row: Sequence[str], query: ListHistoryParams
) -> HistoryItem:
    """One operation with its changes.

    It needs no filter by tier, since a journal holds only one, so the index alone counts and orders
    the steps of a large import.
    """
    mine = "FROM mnemon_server_changes WHERE operation_id = ?"
    (count,) = db.execute(f"SELECT count(*) {mine}", (row[0],)).fetchone()
    order, values = ("subject <> ?, seq", [query.id]) if query.id else ("seq", [])
    shown = db.execute(
        f"SELECT subject, action, summary, erased {mine} ORDER BY {order} LIMIT ?",
        (row[0], *values, query.change_limit),
    )
    changes = [
        Change(
            tier=tier,
            id=subject,
            action=action,
            summary=summary,
            space_id=space_id,
            erased=bool(erased) or None,
        )
        for subject, action, summary, erased in shown
    ]
    origin = dict(zip(_ORIGIN, row, strict=True))
    return HistoryItem.model_validate(origin | {"changes": changes, "change_count": count})


def reversal(db: Sql, tier: Tier, operation_ids: Sequence[str]) -> Reversal | None:
    """The steps that undo these operations, or None if they changed nothing here.

    The tier must still check that each record is in its step's `before` state, under its lock, and
    raise `in_the_way` if not. Comparing states, not log positions, also catches the changes of
    programs that keep no journal, and lets an operation be undone once later ones have been.
    """
    query = (
        "SELECT seq, subject, summary, before, after, erased, written_ns"
        " FROM mnemon_server_changes WHERE tier = ? AND operation_id"
    )
    rows = [
        tuple(row)
        for among, some in _in_parts(operation_ids)
        for row in db.execute(f"{query} {among}", (tier, *some))
    ]
    rows.sort(reverse=True)
    steps: dict[str, Step] = {}
    for _, subject, summary, before, after, erased, _ in rows:
        if erased:
            raise Conflict(f"{subject} was erased, which cannot be undone.", id=subject)
        later = steps.get(subject)
        if later and later.after != after:
            raise in_the_way(subject)
        steps[subject] = Step(subject, "undone", summary, later.before if later else after, before)
    return Reversal(list(steps.values()), rows[0][-1]) if rows else None


def in_the_way(subject: str) -> Conflict:
    return Conflict(
        f"{subject} has changed since, so nothing was undone. If history.list shows the later "
        "change, undo that one first.",
        id=subject,
    )


def steps_of(db: Sql, tier: Tier, subject: str) -> list[tuple[Origin, Step]]:
    """Everything that happened to one record, oldest first."""
    rows = db.execute(
        f"SELECT {OPERATION_COLUMNS}, subject, action, summary, before, after"
        " FROM mnemon_server_changes JOIN mnemon_server_operations ON id = operation_id"
        " WHERE subject = ? AND tier = ? ORDER BY seq",
        (subject, tier),
    )
    split = len(_ORIGIN)
    return [
        (Origin.model_validate(dict(zip(_ORIGIN, row, strict=False))), Step(*row[split:]))
        for row in map(tuple, rows)
    ]


def scrub(db: Sql, subjects: Sequence[str]) -> None:
    """Drop the text of these records, keeping the fact that they changed."""
    for among, some in _in_parts(subjects):
        db.execute(
            "UPDATE mnemon_server_changes SET summary = '', before = NULL, after = NULL, erased = 1"
            f" WHERE subject {among}",
            some,
        )


def rows_after(db: Sql, seq: int, limit: int) -> dict[int, JournalRow]:
    """The rows after `seq`, oldest first, keyed by their `seq`."""
    rows = db.execute(f"{_ROWS} WHERE seq > ? ORDER BY seq LIMIT ?", (seq, limit))
    return {row[0]: _row(row) for row in rows}


def rows_of(db: Sql, subjects: Sequence[str]) -> list[JournalRow]:
    return [
        _row(row)
        for among, some in _in_parts(subjects)
        for row in db.execute(f"{_ROWS} WHERE subject {among}", some)
    ]


def adopt(db: Sql, rows: Sequence[JournalRow]) -> None:
    db.executemany(ADD_OPERATION, dict.fromkeys(row.operation for row in rows))
    db.executemany(ADD_CHANGE, [row[1:] for row in rows])


def _row(row: Sequence[Any]) -> JournalRow:
    split = 1 + len(_ORIGIN)
    return JournalRow(tuple(row[1:split]), *row[split:])


def _in_parts(values: Sequence[str]) -> Iterator[tuple[str, Sequence[str]]]:
    """Split `values` into batches, and yield an `IN` condition with the values of each."""
    distinct = [*dict.fromkeys(values)]
    for start in range(0, len(distinct), _VALUES_PER_QUERY):
        some = distinct[start : start + _VALUES_PER_QUERY]
        yield f"IN (?{', ?' * (len(some) - 1)})", some
