"""The Provider `postgres`: each space is a schema of one database."""

from collections.abc import Mapping

from mnemon_server.contracts.extras import require_extra
from mnemon_server.contracts.provider import About, Namespace
from mnemon_server.contracts.store import Environment
from mnemon_server.providers.postgres import schema
from mnemon_server.providers.postgres.ledger import PostgresLedger
from mnemon_server.providers.postgres.listener import CHANNEL, Listener
from mnemon_server.providers.postgres.session import SpaceSql
from mnemon_server.providers.postgres.settings import PostgresSettings


class PostgresProvider:
    """Implements `Provider`, `Hosting`, `Naming` and `Discovering`."""

    about = About(
        "PostgreSQL",
        "Spaces that a team shares, in PostgreSQL with pgvector.",
        PostgresLedger,
        PostgresSettings,
    )

    def __init__(self, environment: Environment, settings: PostgresSettings) -> None:
        require_extra("postgres")
        from mnemon_server.providers.postgres.pool import Pool

        self._environment = environment
        self._pool = Pool(settings)
        self._listener = Listener(self._pool, environment.remote_changes.add)

    def open(self, space_id: str, connection: Mapping[str, object]) -> PostgresLedger:
        return PostgresLedger(space_id, self._pool, self._listener, self._environment)

    def namespaces(self) -> list[Namespace]:
        with self._pool.session("") as db:
            schema.check_server(db)
        return self._spaces(set_aside=False)

    def discover(self) -> list[str]:
        return [each.external_id for each in self._spaces(set_aside=False)]

    def create(self, space_id: str) -> None:
        with self._pool.transaction(schema.schema_of(space_id)) as db:
            schema.create(db, space_id)

    def name(self, space_id: str, name: str, description: str) -> None:
        with self._pool.transaction(schema.schema_of(space_id)) as db:
            db.execute("UPDATE space.head SET name = $1, description = $2", [name, description])

    def set_aside(self, space_id: str, key: str) -> None:
        self._rename(space_id, key, is_set_aside=True)

    def bring_back(self, space_id: str, key: str) -> None:
        self._rename(key, space_id, is_set_aside=False)

    def keys_set_aside(self) -> list[str]:
        return [each.external_id for each in self._spaces(set_aside=True)]

    def open_set_aside(self, key: str) -> PostgresLedger:
        return self.open(key, {})

    def close(self) -> None:
        self._listener.close()
        self._pool.close()

    def _rename(self, old: str, new: str, *, is_set_aside: bool) -> None:
        """Rename the schema, which hides it from every other client at once."""
        with self._pool.transaction(schema.schema_of(old)) as db:
            if schema.exists(db):
                db.execute("UPDATE space.head SET id = $1, is_set_aside = $2", [new, is_set_aside])
                db.execute(f"ALTER SCHEMA {db.schema} RENAME TO {schema.schema_of(new)}")
                db.execute(f"NOTIFY {CHANNEL}, '{db.schema}'")

    def _spaces(self, *, set_aside: bool) -> list[Namespace]:
        """The spaces that this database role may use."""
        with self._pool.session("") as db:
            schemas = db.execute(
                "SELECT nspname::text FROM pg_namespace WHERE nspname ~ $1"
                " AND has_schema_privilege(oid, 'USAGE') ORDER BY oid",
                [schema.NAME_PATTERN],
            ).column()
            query = "SELECT id, name, description FROM space.head WHERE is_set_aside = $1"
            heads = [SpaceSql(db.connection, each).execute(query, [set_aside]) for each in schemas]
        return [
            Namespace(key, name or key, description, space_id=key)
            for head in heads
            for key, name, description in head
        ]
