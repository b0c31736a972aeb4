"""A Provider's record as a caller sees it."""

from typing import Any, TypeVar

from mnemon_protocol.memories import Memory
from mnemon_server.contracts.provider import MemoryStatus, Record
from mnemon_server.storage.checkout import Checkout

M = TypeVar("M", bound=Memory)

_PLAIN = MemoryStatus()


def presented(shape: type[M], record: Record, space_id: str, checkout: Checkout, **more: Any) -> M:
    if (status := record.status) != _PLAIN:
        files = status.source_files
        more.update(
            branches=list(status.branches) or None,
            source_paths=list(files.hashes) if files else None,
            stale=checkout.is_stale(files) or None,
            expires_at=status.expires_at,
            state=None if status.state == "current" else status.state,
            superseded_by=status.superseded_by,
        )
    return shape(
        id=record.id,
        space_id=space_id,
        content=record.content,
        category=record.category,
        importance=record.importance,
        tags=record.tags,
        entities=record.entities,
        source=record.source,
        created_at=record.created_at,
        **more,
    )
