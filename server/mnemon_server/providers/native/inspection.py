"""Checks a `mnemon.db` that came in a Pack, before it is trusted as a space."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from mnemon_server.providers.native import schema
from mnemon_server.storage.database import connect
from mnemon_server.storage.source_files import SourceFiles

_TRIGGERS = "SELECT name, sql FROM sqlite_master WHERE type = 'trigger'"
_COLUMNS = """SELECT t.name, c.name FROM sqlite_master t, pragma_table_info(t.name) c
    WHERE t.type = 'table' AND t.name LIKE 'mnemon_server_%'"""
_CITED = "SELECT source_files FROM mnemon_server_standings WHERE source_files >= ''"
_TEXTS_PER_BATCH = 1_000


def vet(path: Path) -> None:
    """Raise `ValueError` for an invalid store. Reset its triggers, which our writes would run."""
    with closing(connect(path, writable=True)) as db, closing(sqlite3.connect(":memory:")) as ours:
        if (layout := schema.layout_of(db)) is None:
            raise ValueError("a database is no memory store")
        if layout.is_newer:
            raise ValueError("a space is from a newer mnemon-server; upgrade this one")
        if layout.extended:
            schema.create(ours)
            if not set(ours.execute(_COLUMNS)) <= set(db.execute(_COLUMNS)):
                raise ValueError("a memory store lacks some of its tables")
            for (files,) in db.execute(_CITED):
                SourceFiles.model_validate_json(files)
        wanted, found = set(ours.execute(_TRIGGERS)), set(db.execute(_TRIGGERS))
        for name, _ in found - wanted:
            db.execute('DROP TRIGGER "{}"'.format(name.replace('"', '""')))
        for _, statement in wanted - found:
            db.execute(statement)


def current_texts(path: Path) -> Iterator[list[str]]:
    with closing(connect(path, writable=False)) as db:
        rows = db.execute("SELECT CAST(content AS BLOB) FROM insights WHERE +deleted_at IS NULL")
        while batch := rows.fetchmany(_TEXTS_PER_BATCH):
            yield [text.decode(errors="replace") for (text,) in batch if text]


def link_count(path: Path) -> int:
    with closing(connect(path, writable=False)) as db:
        return int(db.execute("SELECT count(*) FROM edges").fetchone()[0])


def last_arrival(path: Path) -> int:
    with closing(connect(path, writable=False)) as db:
        return int(db.execute("SELECT ifnull(max(rowid), 0) FROM insights").fetchone()[0])
