"""The tables of a space, which has a schema of its own, and the migrations that make them."""

from hashlib import sha256

from mnemon_protocol.errors import Unavailable, Unsupported
from mnemon_server.providers.postgres.session import SpaceSql

NAME_PATTERN = "^mnemon_[0-9a-f]{24}$"
_OLDEST_PGVECTOR = [0, 8]

_FIRST = (
    # Every writer locks this one row, so arrivals and revisions commit in order.
    """CREATE TABLE space.head (
        version integer NOT NULL, id text NOT NULL, name text NOT NULL DEFAULT '',
        description text NOT NULL DEFAULT '', is_set_aside boolean NOT NULL DEFAULT false,
        revision bigint NOT NULL DEFAULT 0, last_arrival bigint NOT NULL DEFAULT 0,
        unretired bigint NOT NULL DEFAULT 0)""",
    """CREATE TABLE space.memories (
        arrival bigint PRIMARY KEY, digest bigint NOT NULL, importance bigint NOT NULL,
        novelty real NOT NULL, terms tsvector NOT NULL,
        id text COLLATE "C" NOT NULL UNIQUE, content text NOT NULL,
        created_at text COLLATE "C" NOT NULL, category text NOT NULL, tags text[] NOT NULL,
        entities text[] NOT NULL, source text NOT NULL, state text NOT NULL, superseded_by text,
        expires_at text COLLATE "C", branches text[], source_files text)""",
    "CREATE INDEX ON space.memories (digest)",
    "CREATE INDEX ON space.memories (created_at, arrival)",
    # Every search scans GIN's list of pending entries, so it is kept as short as it can be.
    "CREATE INDEX ON space.memories USING gin (terms) WITH (gin_pending_list_limit = 64)",
    "CREATE INDEX ON space.memories USING gin (tags) WITH (gin_pending_list_limit = 64)",
    "CREATE INDEX ON space.memories (arrival) WHERE state <> 'current'",
    "CREATE INDEX ON space.memories (arrival) WHERE source_files IS NOT NULL",
    "CREATE INDEX ON space.memories (superseded_by) WHERE superseded_by IS NOT NULL",
    "CREATE INDEX ON space.memories (expires_at) WHERE expires_at IS NOT NULL",
    """CREATE TABLE space.terms (
        term bigint PRIMARY KEY, holders bigint NOT NULL, last_arrival bigint NOT NULL,
        pieces integer[] NOT NULL) WITH (fillfactor = 70)""",
    "CREATE INDEX ON space.terms USING gin (pieces) WITH (gin_pending_list_limit = 64)",
    "CREATE TABLE space.mentions (entity bigint, arrival bigint, PRIMARY KEY (entity, arrival))",
    """CREATE TABLE space.edges (
        source bigint, target bigint, seq bigint GENERATED ALWAYS AS IDENTITY,
        weight double precision NOT NULL, type text, details text NOT NULL,
        PRIMARY KEY (source, target, type))""",
    "CREATE INDEX ON space.edges (target)",
    """CREATE INDEX ON space.edges (source) WHERE strpos(details, '"reason"') > 0""",
    "CREATE TABLE space.erased (id text PRIMARY KEY)",
    # Each model has a table of vectors, made by the first client that uses it.
    "CREATE TABLE space.models (identity text PRIMARY KEY, vectors text NOT NULL)",
    """CREATE TABLE space.operations (
        id text COLLATE "C" PRIMARY KEY, method text NOT NULL, at text NOT NULL,
        client text NOT NULL, session_id text, turn_id text, run_id text,
        role text NOT NULL DEFAULT session_user)""",
    "CREATE INDEX ON space.operations (session_id) WHERE session_id IS NOT NULL",
    "CREATE INDEX ON space.operations (run_id) WHERE run_id IS NOT NULL",
    """CREATE TABLE space.changes (
        seq bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, written_ns bigint NOT NULL,
        erased integer NOT NULL DEFAULT 0, operation_id text COLLATE "C" NOT NULL,
        tier text NOT NULL, subject text COLLATE "C" NOT NULL, action text NOT NULL,
        summary text NOT NULL, before text, after text)""",
    "CREATE INDEX ON space.changes (operation_id)",
    "CREATE INDEX ON space.changes USING hash (subject)",
    "CREATE INDEX ON space.changes (seq) WHERE starts_with(subject, 'link ')",
    # The planner's statistics quote sample values, which an erasure could not reach.
    "ALTER TABLE space.memories ALTER content SET STATISTICS 0, ALTER entities SET STATISTICS 0",
    "ALTER TABLE space.edges ALTER details SET STATISTICS 0",
    """ALTER TABLE space.changes ALTER summary SET STATISTICS 0, ALTER before SET STATISTICS 0,
        ALTER after SET STATISTICS 0""",
)

MIGRATIONS: tuple[tuple[str, ...], ...] = (_FIRST,)
"""Append only. A space's `version` is the number of migrations that it has had."""


def schema_of(space_id: str) -> str:
    return f"mnemon_{sha256(space_id.encode()).hexdigest()[:24]}"


def check_server(session: SpaceSql) -> None:
    encoding, pgvector = session.execute(
        "SELECT current_setting('server_encoding'), (SELECT coalesce(installed_version,"
        " default_version) FROM pg_available_extensions WHERE name = 'vector')"
    ).fetchone()
    if encoding != "UTF8":
        raise Unsupported(f"The database is encoded in {encoding}. Create one in UTF8.")
    if not pgvector or [*map(int, pgvector.split(".")[:2])] < _OLDEST_PGVECTOR:
        raise Unavailable(f"The server needs pgvector 0.8 or newer, and has {pgvector or 'none'}.")


def exists(session: SpaceSql) -> bool:
    query = "SELECT 1 FROM pg_namespace WHERE nspname = $1"
    return session.execute(query, [session.schema]).fetchone() is not None


def create(session: SpaceSql, space_id: str) -> None:
    """Create the space unless it exists. Call it in a transaction."""
    session.execute("SELECT pg_advisory_xact_lock(hashtext('mnemon-server'))")
    if exists(session):
        return
    check_server(session)
    session.execute("CREATE EXTENSION IF NOT EXISTS vector")
    session.execute(f"CREATE SCHEMA {session.schema}")
    _apply(session, 0)
    session.execute("INSERT INTO space.head VALUES ($1, $2)", [len(MIGRATIONS), space_id])


def migrate(session: SpaceSql) -> None:
    """Apply the missing migrations. Call it in a transaction, so that none is half done."""
    (version,) = session.execute("SELECT version FROM space.head FOR UPDATE").fetchone()
    if version < len(MIGRATIONS):
        _apply(session, version)
        session.execute("UPDATE space.head SET version = $1", [len(MIGRATIONS)])


def check_version(version: int) -> None:
    if version != len(MIGRATIONS):
        advice = (
            "Upgrade mnemon-server."
            if version > len(MIGRATIONS)
            else "A server that may write will migrate it."
        )
        raise Unsupported(
            f"The space has version {version} of the tables, and this program uses version "
            f"{len(MIGRATIONS)}. {advice}"
        )


def _apply(session: SpaceSql, version: int) -> None:
    for migration in MIGRATIONS[version:]:
        for statement in migration:
            session.execute(statement)
