"""Journalled changes to the memories of one space, and their reversal."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any, TypeVar, cast

from pydantic import TypeAdapter, ValidationError

from mnemon_protocol.errors import Damaged
from mnemon_protocol.memories import MAX_TAGS
from mnemon_server.contracts.ledger import Editing, Keeping, Ledger, Reading, Tagging
from mnemon_server.contracts.operations import Operation
from mnemon_server.contracts.provider import Edge, MemoryStatus, Record
from mnemon_server.storage.dsh_text import compact_json
from mnemon_server.storage.journal import ERASED, Step, in_the_way

T = TypeVar("T")

KEPT, RELEASED = "kept", "released"
"""The actions of a step by which an operation begins, or ceases, to rely on a memory."""

_PLAIN = MemoryStatus()
_LINK, _TAGS = "link ", "tags "
_adapter: Callable[[Any], TypeAdapter[Any]] = cache(TypeAdapter)


class UnreadableStep(Damaged):
    """The space itself can be read, so an undo must not pass over it."""


class SpaceTransaction:
    """One transaction. Whatever goes through these methods can be undone."""

    def __init__(self, editor: Editing) -> None:
        self.editor = editor
        self.steps: list[Step] = []

    def add(self, records: Sequence[Record]) -> None:
        self.editor.add(records)
        self.steps += [Step(r.id, "stored", r.content, None, _encoded(r.status)) for r in records]

    def restate(self, record: Record, action: str, status: MemoryStatus) -> None:
        if status != record.status:
            self.editor.restate(record.id, status)
            before, record.status = _encoded(record.status), status
            self.steps.append(Step(record.id, action, record.content, before, _encoded(status)))

    def keep(self, records: Sequence[Record], *, relying: bool = False) -> None:
        """Record that someone has vouched for these memories.

        An operation is `relying` if it gives up a text because they hold it. Until it is undone,
        the operation that stored them cannot be.
        """
        if records and isinstance(self.editor, Keeping):
            self.editor.keep(records)
        for record in records if relying else ():
            state = _encoded(record.status)
            self.steps.append(Step(record.id, KEPT, record.content, state, state))

    def add_tags(self, record: Record, tags: Sequence[str]) -> None:
        if tags and (joined := with_tags(record.tags, tags)) != record.tags:
            self.retag(record, "tagged", joined)

    def retag(self, record: Record, action: str, tags: list[str]) -> None:
        if isinstance(self.editor, Tagging):
            self.editor.retag(record, tags)
            states, record.tags = (compact_json(record.tags), compact_json(tags)), tags
            self.steps.append(Step(_TAGS + record.id, action, record.content, *states))

    def link(self, edge: Edge) -> None:
        if (before := self.editor.edge(*edge[:3])) != edge:
            self.editor.link([edge])
            subject = subject_of(edge)
            states = _encoded_edge(before), _encoded_edge(edge)
            self.steps.append(Step(subject, "linked", edge.type, *states))

    def unlink(self, edge: Edge) -> None:
        self.editor.unlink(*edge[:3])
        subject = subject_of(edge)
        self.steps.append(Step(subject, "unlinked", edge.type, _encoded_edge(edge), None))

    def erase(self, records: Sequence[Record]) -> None:
        self.editor.journal([Step(record.id, ERASED, "", None, None) for record in records])
        self.editor.erase(records)

    def reverse(self, steps: Sequence[Step]) -> list[str]:
        """Apply the steps of an undo. Returns the texts that are current again."""
        records = check_reversal(self.editor, steps)
        returned = []
        for step in steps:
            if step.subject.startswith(_TAGS):
                tagged = records[step.subject.removeprefix(_TAGS)]
                self.retag(tagged, step.action, _read(list[str], step.after or "[]"))
            elif step.before == step.after:
                continue
            elif record := records.get(step.subject):
                status = status_in(step.after) or record.status._replace(state="undone")
                self.restate(record, step.action, status)
                returned += [record.content] if status.state == "current" else []
            else:
                ends = _ends(step.subject)
                self.editor.unlink(*ends)
                if step.after:
                    self.editor.link(
                        [Edge(*ends, *_read(tuple[float, dict[str, str]], step.after))]
                    )
                self.steps.append(step)
        return returned


class DryRunTransaction(SpaceTransaction):
    """Reads the space, and changes only the `Record`s that it is given."""

    def __init__(self, reader: Reading) -> None:
        super().__init__(cast(Editing, reader))

    def add(self, records: Sequence[Record]) -> None: ...

    def restate(self, record: Record, action: str, status: MemoryStatus) -> None:
        record.status = status

    def retag(self, record: Record, action: str, tags: list[str]) -> None:
        record.tags = tags


@contextmanager
def changing(ledger: Ledger, operation: Operation) -> Iterator[SpaceTransaction]:
    with ledger.editing(operation) as editor:
        yield (changes := SpaceTransaction(editor))
        operation.control.begin_commit()
        editor.journal(changes.steps)


def is_current(record: Record) -> bool:
    """Expired or not. The Go program's newest releases leave a corrected row undeleted."""
    return record.status.state == "current" and not record.status.superseded_by


def earlier_versions(reader: Reading, ids: Sequence[str]) -> list[list[Record]]:
    """The earlier versions of these memories, one generation at a time.

    A memory that the Go program replaced as similar does not count as a version.
    """
    generations: list[list[Record]] = []
    seen = set(ids)
    while found := [
        record
        for memory_id in ids
        for record in reader.corrected_by(memory_id)
        if record.id not in seen and record.status.state != "pruned"
    ]:
        generations.append(found)
        seen.update(ids := [record.id for record in found])
    return generations


def settled(status: MemoryStatus) -> MemoryStatus:
    """The status in our own form, in which a corrected memory is `superseded`. See `is_current`."""
    is_corrected = status.state == "current" and status.superseded_by
    return status._replace(state="superseded") if is_corrected else status


def subject_of(edge: Edge) -> str:
    return _LINK + compact_json(edge[:3])


def memories_in(subject: str) -> Sequence[str]:
    return _ends(subject)[:2] if subject.startswith(_LINK) else [subject.removeprefix(_TAGS)]


def with_tags(tags: list[str], more: Sequence[str]) -> list[str]:
    """`tags`, and as many of `more` as a memory has room for."""
    new = [tag for tag in dict.fromkeys(more) if tag not in tags]
    return tags + new[: max(0, MAX_TAGS - len(tags))]


def check_reversal(reader: Reading, steps: Sequence[Step]) -> dict[str, Record]:
    """The memories that the steps concern. Raises `Conflict` if any has changed since."""
    records = reader.get([step.subject.removeprefix(_TAGS) for step in steps])
    returning, leaving = [], set()
    for step in steps:
        if step.subject.startswith(_LINK):
            if _encoded_edge(reader.edge(*_ends(step.subject))) != step.before:
                raise in_the_way(step.subject)
            continue
        record = records.get(step.subject.removeprefix(_TAGS))
        if record and step.subject.startswith(_TAGS):
            if compact_json(record.tags) != step.before:
                raise in_the_way(record.id)
            continue
        if record is None or _encoded(record.status) != step.before:
            raise in_the_way(step.subject)
        if not _is_current_in(step.after):
            leaving.add(record.id)
        elif not is_current(record):
            returning.append(record.content)
    for twin in reader.holding(returning):
        if is_current(twin) and twin.id not in leaving:
            raise in_the_way(twin.id)
    return records


def journalled_links(subjects_like: Callable[[str], list[str]]) -> dict[tuple[str, str, str], str]:
    """The links that someone made or removed, by their ends, each with its name in the journal."""
    return {_ends(subject): subject for subject in subjects_like(f"{_LINK}*")}


def departures(steps: Sequence[Step]) -> int:
    """By how many memories the steps shrink their space."""
    of_memories = (step for step in steps if not step.subject.startswith((_LINK, _TAGS)))
    return sum(_is_current_in(s.before) - _is_current_in(s.after) for s in of_memories)


def _is_current_in(encoded: str | None) -> bool:
    return (status := status_in(encoded)) is not None and status.state == "current"


def _encoded(status: MemoryStatus) -> str | None:
    """A status as the journal stores it. A memory whose creation was undone counts as absent."""
    if status == _PLAIN:
        return "[]"
    if status.state == "undone":
        return None
    files = status.source_files
    return compact_json([*status[:-1], files and files.model_dump()])


def status_in(encoded: str | None) -> MemoryStatus | None:
    if encoded is None or encoded == "[]":
        return _PLAIN if encoded else None
    return _read(MemoryStatus, encoded)


def _encoded_edge(edge: Edge | None) -> str | None:
    return compact_json([edge.weight, edge.details]) if edge else None


def _ends(subject: str) -> tuple[str, str, str]:
    return _read(tuple[str, str, str], subject.removeprefix(_LINK))


def _read(shape: type[T], encoded: str) -> T:
    """Parse and validate a stored state, since a journal may come from another program's Pack."""
    try:
        return cast(T, _adapter(shape).validate_json(encoded))
    except ValidationError:
        raise UnreadableStep("A step in the history of this space cannot be read.") from None
