"""Removes erased text from PostgreSQL's files, where it stays in dead rows until a rewrite."""

import time

from mnemon_server.providers.postgres.session import SpaceSql

_TABLES_WITH_TEXT = ("memories", "changes", "edges")
_PATIENCE_SECONDS = 5
_POLL_SECONDS = 0.05
_FILES = "SELECT pg_relation_filenode(name::regclass)::bigint FROM unnest($1::text[]) name"
# A rewrite keeps every row that a transaction from before the erasure might still see.
_OLDER = """SELECT 1 FROM pg_stat_activity WHERE datname = current_database()
    AND pid <> pg_backend_pid() AND backend_type IS DISTINCT FROM 'autovacuum worker'
    AND greatest(age(backend_xmin), age(backend_xid)) > age($1::text::xid)"""


def command(schema: str) -> str:
    return f"VACUUM FULL {', '.join(f'{schema}.{table}' for table in _TABLES_WITH_TEXT)}"


def rewrite_tables(db: SpaceSql) -> str | None:
    """Run `VACUUM FULL`, outside a transaction. Returns the reason if old rows may remain."""
    (now,) = db.execute("SELECT pg_current_xact_id()::xid::text").fetchone()
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while db.execute(_OLDER, [now]).fetchone():
        if time.monotonic() > deadline:
            return "An older transaction can still see them."
        time.sleep(_POLL_SECONDS)
    tables = [[f"{db.schema}.{table}" for table in _TABLES_WITH_TEXT]]
    before = db.execute(_FILES, tables).column()
    db.execute(command(db.schema))  # it may skip a table with only a warning
    if set(before) & set(db.execute(_FILES, tables).column()):
        return "This role may not rewrite the tables."
    return None
