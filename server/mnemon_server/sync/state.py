"""Sync's database for one root: every record, and what each remote had at the last sync."""

import json
import sqlite3
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, closing
from hashlib import sha256
from typing import Any, NamedTuple

from pydantic_core import from_json, to_json

from mnemon_server.merge.records import PortableRecord, RecordVersion, Value, from_line
from mnemon_server.storage.database import connect, transaction, truncate_log, vacuum
from mnemon_server.storage.root import Root
from mnemon_server.sync.values import KINDS, kind_of

BATCH = 5_000
"""Keys are random, so each commit rewrites most pages of an index. Larger batches mean fewer."""
_CACHE_KIB = 32_768
LOST = "lost"
"""A value of `StateRow.seen`: the record vanished or reappeared, and history does not say why."""
_AMONG = "IN (SELECT value FROM json_each(?))"
_TABLES = """
    CREATE TABLE IF NOT EXISTS records (
        key TEXT PRIMARY KEY, shard TEXT NOT NULL, seen TEXT, live INTEGER, line TEXT NOT NULL);
    CREATE INDEX IF NOT EXISTS records_shard ON records (shard);
    CREATE INDEX IF NOT EXISTS records_lost ON records (seen) WHERE seen = 'lost';
    CREATE TABLE IF NOT EXISTS shards (shard TEXT PRIMARY KEY, changes INTEGER) WITHOUT ROWID;
    CREATE TABLE IF NOT EXISTS synced (
        folder TEXT, shard TEXT, blob TEXT, changes INTEGER,
        PRIMARY KEY (folder, shard)) WITHOUT ROWID;
    CREATE TABLE IF NOT EXISTS meta (name TEXT PRIMARY KEY, value TEXT) WITHOUT ROWID;
    CREATE TABLE IF NOT EXISTS arriving (
        key TEXT PRIMARY KEY, phase INTEGER, position TEXT, line TEXT);
    CREATE INDEX IF NOT EXISTS arriving_order ON arriving (phase, position);
    CREATE TABLE IF NOT EXISTS intents (key TEXT PRIMARY KEY, line TEXT);
    CREATE TABLE IF NOT EXISTS held (key TEXT PRIMARY KEY, line TEXT, rejected INTEGER);
    CREATE TABLE IF NOT EXISTS bases (key TEXT, version TEXT, value TEXT, UNIQUE (key, version));
    PRAGMA user_version = 1;
"""


class StateRow(NamedTuple):
    record: PortableRecord
    seen: str | None
    """A digest of the store's value at the last save. A different value is a local change."""


def shard_of(key: str) -> str:
    """The key's remote file: one of 1,024, so that each stays small. Documents have their own."""
    number = int.from_bytes(sha256(key.encode()).digest()[:2]) % 1024
    group = "documents" if kind_of(key) == "document" else "records"
    return f"{group}/{number // 32:02}/{number % 32:02}"


def _staged(data: bytes) -> PortableRecord:
    """Staged records are stored with their version ids, which are slow to compute."""
    key, heads, past, erased = from_json(data)
    versions = {name: RecordVersion(*fields) for name, fields in heads.items()}
    return PortableRecord(key, versions, frozenset(past), erased)


class SyncState:
    """Only the holder of the sync lock writes."""

    def __init__(self, root: Root, *, scratch: bool = False) -> None:
        """With `scratch` it is a temporary copy, for a dry run."""
        path = root.sync_state
        if scratch:
            self._db = sqlite3.connect("", isolation_level=None)
            if path.exists():
                with closing(connect(path, writable=True)) as original:
                    original.backup(self._db)
        else:
            self._db = connect(path, writable=True, create=True)
        self._db.execute(f"PRAGMA cache_size = -{_CACHE_KIB}")
        if not self._db.execute("PRAGMA user_version").fetchone()[0]:
            self._db.executescript(f"BEGIN; {_TABLES} COMMIT;")

    def close(self) -> None:
        self._db.close()

    def writing(self) -> AbstractContextManager[None]:
        return transaction(self._db)

    def meta(self, name: str) -> Any:
        row = self._db.execute("SELECT value FROM meta WHERE name = ?", [name]).fetchone()
        return json.loads(row[0]) if row else None

    def set_meta(self, name: str, value: object) -> None:
        self._db.execute("INSERT OR REPLACE INTO meta VALUES (?, ?)", (name, json.dumps(value)))

    def rows(self, keys: Iterable[str]) -> dict[str, StateRow]:
        """An unknown key gets an empty row."""
        rows = {key: StateRow(PortableRecord(key), None) for key in keys}
        query = f"SELECT key, line, seen FROM records WHERE key {_AMONG}"
        found = self._db.execute(query, [json.dumps([*rows])])
        return rows | {key: StateRow(from_line(line), seen) for key, line, seen in found}

    def seen(self, keys: Sequence[str]) -> dict[str, str | None]:
        """Only the `seen` field of `rows`, which is much faster to read."""
        query = f"SELECT key, seen FROM records WHERE key {_AMONG}"
        return dict(self._db.execute(query, [json.dumps(keys)]))

    def records(self) -> Iterator[PortableRecord]:
        return (from_line(line) for (line,) in self._db.execute("SELECT line FROM records"))

    def keys(self, prefix: str) -> list[str]:
        """`prefix` ends with a slash."""
        query = "SELECT key FROM records WHERE key > ? AND key < ?"
        return [key for (key,) in self._db.execute(query, (prefix, f"{prefix[:-1]}0"))]

    def count_live(self, pattern: str = "[dem]*") -> int:
        """`pattern` is a glob for keys. The default matches documents, entries and memories."""
        query = "SELECT count(*) FROM records WHERE live AND key GLOB ?"
        return int(self._db.execute(query, [pattern]).fetchone()[0])

    def save(self, rows: Sequence[StateRow]) -> None:
        lines = {row.record.key: row.record.line() for row in rows}
        shards = {key: shard_of(key) for key in lines}
        keys = json.dumps([*lines])
        before = dict(self._db.execute(f"SELECT key, line FROM records WHERE key {_AMONG}", [keys]))
        self._db.executemany(
            "INSERT OR REPLACE INTO records VALUES (?, ?, ?, ?, ?)",
            [(r.key, shards[r.key], seen, r.is_live, lines[r.key]) for r, seen in rows],
        )
        self._db.executemany(
            "INSERT INTO shards VALUES (?, 1) ON CONFLICT DO UPDATE SET changes = changes + 1",
            {(shards[key],) for key, line in lines.items() if before.get(key) != line},
        )
        self._db.execute(f"DELETE FROM intents WHERE key {_AMONG}", [keys])
        if erased := [r.key for r, _ in rows if r.erased and before.get(r.key) != lines[r.key]]:
            for table in ("held", "bases", "arriving"):
                self._db.execute(f"DELETE FROM {table} WHERE key {_AMONG}", [json.dumps(erased)])
            self.set_meta("unscrubbed", True)

    def scrub(self) -> None:
        """Removes erased text from the file and its log."""
        vacuum(self._db)
        if truncate_log(self._db):
            self.set_meta("unscrubbed", False)

    def lines_in(self, shard: str) -> dict[str, str]:
        return dict(self._db.execute("SELECT key, line FROM records WHERE shard = ?", [shard]))

    def has_lost(self) -> bool:
        return bool(self._db.execute("SELECT 1 FROM records WHERE seen = 'lost'").fetchone())

    def lost(self) -> Iterator[PortableRecord]:
        rows = self._db.execute("SELECT line FROM records WHERE seen = 'lost'")
        return (from_line(line) for (line,) in rows)

    def rivals(self) -> list[PortableRecord]:
        query = """SELECT line FROM records WHERE NOT live AND instr(line, '"rivals":')"""
        return [from_line(line) for (line,) in self._db.execute(query)]

    def erased_documents(self) -> list[str]:
        query = """SELECT substr(key, 10) FROM records
            WHERE key GLOB 'document/*' AND NOT live AND json_extract(line, '$.erased')"""
        return [document_id for (document_id,) in self._db.execute(query)]

    def count_changes(self) -> int:
        return int(self._db.execute("SELECT total(changes) FROM shards").fetchone()[0])

    def changed_shards(self, folder: str, blobs: Mapping[str, str]) -> list[str]:
        """The shards that either side changed since the last sync. `blobs` is the remote's."""
        changes = dict(self._db.execute("SELECT shard, changes FROM shards"))
        rows = self._db.execute(
            "SELECT shard, blob, changes FROM synced WHERE folder = ?", [folder]
        )
        synced = {shard: (blob, count) for shard, blob, count in rows}
        return sorted(
            s for s in {*changes, *blobs} if synced.get(s) != (blobs.get(s), changes.get(s))
        )

    def mark_synced(self, folder: str, blobs: Mapping[str, str | None]) -> None:
        self._db.executemany(
            "INSERT OR REPLACE INTO synced"
            " VALUES (?1, ?2, ?3, (SELECT changes FROM shards WHERE shard = ?2))",
            [(folder, shard, blob) for shard, blob in blobs.items()],
        )

    def stage(self, record: PortableRecord) -> None:
        """Queues a record. Erasures go first, so that nothing is written only to be erased."""
        phase = -1 if record.erased else KINDS.index(kind_of(record.key))
        if kind_of(record.key) == "space" and not record.is_live:
            phase = len(KINDS)  # it is deleted only once it is empty
        created_at = record.head.value.get("createdAt", "") if record.head else ""
        row = record.key, phase, f"{created_at} {record.key}", to_json(record)
        self._db.execute("INSERT OR REPLACE INTO arriving VALUES (?, ?, ?, ?)", row)

    def staged(self) -> Iterator[list[PortableRecord]]:
        """Yields the queued records in batches, phase by phase and oldest first."""
        for phase in range(-1, len(KINDS) + 1):
            after, size = "", 10 if phase == KINDS.index("document") else BATCH
            query = (
                "SELECT position, line FROM arriving WHERE phase = ? AND position > ?"
                " ORDER BY 1 LIMIT ?"
            )
            while rows := self._db.execute(query, (phase, after, size)).fetchall():
                yield [_staged(line) for _, line in rows]
                after = rows[-1][0]

    def has_staged(self) -> bool:
        return bool(self._db.execute("SELECT 1 FROM arriving").fetchone())

    def has_staged_text(self, text: str) -> bool:
        query = "SELECT 1 FROM arriving WHERE instr(line, ?)"
        return bool(self._db.execute(query, [text.encode()]).fetchone())

    def unstage(self) -> None:
        if self.has_staged():
            self._db.execute("DELETE FROM arriving")

    def intend(self, records: Iterable[PortableRecord]) -> None:
        """Saves records before they are written, so that a killed write is recognised later."""
        rows = [(record.key, record.line()) for record in records]
        self._db.executemany("INSERT OR REPLACE INTO intents VALUES (?, ?)", rows)

    def intents(self, keys: Iterable[str]) -> dict[str, PortableRecord]:
        query = f"SELECT key, line FROM intents WHERE key {_AMONG}"
        return {k: from_line(line) for k, line in self._db.execute(query, [json.dumps([*keys])])}

    def hold(self, record: PortableRecord) -> None:
        self._db.execute(
            "INSERT INTO held VALUES (?1, ?2, 0)"
            " ON CONFLICT DO UPDATE SET line = ?2, rejected = rejected AND line = ?2",
            (record.key, record.line()),
        )

    def release(self, key: str) -> None:
        self._db.execute("DELETE FROM held WHERE key = ?", [key])

    def reject(self, key: str) -> None:
        self._db.execute("UPDATE held SET rejected = 1 WHERE key = ?", [key])

    def held(self) -> list[PortableRecord]:
        """The records that wait for approval, except those approved on another machine since."""
        rows = self._db.execute("SELECT line FROM held WHERE NOT rejected ORDER BY rowid")
        records = [from_line(line) for (line,) in rows]
        ours = self.rows(record.key for record in records)
        return [record for record in records if record.versions_new_to(ours[record.key].record)]

    def add_base(self, key: str, version: str, value: Value) -> None:
        row = key, version, json.dumps(value)
        self._db.execute("INSERT OR IGNORE INTO bases VALUES (?, ?, ?)", row)

    def base(self, theirs: PortableRecord) -> Value | None:
        """The value of the latest local version that `theirs` follows, for a three-way merge."""
        row = self._db.execute(
            f"SELECT value FROM bases WHERE key = ? AND version {_AMONG} ORDER BY rowid DESC",
            (theirs.key, json.dumps([*theirs.past])),
        ).fetchone()
        return json.loads(row[0]) if row else None
