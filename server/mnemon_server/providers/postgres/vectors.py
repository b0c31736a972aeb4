"""One model's vectors in one space. Each model has its own table, so they are never mixed.

HNSW indexes their sign bits, which are also what the first stage of a native space scans. `packed`
holds what the final ranking needs.
"""

from collections.abc import Sequence
from hashlib import sha256

from mnemon_server.providers.postgres.session import SpaceSql
from mnemon_server.search.arrays import Floats
from mnemon_server.search.reranking import centre_of

_SAMPLE = 400


def signs_of(vector: Floats) -> str:
    return bytes((vector > 0).view("u1") + ord("0")).decode()


class Vectors:
    def __init__(self, identity: str) -> None:
        self.identity = identity
        self._name = f"vectors_{sha256(identity.encode()).hexdigest()[:16]}"
        self.table = f"space.{self._name}"
        self._exists = False
        self._centre: tuple[int, Floats] | None = None

    def last(self, db: SpaceSql) -> int | None:
        """The last embedded arrival, as they are embedded in order. None if there is no table."""
        if not self._exists:
            known = db.execute("SELECT 1 FROM space.models WHERE identity = $1", [self.identity])
            if not known.fetchone():
                return None
            self._exists = True
        return int(db.execute(f"SELECT coalesce(max(arrival), 0) FROM {self.table}").fetchone()[0])

    def centre(self, db: SpaceSql, last: int, dimension: int) -> Floats:
        """The mean of a sample of vectors, taken again once the space has grown by a quarter."""
        if self._centre is None or last > 1.25 * self._centre[0]:
            sample = db.execute(
                f"SELECT packed FROM {self.table} WHERE arrival = ANY($1::bigint[])",
                [[*range(last, 0, -(last // _SAMPLE | 1))]],
            ).column()
            self._centre = last, centre_of(sample, dimension)
        return self._centre[1]

    def claim(self, db: SpaceSql) -> bool:
        """Try to take the lock that lets only one transaction embed for this model."""
        query = "SELECT pg_try_advisory_xact_lock(hashtextextended($1, 0))"
        return bool(db.execute(query, [db.schema + self._name]).fetchone()[0])

    def create(self, db: SpaceSql, dimension: int) -> None:
        db.execute(
            f"""CREATE TABLE {self.table} (
                arrival bigint PRIMARY KEY REFERENCES space.memories ON DELETE CASCADE,
                signs bit({dimension}) NOT NULL, packed bytea STORAGE MAIN NOT NULL)"""
        )
        db.execute(f"CREATE INDEX ON {self.table} USING hnsw (signs bit_hamming_ops)")
        db.execute("INSERT INTO space.models VALUES ($1, $2)", [self.identity, self._name])

    def add(self, db: SpaceSql, rows: Sequence[tuple[int, str, bytes]]) -> None:
        """Insert rows of arrival, sign bits and packed vectors, skipping erased memories."""
        db.executemany(
            f"INSERT INTO {self.table} SELECT arrival, $2::varbit, $3 FROM space.memories"
            " WHERE arrival = $1 FOR KEY SHARE",
            rows,
        )

    def near_earlier(self, db: SpaceSql, first: int, differing: int) -> list[tuple[int, bytes]]:
        """The earlier vectors that are close to any from the arrival `first` on."""
        return db.execute(
            f"""SELECT arrival, packed FROM {self.table} WHERE arrival < $1 AND arrival = ANY(ARRAY(
                SELECT near.arrival FROM {self.table} fresh, LATERAL (
                    SELECT arrival, signs <~> fresh.signs AS distance FROM {self.table}
                    ORDER BY distance LIMIT 8) near
                WHERE fresh.arrival >= $1 AND distance <= $2)) ORDER BY arrival""",
            [first, differing],
        ).fetchall()
