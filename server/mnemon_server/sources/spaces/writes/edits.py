"""Changes to memories that exist: forgetting, restoring, confirming and linking them."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import Literal

from mnemon_protocol.errors import Ambiguous, InvalidParams, NotFound
from mnemon_protocol.memories import (
    ForgetParams,
    ForgetResult,
    KeepBothParams,
    LinkParams,
    LinkResult,
    MemoryParams,
    RestoreParams,
    SavedMemory,
    State,
    Stored,
)
from mnemon_protocol.runtime import LOCAL_ARCHIVE
from mnemon_server.contracts.ledger import Ledger, Reading
from mnemon_server.contracts.operations import Operation
from mnemon_server.contracts.provider import Edge, Forgetting, Record, no_such_memory
from mnemon_server.sources.spaces.management.directory import Directory, Located
from mnemon_server.sources.spaces.records import both_true
from mnemon_server.sources.spaces.records.transaction import SpaceTransaction, changing, is_current
from mnemon_server.sources.spaces.writes import erasure
from mnemon_server.sources.spaces.writes.reroute import Transactions, routed
from mnemon_server.storage.clock import timestamp


def forget(directory: Directory, params: ForgetParams, operation: Operation) -> ForgetResult:
    if archive := directory.archive_of(params.id, params.space_id):
        archive.remove(params.id, operation, erase=params.erase)
        action: Literal["erased", "forgotten"] = "erased" if params.erase else "forgotten"
        return ForgetResult(id=params.id, space_id=LOCAL_ARCHIVE, action=action)
    if space := directory.service_of(params.space_id):
        if params.erase:
            directory.able(space, Ledger, "vouch for an erasure; forget the memory instead")
        driver = directory.able(space, Forgetting, "forget a memory")
        operation.control.begin_commit()
        driver.forget(params.id)
        return ForgetResult(id=params.id, space_id=space.id, action="forgotten")
    if params.erase:
        space, ledger, record = routed(
            directory, operation, lambda _: directory.locate(params.id, params.space_id)
        )
        erasure.erase(directory, ledger, record, operation)
        return ForgetResult(id=params.id, space_id=space.id, action="erased")
    return routed(directory, operation, partial(_forget, directory, params))


def _forget(directory: Directory, params: ForgetParams, changing: Transactions) -> ForgetResult:
    space, ledger, _ = directory.locate(params.id, params.space_id)
    with changing(ledger) as changes:
        record = _stored(changes.editor, params.id)
        if record.status.state not in ("current", "pruned"):
            raise retired(record)
        status = record.status._replace(state="forgotten")
        if record.status.state == "pruned":  # what replaced it as similar is no version of it
            status = status._replace(superseded_by=None)
        changes.restate(record, "forgotten", status)
    return ForgetResult(id=params.id, space_id=space.id, action="forgotten")


def restore(directory: Directory, params: RestoreParams, operation: Operation) -> list[Stored]:
    """Restore memories.

    One whose text is already current is skipped, and that memory's id given.
    """
    results: dict[str, Stored] = {}

    def restore_the_rest(changing: Transactions) -> None:
        by_space: dict[str, list[Located]] = {}
        for memory_id in dict.fromkeys(each for each in params.ids if each not in results):
            found = directory.locate(memory_id, params.space_id)
            by_space.setdefault(found.space.id, []).append(found)
        for space_id, group in by_space.items():
            with changing(group[0].ledger) as changes:
                restored = {f.record.id: _restore(changes, f.record.id, space_id) for f in group}
            results.update(restored)
            operation.moved_texts += [
                found.record.content
                for found in group
                if results[found.record.id].action == "stored"
            ]

    routed(directory, operation, restore_the_rest)
    return [results[memory_id] for memory_id in params.ids]


def _restore(changes: SpaceTransaction, memory_id: str, space_id: str) -> Stored:
    record = _stored(changes.editor, memory_id)
    latest = _latest_version(changes.editor, record)
    for twin in changes.editor.holding([record.content]):
        if is_current(twin) and not (latest and latest.id == twin.id):
            return Stored(id=twin.id, space_id=space_id, action="skipped")
    if latest:
        state: State = "forgotten" if latest.status.state == "forgotten" else "superseded"
        status = latest.status._replace(state=state, superseded_by=memory_id)
        changes.restate(latest, "superseded", status)
    status = record.status._replace(state="current", superseded_by=None)
    changes.restate(record, "restored", status)
    return Stored(id=memory_id, space_id=space_id, action="stored")


def _latest_version(reader: Reading, record: Record) -> Record | None:
    """The memory's latest version, if it has a later one. The Go program's pruning makes none."""
    seen, latest = {record.id}, None
    while (successor := record.status.superseded_by) and record.status.state != "pruned":
        later = reader.get([successor]).get(successor)
        if later is None or later.id in seen or later.status.state == "undone":
            break
        seen.add(later.id)
        record = latest = later
    return latest


def confirm(directory: Directory, params: MemoryParams, operation: Operation) -> SavedMemory:
    return routed(directory, operation, partial(_confirm, directory, params))


def _confirm(directory: Directory, params: MemoryParams, changing: Transactions) -> SavedMemory:
    space, ledger, record = directory.locate(params.id, params.space_id)
    files = record.status.source_files
    checkout = directory.environment.checkout
    # An expiry can be lifted from any project; the files can be vouched for only in their own.
    only_expiry = files and record.status.expires_at and not checkout.folder_of(files)
    confirmed = checkout.confirmed(files) if files and not only_expiry else None
    with changing(ledger) as changes:
        record = _current(changes.editor, params.id)
        status = record.status._replace(source_files=confirmed or record.status.source_files)
        if status.is_expired(timestamp("seconds")):
            status = status._replace(expires_at=None)
        changes.restate(record, "confirmed", status)
        changes.keep([record])
    return directory.present(SavedMemory, record, space.id)


def keep_both(directory: Directory, params: KeepBothParams, operation: Operation) -> None:
    if params.id == params.other_id:
        raise InvalidParams("id and otherId must be two different memories")
    if len(directory.each_able(Ledger)) == len(directory.rows()):  # a service cannot be asked
        with suppress(Ambiguous):
            directory.locate(params.other_id, None)

    def write(changing: Transactions) -> None:
        with changing(directory.locate(params.id, params.space_id).ledger) as changes:
            _current(changes.editor, params.id)
            both_true.mark(changes, params.id, params.other_id, operation.caller.client)

    routed(directory, operation, write)


def link(directory: Directory, params: LinkParams, operation: Operation) -> LinkResult:
    def write(changing: Transactions) -> None:
        with changing(directory.locate(params.source_id, params.space_id).ledger) as changes:
            _link(changes, [params], operation)

    routed(directory, operation, write)
    return LinkResult(source_id=params.source_id, target_id=params.target_id, type=params.type)


def link_all(ledger: Ledger, links: Sequence[LinkParams], operation: Operation) -> None:
    with changing(ledger, operation) as changes:
        _link(changes, links, operation)


def _link(changes: SpaceTransaction, links: Sequence[LinkParams], operation: Operation) -> None:
    if any(each.source_id == each.target_id for each in links):
        raise InvalidParams("sourceId and targetId must be two different memories")
    for each in links:
        ends = each.source_id, each.target_id
        for memory_id in ends:
            _current(changes.editor, memory_id)
        details = {"created_by": operation.caller.client}
        if each.reason:
            details["reason"] = each.reason
        changes.link(Edge(*ends, each.type, each.weight, details))


def retired(record: Record) -> NotFound:
    successor = record.status.superseded_by
    fate = f"superseded by {successor}" if successor else record.status.state
    message = f"The memory {record.id} was {fate}. memories.versions still shows it."
    return NotFound(message, id=record.id)


def _stored(reader: Reading, memory_id: str) -> Record:
    if (record := reader.get([memory_id]).get(memory_id)) is None:
        raise no_such_memory(memory_id)
    return record


def _current(reader: Reading, memory_id: str) -> Record:
    if not is_current(record := _stored(reader, memory_id)):
        raise retired(record)
    return record
