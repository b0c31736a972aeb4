"""Which spaces exist, which of them a request means, and the driver behind each."""

import os
import threading
from collections.abc import Callable, Collection, Sequence
from contextlib import AbstractContextManager
from functools import cache
from typing import Any, NamedTuple, TypeVar, cast

from mnemon_protocol.base import Problem
from mnemon_protocol.errors import Ambiguous, NotFound, Unsupported
from mnemon_protocol.runtime import LOCAL_ARCHIVE
from mnemon_protocol.spaces import NATIVE, Space
from mnemon_server.contracts.deadline import is_hurried
from mnemon_server.contracts.ledger import FileLedger, Hosting, Ledger
from mnemon_server.contracts.provider import (
    Archive,
    Browsing,
    Diagnosing,
    Driver,
    ExactRemembering,
    Forgetting,
    Provider,
    Record,
    Relating,
    Remembering,
)
from mnemon_server.contracts.store import Environment
from mnemon_server.sources.spaces.management.backoff import ServiceBackoff
from mnemon_server.sources.spaces.management.catalog import Catalog, CatalogRow, Service
from mnemon_server.sources.spaces.management.provider_registry import ProviderRegistry
from mnemon_server.sources.spaces.records.to_protocol import M, presented
from mnemon_server.storage.failures import reporting_failure
from mnemon_server.storage.root import DEFAULT_SPACE

A = TypeVar("A")

_DISCOVERED = "A memory store that was found on disk."
ARCHIVE_ROW = CatalogRow(
    LOCAL_ARCHIVE, "The local archive", "Runtime entries that moved out.", True
)
"""The local archive's row.

It is in no catalog, so it can be recalled and named but is not listed.
"""
_CAPABILITIES: dict[type, tuple[str, ...]] = {
    Browsing: ("browse",),
    Remembering: ("write",),
    ExactRemembering: ("write", "exact-write"),
    Relating: ("related", "graph", "entities"),
    Forgetting: ("forget",),
    Ledger: ("write", "exact-write", "forget", "related", "link", "graph", "entities"),
}


class Located(NamedTuple):
    space: CatalogRow
    ledger: Ledger
    record: Record


@cache
def implements(driver_class: type, ability: type) -> bool:
    """A cached `issubclass`. Checking against a Protocol is too slow for every request."""
    return issubclass(driver_class, ability)


def capabilities_of(driver_class: type) -> list[str]:
    offered = (names for each, names in _CAPABILITIES.items() if implements(driver_class, each))
    return sorted({"recall"}.union(*offered))


def reported(
    problems: list[Problem], space_id: str | None, *, unless: bool = False
) -> AbstractContextManager[None]:
    """Turn a space's failure into a problem.

    With `unless`, as when it alone was asked, raise it.
    """
    return reporting_failure(problems, "spaces", space_id=space_id, unless=unless)


def archived(archive: Archive, memory_id: str) -> Record:
    if (record := archive.get(memory_id)) is None:
        raise NotFound(f"The local archive has no entry {memory_id}.", id=memory_id)
    return record


class Directory:
    def __init__(self, environment: Environment, archive: Archive | None = None) -> None:
        self.environment = environment
        self.archive = archive
        self.catalog = Catalog(environment.root)
        self.registry = ProviderRegistry(environment, self.catalog)
        self.backoff = ServiceBackoff(environment)
        self._lock = threading.RLock()
        self._providers: dict[str, tuple[Service | None, Provider]] = {}
        self._drivers: dict[str, tuple[CatalogRow, Driver]] = {}

    def rows(self) -> dict[str, CatalogRow]:
        """The catalog's rows, and rows for the stores on disk that it lacks.

        This writes nothing.
        """
        opened = self._drivers.copy()  # first, or a space made meanwhile would seem to be gone
        rows = {row.id: row for row in self.catalog.rows()}
        rows |= {row.id: row for row in self.discovered(list(rows.values()))}
        for space_id, (row, _) in opened.items():
            if space_id not in rows or rows[space_id].address != row.address:
                self.release(space_id)
        for provider_id in self._providers.copy():
            self._close_if_reconfigured(provider_id)
        return rows

    def discovered(self, listed: Sequence[CatalogRow]) -> list[CatalogRow]:
        """Rows for the native stores on disk that are not `listed`.

        As in dsh-mnemon, all are active if the catalog lists none, and otherwise only the chosen
        one. A damaged catalog may have switched any of several off, so it counts as listing some.
        """
        known = {row.id for row in listed if row.provider_id == NATIVE}
        found = [each for each in self.native.discover() if each not in known]
        every = not known and not (len(found) > 1 and self.catalog.is_damaged())
        chosen = self._chosen() if found and not every else None
        return [CatalogRow(each, each, _DISCOVERED, every or each == chosen) for each in found]

    def row(self, space_id: str) -> CatalogRow:
        return self.selected([space_id])[0]

    def selected(self, space_ids: Sequence[str] | None) -> list[CatalogRow]:
        """Those spaces, active or not; by default the active ones."""
        rows = self.rows()
        if space_ids is None:
            return [row for row in rows.values() if row.active]
        if self.archive:
            rows[LOCAL_ARCHIVE] = ARCHIVE_ROW
        if unknown := next((each for each in space_ids if each not in rows), None):
            raise NotFound(f"There is no space {unknown!r}. See spaces.list.", space_id=unknown)
        return [rows[each] for each in dict.fromkeys(space_ids)]

    def searched(self, space_ids: Sequence[str] | None) -> list[CatalogRow]:
        """As `selected`, but the default includes the local archive."""
        rows = self.selected(space_ids)
        return [*rows, ARCHIVE_ROW] if self.archive and space_ids is None else rows

    def destination(self) -> CatalogRow | None:
        """Where a write goes that names no space. None on a root with no space."""
        if not (rows := self.rows()):
            return None
        active = {key: row for key, row in rows.items() if row.active}
        chosen = next(iter(active)) if len(active) == 1 else self._chosen()
        if chosen not in active:
            self.catalog.check(NATIVE)
            raise Ambiguous(
                f"{'Several spaces are' if active else 'No space is'} active, so give a spaceId: "
                f"one of {', '.join(active or rows)}.",
                space_ids=list(active or rows),
            )
        return active[chosen]

    def archive_space(self, among: Collection[str] | None) -> str | None:
        """The active space that takes exact text from the other tiers, if there is one."""
        favourites = (self._chosen(), DEFAULT_SPACE)
        rows = [row for row in self.selected(None) if among is None or row.id in among]
        rows.sort(key=lambda row: [row.id != each for each in favourites])
        abilities: list[type] = [Ledger, ExactRemembering]  # a ledger keeps every label
        for ability, row in ((each, row) for each in abilities for row in rows):
            with reported([], row.id):  # `status` names the cause
                if self.can(row, ability):
                    self.driver(row).count()
                    return row.id
        return None

    def check_exact(self, space_id: str) -> None:
        if not self.can(row := self.row(space_id), Ledger):
            self.able(row, ExactRemembering, "prove that it keeps an archive exactly")

    def service_of(self, space_id: str | None) -> CatalogRow | None:
        """The space that a request about a memory means, if it is a service and not a ledger.

        Services are never searched for an id, so it must be the space named, or the only one.
        """
        rows = self.selected([space_id]) if space_id else list(self.rows().values())
        return rows[0] if len(rows) == 1 and not self.can(rows[0], Ledger) else None

    def archive_of(self, memory_id: str, space_id: str | None) -> Archive | None:
        """The local archive, if a request about a memory means it."""
        if self.archive is None or space_id not in (None, LOCAL_ARCHIVE):
            return None
        return self.archive if space_id or self.archive.recognises(memory_id) else None

    def present(self, shape: type[M], record: Record, space_id: str, **more: Any) -> M:
        return presented(shape, record, space_id, self.environment.checkout, **more)

    def locate(self, memory_id: str, space_id: str | None) -> Located:
        """Find a memory, retired or not. A merge keeps ids, so an active space is preferred."""
        problems: list[Problem] = []
        found: list[Located] = []
        if space_id:
            row = self.row(space_id)
            found += _lookup(row, self.able(row, Ledger, "look up a memory"), memory_id)
        else:
            for row, ledger in self.each_able(Ledger):
                with reported(problems, row.id):
                    found += _lookup(row, ledger, memory_id)
        if not found:
            causes = "".join(f" {problem.message}" for problem in problems)
            if not space_id and len(self.each_able(Ledger)) < len(self.rows()):
                causes += " For a memory that another service keeps, give its spaceId."
            place = f"The space {space_id} has no" if space_id else "No space has a"
            raise NotFound(f"{place} memory {memory_id}.{causes}", id=memory_id)
        best = max(map(_preference, found))
        if len(found := [each for each in found if _preference(each) == best]) > 1:
            ids = [each.space.id for each in found]
            message = f"{memory_id} is in {' and '.join(ids)}, so give a spaceId."
            raise Ambiguous(message, space_ids=ids)
        return found[0]

    def describe(self, row: CatalogRow, problems: list[Problem]) -> Space:
        count: int | None = 0
        capabilities = []
        with reported(problems, row.id):
            driver = self.driver(row)
            capabilities = capabilities_of(type(driver))
            # A View needs no count, and must not wait for a database that has gone silent.
            count = None if is_hurried() and row.provider_id != NATIVE else driver.count()
        return Space(
            id=row.id,
            name=row.name,
            description=row.description,
            provider_id=row.provider_id,
            active=row.active,
            count=count,
            capabilities=capabilities,
        )

    @property
    def native(self) -> Hosting:
        return cast(Hosting, self.provider(NATIVE))

    def hosts(self) -> list[Hosting]:
        """The Providers that are on and keep deleted spaces."""
        found = []
        for provider_id in self.registry.ids():
            if provider_id == NATIVE or self.catalog.service(provider_id):
                with reported([], None):
                    found.append(self.provider(provider_id))
        return [provider for provider in found if isinstance(provider, Hosting)]

    def provider(self, provider_id: str) -> Provider:
        with self._lock:
            self._close_if_reconfigured(provider_id)
            if provider_id not in self._providers:
                service = self.catalog.service(provider_id)
                built = self.registry.build(provider_id, self.registry.saved(provider_id))
                self._providers[provider_id] = service, built
            return self._providers[provider_id][1]

    def driver(self, row: CatalogRow) -> Driver:
        if self.archive and row is ARCHIVE_ROW:
            return self.archive
        with self._lock:
            if row.id not in self._drivers:
                provider_id, connection = row.address
                provider = self.provider(provider_id)
                self.registry.approvals.check(provider_id, "space", connection)
                connection = self.registry.connection(provider_id, connection)
                self._drivers[row.id] = row, provider.open(row.id, connection)
            return self._drivers[row.id][1]

    def can(self, row: CatalogRow, ability: type) -> bool:
        return implements(type(self.driver(row)), ability)

    def able(self, row: CatalogRow, ability: Callable[..., A], action: str) -> A:
        """The space's driver as `ability`, a Protocol of the Provider contract."""
        if not self.can(row, cast(type, ability)):
            keeper = (
                "is read-only, and"
                if row is ARCHIVE_ROW
                else f"is kept by {row.provider_id}, which"
            )
            raise Unsupported(f"The space {row.id} {keeper} cannot {action}.", space_id=row.id)
        return cast(A, self.driver(row))

    def file_ledger(self, row: CatalogRow) -> FileLedger:
        """The driver of a native space."""
        return cast(FileLedger, self.driver(row))

    def each_able(
        self, ability: Callable[..., A], rows: Sequence[CatalogRow] | None = None
    ) -> list[tuple[CatalogRow, A]]:
        """Those of `rows`, by default of all spaces, whose driver loads and has the ability."""
        found = []
        for row in self.rows().values() if rows is None else rows:
            with reported([], row.id):
                found.append((row, self.able(row, ability, "do that")))
        return found

    def skipped(self, row: CatalogRow) -> list[Problem]:
        """The malformed records that reads of this space leave out."""
        return cast(Diagnosing, self.driver(row)).skipped() if self.can(row, Diagnosing) else []

    def release(self, space_id: str) -> None:
        with self._lock:
            opened = self._drivers.pop(space_id, None)
        if opened:
            opened[1].close()

    def disconnect(self, provider_id: str) -> None:
        """Close a Provider and end its backoffs, so that the next request connects anew."""
        self._close(provider_id)
        for row in self.catalog.rows_of(provider_id):
            self.backoff.end(row.id)

    def close(self) -> None:
        for provider_id in self._providers.copy():
            self._close(provider_id)

    def _close_if_reconfigured(self, provider_id: str) -> None:
        built = None if provider_id == NATIVE else self._providers.get(provider_id)
        if built and built[0] != self.catalog.service(provider_id):
            self._close(provider_id)

    def _close(self, provider_id: str) -> None:
        with self._lock:
            built = self._providers.pop(provider_id, None)
            ids = [key for key, (row, _) in self._drivers.items() if row.provider_id == provider_id]
            drivers = [self._drivers.pop(space_id)[1] for space_id in ids]
        for driver in drivers:
            driver.close()
        if built:
            built[1].close()

    def _chosen(self) -> str | None:
        named = self.environment.settings.store or os.environ.get("MNEMON_STORE", "").strip()
        return named or self.environment.root.named_space()


def _lookup(row: CatalogRow, ledger: Ledger, memory_id: str) -> list[Located]:
    with ledger.reading() as reader:
        return [Located(row, ledger, record) for record in reader.get([memory_id]).values()]


def _preference(found: Located) -> tuple[bool, bool]:
    return found.space.active, found.record.status.state == "current"
