"""Creating, changing and deleting spaces, with a journal that lets each be undone."""

import json
import unicodedata
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from itertools import chain, count
from typing import NamedTuple

from mnemon_protocol.base import Params
from mnemon_protocol.errors import Conflict, DomainError, Unsupported
from mnemon_protocol.spaces import NATIVE, CreateSpaceParams, UpdateSpaceParams
from mnemon_server.contracts.ledger import FileHosting, Hosting, Ledger, Naming
from mnemon_server.contracts.operations import Operation
from mnemon_server.contracts.store import UndoPlan
from mnemon_server.sources.spaces.management.catalog import CatalogRow
from mnemon_server.sources.spaces.management.directory import Directory
from mnemon_server.sources.spaces.records.scan import every_record
from mnemon_server.storage.dsh_text import compact_json, one_line
from mnemon_server.storage.failures import FAILURES
from mnemon_server.storage.file_journal import FileJournal
from mnemon_server.storage.journal import Step, in_the_way, steps_of
from mnemon_server.storage.root import DEFAULT_SPACE

_DEFAULT = CatalogRow(
    DEFAULT_SPACE, DEFAULT_SPACE, "Memories that were stored in no other space.", True
)


class Deleted(NamedTuple):
    key: str
    """The key under which its Provider has set the store aside."""
    arrived_with: int | None = None
    """For a store from a Pack, how many memories it came with.

    An undo must remove no later ones.
    """
    last_arrival: int | None = None
    """The arrival number of its last memory.

    It shows later ones if the count does not, as after a correction.
    """


State = CatalogRow | Deleted | None


class Lifecycle:
    def __init__(self, directory: Directory) -> None:
        self._directory, self._root = directory, directory.environment.root
        writable = directory.environment.writable
        self.journal = FileJournal(self._root.state, "spaces", writable=writable)

    def destination(self) -> CatalogRow:
        """Where a write goes that names no space. Undoing that write leaves `default` in place."""
        if row := self._directory.destination():
            return row
        with self.locked():
            if row := self._directory.destination():
                return row
            self._apply(None, _DEFAULT)
        return _DEFAULT

    def create(self, params: CreateSpaceParams, operation: Operation) -> CatalogRow:
        provider_id = params.provider_id
        with self.locked():
            rest = self._connected(provider_id, params.connection or {})
            rest |= params.model_dump(include={"placement"})
            if provider_id != NATIVE:
                space_id = f"{provider_id}-{uuid.uuid4()}"
            elif any(row.provider_id == NATIVE for row in self._directory.rows().values()):
                space_id = str(uuid.uuid4())
            else:
                space_id = DEFAULT_SPACE
            name, description = one_line(params.name), params.description
            self._check_name(name, space_id)
            row = CatalogRow(space_id, name, description, params.active, provider_id, rest)
            self.commit("created", None, row, operation)
        return row

    def _connected(self, provider_id: str, given: Mapping[str, object]) -> dict[str, object]:
        """The keys by which a new row names its place in a service."""
        registry, host = self._directory.registry, self._host(provider_id)
        about = registry.about(provider_id)
        if not (host or about.connection):
            raise Unsupported(f"The spaces of {provider_id} are made in that service, not here.")
        if not (about.config or about.connection or given):
            return {}
        from mnemon_server.sources.spaces.management.service_settings import checked

        connection = checked(about.connection or Params, given, provider_id).model_dump(mode="json")
        for row in () if host else self._directory.catalog.rows_of(provider_id):
            if registry.connection(*row.address) == connection:
                raise Conflict(
                    f"The space {row.id} already shows that part of {provider_id}. "
                    "Use it, or give another `connection`.",
                    id=row.id,
                )
        registry.approvals.grant(provider_id, "space", connection)
        return {"metadataSource": "manual", "connection": connection}

    def update(self, params: UpdateSpaceParams, operation: Operation) -> CatalogRow:
        with self.locked():
            before = self._directory.row(params.space_id)
            after = before._replace(
                name=one_line(params.name or before.name),
                description=before.description
                if params.description is None
                else params.description,
                active=before.active if params.active is None else params.active,
            )
            if after.name != before.name:
                self._check_name(after.name, after.id)
            if after._replace(active=before.active) != before and "metadataSource" in after.rest:
                # Discovery must not write the service's own name over it.
                after = after._replace(rest={**after.rest, "metadataSource": "manual"})
            if after != before:
                self.commit("updated", before, after, operation)
        return after

    def check_update(self, params: UpdateSpaceParams) -> None:
        """Raises what `update` would, for a caller that has more to do first."""
        row = self._directory.row(params.space_id)
        self._directory.catalog.check(row.provider_id)
        if (name := one_line(params.name or row.name)) != row.name:
            self._check_name(name, row.id)

    def free_name(self, row: CatalogRow) -> str:
        """The row's name, with a number added if another space has it."""
        names = chain([row.name], (f"{row.name[:90]} ({number})" for number in count(2)))
        return next(name for name in names if not self._space_named(name, row.id))

    def _space_named(self, name: str, space_id: str) -> CatalogRow | None:
        """Another space that a person would take for the same one."""
        others = (row for row in self._directory.rows().values() if row.id != space_id)
        return next((row for row in others if _folded(row.name) == _folded(name)), None)

    def _check_name(self, name: str, space_id: str) -> None:
        if other := self._space_named(name, space_id):
            raise Conflict(
                f"The space {other.id} is already called {other.name!r}. Two spaces cannot share a "
                "name, so nothing was changed.",
                id=other.id,
            )

    def delete(self, space_id: str, operation: Operation) -> None:
        with self.locked():
            row = self._directory.row(space_id)
            self.commit("deleted", row, set_aside_by(space_id, operation), operation)

    def deleted_at(self, space_id: str) -> str | None:
        """When someone deleted the space, if that is the last thing that happened to it."""
        with self.journal.reading() as db:
            steps = steps_of(db, "spaces", space_id) if db else []
        return steps[-1][0].at if steps and steps[-1][1].action == "deleted" else None

    def plan_undo(self, operation_ids: Sequence[str], leaving: dict[str, int]) -> list[UndoPlan]:
        """`leaving` counts, for each space, the memories that the same undo takes out of it."""
        with self.locked():  # a change that a kill cut short may yet be dropped
            reversal = self.journal.reversal(operation_ids)
        if reversal is None:
            return []
        steps = [step for step in reversal.steps if step.before != step.after]

        def apply(operation: Operation) -> None:
            with self.locked():
                for step in steps:
                    after = _state(step.after) or set_aside_by(step.subject, operation)
                    before = self._checked(step, {})
                    if isinstance(before, CatalogRow) or isinstance(after, CatalogRow):
                        self.commit("undone", before, after, operation)

        with self.locked():
            for step in steps:
                before, after = self._checked(step, leaving), _state(step.after)
                if isinstance(after, CatalogRow) and not (
                    isinstance(before, CatalogRow) and before.name == after.name
                ):
                    other = self._space_named(after.name, after.id)
                    if other and all(other.id != each.subject for each in steps):
                        self._check_name(after.name, after.id)
        removes = any(not isinstance(_state(step.after), CatalogRow) for step in steps)
        # A space must stay until the changes inside it have been undone.
        return [UndoPlan(0 if removes else reversal.written_ns, apply)]

    def switched_to(self, operation_ids: Sequence[str]) -> dict[str, int]:
        """The spaces that those operations switched on in place of others, and when."""
        if (reversal := self.journal.reversal(operation_ids)) is None:
            return {}
        states = ((_state(step.before), _state(step.after)) for step in reversal.steps)
        switched = [
            now
            for now, then in states
            if isinstance(now, CatalogRow)
            and isinstance(then, CatalogRow)
            and now.active != then.active
        ]
        if all(row.active for row in switched):
            return {}
        return {row.id: reversal.written_ns for row in switched if row.active}

    def _checked(self, step: Step, leaving: dict[str, int]) -> State:
        expected, found = _state(step.before), self._directory.rows().get(step.subject)
        if found != (expected if isinstance(expected, CatalogRow) else None):
            raise in_the_way(step.subject)
        after = _state(step.after)
        if isinstance(expected, Deleted) and isinstance(after, CatalogRow):
            host = self._host(after.provider_id)
            if host and expected.key not in host.keys_set_aside():
                raise in_the_way(step.subject)
        own = after.arrived_with if isinstance(after, Deleted) else 0 if after is None else None
        last = after.last_arrival if isinstance(after, Deleted) else None
        if found and own is not None and self._gained(found, own, last) > leaving.get(found.id, 0):
            raise Conflict(
                f"The space {found.id} has been written to since, so nothing was undone. "
                "spaces.delete removes it with its memories.",
                id=found.id,
            )
        return expected

    def _gained(self, row: CatalogRow, own: int, last_arrival: int | None) -> int:
        gained = (self._directory.driver(row).count() or 0) - own
        if last_arrival is None:
            return gained
        ledger = self._directory.able(row, Ledger, "list its memories")
        later = (record for batch in every_record(ledger, after=last_arrival) for record in batch)
        return max(gained, sum(record.status.state == "current" for record in later))

    @contextmanager
    def locked(self) -> Iterator[None]:
        with self._root.pack_lock:
            self.journal.settle(self._happened)
            yield

    def settle(self) -> None:
        """Finish a change that a kill cut short, or reads would show it until the next write."""
        if self._directory.environment.writable and not self._root.import_marker.exists():
            with suppress(*FAILURES):
                if not self.journal.is_settled():
                    with self.locked():
                        pass

    def commit(self, action: str, before: State, after: State, operation: Operation) -> None:
        row = next(each for each in (after, before) if isinstance(each, CatalogRow))
        self._directory.catalog.check(row.provider_id)
        if not (isinstance(before, CatalogRow) and isinstance(after, CatalogRow)):
            self._require_reachable(row.provider_id)
        operation.control.begin_commit()
        step = Step(row.id, action, row.name, _encoded(before), _encoded(after))
        # The row may fit on the disk and the empty store not. The first write then makes that.
        with self.journal.intent(operation.origin, [step], self._happened, part_suffices=True):
            self._apply(before, after)

    def _apply(self, before: State, after: State) -> None:
        """Change the catalog and the store, in an order that survives a crash.

        A crash may leave a full store without a row, which is then discovered. It never leaves a
        row without its full store, since the next write would start an empty one there.
        """
        catalog = self._directory.catalog
        # Whether a store without a row is active depends on the rows, so settle that first.
        found = [] if catalog.problems() else self._directory.discovered(catalog.rows())
        if isinstance(after, CatalogRow):
            host = None if isinstance(before, CatalogRow) else self._host(after.provider_id)
            if host and isinstance(before, Deleted):
                host.bring_back(after.id, before.key)
            is_native = after.provider_id == NATIVE
            if host and not is_native:  # a server may refuse, and then no row must remain
                host.create(after.id)
            elif isinstance(host, FileHosting):
                host.announce(after.id)
            if not (is_native or (isinstance(before, CatalogRow) and before[:3] == after[:3])):
                self._name(after)
            catalog.write(saved=[*found, after])
            if host and is_native:
                host.create(after.id)
        elif isinstance(before, CatalogRow) and after:
            host = self._host(before.provider_id)
            catalog.write(saved=found, removed=[before])
            self._directory.release(before.id)
            if host:
                host.set_aside(before.id, after.key)

    def _happened(self, steps: list[Step]) -> bool:
        """After a change that was cut short, make the row agree with where the store is."""
        (step,) = steps
        before, after = _state(step.before), _state(step.after)
        deleted = next((each for each in (before, after) if isinstance(each, Deleted)), None)
        row = next(each for each in (after, before) if isinstance(each, CatalogRow))
        if not (deleted and (host := self._host(row.provider_id))):
            return self._directory.rows().get(row.id) == (None if after is deleted else after)
        if is_there := deleted.key not in host.keys_set_aside():
            self._directory.catalog.write(saved=[row])
        return is_there == (after is row)

    def _require_reachable(self, provider_id: str) -> None:
        """Raise now if the server is down, since a change it cut short could not be settled."""
        if provider_id != NATIVE and (host := self._host(provider_id)):
            host.keys_set_aside()

    def _name(self, row: CatalogRow) -> None:
        provider = None
        with suppress(DomainError):  # a row can be renamed while its Provider cannot start
            provider = self._directory.provider(row.provider_id)
        if isinstance(provider, Naming):
            provider.name(row.id, row.name, row.description)

    def _host(self, provider_id: str) -> Hosting | None:
        provider = self._directory.provider(provider_id)
        return provider if isinstance(provider, Hosting) else None


def set_aside_by(space_id: str, operation: Operation) -> Deleted:
    return Deleted(f"{space_id}.{operation.origin.id}")


def _folded(name: str) -> str:
    return unicodedata.normalize("NFKC", name).casefold()


def _encoded(state: State) -> str | None:
    return compact_json(state._asdict()) if state else None


def _state(encoded: str | None) -> State:
    if encoded is None:
        return None
    fields = json.loads(encoded)
    return Deleted(**fields) if "key" in fields else CatalogRow(**fields)
