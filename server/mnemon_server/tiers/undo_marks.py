"""Records which undo took back which operation, since a journal's states cannot show it.

The marks are for display: an undo checks the records themselves, so losing one loses nothing.
"""

from collections.abc import Iterable, Sequence
from contextlib import suppress

from mnemon_server.storage.files import make_folder, replace_atomically
from mnemon_server.storage.root import Root


def mark_undone(root: Root, operation_ids: Iterable[str], undo_id: str) -> None:
    with suppress(OSError):
        make_folder(root.undo_marks)
        for operation_id in filter(str.isalnum, operation_ids):
            replace_atomically(root.undo_marks / operation_id, undo_id.encode(), durable=False)


def is_undone(roots: Sequence[Root], operation_id: str) -> bool:
    """Whether the operation is undone now. An undo can itself be undone, so count the chain."""
    chain = [operation_id]
    while (undo_id := _latest_undo(roots, chain[-1])) and undo_id not in chain:
        chain.append(undo_id)
    return len(chain) % 2 == 0


def _latest_undo(roots: Sequence[Root], operation_id: str) -> str:
    found = [""]
    for root in roots if operation_id.isalnum() else ():
        with suppress(OSError, UnicodeError):
            found.append((root.undo_marks / operation_id).read_text(encoding="ascii"))
    return max(found)
