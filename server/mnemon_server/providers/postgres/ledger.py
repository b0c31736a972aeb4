"""A space in PostgreSQL."""

import threading
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from mnemon_protocol.base import MAX_PAGE, Problem
from mnemon_protocol.errors import DomainError
from mnemon_protocol.memories import MemoryFilter
from mnemon_server.contracts.operations import Caller, Operation
from mnemon_server.contracts.provider import ListScope, Match, Page, Position, Search
from mnemon_server.contracts.store import Environment
from mnemon_server.providers.indexing import semantic_edges
from mnemon_server.providers.postgres import schema, scrubbing
from mnemon_server.providers.postgres.editor import PostgresEditor
from mnemon_server.providers.postgres.keywords import FEW_MATCHES, Keywords
from mnemon_server.providers.postgres.listener import Listener
from mnemon_server.providers.postgres.reader import PostgresReader
from mnemon_server.providers.postgres.session import SpaceSql
from mnemon_server.search.records import SimilarPair

if TYPE_CHECKING:
    from mnemon_server.providers.postgres.backlog import Backlog
    from mnemon_server.providers.postgres.pool import Pool
    from mnemon_server.providers.postgres.vectors import Vectors

_BACKLOG_SECONDS = 0.5


class PostgresLedger:
    """Implements `Ledger`, `Diagnosing`, `Indexing`, `Probing` and `Scrubbing`."""

    def __init__(
        self, space_id: str, pool: "Pool", listener: Listener, environment: Environment
    ) -> None:
        self._space_id, self._schema = space_id, schema.schema_of(space_id)
        self._pool, self._listener, self._environment = pool, listener, environment
        self._embedding = environment.embedding
        self._opening_backlog = threading.Lock()
        self._backlog: Backlog | None = None
        self._vectors: Vectors | None = None
        self._is_migrated = self._has_searched = False

    def count(self) -> int:
        """Every turn asks for this, so it has a short timeout in case the server is silent."""
        self._migrate()
        with self._pool.session(self._schema, hurried=True) as db:
            version, count = db.execute("SELECT version, unretired FROM space.head").fetchone()
        schema.check_version(version)
        return int(count)

    def search(self, search: Search) -> list[Match]:
        if search.mode == "basic":
            with self.reading() as reader:
                found = reader.containing(search.text, search.filter, search.branch, search.limit)
            return [Match(record, 1.0) for record in found]
        from mnemon_server.providers.postgres.finder import PostgresSearch

        encoded = self._embedding.encode_query(search.text) if search.mode == "smart" else None
        if encoded and not self._has_searched:
            # Wait a moment for embedding: a command or hook exits after its first search, and may
            # be the only client that embeds.
            self._has_searched = True
            if self.pending_vectors() and self._backlog:
                self._backlog.wait(_BACKLOG_SECONDS)
        vectors = self._own_vectors() if encoded and encoded.language_fit else None
        with self._session() as db:
            finder = PostgresSearch(db, search, self._embedding, encoded, vectors)
            candidates = finder.candidates(PostgresReader(db, self._space_id))
        if finder.waiting:
            self._embed()
        return candidates

    def resembling(self, text: str, limit: int, branch: str | None) -> dict[str, str]:
        with self._session() as db:
            arrivals = [*Keywords(db, text).best(limit, None, branch, FEW_MATCHES)]
            records = PostgresReader(db, self._space_id).at(arrivals) if arrivals else {}
        return {records[key].id: records[key].content for key in arrivals if key in records}

    def browse(
        self, wanted: MemoryFilter, scope: ListScope, before: Position | None, limit: int
    ) -> Page:
        with self.reading() as reader:
            return reader.page(wanted, scope, before, limit)

    def entity_counts(self) -> Counter[str]:
        with self.reading() as reader:
            return reader.entity_counts()

    @contextmanager
    def reading(self) -> Iterator[PostgresReader]:
        with self._session() as db:
            yield PostgresReader(db, self._space_id)

    @contextmanager
    def editing(self, operation: Operation) -> Iterator[PostgresEditor]:
        self._migrate()
        with self._pool.transaction(self._schema) as db:
            yield (editor := PostgresEditor(db, self._space_id, operation))
            editor.finish()
        if editor.has_added:
            self._embed()
        if editor.has_erased:
            self.remove_traces(operation)

    def remove_traces(self, operation: Operation) -> None:
        try:
            with self._session() as db:
                cause = scrubbing.rewrite_tables(db)
        except DomainError as error:
            cause = error.message
        if cause:
            message = (
                f"The erased rows stay in PostgreSQL's files. {cause} To remove them, have their "
                f"owner run: {scrubbing.command(self._schema)}"
            )
            operation.problems.append(
                Problem(kind="copyRemains", message=message, tier="spaces", space_id=self._space_id)
            )

    def watch(self) -> Callable[[], list[str] | None]:
        latest = (
            "SELECT revision, (SELECT coalesce(max(seq), 0) FROM space.changes) FROM space.head"
        )
        mark = self._listener.mark(self._schema)
        with self._session() as db:
            seen = db.execute(latest).fetchone()

        def changed_ids() -> list[str] | None:
            nonlocal mark, seen
            if (current := self._listener.mark(self._schema)) == mark:
                return None
            with self._session() as db:
                now = db.execute(latest).fetchone()
                ids = db.execute(
                    "SELECT regexp_replace(subject, '^tags ', '') FROM space.changes"
                    " WHERE seq > $1 AND seq <= $2"
                    " AND NOT starts_with(subject, 'link ') ORDER BY seq LIMIT $3",
                    [seen[1], now[1], MAX_PAGE + 1],
                ).column()
            has_changed, mark, seen = now != seen, current, now
            return ids if has_changed else None

        return changed_ids

    def probe(self) -> None:
        self.count()

    def problems(self, *, thorough: bool) -> list[Problem]:
        self.count()
        if not thorough:
            return []
        with self._session() as db:
            schema.check_server(db)
            (durable,) = db.execute("SELECT current_setting('fsync')::boolean").fetchone()
        message = "PostgreSQL runs with fsync off, so a power cut can lose or damage memories."
        problem = Problem(
            kind="notDurable", message=message, tier="spaces", space_id=self._space_id
        )
        return [] if durable else [problem]

    def skipped(self) -> list[Problem]:
        return []

    def warm_up(self) -> None:
        self.pending_vectors()

    def pending_vectors(self) -> int:
        if self._embedding.state == "off":
            return 0
        vectors = self._own_vectors()
        with self._session() as db:
            last = vectors.last(db) if vectors else None
            query = "SELECT count(*) FROM space.memories WHERE arrival > $1"
            (pending,) = db.execute(query, [last or 0]).fetchone()
        if pending:
            self._embed()
        return int(pending)

    def close(self) -> None:
        if self._backlog:
            self._backlog.close()

    @contextmanager
    def _session(self) -> Iterator[SpaceSql]:
        self._migrate()
        with self._pool.session(self._schema) as db:
            yield db

    def _migrate(self) -> None:
        if self._is_migrated:
            return
        with self._pool.session(self._schema) as db:
            (version,) = db.execute("SELECT version FROM space.head").fetchone()
        if version < len(schema.MIGRATIONS) and self._environment.writable:
            with self._pool.transaction(self._schema) as db:
                schema.migrate(db)
        else:
            schema.check_version(version)
        self._is_migrated = True

    def _own_vectors(self) -> "Vectors | None":
        """The vectors of this process's model, or None until the model is known."""
        from mnemon_server.providers.postgres.vectors import Vectors

        identity = self._embedding.identity
        if identity and not (self._vectors and self._vectors.identity == identity):
            self._vectors = Vectors(identity)
        return self._vectors

    def _embed(self) -> None:
        if not self._environment.writable or self._embedding.state == "off":
            return
        with self._opening_backlog:
            if self._backlog is None:
                from mnemon_server.providers.postgres.backlog import Backlog

                self._backlog = Backlog(self._pool, self._schema, self._embedding, self._link)
        self._backlog.wake()

    def _link(self, neighbours: Sequence[SimilarPair]) -> None:
        with self.editing(Operation("link", Caller("index"))) as editor:
            editor.link(semantic_edges(editor, neighbours))
