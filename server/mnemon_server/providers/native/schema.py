"""The tables of `mnemon.db`: the Go program's, and ours beside them.

Our triggers and indexes also run inside the Go program, so they use nothing but plain SQL.
"""

import sqlite3
from typing import NamedTuple

from mnemon_protocol.memories import REQUESTED_TAG
from mnemon_server.storage import journal

FORMAT_VERSION = 1
FEED_LENGTH = 100_000
# Above that many rows, the Go program deletes those that were accessed fewer times than this.
MOST_BEFORE_PRUNING, IMMUNE_ACCESS_COUNT = 1_000, 3

# The Go program adds its other indexes by name when it first opens the file. Until then, writes
# are spared their cost.
_SHARED = (
    """CREATE TABLE insights (
        id TEXT PRIMARY KEY, content TEXT NOT NULL, category TEXT DEFAULT 'general',
        importance INTEGER DEFAULT 3, tags TEXT DEFAULT '[]', entities TEXT DEFAULT '[]',
        source TEXT DEFAULT 'user', access_count INTEGER DEFAULT 0, stored_at TEXT,
        created_at TEXT NOT NULL, updated_at TEXT NOT NULL, deleted_at TEXT,
        last_accessed_at TEXT, embedding BLOB, effective_importance REAL DEFAULT 0.5)""",
    """CREATE TABLE edges (
        source_id TEXT NOT NULL, target_id TEXT NOT NULL,
        edge_type TEXT NOT NULL
            CHECK(edge_type IN ('temporal','semantic','causal','entity','supersedes')),
        weight REAL DEFAULT 1.0, metadata TEXT DEFAULT '{}', created_at TEXT NOT NULL,
        PRIMARY KEY (source_id, target_id, edge_type),
        FOREIGN KEY (source_id) REFERENCES insights(id) ON DELETE CASCADE,
        FOREIGN KEY (target_id) REFERENCES insights(id) ON DELETE CASCADE)""",
    """CREATE TABLE oplog (
        id INTEGER PRIMARY KEY AUTOINCREMENT, operation TEXT NOT NULL, insight_id TEXT,
        detail TEXT DEFAULT '', created_at TEXT NOT NULL)""",
    # With version 0 the Go program would take its own float32 vectors for float64 and ruin them.
    "PRAGMA user_version = 1",
)


def _is_list(column: str) -> str:
    kind = f"CASE WHEN typeof({column}) = 'text' AND json_valid({column}) THEN json_type({column})"
    return f"{kind} ELSE '' END IN ('array', 'null')"


_DAY = "[0-9][0-9][0-9][0-9]-[01][0-9]-[0-3][0-9]"
_TIME = "[0-2][0-9]:[0-5][0-9]:[0-6][0-9]"

SOUND = f"""(
    typeof(id) = 'text' AND typeof(content) = 'text' AND typeof(category) = 'text'
    AND typeof(importance) = 'integer' AND typeof(source) = 'text'
    AND {_is_list("tags")} AND {_is_list("entities")}
    AND typeof(created_at) = 'text' AND created_at GLOB '{_DAY}T{_TIME}[Z.+-]*')"""
"""The SQL condition that a row of `insights` can be read as a memory."""

MALFORMED = f"deleted_at IS NULL AND NOT {SOUND}"

BRANCH_TAG = "branch:"
BRANCH_TAGGED = f"""category = 'context' AND source = 'agent' AND instr(tags, '"{BRANCH_TAG}')"""
"""How dsh-mnemon archives a Runtime entry that is limited to git branches."""

MAY_BE_REQUESTED = f"(instr(tags, '{REQUESTED_TAG}') OR instr(tags, '\\u00'))"
"""True of every row with that tag, even if JSON escapes spell it."""

STATUS_COLUMNS = "memory_id, state, superseded_by, expires_at, branches, source_files"


_DESCRIBING = "content, category, importance, tags, entities, source, created_at"


def _entities(row: str) -> str:
    return f"json_each(CASE WHEN json_valid({row}.entities) THEN {row}.entities ELSE '[]' END)"


def _mentions(row: str, beside: str = "") -> str:
    return (
        f"INSERT OR IGNORE INTO mnemon_server_mentions SELECT DISTINCT value, {row}.rowid"
        f" FROM {beside} {_entities(row)} WHERE type = 'text'"
    )


def _feed(row: str, growth: str) -> str:
    last = "SELECT unretired FROM mnemon_server_feed ORDER BY seq DESC LIMIT 1"
    return (
        "INSERT INTO mnemon_server_feed (arrival, memory_id, unretired, token)"
        f" VALUES ({row}.rowid, {row}.id, ({last}) + {growth}, random())"
    )


_OURS = (
    "CREATE TABLE mnemon_server_format (version INTEGER NOT NULL)",
    f"INSERT INTO mnemon_server_format VALUES ({FORMAT_VERSION})",
    *journal.TABLES,
    # A `MemoryStatus`, for the memories whose status `insights` cannot hold.
    """CREATE TABLE mnemon_server_standings (
        memory_id TEXT PRIMARY KEY, state TEXT NOT NULL, superseded_by TEXT, expires_at TEXT,
        branches TEXT, source_files TEXT) WITHOUT ROWID""",
    *(
        f"CREATE INDEX mnemon_server_standings_{column} ON mnemon_server_standings ({column})"
        f" WHERE {column} IS NOT NULL"
        for column in ("superseded_by", "expires_at", "branches", "source_files")
    ),
    # The Go program keeps no edges of a deleted memory. They wait here for an undo or a restore.
    """CREATE TABLE mnemon_server_dormant_edges (
        source_id TEXT, target_id TEXT, edge_type TEXT, weight REAL, metadata TEXT, created_at TEXT,
        PRIMARY KEY (source_id, target_id, edge_type)) WITHOUT ROWID""",
    "CREATE INDEX mnemon_server_dormant_edges_target ON mnemon_server_dormant_edges (target_id)",
    """CREATE TABLE mnemon_server_mentions (
        entity TEXT, arrival INTEGER, PRIMARY KEY (entity, arrival)) WITHOUT ROWID""",
    _mentions("insights", beside="insights,"),
    # Every change to a memory by any program, with a running count. The token tells this file's
    # history from that of a copy, which reaches the same `seq` by other changes.
    """CREATE TABLE mnemon_server_feed (
        seq INTEGER PRIMARY KEY, arrival INTEGER, memory_id TEXT, unretired INTEGER,
        token INTEGER)""",
    """INSERT INTO mnemon_server_feed (unretired, token)
        SELECT count(*), random() FROM insights WHERE deleted_at IS NULL""",
    f"""CREATE TRIGGER mnemon_server_inserted AFTER INSERT ON insights BEGIN
        {_feed("new", "(new.deleted_at IS NULL)")}; {_mentions("new")}; END""",
    f"""CREATE TRIGGER mnemon_server_retired AFTER UPDATE OF deleted_at ON insights BEGIN
        {_feed("new", "(new.deleted_at IS NULL) - (old.deleted_at IS NULL)")}; END""",
    # A row that is edited by hand gets a new rowid, so that every search index reads it again.
    f"""CREATE TRIGGER mnemon_server_edited AFTER UPDATE OF {_DESCRIBING} ON insights BEGIN
        DELETE FROM mnemon_server_mentions WHERE arrival = old.rowid
            AND entity IN (SELECT value FROM {_entities("old")});
        UPDATE insights SET rowid = (SELECT max(rowid) + 1 FROM insights) WHERE rowid = old.rowid;
        END""",
    f"""CREATE TRIGGER mnemon_server_moved AFTER UPDATE OF rowid ON insights BEGIN
        {_feed("old", "0")}; {_feed("new", "0")}; {_mentions("new")}; END""",
    f"""CREATE TRIGGER mnemon_server_deleted AFTER DELETE ON insights BEGIN
        {_feed("old", "-(old.deleted_at IS NULL)")}; END""",
    "CREATE INDEX mnemon_server_content ON insights (content)",
    f"CREATE INDEX mnemon_server_malformed ON insights (deleted_at) WHERE {MALFORMED}",
    f"CREATE INDEX mnemon_server_branch_tagged ON insights (source) WHERE {BRANCH_TAGGED}",
    "CREATE INDEX mnemon_server_corrected ON edges (target_id) WHERE edge_type = 'supersedes'",
    "CREATE INDEX IF NOT EXISTS idx_insights_created ON insights (created_at)",
    "CREATE INDEX IF NOT EXISTS idx_insights_deleted ON insights (deleted_at)",
    "CREATE INDEX IF NOT EXISTS idx_edges_target ON edges (target_id)",
)


# The Go program deletes the edges of a memory that it retires, after marking the row. This is on
# `edges` because a trigger elsewhere that named that table would break when Go rebuilds it.
_KEEP_LINKS = """CREATE TRIGGER IF NOT EXISTS mnemon_server_unlinked AFTER DELETE ON edges
    WHEN EXISTS (SELECT 1 FROM insights
        WHERE id IN (old.source_id, old.target_id) AND +deleted_at IS NOT NULL)
    BEGIN INSERT OR REPLACE INTO mnemon_server_dormant_edges VALUES (old.source_id, old.target_id,
        old.edge_type, old.weight, old.metadata, old.created_at); END"""

ADDITIONS = {
    "mnemon_server_unlinked": _KEEP_LINKS,
    # Every session begins with a list of these memories.
    "mnemon_server_requested": "CREATE INDEX IF NOT EXISTS mnemon_server_requested"
    f" ON insights (created_at) WHERE {MAY_BE_REQUESTED}",
}
"""Statements by the name of what they create. Old or rebuilt files lack these until a write."""


class SchemaFeatures(NamedTuple):
    """Which parts of the schema a file has. Reading never migrates it, so queries adapt."""

    extended: bool
    """It has our tables, which our first write adds."""
    is_newer: bool
    """Our tables are of a format that we do not know, so only the Go program's are read."""
    has_stored_at: bool
    has_additions: bool
    """It has all of `ADDITIONS`."""
    is_shared: bool
    """The Go program has opened it."""

    @property
    def statuses(self) -> str:
        blank = ", ".join(f"NULL AS {column}" for column in STATUS_COLUMNS.split(", "))
        return "mnemon_server_standings" if self.extended else f"(SELECT {blank} WHERE 0)"

    def insights_by(self, index: str) -> str:
        """The table with `index` forced, since SQLite would prefer one of the Go program's."""
        return f"insights INDEXED BY {index}" if self.extended else "insights"


def layout_of(db: sqlite3.Connection) -> SchemaFeatures | None:
    """The file's schema features, or None if it is no memory store."""
    kinds = dict(db.execute("SELECT name, type FROM sqlite_master"))
    tables = {name for name, kind in kinds.items() if kind == "table"}
    if not {"insights", "edges", "oplog"} <= tables:
        return None
    columns = {row[1] for row in db.execute("PRAGMA table_info(insights)")}
    if not {"content", "tags", "entities", "source", "created_at", "deleted_at"} <= columns:
        return None
    ours = "mnemon_server_format" in tables
    newer = ours and is_newer(db)
    added, is_shared = ADDITIONS.keys() <= kinds.keys(), "idx_insights_category" in kinds
    return SchemaFeatures(ours and not newer, newer, "stored_at" in columns, added, is_shared)


def is_newer(db: sqlite3.Connection) -> bool:
    query = "SELECT 1 FROM mnemon_server_format WHERE version > ?"
    return db.execute(query, (FORMAT_VERSION,)).fetchone() is not None


def create(db: sqlite3.Connection) -> None:
    for statement in _SHARED:
        db.execute(statement)
    extend(db)


def extend(db: sqlite3.Connection) -> None:
    """Add our tables, in the transaction of our first write. The Go program's do not change."""
    for statement in (*_OURS, *ADDITIONS.values()):
        db.execute(statement)
