"""Reading memories without a query: pages, versions, links and entities."""

import json
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from mnemon_protocol import memories
from mnemon_protocol.base import Problem
from mnemon_protocol.errors import InvalidParams, NotFound
from mnemon_protocol.memories import Memory, MemoryFilter, MemoryParams
from mnemon_protocol.runtime import LOCAL_ARCHIVE
from mnemon_server.contracts.ledger import Ledger
from mnemon_server.contracts.provider import (
    Browsing,
    Edge,
    ListScope,
    Position,
    Record,
    Relating,
)
from mnemon_server.sources.spaces.management.catalog import CatalogRow
from mnemon_server.sources.spaces.management.directory import Directory, archived, reported
from mnemon_server.sources.spaces.records.scan import browse_holding, current_records, page_holding
from mnemon_server.sources.spaces.records.transaction import is_current
from mnemon_server.sources.spaces.writes.edits import retired
from mnemon_server.storage.clock import timestamp
from mnemon_server.storage.dsh_text import compact_json

_MOST_VERSIONS = 200


class Listed(NamedTuple):
    space: CatalogRow
    record: Record

    @property
    def place(self) -> tuple[str, int, str]:
        return *self.record.position, self.space.id

    def memory(self, directory: Directory) -> Memory:
        return directory.present(Memory, self.record, self.space.id)


class Listing(NamedTuple):
    items: list[Listed]
    total: int
    next_cursor: str | None
    problems: list[Problem]


def listing(
    directory: Directory,
    space_id: str | None,
    wanted: MemoryFilter,
    scope: ListScope,
    limit: int,
    cursor: str | None = None,
    source_path: str | None = None,
    words: Sequence[str] = (),
) -> Listing:
    """A page across spaces, newest first.

    Its cursor is a position, so writes do not shift pages.
    """
    items: list[Listed] = []
    problems = directory.catalog.problems()
    total = 0
    for space in _spaces(directory, space_id):
        with reported(problems, space.id, unless=bool(space_id)):
            before = _position(cursor, space.id)
            if source_path:
                records = _citing(directory, space, source_path, wanted, scope)
                page = page_holding(words, records, before)
            else:
                driver = directory.able(space, Browsing, "list its memories")
                if words:
                    page = browse_holding(driver, words, wanted, scope, before, limit + 1)
                else:
                    page = driver.browse(wanted, scope, before, limit + 1)
            items += [Listed(space, record) for record in page.records]
            total += page.total
            problems += directory.skipped(space)
    return first_of(items, limit, total, problems)


def first_of(items: list[Listed], limit: int, total: int, problems: list[Problem]) -> Listing:
    items.sort(key=lambda each: each.place, reverse=True)
    next_cursor = compact_json(items[limit - 1].place) if len(items) > limit else None
    return Listing(items[:limit], total, next_cursor, problems)


def page(directory: Directory, params: memories.ListMemoriesParams) -> memories.MemoryPage:
    found = listing(
        directory,
        params.space_id,
        params,
        params.state,
        params.limit,
        params.cursor,
        params.source_path,
        (params.containing or "").casefold().split(),
    )
    return memories.MemoryPage(
        items=[each.memory(directory) for each in found.items],
        total=found.total,
        next_cursor=found.next_cursor,
        problems=found.problems,
    )


def get(directory: Directory, params: MemoryParams) -> Memory:
    if archive := directory.archive_of(params.id, params.space_id):
        return directory.present(Memory, archived(archive, params.id), LOCAL_ARCHIVE)
    if service := directory.service_of(params.space_id):
        listed = current_records(directory.able(service, Browsing, "look up a memory"))
        if not (found := next((each for each in listed if each.id == params.id), None)):
            raise NotFound(f"The space {service.id} has no memory {params.id}.", id=params.id)
        return directory.present(Memory, found, service.id)
    space, _, record = directory.locate(params.id, params.space_id)
    if not is_current(record):
        raise retired(record)
    if record.status.is_expired(timestamp("seconds")):
        message = f"The memory {record.id} has expired. memories.versions still shows it."
        raise NotFound(message, id=record.id)
    return directory.present(Memory, record, space.id)


def versions(directory: Directory, params: MemoryParams) -> memories.Versions:
    space, ledger, record = directory.locate(params.id, params.space_id)
    with ledger.reading() as reader:
        later = {record.id: record}
        while (successor := record.status.superseded_by) and successor not in later:
            if successor not in (found := reader.get([successor])):
                break
            record = later[successor] = found[successor]
        chain = {record.id: record}
        waiting = [record]
        while waiting and len(chain) < _MOST_VERSIONS:
            earlier = [r for r in reader.corrected_by(waiting.pop(0).id) if r.id not in chain]
            chain.update((each.id, each) for each in earlier)
            waiting += earlier
    return memories.Versions(items=[directory.present(Memory, r, space.id) for r in chain.values()])


def related(directory: Directory, params: memories.RelatedParams) -> memories.RelatedResult:
    """Follow links breadth first, in both directions, but not through a hidden memory."""
    if archive := directory.archive_of(params.id, params.space_id):
        archived(archive, params.id)
        return memories.RelatedResult(results=[])
    if service := directory.service_of(params.space_id):
        relating = directory.able(service, Relating, "follow links")
        found = relating.neighbours(params.id, params.depth, params.edge)[: params.limit]
        shown = [
            directory.present(memories.Related, r, service.id, depth=d, via=v) for r, d, v in found
        ]
        return memories.RelatedResult(results=shown)
    space, ledger, start = directory.locate(params.id, params.space_id)
    if not is_current(start):
        raise retired(start)
    now, branch = timestamp("seconds"), directory.environment.branch()
    results: list[memories.Related] = []
    seen, frontier = {start.id}, [start.id]
    with ledger.reading() as reader:
        for depth in range(1, params.depth + 1):
            reached: dict[str, str] = {}
            edges = reader.edges(frontier, params.edge)
            # Temporal links go last, since nearness in time says the least about two memories.
            for edge in sorted(edges, key=lambda edge: edge.type == "temporal"):
                for end in (end for end in edge[:2] if end not in seen):
                    reached.setdefault(end, edge.type)
            seen.update(reached)
            records = reader.get(list(reached))
            offered = {k for k, r in records.items() if r.status.is_offered(now, branch)}
            frontier = [key for key in reached if key in offered][: params.limit - len(results)]
            results += [
                directory.present(
                    memories.Related, records[key], space.id, depth=depth, via=reached[key]
                )
                for key in frontier
            ]
            if not frontier or len(results) == params.limit:
                break
    return memories.RelatedResult(results=results)


def entity_counts(
    directory: Directory, params: memories.EntitiesParams
) -> tuple[Counter[str], list[Problem]]:
    counts: Counter[str] = Counter()
    problems = directory.catalog.problems()
    for space in _spaces(directory, params.space_id):
        with reported(problems, space.id, unless=bool(params.space_id)):
            if directory.can(space, Ledger):
                counts += directory.able(space, Ledger, "count entities").entity_counts()
            else:
                counts += directory.able(space, Relating, "count entities").entity_counts()
    return counts, problems


def graph(directory: Directory, params: memories.GraphParams) -> memories.Graph:
    found = listing(directory, params.space_id, params, "current", params.limit)
    links: list[memories.Link] = []
    spaces = {each.space.id: each.space for each in found.items}
    for space in spaces.values():
        ids = [each.record.id for each in found.items if each.space.id == space.id]
        with reported(found.problems, space.id):
            links += _links_among(_edges(directory, space, ids, params.edge), space.id, ids)
    nodes = [each.memory(directory) for each in found.items]
    return memories.Graph(nodes=nodes, edges=links, total=found.total, problems=found.problems)


def _edges(
    directory: Directory, space: CatalogRow, ids: Sequence[str], type: str | None
) -> list[Edge]:
    if directory.can(space, Ledger):
        with directory.able(space, Ledger, "draw links").reading() as reader:
            return reader.edges(ids, type)
    if directory.can(space, Relating):
        return directory.able(space, Relating, "draw links").edges(ids, type)
    return []


def _links_among(edges: Sequence[Edge], space_id: str, ids: Sequence[str]) -> list[memories.Link]:
    among = set(ids)
    links: dict[tuple[frozenset[str], str], memories.Link] = {}
    for edge in edges:
        key = frozenset(edge[:2]), edge.type
        is_between = len(key[0] & among) == 2
        if is_between and (key not in links or "reason" in edge.details):
            links[key] = memories.Link(
                source_id=edge.source_id,
                target_id=edge.target_id,
                space_id=space_id,
                type=edge.type,
                weight=edge.weight,
                reason=edge.details.get("reason"),
            )
    return list(links.values())


def _citing(
    directory: Directory,
    space: CatalogRow,
    path: str,
    wanted: MemoryFilter,
    scope: ListScope,
) -> list[Record]:
    if scope not in ("current", "expired"):
        raise InvalidParams("sourcePath lists only current or expired memories")
    if not directory.can(space, Ledger):
        return []
    with directory.able(space, Ledger, "keep source paths").reading() as reader:
        records = reader.citing(Path(path))
    now, checkout = timestamp("seconds"), directory.environment.checkout
    file = checkout.locate(path) if records else None
    return [
        record
        for record in records
        if record.status.is_expired(now) == (scope == "expired")
        and checkout.cites(record.status.source_files, file)
        and (not wanted.narrows or wanted.admits(record))
    ]


def _spaces(directory: Directory, space_id: str | None) -> list[CatalogRow]:
    return directory.selected([space_id] if space_id else None)


def _position(cursor: str | None, space_id: str) -> Position | None:
    if cursor is None:
        return None
    try:
        match json.loads(cursor):
            case [str(created_at), int(arrival), str(last_space)] if abs(arrival) < 1 << 62:
                return created_at, arrival + (space_id < last_space)
    except (ValueError, RecursionError):
        pass
    raise InvalidParams("cursor: must be the nextCursor of the page before")
