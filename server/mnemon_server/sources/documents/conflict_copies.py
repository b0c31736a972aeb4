"""The copy that keeps the second version of a document which two sides changed.

Its id follows from what it copies. So every machine and every import makes the same copy, and an
erasure of the original finds it.
"""

import uuid
from collections.abc import Iterable

from mnemon_protocol.documents import MAX_TITLE
from mnemon_server.storage.dsh_text import sha256_hex

MARK = " (conflict)"
_ENDING = 12


def id_of(original_id: str, version: str) -> str:
    digits = sha256_hex(original_id + version)[: 32 - _ENDING] + ending_for(original_id)
    return str(uuid.UUID(digits, version=4))


def title_of(original_title: str) -> str:
    # The limit counts some characters as two.
    return original_title[: (MAX_TITLE - len(MARK)) // 2] + MARK


def is_copy(document_id: str, title: str, original_ids: Iterable[str]) -> bool:
    """Whether it is a conflict copy of one of those. A renamed copy is a document of its own."""
    return title.endswith(MARK) and document_id.endswith(tuple(map(ending_for, original_ids)))


def ending_for(original_id: str) -> str:
    """The suffix shared by the ids of all conflict copies of that document."""
    return sha256_hex(original_id)[:_ENDING]
