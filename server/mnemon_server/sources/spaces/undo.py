"""The spaces' share of an undo, and the checks for later changes that would block it."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial

from mnemon_protocol.base import Problem
from mnemon_protocol.errors import Conflict, Damaged, NotFound, Unavailable
from mnemon_server.contracts.ledger import Ledger, Reading
from mnemon_server.contracts.operations import Operation
from mnemon_server.contracts.store import UndoPlan
from mnemon_server.sources.spaces.management.catalog import CatalogRow
from mnemon_server.sources.spaces.management.directory import Directory
from mnemon_server.sources.spaces.management.lifecycle import Lifecycle
from mnemon_server.sources.spaces.records import transaction
from mnemon_server.sources.spaces.records.transaction import KEPT, RELEASED, is_current, memories_in
from mnemon_server.sources.spaces.transfer.receiver import is_by_copy
from mnemon_server.storage.journal import JournalRow, Reversal, Step

_PAGE = 5_000


def plan_undo(
    directory: Directory, lifecycle: Lifecycle, operation_ids: Sequence[str]
) -> list[UndoPlan]:
    plans: list[UndoPlan] = []
    shares: dict[str, Reversal] = {}
    readable = []
    for space, ledger in directory.each_able(Ledger):
        # A space that cannot be read is left as it is, so no text in it is lost to this undo.
        with _passed_over(space, plans), ledger.reading() as reader:
            if found := reader.reversal(operation_ids):
                shares[space.id] = found
            readable.append((space, ledger))
    sharers = Counter(step.subject for share in shares.values() for step in share.steps)
    switched_to = lifecycle.switched_to(operation_ids)
    undone, leaving = set(operation_ids), {}
    for space, ledger in readable:
        own = shares.get(space.id)
        others = [share for key, share in shares.items() if key != space.id]
        with _passed_over(space, plans), ledger.reading() as reader:
            _refuse_if_copied(reader, space, own, others)
            if space.id in switched_to:
                _refuse_if_written_to(reader, space, switched_to[space.id], undone)
            if own is None:
                continue
            steps = _without_withdrawn(reader, own.steps, sharers)
            transaction.check_reversal(reader, steps)
            _reliances(reader, steps, undone)
            leaving[space.id] = transaction.departures(steps)
            plans.append(UndoPlan(own.written_ns, partial(_undo, ledger, steps, undone)))
    return plans + lifecycle.plan_undo(operation_ids, leaving)


def _undo(ledger: Ledger, steps: Sequence[Step], undone: set[str], operation: Operation) -> None:
    with transaction.changing(ledger, operation) as undoing:
        reliances = _reliances(undoing.editor, steps, undone)
        operation.moved_texts += undoing.reverse(steps)
        for step in steps:
            count = reliances[step.subject]
            action = RELEASED if count > 0 else KEPT
            undoing.steps += [step._replace(action=action, before=step.after)] * abs(count)


def _reliances(reader: Reading, steps: Sequence[Step], undone: set[str]) -> Counter[str]:
    """Count how often the undone operations came to rely on each memory.

    Raises `Conflict` if a later operation still relies on a memory that the undo would change.
    """
    own: Counter[str] = Counter()
    later: dict[str, list[JournalRow]] = {}
    rows = reader.journal_of([step.subject for step in steps])
    for row in sorted(rows, key=lambda row: row.written_ns):
        if row.operation_id in undone:
            own[row.subject] += (row.action == KEPT) - (row.action == RELEASED)
            later.setdefault(row.subject, [])
        elif (relying := later.get(row.subject)) is not None:
            if row.action == KEPT:
                relying.append(row)
            elif row.action == RELEASED and relying:
                relying.pop()
    for step in steps:
        if step.before != step.after and (relying := later.get(step.subject)):
            raise Conflict(
                f"A later {relying[-1].operation[1]} found its text in the memory {step.subject} "
                "and stored no other copy, so nothing was undone. Undo that one first, or forget "
                "the memory.",
                id=step.subject,
            )
    return own


def _without_withdrawn(reader: Reading, steps: Sequence[Step], sharers: Counter[str]) -> list[Step]:
    """Drop the steps of absent memories, whose history an undone move left in its target."""
    shared = [step for step in steps if sharers[step.subject] > 1 and step.before is not None]
    held = reader.get([key for step in shared for key in memories_in(step.subject)])
    present = {key for key, record in held.items() if record.status.state != "undone"}
    withdrawn = {s.subject for s in shared if not present.issuperset(memories_in(s.subject))}
    return [step for step in steps if step.subject not in withdrawn]


def _refuse_if_copied(
    reader: Reading, space: CatalogRow, own: Reversal | None, others: Sequence[Reversal]
) -> None:
    """Refuse if a merge has since copied a memory, since the undo would not reach the copy."""
    here = {step.subject for step in own.steps} if own else set()
    for share in others:
        steps = [s for s in share.steps if s.subject not in here and s.before != s.after]
        rows = reader.journal_of([key for step in steps for key in memories_in(step.subject)])
        copied = [r.subject for r in rows if is_by_copy(r) and r.written_ns > share.written_ns]
        for record in reader.get(copied).values():
            if record.status.state != "undone":
                raise Conflict(
                    f"The memory {record.id} has since been copied into {space.name}, so nothing "
                    "was undone. Undo that merge first, or change the memory there.",
                    id=record.id,
                )


def _refuse_if_written_to(
    reader: Reading, space: CatalogRow, since_ns: int, undone: set[str]
) -> None:
    seq = 0
    while page := reader.journal_after(seq, _PAGE):
        seq = max(page)
        rows = [
            r for r in page.values() if r.written_ns > since_ns and r.operation_id not in undone
        ]
        stored = reader.get([row.subject for row in rows if row.action == "stored"])
        if later := next(filter(is_current, stored.values()), None):
            raise Conflict(
                f"The memory {later.id} has been stored in {space.name} since, and the undo would "
                "switch that space off, so nothing was undone. spaces.move goes back with it.",
                id=later.id,
            )


@contextmanager
def _passed_over(space: CatalogRow, plans: list[UndoPlan]) -> Iterator[None]:
    try:
        yield
    except transaction.UnreadableStep:
        raise
    except (Damaged, NotFound):  # `status` reports it
        pass
    except Unavailable as error:
        outcome = f"Nothing was undone in {space.name}."
        problem = Problem.of(error, outcome, tier="spaces", space_id=space.id)
        plans.append(UndoPlan(0, lambda operation: operation.problems.append(problem)))
