"""The spaces, memories and links of an import: which are new, and where they go."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from mnemon_protocol import memories, spaces
from mnemon_protocol.memories import LinkParams, RememberParams
from mnemon_protocol.validation import build
from mnemon_server.contracts.ledger import Ledger, in_bulk
from mnemon_server.contracts.provider import Record
from mnemon_server.packs.importers.rows import ImportLog, ImportRow
from mnemon_server.packs.importers.values import Values, key_of, labels
from mnemon_server.packs.importers.writer import ImportWriter
from mnemon_server.packs.stores import Stores
from mnemon_server.sources.spaces.records.transaction import is_current
from mnemon_server.storage.dsh_text import one_line

# Batches are limited, since other writers wait while a transaction runs.
_BATCH = 2_000
_RETIRED = ("forgotten", "superseded", "deleted", "archived", "erased")


@dataclass(slots=True, eq=False)
class _Memory:
    where: str
    text: str
    rest: str = ""
    """Its other parameters as JSON, which takes a tenth of the memory that a model does."""
    stored_id: str | None = None
    is_wanted: bool = True

    def keep(self, params: RememberParams) -> None:
        self.rest = params.model_dump_json(exclude={"content"}, exclude_defaults=True)

    @property
    def params(self) -> RememberParams:
        return build(RememberParams, content=self.text, **json.loads(self.rest))


@dataclass
class _Space:
    """A destination. `id` is None until it exists, and so is `params` for a new root's default."""

    id: str | None
    params: spaces.CreateSpaceParams | None = None
    by_text: dict[str, _Memory] = field(default_factory=dict)
    links: dict[tuple[_Memory, _Memory, str], LinkParams] = field(default_factory=dict)


class MemoryPlan:
    def __init__(
        self, stores: Stores, space_id: str | None, values: Values, report: ImportLog
    ) -> None:
        self._directory, self._checkout = stores.spaces.directory, stores.environment.checkout
        self._values, self._report = values, report
        self._chosen = _Space(self._directory.row(space_id).id) if space_id else None
        self._named: dict[str | None, _Space] = {}
        self._by_key: dict[tuple[str | None, str], tuple[_Space, _Memory]] = {}
        self._refused: set[tuple[str | None, str]] = set()
        self._link_rows: list[ImportRow] = []

    def add_space(self, row: ImportRow) -> None:
        """Match a space by its name, since its id comes from another root."""
        if self._chosen is None:
            with self._report.skipping(row.where):
                self._named[_space_key(row)] = self._match(self._values.space(row))

    def add_memory(self, row: ImportRow) -> None:
        key = _space_key(row), key_of(row.fields.get("id")) or row.where
        self._refused.add(key)
        if (state := str(row.fields.get("state")).lower()) in _RETIRED:
            self._report.skip(row.where, "retired", f"It is marked as {state}.")
            return
        if key[0] is None and self._chosen is None and None not in self._named:
            self._named[None] = self._default()  # an ambiguous destination stops the import
        with self._report.skipping(row.where):
            params = self._values.memory(row)
            if params.source_paths:
                self._checkout.record(params.source_paths)
            space = self._space_of(row)
            self._by_key[key] = space, self._joined(space, row.where, params)
            self._refused.discard(key)
            for other in labels(row.fields.get("links")):
                ends = {"spaceId": key[0], "sourceId": key[1], "targetId": other}
                self.add_link(ImportRow(row.where, ends))

    def add_link(self, row: ImportRow) -> None:
        self._link_rows.append(row)

    def settle(self) -> int:
        """Compare with what is stored, and return the number of writes."""
        for space in self._spaces():
            self._find_stored(space)
        for row in self._link_rows:
            with self._report.skipping(row.where):
                self._resolve(row)
        for space in self._spaces():
            self._drop_stored_links(space)
            self._report.added.update(memory=len(_new(space)), link=len(space.links))
            if space.params:
                (self._report.existing if space.id else self._report.added)["space"] += 1
        return sum(len(_new(space)) + len(space.links) for space in self._spaces())

    def write(self, writer: ImportWriter) -> None:
        for space in self._spaces():
            if space.params and not space.id:
                space.id = writer.call(spaces.CREATE, space.params).id
            with in_bulk(self._ledger(space)):
                _write(space, writer)

    def _spaces(self) -> list[_Space]:
        """The spaces to write. A new root's default is first, or another would take its role."""
        found = {id(space): space for space in (self._chosen, *self._named.values()) if space}
        return sorted(found.values(), key=lambda space: space.params is not None)

    def _default(self) -> _Space:
        row = self._directory.destination()
        return self._existing(row.id) if row else _Space(None)

    def _existing(self, space_id: str) -> _Space:
        return next((s for s in self._named.values() if s.id == space_id), _Space(space_id))

    def _match(self, params: spaces.CreateSpaceParams) -> _Space:
        claimed = {space.id for space in self._named.values()}
        rows = self._directory.rows().values()
        same = (r.id for r in rows if r.name == one_line(params.name) and r.id not in claimed)
        return _Space(next(same, None), params)

    def _space_of(self, row: ImportRow) -> _Space:
        if self._chosen:
            return self._chosen
        if (key := _space_key(row)) not in self._named:
            self._named[key] = (
                self._existing(key)
                if key in self._directory.rows()
                else self._match(self._values.space(ImportRow(row.where, {"spaceId": key})))
            )
        return self._named[key]

    def _joined(self, space: _Space, where: str, params: RememberParams) -> _Memory:
        """Add a memory. A space holds a text once, so a repeat is merged into the first."""
        first = space.by_text.setdefault(params.content, _Memory(where, params.content))
        if first.rest:
            a, b = first.params, params
            joined = {
                "tags": list(dict.fromkeys(a.tags + b.tags)),
                "entities": list(dict.fromkeys(a.entities + b.entities)),
                "importance": max(a.importance, b.importance),
                "branches": a.branches and b.branches and sorted({*a.branches, *b.branches}),
                "expires_at": a.expires_at and b.expires_at and max(a.expires_at, b.expires_at),
            }
            params = build(RememberParams, **dict(a) | joined)
            message = f"It has the text of {first.where}, which takes its tags and links."
            self._report.skip(where, "duplicate", message)
        first.keep(params)
        return first

    def _ledger(self, space: _Space) -> Ledger | None:
        row = self._directory.row(space.id) if space.id else None
        can = row and self._directory.can(row, Ledger)
        return self._directory.able(row, Ledger, "compare memories") if row and can else None

    def _holders(self, ledger: Ledger, texts: Sequence[str]) -> Iterator[Record]:
        for start in range(0, len(texts), _BATCH):
            with ledger.reading() as reader:
                yield from reader.holding(texts[start : start + _BATCH])

    def _find_stored(self, space: _Space) -> None:
        """Mark the texts that are stored, and skip those that were corrected or forgotten here."""
        ledger = self._ledger(space)
        for record in self._holders(ledger, list(space.by_text)) if ledger else ():
            memory = space.by_text[record.content]
            if is_current(record):
                memory.stored_id = record.id
            elif record.status.state not in ("undone", "pruned"):
                memory.is_wanted = False
        for memory in space.by_text.values():
            if memory.stored_id:
                memory.is_wanted = True
                self._report.existing["memory"] += 1
            elif not memory.is_wanted:
                message = "It was corrected or forgotten here. memories.restore brings it back."
                self._report.skip(memory.where, "retired", message)

    def _resolve(self, row: ImportRow) -> None:
        link = self._values.link(row)
        keys = [(_space_key(row), end) for end in (link.source_id, link.target_id)]
        ends = [self._by_key[key] for key in keys if key in self._by_key]
        if len(ends) < 2 or not all(memory.is_wanted for _, memory in ends):
            known = all(key in self._by_key or key in self._refused for key in keys)
            cause = "was skipped" if known else "is not in the file"
            self._report.skip(row.where, "notFound", f"One end of this link {cause}.")
            return
        (space, source), (_, target) = ends
        if space.id and not self._ledger(space):
            self._report.skip(row.where, "unsupported", f"The space {space.id} keeps no links.")
        elif source is not target:
            space.links.setdefault((source, target, link.type), link)

    def _drop_stored_links(self, space: _Space) -> None:
        if not (space.links and (ledger := self._ledger(space))):
            return
        with ledger.reading() as reader:
            for key in list(space.links):
                source, target = key[0].stored_id, key[1].stored_id
                edge = reader.edge(source, target, key[2]) if source and target else None
                if edge and not edge.is_automatic:
                    del space.links[key]
                    self._report.existing["link"] += 1


def _write(space: _Space, writer: ImportWriter) -> None:
    new = _new(space)
    for start in range(0, len(new), _BATCH):
        batch = new[start : start + _BATCH]
        params = memories.ImportParams(items=[m.params for m in batch], space_id=space.id)
        results = writer.call(memories.IMPORT, params, len(batch)).results
        for memory, stored in zip(batch, results, strict=True):
            memory.stored_id, space.id = stored.id, stored.space_id
    links = [
        link.model_copy(update={"source_id": a.stored_id, "target_id": b.stored_id})
        for (a, b, _), link in space.links.items()
    ]
    for start in range(0, len(links), _BATCH):
        some = links[start : start + _BATCH]
        linking = build(memories.ImportLinksParams, items=some, space_id=space.id)
        writer.call(memories.IMPORT_LINKS, linking, len(some))


def _space_key(row: ImportRow) -> str | None:
    return key_of(row.fields.get("spaceId"))


def _new(space: _Space) -> list[_Memory]:
    return [each for each in space.by_text.values() if each.is_wanted and not each.stored_id]
