"""Changes to memories that exist: forgetting, restoring, confirming and linking them."""

from collections.abc import Sequence
from typing import Literal

from mnemon_protocol.errors import InvalidParams, NotFound
from mnemon_protocol.memories import (
    ForgetParams,
    ForgetResult,
    LinkParams,
    LinkResult,
    MemoryParams,
    RestoreParams,
    SavedMemory,
    Stored,
)
from mnemon_protocol.runtime import LOCAL_ARCHIVE
from mnemon_server.contracts.operations import Operation
from mnemon_server.contracts.provider import (
    Edge,
    Forgetting,
    Ledger,
    Reading,
    Record,
    no_such_memory,
)
from mnemon_server.sources.spaces import erasure
from mnemon_server.sources.spaces.changes import changing, is_current
from mnemon_server.sources.spaces.directory import Directory, Located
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
    space, ledger, record = directory.locate(params.id, params.space_id)
    if params.erase:
        erasure.erase(ledger, record, operation)
        return ForgetResult(id=params.id, space_id=space.id, action="erased")
    with changing(ledger, operation) as changes:
        record = _stored(changes.editor, params.id)
        if record.standing.state not in ("current", "pruned"):
            raise retired(record)
        changes.restate(record, "forgotten", record.standing._replace(state="forgotten"))
    return ForgetResult(id=params.id, space_id=space.id, action="forgotten")


def restore(directory: Directory, params: RestoreParams, operation: Operation) -> list[Stored]:
    """A memory whose text is current already is skipped, and answered with that one's id."""
    by_space: dict[str, list[Located]] = {}
    for memory_id in dict.fromkeys(params.ids):
        found = directory.locate(memory_id, params.space_id)
        by_space.setdefault(found.space.id, []).append(found)
    results = {}
    for space_id, group in by_space.items():
        with changing(group[0].ledger, operation) as changes:
            for found in group:
                record = _stored(changes.editor, found.record.id)
                holders = changes.editor.holding([record.content])
                if twin := next((h for h in holders if h.standing.state == "current"), None):
                    results[record.id] = Stored(id=twin.id, space_id=space_id, action="skipped")
                    continue
                standing = record.standing._replace(state="current", superseded_by=None)
                changes.restate(record, "restored", standing)
                operation.moved_texts.append(record.content)
                results[record.id] = Stored(id=record.id, space_id=space_id, action="stored")
    return [results[memory_id] for memory_id in params.ids]


def confirm(directory: Directory, params: MemoryParams, operation: Operation) -> SavedMemory:
    space, ledger, record = directory.locate(params.id, params.space_id)
    files = record.standing.source_files
    checkout = directory.environment.checkout
    # An expiry can be lifted from any project; the files can be vouched for only in their own.
    only_expiry = files and record.standing.expires_at and not checkout.folder_of(files)
    confirmed = checkout.confirmed(files) if files and not only_expiry else None
    with changing(ledger, operation) as changes:
        record = _current(changes.editor, params.id)
        standing = record.standing._replace(source_files=confirmed or record.standing.source_files)
        if standing.is_expired(timestamp("seconds")):
            standing = standing._replace(expires_at=None)
        changes.restate(record, "confirmed", standing)
    return directory.present(SavedMemory, record, space.id)


def link(directory: Directory, params: LinkParams, operation: Operation) -> LinkResult:
    link_all(directory.locate(params.source_id, params.space_id).ledger, [params], operation)
    return LinkResult(source_id=params.source_id, target_id=params.target_id, type=params.type)


def link_all(ledger: Ledger, links: Sequence[LinkParams], operation: Operation) -> None:
    if any(each.source_id == each.target_id for each in links):
        raise InvalidParams("sourceId and targetId must be two different memories")
    with changing(ledger, operation) as changes:
        for each in links:
            ends = each.source_id, each.target_id
            for memory_id in ends:
                _current(changes.editor, memory_id)
            details = {"created_by": operation.caller.client}
            if each.reason:
                details["reason"] = each.reason
            changes.link(Edge(*ends, each.type, each.weight, details))


def retired(record: Record) -> NotFound:
    successor = record.standing.superseded_by
    fate = f"superseded by {successor}" if successor else record.standing.state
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
